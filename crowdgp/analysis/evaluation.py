"""Scoring labels against known answers."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from crowdgp.compute.softmax import leaders
from crowdgp.votes import ADVICE, Annotations, as_container, check_kind, locate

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


def fitted_model(model: Model) -> Model:
    """The model itself, or the one that a Pipeline ends in."""
    return fitted_model(model[-1]) if isinstance(model, Pipeline) else model


def by_item(table: pd.DataFrame, y: Annotations) -> pd.DataFrame:
    """A model's results by task, in the order of `y.tasks`."""
    if table.index.equals(y.tasks):
        return table
    problem = "The model has not seen the task {unknown}. Fit it on these votes."
    return table.iloc[locate(y.tasks, table.index, problem)]


def answers_of(model: Model, y: Any, *served: type) -> Any:
    """`y` in the container that the model takes. Its kind must be among any that are `served`."""
    kind = getattr(fitted_model(model), "answer_kind", Annotations)
    check_kind(kind, served or tuple(ADVICE))
    return as_container(y, kind)
