"""Finding workers who copy each other, and counting their votes for what they are worth.

Two honest workers agree because both follow the truth, and so does everyone else. If a and b
are independent given the class, cov(a, b) = cov(a, c) cov(b, d) / cov(c, d) for any outsiders c
and d. Copies agree far more than that. The test needs no fitted labels, which copies corrupt.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from crowdgp.votes import Annotations

MIN_OVERLAP = 30  # items that two workers share
MIN_VALUES = 10  # different scores
MIN_KAPPA = 0.5
MIN_DEPENDENCE = 0.5
IDENTICAL_KAPPA = 0.97  # closer than independent experts come
MAX_WORKERS = 1000  # the busiest
MAX_OUTSIDERS = 40


@dataclass(frozen=True)
class Group:
    members: np.ndarray
    dependence: float  # 0 for independent workers, 1 for exact copies
    may_be_experts: bool  # outsiders agree with them more than with each other

    def worth(self, present: np.ndarray | int) -> np.ndarray:
        """What each vote counts for where this many members voted: one over the design effect."""
        return 1 / (1 + np.maximum(present - 1, 0) * self.dependence)


def find_groups(y: Annotations, known: np.ndarray | None = None) -> list[Group]:
    """Test ever looser clusters of agreeing workers against the workers outside them.

    `known` has each item's class code or -1. Workers who do not err together there are cleared.
    """
    busy = _busiest(y)
    if len(busy) < 4:
        return []
    pairs = _Agreement(_said(y.matrix, len(y.classes), busy))
    merges = hierarchy.linkage(squareform(1 - pairs.kappa, checks=False).clip(0), "complete")
    clusters = list(np.arange(len(busy))[:, None])
    groups: list[Group] = []
    for left, right, distance, _ in merges:
        kappa = 1 - distance
        if kappa < MIN_KAPPA:
            break
        sides = clusters[int(left)], clusters[int(right)]
        clusters.append(np.concatenate(sides))
        cautious, best, leading = pairs.dependence(*sides, ceiling=kappa)
        if cautious >= MIN_DEPENDENCE:
            members = np.sort(busy[clusters[-1]])
            groups = [group for group in groups if group.members[0] not in members]
            groups.append(Group(members, best, leading and kappa < IDENTICAL_KAPPA))
    return [group for group in groups if known is None or not _err_apart(y, group, known)]


def find_followers(y: Annotations, items: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """The workers who copy a classifier's guesses at these items, as with a pre-label."""
    busy = _busiest(y)
    if len(busy) < 3:
        return busy[:0]
    n_classes = len(y.classes)
    votes = sparse.hstack([y.matrix[items], guesses[:, None] == np.arange(n_classes)], "csr")
    pairs = _Agreement(_said(votes, n_classes, np.append(busy, len(y.workers))))
    classifier = np.array([len(busy)])
    kappas = pairs.kappa[-1]
    suspects = np.flatnonzero(kappas > MIN_KAPPA)
    floors = [pairs.dependence(classifier, np.array([at]), kappas[at])[0] for at in suspects]
    return busy[suspects[np.array(floors) >= MIN_DEPENDENCE]]


def find_score_copies(y: Annotations, scores: np.ndarray) -> list[Group]:
    """The same test, on which half of a worker's scores each is in. It is not needed for workers
    who give the very same scores to the same items, on a scale too fine for that to be chance."""
    by_worker = pd.Series(scores).groupby(y.worker_codes)
    is_high = (by_worker.rank(pct=True) > 0.5).to_numpy(np.int32)
    groups = find_groups(replace(y, classes=np.arange(2), label_codes=is_high))
    hashes = pd.util.hash_array(y.task_codes * np.int64(len(y.classes)) + y.label_codes)
    records = pd.Series(hashes).groupby(y.worker_codes).sum()[by_worker.nunique() >= MIN_VALUES]
    alike = records.groupby(records).groups.values()
    return [Group(np.array(same), 1, False) for same in alike if len(same) > 1] + groups


def vote_worth(y: Annotations, groups: list[Group]) -> np.ndarray:
    """What each vote counts for, as a share of an independent one."""
    worth = np.ones(y.n_votes)
    for group in groups:
        theirs = np.isin(y.worker_codes, group.members)
        items = y.task_codes[theirs]
        worth[theirs] = group.worth(np.bincount(items, y.weights[theirs])[items])
    return worth


