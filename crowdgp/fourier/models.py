"""The estimators: `RFFGPCR`, `SVGPCR`, `VFFGPCR`, and the base that the exact baselines share."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from crowdgp.base import CrowdEstimator, Features, Votes
from crowdgp.classifier.basis import choose_inputs
from crowdgp.compute.inputs import Inputs
from crowdgp.compute.rows import open_rows
from crowdgp.compute.softmax import softmax
from crowdgp.fourier.ascent import START, HyperparameterSearch
from crowdgp.fourier.held_out import N_FOLDS, CrossFit, left_out_temperature
from crowdgp.fourier.inducing import InducingPoints
from crowdgp.fourier.inference import PATIENCE, HiddenLabels, Solution, Start, maximise_bound
from crowdgp.fourier.latent import LearntFrequencies, RandomFrequencies
from crowdgp.fourier.links import link_for
from crowdgp.fourier.warm_start import COPY_ENTRIES, Subsamples, from_pilots, pursued_frequencies
from crowdgp.votes import Annotations
from crowdgp.workers.confusions import BetaPrior, beta_priors, vote_shares
from crowdgp.workers.models import DirichletWorkers, WorkerModel

# Under the paper's (1, 1), a worker's only vote says nothing, and a thin crowd teaches nothing.
WORKER_PRIOR = (4, 1)  # as in EBCC
VFF_WORKER_PRIOR = (2, 1)  # with more trust, learnt frequencies fit the wrong votes too
LEAST_PROBES = 24
PLATEAU_ITERATIONS = 50
PLATEAU_ITEMS = 100_000
PURSUIT_PATIENCE = 10  # the long plateau is behind it, but the gains still come unevenly
WARM_START_ROWS = 32_000  # from here on, a warm start saves more passes than it costs


@dataclass(kw_only=True, eq=False, repr=False)
class BaseGPCR(CrowdEstimator):
    """Gaussian process classification from crowds, whatever stands for the process."""

    _needs_two_classes = True
    temperature_ = 1.0  # unless a fit finds another

    standardise: bool | str = "auto"
    length_scale: float | None = None
    max_iter: int = 300
    tol: float = 1e-4
    progress: bool = True

    def predict_proba(self, X: Features) -> np.ndarray:
        """Items x classes probabilities, by eq. (19)."""
        return self._predictive(self._check_new_items(X))

    def predict_latent(self, X: Features) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of the latent function at new items.

        X is whatever `predict_proba` takes, and the rows keep its order. With two classes each
        array has a value for each item, and f is the log odds of `classes_[1]`. With more, each is
        items x classes, and the softmax of f gives the class probabilities. Both are f before
        the division by `temperature_`, and for VFF both are means over its draws.
        """
        moments = self._moments(self._check_new_items(X))
        if len(self.classes_) == 2:
            return moments[:, 0], moments[:, 1]
        return moments[:, :-1], np.repeat(moments[:, -1:], len(self.classes_), axis=1)

    def _predictive(self, X: Features) -> np.ndarray:
        return softmax(link_for(len(self.classes_)).logits(self._moments(X)) / self.temperature_)

    def _moments(self, X: Features) -> np.ndarray:
        """`posterior_` is one posterior or a list of draws, whose moments are averaged."""
        with open_rows(X) as rows:
            return np.mean([rows.map(q.moments) for q in np.atleast_1d(self.posterior_)], axis=0)

    def _store_solution(
        self, X: Features, y: Annotations, fit: Solution, probas: np.ndarray, workers: WorkerModel
    ) -> None:
        self.posterior_, self.variance_ = fit.posterior, float(np.exp(fit.theta[0]))
        probas = probas.clip(1e-15, 1 - 1e-15)
        if not y.is_voted().all():
            probas = np.where(y.is_voted()[:, None], probas, self._predictive(X))
        workers.fit(fit.counts)
        self._store_results(y, probas, workers.confusions, workers.table(y, probas.mean(axis=0)))
        self.bound_history_ = np.array(fit.bounds)
        self._record_convergence(fit.converged, len(fit.bounds))


