"""Least-squares Gaussian-process classification (Rasmussen and Williams, section 6.5).

All classes share one factorisation, and leave-one-out predictions come in closed form.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import optimize
from scipy.linalg import lapack

from crowdgp.classifier.basis import Basis
from crowdgp.classifier.evidence import Moments, maximise_evidence, needless_parts
from crowdgp.classifier.trees import N_BINS, Trees
from crowdgp.classifier.views import dense_columns, varying_columns
from crowdgp.classifier.wide import WideRidge
from crowdgp.compute.linalg import squared_lengths
from crowdgp.compute.rows import Matrix, Rows, chunks, padded
from crowdgp.compute.sums import Sums

MIN_GAIN = 1e-3  # nats an item, for a part of the kernel to stay
MIN_OF_CLASS = 50
GRAM_ROWS = 3072  # enough that adding up the Gram matrices costs little beside making them
SAMPLE_ROWS = 5000
TREE_CELLS = 2_000_000  # rows x columns of the sample that the trees are grown on
TRIAL_INDUCING = 300


@dataclass(frozen=True)
class Regression:
    """The posterior mean function."""

    basis: Basis
    weights: np.ndarray  # on the raw features
    wide_weights: np.ndarray | None = None  # on the columns of X

    def scores(self, rows: Rows) -> np.ndarray:
        """Items x classes, on the scale of probabilities."""
        return rows.map(self._chunk_scores)

    def _chunk_scores(self, X: Matrix) -> np.ndarray:
        scores = (self.basis.raw(padded(X)).T @ self.weights)[: X.shape[0]]
        return scores if self.wide_weights is None else scores + X @ self.wide_weights


class LeaveOneOutGP:
    """Learns the kernel once; each later set of items x classes targets is cheaper.

    `order` has the items to learn from, shuffled.
    """

    def __init__(self, rows: Rows, order: np.ndarray, targets: np.ndarray, n_inducing: int) -> None:
        self.rows = rows
        self.used = used = np.bincount(order, minlength=rows.n_rows) > 0
        self.basis = _learn_basis(rows, order, used, targets, n_inducing)
        columns = rows.X, rows.place(used), rows.place(_centre(targets, used)[1])
        moments = Moments(*rows.add_up(partial(_gram, self.basis), *columns))
        self.root = maximise_evidence(moments, self.basis.sizes).root
        self.wide = None if self.basis.n_linear else WideRidge(rows, order)
        self._first_targets, self._first_linear = targets, moments.linear
        self._leverage: np.ndarray | None = None

    def fit(self, targets: np.ndarray) -> tuple[Regression, np.ndarray]:
        """The function fitted to all the items, and each item's score from the others."""
        means, centred = _centre(targets, self.used)
        regression, scores = self._fit_basis(targets, means, centred)
        if self.wide is None:
            return regression, scores
        wide_weights, wide_scores = self.wide.fit(centred)
        # Stacking (Breiman 1996): the sum of the two that best predicts the left-out items.
        both = np.stack([scores - means, wide_scores], axis=-1)
        ridge = 1e-3 * np.eye(2)  # since a part may be nothing but rounding
        design = np.vstack([both[self.used].reshape(-1, 2), ridge])
        shares = optimize.nnls(design, np.append(centred[self.used], [0, 0]))[0]
        weights, wide_weights = shares[0] * regression.weights, shares[1] * wide_weights
        weights[-1] += (1 - shares[0]) * means - self.wide.centre @ wide_weights
        return Regression(self.basis, weights, wide_weights), means + both @ shares

    def _fit_basis(
        self, targets: np.ndarray, means: np.ndarray, centred: np.ndarray
    ) -> tuple[Regression, np.ndarray]:
        rows, linear = self.rows, self._first_linear
        if targets is not self._first_targets:
            (raw,) = rows.add_up(partial(_products, self.basis), rows.X, rows.place(centred))
            linear = self.basis.whiten(raw)
        weights = self.root @ (self.root.T @ linear)
        weights[-1] += means
        regression = Regression(self.basis, self.basis.for_raw(weights))
        if self._leverage is None:
            root = self.basis.for_raw(self.root)
            both = rows.map(partial(_scores_and_leverage, regression, root))
            fitted, self._leverage = both[:, :-1], both[:, -1:].clip(max=0.999) * self.used[:, None]
        else:
            fitted = regression.scores(rows)
        return regression, (fitted - self._leverage * targets) / (1 - self._leverage)


