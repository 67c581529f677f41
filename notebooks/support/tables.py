"""Summaries of the per-run tables, beside the published values."""

from pathlib import Path

import numpy as np
import pandas as pd

from support.grid import CELL

PAPER_METHODS = ["RFF", "VFF", "VGPCR", "GP-MV", "Rodrigues", "Raykar", "Yan"]
WARM, COLD, INDUCING = "VFF, warm start", "RFF, cold start", "SVGPCR"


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
    """RFF-200, VGPCR and so on. What follows a comma stays last."""
    parts = cells["method"].str.partition(",")
    width = np.where(cells["frequencies"] > 0, "-" + cells["frequencies"].astype(str), "")
    return parts[0] + width + parts[1] + parts[2]


def planned_cells(
    planned: pd.DataFrame, runs: pd.DataFrame, dataset: str, measure: str
) -> pd.DataFrame:
    """Every planned cell with its summary and the paper's mean. `runs` counts those that exist."""
    measured = summarise(runs, dataset, measure)[[*CELL, "mean", "deviation", "runs"]]
    theirs = published(dataset, measure).rename(columns={"mean": "published"})
    cells = planned.drop(columns="runs").merge(measured, how="left")
    cells = cells.merge(theirs[[*CELL, "published"]], how="left")
    return cells.fillna({"runs": 0}).astype({"runs": int})


def describe_cell(cell: pd.Series, digits: int) -> str:
    """Mean ± deviation, †k if it has only k of its runs, and the published mean in brackets."""
    theirs = "" if pd.isna(cell["published"]) else f" ({cell['published']:g})"
    if cell["runs"] == 0:
        return f"not run{theirs}"
    spread = f" ± {cell['deviation']:.{digits}f}" if cell["runs"] > 1 else ""
    short = f" †{cell['runs']}" if cell["runs"] < cell["uncut_runs"] else ""
    return f"{cell['mean']:.{digits}f}{spread}{short}{theirs}"


def not_run(cells: pd.DataFrame) -> str:
    """In words, the methods and sizes among `planned_cells` that have no run at all."""
    totals = cells.groupby(["method", "n"], sort=False)["runs"].sum()
    missing = totals[totals == 0].reset_index().groupby("method", sort=False)["n"]
    listed = [f"{method} at N = {' and '.join(map('{:,}'.format, n))}" for method, n in missing]
    return f"Not run: {'; '.join(listed)}." if listed else ""