@dataclass(kw_only=True, eq=False, repr=False)
class _SparseGPCR(BaseGPCR):
    """The models whose process is a weighted sum of a few features, and so takes linear time."""

    _streams_rows = True
    _uses_pilots = True  # an experiment times Algorithm 1 without them
    n_frequencies = 0  # SVGPCR has none

    sensitivity_prior: BetaPrior = WORKER_PRIOR
    specificity_prior: BetaPrior = WORKER_PRIOR
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Features, y: Votes = None) -> Self:
        """Fit to features (array, DataFrame, sparse, memory-mapped or Dask) and votes."""
        X, y = self._check_fit_inputs(X, y)
        rng = check_random_state(self.random_state)
        workers = dirichlet_workers(self, y)
        with open_rows(X, n_sums=workers.prior.size) as rows:
            draws = rng.standard_normal((self.n_frequencies, rows.n_features))
            order = rows.shuffled(rng.randint(2**31))
            voted = order[y.is_voted()[order]]
            inputs = choose_inputs(rows, voted, vote_shares(y), self.standardise, self.length_scale)
            votes, back = y, np.arange(len(y))
            # Learnt frequencies amplify rounding, so small data is summed in an order of its own.
            if len(y) < WARM_START_ROWS and rows.source.size <= COPY_ENTRIES:
                rows, votes, back = rows.like(rows.take(order)), y[order], np.argsort(order)
            labels = HiddenLabels(rows, votes, workers)
            solution = self._infer(inputs, draws, Subsamples(labels, votes, back[voted]), rng)
            probas = labels.probas(solution)[back]
        self._store_solution(X, y, solution, probas, workers)
        return self

    def _infer(self, inputs: Inputs, draws: np.ndarray, samples: Subsamples, rng: Any) -> Solution:
        """Learn γ and ω. The softmax's bound leaves many classes too unsure, so calibrate them."""
        latent, labels = self._latent(inputs, draws, samples), samples.whole
        latent = replace(latent, variance_weight=labels.link.variance_weight)
        wants_pilots = self._uses_pilots and labels.n_voted >= WARM_START_ROWS
        warm = from_pilots(latent, samples, self.tol) if wants_pilots else None
        start = warm or Start(HyperparameterSearch(), labels.first_moments())
        solution = self._solve(latent, labels, start)
        self.length_scale_ = inputs.scale * float(np.exp(solution.theta[1]))
        if len(self.classes_) > 2:
            self.temperature_ = left_out_temperature(latent, samples, solution)
        if self.n_frequencies:
            self.frequencies_ = solution.posterior.frequencies / inputs.units
        return solution

    def _latent(self, inputs: Inputs, draws: np.ndarray, samples: Subsamples) -> Any:
        raise NotImplementedError

    def _solve(self, latent: Any, labels: HiddenLabels, start: Start) -> Solution:
        return maximise_bound(latent, labels, start, self.max_iter, self.tol, self.progress)


@dataclass(kw_only=True, eq=False, repr=False)
class RFFGPCR(_SparseGPCR):
    """A crowd classifier whose random Fourier features approximate the SE kernel.

    It takes any number of classes, which share the features and the kernel.

    Parameters
    ----------
    n_frequencies : int, default 200
        D_f. More is slower, and closer to the exact Gaussian process.
    standardise : bool or "auto", default "auto"
        Whether the kernel gives every column the same spread. "auto" does, unless the votes are
        clearly better predicted on the columns' common scale. False is the paper's model.
        A constant column is always ignored.
    length_scale : float, optional
        Where ω starts. By default, the root mean square distance between items.
    sensitivity_prior, specificity_prior : (a, b) or {worker: (a, b)}, default (4, 1)
        Beta priors, as counts of right and wrong votes. Workers that a mapping leaves out get the
        default. The paper's is (1, 1), under which a worker's only vote says nothing.
        With more than two classes, `sensitivity_prior` applies to every class, and puts b on each
        wrong label.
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
        By worker: the accuracy and, for two classes, the sensitivity and specificity, with 95%
        credible intervals; and the probability of [worker, true class, given label].
    length_scale_, variance_, frequencies_ : float, float, ndarray
        The kernel's ω and γ, and the D_f x features frequencies in the units of X.
    temperature_ : float
        What the logits are divided by, fitted to left-out votes. It is 1 for two classes.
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
    >>> mean, variance = model.predict_latent([[-1.5], [1.5]])
    >>> mean > 0
    array([False,  True])
    """

    n_frequencies: int = field(default=200, kw_only=False)

    def _latent(self, inputs: Inputs, draws: np.ndarray, samples: Subsamples) -> RandomFrequencies:
        """What probes cost the bound grows with the features and falls with the probes' number, but
        does not grow with the items, as the tolerance does. They must save half of the work."""
        size = 2 * len(draws)
        slack = self.tol * samples.whole.n_voted
        n_probes = max(LEAST_PROBES, int(size / slack)) if slack > 0 else size
        return RandomFrequencies(inputs, draws, n_probes=n_probes if 4 * n_probes <= size else None)


