"""Products with one block's Fourier features Φ, made in float32 a chunk at a time and never kept.

Unless it says otherwise, Φ lacks eq. (5)'s factor here, which the caller's small matrices take.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crowdgp.compute.inputs import Inputs
from crowdgp.compute.rows import Matrix, chunks
from crowdgp.compute.sums import Sums
from crowdgp.fourier.equations import fourier_features, phase_gradient

CHUNK_ROWS = 2048


@dataclass(frozen=True)
class FourierFeatures:
    inputs: Inputs
    frequencies: np.ndarray  # float32, D_f x features

    def statistics(self, X: Matrix, sites: np.ndarray) -> Sums:
        """2ΦᵀΛΦ, as one symmetric product, and Φᵀv.

        At a long length-scale every cosine is nearly 1, and float32 sums of their products would
        lose the differences that the fit lives on. So they are summed about a centre, which is
        put back in float64.
        """
        half = len(self.frequencies)
        weight = np.sqrt(2 * sites[:, -1]).astype(np.float32)
        targets = np.stack([*(sites[:, :-1].T / weight).astype(np.float32), weight])
        gram = np.zeros((2 * half, 2 * half))
        linear = np.zeros((len(targets), 2 * half))
        square = np.empty_like(gram, dtype=np.float32)
        for rows, _, phi in self._by_chunk(X):
            if rows.start == 0:
                centre = phi[:64, :half].mean(axis=0)
            phi[:, :half] -= centre
            phi *= weight[rows, None]
            gram += np.matmul(phi.T, phi, out=square)
            linear += [target.dot(phi) for target in targets[:, rows]]  # @ would hold the GIL
        shift = centre.astype(float)
        totals = targets @ weight.astype(float)
        totals[-1] /= 2  # `cross` is added twice
        linear[:, :half] += np.outer(totals, shift)
        cross = np.outer(shift, linear[-1])
        gram[:half] += cross
        gram[:, :half] += cross.T
        return gram, linear[:-1].T

    def gradient_and_moments(self, weights: np.ndarray, X: Matrix, sites: np.ndarray) -> tuple:
        """With K functions, half of eq. (17) has the gradient -2Λ(KΦΣ + rμᵀ) in Φ, where
        r = Φμ - v/2λ.

        That is one product, [Φ, r] [KΣ, μ]ᵀ, where `weights` is [KΣ, μ]. It may instead be [B, μ],
        for a narrow B with BBᵀ in place of KΣ. Any `variance_weight` is part of Σ here.
        """
        n_functions = sites.shape[1] - 1
        mu = weights[:, -n_functions:].copy()
        narrow = weights.shape[1] - n_functions < len(weights)
        target = (sites[:, :-1] / (2 * sites[:, -1:])).astype(np.float32)
        weight = (-2 * sites[:, -1]).astype(np.float32)
        total = np.zeros(self.frequencies.shape)
        moments = np.empty(sites.shape)
        parts = zip(self._by_chunk(X, n_functions), _buffers(X.shape[0], len(mu)), strict=True)
        for (rows, scaled, wide), (_, product) in parts:
            phi = wide[:, :-n_functions]
            mean = phi @ mu
            residual = mean - target[rows]
            left = (weights.T @ phi.T).T if narrow else wide
            left[:, -n_functions:] = residual
            np.matmul(weights, left.T, out=product.T)
            if narrow:
                probed = left[:, :-n_functions]
                spread = np.einsum("ij,ij->i", probed, probed)
            else:
                spread = np.einsum("ij,ij->i", product, phi) - (residual * mean).sum(axis=1)
            moments[rows, :-1] = mean
            moments[rows, -1] = np.maximum(spread, 0) / n_functions
            total += scaled.pull_back(phase_gradient(product, phi), weight[rows])
        return (total,), moments

    def means(self, mean: np.ndarray, X: Matrix) -> np.ndarray:
        """`moments` where Σ = 0, with eq. (5)'s factor."""
        mean = (mean * len(self.frequencies) ** -0.5).astype(np.float32)
        f = np.concatenate([phi @ mean for _, _, phi in self._by_chunk(X)])
        return np.column_stack([f, np.zeros(len(f))])

    def transposed_times(self, X: Matrix, values: np.ndarray) -> Sums:
        """Φᵀv, with eq. (5)'s factor."""
        parts = [values[rows].astype(np.float32).T.dot(phi) for rows, _, phi in self._by_chunk(X)]
        return (np.sum(parts, axis=0, dtype=float).T * len(self.frequencies) ** -0.5,)

    def _by_chunk(self, X: Matrix, spare: int = 0) -> Iterator[tuple]:
        """Each chunk's rows, its inputs, and its Φ followed by `spare` empty columns."""
        half = len(self.frequencies)
        for rows, wide in _buffers(X.shape[0], 2 * half + spare):
            scaled = self.inputs(X[rows])
            phi = wide[:, : 2 * half]
            fourier_features(scaled.project(self.frequencies, out=phi[:, half:]), out=phi)
            yield rows, scaled, wide


def _buffers(n_rows: int, width: int) -> Iterator[tuple[slice, np.ndarray]]:
    """The same memory for each chunk in turn. Dask's workers hand freed memory straight back to
    the system, and faulting it in again would take longer than the arithmetic."""
    memory = np.empty(min(n_rows, CHUNK_ROWS) * width, dtype=np.float32)
    for rows in chunks(n_rows, CHUNK_ROWS):
        yield rows, memory[: (rows.stop - rows.start) * width].reshape(width, -1).T
