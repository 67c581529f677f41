"""CSV files that a person works from in a spreadsheet, and the answers that come back on them."""

from collections.abc import Hashable
from contextlib import suppress
from operator import contains
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from crowdgp.analysis.audit import task_hashes
from crowdgp.readers.headings import plain, spelt
from crowdgp.readers.items import ANSWERS, read_item_table
from crowdgp.readers.sources import Source
from crowdgp.votes import Job, Questions, blamed_on, positions, preview
from crowdgp.votes.spreadsheets import restored
from crowdgp.votes.ticks import tag_answers

ANSWER, AUDIT_ROW, REVIEW_ROW = "answer", "audit_row", "review_row"  # headings of the sheets
CHECKED = "checked"  # heads the column of labels.csv in which an expert marks rows
CODE = "item-{:016x}"  # stands for an id that would tell an expert the item's group
MODELS_OWN = "model_"  # begins the heading of a column's copy, by which edits are recognised
# Headings that mean something when a sheet is read back, so an item's own column may not take them.
RESERVED = {"task", "worker", "question", "label", "score", "group", "gold", "truth", ANSWER}
RESERVED |= {CHECKED, "status", "confidence"}
DECIMALS = 6
FORMULA = "^'*(?:[ \t-\r\x85\xa0\u2000-\u200a\u3000]*[=+@-]|[\t\r])"  # \s would be slow in pandas

Cells = dict[Hashable, pd.Series]  # for each question, answers by task


def save_csv(table: pd.DataFrame, file: Path | BinaryIO) -> None:
    cells = [pa.array(as_cells(column), from_pandas=True) for _, column in table.items()]
    csv.write_csv(pa.table(cells, list(as_cells(table.columns.to_series()))), file)


def as_cells(column: pd.Series) -> pd.Series:
    """Numbers rounded, and an apostrophe before text that a spreadsheet would run as a formula."""
    if pd.api.types.is_float_dtype(column):
        # Single precision is quick to write and keeps small probabilities, but not large scores.
        return column.round(DECIMALS) if column.abs().max() > 1 else column.astype(np.float32)
    if pd.api.types.is_integer_dtype(column):
        return column
    if column.dtype.name in ("bool", "category"):  # at the cost of their distinct values
        coded = column.astype("category").cat
        return coded.rename_categories(list(as_cells(pd.Series(map(str, coded.categories)))))
    cells = column.astype("string[pyarrow]")
    is_risky = cells.str.contains(FORMULA, na=False)
    if not is_risky.any():
        return cells
    return cells.mask(is_risky & ~cells.str.fullmatch(r"[+-]?\d+(\.\d+)?", na=False), "'" + cells)


def descriptions(job: Job) -> dict[str, pd.Series]:
    """The columns that tell a person which item a row is about."""
    columns = {} if job.keys is None else dict(job.keys.items())
    columns |= {} if job.shown is None else dict(job.shown.items())
    if job.texts is not None and not any(map(job.texts.equals, columns.values())):
        columns["text"] = job.texts
    taken = RESERVED | {str(name).lower() for name in job.questions}
    return {f"item_{name}" if name.lower() in taken else name: columns[name] for name in columns}


def described(table: pd.DataFrame, job: Job) -> pd.DataFrame:
    """The table with `task` first, and the descriptions after that."""
    shown = {name: column for name, column in descriptions(job).items() if name not in table}
    cells = {name: column.reindex(table["task"]).array for name, column in shown.items()}
    return table.assign(**cells)[["task", *cells, *table.columns.drop("task")]]


def for_an_expert(table: pd.DataFrame, job: Job) -> pd.DataFrame:
    """`described`, but without each item's group, provided that the item can be shown otherwise."""
    table = described(table, job)
    if job.groups is None or (job.texts is None and job.shown is None):
        return table
    groups = job.groups.reindex(table["task"]).astype(str).set_axis(table.index)
    if not all(map(contains, table["task"].astype(str).str.lower(), groups.str.lower())):
        return table
    return table.loc[:, table.ne(groups, axis=0).any()].assign(task=_codes(pd.Index(table["task"])))


def _codes(tasks: pd.Index) -> list[str]:
    return list(map(CODE.format, task_hashes(tasks)))


def read_sheet(source: Source, job: Job, **options: Any) -> pd.DataFrame:
    """A table of answers, with the ids spelt as the job's tasks. `options` are for any file."""
    table = pd.DataFrame()
    with suppress(ValueError):  # our own sheets lack the separator, encoding and key of the votes
        table = read_item_table(source, sheet=options.get("sheet"))
    copies = [prefix + str(name) for name in job.questions for prefix in ("", MODELS_OWN)]
    ours = {plain(name): name for name in [AUDIT_ROW, REVIEW_ROW, CHECKED, ANSWER, *copies]}
    table.columns = [one if one in copies else ours.get(plain(one), one) for one in table]
    is_ours = any(name in (AUDIT_ROW, REVIEW_ROW) or MODELS_OWN + name in table for name in table)
    if not is_ours:
        table = read_item_table(source, **options)
    if table.index.str.fullmatch("item-[0-9a-f]{16}").any():
        table = table.rename(dict(zip(_codes(job.tasks), job.tasks, strict=True)))
    if is_ours or ANSWER in table:  # as it is in relabel.csv
        with blamed_on(name_of(source)):
            table.index = restored(table.index, job.tasks)
    rows = positions(table.index, job.tasks)
    return table.set_axis(pd.Index(np.where(rows < 0, table.index, job.tasks[rows]), name="task"))


def name_of(source: Any) -> str:
    return Path(source).name if isinstance(source, str | Path) else "the frame"


def answer_cells(table: pd.DataFrame, job: Job) -> Cells:
    """Each question's column, or its rows where a column names the questions."""
    table = table.drop(columns=[*descriptions(job), AUDIT_ROW, REVIEW_ROW], errors="ignore")
    if not isinstance(job.answers, Questions):
        return {key: table[answer_column(table)] for key in job.questions}
    names = {key: str(key) for key in job.questions}
    if cells := {key: table[name] for key, name in names.items() if name in table}:
        return cells
    if naming := [heading for heading in table if table[heading].isin(names.values()).all()]:
        column = table[answer_column(table.drop(columns=naming[0]))]
        return {key: column[table[naming[0]] == name] for key, name in names.items()}
    if any(y.is_tag for y in job.questions.values()):
        return tag_answers(table[answer_column(table)], list(names.values()))
    raise ValueError(
        f"It needs a column of answers for each question ({preview(list(names))}), or else the "
        "columns question and answer."
    )


def answer_column(names: pd.DataFrame) -> str:
    """Of the columns beside the id, the one that holds the known answers."""
    found = [*filter(None, (spelt(names, one) for one in (*ANSWERS, "score"))), list(names)][0]
    if len(found) != 1:
        raise ValueError("It needs one column of answers beside the id. Call that column gold.")
    return found[0]


def answered(cells: Cells) -> pd.Series:
    """By task, whether any of its cells is filled."""
    return (pd.concat(cells.values()) != "").groupby(level=0, sort=False).any()
