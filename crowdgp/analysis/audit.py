"""Known answers beside a fit, and the items that an audit should ask about."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from crowdgp.analysis.evaluation import Model, by_item, fitted_model
from crowdgp.votes import Annotations, as_text
from crowdgp.votes.matching import UNSURE_CODE, Answers, known_answers

BEYOND_CHANCE = 1e-6


def audit_order(tasks: pd.Index, paired_by: ArrayLike | None = None) -> np.ndarray:
    """Positions in a fixed random order that depends only on the ids, and keeps prompts whole."""
    keys = [task_hashes(tasks)]
    if paired_by is not None:
        prompts = pd.Series(np.asarray(paired_by, dtype=object)).map(as_text, na_action="ignore")
        keys.append(np.where(prompts.isna(), keys[0], task_hashes(pd.Index(prompts))))
    return np.lexsort(keys)


def task_hashes(tasks: pd.Index) -> np.ndarray:
    return pd.util.hash_array(tasks.astype(str).to_numpy(object), categorize=False)


def audited_items(y: Annotations, has_entry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The items that the audit could have drawn, and those that it drew or passed over."""
    voted, drawn = y.is_voted(), has_entry & y.is_asked()
    counted = voted | (y.is_asked() & drawn[~voted].any())
    return counted, drawn | _passed_over(y, counted, drawn) if drawn.any() else drawn


def _passed_over(y: Annotations, counted: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """The items that belong in the audit, if it is plainly a sample of only part of the job."""
    ranks = np.where(counted, task_hashes(y.tasks) / 2**64, 1)  # evenly spread from 0 to 1
    if ranks[drawn].max() ** drawn.sum() < BEYOND_CHANCE:  # it is the start of `audit_order`
        return ranks <= ranks[drawn].max()
    # Items whose workers it never met should be as common as its own such items (Good-Turing).
    n_met = y.sum_by_worker(drawn[y.task_codes])[y.worker_codes] - drawn[y.task_codes]
    is_apart = y.is_voted() & (np.bincount(y.task_codes, n_met > 0.5, len(y)) == 0)
    chance = special.bdtr(is_apart[drawn].sum(), drawn.sum(), is_apart[counted].mean())
    return is_apart & (chance < BEYOND_CHANCE) & (ranks < drawn[counted & ~is_apart].mean())


def audit_draws(prompts: np.ndarray, sampled: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Each item's draw: its prompt, if far more of that was audited than chance would give."""
    drawn = np.bincount(prompts, sampled) / np.bincount(prompts, counted).clip(1)
    is_whole = drawn[prompts] >= (1 + sampled[counted].mean()) / 2
    return np.where(is_whole, prompts, -1 - np.arange(len(prompts)))


@dataclass(frozen=True)
class Audit:
    """A fit of classes beside the known answers, by default its own. Arrays follow `y.tasks`."""

    classes: np.ndarray  # the model's, and any that only the answers have
    probas: np.ndarray  # each row made without that item's own answer
    panel_probas: np.ndarray
    known: np.ndarray  # a class code, or -1
    counted: np.ndarray  # whether the audit could have drawn the item
    sampled: np.ndarray  # whether the answer belongs to the audit
    unanswered: np.ndarray  # whether the audit drew the item, and has no answer for it
    unsure: np.ndarray  # whether an expert looked at the item, and could not tell

    @classmethod
    def of(cls, model: Model, y: Annotations, gold: Answers = None, audit: Answers = None) -> Self:
        fit = fitted_model(model).results()
        whole = fit.labels.index if y.sliced_from is None else y.sliced_from
        items = replace(y.select_votes(np.arange(0)), classes=fit.classes, sliced_from=whole)
        items, chosen = known_answers(items, fit.gold if gold is None else gold)
        items, reviewed = known_answers(items, fit.review)
        items, sample = known_answers(items, fit.audit if audit is None else audit)

        def widened(table: pd.DataFrame) -> np.ndarray:
            probas = by_item(table, y).to_numpy()
            if fit.probas_only_rank:
                probas = np.eye(len(fit.classes))[probas.argmax(axis=1)]
            n_added = len(items.classes) - len(fit.classes)
            return np.pad(probas, [(0, 0), (0, n_added)]) if n_added else probas

        held_out = fit.probas
        if len(fit.held_out_probas):  # which spares a copy, and hashing every id
            held_out = held_out.copy()
            held_out.loc[fit.held_out_probas.index] = fit.held_out_probas
        known = np.where(sample >= 0, sample, np.maximum(chosen, reviewed).clip(-1))
        counted, drawn = audited_items(y, sample != -1)
        unsure = ((sample == UNSURE_CODE) | (reviewed == UNSURE_CODE)) & (known < 0)
        masks = counted, drawn & (known >= 0), drawn & (known < 0), unsure
        return cls(items.classes, widened(held_out), widened(fit.panel_probas), known, *masks)

    def design_effect(self, values: np.ndarray, prompts: np.ndarray) -> float:
        """How many of the answers' values are worth one draw, where a prompt's share errors."""
        draws = audit_draws(prompts, self.sampled, self.counted)[self.sampled]
        sums = pd.Series(values - values.mean()).groupby(draws).sum()
        effect = (sums @ sums + 1e-9) / (len(values) * values.var() + 1e-12)
        return float(np.clip(effect, 1, len(values) / len(sums)))
