"""A job's files, read and lined up by task."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.readers import read_annotations, read_gold
from crowdgp.readers.cells import texts_of
from crowdgp.readers.columns import NoSuchColumn
from crowdgp.readers.items import read_items
from crowdgp.readers.parts import Options
from crowdgp.readers.sources import Source, as_sources
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions, preview

FILE_OPTIONS = ("task_column", "separator", "encoding", "sheet")  # which apply to every file


@dataclass(frozen=True)
class Project:
    """Votes, with features (numbers, or one column of text) and known answers lined up by task."""

    y: Annotations
    features: pd.DataFrame | None
    gold: pd.Series
    account: list[str]  # what was read and left out
    texts: pd.Series | None = None  # by task, to show; they need not be features


def read_project(
    labels: Source | Iterable[Source],
    features: Source | None = None,
    text_column: str | None = None,
    gold: Source | Iterable[Source] | None = None,
    ids: Source | None = None,
    **options: Any,
) -> Project:
    """Read votes, features and known answers, each from files or frames.

    `options` are those of `read_annotations`, and `ids` is that of `read_features`. The column
    `by` may be among the features. Of several files of known answers, the later prevails.
    """
    options["task_column"] = texts_of(options.get("task_column"))
    shared = {name: options[name] for name in FILE_OPTIONS if name in options}
    table = groups = None
    if features is not None:
        chosen = Options(text_column=text_column, by=options.get("by"), **shared)
        table, groups = read_items(features, chosen, ids)
    elif ids is not None:
        raise ValueError("`ids=` names the rows of `features=`, which is missing.")
    options["text_column"] = text_column if table is None else None
    try:
        votes = read_annotations(labels, **options)
    except NoSuchColumn:
        if groups is None:
            raise
        del options["by"]
        votes = read_annotations(labels, **options)
    y: Annotations = votes
    account, texts = votes.report.lines(), votes.texts
    if table is not None:
        y, table = _lined_up(y, table, _name(features), account)
        texts = table[text_column] if text_column else texts
    elif text_column and texts is not None:
        y = y.reindex(y.tasks)  # which states that the rows are in this order
        table = texts.reindex(y.tasks, fill_value="").to_frame(text_column)
    if groups is not None:
        y = replace(y, groups=_by_task(groups, y.tasks))
    for source in [] if gold is None else as_sources(gold):
        given = read_gold(
            source, y.classes, missing=options.get("missing"), notes=account, **shared
        )
        y = _with_answers(y, given, _name(source), account)
    return Project(y, table, y.gold, account, texts)


def _lined_up(
    y: Annotations, table: pd.DataFrame, name: str, account: list[str]
) -> tuple[Annotations, pd.DataFrame]:
    """The same items in both. The votes follow the features, which may be too large to copy."""
    rows = positions(y.tasks, table.index)
    if len(lacking := y.tasks[rows < 0]):
        raise ValueError(
            f"{name} has no row for {len(lacking):,} of the {len(y):,} labelled tasks: "
            f"{preview(lacking)}. Its ids look like {preview(table.index, 3)}."
        )
    unvoted = np.setdiff1d(np.arange(len(table)), rows)
    if len(unvoted):
        account.append(
            f"{len(unvoted):,} items have features and no votes, and are labelled from their "
            f"features: {preview(table.index[unvoted])}."
        )
    tasks, rows = y.tasks.append(table.index[unvoted]), np.append(rows, unvoted)
    if isinstance(table.columns, pd.RangeIndex):  # a mapped matrix
        tasks = tasks[np.argsort(rows)].rename("task")
        return y.reindex(tasks), pd.DataFrame(table.to_numpy(), tasks, copy=False)
    y = y.reindex(tasks)
    return y, table.iloc[rows].set_axis(y.tasks)


def _with_answers(y: Annotations, given: pd.Series, name: str, account: list[str]) -> Annotations:
    found = _by_task(given, y.tasks)
    if len(given) and not len(found):
        raise ValueError(f"No task in {name} ({preview(given.index)}) is among the votes.")
    if len(strangers := given.index[positions(given.index, y.tasks) < 0]):
        account.append(
            f"Left out {len(strangers):,} known answers for unknown tasks: {preview(strangers)}."
        )
    account.append(f"Read {len(found):,} known answers from {name}.")
    if unvoted := sorted(set(found) - set(y.classes)):
        if y.ordered:
            raise ValueError(f"The answers {preview(unvoted)} in {name} are not in `order=`.")
        account.append(f"Classes that only known answers have: {preview(unvoted)}.")
    return replace(y, gold=pd.concat([y.gold.drop(found.index, errors="ignore"), found]))


def _by_task(values: pd.Series, tasks: pd.Index) -> pd.Series:
    """The values that belong to these tasks, under the tasks' own spelling."""
    rows = positions(values.index, tasks)
    return values[rows >= 0].set_axis(tasks[rows[rows >= 0]])


def _name(source: object) -> str:
    return Path(source).name if isinstance(source, str | Path) else "the frame"
