"""Fourier features, eqs. (5) and (6), in float32 and with a column for each item."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Inputs:
    """Centres and scales X, which keeps float32 phases accurate whatever its offset and units."""

    centre: np.ndarray
    scale: float

    @classmethod
    def of(cls, sample: Any, scale: float | None = None) -> "Inputs":
        """Scaled by the root mean square distance between rows, unless a scale is given."""
        centre, variance = column_moments(sample)
        return cls(centre, scale or float(np.sqrt(2 * variance.sum())) or 1.0)

    def __call__(self, X: Any) -> "Chunk":
        if sparse.issparse(X):
            offset = (self.centre / self.scale).astype(np.float32)
            return Chunk((X / self.scale).astype(np.float32), offset)
        return Chunk(((X - self.centre) / self.scale).astype(np.float32), None)


@dataclass(frozen=True)
class Chunk:
    """The rows `values - offset`. The offset is kept apart so that sparse rows stay sparse."""

    values: Any
    offset: np.ndarray | None

    def project(self, directions: np.ndarray) -> np.ndarray:
        """Directions x items: each row's inner product with each direction."""
        products = directions @ self.values.T
        return products if self.offset is None else products - (directions @ self.offset)[:, None]

    def pull_back(self, gradient: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The gradient in the directions, from the gradient in `project`'s weighted result."""
        total = gradient @ (self.values * weights[:, None])
        return total if self.offset is None else total - np.outer(gradient @ weights, self.offset)


def waves(phases: np.ndarray, spare_rows: int = 0) -> np.ndarray:
    """Cosines above sines. Eq. (5)'s factor D_f^(-1/2) is left for the small matrices to take."""
    half = len(phases)
    out = np.empty((2 * half + spare_rows, phases.shape[1]), dtype=np.float32)
    np.cos(phases, out=out[:half])
    np.sin(phases, out=out[half : 2 * half])
    return out


def phase_gradient(gradient: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The chain rule through `waves`. Overwrites `gradient`."""
    half = len(gradient) // 2
    gradient[half:] *= features[:half]
    gradient[:half] *= features[half : 2 * half]
    gradient[half:] -= gradient[:half]
    return gradient[half:]


def column_moments(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance, in float64."""
    if not sparse.issparse(X):
        return X.mean(axis=0, dtype=np.float64), X.var(axis=0, dtype=np.float64)
    X = X.astype(np.float64)
    mean = X.mean(axis=0)
    return mean, np.maximum(X.power(2).mean(axis=0) - mean**2, 0)


def squared_lengths(upper: np.ndarray, features: np.ndarray) -> np.ndarray:
    """|Uᵀφ|² for each column φ, skipping the zero half of the upper triangular U."""
    total = np.zeros(features.shape[1])
    for start in range(0, len(upper), 128):
        stop = start + 128
        part = upper[:stop, start:stop].T @ features[:stop]
        total += np.einsum("ij,ij->j", part, part)
    return total
