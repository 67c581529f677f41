"""Confusion matrices, each shrunk toward the crowd's matrix C at its worker's own accuracy.

    a_w = (right_w + s a) / (n_w + s)
    M_wkl ∝ C_kl, times odds(a_w) / odds(a) where l = k
    p(l | k, w) = (n_wkl + s M_wkl) / (n_wk + s)

Counts are held only for the labels that a worker used, so memory follows the votes.
"""

from dataclasses import dataclass

import numpy as np

from crowdgp.crowd.constants import Constants
from crowdgp.votes.patterns import Block, Patterns
from crowdgp.workers.confusions import normalised, one_coin_confusions


@dataclass(frozen=True)
class HierarchicalWorkers:
    cells: np.ndarray  # worker * n_classes + label, ascending
    counts: np.ndarray  # n_wkl, as cells x true classes
    totals: np.ndarray  # n_wk, as workers x true classes
    right: np.ndarray  # the numerator of a_w
    n_votes: np.ndarray  # its denominator
    strength: np.ndarray  # s, and more for a worker with earlier votes
    crowd: np.ndarray  # C
    crowd_accuracy: float  # a

    @property
    def accuracy(self) -> np.ndarray:
        return self.right / self.n_votes

    def log_evidence(self, patterns: Patterns, probas: np.ndarray) -> np.ndarray:
        """The E-step: patterns x classes. `probas` are those that the workers were fitted to."""
        evidence = np.zeros_like(probas)
        for block in patterns.blocks:
            logs = block.weight * np.log(self._leave_one_out(patterns, block, probas))
            evidence[block.rows] = np.add.reduceat(logs, block.starts, axis=1).T
        return evidence

    def log_predictive(self, patterns: Patterns, probas: np.ndarray) -> float:
        """How well each vote is predicted from its item's other votes, which give the class."""
        total = 0.0
        for block in patterns.blocks:
            others = block.for_each_vote(patterns.counts) + 1 / patterns.n_classes
            label = patterns.label[block.cell]
            others[label, np.arange(len(label))] -= block.weight.clip(max=1)
            joint = others * self._leave_one_out(patterns, block, probas)
            chances = joint.sum(axis=0) / others.sum(axis=0)
            total += (block.for_each_vote(patterns.sizes) * block.weight) @ np.log(chances)
        return total

    def chances(self, worker: np.ndarray, label: np.ndarray) -> np.ndarray:
        """Pairs x true classes: p(l | k, w). Worker -1 is a new one, who is like the crowd."""
        wanted = worker * len(self.crowd) + label
        at = self.cells.searchsorted(wanted).clip(max=len(self.cells) - 1)
        counts = np.where(self.cells[at] == wanted, self.counts[at].T, 0)
        totals = np.where(worker >= 0, self.totals[worker].T, 0) + self.strength[worker]
        accuracy = np.append(self.accuracy, self.crowd_accuracy)[worker]
        return ((counts + self._prior(worker, label, accuracy)) / totals).T

    def recalls(self) -> np.ndarray:
        """Workers x classes: p(k | k, w)."""
        worker, label = np.divmod(self.cells, len(self.crowd))
        hits = np.zeros_like(self.totals)
        hits[worker, label] = self.counts[np.arange(len(label)), label]
        expected = np.outer(self._odds_ratio(self.accuracy), np.diag(self.crowd))
        expected /= expected + 1 - np.diag(self.crowd)
        strength = self.strength[:, None]
        return (hits + strength * expected) / (self.totals + strength)

    def _leave_one_out(self, patterns: Patterns, block: Block, probas: np.ndarray) -> np.ndarray:
        """p(l | k, w) from counts without the vote's own item, so no vote vouches for itself."""
        cell = block.cell.astype(np.intp)
        worker = patterns.worker[cell]
        label = patterns.label[cell]
        own = block.for_each_vote(probas) * block.weight
        right = self.right[worker] - own.take(_places(label))
        accuracy = right / (self.n_votes[worker] - own.sum(axis=0))
        counts = np.subtract(self.counts.take(cell, axis=0).T, own, order="C").clip(0)
        totals = np.subtract(self.totals.take(worker, axis=0).T, own, order="C")
        return (counts + self._prior(worker, label, accuracy)) / (totals + self.strength[worker])

    def _prior(self, worker: np.ndarray, label: np.ndarray, accuracy: np.ndarray) -> np.ndarray:
        """s M_wkl, as classes x votes, since NumPy is slow along a short last axis."""
        ratio = self._odds_ratio(accuracy)
        expected = self.crowd.take(label, axis=1)
        expected.ravel()[_places(label)] *= ratio
        expected /= 1 + np.outer(np.diag(self.crowd), ratio - 1)
        return self.strength[worker] * expected

    def _odds_ratio(self, accuracy: np.ndarray) -> np.ndarray:
        return accuracy / (1 - accuracy) * ((1 - self.crowd_accuracy) / self.crowd_accuracy)


def fit_workers(
    patterns: Patterns,
    probas: np.ndarray,
    earlier: np.ndarray,
    strength: float,
    constants: Constants,
) -> HierarchicalWorkers:
    """The M-step. `earlier` has each worker's earlier (right, wrong) votes."""
    n_classes = patterns.n_classes
    counts = patterns.by_cell(probas)
    totals = patterns.by_worker(counts)
    prior = one_coin_confusions([constants.prior_accuracy], n_classes)[0]
    pooled = patterns.by_label(counts).T
    crowd = normalised(pooled + constants.prior_votes * prior)
    crowd_right = np.trace(pooled) + constants.prior_votes * constants.prior_accuracy
    crowd_accuracy = float(crowd_right / (pooled.sum() + constants.prior_votes))
    right = patterns.by_worker(patterns.at_label(counts)) + earlier[:, 0]
    right += strength * crowd_accuracy
    n_votes = totals.sum(axis=1) + earlier.sum(axis=1) + strength
    own = strength + earlier.sum(axis=1) / n_classes
    cells = patterns.worker * n_classes + patterns.label
    return HierarchicalWorkers(cells, counts, totals, right, n_votes, own, crowd, crowd_accuracy)


def _places(label: np.ndarray) -> np.ndarray:
    """Where each vote's label is in a flattened classes x votes array. One index beats two."""
    return label * len(label) + np.arange(len(label))


def best_strength(patterns: Patterns, earlier: np.ndarray, constants: Constants) -> float:
    """The s under which votes are best predicted, eq. (2). It is large if workers are alike."""
    probas = normalised(patterns.counts + 1e-9) * patterns.has_overlap[:, None]
    rows, sample = patterns.sample(patterns.has_overlap)

    def score(strength: float) -> float:
        workers = fit_workers(patterns, probas, earlier, strength, constants)
        return round(workers.log_predictive(sample, probas[rows]), 6)

    return max(constants.prior_votes ** np.arange(1, 4), key=score)
