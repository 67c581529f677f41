"""Which workers to look at. A flag accuses a person, so it needs evidence against chance."""

import numpy as np
from scipy import sparse

from crowdgp.votes import Annotations, class_values
from crowdgp.workers.confusions import normalised
from crowdgp.workers.correlations import CERTAINTY
from crowdgp.workers.raters import Raters

USEFUL_MARGIN = 0.15  # of accuracy over chance: no worker this good should be called a spammer


def flag_workers(y: Annotations, probas: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """For each worker "spammer", "adversary" or "", if the classes have these `probas`.

    A worker's skill J is how often they know the class; otherwise they answer by habit h:
    p(l | k) = J [l = k] + (1 - J) h_l. Where the classes that they meet have shares m,
    J = (accuracy - h·m) / (1 - m·m). A spammer's J is surely too low to be useful and no clear
    gain on zero. An adversary's is surely below zero.

    On a scale, a worker who leans seldom hits the label and is still useful. So ordered classes
    are flagged as scores are, against the other workers and the `known` class codes.
    """
    n_workers, n_classes = len(y.workers), probas.shape[1]
    if n_classes == 1:
        return np.full(n_workers, "")
    if y.ordered:
        values = class_values(y.classes)
        gold = None if known is None else np.append(values, np.nan)[known]
        return Raters(y, values[y.label_codes], gold).fit().flags
    by_worker = sparse.coo_array((y.weights, (y.worker_codes, y.task_codes)), (n_workers, len(y)))
    met = by_worker @ probas
    shares = normalised(met.sum(axis=0))
    n_votes = met.sum(axis=1).clip(1e-9)
    accuracy = y.sum_by_worker(probas[y.task_codes, y.label_codes]) / n_votes
    met /= n_votes[:, None]
    habit = y.worker_counts() / n_votes[:, None]
    gain = accuracy - np.vecdot(habit, met)
    room = 1 - np.vecdot(met, met)

    def surprise(skill: float) -> np.ndarray:
        """In standard errors, how far the worker is above one of this skill."""
        variance = _gain_variance(skill, habit, met) / n_votes
        return (gain - skill * room) / np.sqrt(variance + n_votes**-2)

    useful = USEFUL_MARGIN / (1 - 1 / n_classes)
    # A labelling rule, or a team with a batch of one class, is right by the items that it takes.
    blind = habit @ shares
    accused = accuracy - blind < useful * (1 - blind)
    adversary = (surprise(0) < -CERTAINTY) & (gain < -useful / 2 / (n_classes - 1) * room)
    spammer = (surprise(useful) < -CERTAINTY) & (gain < useful / 2 * room)
    return np.select([~accused, adversary, spammer], ["", "adversary", "spammer"], "")


def _gain_variance(skill: float, habit: np.ndarray, met: np.ndarray) -> np.ndarray:
    """The variance of [l = k] - m_l within a class k, averaged over the classes met."""
    chance = np.vecdot(habit, met)[:, None]
    square = np.vecdot(habit, met**2)[:, None]
    first = skill * (1 - met) + (1 - skill) * (habit - chance)
    second = skill * (1 - met) ** 2 + (1 - skill) * (habit * (1 - 2 * met) + square)
    return np.vecdot(met, second - first**2).clip(0)
