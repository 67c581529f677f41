"""The Gaussian factor q(ρ) over the weights of Fourier features: eqs. (16), (17) and (18).

The votes reach it as *sites*: for each item, v = E[z] - 1/2 and λ(ξ) of eq. (14).
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, special

from crowdgp.ascent import QuasiNewton
from crowdgp.features import Inputs, phase_gradient, squared_lengths, waves
from crowdgp.rows import Column, Rows, Sums, chunks, padded

START_VARIANCE = 10.0
# Beyond this, the rounding in a float32 Gram matrix would outweigh the prior's 1/γ.
LOG_VARIANCE_RANGE = (np.log(1e-4), np.log(1e4))


@dataclass(frozen=True)
class FourierPosterior:
    """q(ρ) = N(mean, root @ root.T), with the features that it weighs."""

    inputs: Inputs
    frequencies: np.ndarray  # D_f x features, for the scaled inputs
    variance: float  # γ
    mean: np.ndarray
    root: np.ndarray  # upper triangular
    value: float  # half of eq. (17), which is q(ρ)'s share of the bound

    def moments(self, rows: Rows, with_variance: bool = True) -> Column:
        """The latent function's mean and variance at each row."""
        scale = len(self.frequencies) ** -0.5
        root = _single(self.root * scale) if with_variance else None
        step = partial(
            _moments, self.inputs, _single(self.frequencies), _single(self.mean * scale), root
        )
        return rows.sweep(step, rows.X)[1]


