"""Where Algorithm 1 begins on many items, so that it needs few passes over all of them."""

from functools import partial

import numpy as np

from crowdgp.compute.inputs import ScaledRows
from crowdgp.compute.rows import Blocks, chunks
from crowdgp.compute.sums import Sums
from crowdgp.fourier.ascent import Curvature
from crowdgp.fourier.equations import fourier_features, phase_gradient, site_fit
from crowdgp.fourier.features import to_float32
from crowdgp.fourier.inference import HiddenLabels, Start, maximise_bound
from crowdgp.fourier.latent import RandomFrequencies
from crowdgp.votes.annotations import Annotations

COPY_ENTRIES = 8_000_000  # the most entries of X that a fit copies
PILOT_ROWS = 8000
PILOT_SLACK = 4  # times the tolerance: a subsample's optimum is not the one that is wanted
MEAN_STEPS = 8
PURSUIT_ROWS = 100_000
BATCH_ROWS = 2000
GROUP_SIZE = 4  # frequencies that move together
ADAM_STEPS, ADAM_RATE = 200, 0.4


class Subsamples:
    """The first items of `order`, which holds those that have votes, shuffled."""

    def __init__(self, whole: HiddenLabels, y: Annotations, order: np.ndarray) -> None:
        self.whole, self._y, self._order = whole, y, order
        self.largest = max(PILOT_ROWS, COPY_ENTRIES // whole.rows.n_features)

    def take(self, size: int) -> HiddenLabels:
        rows, chosen = self.whole.rows, self._order[:size]
        return HiddenLabels(rows.like(rows.take(chosen)), self._y[chosen], self.whole.workers)


def from_pilots(latent: RandomFrequencies, samples: Subsamples, tol: float) -> Start | None:
    """RFF: solve the problem on subsamples that grow tenfold, each starting from the last."""
    sizes = [PILOT_ROWS]
    while 10 * sizes[-1] <= min(samples.whole.n_voted / 10, samples.largest):
        sizes.append(10 * sizes[-1])
    pilot, search = samples.take(sizes[0]), latent.search()
    start = Start(search, pilot.first_moments(), patience=1)
    for larger in [*map(samples.take, sizes[1:]), samples.whole]:
        solution = maximise_bound(latent, pilot, start, 30, PILOT_SLACK * tol)
        if solution.posterior.variance < 1:  # too few rows to see a signal; γ would stay at 0
            return None
        # The curvature in θ is partly the prior's, which stays, and partly the data's, which grows.
        growth = np.sqrt(larger.n_voted / pilot.n_voted)
        search.restart(solution.theta, stiffness=growth)
        larger.counts = solution.counts
        mean, root = solution.posterior.mean, solution.posterior.root / growth
        moments = fit_mean(latent, larger, solution.theta, mean, root, tol)
        pilot, start = larger, Start(search, moments, patience=1, rounds=1)
    return start


def fit_mean(
    latent: RandomFrequencies,
    labels: HiddenLabels,
    theta: np.ndarray,
    mean: np.ndarray,
    root: np.ndarray,
    tol: float,
) -> Blocks:
    """The moments after cheap quasi-Newton steps on μ alone. `root @ root.T` is a guess at Σ.

    Eq. (14) and the hidden labels both overstate the bound's curvature, so eq. (16) would take
    several iterations to move a subsample's μ to where all the items want it.
    """
    rows, features, curvature = labels.rows, latent.features(theta), Curvature(least_scale=1.0)
    scale, precision = len(latent.draws) ** -0.5, np.exp(-theta[0])
    gradient = step = np.zeros_like(mean)
    best, counts = -np.inf, labels.counts
    for _ in range(MEAN_STEPS):
        moved = mean + root @ step
        trial = rows.apply(partial(features.means, to_float32(moved * scale)), rows.X)
        sites, share = labels.update(trial)
        (fit,), slopes = rows.sweep(_site_fit, sites, trial)
        value = share + fit - precision * (moved @ moved) / 2
        if value < best:
            step, labels.counts = step / 4, counts
            continue
        mean, moments, best, counts, before = moved, trial, value, labels.counts, gradient
        (pull,) = rows.add_up(features.transposed_times, rows.X, slopes)
        gradient = root.T @ (pull * scale - precision * mean)
        curvature.observe(step, before, gradient)
        step = curvature.newton_step(gradient)
        if gradient @ step / 2 < tol * labels.n_voted:
            break
    return moments


def from_pursuit(latent: RandomFrequencies, samples: Subsamples) -> Start:
    """VFF: move half of the frequencies by mini-batch steps. The rest stay random.

    Exact steps on eq. (17) move all of them at once, each undoing the others' fit, and spend most
    of their passes on a plateau. Here a few at a time climb the periodogram of what the earlier
    ones left unexplained.
    """
    pilot, search = samples.take(min(PURSUIT_ROWS, samples.largest)), latent.search()
    X, v = pilot.rows.source, pilot.rows.collect(pilot.update(pilot.first_moments(), 5)[0])[:, 0]
    frequencies, residual = to_float32(latent.draws), to_float32(v - v.mean())
    batches = [(latent.inputs(X[rows]), residual[rows]) for rows in chunks(len(v), BATCH_ROWS)]
    for group in chunks(len(frequencies) // 2, GROUP_SIZE):
        _climb_periodogram(frequencies[group], batches)
        phi = np.vstack([fourier_features(x.project(frequencies[group])) for x, _ in batches])
        gram = phi.T @ phi + 1e-4 * len(v) * np.eye(phi.shape[1])
        residual -= phi @ to_float32(np.linalg.solve(gram, residual @ phi))
    search.restart(np.append(search.theta[0], frequencies))
    return Start(search, samples.whole.first_moments())


def _climb_periodogram(
    frequencies: np.ndarray, batches: list[tuple[ScaledRows, np.ndarray]]
) -> None:
    """Adam, in place, on |Φᵀr|²: each frequency's squared correlation with the residual r."""
    momentum, square = np.zeros_like(frequencies), np.zeros_like(frequencies)
    correlation = np.zeros(2 * len(frequencies), dtype=np.float32)
    for step in range(1, ADAM_STEPS + 1):
        scaled, residual = batches[step % len(batches)]
        phi = fourier_features(scaled.project(frequencies))
        correlation += 0.2 * (residual @ phi - correlation)
        gradient = scaled.pull_back(phase_gradient(np.full_like(phi, correlation), phi), residual)
        momentum += 0.1 * (gradient - momentum)
        square += 0.01 * (gradient**2 - square)
        rate = ADAM_RATE * min(1, 2 - 2 * step / ADAM_STEPS) * (1 - 0.99**step) ** 0.5
        frequencies += rate / (1 - 0.9**step) * momentum / (np.sqrt(square) + 1e-8)


def _site_fit(sites: np.ndarray, moments: np.ndarray) -> tuple[Sums, np.ndarray]:
    fit, slopes = site_fit(sites, moments[:, 0])
    return (fit,), slopes
