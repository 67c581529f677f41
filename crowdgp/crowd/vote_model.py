"""Hierarchical Dawid-Skene, pooled with the vote and softened. docs/model.md has the equations."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse, special

from crowdgp.compute.softmax import held_fixed, row_max, softmax
from crowdgp.crowd import diagnostics
from crowdgp.crowd.class_prior import matched_to_prior, with_class_prior
from crowdgp.crowd.constants import Constants
from crowdgp.crowd.hierarchy import best_strength, fit_workers
from crowdgp.votes import Annotations
from crowdgp.votes.patterns import Patterns
from crowdgp.workers.confusions import normalised
from crowdgp.workers.copies import Group, discounted_votes


@dataclass(frozen=True)
class VoteFit:
    """Arrays are items x classes. None of them holds an item's own known answer."""

    evidence: np.ndarray  # the log likelihood of each class, from the votes
    log_odds: np.ndarray  # with the class shares and the features
    probas: np.ndarray  # before softening
    n_votes: np.ndarray  # on each item; the features count as one
    checked: np.ndarray  # for each item, whether anything beside one vote speaks of it
    shares: np.ndarray  # one for each class
    dependence: float
    unidentified: float  # how far the workers' errors are beyond what agreement can show
    n_iter: int
    converged: bool
    feature_odds: np.ndarray | float = 0.0  # their part in `log_odds`

    def targets(self) -> np.ndarray:
        """A classifier's own odds stay out of its targets, where they would confirm its errors."""
        return softmax(self.evidence + np.log(self.shares))


