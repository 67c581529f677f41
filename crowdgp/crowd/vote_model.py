"""Hierarchical Dawid-Skene, pooled with the plain vote and softened. See docs/model.md."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from crowdgp.compute.softmax import row_max, softmax
from crowdgp.crowd.class_prior import with_class_prior
from crowdgp.crowd.constants import DEFAULTS, Constants
from crowdgp.crowd.diagnostics import (
    batch_log_odds,
    error_correlation,
    label_predictability,
    pair_shares,
)
from crowdgp.crowd.hierarchy import HierarchicalWorkers
from crowdgp.votes.patterns import Patterns
from crowdgp.workers.confusions import normalised


@dataclass(frozen=True)
class VoteFit:
    """Arrays are items x classes. None of them holds an item's own known answer."""

    evidence: np.ndarray  # the log likelihood of each class, from the votes
    probas: np.ndarray  # before softening
    softened: np.ndarray  # log odds
    checked: np.ndarray  # for each item, whether anything beside one vote speaks of it
    shares: np.ndarray  # one for each class
    dependence: float
    unidentified: float  # how far the workers' errors are beyond what agreement can show
    n_iter: int
    converged: bool

    @property
    def targets(self) -> np.ndarray:
        """For a classifier: the probabilities from the votes, and not from its own odds."""
        return softmax(self.evidence + np.log(self.shares))


@dataclass(frozen=True)
class VoteModel:
    votes: sparse.csr_array  # items x (worker, label)
    earlier: np.ndarray  # each worker's earlier (right, wrong) votes
    class_prior: np.ndarray  # NaN where the user gave none
    gold: np.ndarray  # each item's class code, or -1
    constants: Constants = DEFAULTS

    @cached_property
    def patterns(self) -> Patterns:
        return Patterns.of(self.votes, len(self.class_prior), self.gold[:, None] + 1)

    @cached_property
    def strength(self) -> float:
        """The votes that the crowd counts for in each worker's matrix: more, if they are alike."""
        patterns = self.patterns
        shares = normalised(patterns.counts + 1e-9) * patterns.has_overlap[:, None]
        rows, sample = patterns.sample(patterns.has_overlap)

        def score(strength: float) -> float:
            workers = HierarchicalWorkers.fit(
                patterns, shares, self.earlier, strength, self.constants
            )
            return round(workers.log_predictive(sample, shares[rows]), 6)

        return max(
            self.constants.prior_votes * self.constants.strength_step ** np.arange(3), key=score
        )

    def fit(self, feature_odds: np.ndarray | None = None) -> VoteFit:
        """`feature_odds` is what a classifier adds to each item's log odds, out of fold."""
        constants = self.constants
        patterns = self.patterns
        if feature_odds is not None:  # odds within half a nat teach the same of the workers
            traits = patterns.of_item[:, None], (2 * feature_odds).round()
            patterns = Patterns.of(self.votes, patterns.n_classes, *traits)
        counts = patterns.weighted_counts(self._vote_weights())
        vote_shares = normalised(counts + 1e-9)
        prior = constants.prior_items * normalised(patterns.sizes @ vote_shares + 1)
        anchor = pair_shares(patterns, prior)
        batch = batch_log_odds(patterns, vote_shares, prior)

        gold = self.gold[patterns.example]
        features = np.zeros_like(counts) if feature_odds is None else patterns.means(feature_odds)
        # A vote says something of its worker only if something else speaks of its item.
        checked = patterns.has_overlap | (gold >= 0) | features.any(axis=1)
        prior_vote = self._log_odds(constants.prior_accuracy) * counts
        probas = vote_shares if feature_odds is None else softmax(prior_vote + features)
        probas = held_fixed(probas, gold)
        change, n_iter = np.inf, 0
        while change > constants.tolerance and n_iter < constants.max_iter:
            judging = probas * checked[:, None]
            workers = HierarchicalWorkers.fit(
                patterns, judging, self.earlier, self.strength, constants
            )
            evidence = workers.log_evidence(patterns, judging)
            shares = mixed(normalised(patterns.sizes @ probas + 1), anchor, constants.pair_weight)
            log_shares = np.log(with_class_prior(shares, self.class_prior))
            updated = held_fixed(softmax(evidence + log_shares + batch + features), gold)
            change = (patterns.sizes @ np.abs(updated - probas)).sum() / patterns.sizes.sum()
            probas = updated
            n_iter += 1

        correlation = error_correlation(patterns, probas, workers)
        dependence = correlation**2 / (correlation**2 + constants.half_correlation**2)
        unchecked = np.average(~checked, weights=patterns.sizes * patterns.n_votes)
        unidentified = float(max(label_predictability(patterns), unchecked) ** 2)
        plain_vote = self._log_odds(workers.crowd_accuracy) * counts
        evidence = mixed(evidence, plain_vote, constants.pooling * dependence) + batch
        evidence = mixed(evidence, prior_vote, unidentified)
        log_odds = evidence + (1 - unidentified) * log_shares + features

        probas = softmax(log_odds)
        if feature_odds is None:
            probas = mixed(probas, vote_shares, unidentified)
        shares = normalised(patterns.sizes @ held_fixed(probas, gold) + 1e-3)
        log_odds[patterns.sizes == 0] = np.log(shares)
        probas[patterns.sizes == 0] = shares

        items = patterns.of_item
        n_votes = patterns.n_votes[items]
        if feature_odds is None:
            log_odds = log_odds[items]
        else:  # each item gets its own odds again, which count as one more vote
            log_odds = (log_odds - features)[items] + feature_odds
            n_votes = n_votes + feature_odds.any(axis=1)
        return VoteFit(
            evidence=evidence[items],
            probas=probas[items] if feature_odds is None else softmax(log_odds),
            softened=self._softened(log_odds, n_votes, dependence),
            checked=checked[items],
            shares=shares,
            dependence=dependence,
            unidentified=unidentified,
            n_iter=n_iter,
            converged=change <= constants.tolerance,
        )

    def _vote_weights(self) -> np.ndarray:
        """Each worker's weight in the plain vote: 1, unless their earlier votes say otherwise."""
        prior_votes, prior_accuracy = self.constants.prior_votes, self.constants.prior_accuracy
        right = self.earlier[:, 0] + prior_votes * prior_accuracy
        accuracy = right / (self.earlier.sum(axis=1) + prior_votes)
        return self._log_odds(accuracy) / self._log_odds(prior_accuracy)

    def _log_odds(self, accuracy: float | np.ndarray) -> np.ndarray:
        """What a vote brings to its class, if errors fall evenly. It never counts against it."""
        return np.maximum(special.logit(accuracy) + np.log(len(self.class_prior) - 1), 1e-3)

    def _softened(self, log_odds: np.ndarray, n_votes: np.ndarray, dependence: float) -> np.ndarray:
        """Votes that share their errors overstate their evidence. No label changes."""
        constants = self.constants
        slope = constants.softening + constants.dependent_softening * dependence
        design_effect = 1 + slope * (np.sqrt(n_votes.clip(1)) - 1)
        gaps = log_odds - row_max(log_odds)
        return constants.tail * np.arcsinh(gaps / constants.tail) / design_effect[:, None]


def mixed(first: np.ndarray, second: np.ndarray, weight: float) -> np.ndarray:
    return (1 - weight) * first + weight * second


def held_fixed(probas: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A copy that is certain of the known answers. `known` has class codes, or -1."""
    rows = np.flatnonzero(known >= 0)
    probas = probas.copy()
    probas[rows] = 0
    probas[rows, known[rows]] = 1
    return probas
