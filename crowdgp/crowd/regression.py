"""Least-squares Gaussian-process classification (Rasmussen and Williams, section 6.5).

All classes share one factorisation, and leave-one-out predictions come in closed form.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from crowdgp.crowd.basis import Basis
from crowdgp.features import squared_lengths
from crowdgp.latent import inverse_root
from crowdgp.rows import Rows, Sums, chunks, padded

SAMPLE_ROWS = 5000
EVIDENCE_STEPS = 8
MAX_SIGNAL = 2e5  # items x prior variance / noise; beyond it float32 rounding would show


@dataclass(frozen=True)
class Regression:
    """The posterior mean function."""

    basis: Basis
    weights: np.ndarray  # on the raw features

    def scores(self, rows: Rows) -> np.ndarray:
        """Classes x items."""
        return rows.map(self._chunk_scores).T.astype(np.float64, order="C")

    def _chunk_scores(self, X: Any) -> np.ndarray:
        return (self.basis.raw(padded(X)).T @ self.weights)[: X.shape[0]]


class LeaveOneOutGP:
    """Learns the kernel once; each later set of targets costs two cheap passes."""

    def __init__(
        self, rows: Rows, order: np.ndarray, used: np.ndarray, targets: np.ndarray, n_inducing: int
    ) -> None:
        self.rows, self.used = rows, used
        sample = order[used[order]][: max(SAMPLE_ROWS, n_inducing)]
        self.basis = Basis.learn(rows.take(sample), targets[:, sample], n_inducing)
        centred = self._centred(targets)
        (gram, linear), _ = rows.sweep(
            partial(_gram, self.basis), rows.X, rows.place(used), rows.place(centred)
        )
        self.root, self.variances = _maximise_evidence(
            gram, linear, float((centred**2).sum()), int(used.sum()), self.basis.groups
        )
        leverage = rows.map(partial(_leverage, self.basis, self.root.astype(np.float32)))
        self.leverage = np.minimum(leverage, 0.999) * used
        self._first: tuple[np.ndarray, np.ndarray] = (targets, linear)

    def fit(self, targets: np.ndarray) -> tuple[Regression, np.ndarray]:
        """The function fitted to all the items, and each item's score from all the others."""
        seen, linear = self._first
        if targets is not seen:
            columns = self.rows.X, self.rows.place(self._centred(targets))
            (raw,), _ = self.rows.sweep(partial(_products, self.basis), *columns)
            linear = self.basis.whiten(raw)
        weights = self.root @ (self.root.T @ linear)
        weights[-1] += targets[:, self.used].mean(axis=1)
        regression = Regression(self.basis, self.basis.for_raw(weights))
        scores = (regression.scores(self.rows) - self.leverage * targets) / (1 - self.leverage)
        return regression, scores

    def _centred(self, targets: np.ndarray) -> np.ndarray:
        return (targets.T - targets[:, self.used].mean(axis=1)) * self.used[:, None]


def _maximise_evidence(
    gram: np.ndarray, linear: np.ndarray, squares: float, n_items: int, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """MacKay's updates of each group's prior variance, as a ratio to the noise's.

    Returns U with U Uᵀ = (gram + 1/ratios)⁻¹, and the ratios.
    """
    ratios = np.where(np.arange(groups[-1] + 1) < 2, 1.0, 0.01)
    for step in range(EVIDENCE_STEPS + 1):
        ratios[-1] = np.inf  # the constant is free
        ratios = ratios.clip(1e-4 / n_items, MAX_SIGNAL / n_items)
        precision = gram.copy()
        precision[np.diag_indices_from(gram)] += 1 / ratios[groups]
        root = inverse_root(precision)
        if step < EVIDENCE_STEPS:
            weights = root @ (root.T @ linear)
            noise = max(squares - np.vdot(weights, linear), 0.01 * squares, 1e-12) / n_items
            determined = np.bincount(groups, 1 - np.einsum("ij,ij->i", root, root) / ratios[groups])
            ratios = (
                np.bincount(groups, (weights**2).sum(axis=1)) / np.maximum(determined, 1e-9) / noise
            )
    return root, ratios


def _gram(basis: Basis, X: Any, used: np.ndarray, targets: np.ndarray) -> tuple[Sums, None]:
    size = len(basis.groups)
    gram, linear = np.zeros((size, size)), np.zeros((size, targets.shape[1]))
    for rows in chunks(X.shape[0]):
        features = basis.whiten(basis.raw(X[rows]))
        features[:, ~used[rows]] = 0
        gram += features @ features.T
        linear += features @ targets[rows].astype(np.float32)
    return (gram, linear), None


def _products(basis: Basis, X: Any, targets: np.ndarray) -> tuple[Sums, None]:
    total = np.zeros((len(basis.groups), targets.shape[1]))
    for rows in chunks(X.shape[0]):
        total += basis.raw(X[rows]) @ targets[rows].astype(np.float32)
    return (total,), None


def _leverage(basis: Basis, root: np.ndarray, X: Any) -> np.ndarray:
    return squared_lengths(root, basis.whiten(basis.raw(X)))
