"""How many of the delivered labels are right, and which answers would prove a target.

Answered items are right, so only the accepted labels can be wrong. Cut the items by confidence.
Those below the cut may all be wrong, and the audit is a random sample of those above it.
docs/review.md has the method.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from crowdgp.analysis.audit import Audit
from crowdgp.analysis.evaluation import Model, by_item, effective_size, fitted_model
from crowdgp.analysis.groups import Groups, prompt_codes
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions
from crowdgp.votes.matching import Answers
from crowdgp.votes.sorting import best_classes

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
    """One question's labels, from the least sure to the surest, beside the known answers."""

    def __init__(
        self,
        model: Model,
        y: Annotations,
        gold: Answers = None,
        audit: Answers = None,
        paired_by: Groups = None,
    ) -> None:
        found, fit = Audit.of(model, y, gold, audit), fitted_model(model).results()
        labels = best_classes(found.probas, y.ordered)  # each without the item's own answer
        confidence = found.probas[np.arange(len(y)), labels]
        counted, is_known = np.flatnonzero(found.counted), found.known >= 0
        ranks = confidence + fit.held_out_shifts.reindex(y.tasks, fill_value=0).to_numpy()
        order = counted[np.lexsort([is_known[counted], ranks[counted].round(9)])]
        places = np.flatnonzero(~(is_known | found.unsure)[order])
        self.n_items = len(order)
        items = {"task": y.tasks, "label": found.classes[labels], "confidence": confidence}
        self.queue = pd.DataFrame(items).iloc[order[places]]  # what an expert could still answer
        self.n_below = np.unique(np.linspace(0, len(places), N_CUTS + 1).astype(int))
        cuts = np.append(places, len(order))[self.n_below]

        def above(is_counted: np.ndarray, values: Any = 1.0) -> np.ndarray:
            return np.append((is_counted * values)[order[::-1]].cumsum()[::-1], 0)[cuts]

        is_wrong, is_chosen = labels != found.known, is_known & ~found.sampled
        self.n_accepted = len(places) - self.n_below
        self.n_audited = above(found.sampled)
        self.n_unanswered = above(found.unanswered)
        self.n_chosen = above(is_chosen)
        self.audit_errors = above(found.sampled, is_wrong)
        self.chosen_errors = above(is_chosen, is_wrong)
        self.expected_errors = above(~is_known, 1 - confidence)
        self.audit_surprise = self.audit_errors - above(found.sampled, 1 - confidence)
        self.chosen_surprise = self.chosen_errors - above(is_chosen, 1 - confidence)
        self.guessed_errors = (1 - confidence[order]) @ ~is_known[order]
        self.n_unsure = np.count_nonzero(found.unsure[order])
        self.audit_size = np.count_nonzero(found.sampled | found.unanswered)
        self.worth = 1.0  # of an audit's answer, in independent answers
        if found.sampled.any():
            prompts = prompt_codes(y, paired_by)[found.sampled]
            self.worth = effective_size(is_wrong[found.sampled], prompts) / len(prompts)
        # Most models do not take known answers, and so deliver a label that one contradicts.
        delivered = by_item(fit.labels, y)[is_known]
        self.n_contradicted = np.sum(positions(delivered, found.classes) != found.known[is_known])

    @cached_property
    def accuracy(self) -> LabelAccuracy:
        most = self.n_below + self._most_errors(0.95)
        cut = most.argmin()
        most_errors = self.n_below[cut] + self._most_errors(0.975)[cut]
        n_drawn = self.n_audited + self.n_unanswered
        least_errors = self._bounds(self.audit_errors, n_drawn, 0.025).min(axis=0)[cut]
        # What the model expects, corrected by the audit and by the answers that it did not expect.
        n_others = (self.n_accepted + self.n_chosen) * (self.n_audited > 0)
        surprise = self.audit_surprise * n_others / n_drawn.clip(1)
        surprise -= self.chosen_surprise * (self.n_audited > 0)
        likely = np.clip(self.guessed_errors + surprise[cut], least_errors, most[cut])
        errors = np.array([likely, most_errors, least_errors, most[cut]]) + self.n_contradicted
        return LabelAccuracy(*(1 - errors / self.n_items).tolist())

    def plan(self, target: float) -> Plan:
        """The audit's size follows what the model expects, and never the audit's own luck."""
        if not 0 < target < 1:
            raise ValueError(f"The target is a share between 0 and 1, such as 0.95, not {target}.")
        allowed = (1 - target) * self.n_items - self.n_contradicted + 1e-9
        most = self._most_errors(0.95)
        if (self.n_below + most).min() <= allowed or most[-1] > allowed:
            return Plan(0, 0, is_possible=most[-1] <= allowed)
        smallest, largest = np.maximum(FIRST_AUDITS, np.multiply(AUDIT_GROWTH, self.audit_size))
        sizes = np.geomspace(smallest, largest, 10).clip(max=self.n_items).round()
        sizes = np.append(self.audit_size, sizes)[:, None]
        drawn = (sizes - self.audit_size) / max(self.n_items - self.audit_size, 1)
        n_above = self.n_accepted + self.n_chosen + self.n_audited
        errors = self.expected_errors + self.chosen_errors + self.audit_errors
        sampled = sizes / self.n_items
        expected = self._bounds(sampled * errors, sampled * n_above, 0.95, 1 - drawn).max(axis=0)
        is_enough = expected + self.n_unsure <= allowed
        n_audit = drawn[:, 0] * len(self.queue)
        n_review = (1 - drawn[:, 0]) * self.n_below[is_enough.argmax(axis=1)]
        best = (n_audit + n_review).argmin()
        if n_audit[best] >= 1:
            return Plan(round(n_audit[best]), round(n_review[best]))
        needed = int(self.n_below[(most <= allowed).argmax()])
        batch = np.clip(needed / 2, *np.multiply(BATCH, self.n_items))
        return Plan(0, needed, min(needed, int(batch) + 1))

    def next_reviews(self, n: int | None, target: float | None = None) -> pd.DataFrame:
        return self.queue[: None if target is None else self.plan(target).n_review][:n]

    def _most_errors(self, level: float) -> np.ndarray:
        """Above each cut. A row without an answer may be wrong, and so may all like it."""
        errors, n_drawn = np.add([self.audit_errors, self.n_audited], self.n_unanswered)
        return self._bounds(errors, n_drawn, level).max(axis=0) + self.n_unsure

    def _bounds(self, errors: Any, n_drawn: Any, level: float, left: Any = 1.0) -> np.ndarray:
        """On the accepted errors above each cut: if the audit drew from all items, and if it drew
        only from those that had no answer. `left` is the share that a longer audit would leave."""
        errors, n_drawn, n_accepted = (
            self.worth * errors,
            self.worth * n_drawn,
            left * self.n_accepted,
        )
        of_all = errors_among(n_accepted + left * self.n_chosen, errors, n_drawn, level)
        of_accepted = errors_among(n_accepted, errors, n_drawn, level)
        return np.clip([of_all - left * self.chosen_errors, of_accepted], 0, n_accepted)


def pooled_accuracy(questions: list[DeliveredLabels]) -> LabelAccuracy:
    """The mean of the bounds holds however the questions' errors are correlated."""
    sizes = [one.n_items for one in questions]
    return LabelAccuracy(*np.average([one.accuracy for one in questions], 0, sizes).tolist())


def errors_among(n_others: Any, errors: Any, n_drawn: Any, level: float) -> np.ndarray:
    """A one-sided bound on the errors among the items that a random sample left out.

    The exact hypergeometric bound is a quantile of a beta-binomial law, for which we take the beta
    law of the same mean and variance.
    """
    is_upper = level > 0.5
    shapes = np.clip([errors + is_upper, n_drawn - errors + 1 - is_upper], 1e-9, None)
    shapes *= np.maximum(n_others - 1, 1e-3) / (n_others + n_drawn + 1)
    return n_others * special.betaincinv(*shapes, level)
