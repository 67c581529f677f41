"""Iterative re-weighted consensus maximisation: Algorithms 1 and 2 of Xie, Fan and Yu."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.svm import LinearSVC
from sklearn.utils import check_random_state, check_scalar

from crowdgp.base import CrowdEstimator
from crowdgp.compute.ordering import shuffled
from crowdgp.compute.rows import Rows, chunks
from crowdgp.ircm.consensus import ALPHA, class_mass, maximise_consensus
from crowdgp.ircm.filling import fill_labels
from crowdgp.workers.confusions import confusion_counts, normalised


@dataclass(frozen=True)
class Iteration:
    labels: np.ndarray  # class codes
    competences: np.ndarray  # of each filled column, against these labels


@dataclass(frozen=True)
class Consensus:
    scores: np.ndarray  # items x classes
    votes: np.ndarray  # [column, its label, class]: what each label adds to a new item's score
    history: list[Iteration]


def competences(filled: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Eq. (2.7): each column's agreement with the inferred labels."""
    return (filled == labels[:, None]).mean(axis=0)


def weighted_vote(filled: np.ndarray, n_classes: int, weights: np.ndarray) -> np.ndarray:
    """The paper's WMV, or with equal weights its MV. A tie goes to the first class."""
    return np.argmax([((filled == k) @ weights).round(9) for k in range(n_classes)], axis=0)


def sample_columns(
    filled: np.ndarray, weights: np.ndarray, n_columns: int, rng: np.random.Generator
) -> np.ndarray:
    """Eq. (2.4): each new entry copies its row's entry j with probability w_j / sum(w)."""
    sampled = np.zeros((len(filled), n_columns), dtype=filled.dtype)
    for rows in chunks(len(filled)):
        # Drawing the label by its total weight is the same as drawing the column.
        draws = rng.random(sampled[rows].shape, dtype=np.float32) * weights.sum()
        for k in range(int(filled[rows].max())):
            sampled[rows] += draws < ((filled[rows] > k) @ weights)[:, None]
    return sampled


def reweighted_consensus(
    filled: np.ndarray,
    n_classes: int,
    rng: np.random.Generator,
    *,
    n_columns: int = 60,
    alpha: float = ALPHA,
    max_iter: int = 15,
    balance: bool = False,
) -> Consensus:
    """Algorithm 1, lines 7 to 12. The first iteration is fCM. It stops when no label changes."""
    history: list[Iteration] = []
    extended, weights = filled, np.ones(filled.shape[1])
    for _ in range(max_iter):
        if history:
            weights = history[-1].competences + 1e-12
            extended = np.hstack([filled, sample_columns(filled, weights, n_columns, rng)])
        items, groups, sizes = maximise_consensus(extended, n_classes, alpha)
        mass = class_mass(sizes, n_classes, alpha, balance)
        labels = (items / mass).round(12).argmax(axis=1)
        history.append(Iteration(labels, competences(filled, labels)))
        if len(history) > 1 and (labels == history[-2].labels).all():
            break
    real, sampled = np.split((groups / mass).reshape(-1, n_classes, n_classes), [len(weights)])
    votes = real + np.multiply.outer(normalised(weights), sampled.sum(axis=0))
    return Consensus(normalised(items / mass + 1e-15), votes, history)


class IRCM(CrowdEstimator):
    """Fills each labeler's gaps with a classifier, then finds a competence-weighted consensus.

    Parameters
    ----------
    estimator : any scikit-learn classifier; by default a linear SVM.
    n_columns, alpha, max_iter : the paper's C, α and limit on iterations.
    min_labels : labelers with fewer, or with one class only, are pooled into one column.
    balance : not in the paper. It undoes a lean that the labelers share, if the true classes are
        of about equal size, and does harm if they are not.

    `probas_` are consensus scores. They rank the items but lie close to uniform, so they are not
    calibrated. `annotators_` adds `competence` and `pooled`. `history_` has, for each iteration,
    the `labels` by task and the `competences` by worker.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_columns: int = 60,
        alpha: float = ALPHA,
        max_iter: int = 15,
        min_labels: int = 20,
        balance: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_columns = n_columns
        self.alpha = alpha
        self.max_iter = max_iter
        self.min_labels = min_labels
        self.balance = balance
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._check_fit_inputs(X, y)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.n_columns, "n_columns", Integral, min_val=0)
        if not self.alpha > 0:
            raise ValueError(f"alpha must be positive, not {self.alpha}.")
        seed = check_random_state(self.random_state).randint(2**31)
        estimator = LinearSVC(dual=False) if self.estimator is None else self.estimator
        order = shuffled(Rows(X), seed)  # so that the draws do not follow the order of the items
        filled = fill_labels(_for_svm(X)[order], y[order], estimator, self.min_labels)
        options = {
            name: getattr(self, name) for name in ("n_columns", "alpha", "max_iter", "balance")
        }
        result = reweighted_consensus(
            filled.labels, len(y.classes), np.random.default_rng(seed), **options
        )

        back = np.argsort(order)
        self.history_ = [
            {
                "labels": pd.Series(y.classes[step.labels[back]], index=y.tasks, name="label"),
                "competences": pd.Series(
                    np.append(step.competences, np.nan)[filled.column_of], index=y.workers
                ),
            }
            for step in result.history
        ]
        decided = np.eye(len(y.classes))[result.history[-1].labels[back]]
        self._store_results(
            y, result.scores[back], normalised(0.01 + confusion_counts(y.matrix, decided))
        )
        self.annotators_["competence"] = self.history_[-1]["competences"]
        self.annotators_["pooled"] = filled.pooled
        self.classifiers_, self.votes_, self.n_iter_ = (
            filled.classifiers,
            result.votes,
            len(self.history_),
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The score of an item that every labeler's classifier fills in."""
        X = _for_svm(self._check_new_items(X))
        pairs = zip(self.classifiers_, self.votes_, strict=True)
        parts = (votes[classifier.predict(X)] for classifier, votes in pairs)
        return normalised(sum(parts, np.full(len(self.classes_), 1e-15)))


def _for_svm(X: Any) -> Any:
    """LIBSVM and LIBLINEAR take only 32-bit sparse indices."""
    if not sparse.issparse(X):
        return X
    return sparse.csr_array((X.data, *sparse.safely_cast_index_arrays(X)), shape=X.shape)
