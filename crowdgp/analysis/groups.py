"""Groups of items, such as the systems whose outputs were judged."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import encode, positions, preview

NO_GROUP = "(no group)"

Groups: TypeAlias = pd.Series | Mapping | ArrayLike | None


def group_codes(y: Annotations, by: Groups) -> tuple[np.ndarray, pd.Index]:
    """Each item's group as a code, and the groups' names. Items without one are kept together."""
    if by is None:
        return np.zeros(len(y), dtype=int), pd.Index(["all"], name="group")
    if isinstance(by, str):
        if y.groups is None:
            raise ValueError(
                f"`by=` needs each item's group. To take it from the column {by!r}, read the "
                f"votes with `by={by!r}`."
            )
        by = y.groups
    if isinstance(by, pd.Series | Mapping):
        groups = pd.Series(by)
        rows = positions(y.tasks, groups.index)
        if len(groups) and (rows < 0).all():
            raise ValueError(
                f"`by=` is indexed by {preview(groups.index)}, not by the tasks {preview(y.tasks)}."
            )
        groups = groups.reset_index(drop=True).reindex(rows)
    elif len(groups := pd.Series(by)) != len(y):
        raise ValueError(f"`by=` has {len(groups):,} groups for {len(y):,} items.")
    codes, names = encode(groups)
    if (codes < 0).any():
        codes, names = np.where(codes < 0, len(names), codes), names.append(pd.Index([NO_GROUP]))
    return codes, names.rename("group")
