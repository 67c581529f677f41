"""One block of items: its votes, and what they say of its true labels.

Every item is judged by matrices from which its own votes are left out, so no vote can vouch
for itself. Arrays are classes x items here, since NumPy is slow along a short last axis.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from crowdgp.compute.rows import chunks
from crowdgp.workers.hierarchy import Hierarchy, agreeing, record

BATCH_CELLS = 100_000  # votes x classes; in smaller batches, threads queue for the GIL


@dataclass(frozen=True)
class Verdicts:
    probas: np.ndarray  # before tempering
    evidence: np.ndarray  # the log likelihood of each item's votes
    opinion: np.ndarray  # what the features add to the log shares, or zeros


class Ballots:
    """Votes and known answers: class codes, with -1 elsewhere. `speaks` is for each worker."""

    def __init__(self, speaks: np.ndarray, votes: sparse.csr_array, known: np.ndarray) -> None:
        self.votes, self.known, self.n_classes = votes, known, votes.shape[1] // len(speaks)
        self.item = np.repeat(np.arange(len(known)), np.diff(votes.indptr))
        self.cell, self.weight = votes.indices.astype(np.intp), votes.data
        self.worker, self.label = np.divmod(self.cell, self.n_classes)
        self.voices = np.bincount(self.item, self.weight * speaks[self.worker], len(known))
        self.informed = is_informed(votes, known)
        self.answered = np.flatnonzero(known >= 0)

    def pin(self, probas: np.ndarray) -> np.ndarray:
        """Hold the known answers fixed, in place."""
        probas[:, self.answered] = 0
        probas[self.known[self.answered], self.answered] = 1
        return probas


class Judge:
    """The workers' counts, laid out to be looked up vote by vote."""

    def __init__(self, counts: np.ndarray, hierarchy: Hierarchy) -> None:
        self._hierarchy, (self._right, self._total) = hierarchy, record(counts)
        self._rows = counts.sum(axis=2).T.copy()
        self._cells = counts.transpose(1, 0, 2).reshape(counts.shape[1], -1)

    def chances(self, ballots: Ballots, probas: np.ndarray, votes: Any) -> np.ndarray:
        """Classes x votes: a vote's probability with its own item left out."""
        worker, label, weight = ballots.worker[votes], ballots.label[votes], ballots.weight[votes]
        own = probas.take(ballots.item[votes], axis=1) * weight
        right, total = self._right[worker] - own.take(agreeing(label)), self._total[worker] - weight
        strength = self._hierarchy.row_strength
        counts = strength * self._hierarchy.chances(right, total, label)
        counts += np.maximum(self._cells.take(ballots.cell[votes], axis=1) - own, 0)
        return counts / (self._rows.take(worker, axis=1) - own + strength)

    def evidence(self, ballots: Ballots, probas: np.ndarray) -> np.ndarray:
        evidence = np.zeros_like(probas)
        for votes in chunks(len(ballots.item), max(2000, BATCH_CELLS // ballots.n_classes)):
            item = ballots.item[votes]
            starts = np.flatnonzero(np.diff(item, prepend=-1))
            terms = np.log(self.chances(ballots, probas, votes)) * ballots.weight[votes]
            evidence[:, item[starts]] += np.add.reduceat(terms, starts, axis=1)
        return evidence


def is_informed(votes: sparse.csr_array, known: np.ndarray) -> np.ndarray:
    """Whether each item has a vote or a known answer."""
    return (np.diff(votes.indptr) > 0) | (known >= 0)


def softmax(logits: np.ndarray) -> np.ndarray:
    return special.softmax(logits, axis=0)
