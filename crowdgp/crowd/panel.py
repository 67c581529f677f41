"""The workers: confusion matrices shrunk toward each one's accuracy and the crowd's pattern.

Every item is judged by matrices from which its own votes are left out, so no vote can vouch
for itself. Arrays are classes x items here, since NumPy is slow along a short last axis.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse, special
from tqdm import tqdm

from crowdgp.annotations import Annotations
from crowdgp.annotators import (
    confusion_counts,
    log_beta,
    log_evidence,
    normalised,
    one_coin_confusions,
)
from crowdgp.rows import chunks

PRIOR_ACCURACY = 0.75  # of a crowd about which nothing is known; what keeps classes from flipping
CONSTANT_VOTES = 30
POOL_VOTES = 20  # the most that one worker counts for in the crowd's pattern
SHARE_ITEMS = 100  # items for each class by which the class shares lean toward the vote shares
STRENGTHS = 2.0 ** np.arange(0, 9, 0.5)
STRENGTH_CELLS = 50_000
BATCH_CELLS = 16_000  # votes x classes that stay in the processor's cache
TOL = 2e-4  # the mean movement of an item's probabilities


@dataclass(frozen=True)
class Hierarchy:
    """The crowd's confusion matrix, and the votes that each level of shrinkage is worth."""

    crowd: np.ndarray
    accuracy: float
    accuracy_strength: float = 5.0
    row_strength: float = 10.0

    def odds_ratio(self, right: np.ndarray, total: np.ndarray) -> np.ndarray:
        """A worker's shrunken odds of being right, over the crowd's."""
        odds = (right + self.accuracy_strength * self.accuracy) / (
            total - right + self.accuracy_strength * (1 - self.accuracy)
        )
        return odds * (1 - self.accuracy) / self.accuracy

    def expected(self, counts: np.ndarray) -> np.ndarray:
        """Each worker's prior mean: the crowd's matrix, with the diagonal scaled by that ratio."""
        ratio = self.odds_ratio(np.einsum("wkk->w", counts), counts.sum(axis=(1, 2)))
        return normalised(self.crowd * np.where(np.eye(len(self.crowd)), ratio[:, None, None], 1))


@dataclass(frozen=True)
class Beliefs:
    """A fit of the workers and the true labels."""

    probas: np.ndarray  # before tempering
    log_shares: np.ndarray  # classes x 1
    evidence: np.ndarray  # the log likelihood of each item's votes
    opinion: np.ndarray  # what the features add to the log shares, or zeros
    counts: np.ndarray
    hierarchy: Hierarchy
    n_iter: int = 0
    converged: bool = False


