"""The rows of a Dask array. Columns stay on the workers, and only sums return to the client."""

import functools
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np

from crowdgp.compute.rows import Blocks, Rows, Step, cut
from crowdgp.compute.sums import PairwiseSum, Sums, gather

FAN_IN = 8


class DaskRows(Rows):
    """Cut into the blocks of a local fit. A task works through the run of blocks that lies nearest
    to one of the array's chunks, so few rows change workers; a column has an entry for each task.
    """

    def __init__(
        self, X: Any, pool: ThreadPoolExecutor | None = None, width: int = 1, n_sums: int = 0
    ) -> None:
        super().__init__(X, pool, width, n_sums)
        positions = np.interp(np.cumsum([0, *X.chunks[0]]), self.edges, np.arange(len(self.edges)))
        bounds = np.unique(positions.round().astype(int))
        self._runs = list(pairwise(bounds.tolist()))
        self.source = X.rechunk((tuple(np.diff(self.edges[bounds]).tolist()), -1), method="tasks")

    @functools.cached_property
    def X(self) -> Blocks:
        import dask

        # Not persisted: an array that is read from disk may not fit the cluster's memory.
        return [
            dask.delayed(cut)(chunk, self.edges[first : last + 1] - self.edges[first])
            for chunk, (first, last) in zip(self.source.to_delayed().flat, self._runs, strict=True)
        ]

    def place(self, values: Any) -> Blocks:
        import dask

        # Held as tasks, not scattered, so that the scheduler can rebuild what a dead worker held.
        return list(dask.persist(*map(dask.delayed(list), self._by_task(super().place(values)))))

    def kept(self, row_bytes: int) -> Blocks:
        return self._by_task([None] * len(self._kept))

    def sweep(self, step: Step, *columns: Blocks) -> tuple[Sums, Blocks]:
        import dask

        shared = dask.delayed(step, traverse=False)
        results = [
            dask.delayed(_work_through, nout=2)(shared, first, *entries)
            for (first, _), *entries in zip(self._runs, *columns, strict=True)
        ]
        trees = [result[0] for result in results]
        while len(trees) > 1:
            groups = (trees[at : at + FAN_IN] for at in range(0, len(trees), FAN_IN))
            trees = [dask.delayed(PairwiseSum)(*group) for group in groups]
        total, *column = dask.persist(trees[0].total(), *(result[1] for result in results))
        return total.compute(), column

    def collect(self, column: Blocks) -> np.ndarray:
        import dask

        return np.concatenate([block for entry in dask.compute(*column) for block in entry])

    def take(self, rows: np.ndarray) -> np.ndarray:
        return self.pick(self.X, rows)

    def _by_task(self, blocks: list[Any]) -> Blocks:
        return [blocks[first:last] for first, last in self._runs]


def _work_through(step: Step, first: int, *entries: list[Any]) -> tuple[PairwiseSum, Blocks]:
    return gather((step(*block) for block in zip(*entries, strict=True)), first)
