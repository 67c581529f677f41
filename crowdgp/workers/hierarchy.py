"""Confusion matrices shrunk toward each worker's accuracy, and that toward the crowd's.

    a_w = (right_w + s₁ a) / (n_w + s₁)
    p(l | k, w) = (n_wkl + s₂ M_wkl) / (n_wk + s₂),  M_wkl = a_w if l = k, else (1 - a_w) E_kl

E is the crowd's pattern of errors. Counts are held only for the labels that a worker used.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import sparse, special

from crowdgp.compute.rows import chunks
from crowdgp.votes.patterns import Patterns
from crowdgp.workers.confusions import normalised

PRIOR_ACCURACY = 0.75  # of a crowd about which nothing is known
POOL_VOTES = 20  # the most that one worker counts for in E
BLOCK_CELLS = 100_000  # votes x classes

Count = TypeVar("Count", float, np.ndarray)


@dataclass(frozen=True)
class HierarchicalWorkers:
    cells: np.ndarray  # worker * n_classes + label, ascending
    counts: np.ndarray  # cells x true classes: n_wkl
    met: np.ndarray  # workers x true classes: n_wk
    right: np.ndarray  # for each worker, with the priors: the numerator of a_w
    total: np.ndarray  # and its denominator
    row_votes: np.ndarray  # s₂, and more for a worker with a record
    errors: np.ndarray  # E, with a zero diagonal

    @classmethod
    def fit(
        cls,
        patterns: Patterns,
        probas: np.ndarray,
        records: np.ndarray,
        accuracy_votes: float,
        row_votes: float,
    ) -> "HierarchicalWorkers":
        """The M-step, with strengths s₁ and s₂. `records` has earlier (right, wrong) votes."""
        n_classes, counts = patterns.n_classes, patterns.by_cell(probas)
        met, right = patterns.by_worker(counts), patterns.by_worker(patterns.at_label(counts))
        total = met.sum(axis=1)
        pooled = patterns.tally(POOL_VOTES / (POOL_VOTES + total)).T @ counts
        return cls(
            patterns.worker * n_classes + patterns.label,
            counts,
            met,
            right + records[:, 0] + accuracy_votes * crowd_accuracy(right.sum(), total.sum()),
            total + records.sum(axis=1) + accuracy_votes,
            row_votes + records.sum(axis=1) / n_classes,
            normalised((pooled.T + 2 / n_classes) * (1 - np.eye(n_classes))),
        )

    def log_evidence(self, patterns: Patterns, probas: np.ndarray, heard: np.ndarray) -> np.ndarray:
        """Patterns x classes, from the workers who are `heard`. An item is left out of the counts
        that judge it, so that no vote vouches for itself."""
        evidence = np.empty_like(probas)
        size = max(1, BLOCK_CELLS * len(probas) // (patterns.votes.nnz * patterns.n_classes))
        for rows in chunks(len(probas), size):
            votes = patterns.votes[rows]
            cell, weight, each = votes.indices, votes.data, np.arange(votes.nnz)
            worker, label = patterns.worker[cell], patterns.label[cell]
            own = np.repeat(probas[rows], np.diff(votes.indptr), axis=0) * weight[:, None]
            accuracy = (self.right[worker] - own[each, label]) / (self.total[worker] - weight)
            counts = np.maximum(self.counts.take(cell, axis=0) - own, 0)
            met = np.maximum(self.met.take(worker, axis=0) - own, 0)
            entries = weight * heard[worker], each, votes.indptr
            add_up = sparse.csr_array(entries, (votes.shape[0], votes.nnz))
            evidence[rows] = add_up @ np.log(self._shrunk(worker, label, accuracy, counts, met))
        return evidence

    def chances(self, worker: np.ndarray, label: np.ndarray) -> np.ndarray:
        """Pairs x true classes: p(l | k, w). Worker -1 is a stranger, who is like the crowd."""
        wanted = worker * len(self.errors) + label
        at = self.cells.searchsorted(wanted).clip(max=len(self.cells) - 1)
        counts = self.counts[at] * (self.cells[at] == wanted)[:, None]
        accuracy = np.append(self.accuracy, self.right.sum() / self.total.sum())[worker]
        met = self.met[worker] * (worker >= 0)[:, None]
        return self._shrunk(worker, label, accuracy, counts, met)

    def confusions(self) -> np.ndarray:
        """Every [worker, true class, given label], which can be far larger than the votes."""
        workers, n_classes = np.arange(len(self.met)), len(self.errors)
        table = np.empty((len(workers), n_classes, n_classes))
        for label in range(n_classes):
            table[:, :, label] = self.chances(workers, np.full_like(workers, label))
        return table

    @property
    def accuracy(self) -> np.ndarray:
        return self.right / self.total

    def _shrunk(
        self,
        worker: np.ndarray,
        label: np.ndarray,
        accuracy: np.ndarray,
        counts: np.ndarray,
        met: np.ndarray,
    ) -> np.ndarray:
        strength = self.row_votes[worker]
        expected = self.errors.T[label] * (strength * (1 - accuracy))[:, None]
        expected[np.arange(len(label)), label] = strength * accuracy
        return (counts + expected) / (met + strength[:, None])


def crowd_accuracy(right: Count, total: Count) -> Count:
    return (right + 2 * PRIOR_ACCURACY) / (total + 2)


def vote_log_odds(accuracy: float | np.ndarray, n_classes: int) -> np.ndarray:
    """What a vote brings to its class over each other one, if errors fall evenly."""
    return special.logit(accuracy) + np.log(n_classes - 1)
