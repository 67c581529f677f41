"""Simulated crowds that are hard in different ways, each with the accuracy that it allows.

The tests and the experiment crowdgp-terms score a model by its regret: how far it falls short of
the generating model's own labels or, where the workers are not independent, of the plain vote.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from crowdgp import Annotations
from crowdgp.analysis.evaluation import accuracy
from crowdgp.datasets import (
    binary_confusions,
    one_coin_confusions,
    simulate_votes,
)
from crowdgp.workers.confusions import log_evidence


@dataclass(frozen=True)
class Crowd:
    y: Annotations
    truth: np.ndarray
    attainable: float


def make_copied_judges(n: int = 2000, random_state: Any = None) -> tuple[Annotations, np.ndarray]:
    """Three independent simulated judges at 80%, and five near-copies (3 to 7) of one at 65%."""
    rng = np.random.default_rng(random_state)
    truth = rng.integers(2, size=n)
    independent = truth[:, None] ^ (rng.random((n, 3)) > 0.8)
    original = truth[:, None] ^ (rng.random((n, 1)) > 0.65)
    copies = original ^ (rng.random((n, 5)) < 0.05)
    return Annotations.from_matrix(np.hstack([independent, copies])), truth


def independent(
    confusions: np.ndarray, shares: list[float], n_items: int, n_votes: int, rng: Generator
) -> Crowd:
    truth = rng.choice(confusions.shape[1], n_items, p=shares)
    y = simulate_votes(truth, confusions, n_votes, rng)
    log_odds = log_evidence(y.matrix, np.log(confusions)) + np.log(shares)
    return Crowd(y, truth, accuracy(log_odds, truth))


def against_the_vote(votes: np.ndarray, truth: np.ndarray) -> Crowd:
    """`votes` is items x workers, with NaN for no vote. Items without any are left out."""
    voted = np.isfinite(votes).any(axis=1)
    y = Annotations.from_matrix(votes[voted])
    return Crowd(y, truth[voted], accuracy(y.counts(), truth[voted]))


def answers(truth: np.ndarray, accuracies: np.ndarray | list[float], rng: Generator) -> np.ndarray:
    """Items x workers for two classes, from accuracies by worker or by item and worker."""
    right = rng.random((len(truth), np.shape(accuracies)[-1])) < accuracies
    return np.where(right, truth[:, None], 1 - truth[:, None]).astype(float)


def mixed_skill(n_classes: int, n_workers: int, n_votes: int, rng: Generator) -> Crowd:
    chance = 1 / n_classes
    accuracies = chance + (1 - chance) * rng.uniform(0.2, 0.85, n_workers)
    confusions = one_coin_confusions(accuracies, n_classes)
    return independent(confusions, [chance] * n_classes, 1500, n_votes, rng)


def missed_positives(sensitivity: float, specificity: float, share: float, rng: Generator) -> Crowd:
    confusions = binary_confusions([sensitivity] * 30, [specificity] * 30)
    return independent(confusions, [1 - share, share], 4000, 3, rng)


def panel(accuracies: list[float], share: float, n_votes: int, rng: Generator) -> Crowd:
    return independent(one_coin_confusions(accuracies, 2), [1 - share, share], 4000, n_votes, rng)


def rare_and_hard(n_votes: int, rng: Generator) -> Crowd:
    truth = rng.binomial(1, 0.05, 1500)
    ease = rng.choice([0.65, 0.97], (1500, 1), p=[0.3, 0.7])
    return against_the_vote(answers(truth, ease.repeat(n_votes, axis=1), rng), truth)


def teams(shares: list[float], rng: Generator) -> Crowd:
    """Each team of three has a batch of 200 items, with its own share of positives."""
    team = np.arange(len(shares)).repeat(200)
    truth = rng.binomial(1, np.take(shares, team))
    votes = answers(truth, [0.9] * 3 * len(shares), rng)
    votes[team[:, None] != np.arange(votes.shape[1]) // 3] = np.nan
    return against_the_vote(votes, truth)


def rules(reach: float, false_reach: float, least_votes: int, rng: Generator) -> Crowd:
    """Ten rules that each give one label. The reaches are their mean chances of firing."""
    truth = rng.binomial(1, 0.7, 2000)
    says = np.arange(10) % 2
    chances = np.where(truth[:, None] == says, reach, false_reach) * rng.uniform(0.3, 1.7, 10)
    fires = rng.random(chances.shape) < chances
    fires[fires.sum(axis=1) < least_votes] = False
    return against_the_vote(np.where(fires, says, np.nan), truth)


def experts_beside_shared_errors(rng: Generator) -> Crowd:
    truth = rng.integers(2, size=1000)
    ease = rng.choice([0.4, 0.85], (1000, 1), p=[0.3, 0.7])
    accuracies = np.hstack([np.full((1000, 3), 0.97), ease.repeat(5, axis=1)])
    return against_the_vote(answers(truth, accuracies, rng), truth)


def copied_judges(rng: Generator) -> Crowd:
    """What is attainable is the vote of the three independent judges."""
    y, truth = make_copied_judges(random_state=rng)
    return Crowd(y, truth, accuracy(y.select_votes(y.worker_codes < 3).counts(), truth))


CROWDS: dict[str, Callable[[Generator], Crowd]] = {
    "mixed skill, 3 votes": partial(mixed_skill, 2, 30, 3),
    "mixed skill, 5 classes": partial(mixed_skill, 5, 60, 5),
    "mixed skill, 15 votes a worker": partial(mixed_skill, 2, 300, 3),
    "missed positives, rare": partial(missed_positives, 0.7, 0.95, 0.1),
    "missed positives, common": partial(missed_positives, 0.6, 0.9, 0.3),
    "an expert and four weak": partial(panel, [0.98] + [0.6] * 4, 0.5, 5),
    "experts among guessers": partial(panel, [0.95] * 6 + [0.5] * 24, 0.5, 5),
    "adversaries": partial(panel, [0.85] * 14 + [0.15] * 6, 0.5, 5),
    "a rare class, 3 votes": partial(panel, [0.8] * 3, 0.05, 3),
    "a rare class, weak workers": partial(panel, list(np.linspace(0.55, 0.8, 9)), 0.05, 9),
    "rare and hard, 5 votes": partial(rare_and_hard, 5),
    "rare and hard, 11 votes": partial(rare_and_hard, 11),
    "teams with opposite batches": partial(teams, [0.05, 0.5, 0.95]),
    "a team with one class": partial(teams, [0, 0.5]),
    "rules that seldom meet": partial(rules, 0.2, 0.015, 1),
    "rules that often clash": partial(rules, 0.4, 0.2, 3),
    "experts beside shared errors": experts_beside_shared_errors,
    "copied judges": copied_judges,
}


def regret(name: str, fit: Callable[[Annotations], np.ndarray], n_seeds: int) -> pd.Series:
    """The mean regret and overconfidence, in points, of the probabilities that `fit` gives."""
    rows = []
    for seed in range(n_seeds):
        crowd = CROWDS[name](np.random.default_rng(seed))
        probas = fit(crowd.y)
        right = accuracy(probas, crowd.truth)
        rows.append([crowd.attainable - right, probas.max(axis=1).mean() - right])
    return 100 * pd.DataFrame(rows, columns=["regret", "overconfidence"]).mean()
