"""Ways to measure the distance between items."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from crowdgp.compute.inputs import column_moments
from crowdgp.compute.rows import Matrix, Rows, chunks
from crowdgp.compute.sums import Sums

FEW_COLUMNS = 128  # up to this many, each column may get a curve of its own
WIDE = 1024  # up to this many, a view holds all the columns
MIN_FILLED = 0.25  # beyond it, those with this share of non-zeros
MIN_COLUMNS = 256  # or else the most filled
NORMAL_SCORES = np.linspace(-3, 3, 25)


@dataclass(frozen=True)
class View:
    """Scaled columns, their normal scores, or the directions of rows, about their centre."""

    columns: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    unit_rows: bool = False
    curves: np.ndarray | None = None  # for each column, some quantiles and their normal scores

    def fitted(self, sample: Matrix, standardise: bool) -> "View":
        """Centred, and scaled so that the mean square distance between rows is one."""
        centre, variance = column_moments(self._unscaled(sample))
        own = standardise & (variance > 1e-24 * centre**2)  # a constant has no scale of its own
        scale = np.sqrt(2 * len(variance) * np.where(own, variance, variance.mean() or 1))
        return replace(self, centre=centre, scale=scale)

    def __call__(self, X: Matrix) -> np.ndarray:
        """Columns x items. The clip keeps one wild value from swamping a fit."""
        values = (self._unscaled(X) - self.centre) / self.scale
        return values.T.clip(-5, 5).astype(np.float32, order="C")

    def _unscaled(self, X: Matrix) -> np.ndarray:
        values = dense_columns(X, self.columns)
        if self.curves is not None:
            pairs = zip(values.T, self.curves, strict=True)
            return np.column_stack([np.interp(column, *curve) for column, curve in pairs])
        if self.unit_rows:
            lengths = np.linalg.norm(values.astype(np.float64), axis=1, keepdims=True)
            return values / np.maximum(lengths, 1e-30)
        return values


def candidate_views(sample: Matrix, columns: np.ndarray) -> list[View]:
    """Standardised columns, and each other view that would differ from them."""
    plain = View(columns, np.zeros(len(columns)), np.ones(len(columns)))
    standard = plain.fitted(sample, standardise=True)
    views = [standard]
    if standard.scale.max() ** 2 > 2 * standard.scale.min() ** 2:
        views.append(plain.fitted(sample, standardise=False))
    if len(columns) >= 50:  # embeddings and text
        views.append(replace(plain, unit_rows=True).fitted(sample, standardise=False))
    deviations = np.abs(standard(sample)).max() * np.sqrt(2 * len(columns))
    if len(columns) <= FEW_COLUMNS and deviations > 5:  # a long tail
        curves = np.array([_normal_curve(column) for column in dense_columns(sample, columns).T])
        views.append(replace(plain, curves=curves).fitted(sample, standardise=True))
    return views


def dense_columns(X: Matrix, columns: np.ndarray) -> np.ndarray:
    values = X[:, columns]
    return values if isinstance(values, np.ndarray) else values.toarray()


def varying_columns(rows: Rows, used: np.ndarray, sample: Matrix) -> np.ndarray:
    """Whether each column varies among the rows that are used. If none does, all count.

    Nothing can be learnt of the others, so a new item's value there must not make it look far away.
    """
    count = partial(_count_changes, sample[:1])
    (changes,) = count(sample, np.ones(sample.shape[0], dtype=bool))
    if not changes.all():  # in the sample, so all the rows must be asked
        (changes,) = rows.add_up(count, rows.X, rows.place(used))
    return (changes > 0) | ~changes.any()


def _count_changes(first: Matrix, X: Matrix, used: np.ndarray) -> Sums:
    parts = (X[rows][used[rows]] for rows in chunks(X.shape[0]))
    return (sum((part != first[np.zeros(part.shape[0], int)]).sum(axis=0) for part in parts),)


def filled_columns(sample: Matrix) -> np.ndarray:
    """Those that are worth making dense."""
    if sample.shape[1] <= WIDE:
        return np.arange(sample.shape[1])
    filled = (sample != 0).sum(axis=0) / sample.shape[0]
    return np.argsort(-filled, kind="stable")[: max((filled >= MIN_FILLED).sum(), MIN_COLUMNS)]


def _normal_curve(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Equal quantiles share the mean of their scores, so that the curve has no jump."""
    quantiles = np.quantile(values.astype(np.float64), special.ndtr(NORMAL_SCORES))
    equal = quantiles[:, None] == quantiles
    return quantiles, equal @ NORMAL_SCORES / equal.sum(axis=1)
