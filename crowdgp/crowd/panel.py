"""Fitting the workers and the true labels in turn, as sums over blocks of items."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from tqdm import tqdm

from crowdgp.compute.rows import Blocks, Rows
from crowdgp.compute.sums import Sums
from crowdgp.crowd.ballots import Ballots, Judge, Verdicts, is_informed, softmax
from crowdgp.votes.annotations import Annotations
from crowdgp.workers.confusions import confusion_counts, log_evidence, normalised
from crowdgp.workers.hierarchy import Hierarchy

CONSTANT_VOTES = 30
SHARE_ITEMS = 100  # items for each class by which the class shares lean toward the vote shares
TOL = 2e-4  # the mean movement of an item's probabilities


@dataclass(frozen=True)
class Beliefs:
    """A fit of the workers and the true labels."""

    verdicts: Blocks
    counts: np.ndarray  # of the votes, without the pseudo-counts
    class_totals: np.ndarray
    log_shares: np.ndarray  # classes x 1
    hierarchy: Hierarchy
    has_opinion: bool = False
    n_iter: int = 0
    converged: bool = False


class Panel:
    """Votes, known answers (class codes, -1 elsewhere) and pseudo-counts for each worker."""

    def __init__(
        self,
        rows: Rows,
        y: Annotations,
        votes: sparse.csr_array,
        known: np.ndarray,
        pseudo_counts: np.ndarray,
    ) -> None:
        self.rows, self.votes, self.pseudo_counts = rows, votes, pseudo_counts
        self.n_classes, self.has_answers = len(y.classes), bool((known >= 0).any())
        self.informed = is_informed(votes, known)
        # Someone who always gives the same answer adds no evidence, so must not dilute the rest.
        speaks = ~(y.is_constant() & (y.labels_per_worker() >= CONSTANT_VOTES))
        self.ballots = rows.apply(partial(Ballots, speaks), rows.place(votes), rows.place(known))
        self._known_counts, self._n_overlaps = rows.add_up(_checks, self.ballots)

    def start(self) -> Beliefs:
        """A weighted vote, in which workers differ only by their priors and the known answers."""
        hierarchy = Hierarchy.prior(self.n_classes)
        log_confusions = np.log(hierarchy.expected(self._known_counts + self.pseudo_counts))
        sums, verdicts = self.rows.sweep(partial(_first_verdicts, log_confusions), self.ballots)
        return Beliefs(verdicts, sums[0], sums[1], np.zeros((self.n_classes, 1)), hierarchy)

    def settle(self, beliefs: Beliefs, max_iter: int, progress: bool = False) -> Beliefs:
        """Alternate between the workers and the labels until the labels stop moving."""
        # With nothing to check a vote against, further iterations would only drift.
        unchecked = not (self._n_overlaps or beliefs.has_opinion or self.has_answers)
        for iteration in tqdm(
            range(max_iter), "Workers", disable=not progress, delay=5, leave=False
        ):
            hierarchy = beliefs.hierarchy.refitted(beliefs.counts, iteration % 5 == 0)
            lean = SHARE_ITEMS * self.n_classes * _vote_shares(beliefs.counts)
            log_shares = np.log(normalised(beliefs.class_totals + lean))[:, None]
            beliefs = replace(beliefs, hierarchy=hierarchy, log_shares=log_shares)
            step = partial(_next_verdicts, self.judge(beliefs), log_shares)
            (counts, totals, moved), verdicts = self.rows.sweep(
                step, self.ballots, beliefs.verdicts
            )
            beliefs = replace(
                beliefs,
                verdicts=verdicts,
                counts=counts,
                class_totals=totals,
                n_iter=iteration + 1,
                converged=bool(moved / totals.sum() < TOL or unchecked),
            )
            if beliefs.converged:
                break
        return beliefs

    def judge(self, beliefs: Beliefs) -> Judge:
        return Judge(beliefs.counts + self.pseudo_counts, beliefs.hierarchy)

    def advised(
        self, beliefs: Beliefs, link: Callable, scores: Blocks, only_unvoted: bool = False
    ) -> Beliefs:
        """The same beliefs, with the features' opinion from items x classes scores."""
        verdicts = self.apply(partial(_with_opinion, link, only_unvoted), beliefs, scores)
        return replace(beliefs, verdicts=verdicts, has_opinion=True)

    def apply(self, function: Callable[..., Any], beliefs: Beliefs, *columns: Blocks) -> Blocks:
        """`function` of each block's ballots and verdicts."""
        return self.rows.apply(function, self.ballots, beliefs.verdicts, *columns)

    def add_up(self, function: Callable[..., Sums], beliefs: Beliefs, *columns: Blocks) -> Sums:
        return self.rows.add_up(function, self.ballots, beliefs.verdicts, *columns)


def _checks(ballots: Ballots) -> Sums:
    """The counts on the known answers, and how many items have two voices."""
    answers = ballots.pin(np.zeros((ballots.n_classes, len(ballots.known))))
    return confusion_counts(ballots.votes, answers.T), (ballots.voices >= 1.5).sum()


def _totals(ballots: Ballots, probas: np.ndarray) -> Sums:
    return confusion_counts(ballots.votes, probas.T), probas @ ballots.informed


def _first_verdicts(log_confusions: np.ndarray, ballots: Ballots) -> tuple[Sums, Verdicts]:
    evidence = log_evidence(ballots.votes, log_confusions).T.copy()
    probas = ballots.pin(softmax(evidence))
    return _totals(ballots, probas), Verdicts(probas, evidence, np.zeros_like(evidence))


def _next_verdicts(
    judge: Judge, log_shares: np.ndarray, ballots: Ballots, last: Verdicts
) -> tuple[Sums, Verdicts]:
    evidence = judge.evidence(ballots, last.probas)
    probas = ballots.pin(softmax(evidence + log_shares + last.opinion))
    moved = np.abs(probas - last.probas).sum()
    return (*_totals(ballots, probas), moved), Verdicts(probas, evidence, last.opinion)


def _with_opinion(
    link: Callable, only_unvoted: bool, ballots: Ballots, verdicts: Verdicts, scores: np.ndarray
) -> Verdicts:
    opinion = link(scores.T.copy())
    return replace(verdicts, opinion=opinion * ~ballots.informed if only_unvoted else opinion)


def _vote_shares(counts: np.ndarray) -> np.ndarray:
    """How often each label is given, by workers whose answers depend on the class."""
    given, met = counts.sum(axis=1), counts.sum(axis=2)
    total = np.maximum(given.sum(axis=1), 1e-12)
    beyond_chance = (np.einsum("wkk->w", counts) - (given * met).sum(axis=1) / total) / total
    return normalised(np.maximum(beyond_chance, 0) @ given + 1)
