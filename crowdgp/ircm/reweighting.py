"""The loop around consensus (Algorithm 1, lines 7 to 12, and Algorithm 2), and its steps."""

from dataclasses import dataclass
from math import ceil
from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy import special

from crowdgp.compute.rows import chunks
from crowdgp.ircm.consensus import ConsensusPath, Start, average_groups, bipartite_graph, winners
from crowdgp.votes import Annotations
from crowdgp.workers.confusions import confusion_counts, log_evidence, normalised

JUDGED_ITEMS = 10_000  # evenly spaced, and enough to tell the candidate steps apart
KEPT_SHARE = 0.5

Steps = int | Literal["auto", "limit"]


@dataclass(kw_only=True, eq=False, repr=False)
class ConsensusSettings:
    """`IRCM` explains each."""

    n_steps: Steps = "auto"
    start: Start = "uniform"
    n_columns: int = 60
    alpha: float = 2.0
    max_iter: int = 15
    balance: bool = False


@dataclass(frozen=True)
class Iteration:
    winners: np.ndarray  # items x classes: whether the class has, or ties for, the highest score
    competences: np.ndarray  # of each filled column, against these labels
    n_steps: float

    @property
    def labels(self) -> np.ndarray:
        return self.winners.argmax(axis=1)


@dataclass(frozen=True)
class Consensus:
    scores: np.ndarray  # items x classes
    votes: np.ndarray  # [column, its label, class]: what each label adds to a new item's score
    history: list[Iteration]


def sample_columns(
    filled: np.ndarray, weights: np.ndarray, competence: np.ndarray, n_columns: int, rng: Generator
) -> np.ndarray:
    """Eq. (2.4): each new entry copies its row's entry j with a chance in proportion to wⱼ,
    and to that entry's own weight."""
    sampled = np.zeros((len(filled), n_columns), dtype=filled.dtype)
    for rows in chunks(len(filled)):
        chances = weights[rows] * competence
        # Drawing the label by its total weight is the same as drawing the column.
        draws = rng.random(sampled[rows].shape, dtype=np.float32) * chances.sum(axis=1)[:, None]
        for k in range(int(filled[rows].max())):
            sampled[rows] += draws < np.einsum("ij,ij->i", filled[rows] > k, chances)[:, None]
    return sampled


def reweighted_consensus(
    filled: np.ndarray,
    n_classes: int,
    rng: Generator,
    settings: ConsensusSettings,
    weights: np.ndarray | None = None,
    vote_shares: np.ndarray | None = None,
) -> Consensus:
    """Consensus, competences and new columns in turn, until no label changes. The first is fCM.

    `weights` says how much each entry of `filled` counts. In the paper they are all equal.
    With `vote_shares`, the classes' shares of the majority vote, "auto" lets no class starve.
    """
    vote_shares = np.zeros(n_classes) if vote_shares is None else vote_shares
    steps: list = [np.inf if settings.n_steps == "limit" else settings.n_steps]
    if settings.n_steps == "auto":  # up to the number of items, by when little changes
        steps = [3**power for power in range(int(np.log(len(filled)) / np.log(3)) + 1)] + [np.inf]
    judged = slice(None, None, ceil(len(filled) / JUDGED_ITEMS))
    history: list[Iteration] = []
    weights = np.ones(filled.shape, dtype=np.float32) if weights is None else weights
    extended, extended_weights = filled, weights
    competence = np.ones(filled.shape[1])
    for _ in range(settings.max_iter):
        if history:
            competence = history[-1].competences + 1e-12
            new_columns = sample_columns(filled, weights, competence, settings.n_columns, rng)
            extended = np.hstack([filled, new_columns])
            extended_weights = np.hstack([weights, np.ones_like(new_columns, dtype=weights.dtype)])
        path = ConsensusPath(extended, extended_weights, n_classes, settings.alpha, settings.start)
        candidates = [path.groups(t) / path.class_mass(t, settings.balance) for t in steps]
        chosen = 0
        if len(steps) > 1:
            groups = np.hstack(candidates)
            tried = average_groups(extended[judged], extended_weights[judged], groups)
            labellings = winners(np.array(np.hsplit(tried, len(steps)))).argmax(axis=2)
            chosen = best_labelling(filled[judged], labellings, vote_shares)
        scores = average_groups(extended, extended_weights, candidates[chosen])
        best = winners(scores)
        agreement = np.average(filled == best.argmax(axis=1)[:, None], 0, weights)  # eq. (2.7)
        history.append(Iteration(best, agreement, steps[chosen]))
        if len(history) > 1 and (history[-1].labels == history[-2].labels).all():
            break
    # A new item has no sampled entries, so it gets their expectation under eq. (2.4).
    by_column = candidates[chosen].reshape(-1, n_classes, n_classes)
    real, sampled = np.split(by_column, [len(competence)])
    votes = real + np.multiply.outer(normalised(competence), sampled.sum(axis=0))
    return Consensus(normalised(scores + 1e-15), votes, history)


def majority_shares(y: Annotations) -> np.ndarray:
    """Each class's share of the voted items, by majority vote. Tied classes share an item."""
    counts = y.counts()
    return normalised(winners(counts[counts.any(axis=1)])).mean(axis=0)


def best_labelling(filled: np.ndarray, labellings: np.ndarray, vote_shares: np.ndarray) -> int:
    """Which labelling best explains the filled matrix, among those that starve no class.

    The paper leaves the number of steps open. Few steps lean toward classes of equal size, and many
    toward the class that the filled labels favour, so no one count suits even and uneven classes.

    The likelihood is Σᵢ log Σₖ πₖ Πⱼ p(yᵢⱼ | k), with π and p counted from the labelling.
    A class starves with under half of the share of items that the majority vote gives it. If one
    does in every labelling, the labelling in which the worst-off class does best is chosen.
    """
    n_classes, voted = len(vote_shares), vote_shares > 0
    graph = bipartite_graph(filled, np.ones(filled.shape), n_classes)

    def merit(at: int) -> tuple[float, float]:
        decided = np.eye(n_classes)[labellings[at]]
        kept = decided.mean(axis=0)[voted] / vote_shares[voted]
        confusions = normalised(confusion_counts(graph, decided) + 0.5)
        evidence = log_evidence(graph, np.log(confusions))
        log_likelihood = special.logsumexp(evidence, axis=1, b=decided.mean(axis=0)).sum()
        return kept.min(initial=KEPT_SHARE), log_likelihood

    return max(range(len(labellings)), key=merit)
