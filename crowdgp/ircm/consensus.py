"""Consensus maximisation, section 2.1 of Xie, Fan and Yu, "An Iterative and Re-weighting
Framework for Rejection and Uncertainty Resolution in Crowdsourcing"."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from crowdgp.compute.rows import chunks

ALPHA = 2.0
MISSING = -1
CHUNK_ENTRIES = 100_000


def bipartite_graph(labels: np.ndarray, n_classes: int) -> sparse.csr_array:
    """A, items x groups, from items x labelers class codes. Group = labeler * n_classes + label."""
    given = labels != MISSING
    groups = (labels + n_classes * np.arange(labels.shape[1], dtype=np.int32))[given]
    starts = np.append(0, given.sum(axis=1).cumsum()).astype(np.int32)
    shape = (len(labels), labels.shape[1] * n_classes)
    return sparse.csr_array((np.ones(len(groups)), groups, starts), shape=shape)


def iterate(
    graph: sparse.csr_array, n_classes: int, alpha: float = ALPHA
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The paper's endless sequence of (U, Q). It converges at a rate of about 1 - α/n."""
    anchors, sizes = _anchors(graph.shape[1], n_classes), graph.sum(axis=0)[:, None]
    groups = anchors
    while True:
        items = _average_groups(graph, groups)
        yield items, groups
        groups = (graph.T @ items + alpha * anchors) / (sizes + alpha)  # eq. (2.1)


def objective(
    graph: sparse.csr_array, items: np.ndarray, groups: np.ndarray, alpha: float = ALPHA
) -> float:
    edges = graph.tocoo()
    disagreement = edges.data @ ((items[edges.row] - groups[edges.col]) ** 2).sum(axis=1)
    return float(disagreement + alpha * ((groups - _anchors(*groups.shape)) ** 2).sum())


def maximise_consensus(
    labels: np.ndarray, n_classes: int, alpha: float = ALPHA
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The limit (U*, Q*) of `iterate`, by the closed form of section 2.2, and the groups' sizes.

    `labels` is the graph in its compact form. A filled matrix has an edge for every labeler, so
    a block of rows at a time is multiplied densely. Time is linear in the items.
    """
    n_groups = labels.shape[1] * n_classes
    blocks = chunks(len(labels), max(256, CHUNK_ENTRIES // n_groups))
    one_hot = np.eye(n_classes + 1, n_classes)  # MISSING picks the last row, of zeros
    scales = np.maximum((labels != MISSING).sum(axis=1, keepdims=True), 1) ** -0.5

    def scaled_edges(rows: slice) -> np.ndarray:
        return one_hot.take(labels[rows], axis=0).reshape(-1, n_groups) * scales[rows]

    shared = np.zeros((n_groups, n_groups))  # Aᵀ D_n⁻¹ A
    for rows in blocks:
        edges = scaled_edges(rows)
        shared += edges.T @ edges
    sizes = shared.sum(axis=1)
    groups = np.linalg.solve(np.diag(sizes + alpha) - shared, alpha * _anchors(n_groups, n_classes))
    items = (
        np.concatenate([scaled_edges(rows) @ groups for rows in blocks[:-1]] + [edges @ groups])
        * scales
    )
    items[~items.any(axis=1)] = 1 / n_classes
    return items, groups, sizes


def class_mass(sizes: np.ndarray, n_classes: int, alpha: float, balance: bool) -> np.ndarray:
    """What to divide U* by: each class's share of the groups that pull on it.

    Items differ by only about α/n, so one empty group would hand them all to the other classes.
    With no empty group the shares are equal, and this is the paper's rule. `balance` also allows
    for the weaker pull of small groups, which leans toward classes of equal size.
    """
    pulls = sizes / (sizes + alpha) if balance else sizes > 0
    pull = pulls.reshape(-1, n_classes).sum(axis=0)
    return np.where(pull > 0, pull / pull.sum(), 1)


def _average_groups(graph: sparse.csr_array, groups: np.ndarray) -> np.ndarray:
    """Eq. (2.2). An item without labels is left uniform."""
    degrees = graph.sum(axis=1)[:, None]
    return np.where(degrees > 0, graph @ groups / np.maximum(degrees, 1), 1 / groups.shape[1])


def _anchors(n_groups: int, n_classes: int) -> np.ndarray:
    """Ȳ: the class that each group stands for."""
    return np.tile(np.eye(n_classes), (n_groups // n_classes, 1))
