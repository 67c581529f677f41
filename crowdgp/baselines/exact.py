"""The exact Gaussian process with the squared exponential kernel, given Gaussian sites."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import psutil
from scipy import linalg
from sklearn.metrics.pairwise import euclidean_distances

from crowdgp.compute.inputs import Inputs
from crowdgp.compute.linalg import inverse_root, squared_lengths
from crowdgp.compute.rows import Blocks, Rows, chunks
from crowdgp.compute.sums import Sums
from crowdgp.fourier.latent import START_VARIANCE

MATRICES_HELD = 5


@dataclass(frozen=True)
class ExactPosterior:
    """With sites of precision W and B = I + W^½ K W^½, as in Rasmussen and Williams, ch. 3."""

    X: Any
    variance: float
    length_scale: float
    root_precision: np.ndarray  # W^½
    solved: np.ndarray  # B⁻¹ W^-½ v
    root: np.ndarray  # upper triangular, with root @ root.T = B⁻¹
    value: float

    def moments(self, rows: Rows) -> Blocks:
        return rows.sweep(partial(_moments, self), rows.X)[1]


class ExactKernel:
    """θ = (log γ, log of ω over its starting value)."""

    def __init__(self, X: Any, length_scale: float | None) -> None:
        needed, present = MATRICES_HELD * 8 * X.shape[0] ** 2, psutil.virtual_memory().available
        if needed > present:
            raise MemoryError(
                f"An exact Gaussian process on {X.shape[0]:,} items needs {needed / 1e9:,.0f} GB, "
                f"and {present / 1e9:,.0f} GB is free. RFFGPCR approximates it in linear time."
            )
        self.X = X.astype(np.float64)
        self.scale = Inputs.of(X, length_scale).scale
        self.distances = euclidean_distances(self.X, squared=True)

    def start(self) -> np.ndarray:
        return np.array([np.log(START_VARIANCE), 0.0])

    def condition(self, rows: Rows, theta: np.ndarray, sites: Blocks) -> ExactPosterior:
        v, curvature = rows.collect(sites).T
        variance, length_scale = float(np.exp(theta[0])), self.scale * float(np.exp(theta[1]))
        root_precision = np.sqrt(2 * curvature)
        B = _weighted_kernel(self.distances, variance, length_scale, root_precision)
        B *= root_precision
        B[np.diag_indices_from(B)] += 1
        root = inverse_root(B)
        targets = v / root_precision
        solved = root @ (root.T @ targets)
        value = targets @ (targets - solved) / 2 + np.log(np.diag(root)).sum()
        return ExactPosterior(self.X, variance, length_scale, root_precision, solved, root, value)

    def differentiate(
        self, rows: Rows, theta: np.ndarray, sites: Blocks, posterior: ExactPosterior
    ) -> tuple[np.ndarray, Blocks]:
        weights, solved = posterior.root_precision, posterior.solved
        targets = rows.collect(sites)[:, 0] / weights
        inverse = linalg.lapack.dlauum(posterior.root)[0].T  # the lower triangle of B⁻¹
        diagonal = np.diag(inverse)
        in_variance = (solved @ (targets - solved) - len(solved) + diagonal.sum()) / 2
        in_scale = 0.0
        for part in chunks(len(solved), 256):
            distances = self.distances[part, : part.stop]
            slope = _weighted_kernel(
                distances, posterior.variance, posterior.length_scale, weights[part]
            )
            slope = np.tril(slope * distances * weights[: part.stop], part.start)
            in_scale += solved[part] @ slope @ solved[: part.stop]
            in_scale -= np.einsum("ij,ij->", inverse[part, : part.stop], slope)
        moments = np.column_stack([(targets - solved) / weights, (1 - diagonal) / weights**2])
        return np.array([in_variance, in_scale / posterior.length_scale**2]), rows.place(moments)


def _weighted_kernel(
    squared_distances: np.ndarray, variance: float, length_scale: float, row_weights: np.ndarray
) -> np.ndarray:
    kernel = squared_distances * (-0.5 / length_scale**2)
    np.exp(kernel, out=kernel)
    kernel *= (variance * row_weights)[:, None]
    return kernel


def _moments(posterior: ExactPosterior, X: Any) -> tuple[Sums, np.ndarray]:
    moments = np.empty((X.shape[0], 2))
    for rows in chunks(X.shape[0]):
        distances = euclidean_distances(posterior.X, X[rows].astype(np.float64), squared=True)
        kernel = _weighted_kernel(
            distances, posterior.variance, posterior.length_scale, posterior.root_precision
        )
        moments[rows, 0] = posterior.solved @ kernel
        moments[rows, 1] = np.maximum(
            posterior.variance - squared_lengths(posterior.root, kernel), 0
        )
    return (), moments
