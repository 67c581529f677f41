"""Cohen's κ between two workers, or between a worker and an audit."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.compute.intervals import agreement_interval
from crowdgp.votes import Annotations


def kappa_by_pair(y: Annotations, numbers: np.ndarray | None) -> pd.DataFrame:
    """For each two workers, on the items that they share. Classes that stand for `numbers` have
    quadratic weights."""
    cells = y.worker_codes * np.int64(len(y.classes)) + y.label_codes
    columns, cells = pd.factorize(cells, sort=True)
    votes = sparse.csr_array((y.weights, (y.task_codes, columns)))
    both = (votes.T @ votes).tocoo()
    (worker, other), labels = np.divmod(cells[np.array(both.coords)], len(y.classes))
    kept = worker < other
    pair, pairs = pd.factorize((worker * len(y.workers) + other)[kept], sort=True)
    table = _kappa(pair, labels[:, kept], both.data[kept], numbers)
    table.insert(0, "worker", y.workers[pairs // len(y.workers)])
    table.insert(1, "other", y.workers[pairs % len(y.workers)])
    return table


def scorecard(y: Annotations, audit: np.ndarray) -> pd.DataFrame:
    """Each worker's plain record against the `audit`, which has each item's class code or -1.

    Precision and recall are those of the second of two classes, or else their means over the
    classes where they are defined.
    """
    y = y.select_votes(audit[y.task_codes] >= 0)
    truth, numbers = audit[y.task_codes], np.arange(len(y.classes)) if y.ordered else None
    pair, workers = pd.factorize(y.worker_codes)
    table = _kappa(pair, (y.label_codes, truth), y.weights, numbers).set_index(workers)
    table.columns = ["n_audit", "kappa", "kappa_low", "kappa_high"]
    votes = pd.DataFrame({"right": y.weights * (y.label_codes == truth), "all": y.weights})
    for name, classes in [("precision", y.label_codes), ("recall", truth)]:
        sums = votes.groupby([y.worker_codes, classes]).sum()
        sums = sums[sums.index.isin([1], level=1) | (len(y.classes) > 2)]
        table[name] = (sums["right"] / sums["all"]).groupby(level=0).mean()
    table = table.reindex(range(len(y.workers))).fillna({"n_audit": 0})
    return table.astype({"n_audit": int}).set_index(y.workers)


@np.errstate(invalid="ignore", divide="ignore")
def _kappa(pair: np.ndarray, labels: Any, counts: np.ndarray, numbers: Any) -> pd.DataFrame:
    """From the cells of each pair's table, each of which has two `labels` and a count.

    The variance is that of Fleiss, Cohen and Everitt (1969).
    """
    (first, second), n_items = labels, np.bincount(pair, counts)
    shares = counts / n_items[pair]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(pair, shares * values)

    def differing(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The chance that a label differs from a random one of the other worker's."""
        codes = pd.factorize(np.append(own, other) * len(n_items) + np.tile(pair, 2))[0]
        of_own, of_other = np.split(codes, 2)
        return 1 - np.bincount(of_other, shares, len(codes))[of_own]

    apart, by_chance = first != second, differing(first, second) + differing(second, first)
    chance = mean(by_chance) / 2
    if numbers is not None:
        a, b = numbers[first], numbers[second]
        apart = (a - b) ** 2
        by_chance = (a - mean(b)[pair]) ** 2 + (b - mean(a)[pair]) ** 2
        by_chance += (mean(a**2 + b**2) - mean(a) ** 2 - mean(b) ** 2)[pair]
    expected = np.where(chance > 1e-9, mean(by_chance) / 2, np.nan)
    ratio = mean(apart) / expected
    influence = (apart - ratio[pair] * (by_chance - expected[pair])) / expected[pair]
    kappa, low, high = agreement_interval(ratio, mean(influence**2) / n_items, n_items, chance)
    n_items = n_items.round().astype(int)
    return pd.DataFrame({"n_items": n_items, "kappa": kappa, "low": low, "high": high})
