"""The workers: confusion matrices shrunk toward each one's accuracy and the crowd's pattern.

Every item is judged by matrices from which its own votes are left out, so no vote can vouch
for itself. Arrays are classes x items here, since NumPy is slow along a short last axis.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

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

PRIOR_ACCURACY = 0.75  # of a crowd about which nothing is known; what keeps classes from flipping
POOL_VOTES = 20  # the most that one worker counts for in the crowd's pattern
SHARE_ITEMS = 100  # items for each class by which the class shares lean toward the vote shares
STRENGTHS = 2.0 ** np.arange(0, 9, 0.5)
STRENGTH_CELLS = 50_000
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
        self.voices = np.bincount(self.item, self.weight, len(y))
        self.informed = (self.voices > 0) | (known >= 0)
        self.vote_shares = normalised(np.bincount(self.label, self.weight, self.n_classes) + 1)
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
        for iteration in tqdm(
            range(max_iter), "Workers", disable=not progress, delay=5, leave=False
        ):
            counts = self._counts(beliefs.probas)
            hierarchy = self._pool(counts, beliefs.hierarchy, with_strengths=iteration % 5 == 0)
            totals = (
                beliefs.probas @ self.informed + SHARE_ITEMS * self.n_classes * self.vote_shares
            )
            before = replace(beliefs, counts=counts + self.pseudo_counts, hierarchy=hierarchy)
            evidence = np.array(
                [
                    np.bincount(self.item, self.weight * np.log(chances), len(self.known))
                    for chances in self.chances(before)
                ]
            )
            log_shares = np.log(normalised(totals))[:, None]
            probas = self.pin(softmax(evidence + log_shares + beliefs.opinion))
            change = np.abs(probas - beliefs.probas).sum() / self.informed.sum()
            beliefs = replace(
                before,
                probas=probas,
                log_shares=log_shares,
                evidence=evidence,
                n_iter=iteration + 1,
                converged=bool(change < TOL),
            )
            if beliefs.converged:
                break
        return beliefs

    def chances(
        self, beliefs: Beliefs, votes: np.ndarray | slice = slice(None)
    ) -> Iterator[np.ndarray]:
        """For each true class in turn, each vote's probability with its own item left out."""
        counts, hierarchy = beliefs.counts, beliefs.hierarchy
        item, worker, label = self.item[votes], self.worker[votes], self.label[votes]
        cell, weight = self.cell[votes], self.weight[votes]
        own = weight * beliefs.probas[label, item]
        right, total = np.einsum("wkk->w", counts), counts.sum(axis=(1, 2))
        excess = hierarchy.odds_ratio(right[worker] - own, total[worker] - weight) - 1
        for k, crowd in enumerate(hierarchy.crowd):
            own = weight * beliefs.probas[k][item]
            expected = crowd[label] * (1 + excess * (label == k)) / (1 + excess * crowd[k])
            seen = np.maximum(counts[:, k].ravel()[cell] - own, 0)
            row = np.maximum(counts[:, k].sum(axis=1)[worker] - own, 0)
            yield (seen + hierarchy.row_strength * expected) / (row + hierarchy.row_strength)

    def pin(self, probas: np.ndarray) -> np.ndarray:
        """Hold the known answers fixed, in place."""
        probas[:, self._is_known] = 0
        probas[self.known[self._is_known], self._is_known] = 1
        return probas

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


def _strength(counts: np.ndarray, mean: np.ndarray, typical: float) -> float:
    """The posterior geometric mean of a Dirichlet's concentration, under a log-normal prior."""
    log_posterior = [
        log_beta(counts + strength * mean)
        - log_beta(np.broadcast_to(strength * mean, counts.shape))
        for strength in STRENGTHS
    ] - np.log(STRENGTHS / typical) ** 2 / 2
    return float(np.exp(special.softmax(log_posterior) @ np.log(STRENGTHS)))
