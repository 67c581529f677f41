"""Algorithm 1: the variational loop that RFF, VFF, VGPCR and GP-MV share."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, Protocol, TypeVar

import numpy as np
from scipy import sparse, special
from tqdm import tqdm

from crowdgp.compute.rows import Blocks, Matrix, Rows
from crowdgp.compute.sums import Sums
from crowdgp.fourier.ascent import HyperparameterSearch, Scored
from crowdgp.fourier.equations import label_posterior, logistic_sites
from crowdgp.votes.annotations import Annotations, tally
from crowdgp.workers.confusions import confusion_counts, log_evidence, normalised
from crowdgp.workers.models import WorkerModel

SILENT_SITE = (0.0, 1e-12)  # of an item that says nothing; λ is divided by


class Posterior(Scored, Protocol):
    """A Gaussian factor q(f), whose `value` is its share of the bound."""

    @property
    def variance(self) -> float: ...

    def moments(self, X: Matrix) -> np.ndarray: ...


P = TypeVar("P", bound=Posterior)


class Latent(Protocol[P]):
    """A Gaussian process whose hyperparameters θ begin with log γ."""

    def condition(self, rows: Rows, theta: np.ndarray, sites: Blocks) -> P:
        """The optimal factor given the sites."""

    def differentiate(
        self, rows: Rows, theta: np.ndarray, sites: Blocks, posterior: P
    ) -> tuple[np.ndarray, Blocks]:
        """The gradient of its value in θ, and the items' moments."""


class HiddenLabels:
    """q(z), the workers and ξ. Updating them needs the latent moments, and no features."""

    def __init__(self, rows: Rows, y: Annotations, workers: WorkerModel) -> None:
        voted = y.is_voted()
        self.rows, self.workers, self.n_voted = rows, workers, int(voted.sum())
        self._votes, self._voted = rows.place(y.matrix), rows.place(voted)
        (self.counts,) = rows.add_up(_count_by_shares, self._votes)

    def first_moments(self) -> Blocks:
        """Everywhere the log odds of the positive class's share of the votes."""
        negative, positive = self.counts.sum(axis=(0, 1)) + 1
        return _constant_moments(self.rows, np.log(positive / negative))

    def update(self, moments: Blocks, rounds: int = 1) -> tuple[Blocks, float]:
        """Eqs. (11) to (13), then (18). Returns the sites and these factors' share of the bound."""
        rows, workers = self.rows, self.workers
        workers.fit(self.counts)
        for _ in range(rounds - 1):
            workers.fit(*rows.add_up(partial(_count, workers.log_confusions), self._votes, moments))
        step = partial(_count_and_bound, workers.log_confusions)
        (self.counts, share), sites = rows.sweep(step, self._votes, moments, self._voted)
        workers.fit(self.counts)
        return sites, share + (self.counts * workers.log_confusions).sum() + workers.log_prior()


class KnownLabels:
    """Stands in for `HiddenLabels` where q(z) is given and stays fixed."""

    def __init__(self, rows: Rows, positive: np.ndarray) -> None:
        self.rows, self._positive = rows, positive
        self.counts, self.n_voted = np.empty((0, 2, 2)), len(positive)

    def first_moments(self) -> Blocks:
        return _constant_moments(self.rows, 0.0)

    def update(self, moments: Blocks, rounds: int = 1) -> tuple[Blocks, float]:
        sites, constants = logistic_sites(self._positive, self.rows.collect(moments))
        return self.rows.place(sites), constants.sum()


@dataclass(frozen=True)
class Start:
    """Where the loop begins. From a cold start, one quiet iteration may be only a slow ridge."""

    search: HyperparameterSearch
    moments: Blocks
    patience: int = 3
    rounds: int = 5  # of the first update of the workers


@dataclass(frozen=True)
class Solution(Generic[P]):
    theta: np.ndarray
    posterior: P
    sites: Blocks
    counts: np.ndarray  # the workers' expected confusions
    bounds: list[float]
    converged: bool = False


def maximise_bound(
    latent: Latent[P],
    labels: HiddenLabels | KnownLabels,
    start: Start,
    max_iter: int,
    tol: float,
    progress: bool = False,
) -> Solution[P]:
    """Iterate until the bound gains less than `tol` nats a voted item, and no more is in sight.

    Each iteration takes one step on eq. (17) instead of solving it. A step that would lower the
    bound is shortened and then dropped, so the fixed points are those of Algorithm 1.
    """
    rows, moments, search = labels.rows, start.moments, start.search
    quiet, slack, bounds = 0, tol * labels.n_voted, list[float]()
    reached: Solution[P]
    for _ in tqdm(range(max_iter), "Fitting", disable=not progress, delay=5, leave=False):
        sites, share = labels.update(moments, rounds=2 if bounds else start.rounds)
        floor = bounds[-1] - share if bounds else -np.inf
        posterior = search.take_step(partial(latent.condition, rows, sites=sites), floor)
        gain = posterior.value - floor
        if -slack < gain < 0:  # rounding now outweighs what is left to gain
            break
        bounds.append(float(posterior.value + share))
        reached = Solution(search.theta, posterior, sites, labels.counts, bounds)
        quiet = quiet + 1 if max(gain, search.expected_gain) < slack else 0
        if quiet == start.patience:
            break
        gradient, moments = latent.differentiate(rows, search.theta, sites, posterior)
        search.plan_step(gradient)
    else:
        return reached
    return replace(reached, converged=True)


def _constant_moments(rows: Rows, mean: float) -> Blocks:
    return rows.place(np.broadcast_to(np.array([mean, 0.0]), (rows.n_rows, 2)))


def _count_by_shares(votes: sparse.csr_array) -> Sums:
    return (confusion_counts(votes, normalised(tally(votes, 2) + 1e-300)),)


def _count(log_confusions: np.ndarray, votes: sparse.csr_array, moments: np.ndarray) -> Sums:
    return (confusion_counts(votes, label_posterior(moments, log_evidence(votes, log_confusions))),)


def _count_and_bound(
    log_confusions: np.ndarray, votes: sparse.csr_array, moments: np.ndarray, voted: np.ndarray
) -> tuple[Sums, np.ndarray]:
    probas = label_posterior(moments, log_evidence(votes, log_confusions))
    sites, constants = logistic_sites(probas[:, 1], moments)
    # Where nobody voted, z sums out exactly. Bounding it instead would drag γ toward zero.
    sites[~voted] = SILENT_SITE
    entropy = special.entr(probas) @ np.ones(2)
    return (confusion_counts(votes, probas), (constants + entropy)[voted].sum()), sites
