"""The two estimators, and the guarded loop between the workers and the classifier."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_random_state, check_scalar, get_tags
from tqdm import tqdm

from crowdgp.base import CrowdEstimator
from crowdgp.compute.ordering import shuffled
from crowdgp.compute.rows import Blocks, Rows, open_rows
from crowdgp.crowd.ballots import Ballots, Verdicts
from crowdgp.crowd.calibration import (
    SCORED_CELLS,
    TAIL,
    HeldOutVotes,
    calibrated,
    estimate_dependence,
)
from crowdgp.crowd.link import Link
from crowdgp.crowd.out_of_fold import Folds
from crowdgp.crowd.panel import Beliefs, Panel
from crowdgp.crowd.predictor import Predictor
from crowdgp.crowd.regression import LeaveOneOutGP
from crowdgp.crowd.workers import caveats, describe_workers, pseudo_counts
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.known_answers import known_answers
from crowdgp.votes.limits import check_size
from crowdgp.workers.copies import discounted_votes, find_groups

MAX_ITER = 300
MIN_GAIN = 0.01  # nats for each held-out vote that a further round must bring
NEW_ITEM_TAIL = 0.25 * TAIL  # the link is already fitted to noisy votes


class _PanelModel(CrowdEstimator):
    """Beyond the common results:

    copy_groups_ : lists of workers who copy each other; `annotators_["copy_group"]` numbers them.
    effective_workers_ : how many independent workers the panel is worth.
    dependence_ : how far the probabilities were softened; 0 is not at all, 1 a typical crowd.
    held_out_history_ : the mean log probability of held-out votes, first without the features
        and then for each round that was tried. `n_rounds_` of them were kept.
    notes_ : what the votes cannot identify.
    """

    predictor_: Predictor | None
    worker_priors: Any
    max_rounds: int
    progress: bool
    random_state: Any

    def fit(self, X: Any, y: Any, gold: Any = None) -> Self:
        """`gold` holds known answers, as a Series or mapping by task id."""
        check_scalar(self.max_rounds, "max_rounds", Integral, min_val=1)
        from_crowd = isinstance(y, Annotations)
        X, y = self._check_fit_inputs(X, y)
        y, known = known_answers(y, gold)
        check_size(y)
        self.classes_, self.predictor_ = y.classes, None
        self.notes_ = caveats(y, X is not None, bool((known >= 0).any()))
        for note in self.notes_ if from_crowd else ():
            warnings.warn(note, stacklevel=2)
        if len(y.classes) == 1:
            return self._store_one_class(y)

        groups = find_groups(y)
        votes, priors = discounted_votes(y, groups), pseudo_counts(y, self.worker_priors)
        seed = check_random_state(self.random_state).randint(2**31)
        with self._rows(np.sort(y.counts(), axis=1) if X is None else X, priors.size) as rows:
            panel = Panel(rows, y, votes, known, priors)
            order = shuffled(rows, seed)
            held_out = HeldOutVotes(panel, order)
            beliefs = panel.settle(panel.start(), MAX_ITER, self.progress)
            self.held_out_history_, self.n_rounds_ = [held_out.score(beliefs)], 0
            if X is not None:
                beliefs = self._learn_features(rows, order, panel, beliefs, held_out)
            self.dependence_ = estimate_dependence(panel, beliefs, held_out)
            probas = rows.collect(calibrated(panel, beliefs, self.dependence_))
            self._store_results(y, probas, *describe_workers(y, panel, beliefs, groups))
        self.class_prior_ = np.exp(beliefs.log_shares[:, 0])
        if self.predictor_ is not None:
            tail = NEW_ITEM_TAIL * self.dependence_
            self.predictor_ = replace(
                self.predictor_, log_shares=beliefs.log_shares[:, 0], tail=tail
            )
        self.copy_groups_ = [y.workers[group.members].tolist() for group in groups]
        self.effective_workers_ = float(self.annotators_.query("n_labels > 0")["weight"].sum())
        self._record_convergence(beliefs.converged, beliefs.n_iter)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._check_new_items(X)
        if self.predictor_ is None:
            return np.ones((X.shape[0], 1))
        with self._rows(X) as rows:
            return self.predictor_.probas(rows)

    def _learn_features(
        self, rows: Rows, order: np.ndarray, panel: Panel, kept: Beliefs, held_out: HeldOutVotes
    ) -> Beliefs:
        """Each round teaches the classifier the labels; it stays only if held-out votes gain."""
        sample = order[panel.informed[order]][: SCORED_CELLS // max(panel.n_classes, 20)]
        learner = None
        for _ in tqdm(
            range(self.max_rounds), "Classifier", disable=not self.progress, delay=5, leave=False
        ):
            targets = calibrated(panel, kept, dependence=1.0)
            learner = learner or self._learner(rows, order, panel.informed, targets)
            classifier, scores = learner.fit(targets)
            evidence = rows.pick(panel.apply(_evidence_or_answer, kept), sample)
            link = Link.fit(rows.pick(scores, sample).T.copy(), evidence.T.copy(), kept.log_shares)
            tried = panel.settle(panel.advised(kept, link, scores), MAX_ITER)
            self.held_out_history_.append(held_out.score(tried))
            gain = self.held_out_history_[-1] - self.held_out_history_[-2]
            if self.n_rounds_ > 0 and gain < MIN_GAIN:
                break
            self.predictor_ = Predictor(classifier, link, kept.log_shares[:, 0], 0.0)
            if gain < 0:  # the features do not help: they speak only for items without votes
                return panel.advised(kept, link, scores, only_unvoted=True)
            kept, self.n_rounds_ = tried, self.n_rounds_ + 1
            if gain < MIN_GAIN:
                break
        return kept

    def _store_one_class(self, y: Annotations) -> Self:
        self._store_results(y, np.ones((len(y), 1)), np.ones((len(y.workers), 1, 1)))
        self.annotators_ = self.annotators_.assign(
            accuracy_low=0.0, accuracy_high=1.0, copy_group=0, weight=1.0
        )
        self.copy_groups_, self.effective_workers_ = [], float(len(y.workers))
        self.dependence_, self.held_out_history_, self.n_rounds_ = 0.0, [], 0
        self._record_convergence(True, 0)
        return self

    def _rows(self, X: Any, n_sums: int = 0) -> AbstractContextManager[Rows]:
        raise NotImplementedError

    def _learner(self, rows: Rows, order: np.ndarray, used: np.ndarray, targets: Blocks) -> Any:
        raise NotImplementedError


class CrowdGP(_PanelModel):
    """True labels, workers' confusions and a calibrated classifier, for any number of classes.

    `fit(None, y)` aggregates the votes alone. Nothing needs tuning.

    Parameters
    ----------
    worker_priors : {worker: (right, wrong)}, what you know of a worker, as earlier votes.
    n_inducing : the rank of the kernel's smooth part. By default 1,000, falling to 300 between
        30,000 and 100,000 items.
    max_rounds : the most times that the classifier is refitted to the improved labels.
    """

    _needs_features = False
    _streams_rows = True

    def __init__(
        self,
        *,
        worker_priors: Any = None,
        n_inducing: int | None = None,
        max_rounds: int = 4,
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.worker_priors = worker_priors
        self.n_inducing = n_inducing
        self.max_rounds = max_rounds
        self.progress = progress
        self.random_state = random_state

    def _rows(self, X: Any, n_sums: int = 0) -> AbstractContextManager[Rows]:
        return open_rows(X, n_sums)

    def _learner(self, rows: Rows, order: np.ndarray, used: np.ndarray, targets: Blocks) -> Any:
        if self.n_inducing is not None:
            check_scalar(self.n_inducing, "n_inducing", Integral, min_val=1)
        n_inducing = self.n_inducing or int(np.clip(3e7 / rows.n_rows, 300, 1000))
        return LeaveOneOutGP(rows, order, used, targets, n_inducing)


class CrowdClassifier(_PanelModel):
    """CrowdGP's model of the workers around any classifier that has `predict_proba`.

    Clones of `estimator` are fitted out of fold, `n_folds` in each round, and new items get the
    calibrated mean of the last round's.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        worker_priors: Any = None,
        n_folds: int = 5,
        max_rounds: int = 3,
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.worker_priors = worker_priors
        self.n_folds = n_folds
        self.max_rounds = max_rounds
        self.progress = progress
        self.random_state = random_state

    def _rows(self, X: Any, n_sums: int = 0) -> AbstractContextManager[Rows]:
        return nullcontext(Rows(X, n_sums=n_sums))  # the estimator keeps its threads

    def _learner(self, rows: Rows, order: np.ndarray, used: np.ndarray, targets: Blocks) -> Any:
        check_scalar(self.n_folds, "n_folds", Integral, min_val=2)
        if not hasattr(self.estimator, "predict_proba"):
            raise ValueError(f"CrowdClassifier needs predict_proba, which {self.estimator} lacks.")
        return Folds(self.estimator, rows, order, used, self.n_folds)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags


def _evidence_or_answer(ballots: Ballots, verdicts: Verdicts) -> np.ndarray:
    return np.where(ballots.known >= 0, np.log(verdicts.probas.clip(1e-12)), verdicts.evidence).T
