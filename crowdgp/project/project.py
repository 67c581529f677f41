"""A job's votes, with all that is known about their items."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.analysis.audit import audit_order
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.comparisons import Comparisons
from crowdgp.votes.ids import positions
from crowdgp.votes.questions import Questions
from crowdgp.votes.scores import Scores

ANSWER, AUDIT_ROW = "answer", "audit_row"  # headings of audit.csv
MODELS_OWN = "model_"  # begins the heading of a column's copy, by which edits are recognised
# Headings that mean something when a sheet is read back, so an item's own column may not take them.
RESERVED = {"task", "worker", "question", "label", "score", "group", "gold", "truth", ANSWER}


@dataclass(frozen=True)
class Project:
    """The votes `y` hold the groups and the gold answers. Every Series and frame is by task."""

    y: Annotations | Questions | Scores | Comparisons
    account: list[str]  # what was read and left out
    features: pd.DataFrame | None = None  # numbers, or one column of text
    texts: pd.Series | None = None  # to show; they need not be features
    keys: pd.DataFrame | None = None  # the parts of an id that is made of several columns
    prompts: pd.Series | None = None
    has_tags: bool = False
    audits: Mapping[Hashable, pd.Series] = field(default_factory=dict)  # for each question
    on_sheet: pd.Index = field(default_factory=lambda: pd.Index([], dtype=str))  # audited there

    @property
    def has_several(self) -> bool:
        return isinstance(self.y, Questions)

    @property
    def has_scores(self) -> bool:
        return isinstance(self.y, Scores)

    @property
    def votes(self) -> Mapping[Hashable, Annotations]:
        """Each question's votes. A lone question is named as the column of its results."""
        if isinstance(self.y, Annotations):
            return {"label": self.y}
        if isinstance(self.y, Scores):
            return {"score": self.y.votes}
        return self.y if isinstance(self.y, Questions) else {}

    def with_votes(self, votes: Mapping[Hashable, Annotations]) -> "Project":
        if self.has_several:
            return replace(self, y=Questions(votes))
        (only,) = votes.values()
        return replace(self, y=Scores(only) if self.has_scores else only)

    @property
    def tasks(self) -> pd.Index:
        return next(iter(self.votes.values())).tasks

    @cached_property
    def descriptions(self) -> dict[str, pd.Series]:
        """The columns that tell a person which item a row of a sheet is about."""
        columns = {} if self.keys is None else dict(self.keys.items())
        if self.texts is not None and not any(map(self.texts.equals, columns.values())):
            columns["text"] = self.texts
        taken = RESERVED | {str(name).lower() for name in self.votes}
        return {
            f"item_{name}" if name.lower() in taken else name: column
            for name, column in columns.items()
        }

    def described(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table that begins with `task`, with the descriptions put after that."""
        columns = {
            name: column.reindex(table["task"]).array
            for name, column in self.descriptions.items()
            if name not in table
        }
        others = table.columns.drop("task")
        return table.assign(**columns)[["task", *columns, *others]]

    @cached_property
    def audit_order(self) -> np.ndarray:
        """The positions of the voted items, in the random order in which an audit takes them."""
        voted = np.flatnonzero(np.any([y.is_voted() for y in self.votes.values()], axis=0))
        tasks = self.tasks[voted]
        prompts = None if self.prompts is None else self.prompts.reindex(tasks).to_numpy()
        return voted[audit_order(tasks, prompts)]

    @property
    def audit_passed(self) -> np.ndarray:
        """The start of that order, as far as the last item that was answered on audit.csv."""
        answered = np.isin(self.audit_order, positions(self.on_sheet, self.tasks))
        return self.audit_order[: np.flatnonzero(answered).max(initial=-1) + 1]

    @cached_property
    def is_known(self) -> np.ndarray:
        """For each item, whether every question has a known answer."""
        answered = [y.gold.index.union(self.audits[name].index) for name, y in self.votes.items()]
        rows = np.concatenate([positions(tasks, self.tasks) for tasks in answered])
        return np.bincount(rows, minlength=len(self.tasks)) == len(answered)


def by_task(values: pd.Series, tasks: pd.Index) -> pd.Series:
    """The values that belong to these tasks, under the tasks' own spelling."""
    rows = positions(values.index, tasks)
    return values[rows >= 0].set_axis(tasks[rows[rows >= 0]])


def name_of(source: Any) -> str:
    return Path(source).name if isinstance(source, str | Path) else "the frame"
