"""How far the workers agree, which says whether the task is clear. No model is needed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special

from crowdgp.analysis.evaluation import Z, wilson_interval
from crowdgp.analysis.groups import Groups, group_codes
from crowdgp.compute.sums import adder
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.matching import votes_of
from crowdgp.votes.scores import Scores, as_scores
from crowdgp.votes.sorting import as_numbers


@dataclass(frozen=True, repr=False)
class Agreement:
    """What `agreement` finds; see docs/analysis.md. It is NaN if no two workers share an item."""

    alpha: float  # 1 is perfect agreement, and 0 is chance
    low: float
    high: float
    level: str  # "nominal", "ordinal" or "interval"
    levels: pd.DataFrame  # alpha, low and high at each level that suits the votes
    by_group: pd.DataFrame | None  # alpha, low, high and level
    observed: float  # how often two workers give an item the same class
    by_class: pd.Series  # the nominal α of each class against all the others
    confused: pd.DataFrame  # pairs of classes, by their share of all disagreements

    def __repr__(self) -> str:
        levels = self.levels.itertuples()
        named = (f"{level} α {a:.2f}, {low:.2f} to {high:.2f}" for level, a, low, high in levels)
        return f"Agreement({'; '.join(named)})"


def agreement(y: Annotations | Scores, by: Groups = None) -> Agreement:
    """Krippendorff's α, overall and for each class and group, and the classes most confused.

    `by` gives each item's group, by default `y.groups`. A worker's repeated answers share one vote.
    The intervals are for these workers, on other items of the same kind.

    >>> y = Annotations.from_matrix([["a", "a"], ["a", "a"], ["b", "b"], ["a", "b"]])
    >>> found = agreement(y)
    >>> found.observed, round(found.alpha, 3)
    (0.75, 0.533)
    """
    votes = votes_of(y)
    numbers = as_numbers(votes.classes)
    names = ["nominal"]
    if isinstance(y, Scores):
        names = ["interval"]
        numbers = as_scores(votes.classes)
    elif y.ordered:
        names = ["ordinal"]
        numbers = np.arange(len(y.classes))
    elif numbers is not None and len(numbers) > 2:
        names = ["nominal", "ordinal"]

    # A ballot is one worker's answers on one item.
    keys, ballot = np.unique(votes.pair_codes(), return_inverse=True)
    shape = (len(keys), len(votes.classes))
    ballots = sparse.csr_array((votes.weights, (ballot, votes.label_codes)), shape)
    items = keys // len(votes.workers)
    shared = np.bincount(items)[items] > 1
    ballots, items = ballots[shared], items[shared]

    columns = ["alpha", "low", "high"]
    levels = pd.DataFrame([_alpha(ballots, items, name, numbers) for name in names], names, columns)
    by = votes.groups if by is None else by
    by_group = None
    if by is not None:
        codes, groups = group_codes(votes, by)
        members = adder(codes[items], len(groups)).tolil().rows
        within = [_alpha(ballots[rows], items[rows], names[0], numbers) for rows in members]
        by_group = pd.DataFrame(within, groups, columns).assign(level=names[0])
    classes = votes.classes[:0] if isinstance(y, Scores) else votes.classes
    details = _by_class(ballots[:, : len(classes)], items, classes)
    alpha, low, high = levels.iloc[0].tolist()
    return Agreement(alpha, low, high, names[0], levels, by_group, *details)


def _alpha(
    ballots: sparse.csr_array, items: np.ndarray, level: str, numbers: np.ndarray | None
) -> tuple[float, float, float]:
    """α = 1 - (n - 1) Σ_items (distances within) / (m - 1) / (distances among all n votes).

    At each level the distance is the squared one between points: corners, midranks or scores.
    Among m points x, these add up to m Σ|x|² - |Σx|².

    Times the `chance` that two votes differ, 1 - α is a share of disagreements. It gets Wilson's
    interval for as many pairs of votes as the k items are worth by the delta method. A quarter of
    a further disagreement keeps that worth near k where the workers hardly ever differ.
    """
    totals = ballots.sum(axis=0)
    if np.count_nonzero(totals) < 2:
        return np.nan, np.nan, np.nan
    points = sparse.eye_array(len(totals))
    if level != "nominal" and numbers is not None:
        if level == "ordinal":
            order = numbers.argsort()
            numbers = (totals[order].cumsum() - totals[order] / 2)[order.argsort()]
        points = sparse.csr_array((numbers[:, None] - numbers.mean()) / numbers.std())
    distinct, items = np.unique(items, return_inverse=True)
    by_item = adder(items, len(distinct)).tocsr()
    sizes = np.bincount(items)
    placed = ballots @ points
    sums = by_item @ placed
    squares = by_item @ (ballots @ (points**2).sum(axis=1))
    with_oneself = squares - by_item @ (placed**2).sum(axis=1)
    within = (sizes * squares - (sums**2).sum(axis=1) - with_oneself) / (sizes - 1)

    n, square, total = sizes.sum(), squares.sum(), sums.sum(axis=0)
    among_all = n * square - total @ total
    ratio = (n - 1) * within.sum() / among_all
    in_all = sizes * square + n * squares - 2 * sums @ total
    influence = ((n - 1) * within - ratio * in_all) / among_all + ratio * sizes / n

    k, chance = len(distinct), min(1 - totals @ totals / n**2, 0.5)
    student = special.stdtrit(max(k - 1, 1), 0.975) / Z
    variance = (chance * student) ** 2 * (influence @ influence) * k / max(k - 1, 1)
    share = min(chance * ratio, 1)
    ends = wilson_interval(share, (share * (1 - share) + 0.25 / k) / (variance + 0.25 / k**2))
    return 1 - ratio, max(1 - ends[1] / chance, -1), 1 - ends[0] / chance


def _by_class(
    ballots: sparse.csr_array, items: np.ndarray, classes: np.ndarray
) -> tuple[float, pd.Series, pd.DataFrame]:
    """From the coincidences o_ck = Σ_items (pairs of ballots for c and k) / (m - 1)."""
    weighted = sparse.diags_array((np.bincount(items)[items] - 1) ** -0.5) @ ballots
    counts = adder(items, items.max(initial=0) + 1).tocsr() @ weighted
    coincidences = (counts.T @ counts - weighted.T @ weighted).toarray()
    totals = coincidences.sum(axis=1)
    n = totals.sum()
    differing = totals - coincidences.diagonal()
    first, second = np.nonzero(np.triu(coincidences, 1) > 1e-9)
    with np.errstate(invalid="ignore", divide="ignore"):
        observed = float(coincidences.trace() / n)
        alphas = 1 - (n - 1) * differing / (totals * (n - totals))
        shares = 2 * coincidences[first, second] / differing.sum()
    confused = pd.DataFrame({"first": classes[first], "second": classes[second], "share": shares})
    confused = confused.sort_values("share", ascending=False, kind="stable", ignore_index=True)
    return observed, pd.Series(alphas, pd.Index(classes, name="label"), name="alpha"), confused
