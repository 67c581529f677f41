"""Flagging the workers whose answers do not rise and fall with everybody else's.

A correlation ignores how harsh a worker is, how much of a scale they use, and which side they
favour. It is held against the one that a typical worker would have on the same items.
"""

import numpy as np

CERTAINTY = 2.75  # standard errors
USELESS = 0.4  # of the typical correlation


def flag_by_correlation(
    workers: np.ndarray,
    n_workers: int,
    given: np.ndarray,
    expected: np.ndarray,
    noise: np.ndarray,
    weights: np.ndarray | float = 1.0,
) -> np.ndarray:
    """For each worker "spammer", "adversary" or "".

    For each answer `given`, `expected` is what the other workers lead one to expect, and `noise`
    is the variance about it of a typical worker's answer. A spammer's correlation is surely below
    the typical one, and most likely useless. An adversary's is surely below zero.
    """

    def total(terms: np.ndarray) -> np.ndarray:
        return np.bincount(workers, weights * terms, n_workers)

    count = total(np.ones(len(workers)))
    given = given - (total(given) / count.clip(1))[workers]
    expected = expected - (total(expected) / count.clip(1))[workers]
    spread = total(given**2)
    explained = total(expected**2)
    tiny = 1e-9 * spread.max() + 1e-300
    correlation = total(given * expected) / (np.sqrt(spread * explained) + tiny)
    typical = np.sqrt(explained / (explained + total(noise) + tiny))
    error = (count - 3).clip(1e-9) ** -0.5  # of Fisher's z
    # The panel's own correlation is the check on what the model thinks typical.
    panel = correlation @ error**-2
    typical *= np.clip(panel / (typical @ error**-2 + 1e-300), 0.5, 1)
    highest = np.tanh(np.arctanh(correlation) + CERTAINTY * error)
    spammer = (highest < typical) & (correlation < USELESS * typical)
    adversary = (highest < 0) & (correlation < -USELESS * typical)
    # Where the whole panel does not follow the items, they differ too little to judge anybody.
    too_alike = panel < CERTAINTY * np.linalg.norm(1 / error)
    return np.select([too_alike, adversary, spammer], ["", "adversary", "spammer"], "")
