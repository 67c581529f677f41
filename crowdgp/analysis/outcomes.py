"""Classes, ratings and scores in one form: a number from 0 to 1 for each item, to be averaged."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from crowdgp.analysis.audit import Audit
from crowdgp.analysis.evaluation import by_item, fitted_model
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions, preview
from crowdgp.votes.known_answers import Answers, known_scores
from crowdgp.votes.ratings import class_values
from crowdgp.votes.scores import Scores

Votes: TypeAlias = Annotations | Scores


@dataclass(frozen=True)
class Outcomes:
    """Items x columns. A column marks a class with 1, or holds a rating or a score."""

    opinion: np.ndarray  # what the panel said; NaN without votes
    predicted: np.ndarray  # the model's expectation, made without the item's own answer
    doubt: np.ndarray  # the model's variance about that
    answers: np.ndarray  # NaN where unknown
    sampled: np.ndarray  # for each item, whether its answer belongs to the audit
    step: float = 1.0  # the size of one mistake
    lowest: float = 0.0  # the user's number for 0
    span: float = 1.0

    @classmethod
    def of(
        cls, model: BaseEstimator, y: Votes, label: object, gold: Answers, audit: Answers
    ) -> "Outcomes":
        """One column: this class's or, without a label, the rating or the second class of two."""
        model = fitted_model(model)
        if isinstance(y, Scores):
            if label is not None:
                raise ValueError("Scores have no classes, so leave out `label=`.")
            return cls.of_scores(model, y, gold, audit)
        found = Audit.of(model, y, gold, audit)
        if label is None and y.ordered:
            return cls.of_ratings(found, y)
        column = (
            1 if label is None and len(y.classes) == 2 else positions([label], found.classes)[0]
        )
        if column < 0:
            raise ValueError(f"`label=` must be one of the classes {preview(found.classes, 10)}.")
        return cls.of_classes(found, y, [column])

    @classmethod
    def of_classes(cls, found: Audit, y: Annotations, columns: list[int]) -> "Outcomes":
        opinion = np.where(y.is_voted()[:, None], found.panel_probas[:, columns], np.nan)
        probas = found.probas[:, columns]
        known = found.known[:, None]
        answers = np.where(known >= 0, known == columns, np.nan)
        return cls(opinion, probas, probas * (1 - probas), answers, found.sampled)

    @classmethod
    def of_ratings(cls, found: Audit, y: Annotations) -> "Outcomes":
        """The opinion is the mean vote, since expected ratings draw the groups together."""
        numbers = class_values(found.classes)
        span = np.ptp(numbers) or 1.0
        values = (numbers[:, None] - numbers[0]) / span
        counts = y.counts()
        with np.errstate(invalid="ignore"):
            opinion = (
                counts @ values[positions(y.classes, found.classes)] / counts.sum(axis=1)[:, None]
            )
        predicted = found.probas @ values
        doubt = found.probas @ values**2 - predicted**2
        answers = np.where(found.known[:, None] >= 0, values[found.known], np.nan)
        step = 1 / max(len(values) - 1, 1)
        return cls(opinion, predicted, doubt, answers, found.sampled, step, numbers[0], span)

    @classmethod
    def of_scores(
        cls, model: BaseEstimator, y: Scores, gold: Answers, audit: Answers
    ) -> "Outcomes":
        fit = model.results()
        chosen = known_scores(y, fit.gold if gold is None else gold)
        sample = known_scores(y, fit.audit if audit is None else audit)
        parts = pd.concat([fit.unshrunk_scores, fit.held_out_scores, fit.variances], axis=1)
        opinion, predicted, doubt = by_item(parts, y.votes).to_numpy().T
        numbers = np.array([opinion, predicted, np.where(np.isnan(sample), chosen, sample)])
        lowest = min(np.nanmin(numbers), y.values.min())
        span = max(np.nanmax(numbers), y.values.max()) - lowest or 1.0
        opinion, predicted, answers = (numbers[:, :, None] - lowest) / span
        step = y.values.std() / span
        return cls(
            opinion,
            predicted,
            doubt[:, None] / span**2,
            answers,
            ~np.isnan(sample),
            step,
            lowest,
            span,
        )

    @property
    def counted(self) -> np.ndarray:
        """The items that the figures are about: the voted ones, unless the audit drew from all."""
        voted = ~np.isnan(self.opinion[:, 0])
        return voted | self.sampled[~voted].any()
