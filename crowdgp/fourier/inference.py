"""Algorithm 1: the variational loop that RFF, VFF, SVGPCR, VGPCR and GP-MV share."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special
from scipy.sparse import csr_array
from tqdm import tqdm

from crowdgp.compute.rows import Blocks, Rows
from crowdgp.compute.sums import Sums
from crowdgp.fourier.ascent import Curvature, HyperparameterSearch
from crowdgp.fourier.equations import log_determinant, site_fit
from crowdgp.fourier.links import Link, Softmax, link_for
from crowdgp.votes import Annotations
from crowdgp.workers.confusions import confusion_counts, log_evidence, vote_shares
from crowdgp.workers.models import DirichletWorkers

MEAN_STEPS = 8
PATIENCE = 3  # from a cold start, one quiet iteration may be only a slow ridge
LEAST_CURVATURE = 1e-12  # λ of an item without votes: not zero, since it is divided by

Posterior = Any  # a Gaussian q(f) with `variance`, `moments(X)` and `value`, its share of the bound
Latent = Any  # a Gaussian process with `condition` and `differentiate`, whose θ begins with log γ


class HiddenLabels:
    """q(z), the workers and ξ. Updating them needs the latent moments, and no features."""

    def __init__(self, rows: Rows, y: Annotations, workers: DirichletWorkers) -> None:
        self.rows = rows
        self.workers = workers
        self.link = link_for(len(y.classes))
        self.n_voted = int(y.is_voted().sum())
        self._matrix, self._votes = y.matrix, rows.place(y.matrix)
        self.counts = confusion_counts(y.matrix, vote_shares(y, smoothing=1e-300))

    def first_moments(self) -> Blocks:
        """Everywhere the scores that give each class its share of the votes."""
        moments = np.append(self.link.scores(self.counts.sum(axis=(0, 1)) + 1), 0.0)
        return self.rows.place(np.broadcast_to(moments, (self.rows.n_rows, len(moments))))

    def update(self, moments: Blocks, rounds: int = 1) -> tuple[Blocks, float]:
        """Eqs. (11) to (13), then (18). Returns the sites and these factors' share of the bound."""
        rows, workers = self.rows, self.workers
        workers.fit(self.counts)
        for _ in range(rounds - 1):
            count = partial(_count, self.link, workers.log_confusions)
            workers.fit(*rows.add_up(count, self._votes, moments))
        step = partial(_bound, self.link, workers.log_confusions)
        (self.counts, share), sites = rows.sweep(step, self._votes, moments)
        workers.fit(self.counts)
        return sites, share + (self.counts * workers.log_confusions).sum() + workers.log_prior()

    def probas(self, fit: "Solution") -> np.ndarray:
        """q(z) of every item, eq. (11)."""
        self.workers.fit(fit.counts)
        evidence = log_evidence(self._matrix, self.workers.log_confusions)
        return self.link.label_posterior(self.rows.collect(fit.moments), evidence)


@dataclass(frozen=True)
class Start:
    """Where the loop begins, and how many quiet iterations in a row end it."""

    search: HyperparameterSearch
    moments: Blocks
    patience: int = PATIENCE
    rounds: int = 5  # of the first update of the workers


@dataclass(frozen=True)
class Solution:
    theta: np.ndarray
    posterior: Posterior
    sites: Blocks
    moments: Blocks  # that the sites were made from
    counts: np.ndarray  # the workers' expected confusions
    share: float  # of the bound, from the labels' update before θ moved
    value: float  # the rest of the bound
    bounds: tuple[float, ...] = ()
    converged: bool = False


