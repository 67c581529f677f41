"""Simulated raters. True scores have mean 50 and spread 15, and a rater's noise is 8."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from crowdgp import Annotations, CrowdScores, Scores
from support.designs import Design, Rates

NOISE = 8
Change = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


def _mistyped(scores: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.permutation(len(truth)) < 5, 999, scores[:, 0])


# The number of raters, what the first of them gives instead, and how many are not honest.
PANELS: dict[str, tuple[int, Change, int]] = {
    "three honest raters": (3, lambda x, truth, rng: x[:, 0], 0),
    "one of three never moves the slider": (3, lambda x, truth, rng: 50 + 0 * truth, 1),
    "one of three hugs the middle": (3, lambda x, truth, rng: 40 + x[:, 0] / 5, 0),
    "one of three uses 0 to 10": (3, lambda x, truth, rng: (x[:, 0] / 10).round(), 0),
    "two of five are identical": (5, lambda x, truth, rng: x[:, 1], 2),
    "five scores are 999": (3, _mistyped, 0),
    "one of four is an expert": (4, lambda x, truth, rng: rng.normal(truth, 2), 0),
}


def panel(name: str, rng: np.random.Generator, n_items: int = 300) -> tuple[np.ndarray, np.ndarray]:
    """Items x raters, and the truth."""
    n_raters, change, _ = PANELS[name]
    truth = rng.normal(50, 15, n_items)
    scores = rng.normal(truth[:, None], NOISE, (n_items, n_raters))
    scores[:, 0] = change(scores, truth, rng)
    return scores, truth


def crowd(
    rng: np.random.Generator, n_items: int, n_workers: int, spread: float = 15
) -> tuple[pd.DataFrame, pd.Series]:
    """Three scores for each item, from raters who differ in bias, slope and noise."""
    truth = rng.normal(50, spread, n_items)
    workers = rng.random((n_items, n_workers)).argsort()[:, :3].ravel()
    tasks = np.arange(n_items).repeat(3)
    bias, slope = rng.normal([[0], [1]], [[6], [0.15]], (2, n_workers))[:, workers]
    noise = NOISE * rng.uniform(0.7, 1.3, n_workers)[workers]
    scores = rng.normal(50 + bias + slope * (truth[tasks] - 50), noise)
    return pd.DataFrame({"task": tasks, "worker": workers, "label": scores}), pd.Series(truth)


def _rates(model: CrowdScores, truth: pd.Series, n_dishonest: int = 0) -> Rates:
    scores = model.scores_.drop(model.audit_.index)
    covered = truth[scores.index].between(scores["low"], scores["high"])
    flagged = model.annotators_["flag"][n_dishonest:] != ""
    return {("interval", "an item's score"): covered.mean(), ("flag", "a rater"): flagged.mean()}


def _run_panel(name: str, rng: np.random.Generator) -> Rates:
    scores, truth = panel(name, rng)
    model = CrowdScores().fit(None, Annotations.from_matrix(scores))
    return _rates(model, pd.Series(truth), PANELS[name][2])


def _run_crowd(n_items: int, n_workers: int, spread: float, rng: np.random.Generator) -> Rates:
    table, truth = crowd(rng, n_items, n_workers, spread)
    return _rates(CrowdScores().fit(None, Scores.from_frame(table)), truth)


def _run_five_points(rng: np.random.Generator) -> Rates:
    table, truth = crowd(rng, 500, 8)
    table["label"] = (table["label"] / 20 + 0.5).round().clip(1, 5)
    return _rates(CrowdScores().fit(None, Scores.from_frame(table)), truth / 20 + 0.5)


def _run_prices(rng: np.random.Generator) -> Rates:
    truth = rng.lognormal(3, 0.7, 300)
    guesses = rng.normal(truth[:, None], truth[:, None] / 5, (300, 3))
    return _rates(CrowdScores().fit(Annotations.from_matrix(guesses)), pd.Series(truth))


def _run_audit(rng: np.random.Generator, unit: float = 1, typo: float = 1) -> Rates:
    table, truth = crowd(rng, 300, 10)
    audit = truth[:30] / unit * np.append(typo, np.ones(29))
    return _rates(CrowdScores().fit(None, Scores.from_frame(table), audit=audit), truth / unit)


DESIGNS: dict[str, Design] = {
    **{
        f"{n_items} {truths} items, {n_workers} raters": partial(
            _run_crowd, n_items, n_workers, spread
        )
        for n_items, n_workers, (truths, spread) in product(
            [30, 1000], [3, 30, 300], {"unequal": 15, "equal": 0}.items()
        )
    },
    **{name: partial(_run_panel, name) for name in PANELS},
    "a scale of five points": _run_five_points,
    "noise that grows with the value": _run_prices,
    "an audit of 30": _run_audit,
    "an audit of 30 on another scale": partial(_run_audit, unit=25),
    "an audit of 30 with a tenfold typo": partial(_run_audit, typo=10),
}
