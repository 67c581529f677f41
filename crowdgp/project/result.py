"""What a job found: the tables that it writes, and the figures behind its report."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from crowdgp.analysis.active import (
    confusions_of,
    information_in_answer,
    next_questions,
    worker_flags,
)
from crowdgp.analysis.agreement import Agreement, agreement
from crowdgp.analysis.audit import Audit, audit_order
from crowdgp.analysis.evaluation import accuracy, wilson_interval
from crowdgp.analysis.shares import rating_table, share_table
from crowdgp.base import CrowdEstimator
from crowdgp.compute.softmax import leaders
from crowdgp.project.inputs import Project
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions
from crowdgp.votes.ratings import best_classes, class_values, median_classes

AUDIT_ITEMS = 300
CELLS = 1_000_000  # of confusion matrices held at a time
SURE = 0.9  # by default, the plan has a question for each label below this confidence
QUESTIONS = (20, 1000)  # within these bounds


@dataclass(frozen=True)
class Result:
    """A fitted job. Each table is made when it is first asked for."""

    project: Project
    model: CrowdEstimator
    predictor: CrowdEstimator | Pipeline  # the model, behind its text pipeline if it has one
    n_questions: int | None = None
    max_per_worker: int | None = None
    notice: str = ""  # to stand above the report

    @property
    def y(self) -> Annotations:
        return self.project.y

    @property
    def has_classifier(self) -> bool:
        return hasattr(self.model, "n_features_in_")

    @cached_property
    def audit(self) -> Audit:
        return Audit.of(self.model, self.y, self.project.gold)

    @cached_property
    def agreement(self) -> Agreement:
        return agreement(self.y)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.y.counts()

    @cached_property
    def texts(self) -> pd.Series | None:
        texts = self.project.texts
        return None if texts is None else texts.reindex(self.y.tasks, fill_value="")

    @cached_property
    def labels(self) -> pd.DataFrame:
        """labels.csv. An item about which nothing is known has no label."""
        y, table = self.y, probability_table(self.model, self.model.probas_)
        counts, known = self.counts.round(9), self.audit.known >= 0
        n_votes = counts.sum(axis=1).round().astype(int)
        decided = ((counts == counts.max(axis=1, keepdims=True)).sum(axis=1) == 1) & (n_votes > 0)
        informed = (n_votes > 0) | self.has_classifier
        informed |= known & (table["confidence"].to_numpy() == 1)
        if not informed.all():
            table["label"] = table["label"].astype(object)
            table.loc[~informed, table.columns[1:]] = np.nan
        majority = np.where(decided, counts.argmax(axis=1), -1)
        table.insert(3, "n_votes", n_votes)
        table.insert(4, "majority_vote", pd.Categorical.from_codes(majority, y.classes))
        table.insert(5, "known", known)
        if y.groups is not None:
            table.insert(6, "group", y.groups.reindex(y.tasks).to_numpy())
        return table

    @cached_property
    def workers(self) -> pd.DataFrame | None:
        """annotators.csv: `annotators_`, with the bits in each worker's vote."""
        if self.y.anonymous:
            return None
        # With the classes weighed equally, so that always giving the common answer earns nothing.
        even = np.full(len(self.model.classes_), 1 / len(self.model.classes_))
        table = self.model.annotators_.drop(columns="flag", errors="ignore")
        blocks = np.array_split(np.arange(len(table)), 1 + len(table) * len(even) ** 2 // CELLS)
        bits = [information_in_answer(even, confusions_of(self.model, block)) for block in blocks]
        return table.assign(
            information=np.concatenate(bits),
            flag=worker_flags(self.model, self.y),
        ).reset_index()

    @cached_property
    def questions(self) -> pd.DataFrame:
        """relabel.csv."""
        doubtful = (self.model.probas_.to_numpy().max(axis=1) < SURE).sum()
        n = int(np.clip(doubtful, *QUESTIONS)) if self.n_questions is None else self.n_questions
        return next_questions(self.model, self.y, n, self.max_per_worker, gold=self.project.gold)

    @cached_property
    def shares(self) -> pd.DataFrame:
        return share_table(self.audit, self.y)

    @cached_property
    def group_shares(self) -> pd.DataFrame | None:
        return None if self.y.groups is None else share_table(self.audit, self.y, self.y.groups)

    @cached_property
    def ratings(self) -> pd.DataFrame | None:
        """The mean rating: of each group, if there are groups."""
        return rating_table(self.audit, self.y, self.y.groups) if self.y.ordered else None

    @cached_property
    def audit_sheet(self) -> pd.DataFrame:
        """audit.csv. It leaves out the labels, which would sway whoever fills it in."""
        order = audit_order(self.y.tasks)
        rows = order[self.audit.known[order] < 0][:AUDIT_ITEMS]
        text = {} if self.texts is None else {"text": self.texts.to_numpy()[rows]}
        return pd.DataFrame({"task": self.y.tasks[rows], **text, "answer": ""})

    @cached_property
    def check(self) -> pd.DataFrame | None:
        """How three ways of labelling do on the random known answers, if there are any."""
        audit, rows = self.audit, self.audit.sampled
        if not rows.any():
            return None
        truth, eye = audit.known[rows], np.eye(len(audit.classes))
        ours = eye[median_classes(audit.probas[rows])] if self.y.ordered else audit.probas[rows]
        guesses = {
            type(self.model).__name__: ours,
            "Majority vote": self.counts[rows] @ eye[positions(self.y.classes, audit.classes)],
            "Always the commonest class": eye[np.full(len(truth), np.bincount(truth).argmax())],
        }
        values = class_values(audit.classes)
        distances = np.abs(values[truth, None] - values)
        table = pd.DataFrame(
            {
                "accuracy": [accuracy(guess, truth) for guess in guesses.values()],
                "error": [
                    np.vdot(leaders(guess), distances) / len(truth) for guess in guesses.values()
                ],
            },
            pd.Index(list(guesses), name="method"),
        )
        table["low"], table["high"] = wilson_interval(table["accuracy"].to_numpy(), len(truth))
        return table if self.y.ordered else table.drop(columns="error")


def probability_table(model: CrowdEstimator, probas: pd.DataFrame) -> pd.DataFrame:
    """By task: the label, its probability, and that of each class."""
    values = probas.to_numpy()
    is_rated = hasattr(model, "ratings_") and not model._probas_are_scores
    best = best_classes(values, is_rated)
    head = {"label": probas.columns[best], "confidence": values[np.arange(len(best)), best]}
    if is_rated:
        head["expected_rating"] = values @ class_values(model.classes_)
    table = pd.concat([pd.DataFrame(head, probas.index), probas.add_prefix("p_")], axis=1)
    return table.rename_axis("task").reset_index()
