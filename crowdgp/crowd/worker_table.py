"""`annotators_`: each worker's accuracy, with an interval that allows for the model being wrong."""

import numpy as np
import pandas as pd

from crowdgp.crowd.calibration import LAPSE
from crowdgp.crowd.panel import Panel, Posterior
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.patterns import Patterns
from crowdgp.workers.confusions import add_interval
from crowdgp.workers.flags import flag_workers
from crowdgp.workers.hierarchy import HierarchicalWorkers

PRIOR_VOTES = 4  # less than the labels use: a worker is described by their own record


def describe_workers(
    y: Annotations,
    panel: Panel,
    posterior: Posterior,
    probas: np.ndarray,
    known: np.ndarray,
    sample: np.ndarray | None,
) -> tuple[HierarchicalWorkers, pd.DataFrame]:
    """`sample` has the held-out probabilities of the known answers, if those are random."""
    patterns = panel.patterns
    workers = HierarchicalWorkers.fit(
        patterns, patterns.means(probas), panel.records, PRIOR_VOTES, PRIOR_VOTES
    )
    table = pd.DataFrame({"n_labels": y.labels_per_worker()}, index=y.workers)
    answered = y.select_votes(known[y.task_codes] >= 0)
    error = panel.constants.accuracy_error**2 * panel.vote.suspicion(posterior.error_rate)
    bias, model_variance = _model_error(answered, error, known, sample)
    rates = {"accuracy": (workers.accuracy + bias).clip(1e-3, 1 - 1e-3)}
    doubts = _doubts(patterns, probas)
    totals = {"accuracy": (workers.total - PRIOR_VOTES, doubts)}
    for k, name in enumerate(("specificity", "sensitivity") if len(y.classes) == 2 else ()):
        everyone = np.arange(patterns.n_workers)
        rates[name] = workers.chances(everyone, np.full_like(everyone, k))[:, k]
        surprise = (patterns.label == k) - rates[name][patterns.worker]
        totals[name] = workers.met[:, k], doubts * surprise**2
    # Among thin votes a shared error passes for the class, which can only flatter the workers.
    hidden = panel.constants.hidden_errors * panel.vote.thinness * posterior.error_rate
    for name in sorted(rates):
        # Only votes whose rightness is known count (Louis's missing information), so a worker
        # who overlaps with nobody stays as uncertain as the prior.
        (total, doubt), spread = totals[name], rates[name] * (1 - rates[name])
        judged = (total - patterns.by_worker(doubt) / spread).clip(0)
        table[name] = np.broadcast_to(rates[name], len(table))
        add_interval(table, name, spread / (judged + PRIOR_VOTES) + model_variance)
        reach = np.hypot(table[name] - table[f"{name}_low"], hidden if sample is None else 0)
        table[f"{name}_low"] = (table[name] - reach).clip(0)

    number, weight = np.zeros(len(table), dtype=int), np.ones(len(table))
    for at, group in enumerate(panel.groups, 1):
        number[group.members], weight[group.members] = at, group.worth(len(group.members))
    n_known = _by_worker(answered, 1.0)
    right = _by_worker(answered, answered.label_codes == known[answered.task_codes])
    return workers, table.assign(
        copy_group=number,
        weight=weight,
        flag=np.where(number > 0, "copier", flag_workers(y, probas)),
        n_known=n_known.round().astype(int),
        known_accuracy=right / np.where(n_known > 0, n_known, np.nan),
    )


def _model_error(
    answered: Annotations, prior_variance: float, known: np.ndarray, sample: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of the error in each worker's accuracy that no more votes would mend.

    A random sample measures it: each vote on a known answer gives a residual, whether it is right
    minus the held-out probability of that.
    """
    variance = np.full(1, prior_variance + (LAPSE / 2) ** 2)
    if sample is None or answered.anonymous:
        return np.zeros(1), variance
    items, labels = answered.task_codes, answered.label_codes
    residuals = (labels == known[items]) - sample[(known >= 0).cumsum()[items] - 1, labels]
    noise = (residuals @ residuals + 0.25) / (len(residuals) + 1)
    shared = noise / len(sample)  # the recalibration's own error
    precision = 1 / (variance + shared) + _by_worker(answered, 1.0) / noise
    return _by_worker(answered, residuals) / noise / precision, 1 / precision


def _doubts(patterns: Patterns, probas: np.ndarray) -> np.ndarray:
    """For each cell, the summed variance of whether its votes are right."""
    return patterns.at_label(patterns.by_cell(patterns.means(probas * (1 - probas))))


def _by_worker(y: Annotations, values: np.ndarray | float) -> np.ndarray:
    return np.bincount(y.worker_codes, y.weights * values, len(y.workers))
