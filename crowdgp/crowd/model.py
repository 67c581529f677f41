"""The fit that CrowdGP and CrowdClassifier share: votes, then features, then known answers."""

import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from crowdgp.base import CrowdEstimator, Features, Votes
from crowdgp.classifier.predictor import Predictor, heavy_tailed
from crowdgp.compute.rows import Blocks, Rows
from crowdgp.compute.settings import COUNT, check_settings
from crowdgp.crowd.constants import FITTED
from crowdgp.crowd.knowledge import ClassPrior, assumptions, caveats, class_prior_array
from crowdgp.crowd.panel import Panel
from crowdgp.crowd.recalibration import Recalibration
from crowdgp.crowd.teaching import Learner, Lesson, Teacher
from crowdgp.crowd.worker_table import describe_workers
from crowdgp.results import FitResults
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.known_answers import Answers, known_answers
from crowdgp.votes.limits import check_size
from crowdgp.workers.confusions import beta_priors, normalised
from crowdgp.workers.hierarchy import HierarchicalWorkers

WorkerPriors = Mapping[object, tuple[float, float]] | None


class BaseCrowdModel(CrowdEstimator):
    """docs/model.md states the model, and `CrowdGP` lists the results."""

    _dense_confusions = False
    constants = FITTED

    worker_priors: WorkerPriors
    class_prior: ClassPrior
    max_rounds: int
    progress: bool
    random_state: int | np.random.RandomState | None

    def fit(self, X: Features, y: Votes, gold: Answers = None, audit: Answers = None) -> Self:
        """Infer the labels, judge the workers and, with features, train a classifier.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or None
            The items' features.
        y : Annotations
        gold : Series or mapping, optional
            Known answers by task. All are held fixed. If they look like a random sample, they
            also recalibrate every other item.
        """
        check_settings(self, max_rounds=COUNT)
        from_crowd = isinstance(y, Annotations)
        X, y = self._check_fit_inputs(X, y)
        y, chosen = known_answers(y, gold)
        y, sampled = known_answers(y, audit)
        known = np.where(sampled >= 0, sampled, chosen)
        self.audit_ = pd.Series(y.classes[sampled], y.tasks)[sampled >= 0]
        self.gold_ = pd.Series(y.classes[chosen], y.tasks)[(chosen >= 0) & (sampled < 0)]
        check_size(y)
        self.classes_, self.n_rounds_ = y.classes, 0
        self.predictor_: Predictor | None = None
        self.classifier_agreement_: float | None = None
        self.answers_are_random_: bool | None = None
        self.held_out_probas_: pd.DataFrame | None = None
        self.notes_: list[str] = []
        if len(y.classes) == 1:
            self._store_one_class(y)
        else:
            with nullcontext() if X is None else self._rows(X) as rows:
                self._fit(rows, y, known, sampled)
        unidentified = caveats(y, X is not None, bool(self.answers_are_random_))
        self.notes_ = unidentified + self.notes_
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

    def results(self) -> FitResults:
        common = super().results()
        return replace(
            common,
            panel_probas=getattr(self, "panel_probas_", self.probas_),
            held_out_probas=common.held_out_probas
            if self.held_out_probas_ is None
            else self.held_out_probas_,
            gold=getattr(self, "gold_", common.gold),
            audit=getattr(self, "audit_", common.audit),
            features_helped=self.n_rounds_ > 0 if common.has_classifier else None,
            classifier_agreement=self.classifier_agreement_,
            copy_groups=self.copy_groups_,
            effective_workers=self.effective_workers_,
            notes=self.notes_,
        )

    @cached_property
    def confusions_(self) -> np.ndarray:  # type: ignore[override]
        """Made on first use, since workers x classes² can be far more than the votes."""
        return HierarchicalWorkers(**self.confusion_parts_).confusions()

    def _fit(
        self, rows: Rows | None, y: Annotations, known: np.ndarray, sampled: np.ndarray
    ) -> None:
        records = beta_priors(self.worker_priors or {}, y.workers, "worker_priors", default=0.0)
        class_prior = class_prior_array(self.class_prior, y.classes)
        panel = Panel(y, records, class_prior, known, self.constants)
        posterior, voted, answered = panel.fit(), y.is_voted(), known >= 0
        teacher = lesson = None
        if rows is not None:
            seed = check_random_state(self.random_state).randint(2**31)
            teacher = Teacher(rows, self._learner, panel, posterior, voted | answered, seed)
            lesson, posterior, self.n_rounds_ = teacher.improve(y, self.max_rounds, self.progress)
            guesses = lesson.logits(voted).argmax(axis=1)
            alike = guesses == teacher.votes_alone.logits[voted].argmax(axis=1)
            self.classifier_agreement_ = float(alike.mean())

        probas, shares, sample = panel.probas(posterior), posterior.shares, None
        tested = np.where(voted, sampled, -1)  # only these answers say anything of the crowd
        # Softening that the votes do not call for would blur which items are the doubtful ones, and
        # make clean workers look worse.
        beliefs = panel.probas(posterior, guarded=False)
        random = bool((tested >= 0).any())
        self.panel_probas_ = pd.DataFrame(_pinned(beliefs.copy(), known), y.tasks, y.classes)
        held_out = probas[answered]
        self.notes_ = assumptions(y, probas, tested, random)
        if random:
            opinion = lesson.opinion if lesson and self.n_rounds_ else None
            recalibration = Recalibration(panel, probas, tested, opinion)
            held_out[tested[answered] >= 0] = sample = recalibration.held_out
            probas = recalibration.everywhere()
            shares = normalised(_pinned(probas, known)[voted].sum(axis=0) + 0.1)
            probas[~voted] = shares
            beliefs = probas
        if answered.any():
            self.answers_are_random_ = random
            self.held_out_probas_ = pd.DataFrame(held_out, y.tasks[answered], y.classes)
            if teacher:
                lesson = _with_answers(teacher, _pinned(probas, known), shares, known, random)
        if lesson:
            self.predictor_ = lesson.predictor
            probas[~voted] = heavy_tailed(lesson.logits(~voted).T, lesson.predictor.tail).T
        beliefs = _pinned(beliefs, known)
        workers, table = describe_workers(y, panel, posterior, beliefs, tested, sample)
        self._store_results(y, _pinned(probas, known), None, table)
        self.confusion_parts_, self.dependence_ = vars(workers), panel.dependence
        self.class_prior_ = shares
        self.copy_groups_ = [y.workers[group.members].tolist() for group in panel.groups]
        self.effective_workers_ = float(table["weight"][table["n_labels"] > 0].sum())
        self._record_convergence(posterior.converged, posterior.n_iter)

    def _store_one_class(self, y: Annotations) -> None:
        table = pd.DataFrame({"n_labels": y.labels_per_worker(), "accuracy": 1.0}, y.workers)
        table = table.assign(accuracy_low=0.0, accuracy_high=1.0, copy_group=0, weight=1.0)
        table = table.assign(flag="", n_known=0, known_accuracy=np.nan)
        self._store_results(y, np.ones((len(y), 1)), np.ones((len(y.workers), 1, 1)), table)
        self.copy_groups_, self.effective_workers_, self.dependence_ = [], float(len(table)), 0.0
        self._record_convergence(True, 0)

    def _vote_chances(self, workers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if not hasattr(self, "confusion_parts_"):
            return super()._vote_chances(workers, labels)
        return HierarchicalWorkers(**self.confusion_parts_).chances(workers, labels)

    def _rows(self, X: Features) -> AbstractContextManager[Rows]:
        raise NotImplementedError

    def _learner(self, rows: Rows, order: np.ndarray, used: np.ndarray, targets: Blocks) -> Learner:
        raise NotImplementedError


def _with_answers(
    teacher: Teacher, targets: np.ndarray, shares: np.ndarray, known: np.ndarray, random: bool
) -> Lesson:
    """A last lesson, so that new items gain from the known answers too."""
    evidence = teacher.evidence
    if random:
        alone = Recalibration(teacher.panel, teacher.panel.probas(teacher.votes_alone), known)
        evidence = np.log(alone.everywhere().clip(1e-12) / shares)
    evidence = np.where(known[:, None] >= 0, np.log(targets.clip(1e-12)), evidence)
    return teacher.teach(targets, evidence, shares)


def _pinned(probas: np.ndarray, known: np.ndarray) -> np.ndarray:
    """With the known answers held fixed, in place."""
    rows = np.flatnonzero(known >= 0)
    probas[rows] = 0
    probas[rows, known[rows]] = 1
    return probas
