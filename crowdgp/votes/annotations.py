"""The votes: a sparse long table that keeps the user's ids."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.votes.ids import as_list, encode, positions, preview

COLUMNS = ["task", "worker", "label"]


@dataclass(frozen=True, eq=False, repr=False)
class Annotations:
    """Who gave which label to which item. Build it with `from_frame` or `from_matrix`.

    Vote v gives item `tasks[task_codes[v]]` the label `classes[label_codes[v]]`. A worker who
    labels an item k times casts one vote, shared equally among those k answers.
    """

    tasks: pd.Index
    workers: pd.Index
    classes: np.ndarray
    task_codes: np.ndarray
    worker_codes: np.ndarray
    label_codes: np.ndarray
    _: KW_ONLY
    gold: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))  # answers, by task
    groups: pd.Series | None = None  # each item's group, by task
    ordered: bool = False  # whether the classes run from lowest to highest
    anonymous: bool = False  # whether the workers are only slots: an item's first vote, and so on

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, tasks: Any = None, classes: Any = None, missing: Any = ()
    ) -> "Annotations":
        """Read columns task, worker and label. An empty label is missing; its item stays.

        `tasks` and `classes` set the order and may name ones that got no vote. Without them the
        order is sorted, with item2 before item10. `missing` lists labels, such as "unsure", that
        are no vote.
        """
        absent = [name for name in COLUMNS if name not in frame.columns]
        if absent:
            raise ValueError(
                f"The votes need columns task, worker and label; {preview(absent)} is not among "
                f"{preview(frame.columns, 10)}."
            )
        task_codes, task_ids = encode(frame["task"])
        worker_codes, worker_ids = encode(frame["worker"])
        label_codes, labels = encode(frame["label"], labels=True, missing=missing)
        voted = label_codes >= 0
        for name, codes in [("task", task_codes), ("worker", worker_codes)]:
            nameless = frame.index[voted & (codes < 0)]
            if len(nameless):
                raise ValueError(f"Row {preview(nameless)} has a label but no {name}.")
        task_codes, label_codes = task_codes[voted], label_codes[voted]
        if tasks is not None:
            task_codes, task_ids = _recode(task_codes, task_ids, tasks, "tasks")
        if classes is not None:
            label_codes, labels = _recode(label_codes, labels, classes, "classes")
        return cls(
            task_ids.rename("task"),
            worker_ids.rename("worker"),
            labels.to_numpy(),
            task_codes,
            worker_codes[voted],
            label_codes,
        )

    @classmethod
    def from_matrix(cls, Y: Any, missing: Any = np.nan, classes: Any = None) -> "Annotations":
        """Read an items x workers table. NaN, None and `missing` (one or a list) are no vote."""
        if np.ndim(Y) != 2:
            raise ValueError(f"Y must be items x workers, but its shape is {np.shape(Y)}.")
        table = pd.DataFrame(Y)
        for name, ids in [("task", table.index), ("worker", table.columns)]:
            if ids.has_duplicates:
                raise ValueError(f"The {name} {preview(ids[ids.duplicated()])} appears twice in Y.")
        cells = table.to_numpy()
        rows: np.ndarray
        columns: np.ndarray
        rows, columns = np.nonzero((table.notna() & ~table.isin(as_list(missing))).to_numpy())
        codes, labels = encode(pd.Series(cells[rows, columns], index=rows), labels=True)
        rows, columns, codes = (
            part[codes >= 0].astype(np.int32) for part in (rows, columns, codes)
        )
        if classes is not None:
            codes, labels = _recode(codes, labels, classes, "classes")
        tasks, workers = table.index.rename("task"), table.columns.rename("worker")
        return cls(tasks, workers, labels.to_numpy(), rows, columns, codes)

    def to_frame(self) -> pd.DataFrame:
        """The long table, a row for each vote."""
        return pd.DataFrame(
            {
                "task": self.tasks[self.task_codes],
                "worker": self.workers[self.worker_codes],
                "label": self.classes[self.label_codes],
            }
        )

    def reindex(self, tasks: Any) -> "Annotations":
        """The same votes with the items in this order, which may add items without votes."""
        task_codes, task_ids = _recode(self.task_codes, self.tasks, tasks, "tasks")
        return replace(self, tasks=task_ids.rename("task"), task_codes=task_codes)

    def select_votes(self, keep: np.ndarray) -> "Annotations":
        """Some of the votes, by mask or position, with every item, worker and class kept."""
        return replace(
            self,
            task_codes=self.task_codes[keep],
            worker_codes=self.worker_codes[keep],
            label_codes=self.label_codes[keep],
        )

    def one_against_all(self, positive: Any) -> "Annotations":
        """Binary votes: 1 where the label is `positive`, 0 for any other."""
        if positive not in self.classes.tolist():
            raise ValueError(f"{positive!r} is not among the classes {preview(self.classes)}.")
        codes = (self.classes == positive)[self.label_codes].astype(np.int32)
        return replace(self, classes=np.array([0, 1]), label_codes=codes)

    @property
    def n_votes(self) -> int:
        """Rows of the long table, repeats included."""
        return len(self.task_codes)

    @property
    def n_repeats(self) -> int:
        """Answers beyond a worker's first on the same item."""
        return self.n_votes - round(float(self.weights.sum(dtype=np.float64)))

    @cached_property
    def weights(self) -> np.ndarray:
        """Each vote's share of its (item, worker) pair: 1, or 1/k for k repeats."""
        pairs = self.task_codes.astype(np.int64) * len(self.workers) + self.worker_codes
        pairs.sort()
        repeated = pairs[1:][pairs[1:] == pairs[:-1]]
        if len(repeated) == 0:
            return np.broadcast_to(1.0, self.n_votes)
        unsorted = self.task_codes.astype(np.int64) * len(self.workers) + self.worker_codes
        return 1 / (pairs.searchsorted(unsorted, "right") - pairs.searchsorted(unsorted, "left"))

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Sparse items x (worker, label) votes; column = worker * n_classes + label."""
        columns = self.worker_codes * np.int32(len(self.classes)) + self.label_codes
        shape = (len(self), len(self.workers) * len(self.classes))
        return sparse.csr_array((self.weights, (self.task_codes, columns)), shape=shape)

    def counts(self) -> np.ndarray:
        """Items x classes: the votes that each class got."""
        return tally(self.matrix, len(self.classes))

    def is_voted(self) -> np.ndarray:
        """Whether each item has a vote."""
        return np.diff(self.matrix.indptr) > 0

    def labels_per_worker(self) -> np.ndarray:
        """How many items each worker labelled."""
        return self.worker_counts().sum(axis=1).round().astype(int)

    def worker_counts(self) -> np.ndarray:
        """Workers x classes: how often each worker gave each label."""
        return self.matrix.sum(axis=0).reshape(len(self.workers), -1)

    def is_constant(self) -> np.ndarray:
        """Whether each worker only ever gave one label."""
        return (self.worker_counts() > 0).sum(axis=1) == 1

    # A length, a shape and indexing by item are what scikit-learn's splitters need.
    def __len__(self) -> int:
        return len(self.tasks)

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, key: Any) -> "Annotations":
        """The items at these positions, with every worker and class kept."""
        rows = np.atleast_1d(np.arange(len(self))[key[0] if isinstance(key, tuple) else key])
        wanted = np.zeros(len(self), dtype=bool)
        wanted[rows] = True
        votes = np.flatnonzero(wanted[self.task_codes])
        by_item = sparse.csr_array(
            (np.ones(len(votes), dtype=bool), (self.task_codes[votes], votes)),
            shape=(len(self), self.n_votes),
        )[rows].tocoo()
        chosen = self.select_votes(by_item.col)
        return replace(chosen, tasks=self.tasks[rows], task_codes=by_item.row.astype(np.int32))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        # Lets `cv=5` split. A constant, so that nothing can train on it as if it were the truth.
        return np.full(len(self), -1, dtype=dtype or int)

    def __repr__(self) -> str:
        repeats = f", {self.n_repeats:,} of them repeats" if self.n_repeats else ""
        return (
            f"Annotations({self.n_votes:,} votes{repeats}; {len(self):,} items, "
            f"{len(self.workers):,} workers, {len(self.classes):,} classes)"
        )


def tally(votes: Any, n_classes: int) -> np.ndarray:
    """Items x classes, from a matrix that has a column for each (worker, label)."""
    return votes @ np.tile(np.eye(n_classes), (votes.shape[1] // n_classes, 1))


def _recode(
    codes: np.ndarray, seen: pd.Index, declared: Any, name: str
) -> tuple[np.ndarray, pd.Index]:
    """Move codes from the values seen in the votes to the order that the user declared."""
    declared = pd.Index(declared)
    found = positions(seen, declared).astype(np.int32)
    unknown = (found < 0) & (np.bincount(codes, minlength=len(seen)) > 0)
    if unknown.any():
        raise ValueError(f"The votes name {preview(seen[unknown])}, not among the given {name}.")
    return found[codes], declared
