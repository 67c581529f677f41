"""`annotators_`: each worker's accuracy, with an interval that allows for the model being wrong."""

import numpy as np
import pandas as pd

from crowdgp.crowd.hierarchy import HierarchicalWorkers, fit_workers
from crowdgp.crowd.vote_model import VoteFit, VoteModel
from crowdgp.votes import Annotations
from crowdgp.workers.confusions import add_interval
from crowdgp.workers.flags import flag_workers
from crowdgp.workers.kappa import scorecard


def describe_workers(
    model: VoteModel, fit: VoteFit, beliefs: np.ndarray, held_out: np.ndarray, answers: np.ndarray
) -> tuple[HierarchicalWorkers, pd.DataFrame]:
    """`beliefs` hold the known answers fixed, and `held_out` has no item's own answer in it.

    `answers` has a row of class codes for each kind, the audit first.
    """
    audit, known = answers[0], answers.max(axis=0)
    y, patterns, constants = model.y, model.patterns, model.constants
    judging = np.where((fit.checked | (known >= 0))[:, None], beliefs, 0)
    strength = constants.prior_votes
    workers = fit_workers(patterns, patterns.means(judging), model.earlier, strength, constants)
    bias, model_variance = _model_error(y, constants.accuracy_error**2, audit, held_out)
    if (audit < 0).all():
        model_variance *= max(fit.dependence, fit.unidentified)

    # Votes count only as far as their rightness is known: Louis's missing information.
    missing = patterns.at_label(patterns.by_cell(patterns.means(judging * (1 - judging))))
    rates = {"accuracy": ((workers.accuracy + bias).clip(1e-3, 1 - 1e-3), workers.n_votes, missing)}
    if len(y.classes) == 2:
        recalls = workers.recalls()
        for k, name in [(1, "sensitivity"), (0, "specificity")]:
            recall = recalls[:, k]
            residuals = np.where(patterns.label == k, 1, 0) - recall[patterns.worker]
            rates[name] = recall, workers.totals[:, k] + workers.strength, missing * residuals**2
    table = pd.DataFrame({"n_labels": y.labels_per_worker()}, index=y.workers)
    for name, (rate, n_votes, lost) in rates.items():
        variance = rate * (1 - rate)
        n_judged = (n_votes - patterns.by_worker(lost) / variance).clip(constants.prior_votes)
        # A worker whose own votes decide the labels is no better known than the model is right.
        unchecked = constants.accuracy_error * (1 - n_judged / n_votes) ** 2
        table[name] = np.broadcast_to(rate, len(table))
        add_interval(table, name, variance / n_judged + np.maximum(model_variance, unchecked**2))

    copy_group = np.zeros(len(table), dtype=int)
    weight = np.ones(len(table))
    for number, group in enumerate(model.groups, 1):
        copy_group[group.members] = number
        weight[group.members] = group.worth(len(group.members))
    answered = y.select_votes(known[y.task_codes] >= 0)
    n_known = answered.sum_by_worker(1.0)
    right = answered.sum_by_worker(answered.label_codes == known[answered.task_codes])
    flags = flag_workers(y, beliefs, known) if fit.unidentified < 0.5 else ""
    table = table.assign(copy_group=copy_group, weight=weight)
    table["flag"] = np.where(copy_group > 0, "copier", flags)
    table["n_known"] = n_known.round().astype(int)
    table["known_accuracy"] = right / np.where(n_known > 0, n_known, np.nan)
    return workers, table.join(scorecard(y, audit)) if (audit >= 0).any() else table


def _model_error(
    y: Annotations, prior_variance: float, audit: np.ndarray, held_out: np.ndarray
) -> tuple[np.ndarray | float, np.ndarray | float]:
    """The mean and variance of the error in each worker's accuracy that no more votes would mend.

    Each vote on an audited item measures it: whether it is right, less the chance that it was.
    """
    if y.anonymous or (audit < 0).all():
        return 0.0, prior_variance
    audited = y.select_votes(audit[y.task_codes] >= 0)
    items, labels = audited.task_codes, audited.label_codes
    residuals = np.where(labels == audit[items], 1, 0) - held_out[items, labels]
    noise = (residuals @ residuals + 0.25) / (len(residuals) + 1)
    precision = 1 / prior_variance + audited.sum_by_worker(1.0) / noise
    return audited.sum_by_worker(residuals) / noise / precision, 1 / precision
