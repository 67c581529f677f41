"""A prepared benchmark, and the file that carries it between workflow rules."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.files import atomic_path
from crowdgp.votes.annotations import Annotations

_ARRAYS = ("X", "truth", "X_test", "truth_test")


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

    def save(self, path: str | Path) -> None:
        """Items and workers are stored by number, so no platform's id goes any further."""
        y = self.y
        arrays = {name: getattr(self, name) for name in _ARRAYS if getattr(self, name) is not None}
        votes = np.array([y.task_codes, y.worker_codes, y.label_codes])
        with atomic_path(path) as partial:
            np.savez(partial, votes=votes, classes=np.array(y.classes.tolist()), **arrays)

    @classmethod
    def load(cls, path: str | Path) -> "Dataset":
        with np.load(path) as stored:
            arrays: dict[str, Any] = {name: stored.get(name) for name in _ARRAYS}
            votes, classes = stored["votes"], stored["classes"]
        tasks = pd.RangeIndex(len(arrays["truth"]), name="task")
        workers = pd.RangeIndex(votes[1].max() + 1, name="worker")
        return cls(y=Annotations(tasks, workers, classes, *votes), **arrays)
