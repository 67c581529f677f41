"""The Gaussian factor q(ρ) over the weights of Fourier features: eqs. (16), (17) and (18).

The votes reach it as *sites*: for each item, v = E[z] - 1/2 and λ(ξ) of eq. (14).
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import special

from crowdgp.compute.inputs import Inputs
from crowdgp.compute.linalg import inverse_root
from crowdgp.compute.rows import Blocks, Rows, Step
from crowdgp.compute.sums import Sums
from crowdgp.fourier.ascent import QuasiNewton
from crowdgp.fourier.features import FourierMap
from crowdgp.fourier.steps import (
    chunk_moments,
    gradient_and_moments,
    single,
    statistics,
    times,
    transposed_times,
)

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

    def moments(self, rows: Rows) -> Blocks:
        """The latent function's mean and variance at each row."""
        scale = len(self.frequencies) ** -0.5
        root = single(self.root * scale)
        features = FourierMap(self.inputs, single(self.frequencies))
        return rows.map(partial(chunk_moments, features, single(self.mean * scale), root))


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

    def condition(self, rows: Rows, theta: np.ndarray, sites: Blocks) -> FourierPosterior:
        """Eqs. (16) and (17), in one pass over the rows."""
        frequencies, variance = self.frequencies(theta), float(np.exp(theta[0]))
        gram, linear = self._sweep(rows, theta, statistics, sites)[0]
        gram /= len(frequencies)
        linear /= np.sqrt(len(frequencies))
        gram[np.diag_indices_from(gram)] += 1 / variance
        root = inverse_root(gram)
        whitened = root.T @ linear
        log_determinant = len(gram) * theta[0] - 2 * np.log(np.diag(root)).sum()
        value = (whitened @ whitened - log_determinant) / 2 + self.log_prior(theta)
        return FourierPosterior(self.inputs, frequencies, variance, root @ whitened, root, value)

    def differentiate(
        self, rows: Rows, theta: np.ndarray, sites: Blocks, posterior: FourierPosterior
    ) -> tuple[np.ndarray, Blocks]:
        """The gradient of `posterior.value` in θ, and the moments for eq. (18), in one pass."""
        mean, root, scale = posterior.mean, posterior.root, len(self.draws) ** -0.5
        if self.n_probes:
            signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(mean), self.n_probes))
            root = root @ signs / np.sqrt(self.n_probes)
        factor = single(root * scale)
        spread = factor if self.n_probes else factor @ factor.T
        weights = np.column_stack([spread, single(mean * scale)])
        (gradient,), moments = self._sweep(
            rows, theta, partial(gradient_and_moments, weights), sites
        )
        expected_square = mean @ mean + np.einsum("ij,ij->", root, root)
        in_log_variance = (expected_square / posterior.variance - len(mean)) / 2
        return np.append(in_log_variance, self.chain(theta, gradient)), moments

    def times(self, rows: Rows, theta: np.ndarray, weights: np.ndarray) -> Blocks:
        """Φw."""
        scaled = single(weights * len(self.draws) ** -0.5)
        return self._sweep(rows, theta, partial(times, scaled))[1]

    def transposed_times(self, rows: Rows, theta: np.ndarray, values: Blocks) -> np.ndarray:
        """Φᵀv."""
        return self._sweep(rows, theta, transposed_times, values)[0][0] * len(self.draws) ** -0.5

    def _sweep(
        self, rows: Rows, theta: np.ndarray, step: Step, *columns: Blocks
    ) -> tuple[Sums, Blocks]:
        features = FourierMap(self.inputs, single(self.frequencies(theta)))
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
