"""Least-squares Gaussian-process classification (Rasmussen and Williams, section 6.5).

All classes share one factorisation, and leave-one-out predictions come in closed form.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import lapack

from crowdgp.compute.linalg import inverse_root, squared_lengths
from crowdgp.compute.rows import Blocks, Rows, chunks, padded
from crowdgp.compute.sums import Sums
from crowdgp.crowd.basis import Basis

SAMPLE_ROWS = 5000
EVIDENCE_STEPS = 8
MAX_SIGNAL = 2e5  # items x prior variance / noise; beyond it float32 rounding would show


@dataclass(frozen=True)
class Regression:
    """The posterior mean function."""

    basis: Basis
    weights: np.ndarray  # on the raw features

    def scores(self, rows: Rows) -> Blocks:
        return rows.map(self._chunk_scores)

    def _chunk_scores(self, X: Any) -> np.ndarray:
        return (self.basis.raw(padded(X)).T @ self.weights)[: X.shape[0]]


class LeaveOneOutGP:
    """Learns the kernel once; each later set of items x classes targets costs two cheap passes."""

    def __init__(
        self, rows: Rows, order: np.ndarray, used: np.ndarray, targets: Blocks, n_inducing: int
    ) -> None:
        self.rows, self.used, self.n_used = rows, rows.place(used), int(used.sum())
        sample = order[used[order]][: max(SAMPLE_ROWS, n_inducing)]
        self.basis = Basis.learn(rows.take(sample), rows.pick(targets, sample).T, n_inducing)
        step = partial(_gram, self.basis, self._means(targets))
        gram, self._first_linear, squares = rows.add_up(step, rows.X, self.used, targets)
        self.root = _maximise_evidence(
            gram, self._first_linear, squares, self.n_used, self.basis.groups
        )
        self._first_targets, self._leverage = targets, Blocks()

    def fit(self, targets: Blocks) -> tuple[Regression, Blocks]:
        """The function fitted to all the items, and each item's score from all the others."""
        rows, means, linear = self.rows, self._means(targets), self._first_linear
        if targets is not self._first_targets:
            step = partial(_products, self.basis, means)
            linear = self.basis.whiten(rows.add_up(step, rows.X, self.used, targets)[0])
        weights = self.root @ (self.root.T @ linear)
        weights[-1] += means
        regression = Regression(self.basis, self.basis.for_raw(weights))
        if self._leverage:
            fitted = regression.scores(rows)
        else:
            root = self.basis.for_raw(self.root)
            fitted = rows.map(partial(_scores_and_leverage, regression, root))
            self._leverage = rows.apply(_leverage, fitted, self.used)
        return regression, rows.apply(_left_out, fitted, self._leverage, targets)

    def _means(self, targets: Blocks) -> np.ndarray:
        return self.rows.add_up(_total, self.used, targets)[0] / self.n_used


def _maximise_evidence(
    gram: np.ndarray, linear: np.ndarray, squares: float, n_items: int, groups: np.ndarray
) -> np.ndarray:
    """MacKay's updates of each group's prior variance, as a ratio to the noise's.

    Returns U with U Uᵀ = (gram + 1/ratios)⁻¹.
    """
    ratios = np.where(np.arange(groups[-1] + 1) < 2, 1.0, 0.01)
    for step in range(EVIDENCE_STEPS + 1):
        ratios[-1] = np.inf  # the constant is free
        ratios = ratios.clip(1e-4 / n_items, MAX_SIGNAL / n_items)
        precision = lapack.dtpttr(len(groups), gram)[0].T
        precision[np.diag_indices_from(precision)] += 1 / ratios[groups]
        root = inverse_root(precision)
        if step < EVIDENCE_STEPS:
            weights = root @ (root.T @ linear)
            noise = max(squares - np.vdot(weights, linear), 0.01 * squares, 1e-12) / n_items
            determined = np.bincount(groups, 1 - np.einsum("ij,ij->i", root, root) / ratios[groups])
            ratios = (
                np.bincount(groups, (weights**2).sum(axis=1)) / np.maximum(determined, 1e-9) / noise
            )
    return root


def _total(used: np.ndarray, targets: np.ndarray) -> Sums:
    return (targets[used].sum(axis=0),)


def _centred(means: np.ndarray, used: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return ((targets - means) * used[:, None]).astype(np.float32, order="C")


def _gram(basis: Basis, means: np.ndarray, X: Any, used: np.ndarray, targets: np.ndarray) -> Sums:
    """ΦᵀΦ as a packed triangle, which halves the largest sum; Φᵀt; and |t|²."""
    size, centred = len(basis.groups), _centred(means, used, targets)
    gram, linear = np.zeros(size * (size + 1) // 2), np.zeros((size, len(means)))
    for rows in chunks(X.shape[0]):
        features = basis.whiten(basis.raw(X[rows]))
        features[:, ~used[rows]] = 0
        gram += lapack.strttp((features @ features.T).T)[0]
        linear += features @ centred[rows]
        del features  # before the next chunk's are made
    return gram, linear, (centred**2).sum(dtype=np.float64)


def _products(
    basis: Basis, means: np.ndarray, X: Any, used: np.ndarray, targets: np.ndarray
) -> Sums:
    total, centred = np.zeros((len(basis.groups), len(means))), _centred(means, used, targets)
    for rows in chunks(X.shape[0]):
        total += basis.raw(X[rows]) @ centred[rows]
    return (total,)


def _scores_and_leverage(regression: Regression, root: np.ndarray, X: Any) -> np.ndarray:
    raw = regression.basis.raw(X)
    return np.column_stack([raw.T @ regression.weights, squared_lengths(root, raw)])


def _leverage(fitted: np.ndarray, used: np.ndarray) -> np.ndarray:
    return (np.minimum(fitted[:, -1], 0.999) * used)[:, None]


def _left_out(fitted: np.ndarray, leverage: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return (fitted[:, : targets.shape[1]] - leverage * targets) / (1 - leverage)
