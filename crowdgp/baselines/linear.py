"""EM around logistic regression: Raykar et al. (2010) and Yan et al. (2010)."""

from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse, special

from crowdgp.base import CrowdEstimator
from crowdgp.baselines.logistic import (
    Penalty,
    choose_strength,
    design_matrix,
    fit_logistic,
    log_loss,
)
from crowdgp.baselines.voting import has_settled, posterior
from crowdgp.compute.inputs import Inputs
from crowdgp.compute.ordering import shuffled
from crowdgp.compute.rows import Rows
from crowdgp.votes.annotations import Annotations
from crowdgp.workers.confusions import confusion_counts, log_evidence, normalised, vote_shares

SMOOTHING = 0.5  # pseudo-votes, so that no worker is estimated to be infallible
SELECTION_ROWS = 6000


class _Workers(Protocol):
    def update(self, probas: np.ndarray) -> tuple[np.ndarray, float]:
        """The M-step. Returns items x classes log evidence, and the parameters' log prior."""


class _LinearEM(CrowdEstimator):
    """`C` is the inverse penalty on features scaled to unit mean square distance.

    By default it is cross-validated on the vote shares. `objective_history_` holds the
    penalised log likelihood, and `coef_` and `intercept_` are in the units of X.
    """

    _binary_only = True

    C: float | None
    penalty: str = "l2"
    max_iter: int
    tol: float

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._check_fit_inputs(X, y)
        if self.penalty not in ("l1", "l2"):
            raise ValueError(f"penalty must be 'l1' or 'l2', not {self.penalty!r}.")
        inputs, probas = Inputs.of(X), vote_shares(y)
        design, voted = design_matrix(X, inputs), y.matrix.sum(axis=1) > 0
        order = shuffled(Rows(X), 0)
        order = order[voted[order]][:SELECTION_ROWS]
        self.C_ = self.C or choose_strength(design, probas[:, 1], self.penalty, order)
        penalty = Penalty.of(X.shape[1], self.C_, self.penalty)
        workers, weights, history = (
            self._workers(design, y),
            np.zeros(design.shape[1]),
            list[float](),
        )
        while not has_settled(history, self.tol * voted.sum()) and len(history) < self.max_iter:
            # Items without votes add nothing to the likelihood, and would only slow EM down.
            weights = fit_logistic(design, probas[:, 1], penalty, weights, voted)
            evidence, log_prior = workers.update(probas)
            probas, fit = posterior(
                special.log_expit(np.outer(design @ weights, [-1, 1])) + evidence
            )
            history.append(fit + log_prior - penalty(weights))
        self.coef_ = weights[:-1] / inputs.scale
        self.intercept_ = weights[-1] - (0 if sparse.issparse(X) else inputs.centre @ self.coef_)
        self._store_results(y, probas, normalised(SMOOTHING + confusion_counts(y.matrix, probas)))
        self._store_workers(workers, inputs.scale)
        self.objective_history_ = np.array(history)
        self._record_convergence(has_settled(history, self.tol * voted.sum()), len(history))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        logits = self._check_new_items(X) @ self.coef_ + self.intercept_
        return special.expit(np.outer(logits, [-1, 1]))

    def _workers(self, design: Any, y: Annotations) -> _Workers:
        raise NotImplementedError

    def _store_workers(self, workers: Any, scale: float) -> None:
        pass


class Raykar(_LinearEM):
    """Each worker has a sensitivity and a specificity. `penalty="l1"` is EM-SLME."""

    def __init__(
        self, *, C: float | None = None, penalty: str = "l2", max_iter: int = 200, tol: float = 1e-5
    ) -> None:
        self.C = C
        self.penalty = penalty
        self.max_iter = max_iter
        self.tol = tol

    def _workers(self, design: Any, y: Annotations) -> _Workers:
        return _TwoCoins(y)


class Yan(_LinearEM):
    """Each worker is right with a probability that is logistic in the features (EM-PMLA).

    The slopes are `reliability_coef_`, workers x features; `reliability_C` is their `C`.
    """

    def __init__(
        self,
        *,
        C: float | None = None,
        reliability_C: float = 1.0,
        max_iter: int = 200,
        tol: float = 1e-5,
    ) -> None:
        self.C = C
        self.reliability_C = reliability_C
        self.max_iter = max_iter
        self.tol = tol

    def _workers(self, design: Any, y: Annotations) -> _Workers:
        return _VaryingCoin(design, y, self.reliability_C)

    def _store_workers(self, workers: Any, scale: float) -> None:
        self.reliability_coef_ = workers.weights.reshape(len(self.annotators_), -1)[:, :-1] / scale


class _TwoCoins:
    def __init__(self, y: Annotations) -> None:
        self.votes = y.matrix

    def update(self, probas: np.ndarray) -> tuple[np.ndarray, float]:
        log_confusions = np.log(normalised(SMOOTHING + confusion_counts(self.votes, probas)))
        return log_evidence(self.votes, log_confusions), SMOOTHING * log_confusions.sum()


class _VaryingCoin:
    """All the workers' regressions as one, with a row for each vote and a block for each worker."""

    def __init__(self, design: Any, y: Annotations, C: float) -> None:
        self.y, n_workers, width = y, len(y.workers), design.shape[1]
        rows = sparse.csr_array(design)[y.task_codes]
        columns = rows.indices + np.repeat(y.worker_codes.astype(int) * width, np.diff(rows.indptr))
        self.design = sparse.csr_array(
            (rows.data, columns, rows.indptr), (y.n_votes, n_workers * width)
        )
        one = Penalty.of(width - 1, C, intercept=0.1)
        self.penalty = Penalty(np.tile(one.l2, n_workers), np.tile(one.l1, n_workers))
        self.weights = np.zeros(n_workers * width)

    def update(self, probas: np.ndarray) -> tuple[np.ndarray, float]:
        y = self.y
        right = probas[y.task_codes, y.label_codes]
        self.weights = fit_logistic(self.design, right, self.penalty, self.weights, y.weights, 10)
        logits = self.design @ self.weights
        evidence = [
            np.bincount(y.task_codes, -y.weights * log_loss(logits, y.label_codes == z), len(y))
            for z in (0, 1)
        ]
        return np.column_stack(evidence), -self.penalty(self.weights)
