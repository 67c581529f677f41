"""Simulated jobs whose workers have a known α, for the coverage of each coefficient's interval.

The workers are alike, so every κ and the ICC equal α.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from crowdgp import Annotations, Scores, agreement
from crowdgp.datasets import simulate_votes
from support.designs import Rates

NAMES = {"fleiss_kappa": "Fleiss's κ", "gwet_ac1": "Gwet's AC1", "icc": "ICC"}


def coverage(y: Annotations | Scores, truths: dict[str, float]) -> Rates:
    """A run in which all the votes are alike has no interval, and counts as a miss."""
    found = agreement(y)
    table = found.coefficients.assign(truth=pd.Series(truths))
    covered = table["truth"].between(table["low"], table["high"])
    rates = {("interval", NAMES.get(name, f"{found.level} α")): covered[name] for name in truths}
    pairs = found.pairs.dropna()
    is_covered = (pairs["low"] <= truths["alpha"]) & (truths["alpha"] <= pairs["high"])
    return rates | ({("interval", "Cohen's κ"): is_covered.mean()} if len(pairs) else {})


def classes(
    rng: np.random.Generator,
    n_items: int,
    alpha: float,
    n_votes: int = 2,
    n_workers: int | None = None,
    shares: tuple[float, ...] = (0.5, 0.5),
    ordered: bool = False,
) -> Rates:
    """A worker knows the class with chance √α, or else draws one, which gives α at every level."""
    confusion = np.sqrt(alpha) * np.eye(len(shares)) + (1 - np.sqrt(alpha)) * np.array(shares)
    truth = rng.choice(len(shares), n_items, p=shares)
    y = simulate_votes(truth, np.array([confusion] * (n_workers or n_votes)), n_votes, rng)
    order = range(len(shares)) if ordered else None
    variety = 1 - np.dot(shares, shares)
    ac1 = 1 - (1 - alpha) * variety / (1 - variety / (len(shares) - 1))
    truths = {"alpha": alpha, "fleiss_kappa": alpha, "gwet_ac1": ac1}
    return coverage(Annotations.from_frame(y.to_frame(), order=order), truths)


def scores(rng: np.random.Generator, n_items: int, alpha: float, n_votes: int = 3) -> Rates:
    """α is the share of the variance that lies between the items."""
    truth = rng.normal(0, np.sqrt(alpha), (n_items, 1))
    given = truth + rng.normal(0, np.sqrt(1 - alpha), (n_items, n_votes))
    return coverage(Scores(Annotations.from_matrix(given.round(2))), {"alpha": alpha, "icc": alpha})


RATINGS = {"shares": (0.1, 0.2, 0.4, 0.2, 0.1), "ordered": True}

DESIGNS: dict[str, Callable[[np.random.Generator], Rates]] = {
    "α 0.7, 12 items, 2 workers": partial(classes, n_items=12, alpha=0.7),
    "α 0.88, 30 items, 2 workers": partial(classes, n_items=30, alpha=0.88),
    "α 0.88, 30 items, 3 workers": partial(classes, n_items=30, alpha=0.88, n_votes=3),
    "α 0.2, 20 items, 10 workers, 4 classes": partial(
        classes, n_items=20, alpha=0.2, n_votes=10, shares=(0.25,) * 4
    ),
    "α 0.8, 100 items, 3 workers, a rare class": partial(
        classes, n_items=100, alpha=0.8, n_votes=3, shares=(0.92, 0.08)
    ),
    "α 0.5, 1,000 items, 3 of 50 workers": partial(
        classes, n_items=1000, alpha=0.5, n_votes=3, n_workers=50
    ),
    "α 0.8, 20 items, 3 workers who rate": partial(
        classes, n_items=20, alpha=0.8, n_votes=3, **RATINGS
    ),
    "α 0.6, 300 items, 2 workers who rate": partial(classes, n_items=300, alpha=0.6, **RATINGS),
    "α 0.9, 15 items, 3 workers who score": partial(scores, n_items=15, alpha=0.9),
    "α 0.5, 15 items, 10 workers who score": partial(scores, n_items=15, alpha=0.5, n_votes=10),
    "α 0.7, 300 items, 3 workers who score": partial(scores, n_items=300, alpha=0.7),
}
