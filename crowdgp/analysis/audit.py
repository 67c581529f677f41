"""Known answers as a check on a fit: which to ask for, and which may be used."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from crowdgp.analysis.evaluation import by_item
from crowdgp.base import CrowdEstimator
from crowdgp.baselines.voting import MajorityVote
from crowdgp.crowd.answers import is_random_sample
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions
from crowdgp.votes.known_answers import Answers, known_answers
from crowdgp.votes.ratings import median_classes
from crowdgp.workers.confusions import vote_shares

MIN_SAMPLE = 20  # fewer answers cannot be told from picked ones, and would only add noise
ANSWERED = 0.9  # the share of an audit's first rows that must be filled in


def audit_order(tasks: pd.Index) -> np.ndarray:
    """The items in a fixed random order, which depends only on their ids."""
    return pd.util.hash_array(tasks.astype(str).to_numpy(object), categorize=False).argsort()


@dataclass(frozen=True)
class Audit:
    """A fit beside the known answers. Arrays follow `y.tasks`.

    Attributes
    ----------
    classes : ndarray
        The model's, and any that only the answers have.
    probas : ndarray
        Items x classes, each row made without that item's own answer.
    known : ndarray
        Each item's known class code, or -1.
    sampled : ndarray
        Whether the item's answer is part of a random sample.
    has_one_prior : bool
        Whether `probas` are posteriors that start from the same class shares for every item.
    """

    classes: np.ndarray
    probas: np.ndarray
    known: np.ndarray
    sampled: np.ndarray
    has_one_prior: bool

    @classmethod
    def of(cls, model: CrowdEstimator, y: Annotations, gold: Answers = None) -> "Audit":
        """Without `gold`, the answers are those that the model was fitted with."""
        probas = by_item(model.probas_, y).to_numpy(copy=True)
        if model._probas_are_scores:
            probas = np.eye(probas.shape[1])[probas.argmax(axis=1)]
        held_out = getattr(model, "held_out_probas_", None)
        seen = np.zeros(len(y), dtype=bool)
        if held_out is not None and len(held_out):
            rows = positions(y.tasks, held_out.index)
            seen = rows >= 0
            if gold is None:
                gold = pd.Series(model.classes_[probas[seen].argmax(axis=1)], y.tasks[seen])
            probas[seen] = held_out.to_numpy()[rows[seen]]
        as_fitted = replace(y.select_votes(np.arange(0)), classes=model.classes_)
        widened, known = known_answers(as_fitted, gold)
        classes, given = widened.classes, known >= 0
        probas = np.pad(probas, [(0, 0), (0, len(classes) - probas.shape[1])])
        repeats_answers = given.any() and (probas[given, known[given]] == 1).all()
        if held_out is None and has_fit_parameter(model, "gold") and repeats_answers:
            # A model saved without its held-out probabilities: only the votes are unswayed.
            shares = pd.DataFrame(vote_shares(y), columns=positions(y.classes, classes))
            probas = shares.reindex(columns=range(len(classes)), fill_value=0.0).to_numpy()

        sampled = _audited(y, given)
        if (rest := given & ~sampled).any():
            is_random = getattr(model, "answers_are_random_", None)
            if is_random is None or not np.array_equal(seen, rest):
                labels = median_classes(probas[rest]) if y.ordered else probas[rest].argmax(axis=1)
                # Answers that confirm no label at all could always be corrections.
                confirms = bool((labels == known[rest]).any())
                is_random = confirms and is_random_sample(
                    probas, np.where(rest, known, -1), y.ordered
                )
            sampled |= rest & is_random
        has_one_prior = not (
            getattr(model, "n_rounds_", model._needs_features) or isinstance(model, MajorityVote)
        )
        return cls(classes, probas, known, sampled & (sampled.sum() >= MIN_SAMPLE), has_one_prior)


def _audited(y: Annotations, given: np.ndarray) -> np.ndarray:
    """The answers at the top of the audit's order: random, whatever else is given with them."""
    audited = np.zeros(len(y), dtype=bool)
    if given.sum() >= MIN_SAMPLE:
        order = audit_order(y.tasks)
        end = np.cumsum(given[order] - ANSWERED).argmax() + 1
        audited[order[:end]] = end >= MIN_SAMPLE
    return audited & given
