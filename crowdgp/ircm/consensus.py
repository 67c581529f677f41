"""Consensus maximisation (CM), sections 2.1 and 2.2.

Each column of a filled matrix has one *group* for each class: the items that it put there. Groups
(Q) and items (U) each hold a distribution over the classes, and take turns at averaging:

    Qᵗ = (D_v + αI)⁻¹ (Aᵀ Uᵗ⁻¹ + α Ȳ)    (2.1)
    Uᵗ = D_n⁻¹ A Qᵗ                      (2.2)

A joins items to their groups, D_v and D_n add up the edges, and Ȳ is each group's own class.
The paper's edges are all 1. Here they may have `weights`, whose mean is 1 for each item.
"""

from typing import Literal

import numpy as np
from scipy import sparse

from crowdgp.compute.rows import chunks

BLOCK_ENTRIES = 100_000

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


def winners(scores: np.ndarray) -> np.ndarray:
    """Whether each class has the highest score, to rounding, along the last axis."""
    scores = scores.round(12)
    return scores == scores.max(axis=-1, keepdims=True)


class ConsensusPath:
    """Where the iteration stands after any number of steps, found without taking them.

    Putting (2.2) into (2.1) gives Qᵗ - Q* = Tᵗ (Q⁰ - Q*), with T = (D_v + αI)⁻¹ Aᵀ D_n⁻¹ A and
    the limit Q* = α (D_v + αI - Aᵀ D_n⁻¹ A)⁻¹ Ȳ. T's slowest mode fades by only about α/n a step.
    `start` makes U⁰ uniform, or each item's shares of its filled labels (Q⁰ = Ȳ).
    """

    def __init__(
        self, filled: np.ndarray, weights: np.ndarray, n_classes: int, alpha: float, start: Start
    ) -> None:
        n_groups = filled.shape[1] * n_classes
        shared = np.zeros((n_groups, n_groups))  # Aᵀ D_n⁻¹ A, whose rows sum to D_v
        for rows in chunks(len(filled), max(256, BLOCK_ENTRIES // n_groups)):
            edges = bipartite_graph(filled[rows], weights[rows], n_classes).toarray()
            shared += edges.T @ edges  # dense is far quicker here
        shared /= filled.shape[1]
        anchors = np.tile(np.eye(n_classes), (filled.shape[1], 1))
        sizes = shared.sum(axis=1)
        self.pulls = (sizes / (sizes + alpha)).reshape(-1, n_classes)  # the paper's D_λ
        self.limit = np.linalg.solve(np.diag(sizes + alpha) - shared, alpha * anchors)
        roots = np.sqrt(sizes + alpha)[:, None]  # these make T symmetric
        self.rates, modes = np.linalg.eigh(shared / roots / roots.T)
        first = anchors if start == "votes" else 1 / n_classes
        self.modes, self.gaps = modes / roots, modes.T @ (roots * (first - self.limit))

    def groups(self, n_steps: float) -> np.ndarray:
        """Qᵗ, groups x classes. Infinitely many steps give Q*."""
        return self.limit + self.modes @ (self.rates[:, None] ** n_steps * self.gaps)

    def class_mass(self, n_steps: float, balance: bool) -> np.ndarray:
        """What to divide the scores by, so that a class with fewer groups is not outpulled.

        Items differ by only about α/n, so one empty group would hand them all to the other
        classes. With no empty group the masses are equal, and this is the paper's rule.
        `balance` also allows for the weaker pull of small groups.
        """
        pull = (self.pulls if balance else self.pulls > 0).sum(axis=0)
        at_limit = np.where(pull > 0, pull / pull.sum(), 1)
        return at_limit + self.rates[-1] ** n_steps * (1 / len(pull) - at_limit)
