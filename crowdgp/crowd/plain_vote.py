"""What the votes say when all workers count alike, and how far they depart from plain noise.

Whatever the crowd does as a whole, such as finding some items hard or leaning toward a class, a
model of single workers would take for the classes themselves. So it is measured here first.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from crowdgp.compute.softmax import softmax
from crowdgp.votes.patterns import Patterns, distinct_rows
from crowdgp.workers.confusions import normalised
from crowdgp.workers.hierarchy import PRIOR_ACCURACY, crowd_accuracy

CONSTANT_VOTES = 30  # a run of one label that is too long for chance
HALF_DEPENDENCE = 0.025  # the overdispersion at which d = 1/2
FULL_SKILL = 0.5  # halfway from chance to perfect


@dataclass(frozen=True)
class PlainVote:
    counts: np.ndarray  # patterns x classes, from the workers who have a voice
    sizes: np.ndarray  # of the patterns that have such votes
    weight: float  # the log odds that one vote brings
    shares: np.ndarray  # of the classes, were all disagreement independent noise
    dependence: float  # d: 0 where it is, and 1 where it is clearly not
    lean: float  # the share of the disagreement that the workers' own leanings explain
    one_sided: float  # the share of the votes whose source only ever gives one label
    weakness: float  # 0 for a skilled crowd, rising to 1 as it nears chance

    @classmethod
    def fit(cls, patterns: Patterns, voices: np.ndarray) -> "PlainVote":
        counts = patterns.counts(voices)
        heard = patterns.sizes * counts.any(axis=1)
        codes, example = distinct_rows(counts)
        distinct, sizes = counts[example], np.bincount(codes, heard)
        accuracy, shares, probas = _one_coin(distinct, sizes)
        excess, error = overdispersion(distinct, sizes, probas, accuracy)
        skill = (accuracy * patterns.n_classes - 1) / (patterns.n_classes - 1)
        square = max(excess, 0) ** 2 + error**2  # too few votes to tell is no reason for trust
        one_label, n_votes = _one_label_votes(patterns)
        return cls(
            counts,
            heard,
            float(_log_odds(accuracy, patterns.n_classes)),
            shares,
            1 - 1 / (1 + square / HALF_DEPENDENCE**2),
            _lean(patterns, voices, counts),
            voices @ one_label / (voices @ n_votes),
            1 - min(skill / FULL_SKILL, 1) ** 4,
        )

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

    def anchor(self, full_lean: float) -> np.ndarray:
        """The class shares that a dependent crowd is held to.

        Where workers differ only by noise, the winning labels' shares are the better guess. Where
        each draws the line between the classes elsewhere, it is their mean line: the votes' shares.
        Those suit a weak crowd too, whose winners would magnify any slight lean.
        """
        winners = (self.counts >= self.counts.max(axis=1, keepdims=True) - 1e-9) * 1.0
        of_winners = normalised(self.sizes @ normalised(winners) + 0.1)
        of_votes = normalised(self.sizes @ self.counts + 0.1)
        toward_votes = max(min(self.lean / full_lean, 1) * (1 - self.one_sided), self.weakness)
        observed = of_winners + toward_votes * (of_votes - of_winners)
        return self.shares + max(self.dependence, self.weakness) * (observed - self.shares)


def find_voices(patterns: Patterns, voices: np.ndarray, records: np.ndarray) -> np.ndarray:
    """`voices` without the workers who oppose the rest, or give one answer whatever the item.

    A labelling rule also gives one answer, but only where the others agree with it. Workers whose
    earlier record is better than chance keep their voice, and it sets which side is right.
    """
    n_classes, constant = patterns.n_classes, is_constant(patterns)
    reputation = _log_odds(crowd_accuracy(records[:, 0], records.sum(axis=1)), n_classes)
    say = reputation.clip(0) / _log_odds(PRIOR_ACCURACY, n_classes)
    vouched = records.any(axis=1) & (reputation > 0)
    item = np.repeat(np.arange(len(patterns.sizes)), np.diff(patterns.votes.indptr))
    worker, label = (
        of_cell[patterns.votes.indices] for of_cell in (patterns.worker, patterns.label)
    )
    kept = voices * (say > 0)
    for _ in range(2):  # the second time, against those who passed the first
        counts, own = patterns.counts(kept * say), (kept * say)[worker] * patterns.votes.data
        others = counts.sum(axis=1)[item] - own
        times = patterns.sizes[item] * patterns.votes.data * (others > 1e-6)
        chance = normalised(patterns.sizes @ counts + 1)[label]
        support = (counts[item, label] - own) / others.clip(1e-6) - chance
        gain, square, room = (
            np.bincount(worker, times * part, len(voices))
            for part in (support, support**2, 1 - chance)
        )
        silent = (gain < -3 * np.sqrt(square + 1)) | (constant & (gain < 0.4 * room))
        passed = voices * (say > 0) * (vouched | ~silent)
        if (passed == kept).all() or not passed[patterns.worker].any():
            break
        kept = passed
    return kept if kept[patterns.worker].any() else voices


def is_constant(patterns: Patterns) -> np.ndarray:
    return _one_label_votes(patterns)[0] >= CONSTANT_VOTES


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
        probas = softmax(_log_odds(accuracy, n_classes) * counts + np.log(shares))
        right = sizes @ np.einsum("ik,ik->i", probas, counts)
        last = np.append(shares, accuracy)
        accuracy = max(crowd_accuracy(right, n_votes), 1.1 / n_classes)
        shares = normalised(sizes @ probas + 1)
        if np.abs(np.append(shares, accuracy) - last).max() < 1e-5:
            break
    return accuracy, shares, probas


def _lean(patterns: Patterns, voices: np.ndarray, counts: np.ndarray) -> float:
    """With r = a vote minus its item's shares: the part of Σ |r|² that lies between workers."""
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-9)
    n_given, expected = patterns.by_cell(np.ones(len(shares))), patterns.by_cell(shares)
    squares = n_given - 2 * patterns.at_label(expected) + patterns.by_cell((shares**2).sum(axis=1))
    sums = -patterns.by_worker(expected)
    sums[patterns.worker, patterns.label] += n_given
    squares, n_votes = patterns.by_worker(squares), patterns.by_worker(n_given)
    between = ((sums**2).sum(axis=1) - squares) / (n_votes - 1).clip(1)
    return max(voices @ between / (voices @ squares + 1e-9), 0.0)


def _log_odds(accuracy: float | np.ndarray, n_classes: int) -> np.ndarray:
    return special.logit(accuracy) + np.log(n_classes - 1)


def _one_label_votes(patterns: Patterns) -> tuple[np.ndarray, np.ndarray]:
    """For each worker, their votes if all were for one label, and all their votes."""
    n_votes = patterns.by_worker(patterns.by_cell(np.ones(len(patterns.sizes))))
    return n_votes * (np.bincount(patterns.worker, minlength=len(n_votes)) == 1), n_votes
