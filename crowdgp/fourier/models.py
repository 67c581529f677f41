"""The estimators: `RFFGPCR`, `VFFGPCR`, and the base that they share with the exact baselines."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
from sklearn.utils import check_random_state

from crowdgp.base import CrowdEstimator, Features, Votes
from crowdgp.compute.inputs import Inputs
from crowdgp.compute.ordering import shuffled
from crowdgp.compute.rows import Matrix, open_rows
from crowdgp.compute.settings import COUNT, NON_NEGATIVE, POSITIVE_OR_NONE, check_settings
from crowdgp.fourier.equations import predictive
from crowdgp.fourier.inference import HiddenLabels, P, Posterior, Solution, Start, maximise_bound
from crowdgp.fourier.latent import LearntFrequencies, RandomFrequencies
from crowdgp.fourier.warm_start import COPY_ENTRIES, Subsamples, from_pilots, from_pursuit
from crowdgp.votes.annotations import Annotations
from crowdgp.workers.confusions import BetaPrior, beta_priors
from crowdgp.workers.models import DirichletWorkers, WorkerModel

# Under the paper's (1, 1), a worker's only vote says nothing, and a thin crowd teaches nothing.
WORKER_PRIOR = (4, 1)  # as in EBCC
VFF_WORKER_PRIOR = (2, 1)  # with more trust, learnt frequencies fit the wrong votes too
LEAST_PROBES = 24
SAMPLE_ROWS = 2000  # for the starting length-scale
WARM_START_ROWS = 32_000  # from here on, a warm start saves more passes than it costs


@dataclass(kw_only=True, eq=False, repr=False)
class BaseGPCR(CrowdEstimator):
    """Gaussian process classification from crowds, whatever stands for the process."""

    _binary_only = True

    length_scale: float | None = None
    max_iter: int = 300
    tol: float = 1e-4
    progress: bool = True

    def predict_proba(self, X: Features) -> np.ndarray:
        """Items x 2 class probabilities, by eq. (19)."""
        X = self._check_new_items(X)
        return self._predictive(X, np.ones(X.shape[0], dtype=bool))

    def _predictive(self, X: Features, wanted: np.ndarray) -> np.ndarray:
        with open_rows(X) as rows:
            moments = rows.apply(partial(_moments, self.posterior_), rows.X, rows.place(wanted))
            return predictive(rows.collect(moments))

    def _check_fit_inputs(self, X: Features, y: Votes) -> tuple[Features, Annotations]:
        check_settings(self, max_iter=COUNT, tol=NON_NEGATIVE, length_scale=POSITIVE_OR_NONE)
        return super()._check_fit_inputs(X, y)

    def _store_solution(
        self,
        X: Features,
        y: Annotations,
        solution: Solution[P],
        positive: np.ndarray,
        workers: WorkerModel,
    ) -> None:
        self.posterior_: Posterior = solution.posterior
        self.variance_ = solution.posterior.variance
        probas = np.column_stack([1 - positive, positive]).clip(1e-15, 1 - 1e-15)
        if (unvoted := ~y.is_voted()).any():
            probas[unvoted] = self._predictive(X, unvoted)
        workers.fit(solution.counts)
        self._store_results(y, probas, workers.confusions, workers.table(y, probas.mean(axis=0)))
        self.bound_history_ = np.array(solution.bounds)
        self._record_convergence(solution.converged, len(solution.bounds))


@dataclass(kw_only=True, eq=False, repr=False)
class _FourierGPCR(BaseGPCR):
    _streams_rows = True

    n_frequencies: int = field(default=200, kw_only=False)
    sensitivity_prior: BetaPrior = WORKER_PRIOR
    specificity_prior: BetaPrior = WORKER_PRIOR
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Features, y: Votes) -> Self:
        """Fit to features (array, DataFrame, sparse, memory-mapped or Dask) and two-class votes."""
        check_settings(self, n_frequencies=COUNT)
        X, y = self._check_fit_inputs(X, y)
        rng, workers = check_random_state(self.random_state), beta_workers(self, y)
        with open_rows(X, n_sums=4 * len(y.workers)) as rows:
            draws = rng.standard_normal((self.n_frequencies, rows.n_features))
            order = shuffled(rows, rng.randint(2**31))
            voted = order[y.is_voted()[order]]
            inputs = Inputs.of(rows.take(order[:SAMPLE_ROWS]), self.length_scale)
            latent = self._latent(inputs, draws, len(voted))
            # Learnt frequencies amplify rounding, so small data is summed in an order of its own.
            reordered = len(y) < WARM_START_ROWS and rows.source.size <= COPY_ENTRIES
            if reordered:
                rows = rows.like(rows.take(order))
            labels = HiddenLabels(rows, y[order] if reordered else y, workers)
            start = None
            if len(voted) >= WARM_START_ROWS:
                start = self._warm_start(latent, Subsamples(labels, y, voted))
            start = start or Start(latent.search(), labels.first_moments())
            solution = maximise_bound(latent, labels, start, self.max_iter, self.tol, self.progress)
            positive = 0.5 + rows.collect(solution.sites)[:, 0]
        if reordered:
            positive = positive[np.argsort(order)]
        self._store_solution(X, y, solution, positive, workers)
        self.frequencies_ = solution.posterior.frequencies / inputs.scale
        self.length_scale_ = float(np.linalg.norm(draws) / np.linalg.norm(self.frequencies_))
        return self

    def _latent(self, inputs: Inputs, draws: np.ndarray, n_voted: int) -> RandomFrequencies:
        raise NotImplementedError

    def _warm_start(self, latent: RandomFrequencies, samples: Subsamples) -> Start | None:
        raise NotImplementedError


class RFFGPCR(_FourierGPCR):
    """A two-class crowd classifier whose random Fourier features approximate the SE kernel.

    Parameters
    ----------
    n_frequencies : int, default 200
        D_f. More is slower, and closer to the exact Gaussian process.
    length_scale : float, optional
        Where ω starts. By default, the root mean square distance between items.
    sensitivity_prior, specificity_prior : (a, b) or {worker: (a, b)}, default (4, 1)
        Beta priors, as counts of right and wrong votes. Workers that a mapping leaves out get the
        default. The paper's is (1, 1), under which a worker's only vote says nothing.
    max_iter, tol : int, float
        Stop when an iteration gains less than `tol` nats for each voted item.
    progress : bool, default True
        Show a bar once a fit has taken five seconds.
    random_state : int, RandomState or None
        Seeds the frequencies.

    Attributes
    ----------
    labels_, probas_ : Series, DataFrame
        By task: the most probable class, and each class's probability.
    annotators_, confusions_ : DataFrame, ndarray
        By worker: accuracy, sensitivity and specificity, with 95% credible intervals.
    length_scale_, variance_, frequencies_ : float, float, ndarray
        The kernel's ω and γ, and the D_f x features frequencies in the units of X.
    bound_history_ : ndarray
        The variational bound at each iteration.

    References
    ----------
    Morales-Álvarez, Ruiz, Santos-Rodríguez, Molina and Katsaggelos (2019), Scalable and efficient
    learning from crowds with Gaussian processes. Information Fusion 52.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]] * 10)
    >>> model = RFFGPCR(20, random_state=0).fit([[-2], [-1], [1], [2]] * 10, y)
    >>> model.predict([[-1.5], [1.5]])
    array([0, 1])
    """

    def _latent(self, inputs: Inputs, draws: np.ndarray, n_voted: int) -> RandomFrequencies:
        """What probes cost the bound grows with the features and falls with the probes' number, but
        does not grow with the items, as the tolerance does. They must save half of the work."""
        size, slack = 2 * len(draws), self.tol * n_voted
        n_probes = max(LEAST_PROBES, int(size / slack)) if slack > 0 else size
        return RandomFrequencies(inputs, draws, n_probes=n_probes if 4 * n_probes <= size else None)

    def _warm_start(self, latent: RandomFrequencies, samples: Subsamples) -> Start | None:
        return from_pilots(latent, samples, self.tol)


@dataclass(kw_only=True, eq=False, repr=False)
class VFFGPCR(_FourierGPCR):
    """A two-class crowd classifier that learns its Fourier frequencies.

    Its other parameters, its results and its source are those of `RFFGPCR`.

    Parameters
    ----------
    n_frequencies : int, default 50
        D_f. Too many overfit.
    frequency_prior : float, optional
        Limits that overfitting: the standard deviation of a Gaussian prior on each frequency,
        about its starting draw and in units of the draws' spread. None is the paper's model.
    pursuit : bool, default True
        From 32,000 voted items, and without a `frequency_prior`, first move half of the
        frequencies by mini-batch steps. False is the paper's algorithm, which starts from the
        random draws and can end at a worse optimum.
    sensitivity_prior, specificity_prior : default (2, 1)
        Weaker than `RFFGPCR`'s, because learnt frequencies would fit a trusted worker's mistakes.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]] * 10)
    >>> VFFGPCR(3, random_state=0).fit([[-2], [-1], [1], [2]] * 10, y).frequencies_.shape
    (3, 1)
    """

    n_frequencies: int = field(default=50, kw_only=False)
    frequency_prior: float | None = None
    pursuit: bool = True
    sensitivity_prior: BetaPrior = VFF_WORKER_PRIOR
    specificity_prior: BetaPrior = VFF_WORKER_PRIOR
    tol: float = 5e-4

    def _latent(self, inputs: Inputs, draws: np.ndarray, n_voted: int) -> RandomFrequencies:
        check_settings(self, frequency_prior=POSITIVE_OR_NONE)
        return LearntFrequencies(inputs, draws, (self.frequency_prior or np.inf) ** -2)

    def _warm_start(self, latent: RandomFrequencies, samples: Subsamples) -> Start | None:
        # A prior holds the frequencies near their draws, so there is nothing to search for.
        return from_pursuit(latent, samples) if self.pursuit and not self.frequency_prior else None


def beta_workers(model: BaseGPCR, y: Annotations) -> DirichletWorkers:
    """Eq. (4), from the model's two priors. Its class holds their defaults."""
    specificity, sensitivity = (
        beta_priors(getattr(model, name), y.workers, name, getattr(type(model), name))
        for name in ("specificity_prior", "sensitivity_prior")
    )
    return DirichletWorkers(np.stack([specificity, sensitivity[:, ::-1]], axis=1))


def _moments(posterior: Posterior, X: Matrix, wanted: np.ndarray) -> np.ndarray:
    return posterior.moments(X if wanted.all() else X[wanted])
