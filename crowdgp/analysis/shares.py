"""Shares, means and their differences: the panel's opinion or, with an audit, the truth."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from crowdgp.analysis.audit import Audit
from crowdgp.analysis.evaluation import Model, answers_of
from crowdgp.analysis.groups import Groups, group_codes, prompt_codes
from crowdgp.analysis.means import Outcomes, class_outcomes, group_means, joint_error, one_outcome
from crowdgp.votes import Annotations, Scores
from crowdgp.votes.matching import Answers, Votes, votes_of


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
    the share is only the panel's opinion, and the interval is not for the truth: it is for what
    such workers would say of such items. docs/analysis.md gives the method.

    `gold` and `audit` are known answers by task, by default the model's own. An audit is a random
    sample, and gold counts for its own items only. `by` gives each item's group and `paired_by` its
    prompt, by task or in the order of `y.tasks`. An audit of whole prompts needs `paired_by`.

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
    y = answers_of(model, y, Annotations)
    found = Audit.of(model, y, gold, audit)
    outcomes = class_outcomes(found, y, np.eye(len(found.classes)))
    table = _table(outcomes, by, paired_by, "share")
    table.insert(table.columns.get_loc("share"), "label", np.resize(found.classes, len(table)))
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

    >>> from crowdgp.baselines import MajorityVote
    >>> y = Annotations.from_matrix([[1, 2], [2, 2], [4, 5], [5, 5]], order=[1, 2, 3, 4, 5])
    >>> mean_ratings(MajorityVote().fit(None, y), y, by=list("aabb"))["rating"].round(2).tolist()
    [1.75, 4.75]
    """
    y = answers_of(model, y, Annotations, Scores)
    if isinstance(y, Annotations) and not y.ordered:
        raise ValueError("A mean rating needs ordered classes. Read the votes with `order=`.")
    return _table(one_outcome(model, y, None, gold, audit), by, paired_by, "rating")


def _table(outcomes: Outcomes, by: Groups, paired_by: Groups, name: str) -> pd.DataFrame:
    groups, names = group_codes(outcomes.votes, by)
    means = group_means(outcomes, groups, prompt_codes(outcomes.votes, paired_by))
    estimate = means.estimate
    if name == "share":  # some may have been raised to 0
        estimate = estimate / estimate.sum(axis=1, keepdims=True)
    figures = np.stack([estimate, means.low.clip(max=estimate), means.high.clip(min=estimate)])
    figures = outcomes.lowest + outcomes.span * figures.reshape(3, -1).T
    table = pd.DataFrame(figures, columns=[name, "low", "high"])
    if by is not None:
        table.insert(0, "group", names.repeat(estimate.shape[1]))
    return table.assign(basis="random sample" if outcomes.sampled.any() else "panel's opinion")


def compare_groups(
    model: Model,
    y: Votes,
    label: object = None,
    by: Groups = None,
    paired_by: Groups = None,
    audit: Answers = None,
    gold: Answers = None,
) -> pd.DataFrame:
    """The difference between each pair of groups, with a 95% interval for prompts of this kind.

    It compares the shares of the class `label`: by default the second of two, or else the mean
    rating or score. The rest is as for `class_shares`, and `by` defaults to `y.groups`.
    Each pair stands once, with the higher group first. Each interval holds on its own, whereas
    `p_value` allows for all the pairs, and for every class that might have caught the eye
    (Bonferroni). A difference is `real` where that is below 5%. Without an audit, the workers
    count as a sample too.

    >>> from crowdgp import Annotations
    >>> from crowdgp.baselines import MajorityVote
    >>> prompt, system = np.tile(np.arange(100), 2), np.repeat(["old", "new"], 100)
    >>> passed = prompt < np.where(system == "new", 60, 50)
    >>> y = Annotations.from_matrix(np.where(passed, "pass", "fail")[:, None])
    >>> compare_groups(MajorityVote().fit(None, y), y, "pass", system, paired_by=prompt).round(2)
      group other  difference   low  high  p_value  real
    0   new   old         0.1  0.04  0.16      0.0  True
    """
    y = answers_of(model, y, Annotations, Scores)
    votes = votes_of(y)
    if by is None and votes.groups is None:
        raise ValueError("There are no groups to compare. Give each item's group as `by=`.")
    groups, names = group_codes(votes, votes.groups if by is None else by)
    prompts = prompt_codes(votes, paired_by)
    outcomes = one_outcome(model, y, label, gold, audit)
    means = group_means(outcomes, groups, prompts)
    estimate = means.estimate[:, 0]
    ranked = np.argsort(-estimate, kind="stable")[: np.isfinite(estimate).sum()]
    first, second = ranked[np.array(np.triu_indices(len(ranked), 1))]

    def of_pairs(influence: sparse.csr_array) -> np.ndarray:
        covariance = (influence.T @ influence).toarray()
        return covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]

    # Room for one more typical answer keeps a small, uniform sample from claiming certainty.
    n = means.n_draws[:, 0].clip(1e-3)
    room = (np.nansum(n**2 * means.variance[:, 0]) + n * outcomes.step**2) / n.sum() / n**2
    variance = of_pairs(sparse.csr_array((means.influence[:, 0], (prompts, groups))))
    variance = variance.clip(room[first] + room[second])
    m, *parts = next(outcomes.worker_influence(groups, prompts))
    n, m = np.minimum([n[first], m[first]], [n[second], m[second]])
    error, freedom = joint_error(variance, n, m, *map(of_pairs, parts))

    difference = estimate[first] - estimate[second]
    direct = means.direct[first, 0] - means.direct[second, 0]
    reach = special.stdtrit(freedom, 0.975) * error
    moved = means.moved[first, 0] - means.moved[second, 0]
    least = direct + moved.clip(max=0) - means.below[first, 0] - means.above[second, 0]
    most = direct + moved.clip(0) + means.above[first, 0] + means.below[second, 0]
    low, high = (least - reach).clip(-1, difference), (most + reach).clip(difference, 1)
    figures = outcomes.span * pd.DataFrame({"difference": difference, "low": low, "high": high})
    n_classes = 1 if label is None or len(votes.classes) <= 2 else len(votes.classes)
    p_value = (2 * special.stdtr(freedom, -least / error) * len(first) * n_classes).clip(max=1)
    table = pd.DataFrame({"group": names[first], "other": names[second]}).join(figures)
    return table.assign(p_value=p_value, real=p_value < 0.05)
