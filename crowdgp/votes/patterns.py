"""The votes as distinct patterns, so that work follows what differs and not what repeats."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True)
class Patterns:
    """Items that got the same votes from the same workers share a row.

    A *cell* is a worker and a label that they used. Only those have a column.
    """

    votes: sparse.csr_array  # patterns x cells
    worker: np.ndarray  # of each cell
    label: np.ndarray
    n_workers: int
    n_classes: int
    of_item: np.ndarray  # each item's pattern
    example: np.ndarray  # an item of each pattern

    @classmethod
    def of(cls, matrix: sparse.csr_array, n_classes: int, *traits: np.ndarray) -> "Patterns":
        """From `Annotations.matrix`. Items must also agree in any items x columns `traits`."""
        of_item, example = distinct_rows(matrix, *traits)
        votes = matrix[example]
        used = np.bincount(votes.indices, minlength=matrix.shape[1]) > 0
        columns = (used.cumsum(dtype=np.int32) - 1)[votes.indices]
        votes = sparse.csr_array((votes.data, columns, votes.indptr), (len(example), used.sum()))
        worker, label = np.divmod(np.flatnonzero(used), n_classes)
        return cls(votes, worker, label, matrix.shape[1] // n_classes, n_classes, of_item, example)

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many items have each pattern. Those without votes count for nothing."""
        return np.bincount(self.of_item) * (np.diff(self.votes.indptr) > 0.0).astype(float)

    @cached_property
    def n_votes(self) -> np.ndarray:
        return self.votes @ np.ones(len(self.label))

    @property
    def has_overlap(self) -> np.ndarray:
        """Whether more than one worker voted."""
        return self.n_votes.round() > 1

    def counts(self, weights: np.ndarray) -> np.ndarray:
        """Patterns x classes: the votes for each, with a weight for each worker."""
        return self.votes @ self.tally(weights).toarray()

    def tally(self, weights: np.ndarray) -> sparse.csr_array:
        """Cells x classes: each cell's worker's weight, at its label."""
        entries = weights[self.worker], self.label, np.arange(len(self.label) + 1)
        return sparse.csr_array(entries, (len(self.label), self.n_classes))

    def means(self, values: np.ndarray) -> np.ndarray:
        """From items x columns, the mean over each pattern's items."""
        sums = np.column_stack([np.bincount(self.of_item, column) for column in values.T])
        return sums / np.bincount(self.of_item)[:, None]

    def by_cell(self, values: np.ndarray) -> np.ndarray:
        """For each cell, the sum over its votes of their patterns' values, or rows of values."""
        return self.votes.T @ (values.T * self.sizes).T

    def by_worker(self, values: np.ndarray) -> np.ndarray:
        """For each worker, the sum of their cells' values, or rows of values."""
        return self._owners @ values

    def by_label(self, values: np.ndarray) -> np.ndarray:
        """For each label, the sum of its cells' values, or rows of values."""
        return self.tally(np.ones(self.n_workers)).T @ values

    def at_label(self, table: np.ndarray) -> np.ndarray:
        """From cells x classes, each cell's entry for its own label."""
        return table[np.arange(len(table)), self.label]

    @cached_property
    def _owners(self) -> sparse.csr_array:
        cells = np.arange(len(self.worker))
        shape = self.n_workers, len(cells)
        return sparse.csr_array((np.ones(len(cells)), (self.worker, cells)), shape)


def distinct_rows(*tables: np.ndarray | sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """A code for each row of tables that stand side by side, and a row for each code."""
    rng = np.random.default_rng(0)
    keys = sum(table @ rng.random(table.shape[1]) for table in tables)  # a hash
    codes, distinct = pd.factorize(keys)
    example = np.empty(len(distinct), dtype=np.intp)
    example[codes] = np.arange(len(codes))
    return codes, example
