"""Objects as records: dictionaries of named values, tagged with their kind.

Tables and ids are stored as plain arrays, so that a file does not depend on pandas' internals.
"""

import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

TAG = "__kind__"
Fields = dict[str, Any]


def fields_of(value: Any, without: Collection[str] = ()) -> Fields:
    """A dataclass's fields. Unlike `vars`, this passes over what the object has cached."""
    names = value.__dataclass_fields__
    return {name: getattr(value, name) for name in names if name not in without}


@dataclass(frozen=True)
class Kind:
    """How one class is stored. Its name and its fields' names and meanings never change.

    By default the fields are those of the dataclass. `read`, by default the class, takes them as
    keywords, so a field added later needs a default there. Of two kinds for one class, the later
    is written.
    """

    name: str
    cls: type
    write: Callable[[Any], Fields | None] = fields_of  # None leaves the value to skops
    read: Callable[..., Any] | None = None


def record(kind: str, /, **fields: Any) -> Fields:
    return {TAG: kind, **fields}


class Codec:
    """Converts whatever has a kind, at any depth. The rest is left for skops."""

    def __init__(self, kinds: Iterable[Kind]) -> None:
        self._by_name = {kind.name: kind for kind in kinds}
        self._by_class = {kind.cls: kind for kind in self._by_name.values()}

    def write(self, value: Any) -> Any:
        """Tables that share an index share its record, whose arrays skops then stores once."""
        indexes: dict[int, tuple[pd.Index, Fields]] = {}  # holding an index keeps its id unique

        def written(part: Any) -> Any:
            if id(part) in indexes:
                return indexes[id(part)][1]
            # Each pandas index has a class of its own.
            kind = self._by_class.get(pd.Index if isinstance(part, pd.Index) else type(part))
            fields = kind.write(part) if kind else None
            if kind is None or fields is None:
                return map_parts(written, part)
            fields = record(kind.name, **map_parts(written, fields))
            if isinstance(part, pd.Index):
                indexes[id(part)] = part, fields
            return fields

        return written(value)

    def read(self, value: Any) -> Any:
        value = map_parts(self.read, value)
        if type(value) is dict and TAG in value:
            kind = self._by_name[value.pop(TAG)]
            return (kind.read or kind.cls)(**value)
        return value


def map_parts(change: Callable[[Any], Any], value: Any) -> Any:
    """A dict, list or tuple with each part changed. Anything else is returned as it is."""
    if type(value) is dict:
        return {name: change(part) for name, part in value.items()}
    return type(value)(map(change, value)) if type(value) in (list, tuple) else value


def _write_frame(frame: pd.DataFrame) -> Fields:
    columns = [column.to_numpy() for _, column in frame.items()]
    return {"index": frame.index, "names": frame.columns, "values": columns}


def _read_frame(index: pd.Index, names: pd.Index, values: list[np.ndarray]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(values)), index).set_axis(names, axis=1)


def _write_values(values: pd.Index | pd.Series) -> Fields:
    fields = {"name": values.name, "values": values.to_numpy()}
    return fields | {"index": values.index} if isinstance(values, pd.Series) else fields


def _write_sparse(matrix: csr_array) -> Fields:
    return {"arrays": (matrix.data, matrix.indices, matrix.indptr), "shape": matrix.shape}


def _write_mapping(mapping: dict) -> Fields | None:
    """skops keeps keys as text, and so reads False back as True."""
    is_plain = all(type(key) is str and key != TAG for key in mapping)
    return None if is_plain else {"pairs": list(mapping.items())}


def _write_objects(array: np.ndarray) -> Fields | None:
    """As one JSON text: skops would store a million ids as a million nodes."""
    if array.dtype != object or array.ndim != 1:
        return None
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
    Kind("timestamp", pd.Timestamp, _write_timestamp, _read_timestamp),
    Kind("period", pd.Period, lambda span: {"value": str(span), "freq": span.freqstr}),
    Kind("datetime", datetime, _write_text, lambda text: datetime.fromisoformat(text)),
    Kind("date", date, _write_text, lambda text: date.fromisoformat(text)),
    Kind("decimal", Decimal, _write_text, lambda text: Decimal(text)),
    Kind("uuid", UUID, _write_text, lambda text: UUID(text)),
]
_IDS = Codec(_ID_KINDS)

VALUE_KINDS = [
    *_ID_KINDS,
    Kind("frame", pd.DataFrame, _write_frame, _read_frame),
    Kind("series", pd.Series, _write_values, lambda values, **rest: pd.Series(values, **rest)),
    Kind("index", pd.Index, _write_values, lambda values, name: pd.Index(values, name=name)),
    Kind("sparse", csr_array, _write_sparse, lambda arrays, shape: csr_array(arrays, shape)),
    Kind("objects", np.ndarray, _write_objects, _read_objects),
    Kind("mapping", dict, _write_mapping, lambda pairs: dict(pairs)),
]
