"""The class shares that a crowd is held to, where it is not plain independent noise."""

import numpy as np

from crowdgp.compute.softmax import leaders, softmax
from crowdgp.crowd.plain_vote import PlainVote, merged
from crowdgp.votes.patterns import Patterns
from crowdgp.workers.confusions import normalised

LEAST_SHARE = 0.02  # so that a handful of items cannot decide the lean


def anchor_shares(
    vote: PlainVote, patterns: Patterns, voices: np.ndarray, full_lean: float
) -> np.ndarray:
    """From the plain vote's own shares, which allow for noise, toward three other guesses."""
    shares, winners = vote.shares, leaders(vote.counts)
    if vote.weakness:  # a weak crowd's habits would be magnified into classes
        beside_habits = _shares_beside_habits(*merged(vote.counts, vote.sizes), vote.skill)
        shares = shares + vote.weakness * (beside_habits - shares)

    # Shared errors would pass for a habit, and do not spread evenly over many classes. And noise
    # cannot be allowed for where too few votes meet to measure it.
    of_winners = normalised(vote.sizes @ winners + 0.1)
    distrust = vote.dependence * max(vote.weakness, 1 - 2 / len(shares), vote.vagueness)
    shares = shares + distrust * (of_winners - shares)

    # Where each worker draws the line between the classes elsewhere, the votes' shares are the mean
    # line. Near chance, they are all that can be known.
    lean = _lean(patterns, voices, vote.counts, winners @ (1 / (of_winners + LEAST_SHARE)))
    own_lines = vote.dependence * min(lean / full_lean, 1) ** 2 * (1 - vote.one_sided)
    of_votes = normalised(vote.sizes @ vote.counts + 0.1)
    return shares + max(own_lines, vote.weakness**8) * (of_votes - shares)


def _shares_beside_habits(counts: np.ndarray, sizes: np.ndarray, skill: float) -> np.ndarray:
    """EM for p(l | k) = s [l = k] + (1 - s) h_l: a worker knows, or guesses by habit."""
    given = sizes @ counts
    shares = habits = normalised(given + 0.1)
    for _ in range(150):
        knowing = skill / (skill + (1 - skill) * habits)  # of the votes for the true class
        probas = softmax(np.log(shares) - np.log1p(-knowing) * counts)
        known = sizes @ (probas * counts) * knowing
        last = np.append(shares, skill)
        skill = known.sum() / (given.sum() + 1)
        shares, habits = normalised(sizes @ probas + 1), normalised(given - known + 1)
        if np.abs(np.append(shares, skill) - last).max() < 1e-5:
            break
    return shares


def _lean(patterns: Patterns, voices: np.ndarray, counts: np.ndarray, weights: np.ndarray) -> float:
    """With r = a vote minus its item's shares: the part of Σ |r|² that lies between workers.

    `weights` even out the classes, or a careless worker would seem to lean to the rarer ones.
    """
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-9)

    def totals(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each worker's Σ w, Σ w r and Σ w |r|²."""
        given, expected = patterns.by_cell(weights), patterns.by_cell(shares * weights[:, None])
        squares = given - 2 * patterns.at_label(expected)
        squares += patterns.by_cell(weights * (shares**2).sum(axis=1))
        sums = -patterns.by_worker(expected)
        sums[patterns.worker, patterns.label] += given
        return patterns.by_worker(given), sums, patterns.by_worker(squares)

    (total, sums, squares), (own_total, _, own_squares) = totals(weights), totals(weights**2)
    others = total - own_total / total.clip(1e-9)  # each vote is paired with the worker's others
    between = ((sums**2).sum(axis=1) - own_squares) / others.clip(1)
    return max(voices @ between / (voices @ squares + 1e-9), 0.0)
