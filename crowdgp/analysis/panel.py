"""The workers as a sample: how a group's mean would vary with other workers of their kind."""

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.votes.annotations import Annotations


class Panel:
    """A jackknife that leaves out one worker at a time from the plain means of the votes."""

    def __init__(self, y: Annotations, groups: np.ndarray, prompts: np.ndarray) -> None:
        self.y, self.groups, self.n_groups = y, groups[y.task_codes], groups.max() + 1
        self.n_votes = np.bincount(y.task_codes, y.weights)[y.task_codes].round()
        self.load = y.weights / self.n_votes
        self.load /= np.bincount(self.groups, self.load)[self.groups]
        self.batches = pd.factorize(self.groups * np.int64(len(y.workers)) + y.worker_codes)[0]
        self.cells = pd.factorize(prompts[y.task_codes] * len(y.workers) + y.worker_codes)[0]
        # Kish's effective number, since a few busy workers may give most of the votes.
        squares = (self._by_group(self.load, y.worker_codes) ** 2).sum(axis=0)
        self.n_workers = 1 / np.where(squares > 0, squares, 1).clip(max=1)

    def influence(self, numbers: np.ndarray, opinion: np.ndarray) -> list[sparse.csr_array]:
        """Each worker's part in each group's error, and the noise in that from single prompts.

        `numbers` has one for each class, and `opinion` one for each item.
        """
        values, items = numbers[self.y.label_codes], self.y.task_codes
        item_means, group_means = self._mean(values, items), self._mean(values, self.groups)
        # A model of classes moves further than the votes do.
        spread = self.load * (item_means - group_means)
        slope = max(spread @ opinion[items] / (spread @ item_means + 1e-12), 1)
        # A lone vote has only the rest of its group to be compared with.
        is_lone, n_workers = self.n_votes == 1, self.n_workers[self.groups]
        gaps = values - np.where(is_lone, group_means, item_means)
        gaps /= 1 - 1 / np.where(is_lone, n_workers.clip(2), self.n_votes)
        parts = slope * self.load * gaps * np.sqrt(1 - 1 / n_workers)
        sizes = np.bincount(self.batches)[self.batches]
        noise = parts - (sizes > 1) * np.bincount(self.batches, parts)[self.batches] / sizes
        noise *= np.sqrt(sizes / (sizes - 1).clip(1))
        return [self._by_group(parts, self.y.worker_codes), self._by_group(noise, self.cells)]

    def _mean(self, values: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return np.bincount(codes, self.load * values)[codes] / np.bincount(codes, self.load)[codes]

    def _by_group(self, values: np.ndarray, rows: np.ndarray) -> sparse.csr_array:
        shape = (rows.max(initial=0) + 1, self.n_groups)
        return sparse.csr_array((values, (rows, self.groups)), shape)


def joint_error(
    items: np.ndarray, n: np.ndarray, workers: np.ndarray, noise: np.ndarray, m: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The standard error from n prompts and m workers, and Satterthwaite's degrees of freedom.

    Both variances hold the noise of single votes, so it is taken off once.
    """
    variance = items + (workers - noise).clip(0) + 1e-18
    unsure = items**2 / (n - 1).clip(1) + workers**2 / (m - 1).clip(1)
    return np.sqrt(variance), (variance**2 / (unsure + 1e-40)).clip(np.minimum(n, m).clip(2) - 1)
