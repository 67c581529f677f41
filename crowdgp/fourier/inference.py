"""Algorithm 1: the variational loop that RFF, VFF, VGPCR and GP-MV share."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
from scipy import special
from tqdm import tqdm

from crowdgp.compute.rows import Blocks, Rows
from crowdgp.compute.sums import Sums
from crowdgp.fourier.ascent import Climb, QuasiNewton
from crowdgp.votes.annotations import Annotations, tally
from crowdgp.workers.confusions import confusion_counts, expected_log, log_beta, log_evidence

SILENT_SITE = (0.0, 1e-12)  # v and λ of an item that says nothing; λ is divided by


class Latent(Protocol):
    """A Gaussian factor whose hyperparameters θ begin with log γ."""

    def condition(self, rows: Rows, theta: np.ndarray, sites: Blocks) -> Any:
        """The optimal factor given the sites; its `value` is its share of the bound."""

    def differentiate(
        self, rows: Rows, theta: np.ndarray, sites: Blocks, posterior: Any
    ) -> tuple[np.ndarray, Blocks]:
        """That value's gradient in θ, and each item's latent mean and variance."""


class Crowd:
    """q(z), q(α), q(β) and ξ. Updating them needs the latent moments, and no features."""

    def __init__(self, rows: Rows, y: Annotations, prior: np.ndarray) -> None:
        self.rows, self.prior = rows, prior
        self._votes, self.n_voted = rows.place(y.matrix), int(y.is_voted().sum())
        (counts,) = rows.add_up(_vote_share_counts, self._votes)
        self.dirichlet = prior + counts

    def flat_moments(self) -> Blocks:
        """A start: everywhere the log odds of the positive class's share of the votes."""
        negative, positive = (self.dirichlet - self.prior).sum(axis=(0, 1)) + 1
        return constant_moments(self.rows, np.log(positive / negative))

    def update(self, moments: Blocks, rounds: int = 1) -> tuple[Blocks, float]:
        """Eqs. (11) to (13) and (18). Returns the sites and these factors' share of the bound."""
        for remaining in reversed(range(rounds)):
            step = partial(_update_items, expected_log(self.dirichlet), remaining == 0)
            (counts, share), sites = self.rows.sweep(step, self._votes, moments)
            self.dirichlet = self.prior + counts
        return sites, share + log_beta(self.dirichlet) - log_beta(self.prior)


class KnownLabels:
    """Stands in for `Crowd` where q(z) is given and stays fixed."""

    def __init__(self, rows: Rows, positive: np.ndarray) -> None:
        self.rows, self._positive = rows, rows.place(positive)
        self.dirichlet, self.n_voted = np.empty((0, 2, 2)), len(positive)

    def update(self, moments: Blocks, rounds: int = 1) -> tuple[Blocks, float]:
        (share,), sites = self.rows.sweep(_known_sites, self._positive, moments)
        return sites, share


@dataclass(frozen=True)
class Start:
    """Where the loop begins. From a cold start, one quiet iteration may be only a slow ridge."""

    theta: np.ndarray
    moments: Blocks
    patience: int = 3
    search: QuasiNewton = field(default_factory=QuasiNewton)
    rounds: int = 5  # of the first update of the workers


@dataclass(frozen=True)
class Solution:
    theta: np.ndarray
    posterior: Any
    sites: Blocks
    dirichlet: np.ndarray
    bounds: list[float]
    converged: bool


def constant_moments(rows: Rows, mean: float) -> Blocks:
    return rows.place(np.broadcast_to(np.array([mean, 0.0]), (rows.n_rows, 2)))


def maximise_bound(
    latent: Latent,
    crowd: Crowd | KnownLabels,
    start: Start,
    *,
    max_iter: int,
    tol: float,
    progress: bool = False,
) -> Solution:
    """Iterate until the bound gains less than `tol` nats a voted item, and no more is in sight.

    Each iteration takes one step on eq. (17) instead of solving it. A step that would lower the
    bound is shortened and then dropped, so the fixed points are those of Algorithm 1.
    """
    rows, moments, climb = crowd.rows, start.moments, Climb(start.theta, start.search)
    bounds: list[float] = []
    quiet, slack = 0, tol * crowd.n_voted
    reached: Any = None
    for _ in tqdm(range(max_iter), "Fitting", disable=not progress, delay=5, leave=False):
        sites, share = crowd.update(moments, rounds=2 if bounds else start.rounds)
        floor = bounds[-1] - share if bounds else -np.inf
        posterior = climb.move(partial(latent.condition, rows, sites=sites), floor)
        gain = posterior.value - floor
        if -slack < gain < 0:  # rounding now outweighs what is left to gain
            return replace(reached, converged=True)
        bounds.append(float(posterior.value + share))
        reached = Solution(climb.theta, posterior, sites, crowd.dirichlet, bounds, converged=False)
        quiet = quiet + 1 if max(gain, climb.promised) < slack else 0
        if quiet == start.patience:
            return replace(reached, converged=True)
        gradient, moments = latent.differentiate(rows, climb.theta, sites, posterior)
        climb.aim(gradient)
    return reached


def _vote_share_counts(votes: Any) -> Sums:
    counts = tally(votes, 2)
    shares = counts / np.maximum(counts[:, :1] + counts[:, 1:], 1e-12)
    return (confusion_counts(votes, shares),)


def _update_items(
    log_confusions: np.ndarray, with_sites: bool, votes: Any, moments: np.ndarray
) -> tuple[Sums, np.ndarray | None]:
    evidence = log_evidence(votes, log_confusions)
    log_odds = moments[:, 0] + evidence[:, 1] - evidence[:, 0]
    positive = special.expit(log_odds)  # eq. (11)
    probas = np.stack([1 - positive, positive])
    counts = confusion_counts(votes, probas.T)
    if not with_sites:
        return (counts, 0.0), None
    # Where nobody voted, z sums out exactly. Bounding it instead would drag γ toward zero.
    voted = votes.indptr[1:] > votes.indptr[:-1]
    constants, sites = _sites(positive, moments)
    sites[~voted] = SILENT_SITE
    entropy = special.entr(probas).sum(axis=0)
    return (counts, (constants + entropy)[voted].sum()), sites


def _known_sites(positive: np.ndarray, moments: np.ndarray) -> tuple[Sums, np.ndarray]:
    constants, sites = _sites(positive, moments)
    return (constants.sum(),), sites


def _sites(positive: np.ndarray, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """C(ξ), and the pairs (v, λ(ξ)), of eq. (14), at the ξ of eq. (18)."""
    xi = np.sqrt(moments[:, 0] ** 2 + moments[:, 1] + 1e-12)
    tanh = np.tanh(xi / 2)
    curvature = tanh / (4 * xi)
    constant = curvature * xi**2 - xi / 2 + np.log((1 + tanh) / 2)
    return constant, np.column_stack([positive - 0.5, curvature])
