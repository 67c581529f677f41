"""Where Algorithm 1 begins on many items, so that it needs few passes over all of them."""

from dataclasses import dataclass, replace

import numpy as np

from crowdgp.compute.rows import chunks, map_chunks
from crowdgp.fourier.ascent import HyperparameterSearch
from crowdgp.fourier.equations import fourier_features, phase_gradient
from crowdgp.fourier.inference import HiddenLabels, Solution, Start, fit_mean, maximise_bound
from crowdgp.fourier.latent import RandomFrequencies
from crowdgp.votes import Annotations
from crowdgp.workers.confusions import log_evidence, normalised

COPY_ENTRIES = 8_000_000  # the most entries of X that a fit copies
PILOT_ROWS = 8000
PILOT_ITERATIONS = 30
PILOT_SLACK = 4  # times the tolerance: a subsample's optimum is not the one that is wanted
PURSUIT_ROWS = 100_000
BATCH_ROWS = 2000
GROUP_SIZE = 4  # frequencies that move together
ADAM_STEPS = 200
ADAM_RATE = 0.4


@dataclass(frozen=True)
class Subsamples:
    """Parts of `order`, which holds the items that have votes, shuffled."""

    whole: HiddenLabels
    y: Annotations
    order: np.ndarray

    def take(self, which: slice | np.ndarray) -> "Subsamples":
        """Those at some places in the order, copied into memory."""
        rows, chosen = self.whole.rows, self.order[which]
        labels = HiddenLabels(rows.like(rows.take(chosen)), self.y[chosen], self.whole.workers)
        return Subsamples(labels, self.y[chosen], np.arange(len(chosen)))

    def judge(self, solution: Solution, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Under a solution, these items' moments, and their votes' log likelihood for each class.

        The workers' prior is cut to its weight for two classes. With many it would understate their
        accuracy, so that they took the blame for an overconfident classifier's mistakes.
        """
        prior = self.whole.workers.prior
        confusions = normalised(solution.counts + 2 * prior / prior.shape[-1])
        evidence = log_evidence(self.y.matrix[items], np.log(confusions))
        return map_chunks(solution.posterior.moments, self.whole.rows.take(items)), evidence


def from_pilots(latent: RandomFrequencies, samples: Subsamples, tol: float) -> Start | None:
    """RFF and SVGPCR: solve on subsamples that grow tenfold, each starting from the last."""
    sizes = [PILOT_ROWS]
    largest = min(samples.whole.n_voted / 10, COPY_ENTRIES / samples.whole.rows.n_features)
    while 10 * sizes[-1] <= largest:
        sizes.append(10 * sizes[-1])
    pilot, *others = (samples.take(slice(size)).whole for size in sizes)
    search = HyperparameterSearch()
    start = Start(search, pilot.first_moments(), patience=1)
    for larger in [*others, samples.whole]:
        solution = maximise_bound(latent, pilot, start, PILOT_ITERATIONS, PILOT_SLACK * tol, False)
        if solution.posterior.variance < 1:  # too few rows to see a signal; γ would stay at 0
            return None
        # The curvature in θ is partly the prior's, which stays, and partly the data's, which grows.
        growth = np.sqrt(larger.n_voted / pilot.n_voted)
        search.restart(solution.theta, stiffness=growth)
        guess = replace(solution.posterior, root=solution.posterior.root / growth)
        moments = fit_mean(latent, larger, tol, replace(solution, posterior=guess)).moments
        pilot = larger
        start = Start(search, moments, patience=1, rounds=1)
    return start


def pursued_frequencies(latent: RandomFrequencies, samples: Subsamples) -> np.ndarray:
    """VFF: move half of the frequencies by mini-batch steps. The rest stay random.

    Exact steps on eq. (17) move all of them at once, each undoing the others' fit, and spend most
    of their passes on a plateau. Here a few at a time climb the periodogram of what the earlier
    ones left unexplained.
    """
    size = np.clip(COPY_ENTRIES // samples.whole.rows.n_features, PILOT_ROWS, PURSUIT_ROWS)
    pilot = samples.take(slice(size)).whole
    sites, _ = pilot.update(pilot.first_moments(), rounds=5)
    v = pilot.rows.collect(sites)[:, :-1]
    residual = (v - v.mean(axis=0)).astype(np.float32)
    X = pilot.rows.source
    batches = [(latent.inputs(X[rows]), residual[rows]) for rows in chunks(len(v), BATCH_ROWS)]
    frequencies = latent.draws.astype(np.float32)
    for group in chunks(len(frequencies) // 2, GROUP_SIZE):
        _climb_periodogram(frequencies[group], batches)
        phi = np.vstack([fourier_features(x.project(frequencies[group])) for x, _ in batches])
        gram = phi.T @ phi + 1e-4 * len(v) * np.eye(phi.shape[1])
        residual -= phi @ np.linalg.solve(gram, phi.T @ residual).astype(np.float32)
    return frequencies


def _climb_periodogram(frequencies: np.ndarray, batches: list[tuple]) -> None:
    """Adam, in place, on |Φᵀr|²: each frequency's squared correlation with the residual r."""
    momentum, square = np.zeros_like(frequencies), np.zeros_like(frequencies)
    n_functions = batches[0][1].shape[1]
    correlation = np.zeros((2 * len(frequencies), n_functions), dtype=np.float32)
    for step in range(1, ADAM_STEPS + 1):
        scaled, residual = batches[step % len(batches)]
        phi = fourier_features(scaled.project(frequencies))
        correlation += 0.2 * (phi.T @ residual - correlation)
        in_phases = phase_gradient(np.dot(correlation, residual.T).T, phi)
        gradient = scaled.pull_back(in_phases, np.ones(len(phi), dtype=np.float32))
        momentum += 0.1 * (gradient - momentum)
        square += 0.01 * (gradient**2 - square)
        rate = ADAM_RATE * min(1, 2 - 2 * step / ADAM_STEPS) * (1 - 0.99**step) ** 0.5
        frequencies += rate / (1 - 0.9**step) * momentum / (np.sqrt(square) + 1e-8)
