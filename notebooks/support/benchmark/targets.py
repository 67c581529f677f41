"""What the runs should show, and whether they do."""

from collections.abc import Callable
from contextlib import suppress
from operator import ge, le

import numpy as np
import pandas as pd

COLUMNS = ["auc", "labels", "seconds", "predict_seconds", "peak_mb"]


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """By problem, method and size: the median over the seeds of each fit's last stage."""
    keys = ["problem", "method", "n"]
    final = runs.groupby([*keys, "seed"], sort=False).tail(1).groupby(keys, sort=False)
    return final[COLUMNS].median().assign(seeds=final.size())


def judge_targets(runs: pd.DataFrame, figures: pd.Series) -> pd.DataFrame:
    """A row for each target. One whose runs are missing is "not measured"."""
    medians, rows = summarise(runs).sort_index(), []

    def of(problem: str, method: str = "CrowdGP", n: int | None = None) -> pd.Series:
        by_size = medians.loc[problem, method]
        return by_size.loc[n or by_size.index.max()]

    def add(measure: str, bound: str, target: float, find: Callable[[], float]) -> None:
        value = np.nan
        with suppress(KeyError, IndexError):
            value = find()
        met = {"≥": ge, "≤": le}[bound](value, target)
        verdict = "not measured" if np.isnan(value) else "met" if met else "**missed**"
        rows.append((measure, value, f"{bound} {target:g}", verdict))

    def add_time(problem: str, ours: str, peer: str, n: int | None, target: float) -> None:
        title = f"{problem}{f', {n:,} items' if n else ''}: time of {ours} over {peer}"
        add(title, "≤", target, lambda: (of(problem, ours, n) / of(problem, peer, n))["seconds"])

    def add_score(problem: str, ours: str, n: int | None, column: str, target: float) -> None:
        score = {"auc": "test AUC", "labels": "labels right"}[column]
        title = f"{problem}{f', {n:,} items' if n else ''}: {score} of {ours}"
        add(title, "≥", target, lambda: of(problem, ours, n)[column])

    def add_figure(ending: str, target: float) -> None:
        names = [name for name in figures.index if name.endswith(ending)]
        add(names[0] if names else ending, "≤", target, lambda: figures[names[0]])

    def growth_of_texts() -> float:
        times = medians.loc["short texts", "CrowdGP on text"]["seconds"]
        return times.iloc[-1] / times[times.index[-1] // 10]

    def lead_of_rff() -> float:
        svgp = runs.query("problem == 'cubes' and method == 'crowd-kit + SVGP' and auc >= 0.71")
        rff = of("cubes", "RFF-200", svgp["n"].iloc[0])
        return svgp["seconds"].min() / rff["seconds"] if rff["auc"] >= 0.71 else 0.0

    cubes = runs.query("problem == 'cubes'")["n"]
    for n in sorted(set(cubes[cubes >= cubes.iloc[0]])):  # the main size, and any above it
        add_score("cubes", "CrowdGP", n, "auc", 0.998)
        for peer in ("crowd-kit + boosting", "Dawid-Skene + boosting"):
            add_time("cubes", "CrowdGP", peer, n, 1.5)
    add_score("rotated cubes", "CrowdGP", None, "auc", 0.72)
    add_score("polarity", "CrowdGP on text", None, "auc", 0.85)
    add_time("polarity", "CrowdGP on text", "Dawid-Skene + logistic", None, 3)
    add_score("polarity", "CrowdGP on text, embedded", None, "auc", 0.875)
    add_score("music", "CrowdGP", None, "labels", 0.808)
    add_score("music", "CrowdGP", None, "auc", 0.957)
    add_score("sphere", "CrowdGP", None, "auc", 0.874)
    add("short texts: peak MB", "≤", 2000, lambda: of("short texts", "CrowdGP on text")["peak_mb"])
    add("short texts: time over a tenth of them", "≤", 12, growth_of_texts)
    add("cubes: time of crowd-kit + SVGP to AUC 0.71 over RFF-200's whole fit", "≥", 6, lead_of_rff)
    add_figure("time over a majority vote in pandas", 5)
    add_figure("time over importing pandas", 0.5)
    add_figure("time over crowd-kit's Dawid-Skene", 2)
    add_figure("votes: time over a tenth of them", 12)
    add_figure("time over a tenth of the workers", 2)
    add_figure("memory over a tenth of the workers", 2)
    return pd.DataFrame(rows, columns=["measure", "measured", "target", "verdict"])
