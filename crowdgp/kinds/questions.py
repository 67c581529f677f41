"""One model for each of several questions."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from crowdgp.base import Features
from crowdgp.crowd.estimators import CrowdGP
from crowdgp.kinds.scores import CrowdScores
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.questions import Questions, by_question, naming
from crowdgp.votes.scores import Scores
from crowdgp.workers.flags import flag_workers
from crowdgp.workers.raters import Raters

AnswersByQuestion = Mapping | pd.DataFrame | None


class EachQuestion(BaseEstimator):
    """Fits a copy of a model to each question, and judges each worker on all their answers.

    Parameters
    ----------
    estimator : a crowdgp model, optional
        Any model of classes, or `CrowdScores()`. By default, `CrowdGP()`.

    Attributes
    ----------
    labels_ : DataFrame
        Items x questions.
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

    def __init__(self, estimator: BaseEstimator | None = None) -> None:
        self.estimator = estimator

    def fit(
        self,
        X: Features,
        y: Questions,
        gold: AnswersByQuestion = None,
        audit: AnswersByQuestion = None,
    ) -> Self:
        """Fit every question.

        Parameters
        ----------
        X : features of the items, or None
        y : Questions
        gold, audit : mapping or DataFrame, optional
            `{question: answers by task}`, or a table with a column for some of the questions.
        """
        if not isinstance(y, Questions):
            raise ValueError("EachQuestion needs Questions. Wrap a table in Questions.from_frame.")
        known = {
            kind: by_question(answers, list(y), kind)
            for kind, answers in {"gold": gold, "audit": audit}.items()
            if answers is not None
        }
        self.models_: dict[Hashable, Any] = {}
        for name, votes in y.items():
            model = CrowdGP() if self.estimator is None else clone(self.estimator)
            given = {kind: answers[name] for kind, answers in known.items() if name in answers}
            with naming(name):
                self.models_[name] = model.fit(X, votes, **given)

        if isinstance(model, CrowdScores):
            labels = {name: model.scores_["score"] for name, model in self.models_.items()}
            workers = pd.DataFrame({"flag": _flags_of_scores(y)}, y.workers)
        else:
            labels = {name: model.labels_ for name, model in self.models_.items()}
            workers = self._workers_of_classes(y)
        self.labels_ = pd.DataFrame(labels).rename_axis(columns="question")
        workers.insert(0, "n_labels", _stacked(y).labels_per_worker())
        self.annotators_ = workers.iloc[:0] if votes.anonymous else workers
        self.notes_ = self._notes()
        return self

    def predict(self, X: Features) -> pd.DataFrame:
        """New items x questions: the answer that each question's model predicts."""
        check_is_fitted(self)
        answers = {name: model.predict(X) for name, model in self.models_.items()}
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(answers, index).rename_axis(columns="question")

    def _workers_of_classes(self, y: Questions) -> pd.DataFrame:
        results = [model.results() for model in self.models_.values()]
        tables = pd.concat([result.workers for result in results]).query("n_labels > 0")
        right = (tables["accuracy"] * tables["n_labels"]).groupby(level=0).sum()
        accuracy = right / tables["n_labels"].groupby(level=0).sum()

        probas = [pd.DataFrame(result.probas.loc[y.tasks].to_numpy()) for result in results]
        by_position = pd.concat(probas).fillna(0).to_numpy()
        codes = np.concatenate([votes.label_codes for votes in y.values()])
        stacked = replace(_stacked(y), classes=np.arange(by_position.shape[1]), label_codes=codes)
        flags = pd.Series(flag_workers(stacked, by_position), y.workers)
        copies = (tables["flag"] == "copier").groupby(level=0).mean().reindex(y.workers) > 0.5
        table = {"accuracy": accuracy, "flag": flags.mask(copies & (flags == ""), "copier")}
        return pd.DataFrame(table, y.workers)

    def _notes(self) -> list[str]:
        questions: dict[str, list[str]] = {}
        for name, model in self.models_.items():
            for note in getattr(model, "notes_", []):
                questions.setdefault(note, []).append(str(name))
        return [
            note if len(names) == len(self.models_) else f"{', '.join(names)}: {note}"
            for note, names in questions.items()
        ]


def _stacked(y: Questions) -> Annotations:
    """Who answered what, with an item for each pair of a question and an item, and no labels."""
    n_items = len(y.tasks)
    items = [number * n_items + votes.task_codes for number, votes in enumerate(y.values())]
    workers = np.concatenate([votes.worker_codes for votes in y.values()])
    return Annotations(
        pd.RangeIndex(len(y) * n_items),
        y.workers,
        np.zeros(1),
        np.concatenate(items),
        workers,
        np.zeros_like(workers),
        ordered=any(votes.ordered for votes in y.values()),
    )


def _flags_of_scores(y: Questions) -> np.ndarray:
    values = [Scores(votes).values for votes in y.values()]
    standardised = np.concatenate([(part - part.mean()) / (part.std() or 1) for part in values])
    stacked = _stacked(y)
    return Raters(stacked, standardised, np.full(len(stacked), np.nan)).fit().flags
