"""Scoring labels against known answers."""

from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from crowdgp.compute.softmax import leaders
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import locate

Z = 1.959964  # the normal quantile of a 95% interval

Model: TypeAlias = BaseEstimator  # any of crowdgp's, or a Pipeline that ends in one


def accuracy(probas: np.ndarray, truth: np.ndarray) -> float:
    """The share of items whose most probable class is the true one.

    `truth` has class codes, with -1 for a class that has no column. A tie between k classes that
    include the truth scores 1/k, so the order of the classes does not matter.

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


def fitted_model(model: Model) -> Model:
    """The model itself, or the one that a Pipeline ends in."""
    return fitted_model(model[-1]) if isinstance(model, Pipeline) else model


def by_item(table: pd.DataFrame, y: Annotations) -> pd.DataFrame:
    """A model's results by task, in the order of `y.tasks`."""
    if table.index.equals(y.tasks):
        return table
    problem = "The model has not seen the task {unknown}. Fit it on these votes."
    return table.iloc[locate(y.tasks, table.index, problem)]
