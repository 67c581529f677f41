"""CSV and its kin. pandas parses; this chooses the separator and checks the quotes."""

import csv
import io
import re

import pandas as pd
import pyarrow as pa

from crowdgp.readers.cells import tidied

SEPARATORS = "\t;,|"  # of two that every line has, the earlier is the less likely inside a cell
PREVIEW_LINES = 200
_QUOTED = re.compile(r'(?<![^\n\t;,| ])"[^"]*(?:""[^"]*)*"')


def read_delimited(text: str, separator: str | None) -> tuple[pd.DataFrame, bool]:
    """Every row as text, titles and header included, and whether the first is the only full one."""
    start = "\n".join(text.split("\n", PREVIEW_LINES)[:PREVIEW_LINES])
    lines = _QUOTED.sub("", start).split("\n")
    if separator is None and re.match(r"sep=.\n", text):  # Excel's hint, then taken for a title
        separator = text[4]
    if separator is None:
        separator = max(SEPARATORS, key=lambda mark: sum(mark in line for line in lines))
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator.encode()) != 1:
        raise ValueError(f"`separator=` takes one plain character or 'tab', not {separator!r}.")
    widths = [1 + line.count(separator) for line in lines if separator in line] or [1]
    width = max(widths)
    try:
        return _parse(text, separator, width, csv.QUOTE_MINIMAL), widths.count(width) == 1 < len(
            widths
        )
    except ValueError:
        tabs = {line.count("\t") for line in text.split("\n") if line}
        if separator != "\t" or len(tabs) > 1:
            raise
        # Every line is a whole row, so the file's writer meant nothing by its quotes.
        return _parse(text, separator, tabs.pop() + 1, csv.QUOTE_NONE), False


def _parse(text: str, separator: str, width: int, quoting: int) -> pd.DataFrame:
    try:
        parsed = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            names=range(width),
            dtype=pd.ArrowDtype(pa.large_string()),
            quoting=quoting,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        cause = re.sub(r"(?<=at row )\d+", lambda row: str(int(row[0]) + 1), cause)
        raise ValueError(f"{cause}. Look there for a stray quote or {separator!r}.") from error
    rows = _tidied(parsed)
    if '"' in text and len(rows) < text.count("\n", 0, -1) + 1:
        _refuse_swallowed_rows(rows, separator)
    return rows


def _tidied(parsed: pd.DataFrame) -> pd.DataFrame:
    """What `cells.text` does to one cell, for all of them at once."""
    n_rows, width = parsed.shape
    columns = [column.array.__arrow_array__() for _, column in parsed.items()]
    flat = pa.chunked_array([chunk for column in columns for chunk in column.chunks])
    flat = tidied(flat)
    if width > n_rows:  # pandas pays for each column, unless they are one block of objects
        return pd.DataFrame(flat.to_numpy().reshape(width, n_rows).T, dtype=object)
    return pd.DataFrame({at: flat.slice(at * n_rows, n_rows).to_pandas() for at in range(width)})


def _refuse_swallowed_rows(cells: pd.DataFrame, separator: str) -> None:
    """Two stray quotes make one cell of the rows between them, whose lines then fit the columns."""
    known: dict[int, set[str]] = {}
    for at, column in cells.items():
        for row, cell in column[column.str.contains("\n", regex=False)].items():
            known = known or {place: set(cells[place].unique()) - {""} for place in cells}
            for number, line in enumerate(cell.split("\n")):
                parts = dict(enumerate(line.split(separator), 0 if number else at))
                fits = sum(part in known.get(i, ()) for i, part in parts.items() if i != at)
                is_prose = len(parts) != cells.shape[1] or separator + " " in line
                if fits >= (2 if is_prose else 1):
                    raise ValueError(
                        f"Row {row + 1} has a stray quote, which swallows the rows after it: "
                        f"{cell[:60]!r}. Remove it, or quote that cell and double the quote."
                    )