def discounted_votes(y: Annotations, groups: list[Group]) -> sparse.csr_array:
    """`y.matrix`, with each copy's vote at its worth. Anonymous votes count as one worker's."""
    if not groups:
        return sparse.csr_array(y.counts()) if y.anonymous else y.matrix
    cells = y.task_codes, y.worker_codes * np.int32(len(y.classes)) + y.label_codes
    return sparse.csr_array((y.weights * vote_worth(y, groups), cells), y.matrix.shape)


def _busiest(y: Annotations) -> np.ndarray:
    n_labels = y.labels_per_worker()
    busy = np.argsort(-n_labels, kind="stable")[:MAX_WORKERS]
    return busy[n_labels[busy] >= MIN_OVERLAP]


def _said(votes: sparse.csr_array, n_classes: int, workers: np.ndarray) -> list[sparse.csc_array]:
    """For each label, items x workers. In float32, as a dozen workers x workers arrays follow."""
    by_cell = votes.astype(np.float32).tocsc()
    return [by_cell[:, workers * n_classes + label] for label in range(n_classes)]


def _err_apart(y: Annotations, group: Group, known: np.ndarray) -> bool:
    """Whether, on enough known answers, a member's mistake is seldom the others' too."""
    theirs = np.isin(y.worker_codes, group.members) & (known[y.task_codes] >= 0)
    items = y.task_codes[theirs]
    weights = y.weights[theirs]
    others = np.bincount(items, weights)[items] - 1
    mistakes = weights * (y.label_codes[theirs] != known[items])
    shared = mistakes @ (np.bincount(items, mistakes)[items] - mistakes)
    n_items = len(np.unique(items[others > 0.5]))
    return n_items >= MIN_OVERLAP and shared <= mistakes @ others / 3


class _Agreement:
    """For each pair of workers, their agreement beyond chance on the items that they share."""

    def __init__(self, said: list[sparse.csc_array]) -> None:
        voted = sum(said[1:], said[0]).tocsr()
        overlap = (voted.T @ voted).toarray()
        np.fill_diagonal(overlap, 0)
        self.overlap = overlap * (overlap >= MIN_OVERLAP)
        shared = np.maximum(overlap, 1)
        chance, same = 0 * overlap, 0 * overlap
        for votes in said if self.overlap.any() else ():
            shares = (votes.T @ voted).toarray() / shared
            chance += shares * shares.T
            same += (votes.T @ votes).toarray() / shared
        self.covariance = same - chance
        self.room = np.maximum(1 - chance, 1e-9)
        self.kappa = np.where(self.overlap > 0, self.covariance / self.room, 0)
        self.error = np.sqrt((same * (1 - same)).clip(1 / shared) / shared)

    def dependence(self, left: np.ndarray, right: np.ndarray, ceiling: float) -> tuple:
        """The share that is there of the possible excess agreement: a floor and a best guess.

        Also whether the outsiders agree with the suspects more than with each other.
        """
        contact = np.minimum(self.overlap[left].sum(axis=0), self.overlap[right].sum(axis=0))
        contact[left] = contact[right] = 0
        n_outsiders = min(MAX_OUTSIDERS, np.count_nonzero(contact))
        outsiders = np.argsort(-contact, kind="stable")[:n_outsiders]
        among = np.ix_(outsiders, outsiders)
        # Outsiders who agree as closely as the suspects may be copies themselves.
        weights = self.overlap[among] * (self.kappa[among] < ceiling)
        if not weights.any():
            return 0.0, 0.0, False
        to_left, left_error = self._mean(left, outsiders, axis=0)
        to_right, right_error = self._mean(right, outsiders, axis=0)
        errors = np.array([left_error, right_error])
        between, error = self._mean(left, right, axis=None)
        room = self.room[np.ix_(left, right)].mean()
        shares = []
        for doubt in (1, 0):
            through = np.outer(*(np.abs([to_left, to_right]) + doubt * errors))
            direct = (weights * (abs(self.covariance[among]) - doubt * self.error[among])).sum()
            expected = (weights * through).sum() / direct if direct > 0 else np.inf
            excess = between - 2 * doubt * error - expected
            is_measurable = excess > 0 and room > expected
            shares.append(float(excess / (room - expected)) if is_measurable else 0.0)
        lead = (to_left + to_right)[:, None] / 2 - self.covariance[among]
        return shares[0], min(shares[1], 1.0), bool((weights * lead).sum() > 0)

    def _mean(self, rows: np.ndarray, columns: np.ndarray, axis: int | None) -> tuple:
        block = np.ix_(rows, columns)
        mean = partial(np.average, axis=axis, weights=self.overlap[block])
        return mean(self.covariance[block]), mean(self.error[block])
