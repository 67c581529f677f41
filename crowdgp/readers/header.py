"""From the rows of a sheet to a table: past its titles, below its header, above its totals."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from crowdgp.readers.columns import HEADINGS, candidates, plain
from crowdgp.readers.parts import Options, Table
from crowdgp.votes.ids import preview

PREVIEW_ROWS = 200
TOTAL = re.compile(r"(grand |sub)?(totals?|sum|mean|average|count|all|gesamt|summe):?", re.I)
FIGURE = re.compile(r"[-+\d.,% ]*|=.*")


def below_header(rows: pd.DataFrame, options: Options) -> Table:
    rows = rows.set_axis(pd.RangeIndex(1, len(rows) + 1))
    filled = (rows != "").to_numpy()
    if not filled.any():
        raise ValueError("The file is empty.")
    if not (filled.any(axis=1).all() and filled.any(axis=0).all()):
        rows = rows.loc[filled.any(axis=1), filled.any(axis=0)]
    at = _header_row(filled.sum(axis=1)[rows.index[:PREVIEW_ROWS] - 1], rows)
    header, body = rows.iloc[at].tolist(), rows.iloc[at + 1 :]
    again = body[body.iloc[:, -1] == header[-1]]  # files pasted together repeat their header
    if len(again):
        body = body.drop(again.index[(again.to_numpy() == np.array(header, object)).all(axis=1)])
    if not options.task_column and _is_data(header, body):
        raise ValueError(
            f"There is no header: row {rows.index[at]} ({preview(header)}) holds the same values "
            "as the rows below it. Add a row that names the columns, such as id,ann,bob."
        )
    if "" in header[1:]:
        stray = rows.iloc[:, header.index("", 1)]
        row = stray.ne("")[::-1].idxmax()
        raise ValueError(
            f"Row {row} has a cell, {stray[row]!r}, under no heading in row {rows.index[at]}. "
            "Name that column, quote a value that holds the separator, or pass `separator=`."
        )
    table = Table(body, repeated=[name for name, n in Counter(header).items() if n > 1])
    if at:
        titles = [next(filter(None, row)) for row in rows.iloc[:at].to_numpy()]
        table.notes.append(f"Passed over {at:,} rows above the header: {preview(titles, 3)}.")
    while len(table.cells) > 1 and _is_total(table.cells.iloc[-1].tolist()):
        table.notes.append(f"Passed over row {table.cells.index[-1]}, which holds totals.")
        table.cells = table.cells.iloc[:-1]
    table.cells = table.cells.set_axis(_numbered_apart(header), axis=1)
    return table


def _header_row(counts: np.ndarray, rows: pd.DataFrame) -> int:
    """The first row that is about as full as the fullest."""
    at = int((counts >= min(max(2, counts.max() - 1), counts.max())).argmax())
    # A header may leave its corner empty; a two-cell title above a three-cell header does not.
    while at + 1 < len(counts) and rows.iat[at, 0] != "" and counts[at] < counts[at + 1 :].max():
        gap = rows.index[at + 1] - rows.index[at] > 1
        if not (gap or (counts[at + 1 :] > counts[at]).mean() > 0.5) or _names(rows.iloc[at]) > 1:
            break
        at += 1
    return at


def _names(header: pd.Series | list[str]) -> int:
    """How many roles a row names."""
    return sum(bool(candidates(list(header), role)) for role in HEADINGS)


def _is_data(header: list[str], body: pd.DataFrame) -> bool:
    last = header[-2:]
    counting = all(map(str.isdigit, last)) and int(last[-1]) - int(last[0]) == 1 and len(header) > 2
    if header[0] == "" or _names(header) or (counting and not header[0][-1].isdigit()):
        return False
    below = body.head(10 * PREVIEW_ROWS).to_numpy()
    seen = set(below.ravel()) - {""}
    return 2 * sum(name in seen for name in header) >= len(header)


def _is_total(row: list[str]) -> bool:
    name, *figures = [cell for cell in row if not FIGURE.fullmatch(cell)] or [""]
    return bool(TOTAL.fullmatch(name)) and not figures and next(filter(None, row)) == name


def _numbered_apart(header: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for name in header:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return ["" if plain(names[0]) == "unnamed0" else names[0], *names[1:]]
