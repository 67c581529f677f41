"""The linear kernel on very many columns, in time and memory that follow the non-zeros.

Ridge regression by conjugate gradients. Leaving one item out has no closed form here, so the
items are left out by folds, which are solved side by side.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from crowdgp.compute.rows import Blocks, Matrix, Rows, chunks
from crowdgp.compute.sums import Sums

N_FOLDS = 5
PENALTIES = 8.0 / 4 ** np.arange(8)  # in mean squared lengths of a centred row
PENALTY_ROWS = 5000  # it is a ratio of variances, so a sample can choose it
TOLERANCE = 0.03  # of the first residual
MAX_STEPS = 20
MAX_UNEVENNESS = 10.0  # between a column's typical entry and the median column's
BATCH_WEIGHTS = 5_000_000  # the most that are solved for at once, unless one fold has more


class WideRidge:
    """Learns the penalty from the first targets, by the error on the items that are left out."""

    def __init__(self, rows: Rows, order: np.ndarray, used: np.ndarray) -> None:
        self.order, folds = order[used[order]], np.full(rows.n_rows, -1)
        folds[self.order] = np.arange(len(self.order)) % N_FOLDS
        self.rows, self.folds = rows, rows.place(folds)
        self.penalty: float | None = None
        totals = rows.add_up(_column_totals, rows.X, self.folds)
        self.scaling = _Scaling.of(*(total / used.sum() for total in totals))

    def fit(self, centred: Blocks, n_classes: int) -> tuple[np.ndarray, np.ndarray, Blocks]:
        """Weights and intercepts for new items, and each item's score from the other folds.

        A last fit leaves out no fold. It also scores the items that are not used.
        """
        rows, scores = self.rows, Blocks()
        if n_classes == 2:  # the second class's targets are minus the first's
            weights, intercepts, scores = self.fit(rows.apply(_first_column, centred), 1)
            return _mirrored(weights), _mirrored(intercepts), rows.apply(_mirrored, scores)
        if self.penalty is None and len(self.order) > PENALTY_ROWS:
            sample, every = self.order[:PENALTY_ROWS], np.arange(PENALTY_ROWS)
            trial = WideRidge(rows.like(rows.take(sample)), every, every >= 0)
            trial.fit(trial.rows.place(rows.pick(centred, sample)), n_classes)
            self.penalty = trial.penalty
        size = max(BATCH_WEIGHTS // (rows.n_features * n_classes), 1)
        for batch in chunks(N_FOLDS + 1, size):
            left_out = np.array([*range(N_FOLDS), -1])[batch]
            weights, part = self._solve(left_out, centred)
            scores = rows.apply(np.add, scores, part) if scores else part
        return *self.scaling.for_raw(weights[:, -n_classes:]), scores

    def _solve(self, left_out: np.ndarray, centred: Blocks) -> tuple[np.ndarray, Blocks]:
        """Lowers the penalty, each time from the last solution, while the error falls."""
        rows, scaling = self.rows, self.scaling
        step = partial(_right_side, left_out)
        goal = scaling.pull_back(*rows.add_up(step, rows.X, self.folds, centred))
        weights, least = np.zeros_like(goal), np.inf
        for penalty in PENALTIES if self.penalty is None else [self.penalty]:
            tried = self._conjugate_gradients(left_out, penalty, goal, weights.copy())
            step = partial(_held_out, left_out, *scaling.for_raw(tried))
            (error,), tried_scores = rows.sweep(step, rows.X, self.folds, centred)
            if error >= least:
                break
            weights, scores, least, self.penalty = tried, tried_scores, error, penalty
        return weights, scores

    def _conjugate_gradients(
        self, left_out: np.ndarray, penalty: float, goal: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Solves (ΦᵀΦ + penalty I) weights = goal, for each fold and class."""

        def times(vectors: np.ndarray) -> np.ndarray:
            step = partial(_gram_times, left_out, *self.scaling.for_raw(vectors))
            sums = self.rows.add_up(step, self.rows.X, self.folds)
            return self.scaling.pull_back(*sums) + penalty * vectors

        # Jacobi's preconditioner. Without it, common terms need more steps as the items grow.
        inverse = 1 / (len(self.order) * self.scaling.variance + penalty)
        residual = goal - times(weights) if weights.any() else goal.copy()
        direction = inverse * residual
        length = _dots(residual, direction)
        enough = TOLERANCE**2 * np.vdot(goal, inverse * goal)
        for _ in range(MAX_STEPS):
            if length.sum() <= enough:
                break
            image = times(direction)
            stride = length / _dots(direction, image).clip(1e-300)
            weights += stride * direction
            residual -= stride * image
            eased = np.multiply(inverse, residual, out=image)
            length, before = _dots(residual, eased), length
            direction *= length / before.clip(1e-300)
            direction += eased
        return weights


