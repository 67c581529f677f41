"""q(ρ), the Gaussian factor over the Fourier features' weights, and what θ means in RFF and VFF."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from crowdgp.compute.inputs import Inputs
from crowdgp.compute.linalg import squared_lengths
from crowdgp.compute.rows import Blocks, Matrix, Rows, padded
from crowdgp.fourier.equations import fourier_features, log_variance_gradient, weight_posterior
from crowdgp.fourier.features import FourierFeatures


@dataclass(frozen=True)
class FourierPosterior:
    """q(ρ) = N(mean, root @ root.T), with the features that it weighs."""

    inputs: Inputs
    frequencies: np.ndarray  # D_f x features, for the scaled inputs
    variance: float  # γ
    mean: np.ndarray  # 2 D_f x latent functions
    root: np.ndarray  # upper triangular, and shared by the functions
    value: float = np.nan  # its share of the bound, which is not saved

    def moments(self, X: Matrix) -> np.ndarray:
        """E[f] = φᵀμ and Var[f] = φᵀΣφ, for a chunk of rows."""
        scale = len(self.frequencies) ** -0.5
        mean, root = ((part * scale).astype(np.float32) for part in (self.mean, self.root))
        phi = fourier_features(self.inputs(padded(X)).project(self.frequencies.astype(np.float32)))
        return np.column_stack([phi @ mean, squared_lengths(root, phi.T)])[: X.shape[0]]


@dataclass(frozen=True)
class RandomFrequencies:
    """RFF, eq. (6): θ = (log γ, log ω), and the frequencies are fixed draws divided by ω.

    With `n_probes`, the gradient and ξ see Σ through that many random vectors (Hutchinson's
    estimator) instead of in full.
    Eqs. (16) and (17) themselves, and so the bound, stay exact.
    """

    inputs: Inputs
    draws: np.ndarray
    variance_weight: float = field(default=1.0, kw_only=True)  # the link's
    n_probes: int | None = field(default=None, kw_only=True)

    def frequencies(self, theta: np.ndarray) -> np.ndarray:
        return self.draws * np.exp(-theta[1])

    def chain(self, theta: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """From the gradient in the frequencies to the gradient in θ[1:]."""
        return np.array([-np.vdot(gradient, self.frequencies(theta))])

    def log_prior(self, theta: np.ndarray) -> float:
        return 0.0

    def features(self, theta: np.ndarray) -> FourierFeatures:
        return FourierFeatures(self.inputs, self.frequencies(theta).astype(np.float32))

    def condition(self, rows: Rows, theta: np.ndarray, sites: Blocks) -> FourierPosterior:
        """Eqs. (16) and (17), in one pass over the rows."""
        gram, linear = rows.add_up(self.features(theta).statistics, rows.X, sites)
        gram /= len(self.draws)
        variance = float(np.exp(theta[0]))
        linear = linear / np.sqrt(len(self.draws))
        mean, root, value = weight_posterior(gram, linear, variance, self.variance_weight)
        value += self.log_prior(theta)
        return FourierPosterior(self.inputs, self.frequencies(theta), variance, mean, root, value)

    def differentiate(
        self, rows: Rows, theta: np.ndarray, sites: Blocks, posterior: FourierPosterior
    ) -> tuple[np.ndarray, Blocks]:
        """The gradient of `posterior.value` in θ, and the moments for eq. (18), in one pass."""
        mean, root = posterior.mean, posterior.root
        scale = len(self.draws) ** -0.5
        if self.n_probes:
            signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(mean), self.n_probes))
            root = root @ signs / np.sqrt(self.n_probes)
        factor = (root * (scale * np.sqrt(mean.shape[1] * self.variance_weight))).astype(np.float32)
        spread = factor if self.n_probes else factor @ factor.T
        weights = np.column_stack([spread, (mean * scale).astype(np.float32)])
        step = partial(self.features(theta).gradient_and_moments, weights)
        (gradient,), moments = rows.sweep(step, rows.X, sites)
        in_variance = log_variance_gradient(mean, root, posterior.variance)
        return np.append(in_variance, self.chain(theta, gradient)), moments


@dataclass(frozen=True)
class LearntFrequencies(RandomFrequencies):
    """VFF, eq. (5): θ = (log γ, W), with an optional Gaussian prior around the draws."""

    prior_precision: float = 0.0

    def frequencies(self, theta: np.ndarray) -> np.ndarray:
        return theta[1:].reshape(self.draws.shape)

    def chain(self, theta: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return (gradient - self.prior_precision * (self.frequencies(theta) - self.draws)).ravel()

    def log_prior(self, theta: np.ndarray) -> float:
        return -self.prior_precision * ((self.frequencies(theta) - self.draws) ** 2).sum() / 2