@dataclass(frozen=True)
class VoteModel:
    y: Annotations
    groups: list[Group]  # of workers who copy each other
    earlier: np.ndarray  # each worker's earlier (right, wrong) votes
    class_prior: np.ndarray  # NaN where the user gave none
    gold: np.ndarray  # each item's class code, or -1
    constants: Constants

    @cached_property
    def votes(self) -> sparse.csr_array:
        return discounted_votes(self.y, self.groups)

    @cached_property
    def patterns(self) -> Patterns:
        return Patterns.of(self.votes, len(self.y.classes), self.gold[:, None] + 1)

    @cached_property
    def strength(self) -> float:
        return best_strength(self.patterns, self.earlier, self.constants)

    @cached_property
    def votes_alone(self) -> VoteFit:
        return self._fit(self.patterns, np.zeros(self.patterns.counts.shape), dependence=None)

    def with_features(self, log_odds: np.ndarray) -> VoteFit:
        """`log_odds` is what a classifier adds to each item's, out of fold."""
        # Odds within half a nat teach the same of the workers, so they share a pattern.
        traits = self.patterns.of_item[:, None], (2 * log_odds).round()
        patterns = Patterns.of(self.votes, len(self.y.classes), *traits)
        shared = patterns.means(log_odds)
        fit = self._fit(patterns, shared, self.votes_alone.dependence)
        own = fit.log_odds - shared[patterns.of_item] + log_odds
        n_votes = np.where(log_odds.any(axis=1), fit.n_votes + 1, fit.n_votes)
        fit = replace(fit, n_votes=n_votes, feature_odds=log_odds)
        return replace(fit, log_odds=own, probas=softmax(own))

    def softened(self, fit: VoteFit) -> np.ndarray:
        """Probabilities for votes that share their errors, eqs. (7) and (8)."""
        constants = self.constants
        slope = constants.softening + constants.dependent_softening * fit.dependence
        design_effect = 1 + slope * (np.sqrt(fit.n_votes.clip(1)) - 1)
        gaps = fit.log_odds - row_max(fit.log_odds)
        soft = softmax(constants.tail * np.arcsinh(gaps / constants.tail) / design_effect[:, None])
        log_counts = np.log(self.patterns.counts + 0.5 / self.patterns.n_classes)
        plain = softmax(log_counts[self.patterns.of_item] + fit.feature_odds)
        return mixed(soft, plain, constants.vote_weight)

    def _fit(self, patterns: Patterns, added: np.ndarray, dependence: float | None) -> VoteFit:
        """EM, pooled with the votes. The features' log odds are `added` to each pattern's."""
        constants = self.constants
        gold = self.gold[patterns.example]
        probas = self._vote_shares(patterns)
        prior_items = constants.prior_items * normalised(patterns.sizes @ probas + 1)
        pair_shares = diagnostics.pair_shares(patterns, prior_items)
        batch = diagnostics.batch_log_odds(patterns, constants.prior_items)
        # A vote says something of its worker only if something else speaks of its item.
        checked = patterns.has_overlap | (gold >= 0) | added.any(axis=1)
        if added.any():
            probas = softmax(self._prior_vote(patterns) + added)
        probas = held_fixed(probas, gold)

        change, n_iter = np.inf, 0
        while change > constants.tolerance and n_iter < constants.max_iter:
            counted = probas * checked[:, None]
            workers = fit_workers(patterns, counted, self.earlier, self.strength, constants)
            evidence = workers.log_evidence(patterns, counted)
            shares = normalised(patterns.sizes @ probas + 1)
            shares = mixed(shares, pair_shares, constants.pair_weight)
            log_shares = np.log(with_class_prior(shares, self.class_prior))
            updated = held_fixed(softmax(evidence + log_shares + batch + added), gold)  # eq. (3)
            change = (patterns.sizes @ np.abs(updated - probas)).sum() / patterns.sizes.sum()
            probas = updated
            n_iter += 1
        del counted, updated  # or they would raise the peak memory below

        if dependence is None:  # eq. (4)
            correlation = diagnostics.error_correlation(patterns, probas, workers.recalls())
            dependence = correlation**2 / (correlation**2 + constants.half_correlation**2)
        accuracy = (workers.accuracy + workers.crowd_accuracy) / 2
        pooling = constants.pooling * dependence
        evidence = mixed(evidence, self._vote(patterns, accuracy), pooling) + batch  # eq. (5)
        unchecked = np.average(~checked, weights=patterns.sizes * patterns.n_votes)
        unidentified = float(max(diagnostics.label_predictability(patterns), unchecked) ** 2)
        evidence = mixed(evidence, self._prior_vote(patterns), unidentified)  # eq. (6)
        log_odds = evidence + (1 - unidentified) * log_shares + added

        # What the prior accuracy doubts is no reason to even out the class shares.
        probas = mixed(softmax(log_odds), self._vote_shares(patterns), unidentified)
        shares = normalised(patterns.sizes @ held_fixed(probas, gold) + 1e-3)
        if not np.isnan(self.class_prior).all():  # a classifier learns from the evidence
            shares = with_class_prior(shares, self.class_prior)
            targets = softmax(evidence + log_shares)
            targets = matched_to_prior(targets, self.class_prior, patterns.sizes)
            evidence = np.log(targets.clip(1e-300) / shares)
        unvoted = patterns.sizes == 0
        log_odds[unvoted] = np.log(shares) + added[unvoted]
        probas[unvoted] = shares
        at = patterns.of_item
        by_item = evidence[at], log_odds[at], probas[at], patterns.n_votes[at], checked[at]
        converged = change <= constants.tolerance
        return VoteFit(*by_item, shares, dependence, unidentified, n_iter, converged)

    def _vote_shares(self, patterns: Patterns) -> np.ndarray:
        return normalised(self._prior_vote(patterns) + 1e-9)

    def _prior_vote(self, patterns: Patterns) -> np.ndarray:
        """The vote of workers about whom only their earlier votes are known."""
        prior_votes = self.constants.prior_votes
        right = self.earlier[:, 0] + prior_votes * self.constants.prior_accuracy
        return self._vote(patterns, right / (self.earlier.sum(axis=1) + prior_votes))

    def _vote(self, patterns: Patterns, accuracy: np.ndarray) -> np.ndarray:
        """The log odds from workers whose errors fall evenly. No vote counts against its label."""
        weights = special.logit(accuracy) + np.log(patterns.n_classes - 1)
        return patterns.weighted_counts(weights.clip(1e-3))


def mixed(first: np.ndarray, second: np.ndarray, weight: float) -> np.ndarray:
    return (1 - weight) * first + weight * second
