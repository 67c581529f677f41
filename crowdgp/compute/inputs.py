"""Features on a common scale, with sparse rows kept sparse."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from crowdgp.compute.rows import Matrix


@dataclass(frozen=True)
class Inputs:
    """Centres and scales X, which keeps float32 phases accurate whatever its offset and units."""

    centre: np.ndarray
    scale: float
    divisors: np.ndarray | float = 1.0  # for each column, besides the scale; infinity ignores it

    @classmethod
    def of(cls, sample: Matrix, scale: float | None = None) -> "Inputs":
        """Scaled by the root mean square distance between rows, unless a scale is given."""
        centre, variance = column_moments(sample)
        return cls(centre, scale or float(np.sqrt(2 * variance.sum())) or 1.0)

    @property
    def units(self) -> np.ndarray:
        return np.full(len(self.centre), self.scale) * self.divisors

    def __call__(self, X: Matrix) -> "ScaledRows":
        if sparse.issparse(X):
            offset = (self.centre / self.units).astype(np.float32)
            return ScaledRows((X / self.units).astype(np.float32), offset)
        values = X.astype(np.float64, order="C")
        values -= self.centre
        values *= 1 / self.units
        return ScaledRows(values.astype(np.float32), None)


@dataclass(frozen=True)
class ScaledRows:
    """The rows `values - offset`. The offset is kept apart so that sparse rows stay sparse."""

    values: Matrix
    offset: np.ndarray | None

    def project(self, directions: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Items x directions inner products, stored by columns."""
        phases = None if out is None else out.T
        if self.offset is None:
            return np.matmul(directions, self.values.T, out=phases).T
        shifts = (directions @ self.offset)[:, None]
        return np.subtract(directions @ self.values.T, shifts, out=phases, order="C").T

    def pull_back(self, gradient: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The gradient in the directions, from the gradient in `project`'s weighted rows."""
        total = gradient.T @ (self.values * weights[:, None])
        return total if self.offset is None else total - np.outer(weights @ gradient, self.offset)


def column_moments(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance, in float64."""
    if isinstance(X, np.ndarray):
        return X.mean(axis=0, dtype=np.float64), X.var(axis=0, dtype=np.float64)
    X = X.astype(np.float64)
    mean = X.mean(axis=0)
    return mean, np.maximum((X * X).mean(axis=0) - mean**2, 0)


def distances_in(units: np.ndarray | float, X: Matrix, points: Matrix) -> np.ndarray:
    """`squared_distances` in float64, with each column in its own unit. Dense points are measured
    from the first, lest an offset swamp the differences."""
    origin = points[0].astype(np.float64) if isinstance(points, np.ndarray) else 0
    factors = np.ones(X.shape[1]) / units
    return squared_distances((X - origin) * factors, (points - origin) * factors)


def squared_distances(X: Matrix, points: Matrix) -> np.ndarray:
    """Items x points."""
    squares = safe_sparse_dot(-2 * X, points.T, dense_output=True)
    squares += row_norms(X, squared=True)[:, None]
    squares += row_norms(points, squared=True)
    return np.maximum(squares, 0, out=squares)
