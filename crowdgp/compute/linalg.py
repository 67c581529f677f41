"""Triangular factors, and products that skip their zero half."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

TRIANGLE_STEP = 128


def inverse_root(precision: np.ndarray) -> np.ndarray:
    """The upper triangular U with U Uᵀ = precision⁻¹. Overwrites `precision`, of which it
    reads the lower triangle."""
    upper = linalg.cholesky(precision.T, overwrite_a=True, check_finite=False)
    return linalg.lapack.dtrtri(upper, overwrite_c=True)[0]


def squared_lengths(upper: np.ndarray, features: np.ndarray) -> np.ndarray:
    """|Uᵀφ|² for each column φ."""
    total = np.zeros(features.shape[1])
    for _, part in triangular_product(upper, features):
        total += np.einsum("ij,ij->j", part, part)
    return total


def triangular_product(upper: np.ndarray, features: np.ndarray) -> Iterator[tuple]:
    """Bands of rows of UᵀΦ, skipping U's zero half. Last first, so each may overwrite Φ's."""
    for start in reversed(range(0, len(upper), TRIANGLE_STEP)):
        band = slice(start, min(start + TRIANGLE_STEP, len(upper)))
        yield band, upper[: band.stop, band].T @ features[: band.stop]
