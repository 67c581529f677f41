"""Simulated jobs with a known truth, for the claims on shares, means, differences and workers.

Without an audit, the target is what such workers would say of such items. With one, a group's
target is the truth on its own items, and a difference's is the truth on prompts of their kind.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from crowdgp import (
    Annotations,
    CrowdGP,
    CrowdScores,
    Scores,
    class_shares,
    compare_groups,
    mean_ratings,
)
from crowdgp.datasets import one_coin_confusions, simulate_votes
from support.designs import Rates

DIFFERENCE = "interval", "difference between groups"
REAL = "real", "any difference between groups"

# Standard deviations, in points of a rating.
PROMPT, CLIP, LEAN, TASTE, NOISE = 0.4, 0.3, 0.5, 0.3, 0.6
SPREAD = np.linalg.norm([PROMPT, CLIP, LEAN, TASTE, NOISE])


def covered(table: pd.DataFrame, truth: np.ndarray) -> float:
    return float(np.mean((table["low"] - 1e-9 <= truth) & (truth <= table["high"] + 1e-9)))


def claims_on_pairs(pairs: pd.DataFrame, truth: np.ndarray) -> Rates:
    """A run's "real" is false if any pair is called real whose first group is not the higher."""
    gaps = truth[pairs["group"]] - truth[pairs["other"]]
    return {DIFFERENCE: covered(pairs, gaps), REAL: float((pairs["real"] & (gaps <= 0)).any())}


