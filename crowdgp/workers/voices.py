"""Who has a voice in the plain vote."""

import numpy as np

from crowdgp.votes.patterns import Patterns
from crowdgp.workers.confusions import normalised
from crowdgp.workers.hierarchy import PRIOR_ACCURACY, crowd_accuracy, vote_log_odds

CONSTANT_VOTES = 30  # a run of one label that is too long for chance


def find_voices(patterns: Patterns, voices: np.ndarray, records: np.ndarray) -> np.ndarray:
    """`voices` without the workers who oppose the rest, or give one answer whatever the item.

    A labelling rule also gives one answer, but only where the others agree with it. Workers whose
    earlier record is better than chance keep their voice, and it sets which side is right.
    """
    n_classes, constant = patterns.n_classes, is_constant(patterns)
    reputation = vote_log_odds(crowd_accuracy(records[:, 0], records.sum(axis=1)), n_classes)
    say = reputation.clip(0) / vote_log_odds(PRIOR_ACCURACY, n_classes)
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
        standing = gain / np.sqrt(square + 1)
        opposed = (standing < -3) & ~vouched
        if opposed[patterns.worker].all():  # two camps, of which the larger stands better
            opposed = standing < np.median(standing[opposed])
        silent = opposed | (constant & (gain < 0.4 * room))
        passed = voices * (say > 0) * (vouched | ~silent)
        if (passed == kept).all() or not passed[patterns.worker].any():
            break
        kept = passed
    return kept if kept[patterns.worker].any() else voices


def is_constant(patterns: Patterns) -> np.ndarray:
    return one_label_votes(patterns)[0] >= CONSTANT_VOTES


def one_label_votes(patterns: Patterns) -> tuple[np.ndarray, np.ndarray]:
    """For each worker, their votes if all were for one label, and all their votes."""
    n_votes = patterns.by_worker(patterns.by_cell(np.ones(len(patterns.sizes))))
    return n_votes * (np.bincount(patterns.worker, minlength=len(n_votes)) == 1), n_votes
