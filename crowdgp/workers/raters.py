"""A score is the worker's own straight line through the item's value, plus the worker's noise.

    x = b_w + a_w v_i + e,    v_i ~ t(m + f_i, T),    e ~ t(0, S_w h(v_i))

with b_w ~ N(0, B) and a_w ~ N(1, A), and with x and v measured from the `middle` of the scores. It
is the model of ITU-T P.910, Annex E, with slopes, heavy tails and priors, fitted by variational EM.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from crowdgp.compute.intervals import student_widening
from crowdgp.votes import Annotations
from crowdgp.workers.correlations import flag_by_correlation
from crowdgp.workers.lines import Lines

FREEDOM = 20  # of Student's t
FAR = 6  # standard deviations, beyond which a score is set aside
SET_ASIDE = 1e-3  # a weight; not zero, for where there is nothing else
SLOPE_SPREAD = 0.3**2  # A, before the scores are seen
FEW_VOTES = 10  # too few to judge a worker by, and what everybody's noise is worth as a prior
POOLED_SHARE = 0.05  # of everybody's noise in each worker's, so that none can take over
OTHER_SCALE = 4  # times the median worker's variance, or as many times less
EVEN_NOISE = 50  # the scores that the prior on h is worth
QUIET, NOISY = 0.1, 3  # the least h, and that beyond which an item says less of the lines
TOLERANCE = 1e-3  # in the scores' standard deviations
MAX_ITER = 300


class Raters:
    """`scores` has a number for each vote of `y`, and so has `worth`, which discounts copies.
    `gold` has one for each item, NaN if unknown.

    After `fit`, each item has a `value`, and each worker a line, a variance `noise` and a flag. A
    worker's `unit` is 1 or, if they are on another scale, their variance over the median worker's.
    """

    def __init__(self, y: Annotations, scores: Any, gold: Any = None, worth: Any = 1) -> None:
        gold = np.full(len(y), np.nan) if gold is None else gold
        self.y = y
        self.items = y.task_codes.astype(np.intp)
        # Anonymous votes count as one worker's, whose noise holds their biases.
        self.workers = y.worker_codes.astype(np.intp) * (not y.anonymous)
        self.by_item = partial(np.bincount, self.items, minlength=len(y))
        self.by_worker = partial(np.bincount, self.workers, minlength=len(y.workers))
        self.weights = y.weights * worth
        self.n_votes = self.by_worker(self.weights)
        self.n_scores, self.noisiness = self.by_item(self.weights), np.ones(len(y))
        self.known = ~np.isnan(gold)
        self.free = ~self.known & (self.by_item() > 0)
        # A team is the workers, with their items, whom shared items link.
        n = len(y) + len(y.workers)
        graph = sparse.coo_array((y.weights, (self.items, len(y) + self.workers)), (n, n))
        teams = connected_components(graph, directed=False)[1]
        self.item_team, self.worker_team = np.split(teams, [len(y)])

        # EM starts from medians and clipped scores, or it would take a typo for the signal.
        medians = pd.Series(scores).groupby(self.items).transform("median").to_numpy()
        limits = np.quantile(scores, [0.1, 0.9])
        self.middle = medians.clip(*limits).mean()
        self.scale = scores.clip(*limits).var() or scores.var() or 1.0
        self.scores = scores - self.middle
        start = self.by_item(medians) / self.by_item().clip(1)
        self.value = np.select([self.known, self.free], [gold, start], self.middle) - self.middle
        squares = (self.scores - self.value[self.items]) ** 2
        noise = 2 * squares.clip(1e-8 * self.scale, 4 * self.scale).mean()
        rounding = np.diff(np.unique(scores)).min(initial=np.inf) ** 2 / 12
        self.least_noise = np.clip(rounding, 1e-8 * self.scale, noise)
        self.noise = np.full(len(y.workers), noise)
        self.trust = _trust(squares / noise)
        self.precision = np.full(len(y), np.inf)
        self.centre, self.value_spread = 0.0, self.scale
        self.spreads = np.array([self.scale / 4, SLOPE_SPREAD])
        self.unit = np.ones(len(y.workers))

        is_constant = pd.Series(scores).groupby(self.workers).transform("nunique") == 1
        n_apart = self.by_worker(y.weights * is_constant * (scores != medians))
        self.flags = np.where(n_apart >= FEW_VOTES, "spammer", "")

    def fit(self) -> "Raters":
        """Fit everybody, and then again with the flagged workers and other scales set aside."""
        self.converge()
        if not self.y.anonymous:
            width = (1 + self.lines.slope) ** 2 * self.value_spread + self.own_noise
            width /= np.median(width[self.n_votes > 0])
            self.flags = np.where(self.flags == "", self._flag_workers(), self.flags)
            is_measured = (self.n_votes >= FEW_VOTES) & (self.flags == "")
            self.unit = np.where(is_measured & (abs(np.log(width)) > np.log(OTHER_SCALE)), width, 1)
            self.converge()
        return self

    def converge(self, from_features: np.ndarray | float = 0.0) -> None:
        """Run EM from where it stands. `from_features` is f."""
        self.heeded = np.where(self.flags == "", 1, SET_ASIDE)
        self.typical = np.where(self.unit == 1, self.heeded, SET_ASIDE) * (self.n_votes > 0)
        n_heeded = self.by_item(self.weights * self.heeded[self.workers]).round()
        self.is_repeated = bool((n_heeded + self.known > 1).any())
        for _ in range(MAX_ITER):
            last = self.value
            self._update_workers()
            self._update_levels()
            self._update_values(from_features)
            if np.mean((self.value - last) ** 2) < TOLERANCE**2 * self.scale:
                break

    def variance(self) -> np.ndarray:
        """Of each value, with the doubt about the lines. NaN if nothing measures the noise."""
        if not self.is_repeated:
            return np.where(self.known, 0, np.nan)
        doubt = self.lines.take(self.workers).variance_at(self.value[self.items])
        from_lines = self.by_item(self.pulls**2 * doubt) / self.precision**2
        from_panel = 1 / self.level_precision[self.item_team]
        from_panel += self.value**2 * self.spreads[1] / self.typical.sum()
        # A few workers show the lines' spread only roughly, so their mean has Student's tails.
        freedom = max(self.typical.sum() + self.known.sum() - 1, 2)
        from_panel *= student_widening(freedom) ** 2
        # EM's precision overstates Fisher's information in Student's t by this ratio.
        own = (FREEDOM + 3) / (FREEDOM + 1) * self.noisiness / self.precision
        return own + from_lines + from_panel * (self.free & (not self.y.anonymous))

    def unshrunk(self) -> np.ndarray:
        """Each value from its scores alone, but for a vague prior in case their slopes are flat."""
        value = self.total / (self.evidence + SET_ASIDE / self.scale)
        return np.where(self.known, self.value, np.where(self.free, value, np.nan))

    def _update_workers(self) -> None:
        """A Bayesian regression of each worker's scores on the values, and then their noise."""
        excess = (self.noisiness / NOISY).clip(1)
        value, doubt = self.value[self.items], (excess / self.precision)[self.items]
        weights = self.weights * self.trust / excess[self.items]
        gaps = self.scores - value
        terms = 1, value, value**2 + doubt, gaps, gaps * value - doubt
        sums = np.array([self.by_worker(weights * term) for term in terms]) / self.noise
        sums[[0, 2]] += self.typical.clip(SET_ASIDE) / self.spreads[:, None]
        self.lines = Lines.solve(*sums)

        own = self.lines.take(self.workers)
        self.residuals = gaps - own.bias - own.slope * value
        squares = self.residuals**2 + (1 + own.slope) ** 2 * doubt + own.variance_at(value)
        noise = self.noise[self.workers]
        self._update_noisiness(self.by_item(weights * squares / noise) * excess)
        noisiness = self.noisiness[self.items]
        self.trust = _trust(squares / noise / noisiness)
        self.is_far = self.residuals**2 > FAR**2 * noise * noisiness
        errors = self.by_worker(self.weights * self.trust * squares / noisiness)
        self.own_noise = (errors / self.n_votes.clip(1e-9)).clip(self.least_noise)
        pooled = np.average(self.own_noise / self.unit, weights=self.heeded * self.n_votes)
        pull = POOLED_SHARE + (1 - POOLED_SHARE) * FEW_VOTES / (self.n_votes + FEW_VOTES)
        self.noise = pull * pooled * self.unit + (1 - pull) * self.own_noise

    def _update_noisiness(self, squares: np.ndarray) -> None:
        """h, as a parabola in the value: prices and counts are noisier where they are large, and
        a scale in its middle. It is a step of a gamma regression, with a prior that h is 1.
        It stays out of the values, which it would draw toward the mean where the noise is large."""
        design = np.vander(self.value / np.sqrt(self.scale), 3) / self.noisiness[:, None]
        gram = design.T @ (design * self.n_scores[:, None]) + EVEN_NOISE * np.eye(3)
        change = np.linalg.solve(gram, design.T @ ((squares - self.n_scores) / self.noisiness))
        fitted = (1 + design @ change * self.noisiness).clip(QUIET)
        self.noisiness = (self.noisiness + fitted / np.average(fitted, weights=self.n_scores)) / 2

    def _update_values(self, from_features: np.ndarray | float) -> None:
        """T has one made-up observation, so that a tiny job cannot drive it to zero. Where
        nothing measures the noise, there is no ground for pulling a value towards the mean."""
        squares = (self.value - from_features - self.centre) ** 2 + 1 / self.precision
        trust = _trust(squares / self.value_spread)
        self.value_spread = (self.free @ (trust * squares) + self.scale) / (self.free.sum() + 1)
        self.centre = np.average(self.value - from_features, weights=self.free * trust + 1e-300)
        slopes = 1 + self.lines.slope[self.workers]
        self.pulls = self.weights * self.trust * slopes * (self.heeded / self.noise)[self.workers]
        self.total = self.by_item(self.pulls * (self.scores - self.lines.bias[self.workers]))
        self.evidence = self.by_item(self.pulls * slopes)
        prior = trust / self.value_spread * (1 if self.is_repeated else SET_ASIDE)
        self.precision = np.where(self.known, np.inf, self.evidence + prior)
        total = self.total + (self.centre + from_features) * prior
        self.value = np.where(self.known, self.value, total / self.precision)

    def _update_levels(self) -> None:
        """Raising a team's biases while lowering its items' values changes no score. Gold answers
        and the biases' prior fix that level, so two teams' batches keep their difference. In the
        same way, the values get the scale on which the typical workers' mean slope is 1."""
        on_gold = self.weights * self.trust * self.known[self.items]
        precision = self.by_worker(on_gold) / self.noise + 1 / self.spreads[0]
        pull = self.by_worker(on_gold * self.residuals) / self.noise
        pull -= self.lines.bias / self.spreads[0]
        by_team = partial(np.bincount, self.worker_team, minlength=self.item_team.max() + 1)
        self.level_precision = by_team(self.typical * precision).clip(1e-300)
        shift = by_team(self.typical * pull) / self.level_precision
        slopes = 1 + self.lines.slope
        stretch = np.average(abs(slopes), weights=self.typical)
        bias = self.lines.bias + slopes * shift[self.worker_team]
        self.lines = self.lines._replace(bias=bias, slope=slopes / stretch - 1)
        guesses = [np.median(self.noise) / 4, SLOPE_SPREAD]
        self.spreads = self.lines.next_spreads(self.spreads, guesses, self.typical)

    def _flag_workers(self) -> np.ndarray:
        """Each score is held against the value that its item would have without it."""
        own = self.pulls * (1 + self.lines.slope[self.workers])
        variance = 1 / (self.evidence[self.items] - own + 1 / self.value_spread)
        total = self.total[self.items] - self.pulls * (self.scores - self.lines.bias[self.workers])
        others = np.where(self.known[self.items], self.value[self.items], total * variance)
        noise = variance * self.free[self.items] + np.median(self.noise)
        weights = self.y.weights * ~self.is_far
        answers = self.workers, self.scores, others, noise
        return flag_by_correlation(lambda terms: self.by_worker(weights * terms), *answers)


def _trust(squares: np.ndarray) -> np.ndarray:
    """EM's weight for an error of Student's t, whose square is so many times the scale's."""
    return np.where(squares > FAR**2, 0.01, 1) * (FREEDOM + 1) / (FREEDOM + squares)
