"""From log odds to probabilities that can be believed. Arrays are items x classes."""

import numpy as np
from scipy import optimize

from crowdgp.compute.softmax import row_max, softmax

LAPSE = 0.01  # the share of items on which the votes say nothing, however they agree
OFFSET_PRECISION = 0.1  # so that a few clear items are not overturned to fill a share


def softened(logits: np.ndarray, shares: np.ndarray, design_effect: np.ndarray) -> np.ndarray:
    """Probabilities from votes that overstate their evidence. No label changes.

    A class's gap to the leading one is divided by the design effect, except for the part that the
    class shares alone account for: a rare class stays rare. It counts as no rarer than the mean of
    the leader's rivals, since a crowd may overlook one class among many.
    """
    gaps, own = row_max(logits) - logits, shares[:, None]
    rivals = np.maximum(shares, (1 - own) / (len(shares) - 1))
    by_shares = np.minimum(gaps, np.log(own / rivals).clip(0)[logits.argmax(axis=1)])
    return with_lapses(softmax((by_shares - gaps) / design_effect - by_shares))


def likeness(counts: np.ndarray) -> np.ndarray:
    """Classes x classes, from the votes by label and class: near 1 for a pair that the crowd mixes
    up far more than noise would. An item that looks like the other class does so to everyone.

    It is 1 once half of the pair's errors are beyond noise and its sampling error.
    """
    met, observed = counts.sum(axis=0), counts + counts.T
    expected = (met + met[:, None]) * (1 - np.trace(counts) / met.sum()) / (len(met) - 1)
    excess = observed - expected - 2.5 * np.sqrt(expected.clip(1))
    return (2 * excess / observed.clip(1)).clip(0, 1)


def with_lapses(probas: np.ndarray) -> np.ndarray:
    return (1 - LAPSE) * probas + LAPSE / probas.shape[1]


def matching_offsets(
    logits: np.ndarray, sizes: np.ndarray, shares: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The offsets b at which softmax(logits + b) has these mean shares.

    They minimise Σ_i log Σ_k exp(logit_ik + b_k) - N shares·b, which is convex.
    """
    odds, totals = np.exp(logits - row_max(logits)), sizes.sum() * shares
    scale = (totals + 1) ** -0.5

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        offsets = scaled * scale
        factors = np.exp(offsets - offsets.max())
        sums, pull = odds @ factors + 1e-300, OFFSET_PRECISION * offsets
        value = sizes @ (np.log(sums) + offsets.max()) + offsets @ (pull / 2 - totals)
        return value, (factors * (sizes / sums @ odds) - totals + pull) * scale

    options = {"gtol": 1e-4, "ftol": 1e-14, "maxiter": 100}
    found = optimize.minimize(loss, start / scale, jac=True, method="L-BFGS-B", options=options)
    return found.x * scale
