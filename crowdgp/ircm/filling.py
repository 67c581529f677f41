"""IRCM's first step (Algorithm 1, lines 3 to 6): guess what each labeler would have said."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier

from crowdgp.compute.rows import Matrix
from crowdgp.ircm.consensus import KRYLOV_STEPS
from crowdgp.votes import Annotations, tally
from crowdgp.votes.limits import check_memory

MISSING = -1
FILLED_WEIGHT = 1.0  # in real votes, so that the features can break a tie and little more


@dataclass(frozen=True)
class Filled:
    labels: np.ndarray  # items x columns, as small integers
    support: np.ndarray  # items x columns: the real votes behind each label, or 0 for a guess
    classifiers: list[BaseEstimator]
    column_of: np.ndarray  # each worker's column, or MISSING
    pooled: np.ndarray  # whether each worker was too sparse for a column of their own

    def weights(self, filled_weight: float | None) -> np.ndarray:
        """Items x columns: how much each label counts, scaled to a mean of 1 for each item.

        An item's guesses all come from the same features, so they share `filled_weight` votes
        between them. With None every label counts the same, as in the paper.
        """
        if filled_weight is None:
            return np.ones_like(self.support)
        guessed = self.support == 0
        n_guesses = guessed.sum(axis=1, keepdims=True, dtype=np.float32)
        weights = np.where(guessed, filled_weight / n_guesses.clip(filled_weight), self.support)
        return weights / weights.mean(axis=1, keepdims=True)


def fill_labels(X: Matrix, y: Annotations, learner: BaseEstimator, min_labels: int = 20) -> Filled:
    """A column for each labeler, in which the labels that they gave are kept.

    Labelers with fewer than `min_labels` labels, or one class only, cannot train a classifier.
    Their majority vote makes one more column, so that together they count as one labeler. If
    that too is as sparse, it is left out, unless there is no other.
    """
    n_classes = len(y.classes)
    totals = y.worker_counts()
    pooled = ~_can_train(totals, min_labels)
    teams = list(np.flatnonzero(~pooled)[:, None])
    if not teams or _can_train(totals[pooled].sum(axis=0), min_labels):
        teams.append(np.flatnonzero(pooled))
    dtype = np.min_scalar_type(-n_classes)
    # Copies of the labels and their weights, and the modes of consensus.
    needed = len(teams) * (40 * len(y) + 32 * KRYLOV_STEPS * n_classes**2)
    task = f"Filling {len(y):,} items x {len(teams):,} labelers, in {n_classes} classes,"
    check_memory(needed, task, "Raise IRCM's min_labels to pool more labelers, or use CrowdGP.")

    labels, classifiers = np.empty((len(y), len(teams)), dtype=dtype), []
    support = np.zeros(labels.shape, dtype=np.float32)
    column_of, by_cell = np.full(len(y.workers), MISSING), y.matrix.tocsc()
    for column, team in enumerate(teams):
        cells = (team[:, None] * n_classes + np.arange(n_classes)).ravel()
        votes = tally(by_cell[:, cells], n_classes).round(9)
        ranked = np.sort(votes, axis=1)
        support[:, column] = ranked[:, -1] - ranked[:, :-1].max(axis=1, initial=0)
        given = support[:, column] > 0  # a tie is no label
        taught = np.flatnonzero(given if given.any() else votes.any(axis=1))
        said = votes[taught].argmax(axis=1)
        classifier = clone(learner) if len(np.unique(said)) > 1 else DummyClassifier()
        classifiers.append(classifier.fit(X[taught], said))
        labels[:, column], column_of[team] = classifier.predict(X), column
        labels[taught, column] = said
    return Filled(labels, support, classifiers, column_of, pooled)


def _can_train(totals: np.ndarray, min_labels: int) -> np.ndarray:
    return (totals.sum(axis=-1) >= min_labels - 1e-9) & ((totals > 0).sum(axis=-1) > 1)
