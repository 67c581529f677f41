"""Finding features that are not finite in float32."""

from typing import Any

import numpy as np
from scipy import sparse

from crowdgp.compute.rows import mask, rows_class
from crowdgp.compute.sums import Sums


def first_bad_row(X: Any) -> int | None:
    """The first row that float32 cannot hold, found without copying X."""
    rows = rows_class(X)(X)
    if not rows.add_up(_count_bad_blocks, rows.X)[0]:
        return None
    return int(rows.collect(rows.map(_is_bad)).argmax())


def _in_range(values: Any) -> Any:
    return np.abs(values, dtype=np.float64) <= np.finfo(np.float32).max


def _count_bad_blocks(X: Any) -> Sums:
    values = X.data if sparse.issparse(X) else X
    return (int(not _in_range([values.min(initial=0), values.max(initial=0)]).all()),)


def _is_bad(X: Any) -> np.ndarray:
    good = _in_range(X.data if sparse.issparse(X) else X)
    return mask(X.tocoo().row[~good] if sparse.issparse(X) else np.nonzero(~good)[0], X.shape[0])