@dataclass(frozen=True)
class _Scaling:
    """Φ = (X - centre) * factor, applied to the weights so that X stays as it is."""

    centre: np.ndarray
    factor: np.ndarray  # columns x 1
    variance: np.ndarray  # columns x 1, of Φ; they sum to one

    @classmethod
    def of(cls, filled: np.ndarray, mean: np.ndarray, square: np.ndarray) -> "_Scaling":
        """Columns keep their weights, such as TF-IDF's, unless one is in quite other units."""
        variance, factor = square - mean**2, np.zeros(len(mean))
        varies = variance > 1e-12 * square
        if varies.any():
            entry = np.sqrt(variance[varies] / filled[varies])
            limits = np.median(entry) * np.array([1 / MAX_UNEVENNESS, MAX_UNEVENNESS])
            factor[varies] = entry.clip(*limits) / entry
            factor /= np.sqrt(variance @ factor**2)
        return cls(mean, factor[:, None], (variance * factor**2)[:, None])

    def for_raw(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raw = weights * self.factor
        return raw, -self.centre @ raw

    def pull_back(self, products: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Φᵀv, from Xᵀv and the sum of v."""
        return (products - np.outer(self.centre, totals)) * self.factor


def _first_column(values: np.ndarray) -> np.ndarray:
    return values[:, :1]


def _mirrored(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values, -values], axis=-1)


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)


def product(X: Matrix, weights: np.ndarray) -> np.ndarray:
    """X @ weights. A dense X is widened to float64 a chunk at a time."""
    if sparse.issparse(X):
        return X @ weights
    return np.concatenate([X[rows] @ weights for rows in chunks(len(X))])


def _transposed_product(X: Matrix, values: np.ndarray) -> Sums:
    """Xᵀv, and the sum of v."""
    if sparse.issparse(X):
        return X.T @ values, values.sum(axis=0)
    return sum(X[rows].T @ values[rows] for rows in chunks(len(X))), values.sum(axis=0)


def _column_totals(X: Matrix, folds: np.ndarray) -> Sums:
    """Each column's number of non-zeros, sum and sum of squares, over the items that are used."""
    totals = np.zeros((3, X.shape[1]))
    for rows in chunks(X.shape[0]):
        part = X[rows][folds[rows] >= 0].astype(np.float64)
        totals += [(part != 0).sum(axis=0), part.sum(axis=0), (part * part).sum(axis=0)]
    return tuple(totals)


def _taught(left_out: np.ndarray, folds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Items x (fits x classes), with zeros for the items that a fit does not learn from."""
    learnt = (folds[:, None] != left_out) & (folds[:, None] >= 0)
    return (values * learnt[:, :, None]).reshape(len(folds), -1)


def _fitted(n_fits: int, weights: np.ndarray, intercepts: np.ndarray, X: Matrix) -> np.ndarray:
    return (product(X, weights) + intercepts).reshape(X.shape[0], n_fits, -1)


def _right_side(left_out: np.ndarray, X: Matrix, folds: np.ndarray, centred: np.ndarray) -> Sums:
    return _transposed_product(X, _taught(left_out, folds, centred[:, None]))


def _gram_times(
    left_out: np.ndarray, weights: np.ndarray, intercepts: np.ndarray, X: Matrix, folds: np.ndarray
) -> Sums:
    fitted = _fitted(len(left_out), weights, intercepts, X)
    return _transposed_product(X, _taught(left_out, folds, fitted))


def _held_out(
    left_out: np.ndarray,
    weights: np.ndarray,
    intercepts: np.ndarray,
    X: Matrix,
    folds: np.ndarray,
    centred: np.ndarray,
) -> tuple[Sums, np.ndarray]:
    """The squared error, and each item's score from the fit that left its fold out."""
    held = folds[:, None] == left_out
    scores = np.einsum("if,ifk->ik", held, _fitted(len(left_out), weights, intercepts, X))
    return (((centred - scores)[folds >= 0] ** 2).sum(),), scores
