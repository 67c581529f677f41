"""From a classifier's scores to what they say of the classes. Arrays are classes x items."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

OFFSET_PRECISION = 10.0


@dataclass(frozen=True)
class Link:
    """From scores on the scale of probabilities to logits: a f + b log f + an offset a class."""

    slopes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, evidence: np.ndarray, log_shares: np.ndarray) -> "Link":
        """Maximise the likelihood of the votes, given out-of-fold scores."""
        terms, likelihood = _terms(scores), special.softmax(evidence, axis=0).clip(1e-300)

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            logits = np.tensordot(values[:2], terms, 1) + values[2:, None] + log_shares
            prior = special.softmax(logits, axis=0)
            joint = prior * likelihood
            total = joint.sum(axis=0)
            residual = prior - joint / total
            gradient = np.append(np.tensordot(terms, residual, 2), residual.sum(axis=1))
            return precision @ values**2 / 2 - np.log(total).sum(), gradient + precision * values

        centre = terms.mean(axis=2, keepdims=True)
        terms = terms - centre
        precision = np.append([0.03, 0.3], np.full(len(scores), OFFSET_PRECISION))
        bounds = [(0, None)] * 2 + [(None, None)] * len(scores)
        start = np.zeros_like(precision)
        values = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(values[:2], values[2:] - values[:2] @ centre[:, :, 0])

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """What the scores add to the log class shares."""
        return np.tensordot(self.slopes, _terms(scores), 1) + self.offsets[:, None]


def fit_slopes(terms: np.ndarray, evidence: np.ndarray) -> tuple[np.ndarray, float]:
    """The positive slopes of held-out logits that make the votes likeliest, and that likelihood.

    Here `terms` is items x classes, with a third axis if there are several, and `evidence` is
    items x classes. A standard normal prior on the log slopes keeps them near 1 on few votes.
    """

    def loss(logs: np.ndarray) -> float:
        joint = special.log_softmax(np.atleast_3d(terms) @ np.exp(logs), axis=1) + evidence
        return logs @ logs / 2 - np.logaddexp.reduce(joint, axis=1).sum()

    best = optimize.minimize(loss, np.zeros(terms.shape[2:] or 1), method="L-BFGS-B", tol=1e-7)
    return np.exp(best.x), -best.fun


def _terms(scores: np.ndarray) -> np.ndarray:
    # Least squares can leave [0, 1], so the logarithm takes a softened positive part.
    softness = 0.1 / len(scores)
    positive = (scores + np.sqrt(scores**2 + 4 * softness**2)) / 2
    return np.stack([scores.clip(-0.5, 1.5), np.log(positive)])
