"""Fourier features, eqs. (5) and (6), in float32 and with a column for each item."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdgp.compute.inputs import Chunk, Inputs
from crowdgp.compute.rows import chunks

FOURIER_ROWS = 2048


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
