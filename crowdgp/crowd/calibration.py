"""From log odds to probabilities that can be believed. Arrays are items x classes."""

import numpy as np
from scipy import optimize

from crowdgp.compute.softmax import row_max, softmax

LAPSE = 0.01  # the share of items on which the votes say nothing, however they agree
OFFSET_PRECISION = 0.1  # so that a few clear items are not overturned to fill a share


def softened(logits: np.ndarray, shares: np.ndarray, design_effect: np.ndarray) -> np.ndarray:
    """Probabilities from votes that overstate their evidence. No label changes.

    A class's gap to the leading one is divided by the design effect, except for the part that the
    class shares alone account for: a rare class stays rare.
    """
    gaps, log_shares = row_max(logits) - logits, np.log(shares)
    leading = log_shares[logits.argmax(axis=1), None]
    by_shares = np.minimum(gaps, (leading - log_shares).clip(0))
    return with_lapses(softmax((by_shares - gaps) / design_effect[:, None] - by_shares))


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
