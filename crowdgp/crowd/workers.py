"""What the user knows of workers and answers going in, and what the fit says of workers."""

from typing import Any

import numpy as np
import pandas as pd

from crowdgp.compute.sums import Sums
from crowdgp.crowd.ballots import Ballots, Verdicts
from crowdgp.crowd.panel import Beliefs, Panel
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import preview
from crowdgp.workers.confusions import add_interval, annotator_table, beta_priors, normalised
from crowdgp.workers.copies import Group


def pseudo_counts(y: Annotations, worker_priors: Any) -> np.ndarray:
    """{worker: (right, wrong)} as earlier votes, spread evenly over the classes."""
    n_classes = len(y.classes)
    pairs = beta_priors(worker_priors or {}, y.workers, "worker_priors", default=0.0)
    right, wrong = pairs.T[:, :, None, None] / n_classes
    return np.where(np.eye(n_classes), right, wrong / (n_classes - 1))


def describe_workers(
    y: Annotations, panel: Panel, beliefs: Beliefs, groups: list[Group]
) -> tuple[np.ndarray, pd.DataFrame]:
    """The posterior mean confusion matrices, and `annotators_`.

    An interval counts only the votes whose rightness is known (Louis's missing information), so
    a worker who overlaps with nobody stays as uncertain as the prior.
    """
    counts, hierarchy = beliefs.counts + panel.pseudo_counts, beliefs.hierarchy
    confusions = normalised(counts + hierarchy.row_strength * hierarchy.expected(counts))
    table = annotator_table(y, confusions, normalised(beliefs.class_totals))
    (doubts,) = panel.add_up(_doubts, beliefs)

    def judged(name: str, total: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        rate = table[name].to_numpy()
        return np.maximum(total - doubt.sum(axis=1) / (rate * (1 - rate)), 0)

    def add(name: str, size: np.ndarray) -> None:
        add_interval(table, name, (table[name] * (1 - table[name])).to_numpy() / (size + 1))

    sure = judged("accuracy", counts.sum(axis=(1, 2)), doubts)
    # Workers who cannot be judged all look alike, which must not pass for a narrow prior.
    strength = min(hierarchy.accuracy_strength, 3 + sure.mean())
    add("accuracy", sure + strength)
    for k, name in enumerate(("specificity", "sensitivity") if len(y.classes) == 2 else ()):
        surprise = np.eye(2)[k] - table[[name]].to_numpy()
        sure = judged(name, counts[:, k].sum(axis=1), doubts * surprise**2)
        add(name, sure + 1 / (1 / strength + 1 / hierarchy.row_strength))
    number, weight = np.zeros(len(table), dtype=int), np.ones(len(table))
    for at, group in enumerate(groups, 1):
        number[group.members], weight[group.members] = at, group.worth(len(group.members))
    return confusions, table.assign(copy_group=number, weight=weight)


def caveats(y: Annotations, has_features: bool, has_answers: bool) -> list[str]:
    """What these votes cannot identify."""
    if len(y.classes) == 1:
        return [f"Every vote is for {preview(y.classes)}, so there is nothing to tell apart."]
    if has_answers or y.matrix.sum(axis=1).max() > 1.5:
        return []
    source = "the features and the prior" if has_features else "the prior"
    return [
        "No item was labelled by two workers, so the workers' accuracy cannot be identified from "
        f"the votes. It rests on {source}. Add overlap or known answers."
    ]


def _doubts(ballots: Ballots, verdicts: Verdicts) -> Sums:
    """Workers x labels: the summed variance of whether each such vote is right."""
    right = verdicts.probas[ballots.label, ballots.item]
    doubt = np.bincount(ballots.cell, ballots.weight * right * (1 - right), ballots.votes.shape[1])
    return (doubt.reshape(-1, ballots.n_classes),)
