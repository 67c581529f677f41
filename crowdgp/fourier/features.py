"""Products with one block's Fourier features Φ, made in float32 a chunk at a time and never kept.

Φ lacks eq. (5)'s factor here, which the caller's small matrices take instead.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crowdgp.compute.inputs import Inputs, ScaledRows
from crowdgp.compute.linalg import squared_lengths
from crowdgp.compute.rows import Matrix, chunks, padded
from crowdgp.compute.sums import Sums
from crowdgp.fourier.equations import fourier_features, phase_gradient

CHUNK_ROWS = 2048


@dataclass(frozen=True)
class FourierFeatures:
    inputs: Inputs
    frequencies: np.ndarray  # float32, D_f x features

    def moments(self, mean: np.ndarray, root: np.ndarray, X: Matrix) -> np.ndarray:
        """E[f] = φᵀμ and Var[f] = φᵀΣφ, where Σ = root @ root.T."""
        moments = np.empty((X.shape[0], 2))
        for rows in chunks(X.shape[0]):
            phi = fourier_features(self.inputs(padded(X[rows])).project(self.frequencies))
            both = np.column_stack([phi @ mean, squared_lengths(root, phi.T)])
            moments[rows] = both[: rows.stop - rows.start]
        return moments

    def statistics(self, X: Matrix, sites: np.ndarray) -> Sums:
        """2ΦᵀΛΦ, as one symmetric product, and Φᵀv.

        At a long length-scale every cosine is nearly 1, and float32 sums of their products would
        lose the differences that the fit lives on. So they are summed about a centre, which is
        put back in float64.
        """
        half = len(self.frequencies)
        gram, linear = np.zeros((2 * half, 2 * half)), np.zeros((2, 2 * half))
        weight = to_float32(np.sqrt(2 * sites[:, 1]))
        targets = np.stack([to_float32(sites[:, 0] / weight), weight])
        square = np.empty_like(gram, dtype=np.float32)
        for rows, _, phi in self._by_chunk(X):
            if rows.start == 0:
                centre = phi[:64, :half].mean(axis=0)
            phi[:, :half] -= centre
            phi *= weight[rows, None]
            gram += np.matmul(phi.T, phi, out=square)
            linear += [target.dot(phi) for target in targets[:, rows]]  # @ would hold the GIL
        shift, (total_v, total_weight) = centre.astype(float), targets @ weight.astype(float)
        linear[:, :half] += np.outer([total_v, total_weight / 2], shift)
        cross = np.outer(shift, linear[1])
        gram[:half] += cross
        gram[:, :half] += cross.T
        return gram, linear[0]

    def gradient_and_moments(
        self, weights: np.ndarray, X: Matrix, sites: np.ndarray
    ) -> tuple[Sums, np.ndarray]:
        """Half of eq. (17) has the gradient -2Λ(ΦΣ + rμᵀ) in Φ, with r = Φμ - v/2λ.

        That is one product, [Φ, r] [Σ, μ]ᵀ, where `weights` is [Σ, μ]. It may instead be [B, μ],
        for a narrow B with BBᵀ in place of Σ.
        """
        total, moments = np.zeros(self.frequencies.shape), np.empty((X.shape[0], 2))
        mu, narrow = weights[:, -1].copy(), weights.shape[1] <= len(weights)
        target, weight = to_float32(sites[:, 0] / (2 * sites[:, 1])), to_float32(-2 * sites[:, 1])
        parts = zip(self._by_chunk(X, spare=1), _buffers(X.shape[0], len(mu)), strict=True)
        for (rows, scaled, wide), (_, product) in parts:
            phi = wide[:, :-1]
            mean = phi @ mu
            left = (weights.T @ phi.T).T if narrow else wide
            left[:, -1] = residual = mean - target[rows]
            np.matmul(weights, left.T, out=product.T)
            if narrow:
                variance = np.einsum("ij,ij->i", left[:, :-1], left[:, :-1])
            else:
                variance = np.einsum("ij,ij->i", product, phi) - residual * mean
            moments[rows, 0], moments[rows, 1] = mean, np.maximum(variance, 0)
            total += scaled.pull_back(phase_gradient(product, phi), weight[rows])
        return (total,), moments

    def means(self, mean: np.ndarray, X: Matrix) -> np.ndarray:
        """`moments` where Σ = 0."""
        f = np.concatenate([phi @ mean for _, _, phi in self._by_chunk(X)])
        return np.column_stack([f, np.zeros(len(f))])

    def transposed_times(self, X: Matrix, values: np.ndarray) -> Sums:
        """Φᵀv."""
        parts = [to_float32(values[rows]).dot(phi) for rows, _, phi in self._by_chunk(X)]
        return (np.sum(parts, axis=0, dtype=float),)

    def _by_chunk(
        self, X: Matrix, spare: int = 0
    ) -> Iterator[tuple[slice, ScaledRows, np.ndarray]]:
        """Each chunk's rows, its inputs, and its Φ followed by `spare` empty columns."""
        half = len(self.frequencies)
        for rows, wide in _buffers(X.shape[0], 2 * half + spare):
            scaled, phi = self.inputs(X[rows]), wide[:, : 2 * half]
            fourier_features(scaled.project(self.frequencies, out=phi[:, half:]), out=phi)
            yield rows, scaled, wide


def to_float32(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)


def _buffers(n_rows: int, width: int) -> Iterator[tuple[slice, np.ndarray]]:
    """The same memory for each chunk in turn. Dask's workers hand freed memory straight back to
    the system, and faulting it in again would take longer than the arithmetic."""
    memory = np.empty(min(n_rows, CHUNK_ROWS) * width, dtype=np.float32)
    for rows in chunks(n_rows, CHUNK_ROWS):
        yield rows, memory[: (rows.stop - rows.start) * width].reshape(width, -1).T
