"""Tables and ids as plain arrays, so that a file does not depend on pandas' internals."""

import json
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.persistence.records import TAG, Codec, Fields, Kind


def _write_frame(frame: pd.DataFrame) -> Fields:
    columns = [column.to_numpy() for _, column in frame.items()]
    return {"index": frame.index, "names": frame.columns, "values": columns}


def _read_frame(index: pd.Index, names: pd.Index, values: list[np.ndarray]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(values)), index).set_axis(names, axis=1)


def _write_series(series: pd.Series) -> Fields:
    return {"index": series.index, "name": series.name, "values": series.to_numpy()}


def _read_series(index: pd.Index, name: Any, values: np.ndarray) -> pd.Series:
    return pd.Series(values, index, name=name)


def _write_index(index: pd.Index) -> Fields:
    return {"name": index.name, "values": index.to_numpy()}


def _read_index(name: Any, values: np.ndarray) -> pd.Index:
    return pd.Index(values, name=name)


def _write_sparse(matrix: sparse.csr_array) -> Fields:
    return {"arrays": (matrix.data, matrix.indices, matrix.indptr), "shape": matrix.shape}


def _read_sparse(arrays: tuple[np.ndarray, ...], shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array(arrays, shape=shape)


def _write_objects(array: np.ndarray) -> Fields:
    """As one JSON text: skops would store a million ids as a million nodes."""
    text = json.dumps(array.tolist(), default=_as_json)
    return {"values": np.frombuffer(text.encode(), np.uint8)}


def _read_objects(values: np.ndarray) -> np.ndarray:
    items = json.loads(values.tobytes(), object_hook=_IDS.read)
    return np.fromiter((tuple(item) if type(item) is list else item for item in items), object)


def _as_json(value: Any) -> Any:
    plain = value.item() if isinstance(value, np.generic) else _IDS.write(value)
    if plain is value:
        raise ValueError(f"{value!r} cannot be saved. Turn such ids and labels into text.")
    return plain


def _write_timestamp(time: pd.Timestamp) -> Fields:
    return {"text": time.isoformat(), "tz": getattr(time.tz, "key", getattr(time.tz, "zone", None))}


def _read_timestamp(text: str, tz: str | None) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert(tz) if tz else pd.Timestamp(text)


def _write_text(value: object) -> Fields:
    return {"text": str(value)}


_ID_KINDS = [
    Kind("timestamp", _read_timestamp, pd.Timestamp, _write_timestamp),
    Kind("period", pd.Period, pd.Period, lambda span: {"value": str(span), "freq": span.freqstr}),
    Kind("datetime", lambda text: datetime.fromisoformat(text), datetime, _write_text),
    Kind("date", lambda text: date.fromisoformat(text), date, _write_text),
    Kind("decimal", lambda text: Decimal(text), Decimal, _write_text),
    Kind("uuid", lambda text: UUID(text), UUID, _write_text),
]
_IDS = Codec(_ID_KINDS)

KINDS = [
    *_ID_KINDS,
    Kind("frame", _read_frame, pd.DataFrame, _write_frame),
    Kind("series", _read_series, pd.Series, _write_series),
    Kind("index", _read_index, pd.Index, _write_index),
    Kind("sparse", _read_sparse, sparse.csr_array, _write_sparse),
    Kind(
        "objects",
        _read_objects,
        np.ndarray,
        _write_objects,
        applies=lambda array: array.dtype == object and array.ndim == 1,
    ),
    # skops keeps keys as text, and so reads False back as True.
    Kind(
        "mapping",
        lambda pairs: dict(pairs),
        dict,
        lambda mapping: {"pairs": list(mapping.items())},
        applies=lambda mapping: any(type(key) is not str or key == TAG for key in mapping),
    ),
]
