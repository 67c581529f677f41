"""Sums and maps over blocks of rows: in memory, from a mapped file, or on a Dask cluster.

A *column* is a list with an entry for each block. On Dask its entries stay on the workers.
"""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

Column = list[Any]
Sums = tuple[Any, ...]
Step = Callable[..., tuple[Sums, Any]]  # blocks -> (small sums, values for each item or None)

BLOCK_ROWS = 8192
CHUNK_ROWS = 1024  # a chunk of float32 features stays in the processor's cache


class Rows:
    """The rows of an array or sparse matrix, worked on by a pool of threads."""

    def __init__(self, X: Any, pool: ThreadPoolExecutor | None = None, width: int = 1) -> None:
        self.source, self._pool, self._width = X, pool, width
        self.n_rows, self.n_features = X.shape
        n_blocks = max(-(-self.n_rows // BLOCK_ROWS), min(4, self.n_rows // CHUNK_ROWS), 1)
        n_blocks += n_blocks % 2 if n_blocks > 1 else 0
        self.edges = np.linspace(0, self.n_rows, n_blocks + 1).astype(int)

    @functools.cached_property
    def X(self) -> Column:
        return self.place(self.source)

    def like(self, X: Any) -> "Rows":
        """Rows of another, local, array that share this pool."""
        return Rows(X, self._pool, self._width)

    def place(self, values: Any) -> Column:
        """Cut something with a row for each item into a column."""
        return [_cut(values, start, stop) for start, stop in pairwise(self.edges)]

    def sweep(self, step: Step, *columns: Column) -> tuple[Sums, Column]:
        """Run `step` on each block; add up its sums, in order, and keep its other values."""
        total: Sums = ()
        kept = []
        blocks = list(zip(*columns, strict=True))
        run: Any = self._pool.map if self._pool and len(blocks) > 1 else map
        wave = 4 * self._width  # bounds the sums that wait to be added
        for start in range(0, len(blocks), wave):
            for sums, values in run(lambda block: step(*block), blocks[start : start + wave]):
                total = add(total, sums)
                kept.append(values)
        return total, kept

    def collect(self, column: Column) -> np.ndarray:
        return np.concatenate(column)

    def map(self, function: Callable[[Any], np.ndarray]) -> np.ndarray:
        """`function` of each chunk of X, joined into one local array."""
        return self.collect(self.sweep(functools.partial(_map_chunks, function), self.X)[1])

    def take(self, rows: np.ndarray) -> Any:
        """Some rows, as a local array or matrix."""
        return self.source[rows]

    def shuffled(self, seed: int) -> np.ndarray:
        """A random order of the rows that follows their contents, not their positions.

        Subsamples and folds are cut from it, so a fit does not depend on the order of the items.
        """
        salt = np.random.default_rng(seed).integers(2**64, size=self.n_features, dtype=np.uint64)
        hashes = self.map(functools.partial(_hash_rows, salt | np.uint64(1)))
        order = np.argsort(hashes)
        ranked = hashes[order]
        if (ranked[1:] != ranked[:-1]).all():
            return order
        # Equal rows would otherwise enter a subsample all together or not at all.
        order = np.argsort(hashes, kind="stable")
        copy_number = np.arange(self.n_rows) - np.searchsorted(ranked, ranked)
        return order[np.argsort(scramble(ranked + copy_number.astype(np.uint64)))]


class DaskRows(Rows):
    """The rows of a Dask array. Each block is a task, and only sums return to the client."""

    def __init__(self, X: Any, pool: ThreadPoolExecutor | None = None, width: int = 1) -> None:
        super().__init__(X.rechunk({1: -1}), pool, width)
        self.edges = np.cumsum([0, *self.source.chunks[0]])
        self._filled = np.flatnonzero(np.diff(self.edges))
        self.edges = np.unique(self.edges)

    @functools.cached_property
    def X(self) -> Column:
        return list(self.source.to_delayed().ravel()[self._filled])

    def place(self, values: Any) -> Column:
        import dask

        # Held as tasks, not scattered, so that the scheduler can rebuild what a dead worker held.
        tasks = [dask.delayed(_same)(block) for block in super().place(values)]
        return list(dask.persist(*tasks))

    def sweep(self, step: Step, *columns: Column) -> tuple[Sums, Column]:
        import dask

        shared = dask.delayed(step, traverse=False)
        results = [
            dask.delayed(_call, nout=2)(shared, *block) for block in zip(*columns, strict=True)
        ]
        sums = [result[0] for result in results]
        while len(sums) > 1:
            sums = [dask.delayed(add)(*sums[at : at + 8]) for at in range(0, len(sums), 8)]
        total, *kept = dask.persist(sums[0], *(result[1] for result in results))
        return total.compute(), kept

    def collect(self, column: Column) -> np.ndarray:
        import dask

        return np.concatenate(dask.compute(*column))

    def take(self, rows: np.ndarray) -> Any:
        order = np.argsort(rows)
        return self.source[rows[order]].compute()[np.argsort(order)]


@contextmanager
def open_rows(X: Any) -> Iterator[Rows]:
    """Give BLAS's threads to the blocks instead, so that the sines run in parallel too."""
    blas = _libraries().select(user_api="blas")
    width = max((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1), ThreadPoolExecutor(width) as pool:
        yield (DaskRows if is_dask(X) else Rows)(X, pool if width > 1 else None, width)


def chunks(n_rows: int, size: int = CHUNK_ROWS) -> list[slice]:
    """Nearly equal slices of at most `size` rows."""
    edges = np.linspace(0, n_rows, -(-n_rows // size) + 1).astype(int)
    return [slice(start, stop) for start, stop in pairwise(edges)]


def padded(X: Any) -> Any:
    """With the last row repeated up to a multiple of 64. BLAS rounds a ragged edge differently,
    which would make a prediction depend, in its last digits, on its position."""
    n_rows = X.shape[0]
    return X[np.minimum(np.arange(-(-n_rows // 64) * 64), n_rows - 1)]


def add(*parts: Sequence[Any]) -> Sums:
    """Add tuples of sums term by term; an empty tuple is zero."""
    return tuple(functools.reduce(np.add, terms) for terms in zip(*filter(len, parts), strict=True))


def is_dask(X: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(X, sys.modules["dask.array"].Array)


def first_bad_row(X: Any) -> int | None:
    """The first row that float32 cannot hold, found without copying X."""
    bad = (DaskRows if is_dask(X) else Rows)(X).map(_is_bad)
    return int(bad.argmax()) if bad.any() else None


def scramble(keys: np.ndarray) -> np.ndarray:
    """The SplitMix64 finaliser: nearby integers map to unrelated ones."""
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _cut(values: Any, start: int, stop: int) -> Any:
    if not sparse.issparse(values):
        return values[start:stop]
    # Slicing would copy the entries; a block can share them.
    block = sparse.csr_array((stop - start, values.shape[1]), dtype=values.dtype)
    entries = slice(values.indptr[start], values.indptr[stop])
    block.data, block.indices = values.data[entries], values.indices[entries]
    block.indptr = values.indptr[start : stop + 1] - values.indptr[start]
    return block


def _same(value: Any) -> Any:
    return value


def _call(step: Step, *blocks: Any) -> tuple[Sums, Any]:
    return step(*blocks)


def _map_chunks(function: Callable[[Any], np.ndarray], X: Any) -> tuple[Sums, np.ndarray]:
    return (), np.concatenate([function(X[rows]) for rows in chunks(X.shape[0])])


def _is_bad(X: Any) -> np.ndarray:
    good = np.abs(X.data if sparse.issparse(X) else X) <= np.finfo(np.float32).max
    bad = np.zeros(X.shape[0], dtype=bool)
    if not good.all():
        bad[X.tocoo().row[~good] if sparse.issparse(X) else np.nonzero(~good)[0]] = True
    return bad


def _hash_rows(salt: np.ndarray, X: Any) -> np.ndarray:
    """Integer arithmetic, so that the hash is exact, and equal for dense and sparse rows."""
    values = X.data if sparse.issparse(X) else np.asarray(X)
    bits = scramble((values.astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64))
    if sparse.issparse(X):
        bits = sparse.csr_array((bits, X.indices, X.indptr), shape=X.shape)
    return scramble(bits @ salt)
