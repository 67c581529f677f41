"""Aggregating votes without features, for any number of classes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_random_state

from crowdgp.base import CrowdEstimator, Features, Votes
from crowdgp.baselines.em import BaseEM
from crowdgp.votes import Annotations
from crowdgp.votes.limits import check_memory
from crowdgp.workers.confusions import dirichlet_kl, expected_log, normalised, vote_shares
from crowdgp.workers.models import DirichletWorkers, SmoothedWorkers, WorkerModel

SMOOTHING = 0.01  # pseudo-votes in each cell, so that no probability is exactly zero
ARRAYS_HELD = 7


class VoteAggregator(CrowdEstimator):
    """Ignores X, which may be None."""

    _needs_features = False
    _ignores_features = True


class MajorityVote(VoteAggregator):
    """The class with the most votes. A tie goes to the first of the tied classes.

    Attributes
    ----------
    labels_, probas_ : Series, DataFrame
        By task: the winner, and each class's share of the votes.
    annotators_, confusions_ : DataFrame, ndarray
        Each worker, judged against those shares.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([["cat", "cat", "dog"], ["dog", "dog", None]])
    >>> MajorityVote().fit(None, y).labels_.tolist()
    ['cat', 'dog']
    """

    def fit(self, X: Features, y: Votes = None) -> Self:
        """Count the votes `y`. X is ignored."""
        _, y = self._check_fit_inputs(X, y)
        shares = vote_shares(y)
        workers = SmoothedWorkers(SMOOTHING)
        workers.update(y.matrix, shares)
        self._store_results(y, shares, workers.confusions)
        return self


@dataclass(kw_only=True, eq=False, repr=False)
class DawidSkene(VoteAggregator, BaseEM):
    """EM with a confusion matrix for each worker, from the vote shares.

    Parameters
    ----------
    count_repeats : bool, default False
        Take a worker's repeated answers on an item as independent, as the paper does.
    max_iter, tol : int, float
        Stop when an iteration gains less than `tol` nats for each item.

    Attributes
    ----------
    labels_, probas_ : Series, DataFrame
        By task: the most probable class, and each class's probability.
    annotators_, confusions_ : DataFrame, ndarray
        By worker: accuracy, and [worker, true class, given label] probabilities.
    objective_history_ : ndarray
        The smoothed log likelihood at each iteration.

    References
    ----------
    Dawid and Skene (1979), Maximum likelihood estimation of observer error-rates using the EM
    algorithm. Applied Statistics 28.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 1], [1, 1, 0], [0, 0, 1], [1, 1, 0]])
    >>> DawidSkene().fit(None, y).annotators_["accuracy"].round(1).tolist()
    [1.0, 1.0, 0.0]
    """

    count_repeats: bool = False
    max_iter: int = 500
    tol: float = 1e-6

    def fit(self, X: Features, y: Votes = None) -> Self:
        """Fit to the votes `y`. X is ignored."""
        _, y = self._check_fit_inputs(X, y)
        votes = y.matrix
        if self.count_repeats:
            cells = (y.task_codes, y.worker_codes * len(y.classes) + y.label_codes)
            votes = sparse.csr_array((np.ones(y.n_votes), cells), shape=votes.shape)
        workers = SmoothedWorkers(SMOOTHING)
        self._store_em(y, self._run_em(votes, vote_shares(y), workers, _class_shares, len(y)))
        return self


def _class_shares(probas: np.ndarray) -> tuple[np.ndarray, float]:
    """p(k) ∝ Σ_i p(z_i = k) + smoothing."""
    log_shares = np.log(normalised(SMOOTHING + probas.sum(axis=0)))
    return log_shares, SMOOTHING * log_shares.sum()


@dataclass(kw_only=True, eq=False, repr=False)
class MACE(VoteAggregator, BaseEM):
    """Multi-annotator competence estimation, by the paper's variational Bayes.

    Worker w gives the true class with probability θ_w, and otherwise draws a label from a habit
    ξ_w. Classes are equally likely beforehand. The fit starts once, from the vote shares, where
    the paper starts many times at random.

    Parameters
    ----------
    competence_prior : float, default 0.5
        Both parameters of θ's Beta prior. Under 1, workers tend to be very good or very bad.
    habit_prior : float, default 10
        Each parameter of ξ's Dirichlet prior.
    max_iter, tol : int, float
        Stop when an iteration gains less than `tol` nats for each voted item.

    Attributes
    ----------
    labels_, probas_ : Series, DataFrame
        By task: the most probable class, and each class's probability.
    annotators_, confusions_ : DataFrame, ndarray
        By worker. The column `competence` is the posterior mean of θ.
    objective_history_ : ndarray
        The variational bound at each iteration.

    References
    ----------
    Hovy, Berg-Kirkpatrick, Vaswani and Hovy (2013), Learning whom to trust with MACE. NAACL.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 1], [1, 1, 1]] * 20)
    >>> MACE().fit(None, y).annotators_["competence"].round().tolist()
    [1.0, 1.0, 0.0]
    """

    competence_prior: float = 0.5
    habit_prior: float = 10.0
    max_iter: int = 500
    tol: float = 1e-6

    def fit(self, X: Features, y: Votes = None) -> Self:
        """Fit to the votes `y`. X is ignored."""
        _, y = self._check_fit_inputs(X, y)
        n_classes = len(y.classes)
        workers = GuessingWorkers(self.competence_prior, self.habit_prior, n_classes)
        uniform = np.full(n_classes, -np.log(n_classes))
        n_voted = y.is_voted().sum()
        run = self._run_em(y.matrix, vote_shares(y), workers, lambda _: (uniform, 0), n_voted)
        self._store_em(y, run)
        return self


class GuessingWorkers(WorkerModel):
    """π_wkl = θ_w [k = l] + (1 - θ_w) ξ_wl, with a Beta q(θ_w) and a Dirichlet q(ξ_w)."""

    def __init__(self, competence_prior: float, habit_prior: float, n_classes: int) -> None:
        self._priors = np.full(2, competence_prior), np.full(n_classes, habit_prior)
        # Of a worker's right answers on each class, the share that were known. At first θ = 1/2.
        self._known = np.array(n_classes / (n_classes + 1))

    def fit(self, counts: np.ndarray) -> None:
        known = self._known * np.einsum("wkk->wk", counts)
        guessed = counts.sum(axis=1) - known
        self._competence = self._priors[0] + np.column_stack([known.sum(1), guessed.sum(1)])
        self._habit = self._priors[1] + guessed
        self._logs = expected_log(self._competence), expected_log(self._habit)
        self.confusions = _know_or_guess(normalised(self._competence), normalised(self._habit))
        self.log_confusions = np.log(_know_or_guess(*map(np.exp, self._logs)))
        self._known = np.exp(self._logs[0][:, :1] - np.einsum("wkk->wk", self.log_confusions))

    def log_prior(self) -> float:
        return -sum(map(dirichlet_kl, (self._competence, self._habit), self._priors, self._logs))

    def table(self, y: Annotations, shares: np.ndarray) -> pd.DataFrame:
        return super().table(y, shares).assign(competence=normalised(self._competence)[:, 0])


def _know_or_guess(competence: np.ndarray, habit: np.ndarray) -> np.ndarray:
    knows, guesses = competence.T[:, :, None, None]
    return knows * np.eye(habit.shape[1]) + guesses * habit[:, None, :]


@dataclass(kw_only=True, eq=False, repr=False)
class EBCC(VoteAggregator, BaseEM):
    """Enhanced Bayesian classifier combination, by mean-field variational Bayes.

    Subtypes let workers err together, as on hard items. The defaults are the paper's, and so is
    the prior on the class shares, which is as strong as the votes' own totals.

    Parameters
    ----------
    n_subtypes : int, default 10
        M, for each class.
    subtype_prior : float, default 0.1
        a_π, of the Dirichlet prior on a class's subtypes. Under 1, few of them get used.
    right_prior, wrong_prior : float, default 4 and 1
        The Dirichlet prior on a confusion row: for the true class, and for each other.
    n_init : int, default 4
        Random starts. The one with the highest bound is kept.
    max_iter, tol : int, float
        Stop when an iteration gains less than `tol` nats for each voted item.
    random_state : int, RandomState or None
        Seeds the starts.

    Attributes
    ----------
    labels_, probas_ : Series, DataFrame
        By task: the most probable class, and each class's probability.
    annotators_, confusions_ : DataFrame, ndarray
        By worker, with the subtypes of a class taken together.
    objective_history_ : ndarray
        The variational bound at each iteration of the best start.

    References
    ----------
    Li, Rubinstein and Cohn (2019), Exploiting worker correlation for label aggregation in
    crowdsourcing. ICML.

    Examples
    --------
    >>> from crowdgp import Annotations
    >>> y = Annotations.from_matrix([[0, 0, 0], [1, 1, 1], [1, 1, 0]] * 10)
    >>> EBCC(random_state=0).fit(None, y).labels_[:3].tolist()
    [0, 1, 1]
    """

    n_subtypes: int = 10
    subtype_prior: float = 0.1
    right_prior: float = 4.0
    wrong_prior: float = 1.0
    n_init: int = 4
    max_iter: int = 1000
    tol: float = 1e-5
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Features, y: Votes = None) -> Self:
        """Fit to the votes `y`. X is ignored."""
        _, y = self._check_fit_inputs(X, y)
        n_classes = len(y.classes)
        rng = check_random_state(self.random_state)
        cells = n_classes * self.n_subtypes * (len(y) + len(y.workers) * n_classes)
        check_memory(8 * ARRAYS_HELD * cells, "EBCC on these votes", "Lower `n_subtypes=`.")

        # The pairs (class, subtype) take the place of the classes. Items without votes sum out.
        voted = y[y.is_voted()]
        prior = np.where(np.eye(n_classes), self.right_prior, self.wrong_prior)
        workers = DirichletWorkers(prior.repeat(self.n_subtypes, axis=0))
        mixture = partial(self._mixture, vote_shares(voted).sum(axis=0))
        starts = (_random_start(voted, self.n_subtypes, rng) for _ in range(self.n_init))
        runs = (self._run_em(voted.matrix, start, workers, mixture, len(voted)) for start in starts)
        best = max(runs, key=lambda run: run.objectives[-1])

        by_class = best.probas.reshape(len(voted), n_classes, -1).sum(axis=2)
        probas = np.tile(by_class.mean(axis=0), (len(y), 1))
        probas[y.is_voted()] = by_class
        workers = DirichletWorkers(prior)
        workers.update(y.matrix, probas)
        self._store_em(y, replace(best, probas=probas, workers=workers))
        return self

    def _mixture(self, class_prior: np.ndarray, probas: np.ndarray) -> tuple[np.ndarray, float]:
        """E[log τ_k] + E[log π_km], with q(τ) = Dir(α + n_k) and q(π_k) = Dir(a_π + n_km)."""
        counts = probas.sum(axis=0).reshape(len(class_prior), -1)
        priors = class_prior, np.full(self.n_subtypes, self.subtype_prior)
        posteriors = class_prior + counts.sum(axis=1), self.subtype_prior + counts
        classes, subtypes = logs = [expected_log(posterior) for posterior in posteriors]
        divergence = sum(map(dirichlet_kl, posteriors, priors, logs))
        return (classes[:, None] + subtypes).ravel(), -divergence


def _random_start(y: Annotations, n_subtypes: int, rng: np.random.RandomState) -> np.ndarray:
    """Each class's share of an item's votes, split at random among its subtypes.

    A draw belongs to a pattern of votes, and a worker is known by their label counts, so the fit
    depends neither on the order of the items nor on the workers' names.
    """
    _, kind = np.unique(y.worker_counts().round(6), axis=0, return_inverse=True)
    keys = rng.randint(2**20, size=(len(kind), len(y.classes)))[kind.ravel()]
    patterns, pattern = np.unique((y.matrix @ keys.ravel()).round(3), return_inverse=True)
    splits = rng.dirichlet(np.ones(n_subtypes), (len(patterns), len(y.classes)))
    return (vote_shares(y)[:, :, None] * splits[pattern]).reshape(len(y), -1)
