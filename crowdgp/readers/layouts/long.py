"""A row for each vote, with its worker in a column, in the file's name, or nowhere."""

import pandas as pd

from crowdgp.readers import columns
from crowdgp.readers.columns import called, find, find_task, mentioning, unclaimed, without
from crowdgp.readers.layouts import long_doubts
from crowdgp.readers.layouts.grid import ROW, numbered
from crowdgp.readers.layouts.long_doubts import OCCASION, distinct
from crowdgp.readers.layouts.shapes import Grid
from crowdgp.readers.parts import Answers, Options, Table
from crowdgp.readers.statuses import STATUS, rejections

OWNER = "(file or sheet)"


def read_long(table: Table, options: Options) -> Answers:
    cells, task = table.cells, _task(table.cells, options)
    worker, label, gold = (find(cells, role, options) for role in ("worker", "label", "gold"))
    rest = without(unclaimed(cells, options), [*task, worker, label, gold, ""])
    if not task or not label or not (worker or options.columns or _is_bare(cells, task, rest)):
        long_doubts.refuse_unnamed(table, rest, task, worker, label)
    notes = long_doubts.check(cells, task, worker, label, rest, options) if worker else []
    # A status that never differs among an item's rows is the item's own, as a paper's is.
    statuses = [name for name in called(rest, STATUS) if not _describes_items(cells, task, name)]
    left_out = rejections(cells, statuses)
    return Answers("long table", cells, task, worker, label, gold, left_out, notes=notes)


def read_personal(table: Table, options: Options) -> Answers:
    """One annotator's file or sheet."""
    cells = table.cells
    task = _task(cells, options) or columns.index_column(cells)
    label = columns.question(_answer_columns(cells, task, options), options)
    gold = find(cells, "gold", options)
    rest = without(unclaimed(cells, options), [*task, label, gold, ""])
    if not task:
        cells, task = numbered(cells), [ROW]
    cells = cells.assign(**{OWNER: table.owner})
    notes = long_doubts.check(cells, task, OWNER, label, rest, options)
    left_out = rejections(cells, rest)
    return Answers("one annotator's table", cells, task, OWNER, label, gold, left_out, notes=notes)


def is_personal(table: Table, options: Options) -> bool:
    """Whether a table has one answer for each item, and no other columns of the same labels."""
    cells, task = table.cells, _task(table.cells, options)
    found = _answer_columns(cells, task, options)
    if not task or not found or cells.duplicated(task).mean() > 0.25:
        return False
    if len(found) > 1:  # several questions, unless they share their labels as annotators do
        return len(without(found, Grid(cells[found], options).strangers())) < 2
    rest = without(unclaimed(cells, options), [*task, *found, ""])
    return len(long_doubts.sharing_labels(cells, found[0], rest)) < 2


def _describes_items(cells: pd.DataFrame, task: list[str], name: str) -> bool:
    return len(cells) > distinct(cells, *task) == distinct(cells, *task, name)


def _task(cells: pd.DataFrame, options: Options) -> list[str]:
    """An item without an id goes by its text."""
    return find_task(cells, options) or called(cells, columns.TEXT)[:1]


def _answer_columns(cells: pd.DataFrame, task: list[str], options: Options) -> list[str]:
    if label := find(cells, "label", options):
        return [label]
    others = [*task, "", find(cells, "gold", options), *called(cells, columns.TEXT)]
    return without(unclaimed(cells, options), others + mentioning(cells, OCCASION))


def _is_bare(cells: pd.DataFrame, task: list[str], rest: list[str]) -> bool:
    """Whether items have several rows, in which nothing differs that could name a worker."""
    same = len(cells) > distinct(cells, *task) == distinct(cells, *task, *rest)
    return same and not called(rest, columns.FREQUENCY)
