"""A prepared benchmark."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdgp.votes import Annotations


@dataclass(frozen=True)
class Dataset:
    """Votes and features to fit on, and truth to score with.

    Parameters
    ----------
    X : array, sparse matrix or None
        Row i belongs to `y.tasks[i]`.
    y : Annotations
    truth : array of int
        Each item's position in `y.classes`, or -1 where it is unknown.
    X_test, truth_test : optional
        The same for items that have no votes.

    Examples
    --------
    >>> y = Annotations.from_matrix([[0, 0], [1, 0], [1, 1]])
    >>> Dataset(np.eye(3), y, truth=np.array([0, -1, 1])).X.shape
    (3, 3)
    """

    X: Any
    y: Annotations
    truth: np.ndarray
    X_test: Any = None
    truth_test: Any = None

    def __post_init__(self) -> None:
        n_test = None if self.X_test is None else self.X_test.shape[0]
        rows = {"X": len(self.y), "truth": len(self.y), "truth_test": n_test}
        for name, expected in rows.items():
            part = getattr(self, name)
            if part is not None and part.shape[0] != expected:
                raise ValueError(f"{name} has {part.shape[0]:,} rows for {expected} items.")
        for truth in (self.truth, self.truth_test):
            if truth is not None and not np.isin(truth, np.arange(-1, len(self.y.classes))).all():
                raise ValueError("The truth must be positions in y.classes, or -1 where unknown.")
