"""The quantities behind the Fourier-features paper's claims, with a value for each run.

Run r of every cell draws the same items, so differences are paired. A claim is judged only on the
runs that cover all the planned cells that it needs.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from crowdgp.datasets import CUBES_SENSITIVITY, CUBES_SPECIFICITY
from support.grid import CELL
from support.tables import published
from support.verdicts import LEAST_RUNS, picked_on_other_runs

EXACT_METHODS = ["VGPCR", "GP-MV", "Rodrigues"]
CUBES_NOTE = (
    "The labels of cubes are thresholded here, where the paper's text draws them at random. "
    "The variant cubes-drawn draws those of the training items."
)
CUBES_RATES = {
    f"{name}_{worker}": rate
    for name, rates in [("sensitivity", CUBES_SENSITIVITY), ("specificity", CUBES_SPECIFICITY)]
    for worker, rate in enumerate(rates, 1)
}


@dataclass(frozen=True)
class Runs:
    """A dataset's table of runs, and the cells that are planned for it."""

    table: pd.DataFrame
    planned: pd.DataFrame

    @classmethod
    def read(cls, folder: str | Path, dataset: str) -> Self:
        table, cells = (pd.read_csv(f"{folder}/{kind}-{dataset}.csv") for kind in ("runs", "cells"))
        each = table["train_seconds"] / table["iterations"]
        # A cell that is cut to a single run would leave every claim about it without an interval.
        is_whole = cells["runs"] >= cells["uncut_runs"].clip(upper=LEAST_RUNS)
        return cls(table.assign(iteration_seconds=each), cells[is_whole])

    @classmethod
    def published(cls, dataset: str) -> Self:
        """The paper's means, as a single run."""
        means = published(dataset, "").pivot_table("mean", CELL, "measure").reset_index()
        return cls(means.assign(run=0, items=means["n"]), means[CELL])

    def sizes(self, *methods: str) -> list[int]:
        """The N that are planned for all of these methods."""
        each = [set(self.planned.loc[self.planned["method"] == name, "n"]) for name in methods]
        return sorted(set.intersection(*each))

    def scores(self, method: str, n: int, measure: str = "auc") -> pd.DataFrame:
        """Runs x the planned D_f, with NaN where one is missing."""
        cell = "method == @method and n == @n"
        widths = sorted(self.planned.query(cell)["frequencies"])
        rows = self.table.query(cell).reindex(columns=["run", "frequencies", measure])
        scores = rows.pivot(index="run", columns="frequencies", values=measure)
        return scores.reindex(columns=widths).astype(float)

    def widest(self, method: str, n: int) -> pd.Series:
        scores = self.scores(method, n)
        return scores.iloc[:, -1] if scores.shape[1] else pd.Series(dtype=float)

    def best(self, method: str, n: int | None = None) -> pd.Series:
        """The AUC at the D_f that the other runs choose; by default at the largest N."""
        return picked_on_other_runs(self.scores(method, n or max(self.sizes(method), default=0)))

    def exact_gps(self) -> pd.DataFrame:
        """Runs x the exact Gaussian processes that are planned: the AUC at each one's largest N."""
        planned = [method for method in EXACT_METHODS if self.sizes(method)]
        return pd.DataFrame({method: self.best(method) for method in planned})

    def best_exact_gp(self) -> pd.Series:
        """The AUC of the exact Gaussian process that the other runs choose."""
        return picked_on_other_runs(self.exact_gps())

    def name_best_exact_gp(self) -> str:
        means = self.exact_gps().mean().dropna()
        if means.empty:
            return "none was run"
        return f"{means.idxmax()} at N = {max(self.sizes(means.idxmax())):,}"

    def largest_exact_gp(self) -> pd.Series:
        """VGPCR's means at the largest N that it ran on, however few its runs."""
        rows = self.table.query("method == 'VGPCR'")
        return rows[rows["n"] == rows["n"].max()].mean(numeric_only=True)

    def at_largest(self, method: str, measure: str) -> pd.DataFrame:
        """`scores` at the method's largest N."""
        return self.scores(method, max(self.sizes(method), default=0), measure)

    def total_seconds(self, method: str, n: int) -> pd.Series:
        """The training time of all the planned D_f together."""
        return self.scores(method, n, "train_seconds").sum(axis=1, skipna=False)

    def exponent(self, method: str, measure: str, n_largest: int | None = None) -> pd.Series:
        """The slope of log time on log N, as its median over D_f; by default over every N."""
        sizes = self.sizes(method)[-n_largest:] if n_largest else self.sizes(method)
        if len(sizes) < 2:
            return pd.Series(dtype=float)
        times = pd.concat({n: self.scores(method, n, measure) for n in sizes}, axis=1).dropna()
        log_items = np.log(self.table.groupby("n")["items"].max())
        slopes = {
            run: np.median([_slope(log_items, cells) for _, cells in row.groupby(level=1)])
            for run, row in np.log(times.clip(1e-4)).iterrows()
        }
        return pd.Series(slopes, dtype=float)

    def annotator_error(self, method: str) -> pd.Series:
        """On cubes at the largest N, the largest error in any annotator's rate at any D_f."""
        n = max(self.sizes(method), default=0)
        errors = [(self.scores(method, n, name) - rate).abs() for name, rate in CUBES_RATES.items()]
        return pd.concat(errors, axis=1).max(axis=1, skipna=False)


def _slope(log_items: pd.Series, log_times: pd.Series) -> float:
    return float(np.polyfit(log_items[log_times.index.get_level_values(0)], log_times, 1)[0])
