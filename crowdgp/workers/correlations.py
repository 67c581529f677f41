"""Flagging the workers whose answers do not rise and fall with everybody else's.

A correlation ignores how harsh a worker is, how much of a scale they use, and which side they
favour. It is held against the one that a typical worker would have on the same items.
"""

from collections.abc import Callable

import numpy as np

CERTAINTY = 2.75  # standard errors
USELESS = 0.4  # of the typical correlation


def flag_by_correlation(
    total: Callable, workers: np.ndarray, given: np.ndarray, expected: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """For each worker "spammer", "adversary" or "". `total` adds up terms by worker.

    For each answer `given`, `expected` is what the other workers lead one to expect, and `noise`
    is the variance about it of a typical worker's answer. A spammer's correlation is surely below
    the typical one, and most likely useless. An adversary's is surely below zero.

    Unless the panel as a whole follows the items, they differ too little to judge anybody.
    """
    count = total(np.ones(len(workers)))
    given = given - (total(given) / count.clip(1))[workers]
    expected = expected - (total(expected) / count.clip(1))[workers]
    spread = total(given**2)
    explained = total(expected**2)
    tiny = 1e-9 * spread.max() + 1e-300
    correlation = total(given * expected) / (np.sqrt(spread * explained) + tiny)
    typical = np.sqrt(explained / (explained + total(noise) + tiny))
    freedom = (count - 3).clip(1e-9)  # the precision of Fisher's z
    # In standard errors. Each pair of answers is in two correlations, which doubles the variance.
    panel = correlation @ freedom / np.sqrt(2 * freedom.sum())
    typical *= 1 - 1 / max(panel, CERTAINTY)  # weak evidence overstates how much the items differ
    highest = np.tanh(np.arctanh(correlation) + CERTAINTY / np.sqrt(freedom))
    spammer = (highest < typical) & (correlation < USELESS * typical)
    adversary = (highest < 0) & (correlation < -USELESS * typical)
    return np.select([panel < CERTAINTY, adversary, spammer], ["", "adversary", "spammer"], "")
