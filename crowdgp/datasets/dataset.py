"""A prepared benchmark."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crowdgp.votes.annotations import Annotations


@dataclass(frozen=True)
class Dataset:
    """Votes and features to fit on, and truth to score with: class codes, -1 where unknown."""

    X: Any
    y: Annotations
    truth: np.ndarray
    X_test: Any = None
    truth_test: Any = None

    def subsample(self, n: int, random_state: int) -> "Dataset":
        """At most n of the training items, and the whole test set."""
        rows = np.sort(np.random.default_rng(random_state).permutation(len(self.y))[:n])
        return replace(self, X=self.X[rows], y=self.y[rows], truth=self.truth[rows])

    def binary_tasks(self) -> list["Dataset"]:
        """Itself with two classes; otherwise each class against all the others."""
        if len(self.y.classes) == 2:
            return [self]
        return [
            replace(
                self,
                y=self.y.one_against_all(label),
                truth=(self.truth == code).astype(int),
                truth_test=(self.truth_test == code).astype(int),
            )
            for code, label in enumerate(self.y.classes.tolist())
        ]
