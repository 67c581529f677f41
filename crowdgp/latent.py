"""The Gaussian factor q(ρ) over the weights of Fourier features: eqs. (16), (17) and (18).

The votes reach it as *sites*: for each item, v = E[z] - 1/2 and λ(ξ) of eq. (14).
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, special

from crowdgp.ascent import QuasiNewton
from crowdgp.features import FourierMap, Inputs, Scratch, phase_gradient, squared_lengths, waves
from crowdgp.rows import Column, Rows, Step, Sums, padded

START_VARIANCE = 10.0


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
        features = FourierMap(self.inputs, _single(self.frequencies))
        return rows.map(partial(_moments, features, _single(self.mean * scale), root))


@dataclass(frozen=True)
class RandomFrequencies:
    """RFF, eq. (6): θ = (log γ, log ω), and the frequencies are fixed draws divided by ω.

    With `n_probes`, the gradient and ξ see Σ through that many random vectors (Hutchinson's
    estimator) instead of in full. Eqs. (16) and (17) themselves, and so the bound, stay exact.
    """

    inputs: Inputs
    draws: np.ndarray
    n_probes: int | None = field(default=None, kw_only=True)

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
        gram, linear = self._sweep(rows, theta, _statistics, sites)[0]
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
        mean, root, scale = posterior.mean, posterior.root, len(self.draws) ** -0.5
        if self.n_probes:
            signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(mean), self.n_probes))
            root = root @ signs / np.sqrt(self.n_probes)
        factor = _single(root * scale)
        spread = factor if self.n_probes else factor @ factor.T
        weights = np.column_stack([spread, _single(mean * scale)])
        (gradient,), moments = self._sweep(rows, theta, partial(_gradient, weights), sites)
        expected_square = mean @ mean + np.einsum("ij,ij->", root, root)
        in_log_variance = (expected_square / posterior.variance - len(mean)) / 2
        return np.append(in_log_variance, self.chain(theta, gradient)), moments

    def times(self, rows: Rows, theta: np.ndarray, weights: np.ndarray) -> Column:
        """Φw."""
        scaled = _single(weights * len(self.draws) ** -0.5)
        return self._sweep(rows, theta, partial(_times, scaled))[1]

    def transposed_times(self, rows: Rows, theta: np.ndarray, values: Column) -> np.ndarray:
        """Φᵀv."""
        return self._sweep(rows, theta, _transposed_times, values)[0][0] * len(self.draws) ** -0.5

    def _sweep(
        self, rows: Rows, theta: np.ndarray, step: Step, *columns: Column
    ) -> tuple[Sums, Column]:
        features = FourierMap(self.inputs, _single(self.frequencies(theta)))
        kept = rows.kept(row_bytes=4 * (2 * len(self.draws) + 1 + rows.n_features))
        return rows.sweep(partial(step, features), rows.X, kept, *columns)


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
    """The upper triangular U with U Uᵀ = precision⁻¹. Overwrites `precision`, of which it
    reads the lower triangle."""
    upper = linalg.cholesky(precision.T, overwrite_a=True, check_finite=False)
    return linalg.lapack.dtrtri(upper, overwrite_c=True)[0]


def _single(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)


def _statistics(
    fourier: FourierMap, X: Any, kept: dict | None, sites: np.ndarray
) -> tuple[Sums, None]:
    """2ΦᵀΛΦ, as one symmetric product, and Φᵀv.

    At a long length-scale every cosine is nearly 1, and float32 sums of their products would lose
    the differences that the fit lives on. So they are summed about a centre, put back in float64.
    """
    half = len(fourier.frequencies)
    gram, linear = np.zeros((2 * half, 2 * half)), np.zeros((2, 2 * half))
    weight = _single(np.sqrt(2 * sites[:, 1]))
    targets = np.stack([_single(sites[:, 0] / weight), weight])
    scratch, square = Scratch(), np.empty_like(gram, dtype=np.float32)
    for rows, _, features in fourier.by_chunk(X, kept):
        if rows.start == 0:
            centre = features[:half, :64].mean(axis=1, keepdims=True)
        weighted = scratch(*features[:-1].shape)
        np.subtract(features[:half], centre, out=weighted[:half])
        weighted[:half] *= weight[rows]
        np.multiply(features[half:-1], weight[rows], out=weighted[half:])
        gram += np.matmul(weighted, weighted.T, out=square)
        linear += [weighted.dot(target) for target in targets[:, rows]]  # @ would hold the GIL
    shift, (total_v, total_weight) = centre.astype(np.float64), targets @ weight.astype(np.float64)
    linear[:, :half] += np.outer([total_v, total_weight / 2], shift)
    cross = shift * linear[1]
    gram[:half] += cross
    gram[:, :half] += cross.T
    return (gram, linear[0]), None


def _gradient(
    weights: np.ndarray, fourier: FourierMap, X: Any, kept: dict | None, sites: np.ndarray
) -> tuple[Sums, np.ndarray]:
    """In Φ the gradient is -2Λ(ΦΣ + rμᵀ), with r = Φμ - v/2λ.

    `weights` is [Σ, μ], or [B, μ] for a narrow B with BBᵀ in place of Σ.
    """
    total = np.zeros(fourier.frequencies.shape)
    moments, scratch = np.empty((X.shape[0], 2)), Scratch()
    mean_weights, narrow = weights[:, -1].copy(), weights.shape[1] <= len(weights)
    target, weight = _single(sites[:, 0] / (2 * sites[:, 1])), _single(-2 * sites[:, 1])
    for rows, chunk, features in fourier.by_chunk(X, kept):
        mean = mean_weights @ features[:-1]
        right = weights.T @ features[:-1] if narrow else features
        right[-1] = residual = mean - target[rows]
        product = np.matmul(weights, right, out=scratch(len(weights), len(mean)))
        if narrow:
            variance = np.einsum("ij,ij->j", right[:-1], right[:-1])
        else:
            variance = np.einsum("ij,ij->j", product, features[:-1]) - residual * mean
        moments[rows, 0], moments[rows, 1] = mean, np.maximum(variance, 0)
        total += chunk.pull_back(phase_gradient(product, features), weight[rows])
    return (total,), moments


def _times(
    weights: np.ndarray, fourier: FourierMap, X: Any, kept: dict | None
) -> tuple[Sums, np.ndarray]:
    parts = [weights @ features[:-1] for _, _, features in fourier.by_chunk(X, kept)]
    return (), np.concatenate(parts, dtype=np.float64)


def _transposed_times(
    fourier: FourierMap, X: Any, kept: dict | None, values: np.ndarray
) -> tuple[Sums, None]:
    parts = [part[:-1].dot(_single(values[rows])) for rows, _, part in fourier.by_chunk(X, kept)]
    return (np.sum(parts, axis=0, dtype=np.float64),), None


def _moments(fourier: FourierMap, mean: np.ndarray, root: np.ndarray | None, X: Any) -> np.ndarray:
    features = waves(fourier.inputs(padded(X)).project(fourier.frequencies))
    variance = np.zeros(features.shape[1]) if root is None else squared_lengths(root, features)
    return np.column_stack([mean @ features, variance])[: X.shape[0]]
