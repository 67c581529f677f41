"""CrowdGP's model of the votes: the workers and the true labels, fitted in turn."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crowdgp.compute.softmax import softmax
from crowdgp.crowd.anchor import anchor_shares
from crowdgp.crowd.calibration import likeness, matching_offsets, softened, with_lapses
from crowdgp.crowd.constants import FITTED, Constants
from crowdgp.crowd.plain_vote import PlainVote
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.patterns import Patterns
from crowdgp.workers.confusions import normalised
from crowdgp.workers.copies import discounted_votes, find_groups
from crowdgp.workers.hierarchy import HierarchicalWorkers
from crowdgp.workers.voices import find_voices, is_constant

# s₁ and s₂. With less, noise in the workers' weights loses to the vote on thin simulated crowds.
ACCURACY_VOTES, ROW_VOTES = 15, 20
BATCH_ITEMS = 20  # what the project's shares count for in one worker's mix
BETTER = 0.9  # the quantile of accuracy, by votes, at which the better workers begin
MAX_ITER = 200
TOL = 1e-3  # the mean movement of an item's probabilities


@dataclass(frozen=True)
class Posterior:
    logits: np.ndarray  # items x classes, before softening
    shares: np.ndarray
    n_voices: np.ndarray  # on each item; the features count as one
    likeness: np.ndarray  # of each two classes
    error_rate: float  # of the better workers, which bounds the errors that all can share
    n_iter: int
    converged: bool


class Panel:
    """The votes, with copies discounted, and what the user knows of workers and class shares.

    `records` has each worker's earlier (right, wrong) votes, `class_prior` is NaN where unknown,
    and `known` has class codes or -1. The known answers only clear workers of copying.
    """

    def __init__(
        self,
        y: Annotations,
        records: np.ndarray | None = None,
        class_prior: np.ndarray | None = None,
        known: np.ndarray | None = None,
        constants: Constants = FITTED,
    ) -> None:
        self.n_classes, self.ordered, self.constants = len(y.classes), y.ordered, constants
        self.class_prior = np.full(self.n_classes, np.nan) if class_prior is None else class_prior
        n_workers = 1 if y.anonymous else len(y.workers)
        self.records = np.zeros((n_workers, 2)) if records is None or y.anonymous else records
        self.groups = [] if y.anonymous else find_groups(y, known)
        self._read(y)
        # Where workers share their errors, experts who escape them look like copies.
        if self.dependence > 0.25 and any(group.may_be_experts for group in self.groups):
            self.groups = [group for group in self.groups if not group.may_be_experts]
            self._read(y)

    @property
    def dependence(self) -> float:
        return self.vote.dependence

    def fit(self, opinion: np.ndarray | None = None) -> Posterior:
        """`opinion` is what the features add to each item's log odds."""
        patterns, vote, constants = self.patterns, self.vote, self.constants
        if opinion is not None:  # opinions within half a nat teach the same of the workers
            patterns = Patterns.of(self.votes, self.n_classes, (2 * opinion).round())
        counts, sizes = vote.counts[self.patterns.of_item[patterns.example]], patterns.sizes
        # Cubed, so that slight dependence softens the probabilities before it moves any label.
        # Where none could show, it is as likely as not.
        seen = vote.dependence**3
        caution = max(seen + (1 - seen) * vote.thinness / 2, vote.one_sided, vote.weakness)
        pooling = caution * constants.vote_weight
        pooling += (1 - pooling) * vote.weakness / 2

        probas = softmax(vote.weight * counts + np.log(vote.shares))
        probas += max(vote.dependence, caution) * (normalised(counts + 1e-3) - probas)
        added = 0 if opinion is None else patterns.means(opinion)
        fixed = pooling * vote.weight * counts + batch_log_odds(patterns, probas) + added
        offsets, moved, n_iter = np.zeros(self.n_classes), np.inf, 0
        while moved > TOL and n_iter < MAX_ITER:
            workers = HierarchicalWorkers.fit(
                patterns, probas, self.records, ACCURACY_VOTES, ROW_VOTES
            )
            logits = (1 - pooling) * workers.log_evidence(patterns, probas, self.heard) + fixed
            logits += np.log(normalised(sizes @ probas + 1))
            shares = caution * self.anchor + (1 - caution) * normalised(sizes @ softmax(logits))
            offsets = matching_offsets(logits, sizes, self._with_prior(shares), offsets)
            last, probas = probas, softmax(logits + offsets)
            moved, n_iter = (sizes @ np.abs(probas - last)).sum() / sizes.sum(), n_iter + 1

        shares = normalised(sizes @ probas + 0.1)
        logits = np.where(sizes[:, None] > 0, logits + offsets - added, np.log(shares))
        logits, n_voices = logits[patterns.of_item], counts.sum(axis=1)[patterns.of_item]
        if opinion is not None:
            logits, n_voices = logits + opinion, n_voices + (opinion[:, 0] != 0)
        alike = likeness(patterns.tally(self.heard * 1.0).T @ patterns.by_cell(probas))
        n_votes = patterns.by_worker(patterns.by_cell(np.ones(len(sizes))))
        ranked = np.argsort(workers.accuracy)
        better = ranked[np.searchsorted(n_votes[ranked].cumsum(), BETTER * n_votes.sum())]
        error_rate = 1 - workers.accuracy[better]
        return Posterior(logits, shares, n_voices, alike, error_rate, n_iter, moved <= TOL)

    def probas(self, posterior: Posterior, guarded: bool = True) -> np.ndarray:
        """n votes that share their errors overstate their evidence by 1 + (√n - 1) softening.

        Unless `guarded`, the softening allows only for the dependence that was measured, and not
        for what thin votes or classes that look alike may hide.
        """
        least, added = self.constants.least_softening, self.constants.added_softening
        vote, n_voices = self.vote, posterior.n_voices[:, None]
        spare_voices = n_voices.clip(1) ** 0.5 - 1
        effect = 1 + spare_voices * added * vote.dependence**2
        if guarded:
            shared = 1 - (1 - vote.suspicion(posterior.error_rate)) * (1 - posterior.likeness)
            effect = 1 + spare_voices * (least + added * shared)[posterior.logits.argmax(axis=1)]
            if not self.records.any():  # then nothing vouches for a vote that meets no other
                effect = np.maximum(effect, 1 + vote.vagueness * (n_voices > 0))
        probas = softened(posterior.logits, posterior.shares, effect)
        if self.ordered:
            rated = self.vote.near_mean_rating()[self.patterns.of_item]
            probas = with_lapses(softmax(np.log(probas) / 2 + rated))
        if np.isnan(self.class_prior).all():
            return probas
        logits, sizes = np.log(probas), np.ones(len(probas))
        shares = self._with_prior(probas.mean(axis=0))
        return softmax(logits + matching_offsets(logits, sizes, shares, 0 * shares))

    def _read(self, y: Annotations) -> None:
        self.votes = discounted_votes(y, self.groups)
        if y.anonymous:  # the slots are pooled into one worker
            self.votes = sparse.csr_array(y.counts())
        self.patterns = Patterns.of(self.votes, self.n_classes)
        voices = np.ones(len(self.records))
        for group in self.groups:  # in the plain vote, a whole group has one voice
            voices[group.members] = 1 / (len(group.members) * group.worth(len(group.members)))
        voices = find_voices(self.patterns, voices, self.records)
        self.heard = (voices > 0) | ~is_constant(self.patterns)  # an adversary still informs
        self.vote = PlainVote.fit(self.patterns, voices)
        self.anchor = anchor_shares(self.vote, self.patterns, voices, self.constants.full_lean)

    def _with_prior(self, shares: np.ndarray) -> np.ndarray:
        """The classes that the user said nothing of divide what is left."""
        free = np.isnan(self.class_prior)
        left = (1 - np.nansum(self.class_prior)) / (shares[free].sum() + 1e-12)
        return normalised(np.where(free, shares * left, self.class_prior))


def batch_log_odds(patterns: Patterns, probas: np.ndarray) -> np.ndarray:
    """Patterns x classes: how the other items of an item's workers differ from the whole project.

    Teams get different batches, and without this a team would be blamed for its batch. It is
    taken once, from the plain vote: a batch of one class cannot tell its mix from its workers.
    """
    shares = normalised(patterns.sizes @ probas + 1)
    met = patterns.by_worker(patterns.by_cell(probas))
    weights = 1 / (met.sum(axis=1) - 1 + BATCH_ITEMS)[patterns.worker]
    mixes = patterns.votes @ ((met + BATCH_ITEMS * shares)[patterns.worker] * weights[:, None])
    mixes -= (patterns.votes.power(2) @ weights)[:, None] * probas
    return np.log(normalised(mixes.clip(1e-12)) / shares)
