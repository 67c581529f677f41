"""RFF and VFF. Equation numbers are those of Morales-Álvarez et al., "Scalable and Efficient
Learning from Crowds with Gaussian Processes"."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from crowdgp.compute.inputs import Inputs
from crowdgp.compute.ordering import shuffled
from crowdgp.compute.rows import open_rows
from crowdgp.fourier.inference import Crowd, Start
from crowdgp.fourier.latent import LearntFrequencies, RandomFrequencies
from crowdgp.fourier.variational import VariationalCrowdGP
from crowdgp.fourier.warm_start import COPY_ENTRIES, Subsamples, from_pilots, from_pursuit

LEAST_PROBES = 24
SAMPLE_ROWS = 2000  # for the starting length-scale
WARM_START_ROWS = 32_000  # from here on, a warm start saves more passes than it costs


class _FourierGPCR(VariationalCrowdGP):
    _streams_rows = True

    n_frequencies: int
    random_state: Any

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to features (array, DataFrame, sparse, memory-mapped or Dask) and votes."""
        X, y = self._check_fit_inputs(X, y)
        check_scalar(self.n_frequencies, "n_frequencies", Integral, min_val=1)
        rng = check_random_state(self.random_state)
        draws = rng.standard_normal((self.n_frequencies, X.shape[1]))
        with open_rows(X, n_sums=4 * len(y.workers)) as rows:
            order = shuffled(rows, rng.randint(2**31))
            voted = order[y.is_voted()[order]]
            inputs = Inputs.of(rows.take(order[:SAMPLE_ROWS]), self.length_scale)
            latent = self._latent(inputs, draws, len(voted))
            # Learnt frequencies amplify rounding, so small data is summed in an order of its own.
            reordered = len(y) < WARM_START_ROWS and X.size <= COPY_ENTRIES
            if reordered:
                rows = rows.like(rows.take(order))
            crowd = Crowd(rows, y[order] if reordered else y, self._prior(y))
            start = Start(latent.start(), crowd.flat_moments(), search=latent.search())
            if len(voted) >= WARM_START_ROWS:
                start = self._warm_start(latent, crowd, start, Subsamples(crowd, y, voted))
            solution = self._maximise(latent, crowd, start)
            v = rows.collect(solution.sites)[:, 0]
        self._store_solution(
            X, y, solution, v[np.argsort(order)] if reordered else v, solution.dirichlet
        )
        self.frequencies_ = solution.posterior.frequencies / inputs.scale
        self.length_scale_ = float(np.linalg.norm(draws) / np.linalg.norm(self.frequencies_))
        return self

    def _latent(self, inputs: Inputs, draws: np.ndarray, n_voted: int) -> RandomFrequencies:
        raise NotImplementedError

    def _warm_start(
        self, latent: RandomFrequencies, crowd: Crowd, cold: Start, samples: Subsamples
    ) -> Start:
        raise NotImplementedError


class RFFGPCR(_FourierGPCR):
    """A binary crowd classifier whose random Fourier features approximate the SE kernel.

    Parameters
    ----------
    n_frequencies : D_f. More is slower and closer to the exact Gaussian process.
    length_scale : where ω starts; by default, the root mean square distance between items.
    sensitivity_prior, specificity_prior : Beta parameters (a, b) for every worker, or a mapping
        from worker id to (a, b), with (1, 1) for the others.
    max_iter, tol : stop when an iteration gains less than `tol` nats for each voted item.
    progress : show a bar once a fit has taken five seconds.

    The learnt ω and γ are `length_scale_` and `variance_`.
    """

    def __init__(
        self,
        n_frequencies: int = 200,
        *,
        length_scale: float | None = None,
        sensitivity_prior: Any = (1, 1),
        specificity_prior: Any = (1, 1),
        max_iter: int = 300,
        tol: float = 1e-4,
        progress: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_frequencies = n_frequencies
        self.length_scale = length_scale
        self.sensitivity_prior = sensitivity_prior
        self.specificity_prior = specificity_prior
        self.max_iter = max_iter
        self.tol = tol
        self.progress = progress
        self.random_state = random_state

    def _latent(self, inputs: Inputs, draws: np.ndarray, n_voted: int) -> RandomFrequencies:
        """What probes cost the bound grows with the features and falls with the probes' number, but
        does not grow with the items, as the tolerance does. They must save half of the work."""
        size, slack = 2 * len(draws), self.tol * n_voted
        n_probes = max(LEAST_PROBES, int(size / slack)) if slack > 0 else size
        return RandomFrequencies(inputs, draws, n_probes=n_probes if 4 * n_probes <= size else None)

    def _warm_start(
        self, latent: RandomFrequencies, crowd: Crowd, cold: Start, samples: Subsamples
    ) -> Start:
        return from_pilots(latent, crowd, cold, samples, self.tol)


class VFFGPCR(_FourierGPCR):
    """A binary crowd classifier that learns its Fourier frequencies, `frequencies_`.

    Takes the parameters of `RFFGPCR`. Here more frequencies can overfit, which this one limits:

    frequency_prior : the standard deviation of a Gaussian prior on each frequency, centred on
        its starting draw and in units of the draws' own spread. None is the paper's model.
    """

    def __init__(
        self,
        n_frequencies: int = 50,
        *,
        frequency_prior: float | None = None,
        length_scale: float | None = None,
        sensitivity_prior: Any = (1, 1),
        specificity_prior: Any = (1, 1),
        max_iter: int = 300,
        tol: float = 5e-4,
        progress: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_frequencies = n_frequencies
        self.frequency_prior = frequency_prior
        self.length_scale = length_scale
        self.sensitivity_prior = sensitivity_prior
        self.specificity_prior = specificity_prior
        self.max_iter = max_iter
        self.tol = tol
        self.progress = progress
        self.random_state = random_state

    def _latent(self, inputs: Inputs, draws: np.ndarray, n_voted: int) -> RandomFrequencies:
        if self.frequency_prior is None:
            return LearntFrequencies(inputs, draws)
        if not self.frequency_prior > 0:
            raise ValueError(f"frequency_prior must be positive, not {self.frequency_prior}.")
        return LearntFrequencies(inputs, draws, self.frequency_prior**-2)

    def _warm_start(
        self, latent: RandomFrequencies, crowd: Crowd, cold: Start, samples: Subsamples
    ) -> Start:
        # A prior holds the frequencies near their draws, so there is nothing to search for.
        return cold if self.frequency_prior else from_pursuit(latent, cold, samples)
