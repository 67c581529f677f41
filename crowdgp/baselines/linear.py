"""EM around logistic regression: Raykar et al. (2010) and Yan et al. (2010).

The M-step, a penalised logistic regression on soft targets, follows the two models.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, sparse, special

from crowdgp.base import Features, Votes
from crowdgp.baselines.em import BaseEM
from crowdgp.compute.inputs import Inputs
from crowdgp.compute.rows import Matrix, Rows
from crowdgp.votes import Annotations
from crowdgp.workers.confusions import vote_shares
from crowdgp.workers.models import SmoothedWorkers, WorkerModel

SELECTION_ROWS = 6000  # the most on which C is cross-validated
C_GRID = 10.0 ** np.arange(-1, 3.1, 0.5)


@dataclass(kw_only=True, eq=False, repr=False)
class _LogisticEM(BaseEM):
    _binary_only = True

    C: float | None = None
    max_iter: int = 200
    tol: float = 1e-5

    def predict_proba(self, X: Features) -> np.ndarray:
        """Items x 2 class probabilities, σ(±(X @ coef_ + intercept_))."""
        logits = self._check_new_items(X) @ self.coef_ + self.intercept_
        return special.expit(np.outer(logits, [-1, 1]))

    def _fit_classifier(
        self, X: Matrix, y: Annotations, inputs: Inputs, workers: WorkerModel, kind: str
    ) -> None:
        design = design_matrix(X, inputs)
        shares = vote_shares(y)
        voted = y.is_voted()
        order = Rows(X).shuffled(0)
        order = order[voted[order]][:SELECTION_ROWS]
        self.C_ = self.C or choose_C(design, shares[:, 1], kind, order)
        penalty = Penalty.of(X.shape[1], self.C_, kind)
        weights = np.zeros(design.shape[1])

        def classifier(probas: np.ndarray) -> tuple[np.ndarray, float]:
            # Items without votes add nothing to the likelihood, and would only slow EM down.
            weights[:] = fit_logistic(design, probas[:, 1], penalty, weights, voted)
            return special.log_expit(np.outer(design @ weights, [-1, 1])), -penalty(weights)

        result = self._run_em(y.matrix, shares, workers, classifier, voted.sum())
        self.coef_ = weights[:-1] / inputs.scale
        self.intercept_ = weights[-1] - (0 if sparse.issparse(X) else inputs.centre @ self.coef_)
        workers.update(y.matrix, result.probas)  # so that they are judged by the final labels
        self._store_em(y, result)


@dataclass(kw_only=True, eq=False, repr=False)
class Raykar(_LogisticEM):
    """Logistic regression from two-class votes, with each worker's sensitivity and specificity.

    Parameters
    ----------
    C : float, optional
        The inverse penalty, on features scaled to unit mean square distance. By default it is
        cross-validated on the vote shares.
    penalty : {"l2", "l1"}
        "l1" drops useless features, and is the IRCM paper's EM-SLME.
    max_iter, tol : int, float
        Stop when an iteration gains less than `tol` nats for each voted item.

    Attributes
    ----------
    labels_, probas_, annotators_, confusions_
        By task and by worker, as in every model.
    coef_, intercept_, C_ : ndarray, float, float
        The classifier, in the units of X, and the `C` that it used.
    objective_history_ : ndarray
        The penalised log likelihood at each iteration.

    References
    ----------
    Raykar et al. (2010), Learning from crowds. JMLR 11.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]] * 5)
    >>> Raykar().fit([[-2], [-1], [1], [2]] * 5, y).predict([[-3], [3]])
    array([0, 1])
    """

    penalty: str = "l2"

    def fit(self, X: Features, y: Votes = None) -> Self:
        """Fit to features, dense or sparse, and votes."""
        X, y = self._check_fit_inputs(X, y)
        self._fit_classifier(X, y, Inputs.of(X), SmoothedWorkers(), self.penalty)
        return self


@dataclass(kw_only=True, eq=False, repr=False)
class Yan(_LogisticEM):
    """Logistic regression from two-class votes, by workers whose accuracy is logistic in X too.

    The IRCM paper calls it EM-PMLA.

    Parameters
    ----------
    C, max_iter, tol
        As in `Raykar`.
    reliability_C : float, default 1
        The inverse penalty on each worker's slopes.

    Attributes
    ----------
    reliability_coef_ : ndarray
        Workers x features: those slopes, in the units of X. The other results are `Raykar`'s.

    References
    ----------
    Yan et al. (2010), Modeling annotator expertise: learning when everybody knows a bit of
    something. AISTATS.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]] * 5)
    >>> Yan().fit([[-2], [-1], [1], [2]] * 5, y).reliability_coef_.shape
    (3, 1)
    """

    reliability_C: float = 1.0

    def fit(self, X: Features, y: Votes = None) -> Self:
        """Fit to features, dense or sparse, and votes."""
        X, y = self._check_fit_inputs(X, y)
        inputs = Inputs.of(X)
        workers = LogisticWorkers(design_matrix(X, inputs), y, self.reliability_C)
        self._fit_classifier(X, y, inputs, workers, "l2")
        self.reliability_coef_ = workers.weights.reshape(len(y.workers), -1)[:, :-1] / inputs.scale
        return self


class LogisticWorkers(SmoothedWorkers):
    """p(w is right on x) = σ(u_w·x). The confusion matrices are only a summary of that.

    All the regressions are solved as one, with a row for each vote and a block for each worker.
    """

    def __init__(self, design: Matrix, y: Annotations, C: float) -> None:
        super().__init__()
        self.y = y
        n_workers = len(y.workers)
        width = design.shape[1]
        rows = sparse.csr_array(design)[y.task_codes]
        columns = rows.indices + np.repeat(y.worker_codes.astype(int) * width, np.diff(rows.indptr))
        shape = y.n_votes, n_workers * width
        self.design = sparse.csr_array((rows.data, columns, rows.indptr), shape)
        one = Penalty.of(width - 1, C, intercept=0.1)
        self.penalty = Penalty(np.tile(one.l2, n_workers), np.tile(one.l1, n_workers))
        self.weights = np.zeros(n_workers * width)

    def update(self, votes: sparse.csr_array, probas: np.ndarray) -> None:
        super().update(votes, probas)
        y = self.y
        right = probas[y.task_codes, y.label_codes]
        self.weights = fit_logistic(self.design, right, self.penalty, self.weights, y.weights, 10)

    def log_evidence(self, votes: sparse.csr_array) -> np.ndarray:
        y = self.y
        logits = self.design @ self.weights
        by_vote = [-y.weights * log_loss(logits, y.label_codes == z) for z in (0, 1)]
        return np.column_stack([np.bincount(y.task_codes, terms, len(y)) for terms in by_vote])

    def log_prior(self) -> float:
        return -self.penalty(self.weights)


@dataclass(frozen=True)
class Penalty:
    """sum(l2 * w²) / 2 + sum(l1 * |w|), with a strength for each weight."""

    l2: np.ndarray
    l1: np.ndarray

    @classmethod
    def of(cls, n_features: int, C: float, kind: str = "l2", intercept: float = 1e-4) -> "Penalty":
        strength = np.append(np.full(n_features, 1 / C), 0)
        spare = np.append(np.zeros(n_features), intercept)
        return cls(spare, strength) if kind == "l1" else cls(strength + spare, 0 * spare)

    def __call__(self, weights: np.ndarray) -> float:
        return float(self.l2 @ weights**2 / 2 + self.l1 @ np.abs(weights))


def design_matrix(X: Matrix, inputs: Inputs) -> Matrix:
    """X on a common scale, centred if it is dense, with a last column of ones."""
    ones = np.ones((X.shape[0], 1))
    if sparse.issparse(X):
        return sparse.hstack([X / inputs.scale, ones], format="csr")
    return np.hstack([(X - inputs.centre) / inputs.scale, ones])


def log_loss(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - targets * logits


def fit_logistic(
    design: Matrix,
    targets: np.ndarray,
    penalty: Penalty,
    start: np.ndarray,
    shares: np.ndarray | float = 1.0,
    max_iter: int = 20,
) -> np.ndarray:
    """L-BFGS from `start`, so the result is never worse than it. L1 splits w into w⁺ - w⁻."""
    split = bool(penalty.l1.any())

    def join(parts: np.ndarray) -> np.ndarray:
        return parts[: len(start)] - parts[len(start) :] if split else parts

    def objective(parts: np.ndarray) -> tuple[float, np.ndarray]:
        weights = join(parts)
        logits = design @ weights
        value = (shares * log_loss(logits, targets)).sum() + penalty.l2 @ weights**2 / 2
        gradient = design.T @ (shares * (special.expit(logits) - targets)) + penalty.l2 * weights
        if not split:
            return value, gradient
        l1 = np.tile(penalty.l1, 2)
        return value + l1 @ parts, np.concatenate([gradient, -gradient]) + l1

    parts = np.concatenate([start, -start]).clip(0) if split else start
    bounds = optimize.Bounds(0, np.inf) if split else None
    search = {"method": "L-BFGS-B", "options": {"maxiter": max_iter, "ftol": 1e-8}}
    return join(optimize.minimize(objective, parts, jac=True, bounds=bounds, **search).x)


def choose_C(design: Matrix, targets: np.ndarray, kind: str, order: np.ndarray) -> float:
    """The C with the least log loss in three-fold cross-validation on the given targets."""
    losses = np.zeros(len(C_GRID))
    for fold in range(3):
        test, train = order[fold::3], np.delete(order, slice(fold, None, 3))
        fitting, held_out = design[train], design[test]
        weights = np.zeros(design.shape[1])
        for at, C in enumerate(C_GRID):
            penalty = Penalty.of(design.shape[1] - 1, C, kind)
            weights = fit_logistic(fitting, targets[train], penalty, weights)
            losses[at] += log_loss(held_out @ weights, targets[test]).sum()
    return float(C_GRID[losses.argmin()])
