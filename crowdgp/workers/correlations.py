"""Flagging the workers whose answers do not rise and fall with everybody else's.

A correlation ignores how harsh a worker is, how much of a scale they use, and which side they
favour. It is held against the one that a typical worker would have on the same items.
"""

import numpy as np

CERTAINTY = 2.75  # standard errors
USELESS = 0.4  # of the typical correlation


def correlation_sums(
    workers: np.ndarray,
    n_workers: int,
    given: np.ndarray,
    expected: np.ndarray,
    noise: np.ndarray,
    weights: np.ndarray | float = 1.0,
) -> np.ndarray:
    """The five sums for each worker that `flag_by_correlation` needs.

    For each answer `given`, `expected` is what the other workers lead one to expect, and `noise`
    is the variance about it of a typical worker's answer.
    """

    def total(terms: np.ndarray) -> np.ndarray:
        return np.bincount(workers, weights * terms, n_workers)

    count = total(np.ones(len(workers)))
    given = given - (total(given) / count.clip(1))[workers]
    expected = expected - (total(expected) / count.clip(1))[workers]
    products = [given * expected, given**2, expected**2, noise]
    return np.array([(count - 1).clip(0), *map(total, products)])


def flag_by_correlation(sums: np.ndarray) -> np.ndarray:
    """For each worker "spammer", "adversary" or "".

    A spammer's correlation is surely below the typical one, and most likely useless. An
    adversary's is surely below zero.
    """
    freedom, cross, given, expected, noise = sums
    tiny = 1e-9 * given.max() + 1e-300
    correlation = cross / (np.sqrt(given * expected) + tiny)
    typical = np.sqrt(expected / (expected + noise + tiny))
    error = (freedom - 2).clip(1e-9) ** -0.5  # of Fisher's z
    highest = np.tanh(np.arctanh(correlation) + CERTAINTY * error)
    spammer = (highest < typical) & (correlation < USELESS * typical)
    adversary = (highest < 0) & (correlation < -USELESS * typical)
    return np.select([adversary, spammer], ["adversary", "spammer"], "")
