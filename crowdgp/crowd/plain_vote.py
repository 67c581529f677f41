"""What the votes say when all workers count alike, and how far they depart from plain noise.

Whatever the crowd does as a whole, such as finding some items hard or leaning toward a class, a
model of single workers would take for the classes themselves. So it is measured here first.
"""

from dataclasses import dataclass

import numpy as np

from crowdgp.compute.softmax import softmax
from crowdgp.votes.patterns import Patterns, distinct_rows
from crowdgp.workers.confusions import normalised
from crowdgp.workers.hierarchy import PRIOR_ACCURACY, crowd_accuracy, vote_log_odds
from crowdgp.workers.voices import one_label_votes

HALF_DEPENDENCE = 0.025  # the overdispersion at which d = 1/2
FULL_SKILL = 0.5  # halfway from chance to perfect
SUSPECT_SKILL = 0.4  # at which a thin crowd is taken as fully dependent


@dataclass(frozen=True)
class PlainVote:
    counts: np.ndarray  # patterns x classes, from the workers who have a voice
    sizes: np.ndarray  # of the patterns that have such votes
    weight: float  # the log odds that one vote brings
    shares: np.ndarray  # of the classes, were all disagreement independent noise
    dependence: float  # d: 0 where it is, and 1 where it is clearly not
    vagueness: float  # what d² would be from sampling error alone: 1 if no two votes meet
    thinness: float  # 1 where items have too few votes for dependence to show, and 0 with many
    one_sided: float  # the share of the votes whose source only ever gives one label
    skill: float  # 0 at chance, and 1 if every vote is right

    @classmethod
    def fit(cls, patterns: Patterns, voices: np.ndarray) -> "PlainVote":
        counts = patterns.counts(voices)
        heard = patterns.sizes * counts.any(axis=1)
        distinct, sizes = merged(counts, heard)
        accuracy, shares, probas = _one_coin(distinct, sizes)
        excess, error = overdispersion(distinct, sizes, probas, accuracy)
        square = max(excess, 0) ** 2 + error**2  # too few votes to tell is no reason for trust
        one_label, n_votes = one_label_votes(patterns)
        return cls(
            counts,
            heard,
            float(vote_log_odds(accuracy, patterns.n_classes)),
            shares,
            1 - 1 / (1 + square / HALF_DEPENDENCE**2),
            (1 - 1 / (1 + error**2 / HALF_DEPENDENCE**2)) ** 2,
            _thinness(distinct, sizes),
            voices @ one_label / (voices @ n_votes),
            (accuracy * patterns.n_classes - 1) / (patterns.n_classes - 1),
        )

    @property
    def weakness(self) -> float:
        """0 for a skilled crowd, rising to 1 as it nears chance."""
        return 1 - min(self.skill / FULL_SKILL, 1) ** 4

    def suspicion(self, error_rate: float) -> float:
        """d², and what thin votes may hide, given how often even the better workers err."""
        shortfall = error_rate / (1 - 1 / len(self.shares))  # 1 - their skill
        hidden = self.thinness * min(shortfall / (1 - SUSPECT_SKILL), 1) ** 2
        return 1 - (1 - self.dependence**2) * (1 - hidden)

    def near_mean_rating(self) -> np.ndarray:
        """Patterns x ordered classes: a Gaussian log likelihood about each item's mean rating.

        Its variance is v (1 + 2 / n), with v that between an item's n votes: the error in their
        mean, and as much again as one rater's for the error that they share.
        """
        steps, n_votes = np.arange(self.counts.shape[1]), self.counts.sum(axis=1, keepdims=True)
        squares = (steps - self.counts @ steps[:, None] / n_votes.clip(1e-9)) ** 2
        scatter = self.sizes @ (self.counts * squares).sum(axis=1)
        variance = (scatter + 1) / (self.sizes @ (n_votes[:, 0] - 1).clip(0) + 1)
        return -squares * n_votes / (2 * variance * (n_votes + 2))


def overdispersion(
    counts: np.ndarray, sizes: np.ndarray, probas: np.ndarray, accuracy: float
) -> tuple[float, float]:
    """The correlation between two votes on an item, given its class, and its standard error.

    It is the score at ρ = 0 of a Dirichlet-multinomial with mean φ, averaged over the class:
    Σ_l c_l (c_l - 1) / φ_l - n (n - 1), whose expectation is ρ n (n - 1) (K - 1).
    """
    n_votes, n_others = counts.sum(axis=1), counts.shape[1] - 1
    pairs, alike = (n_votes * (n_votes - 1)).clip(0), (counts * (counts - 1)).clip(0)
    right = np.einsum("ik,ik->i", probas, alike)
    scores = right / accuracy + (alike.sum(axis=1) - right) * n_others / (1 - accuracy) - pairs
    room = sizes @ pairs * n_others
    if room < 1:
        return 0.0, np.inf
    # One item's worth of doubt is added, or a handful of unanimous items would look certain.
    return sizes @ scores / room, np.sqrt(sizes @ scores**2 + (pairs.max() * n_others) ** 2) / room


def _one_coin(counts: np.ndarray, sizes: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """EM for one accuracy that all workers share. Returns it, the class shares and the beliefs."""
    n_classes, n_votes = counts.shape[1], sizes @ counts.sum(axis=1)
    accuracy, shares = PRIOR_ACCURACY, np.full(n_classes, 1 / n_classes)
    for _ in range(200):
        probas = softmax(vote_log_odds(accuracy, n_classes) * counts + np.log(shares))
        right = sizes @ np.einsum("ik,ik->i", probas, counts)
        last = np.append(shares, accuracy)
        accuracy = max(crowd_accuracy(right, n_votes), 1.1 / n_classes)
        shares = normalised(sizes @ probas + 1)
        if np.abs(np.append(shares, accuracy) - last).max() < 1e-5:
            break
    return accuracy, shares, probas


def merged(counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of counts, and how many items have each."""
    codes, example = distinct_rows(counts)
    return counts[example], np.bincount(codes, sizes)


def _thinness(counts: np.ndarray, sizes: np.ndarray) -> float:
    """The share of the pairs of votes that lie on items with three at most. Among so few, a shared
    error passes for the class."""
    n_votes = counts.sum(axis=1)
    pairs = sizes * (n_votes * (n_votes - 1)).clip(0)
    return 1 - pairs @ (n_votes - 3).clip(0, 1) / (pairs.sum() + 1e-9)
