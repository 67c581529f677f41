"""Bradley and Terry's model of comparisons, with each judge's reliability and side bias.

    logit P(left wins) = a_w (s_left - s_right) + b + b_w

with s ~ N(0, T), a_w ~ N(1, A) and b_w ~ N(0, B). A tie is half a win. The fit is a Gaussian
variational approximation, so each verdict's chance is averaged over the doubt about its judge and
its items. At the joint mode, a judge of few verdicts would explain them too well.
"""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg

from crowdgp.compute.intervals import student_widening
from crowdgp.compute.rows import Matrix
from crowdgp.votes import Comparisons
from crowdgp.workers.correlations import flag_by_correlation
from crowdgp.workers.lines import Lines

JUDGE_SPREAD = 0.25  # a guess at A and B
MAX_SPREAD = 25.0  # of T, which would grow for ever if the verdicts never conflict
TOLERANCE = 0.05  # in standard errors
MAX_STEPS = 100
MAX_DENSE_ITEMS = 1500  # beyond, the scores' errors are taken to be independent


class BradleyTerry:
    """After `fit`: the `scores`, the shared `side_bias` b, and the `judges`' lines."""

    def __init__(self, y: Comparisons) -> None:
        self.y = y
        self.n_items = len(y.items)
        # A table of winners and losers does not say which was shown first, so we deal the sides.
        self.has_sides = bool((y.outcomes == 0).any() and (y.outcomes == 1).any())
        swap = (y.left_codes > y.right_codes) & (not self.has_sides)
        self.left = np.where(swap, y.right_codes, y.left_codes).astype(np.intp)
        self.right = y.left_codes + y.right_codes - self.left
        self.outcomes = abs(swap - y.outcomes).astype(np.float32)  # as are all terms by verdict
        self.judge = y.worker_codes.astype(np.intp)
        self.by_judge = partial(np.bincount, self.judge, minlength=len(y.workers))
        self.shares = self.by_judge() / len(y)
        counts = self._laplacian(np.ones(len(y)), ridge=1e-9)
        self.n_comparisons = counts.diagonal().astype(int)
        self.component = connected_components(sparse.csr_array(counts), directed=False)[1]

        # The prior variance of b is the share of a side bias that no scores could mimic.
        on_left = self._by_item(np.ones(len(y)))
        mimicked = on_left @ _solve(counts, on_left) / len(y)
        self.side_spread = max(self.has_sides * (1 - mimicked), 1e-30)

        self.scores, self.variances = np.zeros((2, self.n_items))
        self.spread, self.side_bias = 1.0, 0.0
        self.judges = Lines(*np.zeros((5, len(y.workers))))
        self.judge_spreads = np.full(2, JUDGE_SPREAD / 25)  # to grow where the verdicts show it

    def fit(self) -> "BradleyTerry":
        """Newton's steps for the items and for the judges in turn, until the scores settle.

        They overshoot where chances are near 0 or 1, so their reach is halved when they turn back.
        """
        self._predict()
        reach, move = 1.0, 0 * self.scores
        for step in range(MAX_STEPS):
            scores, self.side_bias = self._newton_step(self.spread)
            reach = reach / 2 if move @ (scores - self.scores) < 0 else min(1.2 * reach, 1)
            move = (scores - self.scores).clip(-reach, reach)
            self.scores += move
            self.variances = 1 / self.hessian.diagonal()
            # MacKay's update of T, with one made-up item.
            n_measured = (1 - self.variances / self.spread).sum()
            self.spread = min((self.scores @ self.scores + 1) / (n_measured + 1), MAX_SPREAD)
            self._predict()
            if step > 2 and np.mean(move**2 / self.variances) < TOLERANCE**2:
                break
            if len(self.shares) > 1:
                self._update_judges(reach / 2)
        return self

    def posterior(self, spread: float) -> tuple[np.ndarray, Matrix]:
        """The scores and their covariance if T were `spread`. Each item's error is the larger of
        the model's and that from resampling prompts, by the infinitesimal jackknife (Efron 1982).
        """
        scores, _ = self._newton_step(spread)
        if sparse.issparse(self.hessian):
            variances = 1 / self.hessian.diagonal() + self.side_variance * self.trade**2
            covariance = sparse.diags_array(variances).tocsr()
        else:
            # No verdict bears on the mean of a connected group, so it keeps the learnt prior.
            same = np.equal.outer(self.component, self.component)
            covariance = np.linalg.inv(self.hessian) + (self.spread - spread) * same / same.sum(0)
            covariance += self.side_variance * np.outer(self.trade, self.trade) - covariance.mean()

        if self.y.prompts is None or (n_prompts := len(self.y.prompts)) < 2:
            return scores, covariance
        pulls, shape = self.errors * self.slopes, (n_prompts, self.n_items)
        gradients = sparse.csr_array((pulls, (self.y.prompt_codes, self.left)), shape, float)
        gradients -= sparse.csr_array((pulls, (self.y.prompt_codes, self.right)), shape, float)
        resampled = (covariance @ (gradients.T @ gradients) * covariance).sum(axis=1)
        resampled *= student_widening(n_prompts - 1) ** 2 * n_prompts / (n_prompts - 1)
        resampled += (covariance * covariance).sum(axis=1) / spread
        widening = sparse.diags_array(np.sqrt(resampled / covariance.diagonal()).clip(1))
        return scores, widening @ covariance @ widening

    def flags(self) -> np.ndarray:
        """Each verdict is held against the scores after one Newton step away from it."""
        others = np.tanh((self.gaps - self.errors * self.slopes * self.gap_variances) / 2)
        noise = (1 - others**2) * self.dispersion
        return flag_by_correlation(self.by_judge, self.judge, 2 * self.outcomes, others, noise)

    def _newton_step(self, spread: float) -> tuple[np.ndarray, float]:
        """The scores and b, one step on from the present ones, if T were `spread`."""
        pulls = self.errors * self.slopes - self.information * self.doubt_by_gap
        self.hessian = self._laplacian(self.information * self.slopes**2, ridge=1 / spread)
        step = _solve(self.hessian, self._by_item(pulls) - self.scores / spread)

        # b is eliminated by its Schur complement. Each unit of it takes `trade` from the scores.
        with_side = self._by_item(self.information * self.slopes)
        self.trade = _solve(self.hessian, with_side)
        precision = self.information.sum(dtype=float) - with_side @ self.trade
        self.side_variance = 1 / (max(precision, 0) + 1 / self.side_spread)
        side_gradient = self.errors.sum(dtype=float) - self.side_bias / self.side_spread
        side_step = self.side_variance * (side_gradient - with_side @ step)
        scores = self.scores + step - side_step * self.trade
        # Only the prior holds a connected group's mean, and too weakly for the solver to feel.
        means = np.bincount(self.component, scores) / np.bincount(self.component)
        return scores - means[self.component], float(self.side_bias + side_step.clip(-1, 1))

    def _predict(self) -> None:
        """The terms of Newton's steps for each verdict, by two-point Gauss-Hermite quadrature."""
        scores, variances = np.array([self.scores, self.variances], np.float32)
        self.gaps = scores[self.left] - scores[self.right]
        self.gap_variances = variances[self.left] + variances[self.right]
        own = self.judges.take(self.judge if len(self.shares) > 1 else self.judge[:1])
        self.slopes = 1 + own.slope
        logits = self.slopes * self.gaps + own.bias + self.side_bias
        doubt = np.sqrt(own.variance_at(self.gaps) + self.slopes**2 * self.gap_variances)
        self.doubt_by_gap = own.slope_variance * self.gaps + own.covariance
        low, high = np.tanh((logits - doubt) / 2), np.tanh((logits + doubt) / 2)  # each is 2p - 1
        scatter = (2 - low**2 - high**2) / 8 + 1e-6
        # An outcome's variance as a share of p (1 - p): ties take a quarter of their chance.
        self.dispersion = max(float(1 - (self.outcomes == 0.5).mean() / 4 / scatter.mean()), 0.1)
        self.information = scatter / self.dispersion
        self.errors = (self.outcomes - 0.5 - (low + high) / 4) / self.dispersion

    def _update_judges(self, reach: float) -> None:
        """A step of at most `reach` for each judge's line, and that share of one for A and B."""
        total, old, priors = self.by_judge, self.judges, 1 / self.judge_spreads
        ones, cross, squares = (total(self.information * x) for x in (1, self.gaps, self.gaps**2))
        unsure = total(self.information * self.gap_variances)
        on_bias = total(self.errors) + ones * old.bias + cross * old.slope
        on_slope = total(self.errors * self.gaps) + cross * old.bias + squares * old.slope - unsure
        new = Lines.solve(ones + priors[0], cross, squares + unsure + priors[1], on_bias, on_slope)
        bias, slope = old[:2] + np.subtract(new[:2], old[:2]).clip(-reach, reach)
        # The average verdict has the bias b and the reliability 1, or the scores would be adrift.
        self.judges = Lines(bias - self.shares @ bias, slope - self.shares @ slope, *new[2:])
        spreads = new.next_spreads(self.judge_spreads, JUDGE_SPREAD).clip(max=1)
        self.judge_spreads += reach * (spreads - self.judge_spreads)
        self._predict()

    def _by_item(self, terms: np.ndarray) -> np.ndarray:
        """The sum where the item was on the left, less that where it was on the right."""
        n = self.n_items
        return np.bincount(self.left, terms, n) - np.bincount(self.right, terms, n)

    def _laplacian(self, weights: np.ndarray, ridge: float) -> Matrix:
        """Of the graph in which each comparison links its two items with its weight."""
        cells = (self.y.left_codes, self.y.right_codes)  # either way round
        links = sparse.coo_array((weights.astype(float), cells), (self.n_items, self.n_items))
        links = links.toarray() if self.n_items <= MAX_DENSE_ITEMS else links.tocsr()
        links = links + links.T
        return sparse.diags_array(links.sum(axis=0) + ridge) - links


def _solve(matrix: Matrix, vector: np.ndarray) -> np.ndarray:
    return cg(matrix, vector, rtol=1e-5, M=sparse.diags_array(1 / matrix.diagonal()))[0]
