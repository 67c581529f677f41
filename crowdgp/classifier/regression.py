"""Least-squares Gaussian-process classification (Rasmussen and Williams, section 6.5).

All classes share one factorisation, and leave-one-out predictions come in closed form.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg, optimize
from scipy.linalg import lapack

from crowdgp.classifier.basis import Basis
from crowdgp.classifier.evidence import Moments, maximise_evidence, needless_parts
from crowdgp.classifier.trees import Trees
from crowdgp.classifier.views import constant_columns, dense_columns
from crowdgp.classifier.wide import WideRidge, product
from crowdgp.compute.linalg import squared_lengths
from crowdgp.compute.rows import Blocks, Matrix, Rows, chunks, padded
from crowdgp.compute.sums import Sums

MIN_GAIN = 1e-3  # nats an item, for a part of the kernel to stay
MIN_OF_CLASS = 50
SAMPLE_ROWS = 5000
TREE_CELLS = 2_000_000  # rows x columns of the sample that the trees are grown on
TRIAL_INDUCING = 300


@dataclass(frozen=True)
class Regression:
    """The posterior mean function."""

    basis: Basis
    weights: np.ndarray  # on the raw features
    wide_weights: np.ndarray | None = None  # on the columns of X

    def scores(self, rows: Rows) -> Blocks:
        return rows.map(self._chunk_scores)

    def _chunk_scores(self, X: Matrix) -> np.ndarray:
        scores = (self.basis.raw(padded(X)).T @ self.weights)[: X.shape[0]]
        return scores if self.wide_weights is None else scores + product(X, self.wide_weights)


class LeaveOneOutGP:
    """Learns the kernel once; each later set of items x classes targets is cheaper."""

    def __init__(
        self, rows: Rows, order: np.ndarray, used: np.ndarray, targets: Blocks, n_inducing: int
    ) -> None:
        self.rows, self.used, self.n_used = rows, rows.place(used), int(used.sum())
        self.basis = _learn_basis(rows, order[used[order]], self.used, targets, n_inducing)
        step = partial(_gram, self.basis, self._means(targets))
        moments = Moments(*rows.add_up(step, rows.X, self.used, targets))
        self.root = maximise_evidence(moments, self.basis.sizes).root
        self.wide = None if self.basis.n_linear else WideRidge(rows, order, used)
        self._first_targets, self._first_linear, self._leverage = targets, moments.linear, Blocks()

    def fit(self, targets: Blocks) -> tuple[Regression, Blocks]:
        """The function fitted to all the items, and each item's score from the others."""
        means = self._means(targets)
        regression, scores = self._fit_basis(targets, means)
        if self.wide is None:
            return regression, scores
        rows = self.rows
        centred = rows.apply(partial(_centred, means), self.used, targets)
        wide_weights, intercepts, wide_scores = self.wide.fit(centred, len(means))
        # Stacking (Breiman 1996): the sum of the two that best predicts the left-out items.
        sums = rows.add_up(partial(_overlaps, means), self.used, scores, wide_scores, centred)
        share, wide_share = _nonnegative_least_squares(*sums)
        weights = share * regression.weights
        weights[-1] += (1 - share) * means + wide_share * intercepts
        scores = rows.apply(partial(_stacked, means, share, wide_share), scores, wide_scores)
        return Regression(self.basis, weights, wide_share * wide_weights), scores

    def _fit_basis(self, targets: Blocks, means: np.ndarray) -> tuple[Regression, Blocks]:
        rows, linear = self.rows, self._first_linear
        if targets is not self._first_targets:
            step = partial(_products, self.basis, means)
            linear = self.basis.whiten(rows.add_up(step, rows.X, self.used, targets)[0])
        weights = self.root @ (self.root.T @ linear)
        weights[-1] += means
        regression = Regression(self.basis, self.basis.for_raw(weights))
        if self._leverage:
            fitted = regression.scores(rows)
        else:
            root = self.basis.for_raw(self.root)
            fitted = rows.map(partial(_scores_and_leverage, regression, root))
            self._leverage = rows.apply(_leverage, fitted, self.used)
        return regression, rows.apply(_left_out, fitted, self._leverage, targets)

    def _means(self, targets: Blocks) -> np.ndarray:
        return self.rows.add_up(_total, self.used, targets)[0] / self.n_used


