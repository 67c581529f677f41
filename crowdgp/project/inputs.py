"""A job's files, read and lined up by task."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from crowdgp.readers import read_annotations, read_features, read_gold
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions, preview


@dataclass(frozen=True)
class Project:
    """Votes, with features (numbers, or one column of text) and known answers lined up by task."""

    y: Annotations
    features: pd.DataFrame | None
    gold: pd.Series
    account: list[str]  # what was read and left out


def read_project(
    labels: Any,
    features: str | Path | None = None,
    text_column: str | None = None,
    gold: str | Path | None = None,
    **options: Any,
) -> Project:
    """`options` are those of `read_annotations`."""
    votes = read_annotations(labels, text_column=None if features else text_column, **options)
    shared = {
        name: options[name] for name in ("task_column", "encoding", "sheet") if name in options
    }
    y: Annotations = votes
    account, answers = votes.report.lines(), votes.gold
    table = None
    if features:
        table = read_features(features, text_column=text_column, **shared)
    elif votes.texts is not None:
        table = votes.texts.reindex(y.tasks, fill_value="").to_frame(text_column)
    if table is not None:
        if len(lacking := y.tasks[positions(y.tasks, table.index) < 0]):
            raise ValueError(
                f"{features} has no row for {len(lacking):,} of the {len(y):,} labelled tasks: "
                f"{preview(lacking)}. Its ids look like {preview(table.index, 3)}."
            )
        unvoted = table.index.delete(positions(y.tasks, table.index))
        if len(unvoted):
            account.append(
                f"{len(unvoted):,} items have features and no votes, and are labelled from their "
                f"features: {preview(unvoted)}."
            )
        y = y.reindex(y.tasks.append(unvoted))
        table = table.iloc[positions(y.tasks, table.index)].set_axis(y.tasks)
    if gold:
        given = read_gold(gold, y.classes, **shared)
        rows = positions(given.index, y.tasks)
        if not (rows >= 0).any():
            raise ValueError(f"No task in {gold} ({preview(given.index)}) is among the votes.")
        if (rows < 0).any():
            account.append(
                f"Left out {(rows < 0).sum():,} known answers for unknown tasks: "
                f"{preview(given.index[rows < 0])}."
            )
        given = given[rows >= 0].set_axis(y.tasks[rows[rows >= 0]])
        answers = pd.concat([answers.drop(given.index, errors="ignore"), given])
        account.append(f"Read {len(given):,} known answers from {Path(gold).name}.")
    return Project(y, table, answers, account)
