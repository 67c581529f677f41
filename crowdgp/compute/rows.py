"""Sums and maps over blocks of rows, in memory or from a mapped file. `dask_rows` runs the same
steps on a cluster.

A *column* holds a value for each block, and only the `Rows` that made it can read it.
"""

import functools
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from crowdgp.compute.sums import Sums, gather

Matrix = np.ndarray | sparse.csr_array
Blocks = list[Any]
Step = Callable[..., tuple[Sums, Any]]  # blocks -> (small sums, values for each item or None)

BLOCK_ROWS = 16_384
CHUNK_ROWS = 1024  # a chunk of float32 features stays in the processor's cache
KEPT_BYTES = 256_000_000  # the most that is kept between sweeps; nothing is, for a mapped file
SUMS_PER_ROW = 128  # where workers and classes are very many, blocks grow to keep to this


class Rows:
    """The rows of an array or sparse matrix, worked on by a pool of threads."""

    def __init__(
        self, X: Any, pool: ThreadPoolExecutor | None = None, width: int = 1, n_sums: int = 0
    ) -> None:
        self.source, self._pool, self._width = X, pool, width
        self.n_rows, self.n_features = X.shape
        n_blocks = max(-(-self.n_rows // BLOCK_ROWS), min(4, self.n_rows // CHUNK_ROWS))
        n_blocks = max(min(n_blocks, self.n_rows * SUMS_PER_ROW // max(n_sums, 1)), 1)
        n_blocks += n_blocks % 2 if n_blocks > 1 else 0
        self.edges = np.linspace(0, self.n_rows, n_blocks + 1).astype(int)
        self._kept: Blocks = [{} for _ in range(n_blocks)]
        self._frugal = _is_mapped(X)

    @functools.cached_property
    def X(self) -> Blocks:
        return self.place(self.source)

    def like(self, X: Any) -> "Rows":
        """Rows of another, local, array that share this pool."""
        rows = Rows(X, self._pool, self._width)
        rows._frugal = self._frugal
        return rows

    def place(self, values: Any) -> Blocks:
        """Cut something with a row for each item into a column."""
        return cut(values, self.edges)

    def kept(self, row_bytes: int) -> Blocks:
        """For each block, a dictionary that outlasts a sweep; or None, where memory is short."""
        fits = self.n_rows * row_bytes <= KEPT_BYTES and not self._frugal
        return self._kept if fits else [None] * len(self._kept)

    def sweep(self, step: Step, *columns: Blocks) -> tuple[Sums, Blocks]:
        """Run `step` on each block; add up its sums, and keep its other values."""
        blocks = list(zip(*columns, strict=True))
        threaded = self._pool is not None and len(blocks) > 1
        tree, column = gather(self._run(step, blocks) if threaded else (step(*b) for b in blocks))
        return tree.total(), column

    def add_up(self, function: Callable[..., Sums], *columns: Blocks) -> Sums:
        return self.sweep(functools.partial(_only_sums, function), *columns)[0]

    def apply(self, function: Callable[..., Any], *columns: Blocks) -> Blocks:
        return self.sweep(functools.partial(_only_values, function), *columns)[1]

    def collect(self, column: Blocks) -> np.ndarray:
        return np.concatenate(column)

    def pick(self, column: Blocks, rows: np.ndarray) -> np.ndarray:
        """Some distinct rows of a column, in the order given."""
        picked = self.collect(self.apply(_masked, column, self.place(mask(rows, self.n_rows))))
        return picked[np.argsort(np.argsort(rows))]

    def map(self, function: Callable[[Any], np.ndarray]) -> Blocks:
        """`function` of each chunk of X."""
        return self.apply(functools.partial(_map_chunks, function), self.X)

    def take(self, rows: np.ndarray) -> Any:
        """Some rows of X, as a local array or matrix."""
        return self.source[rows]

    def _run(self, step: Step, blocks: list[tuple[Any, ...]]) -> Iterator[tuple[Sums, Any]]:
        """`Executor.map` would start every block, and hold all the sums that wait to be added."""
        assert self._pool is not None
        started: deque[Future[tuple[Sums, Any]]] = deque()
        for block in blocks:
            started.append(self._pool.submit(step, *block))
            if len(started) == 2 * self._width:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


@contextmanager
def open_rows(X: Any, n_sums: int = 0) -> Iterator[Rows]:
    """Give BLAS's threads to the blocks instead, so that the sines run in parallel too.

    `n_sums` is how many numbers a block returns about the workers.
    """
    blas = _libraries().select(user_api="blas")
    width = max((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1), ThreadPoolExecutor(width) as pool:
        yield rows_class(X)(X, pool if width > 1 else None, width, n_sums)


def cut(values: Any, edges: np.ndarray) -> Blocks:
    return [_slice(values, start, stop) for start, stop in pairwise(edges)]


def chunks(n_rows: int, size: int = CHUNK_ROWS) -> list[slice]:
    """Nearly equal slices of at most `size` rows."""
    count = -(-n_rows // size)
    return [slice(at * n_rows // count, (at + 1) * n_rows // count) for at in range(count)]


def mask(rows: np.ndarray, n_rows: int) -> np.ndarray:
    chosen = np.zeros(n_rows, dtype=bool)
    chosen[rows] = True
    return chosen


def padded(X: Any) -> Any:
    """With the last row repeated up to a multiple of 64. BLAS rounds a ragged edge differently,
    which would make a prediction depend, in its last digits, on its position."""
    n_rows = X.shape[0]
    return X[np.minimum(np.arange(-(-n_rows // 64) * 64), n_rows - 1)]


def is_dask(X: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(X, sys.modules["dask.array"].Array)


def rows_class(X: Any) -> type[Rows]:
    from crowdgp.compute.dask_rows import DaskRows  # which builds on this module

    return DaskRows if is_dask(X) else Rows


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _is_mapped(X: Any) -> bool:
    return isinstance(X, np.memmap) or (isinstance(X, np.ndarray) and _is_mapped(X.base))


def _slice(values: Any, start: int, stop: int) -> Any:
    if not sparse.issparse(values):
        return values[start:stop]
    # Slicing would copy the entries; a block can share them.
    block = sparse.csr_array((stop - start, values.shape[1]), dtype=values.dtype)
    entries = slice(values.indptr[start], values.indptr[stop])
    block.data, block.indices = values.data[entries], values.indices[entries]
    block.indptr = values.indptr[start : stop + 1] - values.indptr[start]
    return block


def _only_sums(function: Callable[..., Sums], *blocks: Any) -> tuple[Sums, None]:
    return function(*blocks), None


def _only_values(function: Callable[..., Any], *blocks: Any) -> tuple[Sums, Any]:
    return (), function(*blocks)


def _masked(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return values[chosen]


def _map_chunks(function: Callable[[Any], np.ndarray], X: Any) -> np.ndarray:
    return np.concatenate([function(X[rows]) for rows in chunks(X.shape[0])])