def _learn_basis(
    rows: Rows, order: np.ndarray, used: Blocks, targets: Blocks, n_inducing: int
) -> Basis:
    """The parts of the kernel that earn their place on a sample, before all the rows pay."""
    head = max(SAMPLE_ROWS, n_inducing)
    chosen = order[: max(TREE_CELLS // rows.n_features, 2 * head)]
    sample, aims = rows.take(chosen), rows.pick(targets, chosen)
    constant = constant_columns(rows, used, sample[:head])
    basis = Basis.learn(sample[:head], aims[:head], n_inducing, constant)
    n_trial = min(SAMPLE_ROWS, -(-len(chosen) // 2))
    # The sample speaks for the rest only if it has enough of each class.
    rarest = np.bincount(aims[:n_trial].argmax(axis=1), minlength=aims.shape[1]).min()
    costly = ["smooth", "additive"] if len(order) > SAMPLE_ROWS and rarest >= MIN_OF_CLASS else []
    fees = dict.fromkeys(costly, MIN_GAIN * n_trial)
    if basis.n_linear and len(chosen) > n_trial:
        # Trees flatter the items that chose their splits, and so would those items' left-out
        # scores. They are tried on other items, where they must gain more than they flatter.
        basis = _with_trees(basis, sample[n_trial:], aims[n_trial:])
        alone = basis.without("smooth", "linear", "additive")
        unseen, seen = (
            maximise_evidence(_moments(alone, sample[part], aims[part]), alone.sizes).log_evidence
            for part in (slice(n_trial), slice(n_trial, 2 * n_trial))
        )
        # That gap is noisy, so it counts as at least the nats that name the splits.
        named = basis.trees.description_length(basis.n_linear) * n_trial / len(chosen[n_trial:])
        fees["trees"] = MIN_GAIN * n_trial + max(seen - unseen, named)
    trial = replace(basis, inducing=basis.inducing[:, :TRIAL_INDUCING])
    moments = _moments(trial, sample[:n_trial], aims[:n_trial])
    basis = basis.without(*needless_parts(moments, trial.sizes, fees))
    if len(basis.trees.columns) and len(chosen) < 10 * n_trial:  # the trial's items matter
        basis = _with_trees(basis, sample, aims)
    return basis


def _with_trees(basis: Basis, X: Matrix, targets: np.ndarray) -> Basis:
    columns = basis.view.columns
    trees = Trees.grow(dense_columns(X, columns), targets)
    return replace(basis, trees=replace(trees, columns=columns[trees.columns]))


def _moments(basis: Basis, X: Matrix, targets: np.ndarray) -> Moments:
    everyone = np.ones(len(targets), dtype=bool)
    return Moments(*_gram(basis, targets.mean(axis=0), X, everyone, targets))


def _total(used: np.ndarray, targets: np.ndarray) -> Sums:
    return (targets[used].sum(axis=0),)


def _centred(means: np.ndarray, used: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return ((targets - means) * used[:, None]).astype(np.float32, order="C")


def _gram(
    basis: Basis, means: np.ndarray, X: Matrix, used: np.ndarray, targets: np.ndarray
) -> Sums:
    """The fields of `Moments`."""
    size, centred = len(basis), _centred(means, used, targets)
    gram, linear = np.zeros(size * (size + 1) // 2), np.zeros((size, len(means)))
    for rows in chunks(X.shape[0]):
        features = basis.whiten(basis.raw(X[rows]))
        features[:, ~used[rows]] = 0
        gram += lapack.strttp((features @ features.T).T)[0]
        linear += features @ centred[rows]
        del features  # before the next chunk's are made
    return gram, linear, (centred**2).sum(dtype=np.float64), used.sum()


def _products(
    basis: Basis, means: np.ndarray, X: Matrix, used: np.ndarray, targets: np.ndarray
) -> Sums:
    total, centred = np.zeros((len(basis), len(means))), _centred(means, used, targets)
    for rows in chunks(X.shape[0]):
        total += basis.raw(X[rows]) @ centred[rows]
    return (total,)


def _scores_and_leverage(regression: Regression, root: np.ndarray, X: Matrix) -> np.ndarray:
    raw = regression.basis.raw(X)
    return np.column_stack([raw.T @ regression.weights, squared_lengths(root, raw)])


def _leverage(fitted: np.ndarray, used: np.ndarray) -> np.ndarray:
    return (np.minimum(fitted[:, -1], 0.999) * used)[:, None]


def _left_out(fitted: np.ndarray, leverage: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return (fitted[:, : targets.shape[1]] - leverage * targets) / (1 - leverage)


def _overlaps(
    means: np.ndarray, used: np.ndarray, scores: np.ndarray, wide: np.ndarray, centred: np.ndarray
) -> Sums:
    both = np.stack([(scores - means)[used].ravel(), wide[used].ravel()])
    return both @ both.T, both @ centred[used].ravel()


def _stacked(
    means: np.ndarray, share: float, wide_share: float, scores: np.ndarray, wide: np.ndarray
) -> np.ndarray:
    return means + share * (scores - means) + wide_share * wide


def _nonnegative_least_squares(gram: np.ndarray, linear: np.ndarray) -> np.ndarray:
    upper = linalg.cholesky(gram + 1e-6 * np.eye(len(gram)))
    return optimize.nnls(upper, np.linalg.solve(upper.T, linear))[0]
