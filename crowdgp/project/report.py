"""The report: one page with no scripts and nothing to fetch, made of sections and exhibits."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crowdgp.project.reading_flags import with_flags
from crowdgp.project.wording import decimals, percent, points, short

HERE = Path(__file__).parent
CAPTIONS = tomllib.loads((HERE / "captions.toml").read_text(encoding="utf-8"))
LISTED_ROWS = 500
TICKS = 5


@dataclass(frozen=True)
class Exhibit:
    """A title and a paragraph, above rows that the template draws in the given `form`."""

    title: str
    text: str
    form: str = "text"
    rows: Sequence[Any] = ()
    headings: Sequence[str] = ()  # of a table's columns, or of a chart's ticks
    total: int = 0  # of the rows, of which only the first may be listed


@dataclass(frozen=True)
class Section:
    """One finding: a sentence for the summary, the files behind it, and its part of the report."""

    name: str
    sentence: str
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    exhibits: Sequence[Exhibit] = ()


def render_report(**contents: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"short": short, "flags": with_flags}
    return environment.get_template("report.html.jinja").render(**contents)


def exhibit(caption: str, fields: Mapping[str, Any] | None = None, **contents: Any) -> Exhibit:
    """With the words that captions.toml has under that name, and the fields filled into them."""
    words = CAPTIONS[caption]
    title, text = (words.get(part, "").format_map(fields or {}) for part in ("title", "text"))
    return Exhibit(title, text, **contents)


def grid(caption: str, cells: pd.DataFrame, **fields: Any) -> Exhibit:
    """A table of cells that are ready to show."""
    rows = cells[:LISTED_ROWS].to_numpy().tolist()
    return exhibit(caption, fields, form="table", rows=rows, headings=list(cells), total=len(cells))


def chart(
    caption: str,
    table: pd.DataFrame,
    name: str,
    value: str,
    style: Callable[[float], str] | None = None,
    reach: Sequence[float] = (),
    **fields: Any,
) -> Exhibit:
    """A dot for each row, with its interval, `note` and `flag` where the table has them.

    The axis covers the rows and also `reach`. By default the figures are decimals.
    """
    rows = table[:LISTED_ROWS]
    ends = [rows.get(f"{value}_{end}", rows.get(end, rows[value])) for end in ("low", "high")]
    numbers = np.array([rows[value], *ends], dtype=float)
    ticks = round_numbers(np.append(numbers, reach), TICKS)
    places = np.interp(numbers, ticks[[0, -1]], [0, 100]).round(1)
    style = style or decimals()
    dots = [
        {
            "name": row[name],
            "note": row.get("note", ""),
            "flag": row.get("flag", ""),
            "figure": style(middle),
            "interval": f"{style(low)} to {style(high)}" if low < high else "",
            "places": None if np.isnan(middle) else place,
        }
        for row, (middle, low, high), place in zip(
            rows.to_dict("records"), numbers.T, places.T, strict=True
        )
    ]
    headings = [f"{100 * tick if style in (percent, points) else tick:zg}" for tick in ticks]
    headings = [f"{heading}%" for heading in headings] if style is percent else headings
    return exhibit(caption, fields, form="chart", rows=dots, headings=headings, total=len(table))


def round_numbers(numbers: np.ndarray, n_steps: int) -> np.ndarray:
    """Evenly spaced, and enclosing these numbers in about so many steps."""
    numbers = numbers[np.isfinite(numbers)]
    lowest, highest = (numbers.min(), numbers.max()) if len(numbers) else (0.0, 1.0)
    least_step = max(highest - lowest, 1e-6) / n_steps
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least_step))
    step = steps[steps >= least_step * (1 - 1e-9)][0]
    first, last = np.floor(lowest / step + 1e-6), np.ceil(highest / step - 1e-6)
    return np.arange(first, max(last, first + 1) + 1) * step