@dataclass(kw_only=True, eq=False, repr=False)
class SVGPCR(_SparseGPCR):
    """The crowd model of `RFFGPCR`, with inducing points in place of the Fourier features.

    It takes any number of classes. Its other parameters and its results are those of `RFFGPCR`,
    without the frequencies. The model keeps the inducing points' features.

    Parameters
    ----------
    n_inducing : int or None, default 300
        How many voted items, drawn at random, carry the function. More is slower, and closer to
        the exact Gaussian process. None takes them all, which for two classes is `VGPCR`.

    References
    ----------
    Morales-Álvarez, Ruiz, Coughlin, Molina and Katsaggelos (2022), Scalable variational Gaussian
    processes for crowdsourcing: glitch detection in LIGO. IEEE TPAMI 44. That SVGPCR moves its
    points and climbs the sparse variational bound by mini-batches. This one keeps them fixed, and
    fits the projected process with the closed-form updates of `RFFGPCR`.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]] * 10)
    >>> SVGPCR(10, random_state=0).fit([[-2], [-1], [1], [2]] * 10, y).predict([[-1.5], [1.5]])
    array([0, 1])
    """

    n_inducing: int | None = field(default=300, kw_only=False)

    def _latent(self, inputs: Inputs, draws: np.ndarray, samples: Subsamples) -> InducingPoints:
        points = samples.whole.rows.take(samples.order[: self.n_inducing])
        return InducingPoints(points, inputs.units)


