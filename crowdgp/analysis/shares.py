"""Class shares and mean ratings, with intervals that hold however biased the workers are."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline

from crowdgp.analysis.audit import Audit
from crowdgp.analysis.evaluation import Z, fitted_model, wilson_interval
from crowdgp.analysis.groups import Groups, group_codes
from crowdgp.base import CrowdEstimator
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.known_answers import Answers
from crowdgp.votes.ratings import class_values

AUDITED, OPINION = "random sample", "panel's opinion"
PRIOR_SPREAD = 0.25  # the squared spread of predictions that weighs as much as a slope of 1


def class_shares(
    model: CrowdEstimator | Pipeline,
    y: Annotations,
    gold: Answers = None,
    by: Groups = None,
    audit: Answers = None,
) -> pd.DataFrame:
    """The share of these items that belongs to each class, with a 95% interval.

    Given a random sample of 20 known answers or more, the model's shares are corrected by its
    errors on them, so the interval holds for the true share. Otherwise the share is the panel's
    opinion, and the interval shows only how that would vary on other items of the same kind.

    Parameters
    ----------
    model : estimator or Pipeline
        Any of crowdgp's, fitted with these answers or without.
    y : Annotations
        The votes on the model's items, or on some of them.
    gold : Series or mapping, optional
        Known answers by task. By default, those that the model was fitted with. Answers that
        look picked, such as corrections, count for their own items only.
    by : Series, mapping or array, optional
        Each item's group, such as `y.groups`: by task, or in the order of `y.tasks`.

    Returns
    -------
    DataFrame
        `label`, `share`, `low`, `high` and `basis`, which is "random sample" or "panel's
        opinion". With `by`, `group` comes first.

    References
    ----------
    Angelopoulos, Duchi and Zrnic (2023), PPI++: efficient prediction-powered inference.

    Examples
    --------
    Two lenient judges pass 80% of the items, and a sample shows that 60% deserve it.

    >>> from crowdgp.baselines import MajorityVote
    >>> quality = np.random.default_rng(0).permutation(1000)
    >>> y = Annotations.from_matrix(np.where(quality >= 200, "pass", "fail")[:, None].repeat(2, 1))
    >>> gold = pd.Series(np.where(quality >= 400, "pass", "fail"))[:200]
    >>> class_shares(MajorityVote().fit(None, y), y, audit=gold).round(2)
      label  share   low  high          basis
    0  fail    0.4  0.35  0.45  random sample
    1  pass    0.6  0.55  0.65  random sample
    """
    return share_table(Audit.of(fitted_model(model), y, gold, audit), y, by)


def mean_ratings(
    model: CrowdEstimator | Pipeline,
    y: Annotations,
    gold: Answers = None,
    by: Groups = None,
    audit: Answers = None,
) -> pd.DataFrame:
    """The mean rating of these items, with a 95% interval of the kind that `class_shares` gives.

    Parameters
    ----------
    model, y, gold, by
        As for `class_shares`. The classes must be ordered. Numbers stand for themselves, and
        words for 1, 2, 3 and so on.

    Returns
    -------
    DataFrame
        `rating`, `low`, `high` and `basis`: one row, or with `by` one for each `group`.

    Examples
    --------
    >>> from dataclasses import replace
    >>> from crowdgp.baselines import MajorityVote
    >>> y = replace(Annotations.from_matrix([[1, 2], [2, 2], [4, 5], [5, 5]]), ordered=True)
    >>> mean_ratings(MajorityVote().fit(None, y), y, by=list("aabb"))["rating"].round(2).tolist()
    [1.75, 4.75]
    """
    if not y.ordered:
        raise ValueError("A mean rating needs ordered classes. Read the votes with `order=`.")
    return rating_table(Audit.of(fitted_model(model), y, gold, audit), y, by)


def share_table(audit: Audit, y: Annotations, by: Groups = None) -> pd.DataFrame:
    codes, names = group_codes(y, by)
    share, low, high = _means(audit, np.eye(len(audit.classes)), codes)
    share = (share / share.sum(axis=1, keepdims=True)).clip(low, high)  # some were cut off at 0
    table = pd.DataFrame(
        {"share": share.ravel(), "low": low.ravel(), "high": high.ravel(), "basis": _basis(audit)},
        pd.MultiIndex.from_product([names, audit.classes], names=["group", "label"]),
    ).reset_index()
    return table.drop(columns="group") if by is None else table


def rating_table(audit: Audit, y: Annotations, by: Groups = None) -> pd.DataFrame:
    codes, names = group_codes(y, by)
    values = class_values(audit.classes)
    lowest, span = values.min(), np.ptp(values) or 1.0
    means = _means(audit, (values[:, None] - lowest) / span, codes)
    rating, low, high = lowest + span * np.array(means)[:, :, 0]
    table = pd.DataFrame(
        {"group": names, "rating": rating, "low": low, "high": high, "basis": _basis(audit)}
    )
    return table.drop(columns="group") if by is None else table


def planned_margins(
    audit: Audit, values: np.ndarray, n_answers: float, n_items: float
) -> tuple[float, float]:
    """How far the interval of the mean of `values[class]` would reach with so many random answers.

    First as the sample so far suggests or, without one, if the model's probabilities are right.
    Then if the votes are no help.
    """
    span = np.ptp(values) or 1.0
    values, rows = (values - values.min()) / span, audit.sampled
    predictions, square = audit.probas @ values, audit.probas.mean(axis=0) @ values**2
    mean, unexplained = predictions.mean(), square - np.mean(predictions**2)
    if rows.any():
        answers = values[audit.known[rows]]
        mean, square = answers.mean(), np.mean(answers**2)
        unexplained = np.var(answers - predictions[rows])
    variances = np.minimum([unexplained, np.inf], square - mean**2) + _step(values) ** 2 / n_answers
    low, high = _interval(mean, variances, min(n_answers, n_items), n_answers / n_items)
    likely, worst = span * (high - low) / 2
    return likely, worst


def _basis(audit: Audit) -> str:
    return AUDITED if audit.sampled.any() else OPINION


def _means(audit: Audit, values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, ...]:
    """Groups x columns: the mean of `values[true class]`, each from 0 to 1, and its interval."""
    members = sparse.csc_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    sizes, given = np.bincount(groups)[:, None], audit.known >= 0
    answers = np.eye(len(values))[audit.known[given]]
    certain = members[:, given] @ answers / sizes
    if not audit.sampled.any():
        probas = audit.panel_probas
        shares = certain + members[:, ~given] @ probas[~given] / sizes
        mean = shares @ values
        variance = shares @ values**2 - mean**2 + _step(values) ** 2 / sizes
        return mean, *_interval(mean, variance, sizes, 0.0)

    rows = audit.sampled
    mean, variance, n = _corrected(
        values[audit.known[rows]],
        audit.probas[rows] @ values,
        members @ audit.probas @ values / sizes,
        members[:, rows],
    )
    least = certain @ values
    most = least + 1 - certain.sum(axis=1, keepdims=True)
    mean, fraction = mean.clip(least, most), n / sizes
    # One more error, of one step, keeps a sample that has none from claiming certainty.
    low, high = _interval(mean, variance + _step(values) ** 2 / (n - 1).clip(1), n, fraction)
    # Wilson's interval shrinks toward 0 and 1, but the noise of the predictions does not.
    reach = Z * np.sqrt(variance * (1 - fraction) / n.clip(1))
    low, high = np.minimum(low, mean - reach), np.maximum(high, mean + reach)
    # Predictions alone cannot rule out 0 or 1: that takes an answer.
    low[least == 0], high[most > 1 - 1e-12] = 0, 1
    return mean, low.clip(least, most), high.clip(least, most)


def _corrected(
    z: np.ndarray, f: np.ndarray, overall: np.ndarray, members: sparse.csc_array
) -> tuple[np.ndarray, ...]:
    """For each group: the regression estimate, its errors' variance, and the sample's size.

    estimate = λ (mean of the predictions f on all items) + (mean of z - λ f on the sample)

    One least-squares slope λ serves every group and class, so that the shares add up to one.
    """
    n = members.sum(axis=1)[:, None]

    def centred(rows: np.ndarray) -> np.ndarray:
        return rows - members.T @ (members @ rows / n.clip(1))

    dz, df = centred(z), centred(f)
    slope = max(0.0, ((dz * df).sum() + PRIOR_SPREAD) / ((df**2).sum() + PRIOR_SPREAD))
    errors = z - slope * f
    # The whole sample's error counts as one more answer in each group, for those that have few.
    offset = (members @ errors + errors.mean(axis=0)) / (n + 1)
    return slope * overall + offset, members @ centred(errors) ** 2 / (n - 1).clip(1), n


def _step(values: np.ndarray) -> float:
    return 1 / max(len(np.unique(values)) - 1, 1)


def _interval(
    mean: np.ndarray, variance: np.ndarray, n: np.ndarray | float, fraction: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval for as many plain answers as these n are worth, as in surveys.

    effective n = n max(1, mean (1 - mean) / variance) / (1 - fraction of the items sampled)
    """
    worth = np.maximum(1, mean * (1 - mean) / np.maximum(variance, 1e-12))
    return wilson_interval(mean, n * worth / np.maximum(1 - fraction, 1e-12))
