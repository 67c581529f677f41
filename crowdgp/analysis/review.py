"""An expert's review: the labels' accuracy, what to check next, and the loop to a target."""

import warnings
from collections.abc import Callable, Hashable
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from crowdgp.analysis.accuracy import DeliveredLabels, LabelAccuracy, pooled_accuracy
from crowdgp.analysis.audit import Audit, audit_order
from crowdgp.analysis.evaluation import Model, answers_of, fitted_model
from crowdgp.analysis.groups import Groups
from crowdgp.votes import Annotations, Questions
from crowdgp.votes.matching import UNSURE

Votes = Annotations | Questions


def label_accuracy(model: Model, y: Votes, paired_by: Groups = None) -> LabelAccuracy:
    """The share of `labels_` that are right as delivered, after every review and correction.

    Only the fit's audit supports `low`, `high` and `at_least`. Without one, `accuracy` is the
    model's own guess, and the bounds count only the answered items as right. With several
    questions it is the share of all their labels. An audit of whole prompts needs `paired_by`.

    Returns
    -------
    LabelAccuracy
        `accuracy`; its 95% interval, `low` and `high`; and `at_least`, a one-sided 95% bound.

    Examples
    --------
    >>> from crowdgp import CrowdGP
    >>> y = Annotations.from_matrix([["cat", "cat"], ["dog", "dog"]] * 500)
    >>> model = CrowdGP().fit(None, y, audit=pd.Series(["cat", "dog"] * 50))
    >>> round(label_accuracy(model, y).at_least, 2)
    0.97
    """
    return pooled_accuracy(list(_delivered(model, y, paired_by).values()))


def next_reviews(
    model: Model, y: Votes, n: int | None = None, target: float | None = None
) -> pd.DataFrame:
    """The items for an expert to check, the least sure first: `task`, `label` and `confidence`.

    Pass the answers for all the rows that were checked, right or wrong, to `fit` as `review=`.
    Several questions add the column `question`.

    Parameters
    ----------
    n : int, optional
        The most rows. By default, every item without a known answer is listed.
    target : float, optional
        List only as many as would prove this accuracy, given an audit of the size that
        `review_until` would draw. There are none once it is proved.

    Examples
    --------
    >>> from crowdgp import CrowdGP
    >>> y = Annotations.from_matrix([[0, 0, 0], [1, 1, 0], [1, 1, 1]])
    >>> next_reviews(CrowdGP().fit(None, y), y, 1)[["task", "label"]]
       task  label
    0     1      1
    """
    parts = {}
    for name, labels in _delivered(model, y).items():
        parts[name] = labels.queue[: n if target is None else labels.plan(target).n_review]
    table = pd.concat(parts, names=["question"]).reset_index(0)
    table = table.sort_values("confidence", kind="stable", ignore_index=True)[:n]
    return table if hasattr(fitted_model(model), "models_") else table.drop(columns="question")


def review_until(
    model: Model, X: Any, y: Votes, ask: Callable, target: float = 0.95, gold: Any = None
) -> Model:
    """Audit and review in batches, until the labels are proved to reach the target accuracy.

    Parameters
    ----------
    model : CrowdGP, CrowdClassifier or EachQuestion, or a Pipeline that ends in one
        It is fitted after each batch, so it keeps the answers so far even if `ask` fails.
    X, y, gold
        As for `fit`.
    ask : function
        From task ids to their true answers, as a list in that order or as a Series or mapping by
        task. For several questions it returns a table with a column for each, and each of them
        must reach the target. No item is asked twice. An empty answer counts as "unsure".
    target : float
        The share of right labels to prove, with 95% confidence.

    Returns
    -------
    The fitted model. Its `audit_` and `review_` hold the answers.

    Examples
    --------
    >>> from crowdgp import CrowdGP
    >>> from crowdgp.datasets import make_cubes
    >>> _, y, truth = make_cubes(1000, random_state=0)
    >>> model = review_until(CrowdGP(), None, y, lambda tasks: truth[tasks])
    >>> label_accuracy(model, y).at_least >= 0.95
    True
    """
    y = answers_of(model, y, Annotations, Questions)
    final, is_several = fitted_model(model), isinstance(y, Questions)
    each = final.estimator if is_several else final
    if each is not None and not has_fit_parameter(each, "review"):
        raise ValueError(f"{type(each).__name__} learns nothing from reviews. Use CrowdGP.")
    X = model[:-1].fit_transform(X) if isinstance(model, Pipeline) else X
    answers = pd.DataFrame(columns=list(y) if isinstance(y, Questions) else ["label"])
    drawn = answers.index
    while True:
        known = {"audit": answers.loc[drawn], "review": answers.drop(drawn)}
        known = {kind: table if is_several else table["label"] for kind, table in known.items()}
        labels = _delivered(final.fit(X, y, gold=gold, **known), y).values()
        plans = [one.plan(target) for one in labels]
        if n_audit := max(plan.n_audit for plan in plans):
            order = final.labels_.index if X is not None else y.tasks[y.is_voted()]
            order = order[audit_order(order)]
            tasks = order.drop(answers.index)[:n_audit]
            drawn = order[: order.get_loc(tasks[-1]) + 1]
        else:
            batches = (one.queue[: plan.n_batch] for one, plan in zip(labels, plans, strict=True))
            tasks = pd.Index(pd.concat(batches)["task"]).unique()
        if tasks.empty:
            break
        answers = pd.concat([answers, _replies(ask(tasks), tasks, answers.columns, is_several)])
    if not all(plan.is_possible for plan in plans):
        warnings.warn(f"The expert was unsure too often to prove {target:.1%}.", stacklevel=2)
    return model


def _replies(given: Any, tasks: pd.Index, names: pd.Index, is_several: bool) -> pd.DataFrame:
    """Tasks x questions."""
    table = pd.DataFrame(given if is_several else {"label": given}, dtype=object)
    is_numbered = table.index.equals(pd.RangeIndex(len(tasks)))
    if is_numbered and not (hasattr(given, "keys") and tasks.isin(table.index).all()):
        table.index = tasks  # the answers follow the order of the tasks
    table = table.reindex(tasks, columns=names)
    if table.isna().all(axis=None):
        raise ValueError("`ask` must return the answers for the tasks that it is given.")
    return table.mask(table.isna(), UNSURE)


def _delivered(model: Model, y: Any, paired_by: Groups = None) -> dict[Hashable, DeliveredLabels]:
    """For each question. Items that came only with the features have labels too."""
    final, y = fitted_model(model), answers_of(model, y, Annotations, Questions)
    check_is_fitted(final)
    y = y if final.labels_.index.equals(y.tasks) else y.reindex(final.labels_.index)
    delivered = {}
    for name, one in getattr(final, "models_", {"label": final}).items():
        votes = answers_of(one, y[name] if isinstance(y, Questions) else y, Annotations)
        delivered[name] = DeliveredLabels(one.results(), votes, Audit.of(one, votes), paired_by)
    return delivered