class Panel:
    """Votes, known answers (class codes, -1 elsewhere) and pseudo-counts for each worker."""

    def __init__(
        self, y: Annotations, votes: sparse.csr_array, known: np.ndarray, pseudo_counts: np.ndarray
    ) -> None:
        self.votes, self.known, self.pseudo_counts = votes, known, pseudo_counts
        self.n_classes = len(y.classes)
        self.item = np.repeat(np.arange(len(y)), np.diff(votes.indptr))
        self.cell, self.weight = votes.indices.astype(np.intp), votes.data
        self.worker, self.label = np.divmod(self.cell, self.n_classes)
        # Someone who always gives the same answer adds no evidence, so must not dilute the rest.
        speaks = ~(y.is_constant() & (y.labels_per_worker() >= CONSTANT_VOTES))
        self.voices = np.bincount(self.item, self.weight * speaks[self.worker], len(y))
        self.informed = (np.diff(votes.indptr) > 0) | (known >= 0)
        self._is_known = np.flatnonzero(known >= 0)
        self._prior = one_coin_confusions([PRIOR_ACCURACY], self.n_classes)[0]

    def start(self) -> Beliefs:
        """A weighted vote, in which workers differ only by their priors and the known answers."""
        nothing = np.zeros((self.n_classes, len(self.known)))
        counts = self._counts(self.pin(nothing.copy())) + self.pseudo_counts
        hierarchy = Hierarchy(self._prior, PRIOR_ACCURACY)
        evidence = log_evidence(self.votes, np.log(hierarchy.expected(counts))).T.copy()
        log_shares = np.zeros((self.n_classes, 1))
        return Beliefs(
            self.pin(softmax(evidence)), log_shares, evidence, nothing, counts, hierarchy
        )

    def settle(self, beliefs: Beliefs, max_iter: int, progress: bool = False) -> Beliefs:
        """Alternate between the workers and the labels until the labels stop moving."""
        # With nothing to check a vote against, further iterations would only drift.
        unchecked = self.voices.max() < 1.5 and not (beliefs.opinion.any() or len(self._is_known))
        for iteration in tqdm(
            range(max_iter), "Workers", disable=not progress, delay=5, leave=False
        ):
            counts = self._counts(beliefs.probas)
            hierarchy = self._pool(counts, beliefs.hierarchy, with_strengths=iteration % 5 == 0)
            totals = beliefs.probas @ self.informed + SHARE_ITEMS * self.n_classes * _vote_shares(
                counts
            )
            before = replace(beliefs, counts=counts + self.pseudo_counts, hierarchy=hierarchy)
            evidence = self._evidence(before)
            log_shares = np.log(normalised(totals))[:, None]
            probas = self.pin(softmax(evidence + log_shares + beliefs.opinion))
            change = np.abs(probas - beliefs.probas).sum() / self.informed.sum()
            beliefs = replace(
                before,
                probas=probas,
                log_shares=log_shares,
                evidence=evidence,
                n_iter=iteration + 1,
                converged=bool(change < TOL or unchecked),
            )
            if beliefs.converged:
                break
        return beliefs

    def chances(self, beliefs: Beliefs, batches: Sequence[Any]) -> Iterator[np.ndarray]:
        """Classes x votes, for each batch: a vote's probability with its own item left out."""
        counts, hierarchy = beliefs.counts, beliefs.hierarchy
        right, rows = np.einsum("wkk->w", counts), counts.sum(axis=2).T.copy()
        total, cells = rows.sum(axis=0), counts.transpose(1, 0, 2).reshape(self.n_classes, -1)
        recalls = np.diag(hierarchy.crowd)[:, None]
        for votes in batches:
            worker, label, weight = self.worker[votes], self.label[votes], self.weight[votes]
            own = beliefs.probas.take(self.item[votes], axis=1) * weight
            agreeing = label * len(label) + np.arange(len(label))  # flat positions of [label, vote]
            ratio = hierarchy.odds_ratio(right[worker] - own.take(agreeing), total[worker] - weight)
            expected = (hierarchy.row_strength * hierarchy.crowd).take(label, axis=1)
            expected.ravel()[agreeing] *= ratio
            expected /= 1 + (ratio - 1) * recalls
            expected += np.maximum(cells.take(self.cell[votes], axis=1) - own, 0)
            yield expected / (rows.take(worker, axis=1) - own + hierarchy.row_strength)

    def pin(self, probas: np.ndarray) -> np.ndarray:
        """Hold the known answers fixed, in place."""
        probas[:, self._is_known] = 0
        probas[self.known[self._is_known], self._is_known] = 1
        return probas

    def _evidence(self, beliefs: Beliefs) -> np.ndarray:
        evidence = np.zeros_like(beliefs.probas)
        batches = chunks(len(self.item), max(2000, BATCH_CELLS // self.n_classes))
        for votes, chances in zip(batches, self.chances(beliefs, batches), strict=True):
            item = self.item[votes]
            starts = np.flatnonzero(np.diff(item, prepend=-1))
            evidence[:, item[starts]] += np.add.reduceat(
                np.log(chances) * self.weight[votes], starts, axis=1
            )
        return evidence

    def _counts(self, probas: np.ndarray) -> np.ndarray:
        return confusion_counts(self.votes, probas.T)

    def _pool(self, counts: np.ndarray, previous: Hierarchy, with_strengths: bool) -> Hierarchy:
        right, total = np.einsum("wkk->w", counts), counts.sum(axis=(1, 2))
        pooled = np.einsum("w,wkl->kl", 1 / (1 + total / POOL_VOTES), counts) + 2 * self._prior
        accuracy = float(np.trace(pooled) / pooled.sum())
        even = one_coin_confusions([accuracy], self.n_classes)[0]
        hierarchy = replace(
            previous, crowd=normalised(pooled + self.n_classes * even), accuracy=accuracy
        )
        if not with_strengths:
            return hierarchy
        outcomes, chances = (
            np.column_stack([right, total - right]),
            np.array([accuracy, 1 - accuracy]),
        )
        hierarchy = replace(hierarchy, accuracy_strength=_strength(outcomes, chances, typical=5))
        # The busiest workers say nearly all there is to say about how far rows stray.
        busiest = counts[np.argsort(-total)[: max(20, STRENGTH_CELLS // self.n_classes**2)]]
        return replace(
            hierarchy, row_strength=_strength(busiest, hierarchy.expected(busiest), typical=10)
        )


def softmax(logits: np.ndarray) -> np.ndarray:
    return special.softmax(logits, axis=0)


def _vote_shares(counts: np.ndarray) -> np.ndarray:
    """How often each label is given, by workers whose answers depend on the class."""
    given, met = counts.sum(axis=1), counts.sum(axis=2)
    total = np.maximum(given.sum(axis=1), 1e-12)
    beyond_chance = (np.einsum("wkk->w", counts) - (given * met).sum(axis=1) / total) / total
    return normalised(np.maximum(beyond_chance, 0) @ given + 1)


def _strength(counts: np.ndarray, mean: np.ndarray, typical: float) -> float:
    """The posterior geometric mean of a Dirichlet's concentration, under a log-normal prior."""
    log_posterior = [
        log_beta(counts + strength * mean)
        - log_beta(np.broadcast_to(strength * mean, counts.shape))
        for strength in STRENGTHS
    ] - np.log(STRENGTHS / typical) ** 2 / 2
    return float(np.exp(special.softmax(log_posterior) @ np.log(STRENGTHS)))