def _learn_basis(
    rows: Rows, order: np.ndarray, used: np.ndarray, targets: np.ndarray, n_inducing: int
) -> Basis:
    """The parts of the kernel that earn their place on a sample, before all the rows pay."""
    head = max(SAMPLE_ROWS, n_inducing)
    chosen = order[: max(TREE_CELLS // rows.n_features, 2 * head)]
    sample, aims = rows.take(chosen), targets[chosen]
    varying = varying_columns(rows, used, sample[:head])
    basis = Basis.learn(sample[:head], aims[:head], n_inducing, varying)
    n_trial = min(SAMPLE_ROWS, -(-len(chosen) // 2))
    # The sample speaks for the rest only if it has enough of each class.
    rarest = np.bincount(aims[:n_trial].argmax(axis=1), minlength=aims.shape[1]).min()
    costly = ["smooth", "additive"] if len(order) > SAMPLE_ROWS and rarest >= MIN_OF_CLASS else []
    fees = dict.fromkeys(costly, MIN_GAIN * n_trial)
    if basis.n_linear and len(chosen) > n_trial:
        # Trees flatter the items that chose their splits, and so would those items' left-out
        # scores. They are tried on other items, where they must gain more than they flatter.
        basis = _with_trees(basis, sample[n_trial:], rest := aims[n_trial:])
        alone = basis.without("smooth", "linear", "additive")
        unseen, seen = (
            maximise_evidence(_moments(alone, sample[part], aims[part]), alone.sizes).log_evidence
            for part in (slice(n_trial), slice(n_trial, 2 * n_trial))
        )
        # That gap is noisy, so it counts as at least the nats that name the splits.
        named = len(basis.trees.columns) * np.log(basis.n_linear * N_BINS) * n_trial / len(rest)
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


def _centre(targets: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means of the items that are used, and the targets less those, or 0 if not used."""
    means = used @ targets / used.sum()
    return means, ((targets - means) * used[:, None]).astype(np.float32, order="C")


def _moments(basis: Basis, X: Matrix, targets: np.ndarray) -> Moments:
    everyone = np.ones(len(targets), dtype=bool)
    return Moments(*_gram(basis, X, everyone, _centre(targets, everyone)[1]))


def _gram(basis: Basis, X: Matrix, used: np.ndarray, centred: np.ndarray) -> Sums:
    """The fields of `Moments`."""
    size = len(basis)
    gram, linear = np.zeros(size * (size + 1) // 2), np.zeros((size, centred.shape[1]))
    for rows in chunks(X.shape[0], GRAM_ROWS):
        features = basis.whiten(basis.raw(X[rows]))
        features[:, ~used[rows]] = 0
        gram += lapack.strttp((features @ features.T).T)[0]
        linear += features @ centred[rows]
        del features  # before the next chunk's are made
    return gram, linear, (centred**2).sum(dtype=np.float64), used.sum()


def _products(basis: Basis, X: Matrix, centred: np.ndarray) -> Sums:
    parts = (basis.raw(X[rows]) @ centred[rows] for rows in chunks(X.shape[0]))
    return (sum(part.astype(np.float64) for part in parts),)


def _scores_and_leverage(regression: Regression, root: np.ndarray, X: Matrix) -> np.ndarray:
    raw = regression.basis.raw(X)
    return np.column_stack([raw.T @ regression.weights, squared_lengths(root, raw)])
