"""The exact Gaussian process with the squared exponential kernel, given Gaussian sites.

VGPCR and GP-MV are Algorithm 1 of the Fourier-features paper with this process. Rodrigues, Pereira
and Ribeiro (2014) fit it to votes by expectation propagation, with a probit link.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import linalg, special, stats

from crowdgp.base import CrowdEstimator, Features, Votes
from crowdgp.classifier.basis import choose_inputs
from crowdgp.compute.inputs import distances_in
from crowdgp.compute.linalg import inverse_root, squared_lengths
from crowdgp.compute.rows import Blocks, Matrix, Rows, chunks
from crowdgp.fourier.ascent import START, HyperparameterSearch
from crowdgp.fourier.inference import HiddenLabels, Solution, Start, maximise_bound
from crowdgp.fourier.models import WORKER_PRIOR, BaseGPCR, dirichlet_workers
from crowdgp.votes import Annotations
from crowdgp.votes.limits import check_memory
from crowdgp.workers.confusions import BetaPrior, confusion_counts, vote_shares
from crowdgp.workers.models import DirichletWorkers, SmoothedWorkers

MATRICES_HELD = 5
# The likelihood is not log-concave. A site that asks for less keeps this, and matches the mean.
MIN_PRECISION = 1e-4


@dataclass(frozen=True)
class ExactPosterior:
    """With sites of precision W and B = I + W^½ K W^½, as in Rasmussen and Williams, ch. 3."""

    rows: Matrix  # the training items
    variance: float
    length_scale: float
    root_precision: np.ndarray  # W^½
    solved: np.ndarray  # B⁻¹ W^-½ v
    root: np.ndarray  # upper triangular, with root @ root.T = B⁻¹
    value: float = np.nan  # its share of the bound, which is not saved
    divisors: np.ndarray | float = 1.0  # those of `Inputs`

    def moments(self, X: Matrix) -> np.ndarray:
        """With u = W^½ k(x): E[f] = uᵀ B⁻¹ W^-½ v and Var[f] = γ - uᵀ B⁻¹ u."""
        distances = distances_in(self.divisors, X, self.rows).T
        u = _weighted_kernel(distances, self.variance, self.length_scale, self.root_precision)
        variance = self.variance - squared_lengths(self.root, u)
        return np.column_stack([self.solved @ u, variance.clip(0)])


class ExactKernel:
    """θ = (log γ, log of ω over its starting value)."""

    def __init__(self, X: Matrix, y: Annotations, standardise: object, scale: float | None) -> None:
        task = f"An exact Gaussian process on {X.shape[0]:,} items"
        check_memory(MATRICES_HELD * 8 * X.shape[0] ** 2, task, "RFFGPCR takes linear time.")
        order = Rows(X).shuffled(0)
        voted = order[y.is_voted()[order]]
        inputs = choose_inputs(Rows(X), voted, vote_shares(y), standardise, scale)
        self.X, self.scale, self.divisors = X.copy(), inputs.scale, inputs.divisors
        self.distances = distances_in(self.divisors, X, X)

    def condition(self, rows: Rows, theta: np.ndarray, sites: Blocks) -> ExactPosterior:
        """With W = 2Λ and t = W^-½ v, the value is (tᵀ(I - B⁻¹)t - log|B|) / 2."""
        v, curvature = rows.collect(sites).T
        variance = float(np.exp(theta[0]))
        length_scale = self.scale * float(np.exp(theta[1]))
        root_precision = np.sqrt(2 * curvature)
        B = _weighted_kernel(self.distances, variance, length_scale, root_precision)
        B *= root_precision
        B[np.diag_indices_from(B)] += 1
        root = inverse_root(B)
        targets = v / root_precision
        solved = root @ (root.T @ targets)
        value = targets @ (targets - solved) / 2 + np.log(np.diag(root)).sum()
        fields = variance, length_scale, root_precision, solved, root, value
        return ExactPosterior(self.X, *fields, self.divisors)

    def differentiate(
        self, rows: Rows, theta: np.ndarray, sites: Blocks, posterior: ExactPosterior
    ) -> tuple[np.ndarray, Blocks]:
        """With s = B⁻¹t, the value has the gradient tr((ssᵀ - B⁻¹) ∂B/∂θ) / 2."""
        weights, solved = posterior.root_precision, posterior.solved
        targets = rows.collect(sites)[:, 0] / weights
        inverse = linalg.lapack.dlauum(posterior.root)[0].T  # the lower triangle of B⁻¹
        diagonal = np.diag(inverse)
        in_variance = (solved @ (targets - solved) - len(solved) + diagonal.sum()) / 2
        length_scale = posterior.length_scale
        in_scale = 0.0
        for part in chunks(len(solved), 256):
            distances = self.distances[part, : part.stop]
            slope = _weighted_kernel(distances, posterior.variance, length_scale, weights[part])
            slope = np.tril(slope * distances * weights[: part.stop], part.start)
            in_scale += solved[part] @ slope @ solved[: part.stop]
            in_scale -= np.einsum("ij,ij->", inverse[part, : part.stop], slope)
        moments = np.column_stack([(targets - solved) / weights, (1 - diagonal) / weights**2])
        return np.array([in_variance, in_scale / length_scale**2]), rows.place(moments)


def _weighted_kernel(
    squared_distances: np.ndarray, variance: float, length_scale: float, row_weights: np.ndarray
) -> np.ndarray:
    """γ exp(-d² / 2ω²), with each row weighted."""
    kernel = squared_distances * (-0.5 / length_scale**2)
    np.exp(kernel, out=kernel)
    kernel *= (variance * row_weights)[:, None]
    return kernel


class _ExactGPCR(BaseGPCR):
    _binary_only = True

    def _solve(self, labels: HiddenLabels, y: Annotations) -> Solution:
        latent = ExactKernel(labels.rows.source, y, self.standardise, self.length_scale)
        start = Start(HyperparameterSearch(), labels.first_moments())
        fit = maximise_bound(latent, labels, start, self.max_iter, self.tol, self.progress)
        self.length_scale_ = fit.posterior.length_scale
        return fit


@dataclass(kw_only=True, eq=False, repr=False)
class VGPCR(_ExactGPCR):
    """The model that `RFFGPCR` approximates, with the exact SE kernel.

    Its parameters and results are those of `RFFGPCR`, without the frequencies and their seed.
    It takes two classes only. Time is cubic in the items, and the model keeps their features.

    References
    ----------
    Ruiz, Morales-Álvarez, Molina and Katsaggelos (2019), Learning from crowds with variational
    Gaussian processes. Pattern Recognition 88.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]] * 5)
    >>> VGPCR().fit([[-2], [-1], [1], [2]] * 5, y).predict([[-1.5], [1.5]])
    array([0, 1])
    """

    sensitivity_prior: BetaPrior = WORKER_PRIOR
    specificity_prior: BetaPrior = WORKER_PRIOR

    def fit(self, X: Features, y: Votes = None) -> Self:
        """Fit to features, dense or sparse, and two-class votes."""
        X, y = self._check_fit_inputs(X, y)
        workers = dirichlet_workers(self, y)
        labels = HiddenLabels(Rows(X), y, workers)
        solution = self._solve(labels, y)
        self._store_solution(X, y, solution, labels.probas(solution), workers)
        return self


class GPMV(_ExactGPCR):
    """`VGPCR`'s classifier, trained on majority votes. A tie counts half for each class.

    Its parameters, results and source are those of `VGPCR`, without the workers' priors.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]] * 5)
    >>> GPMV().fit([[-2], [-1], [1], [2]] * 5, y).predict([[-1.5], [1.5]])
    array([0, 1])
    """

    def fit(self, X: Features, y: Votes = None) -> Self:
        """Fit to features, dense or sparse, and two-class votes."""
        X, y = self._check_fit_inputs(X, y)
        winners = 0.5 + np.sign(vote_shares(y).round(9) - 0.5) / 2
        # The majority votes as one worker who is never wrong. In a tie, it gives both answers.
        items, labels = np.nonzero(winners * y.is_voted()[:, None])
        majority = Annotations(y.tasks, y.workers[:1], y.classes, items, 0 * items, labels)
        infallible = DirichletWorkers(1 + 1e9 * np.eye(2)[None])
        solution = self._solve(HiddenLabels(Rows(X), majority, infallible), y)
        solution = replace(solution, counts=confusion_counts(y.matrix, winners))
        self._store_solution(X, y, solution, winners, DirichletWorkers(np.ones((2, 2))))
        return self


@dataclass(kw_only=True, eq=False, repr=False)
class Rodrigues(CrowdEstimator):
    """A two-class probit Gaussian process, fitted to votes by parallel expectation propagation.

    The workers and the kernel are re-estimated between sweeps. Time is cubic in the items, and
    the model keeps their features.

    Parameters
    ----------
    standardise : bool or "auto", default "auto"
        As in `RFFGPCR`.
    damping : float, default 0.7
        The share of the way that a sweep moves the sites.
    max_iter, tol : int, float
        Stop when the labels' and the classifier's probabilities move by under `tol` on average.

    Attributes
    ----------
    labels_, probas_, annotators_, confusions_
        By task and by worker, as in every model.
    length_scale_, variance_ : float
        The SE kernel's.

    References
    ----------
    Rodrigues, Pereira and Ribeiro (2014), Gaussian process classification and active learning
    with multiple annotators. ICML.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]] * 5)
    >>> Rodrigues().fit([[-2], [-1], [1], [2]] * 5, y).predict([[-1.5], [1.5]])
    array([0, 1])
    """

    _binary_only = True

    standardise: bool | str = "auto"
    damping: float = 0.7
    max_iter: int = 200
    tol: float = 5e-4

    def fit(self, X: Features, y: Votes = None) -> Self:
        """Fit to features, dense or sparse, and two-class votes."""
        X, y = self._check_fit_inputs(X, y)
        latent = ExactKernel(X, y, self.standardise, None)
        rows = Rows(X)
        workers = SmoothedWorkers()
        theta = START - [np.log(8 / np.pi), 0]  # a probit is the steeper link
        search = HyperparameterSearch(theta, longest=1.0)
        probas = vote_shares(y)
        shift = probas[:, 1] - 0.5
        precision = np.full(len(y), 0.25)
        watched = np.full((len(y), 2), np.inf)
        change = np.inf
        sweep = 0
        while change >= self.tol and sweep < self.max_iter:
            sweep += 1
            sites = rows.place(np.column_stack([shift, precision / 2]))
            condition = partial(latent.condition, rows, sites=sites)
            floor = condition(search.theta).value if search.planned.any() else -np.inf
            posterior = search.take_step(condition, floor)
            gradient, moments = latent.differentiate(rows, search.theta, sites, posterior)
            search.plan_step(gradient)

            mean, variance = rows.collect(moments).T
            cavity_variance = 1 / (1 / variance - precision)
            cavity_mean = cavity_variance * (mean / variance - shift)
            workers.update(y.matrix, probas)
            evidence = workers.log_evidence(y.matrix)
            probas, new_mean, new_variance = tilted_moments(cavity_mean, cavity_variance, evidence)
            wanted = np.maximum(1 / new_variance - 1 / cavity_variance, MIN_PRECISION)
            wanted_shift = new_mean * (wanted + 1 / cavity_variance) - cavity_mean / cavity_variance
            precision += self.damping * (wanted - precision)
            shift += self.damping * (wanted_shift - shift)

            now = np.column_stack([probas[:, 1], special.ndtr(mean / np.sqrt(1 + variance))])
            change = np.abs(now - watched).mean(axis=0).max()
            watched = now
        self.posterior_ = posterior
        self.variance_, self.length_scale_ = posterior.variance, posterior.length_scale
        self._store_results(y, probas, workers.confusions)
        self._record_convergence(bool(change < self.tol), sweep)
        return self

    def predict_proba(self, X: Features) -> np.ndarray:
        """Items x 2 class probabilities, Φ(±E[f] / √(1 + Var[f]))."""
        mean, variance = Rows(self._check_new_items(X)).map(self.posterior_.moments).T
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
    new_mean = mean + variance * slope / spread
    new_variance = variance - (variance / spread) ** 2 * slope * (slope + margin)
    return np.exp(joint - log_total), new_mean, new_variance
