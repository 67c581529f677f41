"""Turning users' ids and labels into integer codes, however they are typed."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, TypeAlias

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd

from crowdgp.votes.sorting import as_numbers, natural_order

Ids: TypeAlias = Collection[Any] | pd.Index | pd.Series | np.ndarray


def as_pandas(table: Any) -> Any:
    """A frame of polars or Arrow as one of pandas. Anything else stays as it is."""
    is_foreign = nw.dependencies.is_into_dataframe(table) and not isinstance(table, pd.DataFrame)
    return nw.from_native(table).to_pandas() if is_foreign else table


def as_text(value: object) -> str:
    """One spelling for 1, 1.0, "1" and "1.0". Other text, such as "007", stays as it is."""
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if isinstance(value, Real) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    text = str(value).strip()
    whole, point, decimals = text.partition(".")
    return whole if point and decimals == "0" and whole.lstrip("-").isdigit() else text


def encode(
    values: pd.Series, *, labels: bool = False, missing: object = ()
) -> tuple[np.ndarray, pd.Index]:
    """Codes (-1 where empty) and the distinct values, in an order that ignores row order."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        categories, given = values.cat.categories, values.array.codes
        is_used = np.zeros(len(categories) + 1, dtype=bool)  # the last stands for empty cells
        is_used[given] = True
        used = np.flatnonzero(is_used[:-1])
        codes = np.full(len(is_used), -1, dtype=np.int32)
        codes[used], distinct = encode(categories[used].to_series(), labels=labels, missing=missing)
        return codes[given], distinct
    if values.dtype == object:
        values = _one_type(values)
    codes, distinct = pd.factorize(values)
    if (absent := distinct.isin(as_list(missing))).any():
        codes = np.append(np.where(absent, -1, np.cumsum(~absent) - 1), -1)[codes]
        distinct = distinct[~absent]
    is_text = len(distinct) > 0 and pd.api.types.is_string_dtype(distinct)
    if is_text:
        # Text ids such as "1.0" and "1" can be two versions, but as labels they are one class.
        tidy = distinct.map(as_text) if labels else distinct.astype(str).str.strip()
        if ((tidy != distinct) | (tidy == "")).any():
            merged, tidy = pd.factorize(tidy.where(tidy != ""))
            codes = np.append(merged, -1)[codes]
    distinct = tidy.astype(str) if is_text else _narrowest(distinct)
    order = natural_order(distinct) if is_text else distinct.argsort()
    if is_text and labels and (numbers := as_numbers(distinct[order])) is not None:
        order = order[numbers.argsort(kind="stable")]
    ranks = np.full(len(order) + 1, -1, dtype=np.int32)
    ranks[order] = np.arange(len(order))
    return ranks[codes], distinct[order]


def positions(wanted: Ids, among: Ids) -> np.ndarray:
    """Where each wanted id stands among the others, or -1. The number 7 matches the text "7"."""
    if len(wanted) == 0:  # which spares hashing the others
        return np.empty(0, dtype=np.intp)
    sought, ids = pd.Index(wanted), pd.Index(among)
    if ids.has_duplicates:
        raise ValueError(f"The id {preview(ids[ids.duplicated()])} appears more than once.")
    found = ids.get_indexer(sought)
    if (found < 0).any():
        spelt = _spelt(ids)
        if not spelt.has_duplicates:
            found[found < 0] = spelt.get_indexer(_spelt(sought[found < 0]))
    return found


def locate(wanted: Ids, among: Ids, problem: str) -> np.ndarray:
    """`positions`, where every id must be found. `problem` may name the {unknown} and {known}."""
    found = positions(wanted, among)
    if (found < 0).any():
        unknown = preview(pd.Index(wanted)[found < 0].unique())
        raise ValueError(problem.format(unknown=unknown, known=preview(among, 10)))
    return found


def as_list(values: Any) -> list[Any]:
    return list(values) if pd.api.types.is_list_like(values) else [values]


def preview(ids: Ids, limit: int = 5) -> str:
    """The first few ids, for a message."""
    named = ", ".join(repr(value) for value in pd.Index(ids)[:limit].tolist())
    return named if len(ids) <= limit else f"{named} and {len(ids) - limit:,} more"


@contextmanager
def blamed_on(name: object) -> Iterator[None]:
    """Put the name of a file or a question before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        error.args = (f"{name}: {error}",)
        raise


def _spelt(ids: pd.Index) -> pd.Index:
    """`as_text` of each id, without a Python call for each where none is needed."""
    if pd.api.types.is_integer_dtype(ids):
        return ids.astype(str)
    if pd.api.types.is_string_dtype(ids) and not ids.hasnans:
        stripped = ids.str.strip()
        if not stripped.str.endswith(".0").any():
            return stripped
    return ids.map(as_text)


def _one_type(values: pd.Series) -> pd.Series:
    """A column that mixes text, numbers and booleans, in the one type that holds them all."""
    if not pd.api.types.infer_dtype(values).startswith("mixed"):
        return values
    several = values.map(lambda value: isinstance(value, list | tuple | set | dict | np.ndarray))
    if several.any():
        row = several.to_numpy().argmax()
        problem = f"Row {values.index[row]} holds several values, {values.iloc[row]!r}."
        raise ValueError(f"{problem} Keep one, or share the vote with frame.explode('label').")
    text = values.map(as_text, na_action="ignore").replace("", None)
    truths = text.str.lower().map({"true": True, "false": False})
    if truths.count() == text.count():
        return truths
    numbers = text.mask(truths.notna(), truths.map({True: "1", False: "0"}))
    parsed = pd.to_numeric(numbers, errors="coerce")
    return parsed if parsed.dropna().map(as_text).tolist() == numbers.dropna().tolist() else text


def _narrowest(distinct: pd.Index) -> pd.Index:
    """In NumPy's own types. pandas turns whole numbers beside NaN into floats: this undoes it."""
    if not isinstance(distinct.dtype, np.dtype) or distinct.dtype == object:
        distinct = pd.Index(distinct.tolist())
    fits = distinct.dtype.kind == "f" and (abs(distinct) < 2**63).all()
    whole = fits and (distinct.to_numpy() % 1 == 0).all()
    return distinct.astype(np.int64) if whole or distinct.dtype.kind == "i" else distinct


def recoded(column: pd.Series, change: Callable) -> pd.Series:
    """`column.map(change)` as a categorical, at the cost of its distinct values."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    changed = pd.Categorical(list(map(change, distinct.tolist())))
    return pd.Series(changed[codes], column.index)