def listen(
    rng: np.random.Generator,
    levels: np.ndarray,
    n_clips: int,
    n_listeners: int,
    per_clip: int | None = None,
    teams: bool = False,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Items x listeners, with each item's system and prompt.

    Each listener has a lean, and a taste for each system. `teams` gives each system its own.
    """
    system, prompt = np.indices((len(levels), n_clips)).reshape(2, -1)
    quality = levels[system] + rng.normal(0, PROMPT, n_clips)[prompt]
    quality += rng.normal(0, CLIP, len(system))
    n_workers = n_listeners * (len(levels) if teams else 1)
    tastes = rng.normal(0, LEAN, n_workers) + rng.normal(0, TASTE, (len(levels), n_workers))
    heard = quality[:, None] + tastes[system] + rng.normal(0, NOISE, (len(system), n_workers))
    if teams:
        heard[system[:, None] != np.arange(n_workers) // n_listeners] = np.nan
    if per_clip:  # the same listeners hear every system on a prompt
        heard[rng.random((n_clips, n_workers)).argsort(axis=1)[prompt] >= per_clip] = np.nan
    return heard, system, prompt


def listening_test(
    rng: np.random.Generator,
    levels: tuple[float, ...] = (3, 3),
    n_clips: int = 30,
    n_listeners: int = 15,
    answer: str = "rating",
    paired: bool = True,
    **design: int,
) -> Rates:
    """Listeners give a score, a rating from 1 to 5, or a pass to what they hear above 3."""
    truth = np.array(levels, dtype=float)
    heard, system, prompt = listen(rng, truth, n_clips, n_listeners, **design)
    if answer == "score":
        y = Scores(Annotations.from_matrix(heard.round(2)))
    elif answer == "rating":
        y = Annotations.from_matrix(heard.round().clip(1, 5), order=range(1, 6))
        truth = 1 + special.ndtr((truth[:, None] - np.arange(1.5, 5)) / SPREAD).sum(axis=1)
    else:  # by symmetry, half pass at a level of 3
        y = Annotations.from_matrix(np.heaviside(heard - 3, 1), classes=[0, 1])
        truth = np.where(truth == 3, 0.5, np.nan)
    model = (CrowdScores() if answer == "score" else CrowdGP()).fit(None, y)
    groups = {"by": system, "paired_by": prompt if paired else None}
    if answer == "pass":
        rates = {
            ("interval", "class share"): covered(class_shares(model, y, **groups)[1::2], truth)
        }
    else:
        rates = {("interval", f"mean {answer}"): covered(mean_ratings(model, y, **groups), truth)}
    return rates | claims_on_pairs(compare_groups(model, y, **groups), truth)


def label(
    rng: np.random.Generator,
    n_items: int,
    n_workers: int,
    n_classes: int = 2,
    per_item: int | None = None,
    gap: float = 0.0,
) -> tuple[Annotations, np.ndarray, np.ndarray, np.ndarray]:
    """The votes of honest workers on two groups, the truth, the true shares, and the accuracies.

    The groups alternate, and the second has `gap` more of the last class.
    """
    shares = np.full((2, n_classes), 1 / n_classes)
    shares[1, [0, -1]] += [-gap, gap]
    truth = rng.multinomial(1, shares[np.arange(n_items) % 2]).argmax(axis=1)
    accuracy = rng.uniform(0.7, 0.95, n_workers)
    y = simulate_votes(truth, one_coin_confusions(accuracy, n_classes), per_item, rng)
    return y, truth, shares, accuracy


def labelling(rng: np.random.Generator, n_answers: int = 0, **design: float) -> Rates:
    """As in the report, a real difference is sought on the class that seems to differ most."""
    y, truth, shares, accuracy = label(rng, **design)
    group = np.arange(len(y)) % 2
    own_shares = pd.DataFrame(np.eye(shares.shape[1])[truth]).groupby(group).mean().to_numpy()
    model = CrowdGP().fit(None, y, audit=pd.Series(truth).sample(n_answers, random_state=rng))
    table = class_shares(model, y, by=group)
    widest = np.ptp(table["share"].to_numpy().reshape(2, -1), axis=0).argmax()
    on_widest, on_first = (
        claims_on_pairs(compare_groups(model, y, k, group), shares[:, k]) for k in (widest, 0)
    )
    workers = model.annotators_
    ends = workers[["accuracy_low", "accuracy_high"]].set_axis(["low", "high"], axis=1)
    return {
        ("interval", "class share"): covered(table, (own_shares if n_answers else shares).ravel()),
        DIFFERENCE: on_first[DIFFERENCE],
        REAL: on_widest[REAL],
        ("interval", "worker's accuracy"): covered(ends, accuracy[workers.index]),
        ("flag", "worker of classes"): float((workers["flag"] != "").mean()),
    }


def audited_systems(
    rng: np.random.Generator,
    n_systems: int,
    n_answers: int,
    spread: float = 0.0,
    answer: str = "pass",
    whole_prompts: bool = False,
    paired: bool = True,
) -> Rates:
    """Three judges favour the first system, and all misjudge some of 300 prompts alike."""
    system, prompt = np.indices((n_systems, 300)).reshape(2, -1)
    target = np.linspace(0.4 - spread, 0.4 + spread, n_systems)
    truth = target[system] + rng.normal(0, 0.8, 300)[prompt] + rng.normal(0, 0.6, len(system))
    seeming = truth + 0.5 * (system == 0) + rng.normal(-0.3, 0.6, 300)[prompt]
    heard = seeming[:, None] + rng.normal(0, 0.6, (len(system), 3))
    if answer == "score":
        model, y = CrowdScores(), Scores(Annotations.from_matrix(heard.round(2)))
    else:
        model, y = CrowdGP(), Annotations.from_matrix((heard > 0).astype(int))
        truth, target = (truth > 0).astype(int), special.ndtr(target)
    order = rng.permutation(300)[prompt] if whole_prompts else rng.permutation(len(system))
    model.fit(None, y, audit=pd.Series(truth)[order.argsort()[:n_answers]])
    paired_by = prompt if paired else None

    def means(by: np.ndarray) -> float:
        own = pd.Series(truth).groupby(by).mean().to_numpy()
        if answer == "score":
            return covered(mean_ratings(model, y, by=by, paired_by=paired_by), own)
        return covered(class_shares(model, y, by=by, paired_by=paired_by)[1::2], own)

    figure = "mean score" if answer == "score" else "class share"
    return {
        ("interval", figure): means(system),
        ("interval", f"{figure} of all the groups"): means(0 * system),
        **claims_on_pairs(compare_groups(model, y, by=system, paired_by=paired_by), target),
    }


UNEQUAL = (2.6, 3, 3, 3.4)

DESIGNS: dict[str, Callable[[np.random.Generator], Rates]] = {
    "2 equal systems, 30 clips, 15 listeners": listening_test,
    "2 equal systems, 30 clips, 15 listeners, not paired": partial(listening_test, paired=False),
    "2 equal systems, 30 clips, a team of 15 for each": partial(listening_test, teams=True),
    "2 equal systems, 200 clips, a team of 3 for each": partial(
        listening_test, n_clips=200, n_listeners=3, teams=True
    ),
    "2 equal systems, 30 clips, 3 listeners": partial(listening_test, n_listeners=3),
    "2 equal systems, 30 clips, 2 listeners": partial(listening_test, n_listeners=2),
    "2 equal systems, 300 clips, 2 listeners": partial(listening_test, n_clips=300, n_listeners=2),
    "2 equal systems, 300 clips, 3 listeners": partial(listening_test, n_clips=300, n_listeners=3),
    "2 equal systems, 300 clips, 1 of 10 listeners for each": partial(
        listening_test, n_clips=300, n_listeners=10, per_clip=1
    ),
    "2 equal systems, 100 clips, 7 listeners who pass or fail": partial(
        listening_test, n_clips=100, n_listeners=7, answer="pass"
    ),
    "2 equal systems, 100 clips, a team of 7 for each who pass or fail": partial(
        listening_test, n_clips=100, n_listeners=7, answer="pass", teams=True
    ),
    "2 equal systems, 30 clips, a team of 15 for each who pass or fail": partial(
        listening_test, answer="pass", teams=True
    ),
    "2 equal systems, 15 clips, a team of 30 for each who pass or fail": partial(
        listening_test, n_clips=15, n_listeners=30, answer="pass", teams=True
    ),
    "2 unequal systems, 100 clips, 10 listeners": partial(
        listening_test, levels=(2.5, 3.5), n_clips=100, n_listeners=10
    ),
    "4 unequal systems, 10 clips, 5 listeners": partial(
        listening_test, levels=UNEQUAL, n_clips=10, n_listeners=5
    ),
    "4 unequal systems, 200 clips, 3 of 40 listeners who score": partial(
        listening_test, levels=UNEQUAL, n_clips=200, n_listeners=40, per_clip=3, answer="score"
    ),
    "10 equal systems, 30 clips, 8 listeners who score": partial(
        listening_test, levels=(3,) * 10, n_listeners=8, answer="score"
    ),
    "2 equal groups, 2 classes, 60 items, 3 workers": partial(labelling, n_items=60, n_workers=3),
    "2 equal groups, 12 classes, 600 items, 3 of 20 workers": partial(
        labelling, n_items=600, n_workers=20, n_classes=12, per_item=3
    ),
    "2 unequal groups, 3 classes, 200 items, 5 workers": partial(
        labelling, n_items=200, n_workers=5, n_classes=3, gap=0.2
    ),
    "2 unequal groups, 2 classes, 2,000 items, 3 of 100 workers": partial(
        labelling, n_items=2000, n_workers=100, per_item=3, gap=0.2
    ),
    "2 unequal groups, 3 classes, 1,000 items, 3 of 10 workers, audit of 200": partial(
        labelling, n_items=1000, n_workers=10, n_classes=3, per_item=3, gap=0.2, n_answers=200
    ),
    "2 equal groups, 2 classes, 500 items, 3 of 150 workers": partial(
        labelling, n_items=500, n_workers=150, per_item=3
    ),
    "8 equal systems, biased judges, audit of 1,000": partial(
        audited_systems, n_systems=8, n_answers=1000
    ),
    "2 equal systems, biased judges, audit of 30": partial(
        audited_systems, n_systems=2, n_answers=30
    ),
    "2 equal systems, biased judges, audit of 200, not paired": partial(
        audited_systems, n_systems=2, n_answers=200, paired=False
    ),
    "12 equal systems, biased judges, audit of 200": partial(
        audited_systems, n_systems=12, n_answers=200
    ),
    "6 unequal systems, biased judges, audit of 30 whole prompts": partial(
        audited_systems, n_systems=6, n_answers=180, spread=0.5, whole_prompts=True
    ),
    "4 unequal systems, biased judges who score, audit of 100": partial(
        audited_systems, n_systems=4, n_answers=100, spread=0.5, answer="score"
    ),
}