def maximise_bound(
    latent: Latent, labels: HiddenLabels, start: Start, max_iter: int, tol: float, progress: bool
) -> Solution:
    """Iterate until `start.patience` iterations in a row are quiet: they gain less than `tol` nats
    a voted item, and their steps promised no more.

    Each iteration takes one step on eq. (17) instead of solving it. A step that would lower the
    bound is shortened and then dropped, so the fixed points are those of Algorithm 1.

    The softmax's bound holds f so stiffly that a good step in θ looks bad until μ has followed it.
    That bound is linear in Var[f], so `fit_mean` raises it exactly without knowing Var[f].
    """
    rows = labels.rows
    moments, search = start.moments, start.search
    slack, has_softmax = tol * labels.n_voted, isinstance(labels.link, Softmax)
    bounds = list[float]()
    quiet = 0

    def solve_at(theta: np.ndarray) -> Solution:
        posterior = latent.condition(rows, theta, sites)
        solution = Solution(theta, posterior, sites, moments, counts, share, posterior.value)
        return fit_mean(latent, labels, tol, solution) if has_softmax else solution

    for _ in tqdm(range(max_iter), "Fitting", disable=not progress, delay=5, leave=False):
        sites, share = labels.update(moments, rounds=2 if bounds else start.rounds)
        counts = labels.counts
        floor = bounds[-1] - share if bounds else -np.inf
        solution = search.take_step(solve_at, floor)
        gain = solution.value - floor
        if -slack < gain < 0:  # rounding now outweighs what is left to gain
            break
        bounds.append(float(solution.value + share))
        last = replace(solution, bounds=tuple(bounds))
        quiet = quiet + 1 if max(gain, search.expected_gain) < slack else 0
        if quiet == start.patience:
            break
        gradient, moments = latent.differentiate(rows, last.theta, last.sites, last.posterior)
        search.plan_step(gradient)
    else:
        return last
    return replace(last, converged=True)


def fit_mean(latent: Latent, labels: HiddenLabels, tol: float, start: Solution) -> Solution:
    """Cheap quasi-Newton steps on μ alone, with the labels updated at each. Σ need only be a guess.

    The link's bound and the hidden labels both overstate the curvature in μ, so eq. (16) by itself
    takes many iterations to move μ far.
    """
    rows, theta, posterior = labels.rows, start.theta, start.posterior
    root = posterior.root
    features = latent.features(theta)
    precision = np.exp(-theta[0])
    curvature = Curvature(least_scale=1.0)
    gradient = step = np.zeros(posterior.mean.size)
    labels.counts = start.counts
    best = replace(start, value=-np.inf)  # here, the terms of the bound that change with μ
    for _ in range(MEAN_STEPS):
        moved = posterior.mean + root @ step.reshape(posterior.mean.shape)
        moments = rows.apply(partial(features.means, moved), rows.X)
        sites, share = labels.update(moments)
        (fit,), slopes = rows.sweep(site_fit, sites, moments)
        value = share + fit - precision * np.vdot(moved, moved) / 2
        if value < best.value:
            step = step / 4
            labels.counts = best.counts
            continue
        posterior = replace(posterior, mean=moved)
        best = Solution(theta, posterior, sites, moments, labels.counts, start.share, value)
        (pull,) = rows.add_up(features.transposed_times, rows.X, slopes)
        before = gradient
        gradient = (root.T @ (pull - precision * moved)).ravel()
        curvature.observe(step, before, gradient)
        step = curvature.newton_step(gradient)
        if gradient @ step / 2 < tol * labels.n_voted:
            break
    complexity = posterior.mean.shape[1] * log_determinant(root, posterior.variance) / 2
    return replace(best, value=best.value - complexity + latent.log_prior(theta) - start.share)


def _count(link: Link, log_confusions: np.ndarray, votes: csr_array, moments: np.ndarray) -> Sums:
    """Eq. (11) on one block of rows, for the workers' counts alone."""
    probas = link.label_posterior(moments, log_evidence(votes, log_confusions))
    return (confusion_counts(votes, probas),)


def _bound(link: Link, log_confusions: np.ndarray, votes: csr_array, moments: np.ndarray) -> tuple:
    """The same counts and the block's share of the bound, and then its sites."""
    probas = link.label_posterior(moments, log_evidence(votes, log_confusions))
    sites, constants = link.sites(probas, moments)
    # Where nobody voted, z sums out exactly. Bounding it instead would drag γ toward zero.
    voted = np.diff(votes.indptr) > 0
    sites[~voted, :-1] = 0
    sites[~voted, -1] = LEAST_CURVATURE
    entropy = special.entr(probas) @ np.ones(probas.shape[1])
    return (confusion_counts(votes, probas), (constants + entropy)[voted].sum()), sites
