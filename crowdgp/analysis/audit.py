"""Known answers beside a fit, and the items that an audit should ask about."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crowdgp.analysis.evaluation import by_item
from crowdgp.base import CrowdEstimator
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import as_text, positions
from crowdgp.votes.known_answers import Answers, known_answers


def audit_order(tasks: pd.Index, paired_by: ArrayLike | None = None) -> np.ndarray:
    """The items' positions in a fixed random order, which depends only on their ids.

    With `paired_by`, which follows `tasks`, the prompts are shuffled and each keeps its items.
    """
    keys = [tasks.astype(str).to_numpy(object)]
    if paired_by is not None:
        prompts = pd.Series(np.asarray(paired_by, dtype=object)).map(as_text, na_action="ignore")
        keys.append(np.where(prompts.isna(), keys[0], prompts))
    return np.lexsort([pd.util.hash_array(key, categorize=False) for key in keys])


@dataclass(frozen=True)
class Audit:
    """A fit of classes beside the known answers. Arrays follow `y.tasks`."""

    classes: np.ndarray  # the model's, and any that only the answers have
    probas: np.ndarray  # each row made without that item's own answer
    panel_probas: np.ndarray
    known: np.ndarray  # a class code, or -1
    sampled: np.ndarray  # whether the answer belongs to the audit

    @classmethod
    def of(
        cls, model: CrowdEstimator, y: Annotations, gold: Answers = None, audit: Answers = None
    ) -> "Audit":
        """By default the answers are those that the model was fitted with."""
        fit = model.results()
        whole = fit.labels.index if y.sliced_from is None else y.sliced_from
        items = replace(y.select_votes(np.arange(0)), classes=fit.classes, sliced_from=whole)
        items, chosen = known_answers(items, fit.gold if gold is None else gold)
        items, sampled = known_answers(items, fit.audit if audit is None else audit)

        def widened(table: pd.DataFrame) -> np.ndarray:
            probas = table.to_numpy()
            if fit.probas_only_rank:
                probas = np.eye(len(fit.classes))[probas.argmax(axis=1)]
            return np.pad(probas, [(0, 0), (0, len(items.classes) - len(fit.classes))])

        probas = widened(by_item(fit.probas, y))
        rows = (
            positions(y.tasks, fit.held_out_probas.index)
            if len(fit.held_out_probas)
            else np.full(len(y), -1)
        )
        probas[rows >= 0] = widened(fit.held_out_probas)[rows[rows >= 0]]
        known = np.where(sampled >= 0, sampled, chosen)
        return cls(
            items.classes, probas, widened(by_item(fit.panel_probas, y)), known, sampled >= 0
        )


MIN_SAMPLE = 20
