"""Class shares and mean ratings: the panel's opinion or, with an audit, the truth."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdgp.analysis.audit import Audit
from crowdgp.analysis.evaluation import Model
from crowdgp.analysis.groups import Groups, group_codes, prompt_codes
from crowdgp.analysis.means import group_means
from crowdgp.analysis.outcomes import Outcomes, class_outcomes, one_outcome
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.known_answers import Answers, Votes, votes_of
from crowdgp.votes.ratings import class_values

AUDITED, OPINION = "random sample", "panel's opinion"


def class_shares(
    model: Model,
    y: Annotations,
    gold: Answers = None,
    by: Groups = None,
    audit: Answers = None,
    paired_by: Groups = None,
) -> pd.DataFrame:
    """The share of the voted items that belongs to each class, with a 95% interval.

    With an audit the interval is for the true share, however biased the workers are. Without one
    the share is only the panel's opinion. docs/analysis.md gives the method.

    Parameters
    ----------
    model : estimator or Pipeline
        Any of crowdgp's, fitted with these answers or without.
    y : Annotations
        The votes on the model's items, or on some of them.
    gold, audit : Series or mapping, optional
        Known answers by task, by default the model's own. `audit` is a random sample of the items.
        `gold` was chosen in any other way, and counts for its own items only.
    by, paired_by : Series, mapping or array, optional
        Each item's group, and the prompt that it answers: by task, or in the order of `y.tasks`.
        With `paired_by`, the audit may be a random sample of whole prompts.

    Returns
    -------
    DataFrame
        `label`, `share`, `low`, `high` and `basis`, which is "random sample" or "panel's
        opinion". With `by`, `group` comes first.

    Examples
    --------
    Two lenient judges pass 80% of the items, and an audit shows that 60% deserve it.

    >>> from crowdgp.baselines import MajorityVote
    >>> quality = np.random.default_rng(0).permutation(1000)
    >>> y = Annotations.from_matrix(np.where(quality >= 200, "pass", "fail")[:, None].repeat(2, 1))
    >>> audit = pd.Series(np.where(quality >= 400, "pass", "fail"))[:200]
    >>> class_shares(MajorityVote().fit(None, y), y, audit=audit).round(2)
      label  share   low  high          basis
    0  fail    0.4  0.35  0.45  random sample
    1  pass    0.6  0.55  0.65  random sample
    """
    if not isinstance(y, Annotations):
        raise ValueError("Only votes for classes have shares. For scores, use mean_ratings.")
    found = Audit.of(model, y, gold, audit)
    outcomes = class_outcomes(found, y, np.eye(len(found.classes)))
    table = _table(outcomes, y, by, paired_by, "share")
    labels = np.resize(found.classes, len(table))
    table.insert(table.columns.get_loc("share"), "label", labels)
    return table


def mean_ratings(
    model: Model,
    y: Votes,
    gold: Answers = None,
    by: Groups = None,
    audit: Answers = None,
    paired_by: Groups = None,
) -> pd.DataFrame:
    """The mean rating or score, as `rating`, with an interval like that of `class_shares`.

    It takes the same arguments. `y` holds `Scores` or ordered classes, of which numbers stand for
    themselves, and words for 1, 2, 3 and so on.

    Examples
    --------
    >>> from crowdgp.baselines import MajorityVote
    >>> y = Annotations.from_matrix([[1, 2], [2, 2], [4, 5], [5, 5]], order=[1, 2, 3, 4, 5])
    >>> mean_ratings(MajorityVote().fit(None, y), y, by=list("aabb"))["rating"].round(2).tolist()
    [1.75, 4.75]
    """
    if isinstance(y, Annotations) and not y.ordered:
        raise ValueError("A mean rating needs ordered classes. Read the votes with `order=`.")
    return _table(one_outcome(model, y, None, gold, audit), votes_of(y), by, paired_by, "rating")


def _table(
    outcomes: Outcomes, y: Annotations, by: Groups, paired_by: Groups, name: str
) -> pd.DataFrame:
    groups, names = group_codes(y, by)
    means = group_means(outcomes, groups, prompt_codes(y, paired_by))
    estimate = means.estimate
    if name == "share":  # some may have been raised to 0
        estimate = estimate / estimate.sum(axis=1, keepdims=True)
    figures = {
        name: estimate,
        "low": np.minimum(means.low, estimate),
        "high": np.maximum(means.high, estimate),
    }
    table = pd.DataFrame(
        {key: outcomes.lowest + outcomes.span * part.ravel() for key, part in figures.items()}
    )
    if by is not None:
        table.insert(0, "group", names.repeat(estimate.shape[1]))
    return table.assign(basis=AUDITED if outcomes.sampled.any() else OPINION)


# The report's present entry points.
def share_table(found: Audit, y: Annotations, by: Groups = None) -> pd.DataFrame:
    table = _table(class_outcomes(found, y, np.eye(len(found.classes))), y, by, None, "share")
    table.insert(table.columns.get_loc("share"), "label", np.resize(found.classes, len(table)))
    return table


def rating_table(found: Audit, y: Annotations, by: Groups = None) -> pd.DataFrame:
    numbers = class_values(found.classes)
    span = np.ptp(numbers) or 1.0
    outcomes = class_outcomes(found, y, (numbers[:, None] - numbers[0]) / span)
    return _table(replace(outcomes, lowest=numbers[0], span=span, step=0.25), y, by, None, "rating")


def planned_margins(found: Audit, values: np.ndarray, n: float, n_items: float) -> np.ndarray:
    predicted, square = found.probas @ values, found.probas.mean(axis=0) @ values**2
    variances = square - np.array([np.mean(predicted**2), predicted.mean() ** 2])
    return 1.96 * np.sqrt(variances.clip(0) * max(1 / n - 1 / n_items, 0))
