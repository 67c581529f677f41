"""Summaries of the per-run tables, beside the published values."""

from pathlib import Path

import numpy as np
import pandas as pd

from support.grid import CELL

TIMES = ["train_seconds", "test_seconds"]


def published(dataset: str, measure: str) -> pd.DataFrame:
    """The papers' own figures. A dataset's name may be only the start of theirs, as "yahoo" is."""
    values = pd.read_csv(Path(__file__).with_name("published.csv"), comment="#")
    chosen = values["dataset"].str.startswith(dataset) & values["measure"].str.startswith(measure)
    return values[chosen]


def summarise(runs: pd.DataFrame, dataset: str, measure: str) -> pd.DataFrame:
    """For each cell that was run: its mean, deviation and number of runs, and the paper's mean."""
    cells = runs.groupby(CELL, sort=False)
    summary = cells[measure].agg(mean="mean", deviation="std", runs="size")
    summary["items"] = cells["items"].max()
    summary["published"] = published(dataset, measure).set_index(CELL)["mean"]
    return summary.reset_index()


def method_names(cells: pd.DataFrame) -> pd.Series:
    """RFF-200, VGPCR and so on."""
    return cells["method"] + np.where(
        cells["frequencies"] > 0, "-" + cells["frequencies"].astype(str), ""
    )


def exponents(runs: pd.DataFrame, measure: str) -> pd.DataFrame:
    """For each method and D_f, the slope of log time on log N."""
    means = runs.groupby(["method", "frequencies", "items"])[measure].mean().clip(1e-4)
    slopes = {
        cell: np.polyfit(np.log(times.index.get_level_values("items")), np.log(times), 1)[0]
        for cell, times in means.groupby(["method", "frequencies"])
        if len(times) > 1
    }
    rows = [(*cell, slope) for cell, slope in slopes.items()]
    return pd.DataFrame(rows, columns=["method", "frequencies", "exponent"])
