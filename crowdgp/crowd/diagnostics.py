"""What the votes show of the crowd as a whole. Tables are patterns x classes."""

import numpy as np

from crowdgp.votes.patterns import Patterns
from crowdgp.workers.confusions import normalised


def error_correlation(patterns: Patterns, probas: np.ndarray, recalls: np.ndarray) -> float:
    """Between two votes on an item given its class, less one standard error.

    Every pair of votes counts alike, except that an item which far more workers saw than usual,
    such as a qualification item, counts as one busy item.
    """
    if not patterns.has_overlap.any():
        return 0.0
    residuals = -recalls[patterns.worker]
    residuals[np.arange(len(residuals)), patterns.label] += 1
    squares = np.einsum("ik,ik->i", probas, patterns.squared_votes() @ residuals**2)
    products = np.einsum("ik,ik->i", probas, (patterns.votes @ residuals) ** 2) - squares
    sizes = np.where(patterns.has_overlap, patterns.sizes, 0)
    n_others = (patterns.n_votes - 1).clip(1)
    n_pairs = n_others * (n_others + 1)
    usual = np.quantile(n_pairs, 0.9, weights=sizes, method="inverted_cdf")
    weights = np.minimum(1, usual / n_pairs)
    products *= weights
    standard_error = np.sqrt(sizes @ products**2 + 1)
    variance = sizes @ (weights * n_others * squares) + 1
    return float(max(sizes @ products - standard_error, 0) / variance)


def label_predictability(patterns: Patterns) -> float:
    """Goodman and Kruskal's τ: how well a vote's label follows from who cast it.

    It is 1 for labelling rules that each give one label, and near 0 for most people.
    """
    own, expected = _variety(patterns)
    return float(np.clip((expected.sum() - own.sum()) / (expected.sum() + 1), 0, 1))


def pair_shares(patterns: Patterns, prior: np.ndarray) -> np.ndarray:
    """Each class's share of the pairs of votes that agree, beside `prior` counts of such pairs.

    Workers count less if their labels vary less than the crowd's, since they agree by habit.
    """
    own, expected = _variety(patterns)
    counts = patterns.weighted_counts(np.minimum(1, (own + 1) / (expected + 1)))
    n_others = (counts @ np.ones(patterns.n_classes) - 1).clip(1)
    return normalised(patterns.sizes / n_others @ _agreeing_pairs(counts) + prior)


def batch_log_odds(patterns: Patterns, prior_items: float) -> np.ndarray:
    """How the other items that an item's workers met differ in class from the whole project.

    Teams get different batches, and without this a team would be blamed for its batch. Each item
    counts for the classes of its agreeing pairs or, if it has none, of its votes.
    """
    counts = patterns.counts
    probas = normalised(_agreeing_pairs(counts) + 1e-3 * counts + 1e-12)
    prior = prior_items * normalised(patterns.sizes @ probas + 1)
    met = (patterns.by_worker(patterns.by_cell(probas)) + prior)[patterns.worker]
    weights = 1 / (met.sum(axis=1) - 1)
    mixes = patterns.votes @ (met * weights[:, None])
    mixes -= (patterns.votes.power(2) @ weights)[:, None] * probas
    return np.log(normalised(mixes.clip(1e-12)) / normalised(prior))


def _agreeing_pairs(counts: np.ndarray) -> np.ndarray:
    return counts * (counts - 1).clip(0)


def _variety(patterns: Patterns) -> tuple[np.ndarray, np.ndarray]:
    """For each worker, their votes' summed Gini impurity, and what the crowd's would make it."""
    given = patterns.by_cell(np.ones(len(patterns.sizes)))
    n_votes = patterns.by_worker(given)
    impurity = 1 - (normalised(patterns.by_label(given) + 1) ** 2).sum()
    own = n_votes - patterns.by_worker(given**2) / n_votes.clip(1e-9)
    return own, (n_votes - 1).clip(0) * impurity
