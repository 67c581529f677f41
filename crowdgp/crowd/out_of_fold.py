"""Out-of-fold probabilities from any scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from crowdgp.rows import Rows


@dataclass(frozen=True)
class Committee:
    """The mean of the folds' classifiers."""

    members: list[Any]
    n_classes: int

    def scores(self, rows: Rows) -> np.ndarray:
        """Classes x items."""
        total = np.zeros((self.n_classes, rows.n_rows))
        for member in self.members:
            total[member.classes_] += member.predict_proba(rows.source).T
        return total / len(self.members)


@dataclass(frozen=True)
class Folds:
    estimator: Any
    X: Any
    order: np.ndarray
    used: np.ndarray
    n_folds: int

    def fit(self, targets: np.ndarray) -> tuple[Committee, np.ndarray]:
        """Each fold learns the others' likeliest labels, leaving out the near ties."""
        labels, (second, best) = targets.argmax(axis=0), np.sort(targets, axis=0)[-2:]
        # Not sample weights: some classifiers lack them, and they slow boosting down tenfold.
        clear = best - second >= np.median((best - second)[self.used]) / 4
        # Dealt out class by class, so that a rare class reaches every fold that it can.
        voted = self.order[self.used[self.order]]
        dealt = voted[np.argsort(labels[voted], kind="stable")]
        members, scores = [], np.zeros_like(targets)
        for fold in range(min(self.n_folds, len(dealt))):
            test = dealt[fold :: self.n_folds]
            train = voted[~np.isin(voted, test)] if len(dealt) > 1 else voted
            train = train[clear[train]] if clear[train].any() else train
            varied = len(np.unique(labels[train])) > 1
            member = clone(self.estimator) if varied else DummyClassifier()
            members.append(member.fit(self.X[train], labels[train]))
            scores[:, test] = Committee([member], len(targets)).scores(Rows(self.X[test]))
        committee = Committee(members, len(targets))
        if not self.used.all():
            scores[:, ~self.used] = committee.scores(Rows(self.X[~self.used]))
        return committee, scores
