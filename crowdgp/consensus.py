"""Consensus maximisation, section 2.1 of Xie, Fan and Yu, "An Iterative and Re-weighting
Framework for Rejection and Uncertainty Resolution in Crowdsourcing"."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, sparse

ALPHA = 2.0
MISSING = -1
CHUNK_ENTRIES = 250_000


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
) -> tuple[np.ndarray, np.ndarray]:
    """The limit (U*, Q*) of `iterate`, by the closed form of section 2.2, in linear time."""
    n_groups = labels.shape[1] * n_classes
    size = max(1, CHUNK_ENTRIES // n_groups)
    blocks = [labels[start : start + size] for start in range(0, len(labels), size)]
    shared = np.zeros((n_groups, n_groups))
    for block in blocks:
        # A filled matrix has an edge for each labeler, so dense products beat sparse ones.
        edges = bipartite_graph(block, n_classes).toarray()
        edges /= np.sqrt(np.maximum(edges.sum(axis=1, keepdims=True), 1))
        shared += edges.T @ edges
    system = np.diag(shared.sum(axis=1) + alpha) - shared
    groups = linalg.solve(system, alpha * _anchors(n_groups, n_classes), assume_a="pos")
    items = [_average_groups(bipartite_graph(block, n_classes), groups) for block in blocks]
    return np.concatenate(items), groups


def _average_groups(graph: sparse.csr_array, groups: np.ndarray) -> np.ndarray:
    """Eq. (2.2). An item without labels is left uniform."""
    degrees = graph.sum(axis=1)[:, None]
    return np.where(degrees > 0, graph @ groups / np.maximum(degrees, 1), 1 / groups.shape[1])


def _anchors(n_groups: int, n_classes: int) -> np.ndarray:
    """Ȳ: the class that each group stands for."""
    return np.tile(np.eye(n_classes), (n_groups // n_classes, 1))
