"""Turning users' ids and labels into integer codes, however they are typed."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd


def as_text(value: Any) -> str:
    """One spelling for 1, 1.0, "1" and "1.0". Other text, such as "007", stays as it is."""
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if isinstance(value, Real) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    text = str(value).strip()
    whole, point, decimals = text.partition(".")
    return whole if point and decimals == "0" and whole.lstrip("-").isdigit() else text


def encode(
    values: pd.Series, *, labels: bool = False, missing: Any = ()
) -> tuple[np.ndarray, pd.Index]:
    """Codes (-1 where empty) and the distinct values, in an order that ignores row order."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if values.dtype == object:
        values = _one_type(values)
    if absent := as_list(missing):
        values = values.astype(object).mask(values.isin(absent))
    codes, distinct = pd.factorize(values)
    if pd.api.types.is_string_dtype(distinct):
        # Text ids such as "1.0" and "1" can be two versions, but as labels they are one class.
        distinct = distinct.map(as_text) if labels else distinct.str.strip()
        merged, distinct = pd.factorize(distinct.where(distinct != ""))
        codes = np.append(merged, -1)[codes]
    distinct = pd.Index(distinct.tolist())
    if pd.api.types.is_float_dtype(distinct) and (distinct.to_numpy() % 1 == 0).all():
        distinct = distinct.astype(np.int64)  # pandas turns whole numbers beside NaN into floats
    order = _natural_order(distinct)
    return np.append(np.argsort(order), -1)[codes].astype(np.int32), distinct[order]


def positions(wanted: Any, among: Any) -> np.ndarray:
    """Where each wanted id stands among the others, or -1. The number 7 matches the text "7"."""
    wanted, among = pd.Index(wanted), pd.Index(among)
    if among.has_duplicates:
        raise ValueError(f"The id {preview(among[among.duplicated()])} appears more than once.")
    found = among.get_indexer(wanted)
    if (found < 0).any():
        spelt = among.map(as_text)
        if not spelt.has_duplicates:
            found[found < 0] = spelt.get_indexer(wanted[found < 0].map(as_text))
    return found


def as_list(values: Any) -> list[Any]:
    return list(values) if pd.api.types.is_list_like(values) else [values]


def preview(ids: Any, limit: int = 5) -> str:
    """The first few ids, for a message."""
    named = ", ".join(repr(value) for value in pd.Index(ids)[:limit].tolist())
    return named if len(ids) <= limit else f"{named} and {len(ids) - limit:,} more"


def _one_type(values: pd.Series) -> pd.Series:
    """A column that mixes text, numbers and booleans, in the one type that holds them all."""
    if not pd.api.types.infer_dtype(values).startswith("mixed"):
        return values
    several = values.map(lambda value: isinstance(value, list | tuple | set | dict | np.ndarray))
    if several.any():
        row = several.to_numpy().argmax()
        raise ValueError(
            f"Row {values.index[row]} holds several values, {values.iloc[row]!r}, where one is "
            "needed. Keep one, or count each as a share of one vote with frame.explode('label')."
        )
    text = values.map(as_text, na_action="ignore").replace("", None)
    truths = text.str.lower().map({"true": True, "false": False})
    if truths.count() == text.count():
        return truths
    numbers = text.mask(truths.notna(), truths.map({True: "1", False: "0"}))
    parsed = pd.to_numeric(numbers, errors="coerce")
    return parsed if parsed.dropna().map(as_text).tolist() == numbers.dropna().tolist() else text


def _natural_order(distinct: pd.Index) -> np.ndarray:
    """Sorted as people count: item2 before item10."""
    if len(distinct) == 0 or not pd.api.types.is_string_dtype(distinct):
        return distinct.argsort()
    text = distinct.astype(object)
    padded = text.str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True)
    return np.lexsort((text.to_numpy(), padded.to_numpy(dtype=object)))
