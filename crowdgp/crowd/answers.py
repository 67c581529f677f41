"""Telling a random sample of known answers from answers that someone picked."""

import numpy as np
from scipy import special

from crowdgp.votes.ratings import best_classes

SIGNIFICANCE = 0.005  # of each test, so about one random sample in a hundred is taken as picked
LEAST_RIGHT = 0.2
OVERTURNING_NATS = 6  # for each class that would have to change its name
UNCONFIRMED_NATS = 9  # more, where no answer confirms a label: that is how corrections look


def is_random_sample(probas: np.ndarray, known: np.ndarray, ordered: bool = False) -> bool:
    """Whether the items with known answers look like all the others.

    `probas` is items x classes, from a fit without the answers, and `known` has each item's
    class code or -1. People pick items by their doubt, by their class, or because their label is
    wrong. Each leaves a trace.
    """
    chosen = known >= 0
    answers = known[chosen]
    labels = best_classes(probas, ordered)
    if chosen.all() or not chosen.any():
        return bool(chosen.any())
    doubt = (1 - probas.max(axis=1)).round(9)
    if min(_rank_test(doubt, chosen), _class_test(labels, chosen)) < SIGNIFICANCE:
        return False
    if (answers == answers[0]).all() and not _one_class_by_chance(labels, chosen, answers[0]):
        return False
    right = answers == labels[chosen]
    if right.mean() >= max(1 / probas.shape[1], LEAST_RIGHT):
        return True
    # Only clear evidence that these are not corrections may overturn the crowd.
    log_odds = _log_odds_of_inversion(doubt, chosen, right, probas.shape[1])
    needed = (probas.shape[1] - 1) * OVERTURNING_NATS + UNCONFIRMED_NATS * (not right.any())
    return bool(log_odds > needed)


def _one_class_by_chance(labels: np.ndarray, chosen: np.ndarray, answer: int) -> bool:
    """It takes very few answers, or a class that nearly all items have, and labels no purer."""
    share, n_answers = (labels == answer).mean(), chosen.sum()
    as_pure = special.bdtrc((labels[chosen] == answer).sum() - 1, n_answers, share)
    return share**n_answers > 0.2 or (share > 0.9 and as_pure > 0.2)


def _log_odds_of_inversion(
    doubt: np.ndarray, chosen: np.ndarray, right: np.ndarray, n_classes: int
) -> float:
    """A random sample from a crowd that is wrong throughout, against corrections.

    The first agrees with a label only where that is doubtful. Corrections fall on items in
    proportion to their doubt, and may have any share of confirmations among them.
    """
    doubt = doubt + 1e-3
    agrees = doubt[chosen] / (n_classes - 1)
    inverted = np.log(np.where(right, agrees, 1 - agrees)).sum()
    picked = np.log(
        np.where(right, right.mean(), (1 - right.mean()) * doubt[chosen] / doubt.mean())
    )
    return float(inverted - picked.sum())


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
