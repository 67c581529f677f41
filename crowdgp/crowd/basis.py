"""CrowdGP's kernel, as three blocks of features: smooth, linear and additive."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from crowdgp.compute.inputs import column_moments
from crowdgp.compute.linalg import inverse_root, triangular_product
from crowdgp.compute.rows import chunks

MAX_COLUMNS = 4096  # of the highest variance
MAX_LINEAR = 2048
MAX_ADDITIVE = 512
MAX_DEGREE = 16
SELECTION_ROWS = 800
LENGTH_SCALES = (0.25, 0.5, 1.0, 2.0, 4.0)  # in root mean square distances between items
NOISE_RATIOS = (0.03, 0.3, 3.0)
JITTER = 1e-6  # of about the largest eigenvalue, so that whitening does not blow up rounding


@dataclass(frozen=True)
class View:
    """One way to measure distances: scaled columns, or directions of rows, about their centre."""

    columns: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    unit_rows: bool

    @classmethod
    def of(cls, sample: Any, columns: np.ndarray, standardise: bool, unit_rows: bool) -> "View":
        """Scaled so that the mean square distance between rows is one."""
        centre, variance = column_moments(_kept(sample, columns, unit_rows))
        scale = np.sqrt(
            2 * len(columns) * (variance if standardise else 0 * variance + variance.mean())
        )
        return cls(columns, centre, np.where(scale > 0, scale, 1), unit_rows)

    def __call__(self, X: Any) -> np.ndarray:
        """Columns x items. The clip keeps one wild value from swamping a fit."""
        values = (_kept(X, self.columns, self.unit_rows) - self.centre) / self.scale
        return values.T.clip(-5, 5).astype(np.float32, order="C")


@dataclass(frozen=True)
class Basis:
    """Features x items. `groups` says which features share a prior variance."""

    view: View
    inducing: np.ndarray  # columns x inducing points
    length_scale: float
    whitener: np.ndarray  # Nyström: from kernel values at the inducing points to features
    knots: np.ndarray  # columns x quantiles
    degree: int

    @classmethod
    def learn(cls, sample: Any, targets: np.ndarray, n_inducing: int) -> "Basis":
        """Choose the view and the length-scale by evidence on the first rows of a random sample."""
        _, variance = column_moments(sample)
        columns = np.argsort(-variance, kind="stable")[
            : np.clip((variance > 0).sum(), 1, MAX_COLUMNS)
        ]
        views = [View.of(sample, columns, standardise=True, unit_rows=False)]
        if variance[columns[0]] > 2 * variance[columns[-1]]:
            views.append(View.of(sample, columns, standardise=False, unit_rows=False))
        if len(columns) >= 50:  # embeddings and text
            views.append(View.of(sample, columns, standardise=False, unit_rows=True))
        evidence = np.array(
            [
                _evidence(view(sample[:SELECTION_ROWS]), targets[:, :SELECTION_ROWS])
                for view in views
            ]
        )
        best_view, best_scale = np.unravel_index(evidence.argmax(), evidence.shape)
        view, length_scale = views[best_view], LENGTH_SCALES[best_scale]
        inducing = view(sample[:n_inducing])
        whitener = _whitener(inducing.astype(np.float64), length_scale)
        degree = min(MAX_DEGREE, MAX_ADDITIVE // len(columns)) if len(columns) <= 128 else 0
        levels = (1 - np.cos(np.linspace(0, np.pi, 33))) / 2
        knots = np.quantile(view(sample), levels, axis=1).T if degree else np.empty((0, 33))
        return cls(view, inducing, length_scale, whitener, knots, degree)

    @property
    def groups(self) -> np.ndarray:
        """Smooth, linear, an additive group for each degree, and the constant."""
        sizes = [
            len(self.whitener),
            min(len(self.inducing), MAX_LINEAR),
            *[len(self.knots)] * self.degree,
            1,
        ]
        return np.repeat(np.arange(len(sizes)), sizes)

    def raw(self, X: Any) -> np.ndarray:
        """The features, with the smooth block not yet whitened."""
        values = self.view(X)
        raw = np.empty((len(self.groups), values.shape[1]), dtype=np.float32)
        size = len(self.whitener)
        _fill_kernel(raw[:size], self.inducing, values, self.length_scale)
        np.concatenate([values[:MAX_LINEAR], *self._additive(values)], out=raw[size:-1])
        raw[-1] = 1
        return raw

    def whiten(self, raw: np.ndarray) -> np.ndarray:
        """In place, for a basis from `learn`, whose whitener is lower triangular."""
        for band, product in triangular_product(self.whitener.T, raw):
            raw[band] = product
        return raw

    def for_raw(self, weights: np.ndarray) -> np.ndarray:
        """The weights that give the same function from `raw`, which saves whitening each row."""
        size, raw = len(self.whitener), weights.astype(np.float32)
        raw[:size] = self.whitener.T @ raw[:size]
        return raw

    def _additive(self, values: np.ndarray) -> list[np.ndarray]:
        """Chebyshev polynomials of each column's rank, which resolve its tails finely."""
        if not self.degree:
            return []
        levels = -np.cos(np.linspace(0, np.pi, self.knots.shape[1]))
        ranks = np.array(
            [np.interp(row, knots, levels) for row, knots in zip(values, self.knots, strict=True)],
            dtype=np.float32,
        )
        scale = np.float32(len(ranks) ** -0.5)
        terms = [np.full_like(ranks, scale), scale * ranks]
        while len(terms) <= self.degree:
            terms.append(2 * ranks * terms[-1] - terms[-2])
        return terms[1:]


def distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    squares = (-2 * left.T) @ right
    squares += np.einsum("ij,ij->j", left, left)[:, None]
    squares += np.einsum("ij,ij->j", right, right)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def matern(distance: np.ndarray, length_scale: float) -> np.ndarray:
    """The Matérn 3/2 kernel. Rougher than the SE, it forgives a length-scale that is off."""
    scaled = distance * (-(3**0.5) / length_scale)
    kernel = np.exp(scaled)
    kernel *= np.subtract(1, scaled, out=scaled)
    return kernel


def _fill_kernel(out: np.ndarray, left: np.ndarray, right: np.ndarray, length_scale: float) -> None:
    for band in chunks(len(out), 256):  # bands keep the temporary arrays small
        out[band] = matern(distances(left[:, band], right), length_scale)


def _whitener(inducing: np.ndarray, length_scale: float) -> np.ndarray:
    """The inverse of the kernel matrix's lower Cholesky factor."""
    kernel = np.empty((inducing.shape[1],) * 2)
    _fill_kernel(kernel, inducing, inducing, length_scale)
    kernel[np.diag_indices_from(kernel)] += JITTER * kernel.sum() / len(kernel)
    return inverse_root(kernel).T.astype(np.float32)


def _evidence(values: np.ndarray, targets: np.ndarray) -> list[float]:
    """For each length-scale, the best log marginal likelihood of an exact GP on these rows."""
    apart = distances(values, values).astype(np.float64)
    centred = (targets - targets.mean(axis=1, keepdims=True)).T
    best = []
    for length_scale in LENGTH_SCALES:
        kernel, fits = matern(apart, length_scale), []
        spread = max(1 - kernel.mean(), 1e-3)
        for ratio in NOISE_RATIOS:
            noisy = kernel + ratio * spread * np.eye(len(kernel))
            lower = linalg.cholesky(noisy, lower=True, overwrite_a=True, check_finite=False)
            misfit = (linalg.solve_triangular(lower, centred, lower=True) ** 2).sum()
            fits.append(-len(kernel) / 2 * np.log(misfit + 1e-12) - np.log(np.diag(lower)).sum())
        best.append(max(fits))
    return best


def _kept(X: Any, columns: np.ndarray, unit_rows: bool) -> np.ndarray:
    values = X[:, columns].toarray() if sparse.issparse(X) else X[:, columns]
    if not unit_rows:
        return values
    return values / np.maximum(
        np.linalg.norm(values.astype(np.float64), axis=1, keepdims=True), 1e-30
    )
