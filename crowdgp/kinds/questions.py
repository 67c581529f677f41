"""One model for each of several questions."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from crowdgp.base import Features
from crowdgp.crowd.model import BaseCrowdModel, CrowdGP
from crowdgp.kinds.scores import CrowdScores
from crowdgp.votes import Annotations, Scores, blamed_on, class_values, fit_inputs
from crowdgp.votes.questions import Questions, by_question
from crowdgp.workers.flags import flag_workers
from crowdgp.workers.raters import Raters

AnswersByQuestion: TypeAlias = Mapping | pd.DataFrame | None


class EachQuestion(BaseEstimator):
    """Fits a copy of a model to each question, and judges each worker on all their answers.

    On a question that is declared a tag, `CrowdGP` and `CrowdClassifier` allow for workers who
    leave true tags unticked. docs/questions.md says how.

    Parameters
    ----------
    estimator : a crowdgp model, optional
        Any model of classes, or `CrowdScores()`. By default, `CrowdGP()`.

    Attributes
    ----------
    labels_ : DataFrame
        Items x questions. It is empty where workers saw an item but were not asked the question.
    models_ : dict
        The fitted model of each question, with its probabilities and its own table of workers.
    annotators_ : DataFrame
        By worker, over all the questions: `n_labels`, `flag` and, for classes, `accuracy`.
    notes_ : list of str
        The models' notes, each with the questions that it is about.

    Examples
    --------
    >>> from crowdgp.datasets import make_questions
    >>> X, y, truth = make_questions(n_questions=2, random_state=0)
    >>> EachQuestion().fit(X, y).predict(X[:3]).columns.tolist()
    ['tag1', 'tag2']
    """

    answer_kind = Questions

    def __init__(self, estimator: BaseEstimator | None = None) -> None:
        self.estimator = estimator

    def fit(
        self,
        X: Features,
        y: Any = None,
        gold: AnswersByQuestion = None,
        audit: AnswersByQuestion = None,
        review: AnswersByQuestion = None,
    ) -> Self:
        """Fit every question.

        Parameters
        ----------
        X : features of the items, or None
        y : Questions, or a frame that `Questions.from_frame` takes
            Without features, `fit(y)` will do.
        gold, audit, review : mapping or DataFrame, optional
            `{question: answers by task}`, or a table with a column for some of the questions.
        """
        X, y = fit_inputs(X, y, Questions)
        known = {
            kind: by_question(answers, list(y), kind)
            for kind, answers in {"gold": gold, "audit": audit, "review": review}.items()
            if answers is not None
        }
        self.models_: dict[Hashable, Any] = {}
        for name, votes in y.items():
            given = {kind: answers[name] for kind, answers in known.items() if name in answers}
            with blamed_on(f"Question {name!r}"), warnings.catch_warnings(record=True) as caught:
                self.models_[name] = self._model_for(votes).fit(X, votes, **given)
            for warning in caught:
                warnings.warn(f"Question {name!r}: {warning.message}", warning.category, 2)

        workers = pd.DataFrame({"n_labels": _stacked(y).labels_per_worker()}, y.workers)
        if isinstance(self.estimator, CrowdScores):
            labels = {name: model.scores_["score"] for name, model in self.models_.items()}
            workers["flag"] = _flags_on_scales(y, [Scores(votes).values for votes in y.values()])
        else:
            labels = {name: model.labels_ for name, model in self.models_.items()}
            workers = workers.join(self._judge_workers(y))
        for name, votes in y.items():
            unknown = pd.Index(votes.not_asked).difference(self.models_[name].results().gold.index)
            labels[name] = labels[name].mask(labels[name].index.isin(unknown))
        self.labels_ = pd.DataFrame(labels).rename_axis(columns="question")
        self.annotators_ = workers.iloc[:0] if votes.anonymous else workers
        self.notes_ = self._notes()
        return self

    def predict(self, X: Features) -> pd.DataFrame:
        """New items x questions: the answer that each question's model predicts."""
        check_is_fitted(self)
        answers = {name: model.predict(X) for name, model in self.models_.items()}
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(answers, index).rename_axis(columns="question")

    def _model_for(self, votes: Annotations) -> Any:
        model = CrowdGP() if self.estimator is None else clone(self.estimator)
        if votes.is_tag and len(votes.classes) == 2 and isinstance(model, BaseCrowdModel):
            # The vote counts a blank like a tick, but workers miss more tags than they invent.
            model.constants = replace(model.constants, pooling=0.0)
        return model

    def _judge_workers(self, y: Questions) -> pd.DataFrame:
        results = {name: model.results() for name, model in self.models_.items()}
        tables = pd.concat([result.workers for result in results.values()]).query("n_labels > 0")
        right = (tables["accuracy"] * tables["n_labels"]).groupby(level=0).sum()
        accuracy = right / tables["n_labels"].groupby(level=0).sum()
        copied = (tables["flag"] == "copier").groupby(level=0).mean().reindex(y.workers)

        flags = np.where(copied > 0.5, "copier", "")
        scales = {name: votes for name, votes in y.items() if votes.ordered}
        if scales:
            ratings = [class_values(votes.classes)[votes.label_codes] for votes in scales.values()]
            flags = np.where(flags == "", _flags_on_scales(scales, ratings), flags)
        choices = {name: votes for name, votes in y.items() if not votes.ordered}
        if choices:
            probas = [results[name].probas.loc[y.tasks].to_numpy() for name in choices]
            flags = np.where(flags == "", _flags_on_choices(choices, probas), flags)
        return pd.DataFrame({"accuracy": accuracy, "flag": pd.Series(flags, y.workers)}, y.workers)

    def _notes(self) -> list[str]:
        questions: dict[str, list[str]] = {}
        for name, model in self.models_.items():
            for note in getattr(model, "notes_", []):
                questions.setdefault(note, []).append(str(name))
        return [
            note if len(names) == len(self.models_) else f"{', '.join(names)}: {note}"
            for note, names in questions.items()
        ]


def _stacked(y: Mapping[Hashable, Annotations]) -> Annotations:
    """Who answered what, with an item for each pair of a question and an item, and no labels."""
    first = next(iter(y.values()))
    items = [number * len(first) + votes.task_codes for number, votes in enumerate(y.values())]
    workers = np.concatenate([votes.worker_codes for votes in y.values()])
    tasks = pd.RangeIndex(len(y) * len(first))
    codes = np.concatenate(items), workers, np.zeros_like(workers)
    return Annotations(tasks, first.workers, np.zeros(1), *codes)


def _flags_on_choices(y: Mapping[Hashable, Annotations], probas: list[np.ndarray]) -> np.ndarray:
    """A class counts by its position, so that a habit of picking the first shows as one."""
    padded = pd.concat(map(pd.DataFrame, probas)).fillna(0).to_numpy()
    codes = np.concatenate([votes.label_codes for votes in y.values()])
    stacked = replace(_stacked(y), classes=np.arange(padded.shape[1]), label_codes=codes)
    return flag_workers(stacked, padded)


def _flags_on_scales(y: Mapping[Hashable, Annotations], scores: list[np.ndarray]) -> np.ndarray:
    standardised = np.concatenate([(part - part.mean()) / (part.std() or 1) for part in scores])
    return Raters(_stacked(y), standardised).fit().flags
