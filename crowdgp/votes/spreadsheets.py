"""Undoing what a spreadsheet does to text, numbers and times."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from crowdgp.votes.ids import positions, preview

ROUNDED = r"\d([.,]\d{1,5})?[Ee]\+\d+"  # a long id, as a spreadsheet saves it
THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


def tidy(cell: object) -> str:
    """Without stray spaces, digits at full width, or the apostrophe that defuses a formula."""
    cell = re.sub(r"^'('*\s*[=+\-@])", r"\1", str(cell).strip())
    return unicodedata.normalize("NFKC", cell) if cell.replace("\uff0e", "").isdecimal() else cell


def tidied(column: pd.Series) -> pd.Series:
    """`tidy` of each cell, without a Python call for each where none is needed."""
    column = column.astype(str).str.strip()
    return column.map(tidy) if column.str.contains("^['\uff10-\uff19]").any() else column


def restored(cells: pd.Index, originals: pd.Index) -> pd.Index:
    """Undo what a spreadsheet does to text that looks like a number.

    >>> restored(pd.Index(["42", "0,5", "x"]), pd.Index(["0042", "0.5"])).tolist()
    ['0042', '0.5', 'x']
    """
    shown = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").to_numpy(float)
    shown = np.where(cells.str.fullmatch(r"\d{15,}[1-9]"), np.nan, shown)  # it was never rounded
    if np.isnan(shown[(positions(cells, originals) < 0) | cells.duplicated()]).all():
        return cells
    numbers = pd.to_numeric(pd.Series(originals, originals), errors="coerce").dropna().sort_values()
    # A spreadsheet keeps 15 digits, and may save only 6, as in 1.23457E+17.
    slack = abs(shown) * np.where(cells.str.fullmatch(ROUNDED), 5e-6, 1e-14)
    first, end = numbers.searchsorted(shown - slack), numbers.searchsorted(shown + slack, "right")
    if len(unclear := cells[end - first > 1]):
        raise ValueError(
            f"A spreadsheet seems to have turned text into numbers, so {preview(unclear)} "
            "could each stand for several ids. Import the sheet again, with every column as text."
        )
    return pd.Index(np.where(end > first, np.append(numbers.index, "")[first], cells))


def pooled_votes(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """One table of votes. A sheet that comes back takes its ids from the largest table."""
    *sheets, largest = sorted(tables, key=len)
    for sheet in sheets:
        for role in sheet.filter(["task", "worker"]).columns.intersection(largest.columns):
            codes, typed = sheet[role].factorize()
            sheet[role] = restored(typed, pd.Index(largest[role].unique()))[codes]
    votes = pd.concat(tables).fillna("")
    if "file" in votes and len(padded := votes[votes["task"].str.fullmatch(r"0\d+")]):
        beside = votes["task"][votes["file"].isin(padded["file"].unique())]
        stripped = set(padded["task"].str.lstrip("0")) - set(beside)
        for row in votes[votes["task"].isin(stripped)].itertuples():
            problem = f"{row.file} has the id {row.task}, which another file starts with zeros"
            raise ValueError(f"{problem}. Save it again from its source, with the ids as text.")
    return votes


def typed_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """Numbers by task, perhaps as a spreadsheet shows them: TRUE, a long minus, decimal commas."""
    try:
        numbers = cells.astype("float64[pyarrow]").astype(float)
    except ValueError:
        spellings = {"(?i)^true$": "1", "(?i)^false$": "0", "\u2212": "-"}
        typed = cells.astype(str).replace(spellings, regex=True)
        # A point may set off thousands where commas mark decimals, and so may any comma.
        marked = [column[column.str.contains("[.,]", na=False)] for _, column in typed.items()]
        for column in marked if any(one.str.contains(",").any() for one in marked) else []:
            if len(column) and column.str.fullmatch(THOUSANDS).all():
                raise ValueError(f"{column.iloc[0]!r} could be a decimal or a thousand.") from None
        typed = typed.replace(",", ".", regex=True)
        numbers = typed.apply(pd.to_numeric, errors="coerce").astype(float)
    for row, place in np.argwhere(~np.isfinite(numbers.to_numpy())):
        where = f"Column {cells.columns[place]!r} of task {cells.index[row]!r}"
        cell = cells.fillna("").iat[row, place]
        problem = f"holds {cell!r:.40}, not a number" if cell else "is empty"
        raise ValueError(f"{where} {problem}.")
    return numbers


def time_orders(times: pd.Series) -> list[pd.Index]:
    """The order under each way to read all these times: as numbers, month first, or day first."""
    ways = [pd.to_numeric(times, errors="coerce")]
    times = times.str.replace(r" (GMT\S*|[A-Z]{2,3}T|UTC)\b", "", regex=True)
    with warnings.catch_warnings(action="ignore"):
        for dayfirst in [False] if times.str.match(r"\d{4}").all() else [False, True]:
            ways.append(pd.to_datetime(times, "coerce", dayfirst=dayfirst, utc=True))
    return [way.sort_values(kind="stable").index for way in ways if not way.hasnans]


def joined(cells: pd.DataFrame) -> pd.Series:
    """Several columns as one key, which is empty if they all are."""
    key, *others = (tidied(cells[name]) for name in cells)
    for column in others:
        key = key + " | " + column
    return key.replace(" | " * len(others), "") if others else key


def unique_names(header: Iterable) -> pd.Index:
    """A blank heading is named by its place, and a repeated one is numbered."""
    seen: Counter = Counter()
    names = []
    for place, name in enumerate(header, 1):
        name = re.sub(r"^Unnamed: \d+$", "", name) or f"column{place}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return pd.Index(names, dtype=object)  # which is quick to loop over
