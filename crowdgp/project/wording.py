"""Figures and names as they stand in a sentence."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

NAMED = 3  # classes, groups or workers in a sentence

Style = Callable[[float], str]


def percent(share: float) -> str:
    """To the nearest point, or to a tenth of one near none or all."""
    if pd.isna(share):
        return "n/a"
    if 0.0995 <= share <= 0.98 or not 1e-6 < share < 1 - 1e-6:
        return f"{share:.0%}"
    if 0.0005 <= share < 0.9995:
        return f"{share:.1%}"
    return "<0.1%" if share < 0.5 else ">99.9%"


def points(difference: float) -> str:
    """A difference of shares, in percentage points."""
    return "n/a" if pd.isna(difference) else f"{100 * difference:z.1f}"


def decimals(span: float = 5.0) -> Style:
    """A style with as many decimals as suit numbers that vary by this much."""
    digits = int(np.clip(3 - np.ceil(np.log10(span or 5)), 0, 9))
    return lambda value: "n/a" if pd.isna(value) else f"{value:z,.{digits}f}"


def with_interval(value: float, row: Any, style: Style = percent) -> str:
    return f"{style(value)} ({style(row.low)} to {style(row.high)})"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}" + ("" if round(count) == 1 else "s")


def short(name: object, length: int = 40) -> str:
    text = str(name)
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(name: object) -> str:
    return f"“{short(name)}”"


def listed(phrases: Iterable[str], last: str = "and") -> str:
    """The first few, as "a, b, c and 4 more"."""
    named = list(phrases)
    if len(named) > NAMED + 1:
        named[NAMED:] = [f"{len(named) - NAMED:,} more"]
    return f"{', '.join(named[:-1])} {last} {named[-1]}" if len(named) > 1 else "".join(named)
