"""Tables with a row for each item: features, texts, groups and known answers."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.readers import headings
from crowdgp.readers.cells import Cells, Column, as_cells, texts_of
from crowdgp.readers.headings import CORNER, item_ids, named, spelt, without
from crowdgp.readers.options import Options
from crowdgp.readers.sources import Source, read_tables
from crowdgp.votes import blamed_on, preview
from crowdgp.votes.spreadsheets import joined, tidied, typed_numbers

# From the surest to the least: an audit sheet can show the model's label beside the answer.
ANSWERS = ("gold(en|label)?|(ground)?truth|truelabel", "answer", "label|class|category|rating")


def read_features(path: Source, **options: Any) -> pd.DataFrame:
    """Read the items' features: columns of numbers, or one column of text.

    Parameters
    ----------
    path : path or DataFrame
        A table with a task id, or a .npy matrix, which is mapped rather than loaded.
    task_column : str or list of str, optional
        The id's columns. A table that lacks them may call its id task or id.
    text_column : str, optional
        Return this column alone, as text.
    columns : list of str, optional
        The columns of numbers to return. By default, all but the id.
    ids : path, DataFrame or list, optional
        For a .npy matrix, the task of each row: a table of ids, or a file with one on each line.
    separator, encoding, sheet : str, optional
        As for `read_annotations`.

    Returns
    -------
    DataFrame
        Indexed by task id, as text.

    Examples
    --------
    >>> read_features(pd.DataFrame({"id": [7], "size": ["1,5"]})).to_dict("index")
    {'7': {'size': 1.5}}
    """
    return read_items(path, **options)[0]


def read_items(source: Source, ids: Any = None, **given: Any) -> tuple:
    """The features, and the groups and the prompts if the table has their columns."""
    if str(source).endswith(".npy"):
        with blamed_on(source):
            return _read_matrix(source, ids, given), None, None
    if ids is not None:
        raise ValueError("`ids=` names the rows of a .npy file. A table has a column of ids.")
    options = Options(**given)
    cells = read_item_table(source, kind="features", **given)
    _refuse_repeated(cells.index)
    groups, prompts = _taken(cells, options.by), _taken(cells, options.paired_by)
    texts = options.show or texts_of(options.text_column or None)
    if texts or options.columns:
        cells = pd.DataFrame({name: cells[named(cells, name)] for name in texts or options.columns})
    elif answers := spelt(cells, "|".join(ANSWERS)):
        raise ValueError(f"{preview(answers)} looks like the answer, not a feature. Remove it.")
    if cells.empty:
        raise ValueError("There are no features beside the task id.")
    return cells.apply(tidied) if texts else typed_numbers(cells), groups, prompts


def read_item_table(source: Source, **given: Any) -> Cells:
    """The cells of one table, indexed by task. `task_column` need not name this table's id."""
    options = Options(**given)
    (path, cells), *others = read_tables([source], options, []).items()
    if others:
        raise ValueError(f"{source} holds several tables, where one is needed.")
    names = without(cells, [options.text_column])
    if CORNER in cells and not cells[CORNER].astype(str).str.isdigit().all():
        names = spelt(names, f"task|item|id|{CORNER}")  # beside an index, shop_id is a feature
    key = item_ids(names) or headings.called(names, "name")
    with suppress(ValueError):  # our own sheets have the parts of an id after the whole
        if options.task_column and not (options.task_column[1:] and names[0] == "task"):
            key = list(headings.matching(cells, options.task_column))
    if not key or key[1:] and not options.task_column:
        raise ValueError(f"{path}: No task id stands out. Call it task, or pass `task_column=`.")
    tasks = joined(cells[key].apply(as_cells))
    for row in tasks.index[tasks == ""]:
        raise ValueError(f"{path}: Row {row} has no task id.")
    ids = without([*key, CORNER], [options.by, options.paired_by])
    cells = cells[without(cells, ids)].set_axis(pd.Index(tasks, name="task"))
    return cells if options.kind else cells.apply(tidied)


def _taken(cells: Cells, name: str) -> Column | None:
    """Remove a column that describes the items, and return its filled cells."""
    for found in spelt(cells, headings.plain(name)) if name else []:
        return tidied(as_cells(cells.pop(found))).replace("", None).dropna()
    return None


def _refuse_repeated(tasks: pd.Index) -> None:
    for task in tasks[tasks.duplicated()]:
        raise ValueError(f"Task {task!r} has more than one row.")


def _read_matrix(path: Any, ids: Any, given: dict) -> pd.DataFrame:
    matrix = np.lib.format.open_memmap(path, "r")
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError("It must hold numbers, with a row for each item.")
    if ids is None:
        raise ValueError("A matrix has no task ids. Name a file of them, in order, with `ids=`.")
    if str(ids).endswith((".txt", ".csv", ".tsv")):
        lines = Path(ids).read_text("utf-8-sig").strip().split("\n")
        ids = lines if len(lines) == len(matrix) and not item_ids(lines[:1]) else ids
    if isinstance(ids, Source):
        ids = read_item_table(ids, **given).index
    if len(ids) != len(matrix):
        raise ValueError(f"It has {len(matrix):,} rows, but `ids=` names {len(ids):,} tasks.")
    tasks = pd.Index(texts_of(ids), name="task")
    _refuse_repeated(tasks)
    return pd.DataFrame(matrix, tasks, copy=False)
