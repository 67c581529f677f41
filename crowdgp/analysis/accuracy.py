"""How many of the delivered labels are right, and which answers would prove a target.

Answered items are right, so only the accepted labels can be wrong. Cut the items by confidence.
Those below the cut may all be wrong, and the audit is a random sample of those above it.
docs/review.md has the method.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from crowdgp.analysis.audit import Audit
from crowdgp.analysis.groups import Groups, prompt_codes
from crowdgp.base import FitResults
from crowdgp.votes import Annotations, best_classes

LEVEL = 0.96  # of one look, which leaves room for choosing the cut and for looking again
N_CUTS = 1000
BATCH = 0.01, 0.05  # the least and the most of the items to review between two fits
FIRST_AUDITS = 25, 150  # the least and the most rows of a first audit
AUDIT_GROWTH = 1.5, 10  # an audit grows in few steps, since each is a chance to pass by luck


class LabelAccuracy(NamedTuple):
    """The share of right labels, its 95% interval, and a one-sided 95% bound below it."""

    accuracy: float
    low: float
    high: float
    at_least: float


class Plan(NamedTuple):
    """The further answers that would prove a target. None are left once it is proved."""

    n_audit: int
    n_review: int
    n_batch: int = 0  # of those reviews, how many to answer before the model learns from them
    is_possible: bool = True  # unless the expert was unsure of too many items


class DeliveredLabels:
    """One question's labels, from the least sure to the surest. Arrays count above each cut."""

    def __init__(self, fit: FitResults, y: Annotations, found: Audit, paired_by: Groups) -> None:
        labels = best_classes(found.probas, y.ordered)  # each without the item's own answer
        confidence = found.probas[np.arange(len(y)), labels]
        is_known, is_wrong = found.known >= 0, labels != found.known
        ranks = confidence + fit.held_out_shifts.reindex(y.tasks, fill_value=0).to_numpy()
        order = np.lexsort([is_known, ranks.round(9)])
        order = order[found.counted[order]]
        places = np.flatnonzero(~(is_known | found.unsure)[order])
        items = {"task": y.tasks, "label": found.classes[labels], "confidence": confidence}
        self.queue = pd.DataFrame(items).iloc[order[places]]  # what an expert could still answer
        self.n_items, self.n_unsure = len(order), found.unsure[order].sum()
        self.audit_size = np.sum(found.sampled | found.unanswered)
        # Most models take no known answers, and so deliver the labels that those contradict.
        self.n_answered = len(fit.held_out_probas)
        self.n_contradicted = 0 if self.n_answered else np.sum(is_known & is_wrong)
        errors, prompts = is_wrong[found.sampled], prompt_codes(y, paired_by)
        self.design_effect = found.design_effect(errors, prompts) if len(errors) else 1

        def above(values: np.ndarray) -> np.ndarray:
            sums = np.append(values[order[::-1]].cumsum()[::-1], 0)
            return sums[np.append(places, len(order))[self.n_below]]

        self.n_below = np.unique(np.linspace(0, len(places), N_CUTS + 1).astype(int))
        is_chosen = is_known & ~found.sampled
        self.n_accepted, self.n_chosen = len(places) - self.n_below, above(is_chosen)
        self.n_drawn = above(found.sampled | found.unanswered)
        self.audit_errors = above(found.sampled & is_wrong)
        self.possible_errors = self.audit_errors + above(found.unanswered)
        self.chosen_errors = above(is_chosen & is_wrong)
        self.expected_errors = above(np.where(is_known, is_wrong, 1 - confidence))
        # The model's guess, corrected by the audit's surprises less those that were put right.
        surprises, n_others = is_wrong - (1 - confidence), self.n_accepted + self.n_chosen
        missed = above(surprises * found.sampled) * n_others / self.n_drawn.clip(1)
        missed -= above(surprises * is_chosen) * (self.n_drawn > 0)
        self.likely_errors = (1 - confidence) @ (found.counted & ~is_known) + missed[0]

    def accuracy(self) -> LabelAccuracy:
        most = self.n_below + self._most_errors(LEVEL)
        cut = most.argmin()
        low = self._bounds(self.audit_errors, self.n_drawn, 0.025).min(axis=0)[cut]
        high = self.n_below[cut] + self._most_errors(0.975)[cut]
        errors = np.array([np.clip(self.likely_errors, low, most[cut]), high, low, most[cut]])
        return LabelAccuracy(*(1 - (errors + self.n_contradicted) / self.n_items).tolist())

    def plan(self, target: float) -> Plan:
        """The audit's size follows what the model expects, and not the audit's own bound."""
        if not 0 < target < 1:
            raise ValueError(f"The target is a share between 0 and 1, such as 0.95, not {target}.")
        allowed = (1 - target) * self.n_items + 1e-9
        if (self.n_below + self._most_errors(LEVEL)).min() <= allowed or self.n_unsure > allowed:
            return Plan(0, 0, is_possible=self.n_unsure <= allowed)
        least, largest = np.maximum(FIRST_AUDITS, np.multiply(AUDIT_GROWTH, self.audit_size))
        sizes = np.append(self.audit_size, np.geomspace(least, max(least, self.n_items), 30))
        drawn = (sizes[:, None] / self.n_items).clip(max=1)
        left = (1 - drawn) / (1 - drawn[0])  # the share of the accepted labels that stay so
        n_above = self.n_accepted + self.n_chosen + self.n_drawn
        bounds = self._bounds(drawn * self.expected_errors, drawn * n_above, LEVEL).max(axis=0)
        cuts = (left * bounds + self.n_unsure <= allowed).argmax(axis=1)
        costs = np.hstack([(1 - left) * len(self.queue), left * self.n_below[cuts, None]]).round()
        n_audit, n_review = costs[costs.sum(axis=1).argmin()]
        if n_audit:
            return Plan(int(min(n_audit, largest - self.audit_size)), int(n_review))
        needed = self.n_reviews(target)
        batch = np.clip(needed / 2, *np.multiply(BATCH, self.n_items))
        return Plan(0, needed, min(needed, int(batch) + 1))

    def n_reviews(self, target: float) -> int:
        """That would prove the target with this audit, if they taught the model nothing."""
        return int(self.n_below[np.argmax(self._most_errors(LEVEL) <= (1 - target) * self.n_items)])

    def _most_errors(self, level: float) -> np.ndarray:
        return self._bounds(self.possible_errors, self.n_drawn, level).max(axis=0) + self.n_unsure

    def _bounds(self, errors: np.ndarray, n_drawn: np.ndarray, level: float) -> np.ndarray:
        """On the accepted errors, if the audit drew from all items or only from the accepted."""
        sample = errors / self.design_effect, n_drawn / self.design_effect
        of_all = errors_among(self.n_accepted + self.n_chosen, *sample, level) - self.chosen_errors
        return np.clip([of_all, errors_among(self.n_accepted, *sample, level)], 0, self.n_accepted)


def pooled_accuracy(questions: list[DeliveredLabels]) -> LabelAccuracy:
    """The mean of the bounds holds however the questions' errors are correlated."""
    sizes = [one.n_items for one in questions]
    return LabelAccuracy(*np.average([one.accuracy() for one in questions], 0, sizes).tolist())


def errors_among(n_others: Any, errors: Any, n_drawn: Any, level: float) -> np.ndarray:
    """A one-sided bound on the errors among the items that a random sample left out.

    The exact hypergeometric bound is a quantile of a beta-binomial law, for which we take the beta
    law of the same mean and variance.
    """
    is_upper = level > 0.5
    shapes = np.clip([errors + is_upper, n_drawn - errors + 1 - is_upper], 1e-9, None)
    shapes *= np.maximum(n_others - 1, 1e-3) / (n_others + n_drawn + 1)
    return n_others * special.betaincinv(*shapes, level)
