"""A job's files, lined up by task: votes, features, what to show, and known answers."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.command.known import add_known_answers
from crowdgp.readers import read_answers
from crowdgp.readers.items import read_items
from crowdgp.report import sheets
from crowdgp.report.report import refuse_unused
from crowdgp.votes import KNOWN, Job, positions, preview

FILE_OPTIONS = ("task_column", "separator", "encoding", "sheet")  # which apply to every file


def read_job(labels: Any, features: Any = None, ids: Any = None, **options: Any) -> Job:
    """Read votes of any kind, features and known answers, each from files or frames.

    `options` are those of `read_answers`; `target_accuracy`; the table `items`; and the files
    `gold`, `review` and `audit`, of which the later prevail. The columns `text_column`, `by` and
    `paired_by` may be among the features, and `show`, `by` and `paired_by` among the items.
    """
    files = {kind: options.pop(kind) for kind in KNOWN if kind in options}
    shared = {name: options[name] for name in FILE_OPTIONS if name in options}
    text_column, table = options.get("text_column"), None
    items, columns = options.pop("items", None), {"target": options.pop("target_accuracy", None)}
    if items is not None:
        if not (show := options.pop("show", None)):
            raise ValueError("Name the columns of `items=` that an expert should see, in `show=`.")
        columns["shown"] = _item_columns(items, options, columns, show=show, **shared)
    if features is not None:
        given = {"ids": ids, "text_column": options.pop("text_column", None)}
        table = _item_columns(features, options, columns, **given, **shared)
        columns |= {"texts": table[text_column]} if text_column else {}
    elif ids is not None:
        raise ValueError("`ids=` names the rows of `features=`, which is missing.")
    job = replace(read_answers(labels, **options), **columns)
    if not job.questions:
        unused = {"features": features, "text_column": text_column, "target_accuracy": job.target}
        refuse_unused("comparisons", **unused, items=items, show=options.get("show"), **files)
        return job
    if table is None and text_column and job.texts is not None:
        table = job.texts.reindex(job.tasks, fill_value="").to_frame(text_column)
    if table is not None:
        job = _with_features(job, table, sheets.name_of(features))
    add_known_answers(job, files, options.get("missing"), shared)
    return job


def _item_columns(source: Any, options: dict, columns: dict, **given: Any) -> pd.DataFrame:
    """A table's columns. If it has the groups or the prompts, they move from options to columns."""
    named = {name: options.get(name) for name in ("by", "paired_by")}
    table, *found = read_items(source, **named, **given)
    for option, field, column in zip(named, ("groups", "prompts"), found, strict=True):
        if column is not None:
            columns[field] = column
            del options[option]
    return table


def _with_features(job: Job, table: pd.DataFrame, name: str) -> Job:
    """The same items in both. The votes follow a mapped matrix, which may be too large to copy."""
    rows = positions(job.tasks, table.index)
    if len(lacking := job.tasks[rows < 0]):
        problem = f"{name} has no row for {len(lacking):,} of the {len(rows):,} labelled tasks"
        example = f"Its ids look like {preview(table.index, 3)}."
        raise ValueError(f"{problem}: {preview(lacking)}. {example}")
    if len(unvoted := np.setdiff1d(np.arange(len(table)), rows)):
        note = "items have features and no votes, and are labelled from their features"
        job.notes.append(f"{len(unvoted):,} {note}: {preview(table.index[unvoted])}.")
    tasks, rows = job.tasks.append(table.index[unvoted]).rename("task"), np.append(rows, unvoted)
    if isinstance(table.columns, pd.RangeIndex):  # a mapped matrix
        table = pd.DataFrame(table.to_numpy(), tasks[np.argsort(rows)], copy=False)
    else:
        table = table.iloc[rows].set_axis(tasks)
    return replace(job, answers=job.answers.reindex(table.index), features=table)  # type: ignore[union-attr]
