"""The one carrier of a job, from its files to its report."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.votes.annotations import Annotations
from crowdgp.votes.comparisons import Comparisons
from crowdgp.votes.ids import preview
from crowdgp.votes.questions import Questions
from crowdgp.votes.scores import Scores
from crowdgp.votes.spelling import FAILURE_CODES, MARKS, class_key

KNOWN = "gold", "review", "audit"  # the kinds of known answers


@dataclass
class ReadingReport:
    """What was read, what was chosen and what was left out. Print it.

    Attributes
    ----------
    files : list of (str, str, int)
        The name, the layout and the number of rows of each table.
    left_out : dict
        For each reason, how many answers it kept from being votes.
    notes : list of str
        The columns that were chosen, a vote as it was read, and whatever deserves a look.
    """

    files: list[tuple[str, str, int]] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def count(self, reasons: pd.Series) -> pd.Series:
        """Which rows are votes, having no reason to be left out. The others are counted."""
        is_vote = reasons == ""
        self.left_out += Counter(reasons[~is_vote].value_counts().to_dict())
        return is_vote

    def remark_on(self, y: Annotations, missing: Sequence[str]) -> None:
        """Show a vote, and note repeated answers and classes that may mean no answer."""
        task, worker, label = y.select_votes(np.array([0])).to_frame().iloc[0]
        self.notes.append(f"For example, {worker!r} gave {task!r:.40} the label {label!r:.40}.")
        if y.n_repeats:
            shared = f"{y.n_repeats:,} repeated answers share a vote"
            self.notes.append(f"{shared}, unless you pass `repeats='latest'`.")
        odd = [name for name in y.classes if class_key(name) in {"none", *MARKS, *FAILURE_CODES}]
        if odd and not y.ordered:
            advice = f"If it means no answer, pass `missing={[*odd, *missing]}`."
            self.notes.append(f"Kept as a class: {preview(odd)}. {advice}")

    def __str__(self) -> str:
        read = [f"Read {name}: {kind}, {n_rows:,} rows." for name, kind, n_rows in self.files]
        if len(read) > 12:
            read[10:] = [f"Read {len(read) - 10:,} more files."]
        dropped = [f"Left out {count:,}: {reason}." for reason, count in self.left_out.items()]
        return "\n".join([*read, *dropped, *dict.fromkeys(self.notes)])


@dataclass(frozen=True)
class Job:
    """Answers of any kind, with all that is known about their items.

    Attributes
    ----------
    answers : Annotations, Questions, Scores or Comparisons
    report : ReadingReport
        The account of the reading. Print it.
    texts, groups, prompts : Series or None
        By task: the items' texts, and their values in the columns `by` and `paired_by`.
    keys, shown : DataFrame or None
        By task: the columns of an id that is made of several, and the columns `show`.

    The command fills in the other fields from its further files.
    """

    answers: Annotations | Questions | Scores | Comparisons
    report: Any
    texts: pd.Series | None = None
    groups: pd.Series | None = None
    prompts: pd.Series | None = None
    keys: pd.DataFrame | None = None
    shown: pd.DataFrame | None = None
    features: pd.DataFrame | None = None  # numbers, or one column of text
    target: float | None = None  # the accuracy to prove
    gold: dict[Hashable, pd.Series] = field(default_factory=dict)  # by question, and then by task
    audit: dict[Hashable, pd.Series] = field(default_factory=dict)
    review: dict[Hashable, pd.Series] = field(default_factory=dict)
    on_sheet: set[Hashable] = field(default_factory=set)  # the tasks answered on audit.csv
    notes: list[str] = field(default_factory=list)  # the account of the further files

    @property
    def questions(self) -> Mapping[Hashable, Annotations]:
        """Each question's votes. A lone question is named as the column of its results."""
        if isinstance(self.answers, Annotations):
            return {"label": self.answers}
        if isinstance(self.answers, Scores):
            return {"score": self.answers.votes}
        return self.answers if isinstance(self.answers, Questions) else {}

    @property
    def tasks(self) -> pd.Index:
        return next(iter(self.questions.values())).tasks

    def summary(self) -> str:
        """How much there is, in words."""
        y, votes = self.answers, list(self.questions.values())
        by = "unnamed" if getattr(next(iter(votes), y), "anonymous", 0) else f"{len(y.workers):,}"
        if isinstance(y, Comparisons):
            return f"{len(y):,} comparisons by {by} workers among {len(y.items):,} items"
        n_votes = sum(one.n_votes for one in votes)
        size = f"{n_votes:,} votes by {by} workers on {len(y.tasks):,} items"
        if isinstance(y, Scores):
            return f"{size}, as scores from {y.values.min():g} to {y.values.max():g}"
        kind, names = ("questions", list(y)) if isinstance(y, Questions) else ("classes", y.classes)
        return f"{size}, in {len(names):,} {kind}: {preview(names, 8)}"
