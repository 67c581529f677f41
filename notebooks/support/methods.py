"""From an entry of config.yaml to a model or a dataset."""

from collections.abc import Callable
from inspect import signature
from pkgutil import resolve_name
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from crowdgp.datasets import Dataset
from crowdgp.votes.annotations import Annotations


class Model(Protocol):
    """What the grid and the leaderboard ask of a method. Columns follow `y.classes`."""

    probas_: ArrayLike

    def fit(self, X: np.ndarray | None, y: Annotations) -> object: ...

    def predict_proba(self, X: np.ndarray) -> np.ndarray: ...


def build(method: dict[str, Any], seed: int, frequencies: int = 0) -> Model:
    """An unfitted model, seeded and quiet where it can be. An argument that is itself an entry,
    with the key `estimator`, is built too."""
    make = resolve_name(method["estimator"])
    offered: dict[str, object] = {"random_state": seed, "progress": False}
    given = {name: value for name, value in offered.items() if name in signature(make).parameters}
    for name, value in method.get("arguments", {}).items():
        is_entry = isinstance(value, dict) and "estimator" in value
        given[name] = build(value, seed) if is_entry else value
    if frequencies and "n_frequencies" in signature(make).parameters:
        given["n_frequencies"] = frequencies
    elif frequencies:
        given["n_inducing"] = 2 * frequencies  # as many as a Fourier model has features
    return make(**given)


def load(source: dict[str, Any] | str) -> Dataset:
    """The dataset that a loader makes, or that `data-prepare` stored at a path."""
    if isinstance(source, str):
        return pd.read_pickle(source)
    dataset = resolve_name(source["loader"])(**source.get("arguments", {}))
    if not isinstance(dataset, Dataset):
        raise TypeError(f"{source['loader']} must return a crowdgp.datasets.Dataset.")
    return dataset


def for_classes(make: Callable[[], Model], n_classes: int) -> Model:
    """The model, or one for each class if its scikit-learn tags say that it takes only two."""
    model = make()
    tags = get_tags(model).classifier_tags if isinstance(model, BaseEstimator) else None
    return OneAgainstAll(make) if n_classes > 2 and tags and not tags.multi_class else model


class OneAgainstAll:
    """A binary model for each class, with their probabilities normalised."""

    probas_: ArrayLike

    def __init__(self, make: Callable[[], Model]) -> None:
        self.make = make

    def fit(self, X: np.ndarray | None, y: Annotations) -> Self:
        self.models_ = [self.make() for _ in y.classes]
        for model, label in zip(self.models_, y.classes.tolist(), strict=True):
            model.fit(X, y.one_against_all(label))
        self.probas_ = _joined([model.probas_ for model in self.models_])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return _joined([model.predict_proba(X) for model in self.models_])


def _joined(parts: list[ArrayLike]) -> np.ndarray:
    positive = np.column_stack([np.asarray(part)[:, 1] for part in parts])
    return positive / positive.sum(axis=1, keepdims=True)
