"""Scoring labels against known answers."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from crowdgp.base import CrowdEstimator
from crowdgp.compute.softmax import leaders
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions, preview

Z = 1.959964  # the normal quantile of a 95% interval


def accuracy(probas: np.ndarray, truth: np.ndarray) -> float:
    """The share of items whose most probable class is the true one.

    Parameters
    ----------
    probas : ndarray
        Items x classes.
    truth : ndarray
        Each item's class code. A truth of -1 is a class that has no column, and scores 0.

    Returns
    -------
    float
        A tie between k classes that include the truth scores 1/k, so class order does not matter.

    Examples
    --------
    >>> accuracy(np.array([[0.9, 0.1], [0.5, 0.5]]), np.array([0, 1]))
    0.75
    """
    return float(credit(probas, truth).mean())


def credit(probas: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each item's part in `accuracy`."""
    return leaders(probas)[np.arange(len(truth)), truth] * (truth >= 0)


def wilson_interval(share: ArrayLike, n: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval of a share of n: every p with n (share - p)² ≤ z² p (1 - p)."""
    p, pull = np.clip(share, 0, 1), Z**2 / (np.asarray(n) + Z**2)
    centre = p + pull * (0.5 - p)
    reach = np.sqrt(pull * (1 - pull) * p * (1 - p) + pull**2 / 4)
    return (centre - reach).clip(0, p), (centre + reach).clip(p, 1)


def fitted_model(model: CrowdEstimator | Pipeline) -> CrowdEstimator:
    """The model itself, or the one that a Pipeline ends in."""
    last = model[-1] if isinstance(model, Pipeline) else model
    check_is_fitted(last)
    return last


def by_item(table: pd.DataFrame, y: Annotations) -> pd.DataFrame:
    """A model's results by task, in the order of `y.tasks`."""
    if table.index.equals(y.tasks):
        return table
    rows = positions(y.tasks, table.index)
    if (rows < 0).any():
        raise ValueError(
            f"The model has not seen the task {preview(y.tasks[rows < 0])}. Fit it on these votes."
        )
    return table.iloc[rows]
