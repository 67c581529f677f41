"""Tables whose cells are votes: a column for each annotator, or a row for each."""

import os
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from crowdgp.readers import columns
from crowdgp.readers.columns import all_named, called, find, find_task, mentioning, without
from crowdgp.readers.layouts.shapes import Grid
from crowdgp.readers.parts import Answers, Options, Table, advice
from crowdgp.votes.ids import preview

ROW, HEADING, CELL = "(row)", "(heading)", "(cell)"
NOT_VOTES = f"{columns.TEXT}|{columns.TIME}|{columns.REMARK}|{columns.TRUTH}|id|image|file|filename|name|email"
DERIVED = (
    "majority|consensus|final|adjudicated|resolved|aggregated?|(dis)?agree(ment|d)?|unanimous"
    "|total|sum|mean|average|avg|median|std|entropy|confidence"
)
METADATA = "batch|split|fold|round|wave|group|condition|index|row|order|age|gender|length|duration"
SLOT = rf"({columns.ANSWER})s?\d+"
ITEM = (
    r"(q|item|task|question|clip|image|img|pic|photo|video|doc|text|sentence|case|stim(ulus)?)\d+"
)
RATER = rf"({columns.PERSON}|ann|expert|participant|respondent)(\d+|[a-z])"


def read_wide(table: Table, options: Options) -> Answers:
    cells, gold = table.cells, find(table.cells, "gold", options)
    task = find_task(cells, options)
    names = vote_columns(cells, [*task, gold], options)
    task = task or first_as_id(cells, names, options)
    names = without(names, task)
    notes = []
    if not options.columns:
        if len(names) < 2 - bool(options.layout):
            raise ValueError(
                f"Among {preview(cells.columns, 12)} there are fewer than two columns of votes. "
                "Name them with `columns=`, or give the right `separator=`."
            )
        grid = Grid(cells[names], options)
        strangers = [] if options.layout else grid.strangers() + called(names, METADATA)
        if remarks := mentioning(strangers, columns.REMARK):
            names, strangers = without(names, remarks), without(strangers, remarks)
            grid = Grid(cells[names], options)
        if not options.layout:
            _check_wide(cells, task, grid, strangers)
    slots = options.layout != "wide" and called(names, SLOT) == names
    if slots:
        notes.append(f"If each column is one person's, pass {advice(layout='wide')}.")
    if not task:
        cells, task = numbered(cells, table), [ROW]
    return melted(
        "wide table", cells, names, options, task, None if slots else HEADING, gold, notes
    )


def read_raters(
    table: Table,
    options: Options,
    layout: str = "table with a row for each rater",
    worker: str | None = None,
) -> Answers:
    cells = table.cells
    worker = worker or find(cells, "worker", options)
    names = vote_columns(cells, [worker], options)
    if not worker:
        worker = next(iter(called(cells, "name|id") or first_as_id(cells, names, options)), None)
        names = [name for name in names if name != worker]
    if not names:
        raise ValueError("It holds no answers.")
    if not options.columns:
        # All may give one item a class that no other has, so like headings vouch for a column.
        stems = Counter(map(_stem, names))
        strangers = Grid(cells[names], options).strangers() + called(names, METADATA)
        strangers = [name for name in strangers if stems[_stem(name)] == 1]
        if others := [name for name in strangers if not mentioning([name], columns.REMARK)]:
            raise ValueError(
                f"The column {preview(others)} does not hold the other columns' labels. Pass "
                f"{only_these(names, strangers)} to leave it out, or {only_these(names)}."
            )
        names = without(names, strangers)
    if not worker:
        cells, worker = numbered(cells, table), ROW
    return melted(layout, cells, names, options, [HEADING], worker)


def melted(
    layout: str,
    cells: pd.DataFrame,
    names: list[str],
    options: Options,
    task: list[str],
    worker: str | None,
    gold: str | None = None,
    notes: Sequence[str] = (),
) -> Answers:
    """A row for each filled cell of the named columns. An item with none keeps an empty one."""
    values = cells[names].to_numpy(dtype=object)
    keep = values != ""
    if task == [HEADING]:
        keep[0] |= ~keep.any(axis=0)
    else:
        keep[:, 0] |= ~keep.any(axis=1)
    rows, places = np.nonzero(keep)
    beside = [*task, worker, gold, *columns.kept_columns(cells, options).values()]
    beside = [name for name in dict.fromkeys(beside) if name in cells]
    long = cells[beside].iloc[rows]
    long = long.assign(**{HEADING: pd.Index(names).take(places), CELL: pd.array(values[keep], str)})
    used = {*names, *beside, ""}
    notes = [f"Columns of votes: {preview(names, 10)}.", *notes]
    if others := [name for name in cells if name not in used]:
        notes.append(f"Columns not read as votes: {preview(others, 10)}.")
    return Answers(layout, long, task, worker, CELL, gold, blanks=int((~keep).sum()), notes=notes)


def numbered(cells: pd.DataFrame, table: Table | None = None) -> pd.DataFrame:
    """With a column that counts the rows from 1, and names the table if it is one of several."""
    prefix = "" if table is None or table.alone else f"{table.owner} | "
    return cells.assign(**{ROW: [f"{prefix}{row + 1}" for row in range(len(cells))]})