@dataclass(kw_only=True, eq=False, repr=False)
class VFFGPCR(_SparseGPCR):
    """A crowd classifier that learns its Fourier frequencies.

    Its other parameters, its results and its source are those of `RFFGPCR`.

    Parameters
    ----------
    n_frequencies : int, default 50
        D_f, in each draw.
    frequency_prior : float, None or "auto", default "auto"
        The standard deviation of a Gaussian prior on each frequency, about its random start and
        in units of the starts' spread. None is the paper's model, which overfits on few items.
        "auto" chooses by held-out votes, and from 32,000 voted items is None.
    n_draws : int or "auto", default "auto"
        How many fits the predictions average. Each has its own random start, and copies all but
        its own fold of the voted items into memory. 1 is the paper's single fit to all of them.
        "auto" is 5, and from 32,000 voted items 1.
    pursuit : bool, default True
        From 32,000 voted items, and without a `frequency_prior`, first move half of the
        frequencies by mini-batch steps. False is the paper's algorithm, which starts from the
        random draws and needs many more iterations.
    sensitivity_prior, specificity_prior : default (2, 1)
        Weaker than `RFFGPCR`'s, because learnt frequencies would fit a trusted worker's mistakes.
    tol : float, default 5e-4
        So that a plateau does not end the fit, the gain must stay under `tol` for many iterations
        in a row: one for each 2,000 voted items, from 3 to 50, or 10 after pursuit.
    max_iter : int, default 500

    Attributes
    ----------
    frequency_prior_ : float or None
        The width that was used.
    temperature_ : float
        With several draws it is fitted for any number of classes. With one it is 1.
    frequencies_, length_scale_, variance_, bound_history_, n_iter_
        Those of the first draw.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]] * 10)
    >>> VFFGPCR(3, random_state=0).fit([[-2], [-1], [1], [2]] * 10, y).frequencies_.shape
    (3, 1)
    """

    n_frequencies: int = field(default=50, kw_only=False)
    frequency_prior: float | str | None = "auto"
    n_draws: int | str = "auto"
    pursuit: bool = True
    sensitivity_prior: BetaPrior = VFF_WORKER_PRIOR
    specificity_prior: BetaPrior = VFF_WORKER_PRIOR
    max_iter: int = 500
    tol: float = 5e-4

    def _infer(self, inputs: Inputs, draws: np.ndarray, samples: Subsamples, rng: Any) -> Solution:
        is_large = samples.whole.n_voted >= WARM_START_ROWS
        width: Any = None if is_large and self.frequency_prior == "auto" else self.frequency_prior
        n_draws: Any = self.n_draws if self.n_draws != "auto" else 1 if is_large else N_FOLDS
        n_folds = min(n_draws if n_draws > 1 else N_FOLDS, samples.whole.n_voted)
        centres = [draws, *rng.standard_normal((n_folds - 1, *draws.shape))]
        draw = partial(self._draw, inputs, centres)
        cross_fit = CrossFit(draw, samples, n_folds)
        self.frequency_prior_ = width = cross_fit.choose_width() if width == "auto" else width
        if n_draws > 1:
            fit, self.temperature_ = cross_fit.average(width)
        else:
            fit = draw(samples, width, 0)
        self.frequencies_ = fit.theta[1:].reshape(draws.shape) / inputs.units
        self.length_scale_ = inputs.scale * np.linalg.norm(draws) / np.linalg.norm(fit.theta[1:])
        return fit

    def _draw(self, inputs: Inputs, draws: list, part: Subsamples, width: Any, at: int) -> Solution:
        """One fit to `part` of the items, from the frequencies `draws[at]`.

        The bound can creep for dozens of iterations and then leap. The creep is some tens of nats
        an iteration whatever N, while the tolerance grows with N. So the more items there are, the
        longer a plateau can pass for convergence.
        """
        labels, frequencies, n_voted = part.whole, draws[at], part.whole.n_voted
        latent = LearntFrequencies(inputs, frequencies, (width or np.inf) ** -2)
        latent = replace(latent, variance_weight=labels.link.variance_weight)
        patience = max(PATIENCE, PLATEAU_ITERATIONS * min(n_voted, PLATEAU_ITEMS) // PLATEAU_ITEMS)
        # A prior holds the frequencies near their draws, so there is nothing to search for.
        if n_voted >= WARM_START_ROWS and self.pursuit and not width:
            frequencies, patience = pursued_frequencies(latent, part), PURSUIT_PATIENCE
        search = HyperparameterSearch(np.append(START[0], frequencies), least_scale=0.0)
        return self._solve(latent, labels, Start(search, labels.first_moments(), patience))


def dirichlet_workers(model: BaseGPCR, y: Annotations) -> DirichletWorkers:
    """Eq. (4), from the model's two priors. Its class holds their defaults.

    A prior (a, b) puts a on the right label, and b on each wrong one.
    """
    specificity, sensitivity = (
        beta_priors(getattr(model, name), y.workers, name, getattr(type(model), name))
        for name in ("specificity_prior", "sensitivity_prior")
    )
    n_classes = len(y.classes)
    if n_classes > 2:
        is_default = (specificity == type(model).specificity_prior).all()
        if not is_default and (specificity != sensitivity).any():
            problem = f"`specificity_prior=` is for two classes, but the votes have {n_classes}."
            raise ValueError(f"{problem} Set `sensitivity_prior=`, which applies to every class.")
        specificity = sensitivity
    pairs = np.stack([specificity, *[sensitivity] * (n_classes - 1)], axis=1)
    return DirichletWorkers(np.where(np.eye(n_classes), pairs[..., :1], pairs[..., 1:]))
