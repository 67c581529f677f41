"""How far the workers agree, which says whether the task is clear. No model is needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.analysis.coefficients import alpha, fleiss_and_gwet, intraclass
from crowdgp.analysis.groups import Groups, group_codes
from crowdgp.compute.sums import adder
from crowdgp.votes import Annotations, Scores, as_container, as_numbers
from crowdgp.votes.matching import votes_of
from crowdgp.workers.kappa import kappa_by_pair


@dataclass(frozen=True, repr=False)
class Agreement:
    """What `agreement` finds; see docs/analysis.md. It is NaN if no two workers share an item."""

    alpha: float  # 1 is perfect agreement, and 0 is chance
    low: float
    high: float
    level: str  # "nominal", "ordinal" or "interval"
    levels: pd.DataFrame  # alpha, low and high at each level that suits the votes
    coefficients: pd.DataFrame  # value, low and high of alpha, and fleiss_kappa and gwet_ac1 or icc
    by_group: pd.DataFrame | None  # alpha, low, high and level
    observed: float  # how often two workers give an item the same class
    by_class: pd.Series  # the nominal α of each class against all the others
    confused: pd.DataFrame  # pairs of classes, by their share of all disagreements
    _votes: Annotations
    _numbers: np.ndarray | None  # that the classes stand for

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Cohen's κ for each `worker` and `other` who share items: `n_items`, `kappa`, `low` and
        `high`. It is made on first use, since the pairs can be far more than the votes."""
        table = kappa_by_pair(self._votes, None if self.level == "nominal" else self._numbers)
        return table.iloc[:0] if self._votes.anonymous else table

    def __repr__(self) -> str:
        levels = self.levels.itertuples()
        named = (f"{level} α {a:.2f}, {low:.2f} to {high:.2f}" for level, a, low, high in levels)
        return f"Agreement({'; '.join(named)})"


def agreement(y: Any, by: Groups = None) -> Agreement:
    """Krippendorff's α and its kin, Cohen's κ for each pair, and the classes most confused.

    `by` gives each item's group, by default `y.groups`. A worker's repeated answers share one vote.
    The intervals are for these workers, on other items of the same kind.

    >>> y = Annotations.from_matrix([["a", "a"], ["a", "a"], ["b", "b"], ["a", "b"]])
    >>> found = agreement(y)
    >>> found.observed, round(found.alpha, 3)
    (0.75, 0.533)
    """
    y = as_container(y, Annotations, Scores)
    votes, is_scores = votes_of(y), isinstance(y, Scores)
    is_rated = votes.ordered and not is_scores
    numbers: Any = np.arange(len(votes.classes)) if is_rated else as_numbers(votes.classes)
    names = ["nominal", "ordinal"] if numbers is not None and len(numbers) > 2 else ["nominal"]
    names = ["interval"] if is_scores else ["ordinal"] if is_rated else names

    keys, ballot = np.unique(votes.pair_codes(), return_inverse=True)
    shape = (len(keys), len(votes.classes))
    ballots = sparse.csr_array((votes.weights, (ballot, votes.label_codes)), shape)
    items, workers = np.divmod(keys, len(votes.workers))
    others = {} if is_scores else fleiss_and_gwet(ballots, items)
    shared = np.bincount(items)[items] > 1
    ballots, items, workers = ballots[shared], items[shared], workers[shared]
    if is_scores:
        workers = np.arange(len(items)) if votes.anonymous else workers
        others["icc"] = intraclass(ballots @ (numbers - numbers.mean()), items, workers)

    columns = ["alpha", "low", "high"]
    levels = pd.DataFrame([alpha(ballots, items, name, numbers) for name in names], names, columns)
    rows = {"alpha": levels.iloc[0].tolist(), **others}
    coefficients = pd.DataFrame(rows, ["value", "low", "high"]).T
    by = votes.groups if by is None else by
    by_group = None
    if by is not None:
        codes, groups = group_codes(votes, by)
        members = adder(codes[items], len(groups)).tolil().rows
        within = [alpha(ballots[at], items[at], names[0], numbers) for at in members]
        by_group = pd.DataFrame(within, groups, columns).assign(level=names[0])
    classes = votes.classes[:0] if is_scores else votes.classes
    details = _by_class(ballots[:, : len(classes)], items, classes)
    value, low, high = rows["alpha"]
    tables = levels, coefficients, by_group
    return Agreement(value, low, high, names[0], *tables, *details, votes, numbers)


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
