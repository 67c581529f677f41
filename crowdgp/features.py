"""Fourier features, eqs. (5) and (6), in float32 and with a column for each item."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from crowdgp.rows import chunks

FOURIER_ROWS = 2048
TRIANGLE_STEP = 128


class Scratch:
    """One float32 buffer for each chunk in turn. Dask's workers hand freed memory straight back
    to the system, and faulting it in again would take longer than the arithmetic."""

    def __init__(self) -> None:
        self._buffer = np.empty(0, dtype=np.float32)

    def __call__(self, height: int, width: int) -> np.ndarray:
        if len(self._buffer) < height * width:
            self._buffer = np.empty(height * (width + 1), dtype=np.float32)  # chunks differ by one
        return self._buffer[: height * width].reshape(height, width)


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
        return Chunk(((X - self.centre) / self.scale).astype(np.float32, order="C"), None)


@dataclass(frozen=True)
class Chunk:
    """The rows `values - offset`. The offset is kept apart so that sparse rows stay sparse."""

    values: Any
    offset: np.ndarray | None

    def project(self, directions: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Directions x items: each row's inner product with each direction."""
        if self.offset is None:
            return np.matmul(directions, self.values.T, out=out)
        return np.subtract(directions @ self.values.T, (directions @ self.offset)[:, None], out=out)

    def pull_back(self, gradient: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The gradient in the directions, from the gradient in `project`'s weighted result."""
        total = gradient @ (self.values * weights[:, None])
        return total if self.offset is None else total - np.outer(gradient @ weights, self.offset)


@dataclass(frozen=True)
class FourierMap:
    inputs: Inputs
    frequencies: np.ndarray  # float32

    def by_chunk(self, X: Any, kept: dict | None) -> Iterator[tuple[slice, Chunk, np.ndarray]]:
        """Each chunk's rows, inputs, and features above one spare row.

        `kept` saves them for the block's next sweep, which often has the same frequencies.
        """
        last = kept.pop("map", None) if kept else None
        half, scratch = len(self.frequencies), Scratch()
        reusable = last is not None and last.inputs is self.inputs and len(last.frequencies) == half
        current = last and reusable and np.array_equal(last.frequencies, self.frequencies)
        for rows in chunks(X.shape[0], FOURIER_ROWS):
            if kept and reusable:
                chunk, features = kept[rows.start]
            else:
                scratch = scratch if kept is None else Scratch()
                chunk = self.inputs(X[rows])
                features = scratch(2 * half + 1, rows.stop - rows.start)
            if not current:
                waves(chunk.project(self.frequencies, out=features[half:-1]), out=features)
            if kept is not None:
                kept[rows.start] = chunk, features
            yield rows, chunk, features
        if kept is not None:
            kept["map"] = self


def waves(phases: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Cosines above sines. Eq. (5)'s factor D_f^(-1/2) is left for the small matrices to take."""
    half = len(phases)
    out = np.empty((2 * half, phases.shape[1]), dtype=np.float32) if out is None else out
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
    """|Uᵀφ|² for each column φ."""
    total = np.zeros(features.shape[1])
    for _, part in triangular_product(upper, features):
        total += np.einsum("ij,ij->j", part, part)
    return total


def triangular_product(
    upper: np.ndarray, features: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Bands of rows of UᵀΦ, skipping U's zero half. Last first, so each may overwrite Φ's."""
    for start in reversed(range(0, len(upper), TRIANGLE_STEP)):
        band = slice(start, min(start + TRIANGLE_STEP, len(upper)))
        yield band, upper[: band.stop, band].T @ features[: band.stop]
