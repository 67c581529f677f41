"""Rodrigues, Pereira and Ribeiro (2014): a probit Gaussian process fitted to votes by EP."""

from functools import partial
from typing import Any, Self

import numpy as np
from scipy import special, stats

from crowdgp.base import CrowdEstimator
from crowdgp.baselines.exact import ExactKernel
from crowdgp.compute.rows import Rows, open_rows
from crowdgp.fourier.ascent import Climb, QuasiNewton
from crowdgp.workers.confusions import confusion_counts, log_evidence, normalised, vote_shares

# The likelihood is not log-concave. A site that asks for less keeps this, and matches the mean.
MIN_PRECISION = 1e-4
SMOOTHING = 0.5  # pseudo-votes, so that no worker is estimated to be infallible


class Rodrigues(CrowdEstimator):
    """Parallel expectation propagation; workers and kernel are re-estimated between sweeps.

    A sweep moves the sites by `damping` of the way. The fit has converged when the labels' and
    the classifier's probabilities move by less than `tol` on average; otherwise it warns.
    """

    _binary_only = True

    def __init__(self, *, damping: float = 0.7, max_iter: int = 200, tol: float = 5e-4) -> None:
        self.damping = damping
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._check_fit_inputs(X, y)
        latent, rows = ExactKernel(X, None), Rows(X)
        theta = latent.start() - [np.log(8 / np.pi), 0]  # a probit is steeper than a sigmoid
        climb = Climb(theta, QuasiNewton(longest_step=1.0))
        probas = vote_shares(y)
        shift, precision = probas[:, 1] - 0.5, np.full(len(y), 0.25)
        watched, change, sweep = np.full((len(y), 2), np.inf), np.inf, 0
        while change >= self.tol and sweep < self.max_iter:
            sweep += 1
            sites = rows.place(np.column_stack([shift, precision / 2]))
            condition = partial(latent.condition, rows, sites=sites)
            floor = condition(climb.theta).value if climb.step.any() else -np.inf
            posterior = climb.move(condition, floor)
            gradient, moments = latent.differentiate(rows, climb.theta, sites, posterior)
            climb.aim(gradient)

            mean, variance = rows.collect(moments).T
            cavity_variance = 1 / (1 / variance - precision)
            cavity_mean = cavity_variance * (mean / variance - shift)
            confusions = normalised(SMOOTHING + confusion_counts(y.matrix, probas))
            evidence = log_evidence(y.matrix, np.log(confusions))
            probas, new_mean, new_variance = tilted_moments(cavity_mean, cavity_variance, evidence)
            wanted = np.maximum(1 / new_variance - 1 / cavity_variance, MIN_PRECISION)
            wanted_shift = new_mean * (wanted + 1 / cavity_variance) - cavity_mean / cavity_variance
            precision += self.damping * (wanted - precision)
            shift += self.damping * (wanted_shift - shift)

            now = np.column_stack([probas[:, 1], special.ndtr(mean / np.sqrt(1 + variance))])
            change, watched = np.abs(now - watched).mean(axis=0).max(), now
        self.posterior_ = posterior
        self.variance_, self.length_scale_ = posterior.variance, posterior.length_scale
        self._store_results(y, probas, confusions)
        self._record_convergence(bool(change < self.tol), sweep)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        with open_rows(self._check_new_items(X)) as rows:
            mean, variance = rows.collect(self.posterior_.moments(rows)).T
        return special.ndtr(np.outer(mean / np.sqrt(1 + variance), [-1, 1]))


def tilted_moments(
    mean: np.ndarray, variance: np.ndarray, evidence: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """p(z), and f's mean and variance, under N(f) (p(votes | 0) Φ(-f) + p(votes | 1) Φ(f))."""
    spread = np.sqrt(1 + variance)
    margin = mean / spread
    joint = evidence + special.log_ndtr(np.outer(margin, [-1, 1]))
    log_total = special.logsumexp(joint, axis=1, keepdims=True)
    density = np.exp(evidence + stats.norm.logpdf(margin)[:, None] - log_total)
    slope = density[:, 1] - density[:, 0]
    return (
        np.exp(joint - log_total),
        mean + variance * slope / spread,
        variance - (variance / spread) ** 2 * slope * (slope + margin),
    )
