"""Where Algorithm 1 begins on many items, so that it needs few passes over all of them."""

from dataclasses import dataclass, replace

import numpy as np

from crowdgp.fourier.inference import Crowd, Start, maximise_bound
from crowdgp.fourier.latent import RandomFrequencies
from crowdgp.fourier.mean_steps import settle_mean
from crowdgp.fourier.minibatch import pursue_frequencies
from crowdgp.votes.annotations import Annotations

PILOT_ROWS = 8000
PURSUIT_ROWS = 100_000
COPY_ENTRIES = 8_000_000  # the most entries of X that a fit copies
PILOT_SLACK = 4  # times the tolerance: a subsample's optimum is not the one that is wanted


@dataclass(frozen=True)
class Subsamples:
    whole: Crowd
    y: Annotations
    order: np.ndarray  # the items that have votes, shuffled

    @property
    def largest(self) -> int:
        return max(PILOT_ROWS, COPY_ENTRIES // self.whole.rows.n_features)

    def first(self, size: int) -> Crowd:
        rows, chosen = self.whole.rows, self.order[:size]
        return Crowd(rows.like(rows.take(chosen)), self.y[chosen], self.whole.prior)


def from_pursuit(latent: RandomFrequencies, cold: Start, samples: Subsamples) -> Start:
    """VFF: mini-batch steps on the frequencies."""
    pilot = samples.first(min(PURSUIT_ROWS, samples.largest))
    v = pilot.rows.collect(pilot.update(pilot.flat_moments(), rounds=5)[0])[:, 0]
    frequencies = pursue_frequencies(latent.inputs, latent.draws, pilot.rows.source, v)
    return replace(cold, theta=np.append(cold.theta[0], frequencies))


def from_pilots(
    latent: RandomFrequencies, crowd: Crowd, cold: Start, samples: Subsamples, tol: float
) -> Start:
    """RFF: solve the problem on subsamples that grow tenfold, each starting from the last."""
    sizes = [PILOT_ROWS]
    while 10 * sizes[-1] <= min(crowd.n_voted / 10, samples.largest):
        sizes.append(10 * sizes[-1])
    pilot = samples.first(sizes[0])
    start = Start(cold.theta, pilot.flat_moments(), 1, latent.search())
    for larger in [*map(samples.first, sizes[1:]), crowd]:
        solution = maximise_bound(latent, pilot, start, max_iter=30, tol=PILOT_SLACK * tol)
        if solution.posterior.variance < 1:  # too few rows to see a signal; γ would stay at 0
            return cold
        growth = larger.n_voted / pilot.n_voted
        # The curvature in θ is partly the prior's, which stays, and partly the data's, which grows.
        start.search.stiffen(np.sqrt(growth))
        larger.dirichlet = solution.dirichlet
        mean, root = solution.posterior.mean, solution.posterior.root / np.sqrt(growth)
        moments = settle_mean(latent, larger, solution.theta, mean, root, tol)
        pilot, start = larger, Start(solution.theta, moments, 1, start.search, rounds=1)
    return start
