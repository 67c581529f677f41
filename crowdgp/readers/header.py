"""From the rows of a sheet to a table: past its titles, below its header, above its totals."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from crowdgp.readers.columns import HEADINGS, called, candidates, plain
from crowdgp.readers.parts import Options, Table
from crowdgp.votes.ids import preview

PREVIEW_ROWS = 200
TOTAL = "(grand|sub)?(totals?|sum|mean|average|count|gesamt|summe)(n|votes)?|all|agreement|kappa"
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
    body = _without_more_headers(header, body)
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
    top = table.cells.iloc[:1]
    if (
        len(table.cells) > 1
        and called(top.iloc[0, :1], "(grand)?totals?")
        and _is_total(top.iloc[0])
    ):
        table.notes.append(f"Passed over row {top.index[0]}, which holds totals.")
        table.cells = table.cells.iloc[1:]
    while len(table.cells) > 1 and _is_footer(table.cells):
        last, table.cells = table.cells.iloc[-1], table.cells.iloc[:-1]
        table.notes.append(f"Passed over row {last.name}, a footer: {next(filter(None, last))!r}.")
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


def _without_more_headers(header: list[str], body: pd.DataFrame) -> pd.DataFrame:
    """Files pasted together repeat their header, and some have a second that says "label"."""
    rows = body[body.iloc[:, -1].isin(header)]
    rows = rows[rows.iloc[:, 0].isin(header)]
    again = []
    for row, cells in zip(rows.index, rows.to_numpy().tolist(), strict=True):
        if cells == header:
            again.append(row)
        elif set(cells) == set(header) and _names(header):
            raise ValueError(f"Row {row} is the header in another order. Save each table apart.")
    if len(body) > 1 and all(_names([cell]) for cell in body.iloc[0, :20]):
        again.append(body.index[0])
    return body.drop(again) if again else body


def _is_total(row: pd.Series) -> bool:
    name, *figures = filter(None, row)
    return bool(called([name], TOTAL)) and all(map(FIGURE.fullmatch, figures))


def _is_footer(body: pd.DataFrame) -> bool:
    """Whether the last row holds totals, or only a remark where the ids are single words."""
    if _is_total(body.iloc[-1]):
        return True
    name, *figures = filter(None, body.iloc[-1])
    is_remark = not figures and (name.count(" ") > 1 or (len(name) > 2 and not plain(name)))
    return is_remark and body.iloc[:-1, 0].head(PREVIEW_ROWS).str.contains(" ").mean() <= 0.5


def _numbered_apart(header: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for name in header:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return ["" if plain(names[0]) == "unnamed0" else names[0], *names[1:]]
