"""Coefficients of agreement. Each is 1 - observed / expected disagreement, with an interval.

A ballot is one worker's answers on one item, as shares of the classes. `items` has each one's item.
"""

import numpy as np
from scipy import sparse

from crowdgp.compute.intervals import agreement_interval
from crowdgp.compute.sums import adder

UNKNOWN = np.nan, np.nan, np.nan


def alpha(ballots: sparse.csr_array, items: np.ndarray, level: str, numbers: np.ndarray) -> tuple:
    """α = 1 - (n - 1) Σ_items (distances within) / (m - 1) / (distances among all n votes).

    At each level the distance is the squared one between points: corners, midranks or scores.
    """
    totals = ballots.sum(axis=0)
    if np.count_nonzero(totals) < 2:
        return UNKNOWN
    points = sparse.eye_array(len(totals))
    if level == "ordinal":
        order = numbers.argsort()
        numbers = (totals[order].cumsum() - totals[order] / 2)[order.argsort()]
    if level != "nominal":
        points = sparse.csr_array((numbers[:, None] - numbers.mean()) / numbers.std())
    sizes, sums, squares, within = _by_item(ballots, items, points)
    n, square, total = sizes.sum(), squares.sum(), sums.sum(axis=0)
    among_all = n * square - total @ total
    ratio = (n - 1) * within.sum() / among_all
    in_all = sizes * square + n * squares - 2 * sums @ total
    influence = ((n - 1) * within - ratio * in_all) / among_all + ratio * sizes / n
    return agreement_interval(ratio, influence @ influence, len(sizes), 1 - totals @ totals / n**2)


def fleiss_and_gwet(ballots: sparse.csr_array, items: np.ndarray) -> dict[str, tuple]:
    """Fleiss's κ and AC1 with missing answers, as in Gwet's handbook: every item counts alike, and
    a lone vote counts toward the class shares π. By chance, two votes differ with probability
    1 - π·π for Fleiss, and agree with (1 - π·π) / (classes - 1) for Gwet."""
    sizes, counts, _, within = _by_item(ballots, items, sparse.eye_array(ballots.shape[1]))
    shares, is_shared = counts.T @ (1 / sizes) / max(len(sizes), 1), sizes > 1
    if np.count_nonzero(shares) < 2 or not is_shared.any():
        return {"fleiss_kappa": UNKNOWN, "gwet_ac1": UNKNOWN}
    k, variety, rows = is_shared.sum(), 1 - shares @ shares, {}
    observed = (within / sizes).sum() / k
    on_observed = is_shared * (within / sizes - observed) / k
    on_variety = 2 * (1 - variety - counts @ shares / sizes) / len(sizes)
    for name, start, slope in [("fleiss_kappa", 0, 1), ("gwet_ac1", 1, -1 / (len(shares) - 1))]:
        expected = start + slope * variety
        influence = (on_observed - observed / expected * slope * on_variety) / expected
        rows[name] = agreement_interval(observed / expected, influence @ influence, k, expected)
    return rows


def intraclass(scores: np.ndarray, items: np.ndarray, workers: np.ndarray) -> tuple:
    """Shrout and Fleiss's ICC(2,1), for absolute agreement, with missing scores allowed.

    It is 1 less the mean squared difference within an item, over that between scores that share
    neither their item nor their worker. If no worker repeats, that is their ICC(1,1).
    """

    def differences(groups: np.ndarray) -> np.ndarray:
        """From each score to the others of its group: their number, and their summed squares."""
        size, total, square = (np.bincount(groups, scores**power)[groups] for power in range(3))
        return np.array([size - 1, size * scores**2 - 2 * scores * total + square])

    n_near, near = differences(items)
    n_far, far = differences(0 * items) - differences(workers) - [n_near, near]
    if not (n_far.any() and far.sum() > 1e-9 * scores @ scores):
        return UNKNOWN
    observed, expected = np.mean(near / n_near), far.sum() / n_far.sum()
    on_observed = (near / n_near - observed) / len(scores)
    on_expected = 2 * (far - expected * n_far) / n_far.sum()
    influence = np.bincount(items, on_observed - observed / expected * on_expected) / expected
    return agreement_interval(observed / expected, influence @ influence, len(np.unique(items)), 1)


def _by_item(ballots: sparse.csr_array, items: np.ndarray, points: sparse.sparray) -> tuple:
    """Each item's m, Σx, Σ|x|², and the distances between its ballots over m - 1.

    Among m points x, the squared distances add up to m Σ|x|² - |Σx|².
    """
    distinct, items = np.unique(items, return_inverse=True)
    by_item = adder(items, len(distinct)).tocsr()
    sizes, placed = np.bincount(items), ballots @ points
    sums = by_item @ placed
    squares = by_item @ (ballots @ (points**2).sum(axis=1))
    with_oneself = squares - by_item @ (placed**2).sum(axis=1)
    within = sizes * squares - (sums**2).sum(axis=1) - with_oneself
    return sizes, sums, squares, within / (sizes - 1).clip(1)
