"""Sums and maps over blocks of rows: in memory, from a mapped file, or on Dask.

A *column* holds a value for each block, and only the `Rows` that made it can read it.
"""

import functools
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from pandas.util import hash_array
from scipy import sparse
from threadpoolctl import ThreadpoolController

from crowdgp.compute.sums import PairwiseSum, Sums, gather

Matrix: TypeAlias = np.ndarray | sparse.csr_array
Source = Any  # a Matrix, or an array of Dask, which may not be installed
Blocks = list[Any]
Step = Callable[..., tuple[Sums, Any]]  # blocks -> (small sums, values for each item or None)

BLOCK_ROWS = 16_384
CHUNK_ROWS = 1024  # a chunk of float32 features stays in the processor's cache
FAN_IN = 8  # Dask tasks whose sums one task adds
SUMS_PER_ROW = 128  # where workers and classes are very many, blocks grow to keep to this

_libraries = functools.cache(ThreadpoolController)  # finding them is slow


class Rows:
    """The rows of an array or sparse matrix, worked on by a pool of threads."""

    def __init__(self, X: Source, pool: Any = None, width: int = 1, n_sums: int = 0) -> None:
        self.source, self._pool, self._width = X, pool, width
        self.n_rows, self.n_features = X.shape
        n_blocks = max(-(-self.n_rows // BLOCK_ROWS), min(4, self.n_rows // CHUNK_ROWS))
        n_blocks = max(min(n_blocks, self.n_rows * SUMS_PER_ROW // max(n_sums, 1)), 1)
        n_blocks += n_blocks % 2 if n_blocks > 1 else 0
        self.edges = np.linspace(0, self.n_rows, n_blocks + 1).astype(int)

    @functools.cached_property
    def X(self) -> Blocks:
        return self.place(self.source)

    def like(self, X: Matrix) -> "Rows":
        """Rows of another, local, array that share this pool."""
        return Rows(X, self._pool, self._width)

    def place(self, values: Matrix) -> Blocks:
        """Cut something with a row for each item into a column."""
        return cut(values, self.edges)

    def sweep(self, step: Step, *columns: Blocks) -> tuple[Sums, Blocks]:
        """Run `step` on each block; add up its sums, and keep its other values."""
        tree, column = gather(self._run(step, *columns))
        return tree.total(), column

    def add_up(self, function: Callable[..., Sums], *columns: Blocks) -> Sums:
        """`sweep`, for a function that returns only sums."""
        return self.sweep(lambda *blocks: (function(*blocks), None), *columns)[0]

    def apply(self, function: Callable[..., Any], *columns: Blocks) -> Blocks:
        """`sweep`, for a function that returns only values."""
        return self.sweep(lambda *blocks: ((), function(*blocks)), *columns)[1]

    def collect(self, column: Blocks) -> np.ndarray:
        return np.concatenate(column)

    def map(self, function: Callable[[Matrix], np.ndarray]) -> np.ndarray:
        """`function` of each chunk of X, as one local array."""
        return self.collect(self.apply(functools.partial(map_chunks, function), self.X))

    def take(self, rows: np.ndarray) -> Matrix:
        """Some rows of X, as a local array or matrix."""
        return self.source[rows]

    def shuffled(self, seed: int) -> np.ndarray:
        """A random order of the rows that follows their contents, not their positions.

        Subsamples and folds are cut from it, so a fit does not depend on the order of the items.
        """
        salt = np.random.default_rng(seed).integers(2**64, size=self.n_features, dtype=np.uint64)
        hashes = self.map(functools.partial(_hash_rows, salt))
        order = np.argsort(hashes)
        ranked = hashes[order]
        if (ranked[1:] != ranked[:-1]).all():
            return order
        # Equal rows would otherwise enter a subsample all together or not at all.
        order = np.argsort(hashes, kind="stable")
        copy_number = np.arange(self.n_rows) - np.searchsorted(ranked, ranked)
        return order[np.argsort(hash_array(ranked + copy_number.astype(np.uint64)))]

    def _run(self, step: Step, *columns: Blocks) -> Iterator[tuple[Sums, Any]]:
        """A few blocks for each thread at a time, so that few sums wait to be added."""
        run = self._pool.map if self._pool and len(columns[0]) > 1 else map
        for start in range(0, len(columns[0]), 4 * self._width):
            yield from run(step, *(column[start : start + 4 * self._width] for column in columns))


class DaskRows(Rows):
    """The same blocks on a cluster. Columns stay on its workers, and only sums return.

    A task works through the blocks that start in one of the array's chunks, so only the rows that
    complete its last block change workers. A column has an entry for each task.
    """

    @functools.cached_property
    def _runs(self) -> dict[int, range]:
        """For each chunk in which any block starts, the numbers of those blocks."""
        firsts = np.searchsorted(self.edges, np.cumsum([0, *self.source.chunks[0]]))
        return {chunk: range(a, b) for chunk, (a, b) in enumerate(pairwise(firsts)) if a < b}

    @functools.cached_property
    def X(self) -> Blocks:
        import dask

        # Not persisted: an array that is read from disk may not fit the cluster's memory.
        X, entries = self.source.rechunk({1: -1}), []
        parts, bounds = _parts(X), np.cumsum([0, *X.chunks[0]])
        for chunk, run in self._runs.items():
            edges = self.edges[run.start : run.stop + 1]
            start, stop = bounds[chunk : chunk + 2]
            rest = _parts(X[stop : edges[-1]]) if edges[-1] > stop else []
            entries.append(dask.delayed(_cut_chunk)(parts[chunk], rest, edges - start))
        return entries

    def place(self, values: Matrix) -> Blocks:
        import dask

        # Held as tasks, not scattered, so that the scheduler can rebuild what a dead worker held.
        blocks, hold = super().place(values), dask.delayed(list)
        entries = [hold(blocks[run.start : run.stop]) for run in self._runs.values()]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return list(dask.persist(*entries))

    def sweep(self, step: Step, *columns: Blocks) -> tuple[Sums, Blocks]:
        import dask

        task, shared = dask.delayed(_work_through, nout=2), dask.delayed(step, traverse=False)
        runs = zip(self._runs.values(), *columns, strict=True)
        results = [task(shared, run.start, *entries) for run, *entries in runs]
        trees, column = map(list, zip(*results, strict=True))
        while len(trees) > 1:
            trees = [dask.delayed(PairwiseSum)(*trees[part]) for part in chunks(len(trees), FAN_IN)]
        total, column = dask.persist(trees[0].total(), column)
        return total.compute(), column

    def collect(self, column: Blocks) -> np.ndarray:
        import dask

        return np.concatenate([block for entry in dask.compute(*column) for block in entry])

    def take(self, rows: np.ndarray) -> np.ndarray:
        # Out of order, each chunk of the result would need a piece of every chunk of X.
        return self.source[np.sort(rows)].compute()[np.argsort(np.argsort(rows))]


@contextmanager
def open_rows(X: Source, n_sums: int = 0) -> Iterator[Rows]:
    """Give BLAS's threads to the blocks instead, so that the sines run in parallel too.

    `n_sums` is how many numbers a block returns about the workers.
    """
    blas = _libraries().select(user_api="blas")
    width = max((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1), ThreadPoolExecutor(width) as pool:
        yield (DaskRows if is_dask(X) else Rows)(X, pool if width > 1 else None, width, n_sums)


def cut(values: Matrix, edges: np.ndarray) -> Blocks:
    if isinstance(values, np.ndarray):
        return [values[start:stop] for start, stop in pairwise(edges)]
    blocks = []
    for start, stop in pairwise(edges):  # slicing would copy the entries; a block can share them
        block = sparse.csr_array((stop - start, values.shape[1]), dtype=values.dtype)
        entries = slice(values.indptr[start], values.indptr[stop])
        block.data, block.indices = values.data[entries], values.indices[entries]
        block.indptr = values.indptr[start : stop + 1] - values.indptr[start]
        blocks.append(block)
    return blocks


def chunks(n_rows: int, size: int = CHUNK_ROWS) -> list[slice]:
    """Nearly equal slices of at most `size` rows."""
    count = -(-n_rows // size)
    return [slice(at * n_rows // count, (at + 1) * n_rows // count) for at in range(count)]


def map_chunks(function: Callable[[Matrix], np.ndarray], X: Matrix) -> np.ndarray:
    return np.concatenate([function(X[rows]) for rows in chunks(X.shape[0])])


def padded(X: Matrix) -> Matrix:
    """With the last row repeated up to a multiple of 64. BLAS rounds a ragged edge differently,
    which would make a prediction depend, in its last digits, on its position."""
    n_rows = X.shape[0]
    return X[np.minimum(np.arange(-(-n_rows // 64) * 64), n_rows - 1)]


def is_dask(X: object) -> bool:
    return type(X).__module__.startswith("dask.array")


def _hash_rows(salt: np.ndarray, X: Matrix) -> np.ndarray:
    """Integer arithmetic, so that the hash is exact, and equal for dense and sparse rows."""
    values = np.asarray(X.data if sparse.issparse(X) else X)
    bits = hash_array(values.astype(np.float32) + np.float32(0))  # the sum turns -0 into 0
    if not isinstance(X, np.ndarray):
        bits = sparse.csr_array((bits, X.indices, X.indptr), shape=X.shape)
    return hash_array(bits @ (salt | np.uint64(1)))


def _parts(X: Source) -> list[Any]:
    """A Dask array's chunks, under their own keys, so that each is made once for all its uses."""
    return list(X.to_delayed(optimize_graph=False).flat)


def _cut_chunk(chunk: np.ndarray, rest: list[np.ndarray], edges: np.ndarray) -> Blocks:
    """Only the last block is copied, to join it to the `rest` that later chunks hold."""
    *whole, last = cut(chunk, edges)
    return [*whole, np.concatenate([last, *rest])]


def _work_through(step: Step, first: int, *entries: Blocks) -> tuple[PairwiseSum, Blocks]:
    return gather(map(step, *entries), first)
