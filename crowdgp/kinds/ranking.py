"""A ranking from comparisons of pairs. docs/comparisons.md has the model."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse, special, stats
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from crowdgp.compute.intervals import Z
from crowdgp.compute.rows import Matrix
from crowdgp.compute.settings import COUNT, check_settings
from crowdgp.kinds.bradley_terry import BradleyTerry
from crowdgp.votes import Comparisons, fit_inputs
from crowdgp.votes.ids import Ids, as_list, locate, preview

N_DRAWS = 1000
VAGUE_SPREAD = 1e4  # a prior variance that says nothing about the scores, but keeps them finite
SPREAD_DOUBT = 0.1  # by how much the variance of the judges' side biases may be too low
PRIOR_PAIRS = 100  # so that without any, the unit of the scores is unsure by a tenth
FIXED_SIDES = 0.05  # of the variation in sides that shuffling would give
N_NEIGHBOURS = 20  # in the ranking: a pair further apart is seldom worth asking


class CrowdRanking(BaseEstimator):
    """Scores and ranks with intervals, and each judge's reliability, side bias and flag.

    Attributes
    ----------
    ranking_ : DataFrame
        By item, the best first: `score`, in log odds, with its 95% interval `low` to `high`;
        `rank`, with its 95% interval `rank_low` to `rank_high`; `n_comparisons`; and `component`,
        which numbers the groups of items that comparisons connect.
    annotators_ : DataFrame
        By judge: `n_labels`; `reliability`, which is 1 on average and 0 for random verdicts;
        `side_bias`, in log odds for the left; `first_share`, the same as the chance of picking
        the first of two equal items, with `first_share_low` and `first_share_high`; and `flag`,
        which is "", "spammer" or "adversary". It has no rows if the judges are unknown.
    side_bias_, first_share_ : float
        The same for all the verdicts together.
    sides_vary_ : bool
        Whether the items change sides enough for a side bias to be told from a better item.
    n_components_ : int
        1 if comparisons connect all the items.
    covariance_ : ndarray or sparse array
        Of the scores, in the order of `ranking_`.
    notes_ : list of str
        What was assumed, and what the comparisons cannot identify.

    Examples
    --------
    >>> table = pd.DataFrame({"left": ["a", "c", "a"], "right": ["b", "b", "c"]})
    >>> y = Comparisons.from_frame(table.assign(worker="ann", label=["a", "b", "a"]))
    >>> CrowdRanking().fit(None, y).ranking_["rank"].to_dict()
    {'a': 1, 'b': 2, 'c': 3}
    """

    answer_kind = Comparisons

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to `Comparisons` or a frame of them, as `fit(y)` or `fit(None, y)`."""
        X, y = fit_inputs(X, y, Comparisons)
        if X is not None:
            raise ValueError("CrowdRanking takes no features. Call fit(y).")
        if len(y) == 0:
            raise ValueError("There are no comparisons: every label is missing.")
        fitted = BradleyTerry(y).fit()
        # The prior suits the items on average. Without it, an interval holds for any one of them.
        unshrunk, covariance = fitted.posterior(VAGUE_SPREAD)
        # The unit of the scores rests on the judges' prior, as far as their reliability is unknown.
        unit_error = fitted.shares @ fitted.judges.slope_variance / 3
        # Only pairs of verdicts by one judge measure that prior.
        unit_error += (special.comb(fitted.by_judge(), 2).sum() / 3 + PRIOR_PAIRS) ** -0.5
        margin = Z * np.sqrt(covariance.diagonal() + (unit_error * fitted.scores) ** 2)
        scores, covariance = fitted.posterior(fitted.spread)
        # Rounded, so that items with the same record share a rank.
        ranks = stats.rankdata(-scores.round(6), "min").astype(int)
        best, worst = _rank_limits(scores, covariance)
        columns = {
            "score": scores,
            "low": np.minimum(unshrunk - margin, scores),
            "high": np.maximum(unshrunk + margin, scores),
            "rank": ranks,
            "rank_low": np.minimum(best, ranks),
            "rank_high": np.maximum(worst, ranks),
            "n_comparisons": fitted.n_comparisons,
            "component": fitted.component,
        }
        order = np.argsort(ranks, kind="stable")
        self.ranking_ = pd.DataFrame(columns, y.items).iloc[order]
        self.covariance_ = covariance[order][:, order]
        if len(contenders := self.contenders()) > 1:
            self.ranking_.loc[contenders, "rank_low"] = 1
            self.ranking_["rank_high"] = self.ranking_["rank_high"].clip(lower=2)
        self.n_components_ = int(fitted.component.max() + 1)
        self.side_bias_ = fitted.side_bias
        self.first_share_ = float(special.expit(self.side_bias_))
        self.sides_vary_ = bool(fitted.side_spread >= FIXED_SIDES)
        self.annotators_ = _judge_table(fitted)
        self.notes_ = self._notes(fitted)
        return self

    def contenders(self, level: float = 0.05) -> pd.Index:
        """The first item, and those that it does not surely beat.

        If it stands alone, its lead is real. Each test is two-sided, which pays for the choice of
        the leader among any number of items, so such a claim is false with at most this chance.
        """
        check_is_fitted(self)
        rows = np.arange(len(self.ranking_))
        gaps, variances = self._differences(0 * rows, rows)
        return self.ranking_.index[gaps**2 <= stats.chi2.isf(level, 1) * variances]

    def win_probability(self, left: Ids, right: Ids) -> np.ndarray:
        """The chance that an average judge with no side bias prefers `left`. A tie counts half.

        Parameters
        ----------
        left, right : an item, or a list of items
        """
        check_is_fitted(self)
        problem = "The item {unknown} was in no comparison."
        rows = (locate(as_list(items), self.ranking_.index, problem) for items in (left, right))
        gaps, variances = self._differences(*rows)
        return special.expit(gaps / np.sqrt(1 + np.pi * variances / 8))  # MacKay's approximation

    def next_pairs(self, n: int = 10) -> pd.DataFrame:
        """The pairs most worth asking next, as `left`, `right` and `gain`, the best first.

        The gain is the chance that the pair is ranked the wrong way round, times the share of the
        variance of its gap that one more verdict would remove. So that a batch is varied, the gain
        is halved for each earlier pair that has one of the same items. The sides are shuffled.
        """
        check_is_fitted(self)
        check_settings({"n": n}, {"n": COUNT})
        items = self.ranking_.index
        upper = np.repeat(np.arange(len(items)), N_NEIGHBOURS)
        lower = upper + np.tile(1 + np.arange(N_NEIGHBOURS), len(items))
        upper, lower = upper[lower < len(items)], lower[lower < len(items)]
        gaps, variances = self._differences(upper, lower)
        information = variances * special.expit(gaps) * special.expit(-gaps)
        gains = special.ndtr(-gaps / np.sqrt(variances)) * information / (1 + information)
        chosen = []
        sides = np.random.default_rng(self.ranking_["n_comparisons"].sum())  # new for each batch
        for _ in range(min(n, len(gains))):
            best = gains.argmax()
            pair = sides.permutation([upper[best], lower[best]])
            chosen.append((*items[pair], gains[best]))
            gains[np.isin(upper, pair) | np.isin(lower, pair)] /= 2
            gains[best] = -np.inf
        return pd.DataFrame(chosen, columns=["left", "right", "gain"])

    def _differences(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the gaps between these rows of the ranking."""
        scores = self.ranking_["score"].to_numpy()
        variances = self.covariance_.diagonal()
        shared = self.covariance_[first, second]
        return scores[first] - scores[second], variances[first] + variances[second] - 2 * shared

    def _notes(self, fitted: BradleyTerry) -> list[str]:
        leaders = preview(self.ranking_.drop_duplicates("component").index)
        is_fixed = not self.sides_vary_
        has_bias = self.sides_vary_ and abs(self.side_bias_) > Z * np.sqrt(fitted.side_variance)
        notes = {
            f"The items form {self.n_components_:,} groups that no comparison connects, led by "
            f"{leaders}. Ranks across groups assume that the groups are equally good. Compare some "
            "items from different groups.": self.n_components_ > 1,
            "The items hardly change sides, or one side never wins, so a preference for a side "
            "cannot be told from a better item. We credit the items, and not the side.": is_fixed,
            f"Of two equal items, the judges pick the first {self.first_share_:.0%} of the time. "
            "The scores are corrected for this.": has_bias,
        }
        return [note for note, applies in notes.items() if applies]


def rank_groups(y: Comparisons, by: Any = None) -> pd.DataFrame:
    """The `ranking_` within each group, with the columns `group` and `leads`.

    `by` has a group for each comparison, or maps each prompt to one. By default it is `y.groups`.
    An item `leads` if its first place is real, allowing for the number of groups.
    """
    frame = y.to_frame()
    is_keyed = isinstance(by, pd.Series) and (by.index.name or by.index.dtype.kind != "i")
    if "prompt" in frame and (is_keyed or isinstance(by, Mapping)):
        by = frame["prompt"].map(by)
    groups = y.groups if by is None else np.asarray(by)
    if groups is None or groups.shape != (len(y),):
        raise ValueError("`by=` needs a group for each comparison, or a mapping from the prompts.")
    tables = {}
    parts = frame.groupby(pd.Series(groups).fillna("").replace("", "(no group)").astype(str))
    for name, part in parts:
        model = CrowdRanking().fit(None, Comparisons.from_frame(part))
        is_real = len(model.contenders(0.05 / len(parts))) == model.n_components_ == 1
        tables[name] = model.ranking_.assign(leads=is_real & (model.ranking_["rank"] == 1))
    return pd.concat(tables, names=["group"]).reset_index()


def _rank_limits(scores: np.ndarray, covariance: Matrix) -> np.ndarray:
    """The best and the worst rank of each item's 95% interval."""
    rng = np.random.default_rng(0)
    if sparse.issparse(covariance):  # among so many, one draw of the others stands for all
        errors = np.sqrt(covariance.diagonal())
        others = np.sort(rng.normal(-scores, errors))
        places = others.searchsorted([-scores - Z * errors, -scores + Z * errors])
        return (places + 1).clip(max=len(scores))
    # The scores add up to zero, so their covariance needs a common shift to be positive definite.
    root = np.linalg.cholesky(covariance + covariance.diagonal().mean())
    draws = scores + rng.standard_normal((N_DRAWS, len(scores))) @ root.T
    ranks = 1 + (-draws).argsort(axis=1).argsort(axis=1)
    return np.quantile(ranks, [0.025, 0.975], axis=0, method="nearest")


def _judge_table(fitted: BradleyTerry) -> pd.DataFrame:
    side_bias = fitted.side_bias + fitted.judges.bias * fitted.has_sides
    own = fitted.judges.bias_variance
    from_prior = SPREAD_DOUBT * (own / fitted.judge_spreads[0]) ** 2
    margin = Z * np.sqrt(own + from_prior + fitted.side_variance)
    columns = {
        "n_labels": fitted.by_judge(),
        "reliability": 1 + fitted.judges.slope,
        "side_bias": side_bias,
        "first_share": special.expit(side_bias),
        "first_share_low": special.expit(side_bias - margin),
        "first_share_high": special.expit(side_bias + margin),
        "flag": fitted.flags() if len(side_bias) > 1 else "",
    }
    table = pd.DataFrame(columns, fitted.y.workers)
    return table.iloc[:0] if fitted.y.anonymous else table
