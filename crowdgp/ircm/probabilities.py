"""Probabilities for IRCM's labels, which the paper lacks: its scores lie close to uniform.

An item's logits are a log(votes) + b log(share of its guesses), both smoothed. The slopes are those
that best predict each vote from the item's other votes and guesses. Arrays are items x classes:
`counts` of real votes, `guesses` of filled labels, and `labels` with a 1 for the consensus.
"""

import numpy as np

from crowdgp.classifier.link import fit_slopes
from crowdgp.compute.softmax import softmax
from crowdgp.votes import Annotations
from crowdgp.workers.confusions import normalised


def learn_slopes(y: Annotations, guesses: np.ndarray, labels: np.ndarray) -> np.ndarray:
    counts, eye = y.counts(), np.eye(len(y.classes))
    crowd = normalised(1 + labels.T @ counts)  # the confusions of all the labelers together
    judged = slice(None, None, 1 + y.n_votes * len(eye) // 500_000)
    items, said = y.task_codes[judged], y.label_codes[judged]
    others = counts[items] - eye[said] * y.weights[judged, None]
    return fit_slopes(_terms(others, guesses[items]), np.log(crowd.T[said]))[0]


def probabilities(
    counts: np.ndarray, guesses: np.ndarray, slopes: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """A tenth goes to the plain shares, since no vote shows an error that all the labelers make.
    Each label stays the likeliest class: it shares evenly with any class that would lead it."""
    shares = normalised(counts + normalised(guesses + 1e-9) + 0.1)
    probas = 0.9 * softmax(_terms(counts, guesses) @ slopes) + 0.1 * shares
    leading = probas >= probas[labels > 0][:, None]
    level = np.mean(probas, axis=1, where=leading, keepdims=True)
    return normalised(np.where(leading, level, probas) + 1e-6 * labels)


def _terms(counts: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    return np.log(np.dstack([counts + 0.5, normalised(guesses + 1e-9) + 0.5 / counts.shape[1]]))
