"""Penalised logistic regression on soft targets: the M-step of Raykar's and Yan's EM."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special

from crowdgp.compute.inputs import Inputs
from crowdgp.compute.rows import Matrix

C_GRID = 10.0 ** np.arange(-1, 3.1, 0.5)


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
    options = {"maxiter": max_iter, "ftol": 1e-8}
    found = optimize.minimize(
        objective, parts, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return join(found.x)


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
