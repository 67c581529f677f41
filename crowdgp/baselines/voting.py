"""Aggregating votes without features, for any number of classes."""

from typing import Any, Self

import numpy as np
from scipy import sparse, special

from crowdgp.base import CrowdEstimator
from crowdgp.workers.confusions import confusion_counts, log_evidence, normalised, vote_shares

SMOOTHING = 0.01  # pseudo-votes in each cell, so that no probability is exactly zero


class VoteAggregator(CrowdEstimator):
    """Ignores X, which may be None. New items get the classes' overall shares."""

    _needs_features = False

    def predict_proba(self, X: Any) -> np.ndarray:
        n_items = self._check_new_items(X).shape[0]
        return np.tile(self.class_prior_, (n_items, 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class MajorityVote(VoteAggregator):
    """`probas_` are the shares of the votes. A tie goes to the first of the tied classes."""

    def fit(self, X: Any, y: Any) -> Self:
        _, y = self._check_fit_inputs(X, y)
        shares = vote_shares(y)
        self._store_results(y, shares, normalised(SMOOTHING + confusion_counts(y.matrix, shares)))
        return self


class DawidSkene(VoteAggregator):
    """EM with a confusion matrix for each worker (Dawid and Skene, 1979).

    `count_repeats=True` takes a worker's repeated answers as independent, as that paper does.
    """

    def __init__(
        self, *, count_repeats: bool = False, max_iter: int = 500, tol: float = 1e-6
    ) -> None:
        self.count_repeats = count_repeats
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any) -> Self:
        _, y = self._check_fit_inputs(X, y)
        votes = y.matrix
        if self.count_repeats:
            cells = (y.task_codes, y.worker_codes * len(y.classes) + y.label_codes)
            votes = sparse.csr_array((np.ones(y.n_votes), cells), shape=votes.shape)
        probas, history = vote_shares(y), list[float]()
        while not has_settled(history, self.tol * len(y)) and len(history) < self.max_iter:
            confusions = normalised(SMOOTHING + confusion_counts(votes, probas))
            log_shares = np.log(normalised(SMOOTHING + probas.sum(axis=0)))
            log_confusions = np.log(confusions)
            probas, fit = posterior(log_shares + log_evidence(votes, log_confusions))
            history.append(fit + SMOOTHING * (log_confusions.sum() + log_shares.sum()))
        self._store_results(y, probas, confusions)
        self.objective_history_ = np.array(history)
        self._record_convergence(has_settled(history, self.tol * len(y)), len(history))
        return self


def posterior(log_joint: np.ndarray) -> tuple[np.ndarray, float]:
    """The E-step: each item's class probabilities, and the log likelihood of all the votes."""
    log_total = special.logsumexp(log_joint, axis=1, keepdims=True)
    return np.exp(log_joint - log_total).clip(1e-300), float(log_total.sum())


def has_settled(history: list[float], gain: float) -> bool:
    return len(history) > 1 and abs(history[-1] - history[-2]) < gain
