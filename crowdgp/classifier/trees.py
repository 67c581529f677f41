"""Sharp thresholds: the nodes of small regression trees, as features that are 0 or 1.

A split is made only where chance cannot explain it, so useless features grow no tree.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

N_BINS = 64  # they only find a threshold's neighbourhood
MIN_LEAF = 10
MAX_SPLITS = 128
FALSE_SPLITS = 0.05  # the chance that noise alone splits a node


@dataclass(frozen=True)
class Trees:
    """Each split asks whether a column exceeds a threshold, and makes two nodes."""

    columns: np.ndarray
    thresholds: np.ndarray
    paths: np.ndarray  # nodes x splits: 1 above, -1 below, 0 where the split is not on the way

    @classmethod
    def none(cls) -> "Trees":
        return cls(np.empty(0, dtype=int), np.empty(0), np.empty((0, 0), dtype=np.float32))

    @classmethod
    def grow(cls, X: np.ndarray, targets: np.ndarray) -> "Trees":
        """Each tree is grown, best split first, on what the earlier ones leave unexplained."""
        values, residuals = np.ascontiguousarray(X.T), targets - targets.mean(axis=0)
        bins = np.column_stack([_quantile_bins(column) for column in values])
        columns, thresholds = np.zeros(MAX_SPLITS, dtype=int), np.zeros(MAX_SPLITS)
        paths = np.zeros((MAX_SPLITS, 2, MAX_SPLITS), dtype=np.float32)
        n_splits = 0
        while n_splits < MAX_SPLITS:
            tree = _Search(values, bins, residuals)
            leaves = [tree.node(np.arange(len(X)))]
            while n_splits < MAX_SPLITS and (best := max(leaves, key=lambda leaf: leaf.gain)).gain:
                leaves.remove(best)
                columns[n_splits] = best.column
                thresholds[n_splits], children = tree.split(best)
                paths[n_splits] = best.path
                paths[n_splits, :, n_splits] = -1, 1
                children[0].path, children[1].path = paths[n_splits]
                leaves += children
                n_splits += 1
            if len(leaves) == 1:
                break
            for leaf in leaves:
                residuals[leaf.items] -= leaf.mean
        paths = paths.reshape(2 * MAX_SPLITS, -1)[: 2 * n_splits, :n_splits].copy()
        return cls(columns[:n_splits], thresholds[:n_splits], paths)

    def __call__(self, asked: np.ndarray) -> np.ndarray:
        """Nodes x items: whether the item is in the node. `asked` is X[:, self.columns]."""
        sides = 2 * (self.thresholds[:, None] < asked.T).astype(np.float32) - 1
        return self.paths @ sides == np.abs(self.paths).sum(axis=1, keepdims=True)


@dataclass(eq=False)
class _Node:
    items: np.ndarray
    histogram: np.ndarray  # columns x bins x moments
    mean: np.ndarray
    gain: float  # of its best split, or 0 if chance could explain that
    column: int
    last_bin: int  # the last below that split
    path: np.ndarray | int = 0


class _Search:
    """Finds the splits of one tree. `values` is columns x items, and `bins` items x columns."""

    def __init__(self, values: np.ndarray, bins: np.ndarray, residuals: np.ndarray) -> None:
        squares = np.einsum("ij,ij->i", residuals, residuals)
        self.values, self.bins, self.variance = values, bins, max(squares.mean(), 1e-6)
        self.moments = np.column_stack([np.ones(len(residuals)), squares, residuals])
        # Under noise, gain / variance is χ² with one degree of freedom if two classes share the
        # node, and less spread if more do. The level is divided among the bins (Bonferroni).
        self.bar = special.chdtri(1, FALSE_SPLITS / (len(values) * N_BINS))

    def node(self, items: np.ndarray, histogram: np.ndarray | None = None) -> _Node:
        histogram = self._histogram(items) if histogram is None else histogram
        total = histogram[0].sum(axis=0)
        gains = _gains(histogram.cumsum(axis=1), total) * (histogram[..., 0] > 0)
        mean = total[2:] / total[0]
        variance = max(total[1] / total[0] - mean @ mean, self.variance)
        gain = gains.max() if gains.max() > self.bar * variance else 0.0
        return _Node(items, histogram, mean, gain, *divmod(int(gains.argmax()), N_BINS))

    def split(self, node: _Node) -> tuple[float, list[_Node]]:
        """The best threshold between two items near the best bin; the nodes below and above it."""
        histogram, values = node.histogram[node.column], self.values[node.column][node.items]
        bins, first = self.bins[:, node.column][node.items], max(node.last_bin - 1, 0)
        near = np.flatnonzero((bins >= first) & (bins <= node.last_bin + 2))
        near = near[np.argsort(values[near])]
        below = histogram[:first].sum(axis=0) + self.moments[node.items[near]].cumsum(axis=0)
        gains = _gains(below, histogram.sum(axis=0))
        gains[:-1] *= values[near[:-1]] < values[near[1:]]  # equal values stay together
        low = values[near[gains.argmax()]]
        above = values > low
        sides = [node.items[~above], node.items[above]]
        # Only the smaller side is counted; the other is what remains.
        smaller = min(sides, key=len)
        counted = self._histogram(smaller)
        rest = node.histogram - counted
        children = [self.node(side, counted if side is smaller else rest) for side in sides]
        return (float(low) + float(values[above].min())) / 2, children

    def _histogram(self, items: np.ndarray) -> np.ndarray:
        width = len(self.values)
        cells = (self.bins[items] + N_BINS * np.arange(width, dtype=np.int32)).ravel()
        starts = np.arange(0, len(cells) + 1, width, dtype=np.int32)
        shape = width * N_BINS, len(items)
        members = sparse.csc_array((np.ones(len(cells)), cells, starts), shape)
        return (members @ self.moments[items]).reshape(width, N_BINS, -1)


def _quantile_bins(values: np.ndarray) -> np.ndarray:
    edges = np.sort(values)[np.arange(1, N_BINS) * len(values) // N_BINS]
    return (values > edges[:, None]).sum(axis=0, dtype=np.uint8)  # faster than bisection


def _gains(below: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The fall in squared error, n |s - m t̄|² / (m (n - m)), if m items of sum s go below."""
    n, m = total[0], below[..., 0]
    excess = below[..., 2:] - m[..., None] * total[2:] / n
    gains = n * np.einsum("...k,...k->...", excess, excess) / np.maximum(m * (n - m), 1)
    return gains * (np.minimum(m, n - m) >= MIN_LEAF)
