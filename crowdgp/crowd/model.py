"""CrowdGP and CrowdClassifier, which differ only in their classifier.

Both fit the votes, then the features, then the audit and the reviews.
"""

import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state, get_tags

from crowdgp.base import CrowdEstimator, Features, Votes
from crowdgp.classifier.out_of_fold import Folds
from crowdgp.classifier.regression import LeaveOneOutGP
from crowdgp.classifier.training import Learner, Predictor, Trainer
from crowdgp.compute.rows import Rows, open_rows
from crowdgp.compute.softmax import held_fixed, softmax
from crowdgp.crowd.class_prior import ClassPrior, class_prior_array, matched_to_prior
from crowdgp.crowd.constants import DEFAULTS
from crowdgp.crowd.notes import assumptions, warnings_about
from crowdgp.crowd.recalibration import recalibrated
from crowdgp.crowd.rounds import alternate
from crowdgp.crowd.vote_model import VoteModel, mixed
from crowdgp.crowd.worker_table import describe_workers
from crowdgp.votes import Annotations, are_votes
from crowdgp.votes.limits import check_size
from crowdgp.votes.matching import NON_ANSWERS, Answers, distinct_answers
from crowdgp.workers.confusions import beta_priors, normalised
from crowdgp.workers.copies import find_groups