def only_these(names: list[str], unwanted: Sequence[str] = ()) -> str:
    """The option that names these columns, by a pattern if they are many."""
    names = without(names, unwanted)
    start = os.path.commonprefix(names)
    if len(names) > 8 and re.fullmatch(r"[\w .-]+", start):
        if not any(name.startswith(start) for name in unwanted):
            return advice(columns=[start + "*"])
    return advice(columns=names) if 0 < len(names) <= 200 else "`columns=`"


def vote_columns(cells: pd.DataFrame, taken: Sequence[str | None], options: Options) -> list[str]:
    """The user's columns, or all whose headings do not say that they hold something else."""
    if options.columns:
        return all_named(cells, options.columns)
    other = {*taken, "", *columns.kept_columns(cells, options).values(), *called(cells, NOT_VOTES)}
    other |= set(called(cells, columns.HEADINGS["gold"][0]))
    names = [name for name in cells if name not in other]
    derived = set(mentioning(names, DERIVED) + called(names, "match|mode|mv"))
    return [name for name in names if name not in derived] or names


def first_as_id(cells: pd.DataFrame, names: list[str], options: Options) -> list[str]:
    """The first column, if it has a value of its own for each row; or else pandas' row numbers."""
    first = next((name for name in cells if name), "")
    if first and cells[first].is_unique and not (options.columns and first in names):
        others = cells[[name for name in names if name != first]].to_numpy(dtype=object)
        if cells[first].isin(pd.unique(others.ravel())).mean() <= 0.5 or first not in names:
            return [first] if "" not in cells or cells[""].str.isdigit().all() else [""]
        if "" not in cells:
            raise ValueError(
                f"The first column, {first!r}, could hold ids or votes. Pass "
                f"{advice(layout=options.layout or 'wide')} {only_these(names)} for votes, or "
                f"{advice(**{'worker_column' if options.layout == 'raters' else 'task_column': first})}."
            )
    return [""] if "" in cells else []


def _check_wide(cells: pd.DataFrame, task: list[str], grid: Grid, strangers: list[str]) -> None:
    """Refuse a table that could as well be of another layout, or has a column that is no voter."""
    names, wide = grid.names, advice(layout="wide")
    repeated = bool(task) and cells.duplicated(task).mean() > 0.25
    unused = without(cells, [*task, *names])
    for name in (strangers + unused)[:10] if repeated else []:
        if not cells.duplicated([*task, name]).any() and len(names) - len(strangers) > 1:
            raise ValueError(
                f"Rows with the same {preview(task)} differ in {name!r}. Pass "
                f"{advice(task_column=[*task, name])} if they are different items."
            )
    if counts := called(names, columns.FREQUENCY):
        raise ValueError(
            f"The column {counts[0]!r} may hold frequencies, and then a row is many items. Write "
            f"a row for each item, or pass {only_these(names, counts)} to count each row once."
        )
    if grid.looks_like_counts():
        raise ValueError(
            f"The columns {preview(names)} could be classes, with a count of votes in each cell, "
            f"or annotators. Pass {advice(layout='counts')} for counts, or {wide} for annotators."
        )
    if (repeated or len(names) - len(strangers) < 2) and len(by_size := [*names, *task][:50]) > 2:
        by_size.sort(key=lambda name: (name in task, cells[name].nunique()))
        guess = advice(task_column=by_size[-1], worker_column=by_size[1], label_column=by_size[0])
        raise ValueError(
            f"The columns {preview(cells.columns, 12)} are not named as a long table's, and do not "
            f"look like annotators. Pass {guess}, or the like; or {wide} if they are annotators."
        )
    ids = cells[task[0]].head(50).tolist() if task else []
    voters = without(names, strangers)
    items = called(voters, ITEM) + [name for name in voters if "?" in name]
    if 2 * len(items) > len(voters) or (
        ids and called(ids, RATER) == ids and not called(names, RATER)
    ):
        raise ValueError(
            f"The columns {preview(voters, 3)} could be items, with a row for each rater, or "
            f"annotators. Pass {advice(layout='raters')} for items, or {wide} for annotators."
        )
    if strangers:
        raise ValueError(
            f"The column {preview(strangers)} does not hold the other columns' labels. Pass "
            f"{only_these(names, strangers)} to leave it out, or {wide} if it is an annotator."
        )
    if not task:
        raise ValueError(
            f"No task column was found among {preview(cells.columns, 12)}. Pass {wide} "
            f"{only_these(names)} to number the items by row, or name it with `task_column=`."
        )
    if (stems := [_stem(name) for name in names]).count(stems[-1]) == 1 and grid.last_is_derived():
        raise ValueError(
            f"The column {names[-1]!r} follows from the others, as a majority or a sum does. Pass "
            f"{only_these(names, names[-1:])} to leave it out, or {wide} if it is an annotator."
        )


def _stem(name: str) -> str:
    """A heading without its number, its letter, or the row of a form's grid."""
    return re.sub(r"\d+|[\W_][a-zA-Z]$| \[.*\]$|[\W_]", "", name)
