"""Whether a claim holds, judged by an interval over runs."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

LEAST_RUNS = 3


def judge(
    values: ArrayLike, above: float = -np.inf, below: float = np.inf
) -> dict[str, float | str]:
    """The mean of a value for each run, its 95% t interval, and whether it lies between bounds.

    The claim holds if all of the interval meets it, and fails if none does. Fewer than
    `LEAST_RUNS` runs give no interval. A NaN is a run that is missing.
    """
    runs = pd.Series(np.asarray(values, dtype=float)).dropna()
    margin = stats.t.ppf(0.975, len(runs) - 1) * runs.sem() if len(runs) >= LEAST_RUNS else np.nan
    low, high = runs.mean() - margin, runs.mean() + margin
    holds, fails = above < low and high < below, high <= above or below <= low
    verdict = "holds" if holds else "fails" if fails else "inconclusive"
    return {
        "estimate": runs.mean(),
        "low": low,
        "high": high,
        "runs": len(runs),
        "verdict": verdict,
    }


def best_on_other_runs(scores: pd.DataFrame) -> pd.Series:
    """For each run (row), the cell (column) that is best on the other runs.

    Only runs that cover every cell count. A lone run has no other to choose by, so it gives NaN.
    """
    scores = scores.dropna()
    if scores.empty or (len(scores) == 1 and scores.shape[1] > 1):
        return pd.Series(np.nan, scores.index)
    return (scores.sum() - scores).idxmax(axis=1)


def picked_on_other_runs(scores: pd.DataFrame) -> pd.Series:
    """Each run's score in the cell that `best_on_other_runs` gives it."""
    cells = best_on_other_runs(scores).dropna()
    return pd.Series({run: scores.loc[run, cell] for run, cell in cells.items()}, dtype=float)