@dataclass(kw_only=True, eq=False, repr=False)
class BaseCrowdModel(CrowdEstimator):
    """docs/model.md states the model, and `CrowdGP` lists the results."""

    _dense_confusions = False
    constants = DEFAULTS

    worker_priors: Mapping[object, tuple[float, float]] | None = None
    class_prior: ClassPrior = None
    max_rounds: int
    progress: bool = True
    random_state: int | np.random.RandomState | None = 0

    def fit(
        self,
        X: Features,
        y: Votes = None,
        gold: Answers = None,
        audit: Answers = None,
        review: Answers = None,
    ) -> Self:
        """Infer the labels, judge the workers and, with features, train a classifier.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or None
            The items' features. Without any, `fit(y)` will do.
        y : Annotations, or a frame with the columns task, worker and label
        gold : Series or mapping, optional
            True answers by task, however they were chosen. They are held fixed, count for the
            workers as any other item does, and teach the classifier. They measure nothing.
        audit : Series or mapping, optional
            True answers for a random sample of the items. They are held fixed too, and they
            recalibrate every other label, the class shares and the workers' accuracy. Where the
            expert could not tell, give "unsure", so that the intervals allow for either answer.
        review : Series or mapping, optional
            The true answer for every item that was checked, confirmations included, where the
            choice did not depend on that answer. They are held fixed and recalibrate the other
            labels as an audit does, but they measure nothing.
        """
        from_crowd = y is None or are_votes(y)
        X, y = self._check_fit_inputs(X, y)
        y, answers = distinct_answers(y, audit, review, gold)
        check_size(y)
        self.classes_ = y.classes
        self.audit_, self.review_, self.gold_ = (_by_task(y, codes) for codes in answers)
        self.n_rounds_ = 0
        self.predictor_: Predictor | None = None
        self.classifier_agreement_: float | None = None
        self.held_out_probas_: pd.DataFrame | None = None
        if len(y.classes) == 1:
            self._store_one_class(y)
        else:
            with nullcontext() if X is None else self._rows(X) as rows:
                self._fit(rows, y, answers.clip(-1))
        n_audit, n_review, n_gold = np.count_nonzero(answers >= 0, axis=1)
        unidentified = warnings_about(y, X is not None, n_audit + n_review)
        self.notes_ = unidentified + assumptions(y, n_gold, n_audit, n_review)
        for note in unidentified if from_crowd else ():
            warnings.warn(note, stacklevel=2)
        return self

    def predict_proba(self, X: Features) -> np.ndarray:
        """Class probabilities of new items, in the order of `classes_`."""
        X = self._check_new_items(X)
        if self.predictor_ is None:
            return np.ones((X.shape[0], 1))
        with self._rows(X) as rows:
            return self.predictor_.probas(rows)

    @cached_property
    def confusions_(self) -> np.ndarray:  # type: ignore[override]
        """Made on first use, since workers x classes² can be far more than the votes."""
        return self.results().confusions(np.arange(len(self.worker_model_.totals)))

    def _fit(self, rows: Rows | None, y: Annotations, answers: np.ndarray) -> None:
        gold, known = answers[-1], answers.max(axis=0)
        voted = y.is_voted()
        # These say something of the crowd. Gold may have been chosen because the crowd was wrong.
        checked = np.where(voted, answers[:2], -1)
        model = self._vote_model(y, gold, known)
        fit = alone = model.votes_alone
        feature_odds = []
        if rows is not None:
            order = rows.shuffled(check_random_state(self.random_state).randint(2**31))
            order = order[(voted | (known >= 0))[order]]
            targets = held_fixed(alone.targets(), known)
            trainer = Trainer(self._learner(rows, order, targets), order, targets, alone.dependence)
            rounds = alternate(trainer, model, self.max_rounds, self.progress)
            classifier, fit, self.n_rounds_ = rounds
            agrees = classifier.probas(voted).argmax(axis=1) == alone.probas[voted].argmax(axis=1)
            self.classifier_agreement_ = float(agrees.mean())
            feature_odds = [classifier.log_odds] if self.n_rounds_ else []

        panel = matched_to_prior(fit.probas, model.class_prior, voted)
        probas = matched_to_prior(model.softened(fit), model.class_prior, voted)
        probas, shifts = recalibrated(model, probas, feature_odds, checked)
        # Softening flattens the shares and the workers, so it takes some answers to rely on it.
        n_answers = int(np.count_nonzero(checked >= 0))
        weight = n_answers / (n_answers + self.constants.prior_votes)
        beliefs = held_fixed(mixed(panel, probas, weight), known)
        shares = normalised(voted @ beliefs + 1e-3)
        probas[~voted] = shares

        if rows is not None:
            if (known >= 0).any():  # a last round, so that new items gain from the answers too
                if n_answers:
                    featureless, _ = recalibrated(model, model.softened(alone), [], checked)
                else:
                    featureless = softmax(alone.evidence + np.log(shares))
                evidence = np.log(held_fixed(featureless, known).clip(1e-12) / shares)
                classifier = trainer.fit(evidence, shares, held_fixed(probas, known))
            self.predictor_ = classifier.predictor
            probas[~voted] = classifier.probas(~voted)
        if (known >= 0).any():
            self.held_out_probas_ = pd.DataFrame(probas, y.tasks, y.classes)[known >= 0]
            self.held_out_shifts_ = pd.Series(shifts, y.tasks)[known >= 0]
        self.worker_model_, table = describe_workers(model, fit, beliefs, probas, answers)
        self._store_results(y, held_fixed(probas, known), None, table)
        self.panel_probas_ = pd.DataFrame(held_fixed(panel, known), y.tasks, y.classes, copy=False)
        self.class_prior_ = shares
        self.dependence_ = fit.dependence
        self.copy_groups_ = [y.workers[group.members].tolist() for group in model.groups]
        self.effective_workers_ = float(table["weight"][table["n_labels"] > 0].sum())
        self._record_convergence(fit.converged, fit.n_iter)

    def _vote_model(self, y: Annotations, gold: np.ndarray, known: np.ndarray) -> VoteModel:
        earlier = beta_priors(self.worker_priors or {}, y.workers, "worker_priors", default=0.0)
        earlier = np.zeros((1, 2)) if y.anonymous else earlier
        class_prior = class_prior_array(self.class_prior, y.classes)
        groups = [] if y.anonymous else find_groups(y, known)
        model = VoteModel(y, groups, earlier, class_prior, gold, self.constants)
        # Where workers share their errors, experts who escape them look like copies.
        if model.votes_alone.dependence > 0.5 and any(group.may_be_experts for group in groups):
            return replace(model, groups=[group for group in groups if not group.may_be_experts])
        return model

    def _store_one_class(self, y: Annotations) -> None:
        table = pd.DataFrame({"n_labels": y.labels_per_worker(), "accuracy": 1.0}, y.workers)
        table = table.assign(accuracy_low=0.0, accuracy_high=1.0, copy_group=0, weight=1.0)
        table = table.assign(flag="", n_known=0, known_accuracy=np.nan)
        self._store_results(y, np.ones((len(y), 1)), np.ones((len(y.workers), 1, 1)), table)
        self.panel_probas_ = self.probas_
        self.copy_groups_ = []
        self.effective_workers_ = float(len(table))
        self.dependence_ = 0.0
        self._record_convergence(True, 0)

    def _vote_chances(self, workers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if not hasattr(self, "worker_model_"):
            return super()._vote_chances(workers, labels)
        return self.worker_model_.chances(workers, labels)

    def _rows(self, X: Features) -> AbstractContextManager[Rows]:
        # A user's estimator takes X whole, and keeps its own threads.
        return open_rows(X) if self._streams_rows else nullcontext(Rows(X))

    def _learner(self, rows: Rows, order: np.ndarray, targets: np.ndarray) -> Learner:
        raise NotImplementedError


def _by_task(y: Annotations, known: np.ndarray) -> pd.Series:
    names = pd.Index([*y.classes, *NON_ANSWERS, None] if (known < -1).any() else y.classes)
    return pd.Series(names[known[known != -1]], y.tasks[known != -1])


@dataclass(kw_only=True, eq=False, repr=False)
class CrowdGP(BaseCrowdModel):
    """True labels, workers' accuracy and a calibrated classifier, for any number of classes.

    `fit(votes)` aggregates the votes alone. Nothing needs tuning. docs/model.md states the model
    of the votes, and docs/classifier.md the Gaussian process.

    Parameters
    ----------
    worker_priors : mapping, optional
        `{worker: (right, wrong)}`: what you know of a worker, as earlier votes.
    class_prior : mapping or sequence, optional
        `{class: share}` for some classes or all, or a share for each in the order of `y.classes`.
    n_inducing : int, optional
        The rank of the kernel's smooth part. By default 1,000, falling to 300 between 30,000 and
        100,000 items.
    max_rounds : int
        The most times that the classifier is refitted to the improved labels.
    progress : bool
        Show a bar once a fit has taken five seconds.
    random_state : int, RandomState or None
        Draws the classifier's samples. A fit on votes alone draws nothing.

    Attributes
    ----------
    labels_, probas_ : Series and DataFrame
        By task, the label and each class's probability. Ordered classes add `ratings_`.
    annotators_ : DataFrame
        By worker: `n_labels`; `accuracy` with `accuracy_low` and `accuracy_high`, a 95% interval;
        `flag`, which is "", "spammer", "adversary" or "copier"; and `n_known` and
        `known_accuracy`, the plain record on the known answers.
    confusions_ : ndarray
        [worker, true class, given label]. Anonymous votes have one matrix.
    class_prior_ : ndarray
        Each class's estimated share.
    dependence_ : float
        From 0, where disagreement looks like independent noise, to 1, where it clearly is not.
    copy_groups_, effective_workers_ : list of lists, and float
        Who copies whom, and how many independent workers the panel is worth.
    panel_probas_ : DataFrame
        By task, the probabilities before softening and before any recalibration.
    gold_, audit_, review_ : Series
        By task, the answers that the fit was given.
    held_out_probas_ : DataFrame or None
        For the items with known answers, the probabilities that each gets without its own.
    held_out_shifts_ : Series
        With known answers, what to add to those items' confidence to rank them among the others.
    n_rounds_, classifier_agreement_ : int, and float or None
        The classifier's rounds, 0 if the features did not help, and how often its out-of-fold
        label is the one from the votes alone.
    notes_ : list of str
        What was assumed, and what the votes cannot identify.

    Examples
    --------
    >>> from crowdgp import Annotations, CrowdGP
    >>> votes = [["cat", "cat", "dog"], ["dog", "dog", "dog"], ["cat", "cat", "cat"]]
    >>> CrowdGP().fit(Annotations.from_matrix(votes)).labels_.tolist()
    ['cat', 'dog', 'cat']
    """

    _needs_features = False
    _streams_rows = True

    n_inducing: int | None = None
    max_rounds: int = 4

    def _learner(self, rows: Rows, order: np.ndarray, targets: np.ndarray) -> Learner:
        n_inducing = self.n_inducing or int(np.clip(3e7 / rows.n_rows, 300, 1000))
        return LeaveOneOutGP(rows, order, targets, n_inducing)


@dataclass(kw_only=True, eq=False, repr=False)
class CrowdClassifier(BaseCrowdModel):
    """CrowdGP's model of the workers around any classifier that has `predict_proba`.

    Clones of `estimator` are fitted out of fold, `n_folds` in each round, and new items get the
    calibrated mean of the last round's. The results are those of `CrowdGP`.

    Parameters
    ----------
    estimator : scikit-learn classifier
    n_folds : int
    worker_priors, class_prior, max_rounds, progress, random_state
        As in `CrowdGP`.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from crowdgp.datasets import make_cubes
    >>> X, y, truth = make_cubes(500, random_state=0, n_features=2)
    >>> model = CrowdClassifier(DecisionTreeClassifier(min_samples_leaf=5)).fit(X, y)
    >>> model.predict([[0.0, 0.0]]).tolist()
    [0]
    """

    estimator: BaseEstimator = field(kw_only=False)
    n_folds: int = 5
    max_rounds: int = 3

    def _learner(self, rows: Rows, order: np.ndarray, targets: np.ndarray) -> Learner:
        if not hasattr(self.estimator, "predict_proba"):
            raise ValueError(f"CrowdClassifier needs predict_proba, which {self.estimator} lacks.")
        return Folds(self.estimator, rows, order, self.n_folds)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags
