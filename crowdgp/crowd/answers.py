"""Telling a random sample of known answers from answers that someone picked."""

import numpy as np
from scipy import special

SIGNIFICANCE = 0.005  # of each test, so about one random sample in a hundred is taken as picked
MOSTLY_WRONG = 0.8
TYPICAL_ODDS = 20


def is_random_sample(probas: np.ndarray, known: np.ndarray) -> bool:
    """Whether the items with known answers look like all the others.

    `probas` is items x classes, from a fit without the answers, and `known` has each item's
    class code or -1. People pick items by their doubt, by their class, or because their label is
    wrong. Each leaves a trace.
    """
    chosen = known >= 0
    answers, labels = known[chosen], probas.round(9).argmax(axis=1)
    if chosen.all() or not chosen.any():
        return bool(chosen.any())
    doubt = (1 - probas.max(axis=1)).round(9)
    shares = np.bincount(labels, minlength=probas.shape[1]) / len(labels)
    one_class = (answers == answers[0]).all() and shares[answers[0]] ** len(answers) < 0.2
    if one_class or min(_rank_test(doubt, chosen), _class_test(labels, chosen)) < SIGNIFICANCE:
        return False
    if (answers != labels[chosen]).mean() < MOSTLY_WRONG:
        return True
    # Corrections, or a crowd that is wrong throughout? An item is corrected in proportion to its
    # doubt, and only clear evidence that these were not may overturn the crowd.
    weights = doubt + doubt.mean() / 4 + 1e-9
    return bool(np.log(weights[chosen] / weights.mean()).sum() < -np.log(TYPICAL_ODDS))


def _rank_test(values: np.ndarray, chosen: np.ndarray) -> float:
    """The two-sided p-value of the chosen items' mean rank (Mann and Whitney)."""
    _, position, sizes = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (sizes.cumsum() - sizes / 2)[position]
    variance = ranks.var() / chosen.sum() * (1 - chosen.mean())
    return 2 * special.ndtr(-abs(ranks[chosen].mean() - ranks.mean()) / np.sqrt(variance + 1e-9))


def _class_test(labels: np.ndarray, chosen: np.ndarray) -> float:
    """The p-value of the most overrepresented label, with Bonferroni's correction."""
    sizes = np.bincount(labels)
    seen = np.bincount(labels[chosen], minlength=len(sizes))
    tails = special.bdtrc(seen - 1, chosen.sum(), sizes / len(labels))
    return float(tails.min() * np.count_nonzero(sizes))
