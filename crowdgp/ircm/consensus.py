"""Consensus maximisation (CM), sections 2.1 and 2.2.

Each column of a filled matrix has one *group* for each class: the items that it put there. Groups
(Q) and items (U) each hold a distribution over the classes, and take turns at averaging:

    Qᵗ = (D_v + αI)⁻¹ (Aᵀ Uᵗ⁻¹ + α Ȳ)    (2.1)
    Uᵗ = D_n⁻¹ A Qᵗ                      (2.2)

A joins items to their groups, D_v and D_n add up the edges, and Ȳ is each group's own class.
The paper's edges are all 1. Here they may have `weights`, whose mean is 1 for each item.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from crowdgp.compute.rows import chunks

KRYLOV_STEPS = 12

Start = Literal["uniform", "votes"]


def bipartite_graph(filled: np.ndarray, weights: np.ndarray, n_classes: int) -> sparse.csr_array:
    """A, items x groups, from items x columns class codes. Group = column * n_classes + label."""
    n_items, n_columns = filled.shape
    groups = (filled + n_classes * np.arange(n_columns)).ravel()
    edges = (weights.ravel().astype(float), groups, n_columns * np.arange(n_items + 1))
    return sparse.csr_array(edges, shape=(n_items, n_columns * n_classes))


def average_groups(filled: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """U = D_n⁻¹ A Q, eq. (2.2). Every item has one edge for each column."""
    n_classes = len(groups) // filled.shape[1]
    graphs = (bipartite_graph(filled[at], weights[at], n_classes) for at in chunks(len(filled)))
    return np.concatenate([graph @ groups for graph in graphs]) / filled.shape[1]


def shared_items(filled: np.ndarray, weights: np.ndarray, n_classes: int) -> Any:
    """AᵀA, left as a product where it would be larger than A."""
    if filled.shape[1] * n_classes**2 > len(filled):
        graph = aslinearoperator(bipartite_graph(filled, weights, n_classes))
        return graph.T @ graph
    graphs = (bipartite_graph(filled[at], weights[at], n_classes) for at in chunks(len(filled)))
    return sum(edges.T @ edges for edges in map(sparse.csr_array.toarray, graphs))


def winners(scores: np.ndarray) -> np.ndarray:
    """Whether each class has the highest score, to rounding, along the last axis."""
    scores = scores.round(12)
    return scores == scores.max(axis=-1, keepdims=True)


class ConsensusPath:
    """Where the iteration stands after any number of steps, found without taking them.

    Putting (2.2) into (2.1) gives Qᵗ = Q⁰ + (I - Tᵗ) (I - T)⁻¹ (Q¹ - Q⁰), where
    T = (D_v + αI)⁻¹ Aᵀ D_n⁻¹ A. T's slowest mode fades by only about α/n a step.
    `start` makes U⁰ uniform, or each item's shares of its filled labels (Q⁰ = Ȳ).
    """

    def __init__(
        self, filled: np.ndarray, weights: np.ndarray, n_classes: int, alpha: float, start: Start
    ) -> None:
        n_columns = filled.shape[1]
        shared = shared_items(filled, weights, n_classes) / n_columns  # Aᵀ D_n⁻¹ A
        sizes = shared @ np.ones(n_columns * n_classes)  # D_v
        self.pulls = (sizes / (sizes + alpha)).reshape(-1, n_classes)  # the paper's D_λ
        roots = np.sqrt(sizes + alpha)[:, None]  # these make T symmetric

        def times_t(block: np.ndarray) -> np.ndarray:
            return shared @ (block / roots) / roots

        anchors = np.tile(np.eye(n_classes), (n_columns, 1))
        self.first = anchors if start == "votes" else np.full(anchors.shape, 1 / n_classes)
        move = times_t(roots * self.first) + alpha * anchors / roots - roots * self.first
        self.rates, modes = krylov_modes(times_t, move, min(n_columns, KRYLOV_STEPS))
        self.modes, self.moves = modes / roots, modes.T @ move

    def groups(self, n_steps: float) -> np.ndarray:
        """Qᵗ, groups x classes. Infinitely many steps give the limit Q*."""
        sums = (1 - self.rates**n_steps) / (1 - self.rates)
        return self.first + self.modes @ (sums[:, None] * self.moves)

    def class_mass(self, n_steps: float, balance: bool) -> np.ndarray:
        """What to divide the scores by, so that a class with fewer groups is not outpulled.

        Items differ by only about α/n, so one empty group would hand them all to the other
        classes. With no empty group the masses are equal, and this is the paper's rule.
        `balance` also allows for the weaker pull of small groups.
        """
        pull = (self.pulls if balance else self.pulls > 0).sum(axis=0)
        at_limit = np.where(pull > 0, pull / pull.sum(), 1)
        return at_limit + self.rates[-1] ** n_steps * (1 / len(pull) - at_limit)


def krylov_modes(times: Callable, start: np.ndarray, n_steps: int) -> tuple[np.ndarray, np.ndarray]:
    """A symmetric matrix's eigenvalues and vectors, within the span of its first powers of `start`.

    T has about one slow mode for each class, so a few steps of block Lanczos hold its whole path.
    """
    basis, block, products = start[:, :0], start, []
    for noise in np.random.default_rng(0).normal(0, 1e-14, (n_steps, *start.shape)):
        block = block + noise  # gives new directions where the powers have run out of them
        for _ in range(2):  # the second pass takes out the first one's rounding
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        basis, block = np.hstack([basis, block]), times(block)
        products.append(block)
    values, vectors = np.linalg.eigh(basis.T @ np.hstack(products))
    return values, basis @ vectors