@dataclass(frozen=True)
class RandomFrequencies:
    """RFF, eq. (6): θ = (log γ, log ω), and the frequencies are fixed draws divided by ω."""

    inputs: Inputs
    draws: np.ndarray

    def start(self) -> np.ndarray:
        return np.array([np.log(START_VARIANCE), 0.0])

    def search(self) -> QuasiNewton:
        return QuasiNewton()

    def frequencies(self, theta: np.ndarray) -> np.ndarray:
        return self.draws * np.exp(-theta[1])

    def chain(self, theta: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """From the gradient in the frequencies to the gradient in θ[1:]."""
        return np.array([-np.vdot(gradient, self.frequencies(theta))])

    def log_prior(self, theta: np.ndarray) -> float:
        return 0.0

    def condition(self, rows: Rows, theta: np.ndarray, sites: Column) -> FourierPosterior:
        """Eqs. (16) and (17), in one pass over the rows."""
        frequencies, variance = self.frequencies(theta), float(np.exp(theta[0]))
        step = partial(_statistics, self.inputs, _single(frequencies))
        (gram, linear), _ = rows.sweep(step, rows.X, sites)
        gram /= len(frequencies)
        linear /= np.sqrt(len(frequencies))
        gram[np.diag_indices_from(gram)] += 1 / variance
        root = inverse_root(gram)
        whitened = root.T @ linear
        log_determinant = len(gram) * theta[0] - 2 * np.log(np.diag(root)).sum()
        value = (whitened @ whitened - log_determinant) / 2 + self.log_prior(theta)
        return FourierPosterior(self.inputs, frequencies, variance, root @ whitened, root, value)

    def differentiate(
        self, rows: Rows, theta: np.ndarray, sites: Column, posterior: FourierPosterior
    ) -> tuple[np.ndarray, Column]:
        """The gradient of `posterior.value` in θ, and the moments for eq. (18), in one pass."""
        scale = len(posterior.frequencies) ** -0.5
        mean, root = posterior.mean, _single(posterior.root * scale)
        weights = np.column_stack([root @ root.T, _single(mean * scale)])
        step = partial(_gradient, self.inputs, _single(posterior.frequencies), weights)
        (gradient,), moments = rows.sweep(step, rows.X, sites)
        expected_square = mean @ mean + np.einsum("ij,ij->", posterior.root, posterior.root)
        in_log_variance = (expected_square / posterior.variance - len(mean)) / 2
        return np.append(in_log_variance, self.chain(theta, gradient)), moments


@dataclass(frozen=True)
class LearntFrequencies(RandomFrequencies):
    """VFF, eq. (5): θ = (log γ, W), with an optional Gaussian prior around the draws."""

    prior_precision: float = 0.0

    def start(self) -> np.ndarray:
        return np.append(np.log(START_VARIANCE), self.draws)

    def search(self) -> QuasiNewton:
        return QuasiNewton(least_scale=0.0)

    def frequencies(self, theta: np.ndarray) -> np.ndarray:
        return theta[1:].reshape(self.draws.shape)

    def chain(self, theta: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return (gradient - self.prior_precision * (self.frequencies(theta) - self.draws)).ravel()

    def log_prior(self, theta: np.ndarray) -> float:
        return (
            -self.prior_precision * float(((self.frequencies(theta) - self.draws) ** 2).sum()) / 2
        )


def predictive(moments: np.ndarray) -> np.ndarray:
    """Items x 2 class probabilities from the latent means and variances, eq. (19)."""
    logit = moments[:, 0] / np.sqrt(1 + np.pi / 8 * moments[:, 1])
    return special.expit(np.column_stack([-logit, logit]))


def inverse_root(precision: np.ndarray) -> np.ndarray:
    """The upper triangular U with U Uᵀ = precision⁻¹. Overwrites `precision`."""
    upper = linalg.cholesky(precision.T, overwrite_a=True, check_finite=False)
    return linalg.lapack.dtrtri(upper, overwrite_c=True)[0]


def _single(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)


def _statistics(
    inputs: Inputs, frequencies: np.ndarray, X: Any, sites: np.ndarray
) -> tuple[Sums, None]:
    """2ΦᵀΛΦ and Φᵀv, from one symmetric product with v as an extra feature."""
    total = np.zeros((2 * len(frequencies) + 1,) * 2)
    for rows in chunks(X.shape[0]):
        v, curvature = _single(sites[rows].T)
        features = waves(inputs(X[rows]).project(frequencies), spare_rows=1)
        features[-1] = v / (2 * curvature)
        features *= np.sqrt(2 * curvature)
        total += features @ features.T
    return (total[:-1, :-1].copy(), total[-1, :-1].copy()), None


def _gradient(
    inputs: Inputs, frequencies: np.ndarray, weights: np.ndarray, X: Any, sites: np.ndarray
) -> tuple[Sums, np.ndarray]:
    """`weights` is [Σ, μ]. In Φ the gradient is -2Λ(ΦΣ + rμᵀ), with r = Φμ - v/2λ."""
    total = np.zeros(frequencies.shape)
    moments = np.empty((X.shape[0], 2))
    mean_weights = weights[:, -1].copy()
    for rows in chunks(X.shape[0]):
        v, curvature = _single(sites[rows].T)
        chunk = inputs(X[rows])
        features = waves(chunk.project(frequencies), spare_rows=1)
        mean = mean_weights @ features[:-1]
        features[-1] = residual = mean - v / (2 * curvature)
        product = weights @ features
        variance = np.einsum("ij,ij->j", product, features[:-1]) - residual * mean
        moments[rows, 0], moments[rows, 1] = mean, np.maximum(variance, 0)
        total += chunk.pull_back(phase_gradient(product, features), -2 * curvature)
    return (total,), moments


def _moments(
    inputs: Inputs, frequencies: np.ndarray, mean: np.ndarray, root: np.ndarray | None, X: Any
) -> tuple[Sums, np.ndarray]:
    moments = np.zeros((X.shape[0], 2))
    for rows in chunks(X.shape[0]):
        features, size = waves(inputs(padded(X[rows])).project(frequencies)), rows.stop - rows.start
        moments[rows, 0] = (mean @ features)[:size]
        if root is not None:
            moments[rows, 1] = squared_lengths(root, features)[:size]
    return (), moments
