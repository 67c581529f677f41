"""The ends of 95% intervals."""

from typing import Any

import numpy as np
from scipy import special

Z = 1.959964  # the normal quantile


def student_widening(freedom: Any) -> np.ndarray:
    """How many times as far Student's t reaches as the normal distribution."""
    return special.stdtrit(np.maximum(freedom, 1), 0.975) / Z


def wilson_interval(share: Any, n: Any) -> tuple[np.ndarray, np.ndarray]:
    """For a share of n: every p with n (share - p)² ≤ z² p (1 - p)."""
    p, pull = np.clip(share, 0, 1), Z**2 / (np.asarray(n) + Z**2)
    centre = p + pull * (0.5 - p)
    reach = np.sqrt(pull * (1 - pull) * p * (1 - p) + pull**2 / 4)
    return (centre - reach).clip(0, p), (centre + reach).clip(p, 1)


def agreement_interval(ratio: Any, variance: Any, k: Any, chance: Any) -> tuple:
    """A coefficient 1 - (observed / expected disagreement) on k items, and its two ends.

    Times the `chance` that two votes differ, that `ratio` is a share of disagreements. It gets
    Wilson's interval for as many pairs of votes as the items are worth by their summed squared
    influence, `variance`. A quarter of a further disagreement keeps that worth near k where the
    workers hardly ever differ.
    """
    chance = np.minimum(chance, 0.5)
    variance = (chance * student_widening(k - 1)) ** 2 * variance * k / np.maximum(k - 1, 1)
    share = np.minimum(chance * ratio, 1)
    low, high = wilson_interval(share, (share * (1 - share) + 0.25 / k) / (variance + 0.25 / k**2))
    return 1 - ratio, np.maximum(1 - high / chance, np.minimum(1 - ratio, -1)), 1 - low / chance
