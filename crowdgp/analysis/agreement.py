"""How far the workers agree, which says whether the task is clear. No model is needed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.analysis.groups import Groups, group_codes
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.sorting import as_numbers

RESAMPLES = 1000
BUCKETS = 500  # more items than this are resampled in random buckets, so the cost stays fixed


@dataclass(frozen=True, repr=False)
class Agreement:
    """What `agreement` finds. A figure is NaN where no two workers share an item.

    Attributes
    ----------
    alpha, low, high : float
        Krippendorff's α with its 95% interval: 1 is perfect agreement, and 0 is chance.
    level : str
        That of `alpha`: "ordinal" for ordered classes, or else "nominal".
    levels : DataFrame
        `alpha`, `low` and `high` at each level that suits the classes. Numbers whose order was
        not declared have both.
    observed : float
        How often two workers give an item the same label.
    by_class : Series
        The nominal α of each class against all the others.
    by_group : DataFrame or None
        `alpha`, `low` and `high` within each group of items.
    confused : DataFrame
        Pairs of classes, `first` and `second`, by their `share` of all disagreements.
    """

    alpha: float
    low: float
    high: float
    level: str
    levels: pd.DataFrame
    observed: float
    by_class: pd.Series
    by_group: pd.DataFrame | None
    confused: pd.DataFrame

    def __repr__(self) -> str:
        named = (
            f"{at} α {a:.2f}, {lo:.2f} to {hi:.2f}" for at, a, lo, hi in self.levels.itertuples()
        )
        return f"Agreement({'; '.join(named)})"


def agreement(y: Annotations, by: Groups = None) -> Agreement:
    """Krippendorff's α, overall and for each class and group, and the classes most confused.

    Parameters
    ----------
    y : Annotations
        The votes. A worker's repeated answers share one vote, and are not paired with each other.
    by : Series, mapping or array, optional
        Each item's group, by task or in the order of `y.tasks`. By default `y.groups`.

    Returns
    -------
    Agreement
        Its intervals come from a seeded bootstrap of the items.

    References
    ----------
    Krippendorff (2011), Computing Krippendorff's alpha-reliability.

    Examples
    --------
    >>> y = Annotations.from_matrix([["a", "a"], ["a", "a"], ["b", "b"], ["a", "b"]])
    >>> found = agreement(y)
    >>> found.observed, round(found.alpha, 3)
    (0.75, 0.533)
    """
    pairs = _Pairs.of(y)
    coincidences = pairs.coincidences()
    totals, n = coincidences.sum(axis=1), coincidences.sum()
    numbers = as_numbers(y.classes)
    orders: dict[str, np.ndarray | None] = {"nominal": None}
    if y.ordered:
        orders = {"ordinal": np.arange(len(totals))}
    elif numbers is not None and len(numbers) > 2:
        orders["ordinal"] = numbers.argsort()
    columns = ["alpha", "low", "high"]
    levels = pd.DataFrame([pairs.alpha(order) for order in orders.values()], list(orders), columns)
    level = levels.index[0]

    by_group = None
    if (by := y.groups if by is None else by) is not None:
        codes, names = group_codes(y, by)
        members = pd.Series(codes).groupby(codes).indices.values()
        within = [pairs.take(rows).alpha(orders[level]) for rows in members]
        by_group = pd.DataFrame(within, names, columns)

    differing = totals - coincidences.diagonal()
    first, second = np.nonzero(np.triu(coincidences, 1) > 1e-9)
    with np.errstate(invalid="ignore", divide="ignore"):
        observed = float(coincidences.trace() / n)
        by_class = 1 - (n - 1) * differing / (totals * (n - totals))
        shares = 2 * coincidences[first, second] / differing.sum()
    confused = pd.DataFrame(
        {"first": y.classes[first], "second": y.classes[second], "share": shares}
    )
    alpha, low, high = levels.loc[level].tolist()
    return Agreement(
        alpha,
        low,
        high,
        level,
        levels,
        observed,
        pd.Series(by_class, pd.Index(y.classes, name="label"), name="alpha"),
        by_group,
        confused.sort_values("share", ascending=False, kind="stable", ignore_index=True),
    )


@dataclass(frozen=True)
class _Pairs:
    """Items x (class, class): each item's part in the coincidence matrix.

    o_ck = (ordered pairs of votes c, k by different workers) / (workers on the item - 1)
    """

    cells: sparse.csr_array
    n_classes: int

    @classmethod
    def of(cls, y: Annotations) -> "_Pairs":
        n_classes, votes = len(y.classes), y.matrix.tocoo()
        label, worker = votes.col % n_classes, votes.col // n_classes
        counts = sparse.csr_array((votes.data, (votes.row, label)), (len(y), n_classes))
        ballots, ballot = np.unique(
            votes.row.astype(np.int64) * len(y.workers) + worker, return_inverse=True
        )
        own = sparse.csr_array((votes.data, (ballot, label)), (len(ballots), n_classes))
        cells = _outer(counts, np.arange(len(y)), len(y))
        cells = cells - _outer(own, ballots // len(y.workers), len(y))
        others = counts.sum(axis=1).round() - 1
        return cls(sparse.diags_array((others > 0) / others.clip(1)) @ cells, n_classes)

    def take(self, rows: np.ndarray) -> "_Pairs":
        return _Pairs(self.cells[rows], self.n_classes)

    def coincidences(self) -> np.ndarray:
        return self.cells.sum(axis=0).reshape(self.n_classes, self.n_classes)

    def alpha(self, order: np.ndarray | None) -> tuple[float, float, float]:
        """α = 1 - (n - 1) Σ o_ck δ_ck / Σ n_c n_k δ_ck, and its interval.

        The ordinal δ is the squared difference of midranks. The resamples keep it fixed.
        """
        totals = self.coincidences().sum(axis=1)
        distances = 1 - np.eye(self.n_classes)
        if order is not None:
            ranks = (totals[order].cumsum() - totals[order] / 2)[order.argsort()]
            distances = (ranks[:, None] - ranks) ** 2
        if totals @ distances @ totals < 1e-9:
            return np.nan, np.nan, np.nan
        rng = np.random.default_rng(0)
        cells = self.cells[rng.permutation(np.flatnonzero(self.cells.sum(axis=1) > 1))].tocoo()
        size = min(cells.shape[0], BUCKETS)
        bucket = cells.row % size
        unlike = np.bincount(bucket, cells.data * distances.ravel()[cells.col], size)
        values = sparse.coo_array(
            (cells.data, (bucket, cells.col // self.n_classes)), (size, self.n_classes)
        )
        draws = rng.integers(size, size=(RESAMPLES, size)) + size * np.arange(RESAMPLES)[:, None]
        times = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        times = np.vstack([np.ones(size), times])  # first, the votes as they are
        n_c = times @ values.toarray()
        expected = ((n_c @ distances) * n_c).sum(axis=1)
        varied = expected > 1e-9
        alphas = 1 - ((n_c.sum(axis=1) - 1) * (times @ unlike))[varied] / expected[varied]
        return alphas[0], *np.quantile(alphas, [0.025, 0.975])


def _outer(vectors: sparse.csr_array, items: np.ndarray, n_items: int) -> sparse.csr_array:
    """The outer product of each row with itself, flattened, and summed within its item."""
    width, left = vectors.shape[1], vectors.tocoo()
    right = vectors[left.row].tocoo()
    cells = (items[left.row[right.row]], left.col[right.row] * width + right.col)
    return sparse.csr_array((left.data[right.row] * right.data, cells), (n_items, width**2))
