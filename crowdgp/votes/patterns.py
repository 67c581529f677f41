"""The votes as distinct patterns, so that work follows what differs and not what repeats."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.compute.sums import adder

BLOCK_CELLS = 40_000  # votes x classes
SAMPLE_CELLS = 2_000_000  # of at least twenty for each vote


@dataclass(frozen=True)
class Block:
    """A run of patterns, and their votes one after another."""

    rows: np.ndarray
    starts: np.ndarray  # where each pattern's votes begin
    cell: np.ndarray  # of each vote
    weight: np.ndarray

    def for_each_vote(self, values: np.ndarray) -> np.ndarray:
        """From a value or a row for each pattern, a value or a column for each vote."""
        lengths = np.diff(self.starts, append=len(self.cell))
        return values.take(self.rows, axis=0).T.repeat(lengths, axis=-1)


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
    sizes: np.ndarray  # how many items have each pattern; those without votes count for nothing
    of_item: np.ndarray  # each item's pattern
    example: np.ndarray  # an item of each pattern

    @classmethod
    def of(cls, matrix: sparse.csr_array, n_classes: int, *traits: np.ndarray) -> "Patterns":
        """From `Annotations.matrix`. Items must also agree in any items x columns `traits`."""
        rng = np.random.default_rng(0)
        hashes = sum(table @ rng.random(table.shape[1]) for table in (matrix, *traits))
        of_item, distinct = pd.factorize(hashes)
        example = np.empty(len(distinct), dtype=np.intp)
        example[of_item] = np.arange(len(of_item))
        votes = matrix[example] if len(example) < len(of_item) else matrix
        used = np.bincount(votes.indices, minlength=matrix.shape[1]) > 0
        columns = (used.cumsum(dtype=np.int32) - 1)[votes.indices]
        votes = sparse.csr_array((votes.data, columns, votes.indptr), (len(example), used.sum()))
        worker, label = np.divmod(np.flatnonzero(used), n_classes)
        sizes = np.where(np.diff(votes.indptr) > 0, np.bincount(of_item), 0.0)
        n_workers = matrix.shape[1] // n_classes
        return cls(votes, worker, label, n_workers, n_classes, sizes, of_item, example)

    @cached_property
    def blocks(self) -> list[Block]:
        """The patterns that have votes, in runs that are small enough for the processor's cache."""
        votes, voted = self.votes, np.flatnonzero(self.sizes)
        n_blocks = min(len(voted), 1 + votes.nnz * self.n_classes // BLOCK_CELLS)
        blocks = []
        for rows in np.array_split(voted, n_blocks) if n_blocks else ():
            run = slice(votes.indptr[rows[0]], votes.indptr[rows[-1] + 1])
            starts = votes.indptr[rows] - run.start
            blocks.append(Block(rows, starts, votes.indices[run], votes.data[run]))
        return blocks

    def sample(self, among: np.ndarray) -> tuple[np.ndarray, "Patterns"]:
        """The rows and votes of some of these patterns, chosen by content and not by their ids."""
        keys = (self.votes @ self.by_cell(np.ones(len(among)))).round()
        step = 1 + self.votes.nnz * max(self.n_classes, 20) // SAMPLE_CELLS
        rows = np.flatnonzero(among & (keys % step == 0))
        return rows, replace(self, votes=self.votes[rows], sizes=self.sizes[rows])

    @cached_property
    def n_votes(self) -> np.ndarray:
        return self.votes @ np.ones(len(self.label))

    @cached_property
    def has_overlap(self) -> np.ndarray:
        """Whether more than one worker voted."""
        return self.n_votes.round() > 1

    @cached_property
    def counts(self) -> np.ndarray:
        """Patterns x classes: the votes for each."""
        return self.weighted_counts(np.ones(self.n_workers))

    def weighted_counts(self, weights: np.ndarray) -> np.ndarray:
        """The same, with a weight for each worker."""
        return self.votes @ self.tally(weights).toarray()

    def squared_votes(self) -> sparse.csr_array:
        """Each entry's sum of squared weights. An entry above 1 holds several whole votes."""
        squares = np.minimum(self.votes.data, 1) * self.votes.data
        return sparse.csr_array((squares, self.votes.indices, self.votes.indptr), self.votes.shape)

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
        return adder(self.worker, self.n_workers) @ values

    def by_label(self, values: np.ndarray) -> np.ndarray:
        """For each label, the sum of its cells' values, or rows of values."""
        return adder(self.label, self.n_classes) @ values

    def at_label(self, table: np.ndarray) -> np.ndarray:
        """From cells x classes, each cell's entry for its own label."""
        return table[np.arange(len(table)), self.label]
