"""Real crowds as projects often meet them. Benchmarks have even classes and many votes an item."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdgp.datasets import Dataset


def uneven(data: Dataset, rank: int, seed: int, others_per_item: float = 0.125) -> Dataset:
    """The items of one true class, with few of the others. Rank 0 is the commonest class."""
    judged = np.random.default_rng(seed).permutation(np.flatnonzero(data.truth >= 0))
    truth = data.truth[judged]
    common = truth == np.argsort(-np.bincount(truth), kind="stable")[rank]
    others = judged[~common][: round(others_per_item * common.sum())]
    rows = np.sort(np.append(judged[common], others))
    return Dataset(None, data.y[rows], data.truth[rows])


def thinned(data: Dataset, n_votes: int, seed: int) -> Dataset:
    """At most this many of each item's votes, drawn at random."""
    draws = pd.Series(np.random.default_rng(seed).random(len(data.y.task_codes)))
    ranks = draws.groupby(data.y.task_codes).rank().to_numpy()
    return replace(data, y=data.y.select_votes(ranks <= n_votes))
