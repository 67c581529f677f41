"""Accuracy, time and memory of one contender on one problem."""

import string
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from crowdgp import Annotations
from crowdgp.datasets import (
    Dataset,
    load_cubes,
    load_music,
    load_polarity_text,
    load_sphere,
    one_coin_confusions,
    simulate_votes,
)
from support.benchmark.contenders import CONTENDERS, Fitted
from support.benchmark.timing import in_fresh_process, watched
from support.metrics import auc
from support.parts import subsample

N_TEST = 20_000


def rotated_cubes(n: int) -> Dataset:
    """No threshold on a single feature is of any use here."""
    cubes = load_cubes(n, N_TEST)
    rotation = stats.ortho_group.rvs(cubes.X.shape[1], random_state=0)
    return replace(cubes, X=cubes.X @ rotation, X_test=cubes.X_test @ rotation)


def raw_polarity(n: int) -> Dataset:
    text, truth, votes = load_polarity_text()
    voted = np.unique(votes["task"])
    y = Annotations.from_frame(votes, tasks=voted)
    train = np.sort(np.random.default_rng(0).permutation(len(voted))[:n])
    test = np.setdiff1d(np.arange(len(text)), voted)
    X, X_test = (pd.DataFrame({"text": text[rows]}, rows) for rows in (voted[train], test))
    return Dataset(X, y[train], truth[voted[train]], X_test, truth[test])


def short_texts(n: int, n_test: int = 2000, n_words: int = 100_000) -> Dataset:
    """Twenty invented words each, drawn by Zipf's law. Each leans toward one of two classes."""
    rng = np.random.default_rng(0)
    letters = rng.choice(list(string.ascii_lowercase), (n_words, 10))
    lengths = np.log2(np.arange(n_words) + 4).astype(int).clip(max=rng.integers(5, 11, n_words))
    words = np.array(["".join(row[:size]) for row, size in zip(letters, lengths, strict=True)])
    odds = 1 / np.arange(1, n_words + 1)
    drawn = rng.choice(n_words, (n + n_test, 20), p=odds / odds.sum())
    leaning = rng.normal(size=n_words)[drawn].sum(axis=1)
    truth = (leaning > np.median(leaning)).astype(int)
    texts = pd.DataFrame({"text": [" ".join(words[row]) for row in drawn]})
    y = simulate_votes(truth[:n], one_coin_confusions([0.8] * 20, 2), 3, rng)
    return Dataset(texts[:n], y, truth[:n], texts[n:], truth[n:])


PROBLEMS: dict[str, Callable[[int], Dataset]] = {  # from the most training items wanted
    "cubes": lambda n: load_cubes(n, N_TEST),
    "rotated cubes": rotated_cubes,
    "music": lambda n: subsample(load_music(), n, 0),
    "sphere": lambda n: subsample(load_sphere(), n, 0),
    "polarity": raw_polarity,
    "short texts": short_texts,
}


def race(problem: str, method: str, n: int, n_seeds: int = 1) -> list[dict[str, Any]]:
    """`measure` in a process of its own. No rows, if the method's libraries are not installed."""
    if not CONTENDERS[method].installed:
        return []
    return in_fresh_process(measure, problem, method, n, n_seeds)


def measure(problem: str, method: str, n: int, n_seeds: int) -> list[dict[str, Any]]:
    """A row for each seed and stage. Imports, loading and scoring are off the clock."""
    for module in CONTENDERS[method].modules:
        import_module(module)
    data = PROBLEMS[problem](n)
    with warnings.catch_warnings(action="ignore"):
        return [
            {"problem": problem, "method": method, "n": len(data.y), "seed": seed} | stage
            for seed in range(n_seeds)
            for stage in _stages(method, data, seed)
        ]


def _stages(method: str, data: Dataset, seed: int) -> list[dict[str, Any]]:
    stages, elapsed, known = CONTENDERS[method].stages(data, seed), 0.0, data.truth >= 0
    fitted: list[Fitted | None] = []
    rows: list[dict[str, Any]] = []
    while True:
        cost = watched(lambda: fitted.append(next(stages, None)))
        if (model := fitted.pop()) is None:
            return rows
        elapsed, start = elapsed + cost["seconds"], time.perf_counter()
        probas = model.predict_proba(data.X_test)
        rows.append(
            {
                "stage": len(rows),
                "seconds": elapsed,
                "predict_seconds": time.perf_counter() - start,
                "peak_mb": cost["peak_mb"],
                "auc": auc(probas, data.truth_test),
                "labels": (model.labels == data.truth)[known].mean() if known.any() else np.nan,
            }
        )
