"""The SE kernel on inducing points: the projected process (Rasmussen and Williams, section 8.3.4).

With k(x) the kernel at the points and U Uᵀ = K⁻¹ among them, Φ = kU takes the Fourier features'
place in eqs. (16) and (17). K is nearly singular at a long length-scale, so all is in float64.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from crowdgp.compute.inputs import distances_in
from crowdgp.compute.linalg import inverse_root
from crowdgp.compute.rows import Blocks, Matrix, Rows, chunks, map_chunks
from crowdgp.fourier.equations import log_variance_gradient, weight_posterior


@dataclass(frozen=True)
class InducingPoints:
    """θ = (log γ, log of ω over its starting value). The points do not move.

    The products with a block's Φ are those of `FourierFeatures`. They apply U to the small
    matrices, and not to each row.
    """

    points: Matrix  # some rows of X
    units: np.ndarray  # ω, in the units of each column
    variance_weight: float = 1.0  # the link's

    def log_prior(self, theta: np.ndarray) -> float:
        return 0.0

    def features(self, theta: np.ndarray) -> Self:
        return replace(self, units=self.units * np.exp(theta[1]))

    def condition(self, rows: Rows, theta: np.ndarray, sites: Blocks) -> "InducingPosterior":
        features, variance = self.features(theta), float(np.exp(theta[0]))
        sums = rows.add_up(features.statistics, rows.X, sites)
        mean, root, value = weight_posterior(sums[0], sums[1], variance, self.variance_weight)
        return InducingPosterior(features, variance, mean, root, value)

    def differentiate(self, rows: Rows, theta: np.ndarray, sites: Blocks, q: Any) -> tuple:
        """ω is one number, so its derivative is taken as a central difference."""
        up, down = (self.condition(rows, theta + [0, step], sites).value for step in (0.01, -0.01))
        gradient = [log_variance_gradient(q.mean, q.root, q.variance), (up - down) / 0.02]
        return np.array(gradient), rows.apply(partial(q.moments, is_new=False), rows.X)

    def kernel(self, X: Matrix) -> np.ndarray:
        """Items x points: exp(-d² / 2ω²)."""
        squares = distances_in(np.sqrt(2) * self.units, X, self.points)
        return np.exp(np.negative(squares, out=squares), out=squares)

    @cached_property
    def whitener(self) -> np.ndarray:
        return inverse_root(self.kernel(self.points) + 1e-6 * np.eye(self.points.shape[0]))

    def statistics(self, X: Matrix, sites: np.ndarray) -> tuple:
        gram, linear = np.zeros_like(self.whitener), 0
        for rows in chunks(X.shape[0]):
            k = self.kernel(X[rows])
            linear += k.T @ sites[rows, :-1]
            k *= np.sqrt(2 * sites[rows, -1:])
            gram += k.T @ k
        return self.whitener.T @ gram @ self.whitener, self.whitener.T @ linear

    def means(self, mean: np.ndarray, X: Matrix) -> np.ndarray:
        weights = np.pad(self.whitener @ mean, [(0, 0), (0, 1)])
        return map_chunks(lambda chunk: self.kernel(chunk) @ weights, X)

    def transposed_times(self, X: Matrix, values: np.ndarray) -> tuple:
        parts = (self.kernel(X[rows]).T @ values[rows] for rows in chunks(X.shape[0]))
        return (self.whitener.T @ sum(parts),)


@dataclass(frozen=True)
class InducingPosterior:
    """q(ρ) = N(mean, root @ root.T), as in `FourierPosterior`."""

    features: InducingPoints
    variance: float
    mean: np.ndarray
    root: np.ndarray
    value: float

    def moments(self, X: Matrix, is_new: bool = True) -> np.ndarray:
        """E[f] = φᵀμ and Var[f] = φᵀΣφ. A new item also has the variance γ(1 - |φ|²) of what the
        points cannot express, so that the model is unsure far from them."""
        U, prior = self.features.whitener, self.variance * is_new
        spread = U @ (self.root @ self.root.T - prior * np.eye(len(U))) @ U.T
        kernels = (self.features.kernel(X[rows]) for rows in chunks(X.shape[0]))
        parts = ((k @ (U @ self.mean), prior + np.vecdot(k @ spread, k)) for k in kernels)
        return np.vstack([np.column_stack([mean, variance.clip(0)]) for mean, variance in parts])
