"""Tables whose cells are votes: a column for each annotator, or a row for each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crowdgp.readers import columns
from crowdgp.readers.columns import all_named, called, find, find_task, mentioning, without
from crowdgp.readers.layouts import grid_doubts
from crowdgp.readers.parts import Answers, Options, Table, advice
from crowdgp.votes.ids import preview

ROW, HEADING, CELL = "(row)", "(heading)", "(cell)"
NOT_VOTES = f"{columns.TEXT}|{columns.TIME}|{columns.REMARK}|id|image|file|filename|name|email"
CONCLUSIONS = f"{columns.TRUTH}|knownanswer|(is)?(match|correct|same)|diff|mode|mv|result|conflict"
SLOT = rf"({columns.ANSWER})s?\d+"


def read_wide(table: Table, options: Options) -> Answers:
    cells, gold = table.cells, find(table.cells, "gold", options)
    task = find_task(cells, options)
    names = vote_columns(cells, [*task, gold], options)
    task = task or first_as_id(cells, names, options)
    names = without(names, task)
    if len(names) < (1 if options.layout or options.columns else 2):
        raise ValueError(
            f"Among {preview(cells.columns, 12)} there are fewer than two columns of votes. "
            "Name them with `columns=`, or give the right `separator=`."
        )
    if not options.layout:
        names = grid_doubts.annotators(cells, task, names, options)
    elif options.columns and not options.task_column:
        grid_doubts.check_key(cells, task, names)
    if not task:
        cells, task = numbered(cells, table), [ROW]
    slots = options.layout != "wide" and called(names, SLOT) == names
    answers = melted("wide table", cells, names, options, task, None if slots else HEADING, gold)
    if slots:
        answers.notes.append(f"If each column is one person's, pass {advice(layout='wide')}.")
    return answers


def read_raters(table: Table, options: Options, worker: str | None = None) -> Answers:
    cells = table.cells
    worker = worker or find(cells, "worker", options)
    names = vote_columns(cells, [worker], options)
    if not worker:
        ids = called(cells, "name|id") or first_as_id(cells, names, options)
        cells, worker = (cells, ids[0]) if ids else (numbered(cells, table), ROW)
        names = without(names, [worker])
    if not names:
        raise ValueError("It holds no answers.")
    if not options.columns:
        names = grid_doubts.items(cells, names, options)
    return melted("table with a row for each rater", cells, names, options, [HEADING], worker)


def melted(
    layout: str,
    cells: pd.DataFrame,
    names: list[str],
    options: Options,
    task: list[str],
    worker: str | None,
    gold: str | None = None,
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
    long = cells[[name for name in cells if name in beside]].iloc[rows]
    long = long.assign(**{HEADING: pd.Index(names).take(places), CELL: pd.array(values[keep], str)})
    notes = [f"Columns of votes: {preview(names, 10)}."]
    if others := without(cells, [*names, *beside, ""]):
        notes.append(f"Columns not read as votes: {preview(others, 10)}.")
    return Answers(layout, long, task, worker, CELL, gold, blanks=int((~keep).sum()), notes=notes)


def numbered(cells: pd.DataFrame, table: Table | None = None) -> pd.DataFrame:
    """With a column that counts the rows from 1, and names the table if it is one of several."""
    prefix = "" if table is None or table.alone else f"{table.owner} | "
    return cells.assign(**{ROW: [f"{prefix}{row + 1}" for row in range(len(cells))]})


def vote_columns(cells: pd.DataFrame, taken: Sequence[str | None], options: Options) -> list[str]:
    """The user's columns, or all whose headings do not say that they hold something else."""
    if options.columns:
        return all_named(cells, options.columns)
    kept = columns.kept_columns(cells, options).values()
    names = without(cells, [*taken, "", *kept, *called(cells, NOT_VOTES)])
    if options.layout == "counts":  # where "agree" and "true" can be classes
        summaries = f"{columns.TRUTH}|(grand)?total.*|all|sum|majority.*|entropy"
        return without(names, called(names, summaries))
    derived = mentioning(names, f"{columns.DERIVED}|gold|golden") + called(names, CONCLUSIONS)
    return without(names, derived + called(names, f"(true|correct)({columns.ANSWER})")) or names


def first_as_id(cells: pd.DataFrame, names: list[str], options: Options) -> list[str]:
    """The first column, if it has a value of its own for each row; or else pandas' index."""
    first, index = next(filter(None, cells), ""), columns.index_column(cells)
    if not first or not cells[first].is_unique or (options.columns and first in names):
        return index
    others = pd.unique(cells[without(names, [first])].to_numpy(dtype=object).ravel())
    fits = cells[first].str.isdigit() if options.layout == "counts" else cells[first].isin(others)
    like_votes = first in names and fits.mean() > 0.5
    if index and (like_votes or called([first], columns.TEXT) or not cells[""].str.isdigit().all()):
        return index
    if like_votes:
        role = "worker_column" if options.layout == "raters" else "task_column"
        raise ValueError(
            f"The first column, {first!r}, could hold ids or votes. Pass "
            f"{advice(layout=options.layout or 'wide')} {grid_doubts.only_these(names)} for "
            f"votes, or {advice(**{role: first})}."
        )
    return [first]
