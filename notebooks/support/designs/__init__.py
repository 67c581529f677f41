"""Simulated jobs with a known truth, on which every interval, "real" and flag is checked.

Each module has `DESIGNS`, which maps a design's name to a function that simulates one run from a
random generator. The function returns a rate for each (kind, claim). By kind, that is the share of
intervals that cover the truth, of claims that are false, or of honest workers who are flagged.
"""

import pkgutil
from collections.abc import Callable, Iterable
from importlib import import_module

import numpy as np
import pandas as pd

Rates = dict[tuple[str, str], float]
Design = Callable[[np.random.Generator], Rates]

PARTS = [module.name for module in pkgutil.iter_modules(__path__)]
BOUNDS = {"interval": (0.90, 0.99), "real": (0.0, 0.08), "flag": (0.0, 0.02)}


def designs_of(part: str) -> dict[str, Design]:
    return import_module(f"{__name__}.{part}").DESIGNS


def measure(part: str, runs: int, names: Iterable[str] | None = None) -> pd.DataFrame:
    """A row for each design and claim, with its mean rate and that mean's standard error.

    Run r of every design has the seed r, so any part can be recomputed alone.
    """
    designs = designs_of(part)
    rates = [
        (part, name, kind, claim, float(rate))
        for name in names or designs
        for seed in range(runs)
        for (kind, claim), rate in designs[name](np.random.default_rng(seed)).items()
    ]
    keys = ["part", "design", "kind", "claim"]
    cells = pd.DataFrame(rates, columns=[*keys, "rate"]).groupby(keys, sort=False)["rate"]
    return cells.agg(runs="count", rate="mean", error="sem").reset_index()


def verdicts(table: pd.DataFrame, slack: float = 0.0) -> pd.Series:
    """Whether each rate is within its bounds, give or take `slack` standard errors."""
    lowest, highest = np.transpose(table["kind"].map(BOUNDS).tolist())
    margin = slack * table["error"].fillna(0)
    is_low, is_high = table["rate"] + margin < lowest, table["rate"] - margin > highest
    is_interval = table["kind"] == "interval"
    words = np.select(
        [table["rate"].isna(), is_low, is_high & is_interval, is_high],
        ["not measured", "too narrow", "too wide", "too often"],
        "holds",
    )
    return pd.Series(words, table.index, name="verdict")
