"""The votes: a sparse long table that keeps the user's ids."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse

from crowdgp.votes.ids import Ids, as_list, as_pandas, as_text, encode, positions, preview

COLUMNS = ["task", "worker", "label"]


@dataclass(frozen=True, eq=False, repr=False)
class Annotations:
    """Who gave which label to which item: the `y` of every model.

    Build it with `from_frame`, `from_matrix` or `crowdgp.read_annotations`. A worker who labels
    an item k times casts one vote, shared equally among those k answers. `y[rows]` takes items by
    position.

    Attributes
    ----------
    tasks, workers : Index
        The user's own ids.
    classes : ndarray
    task_codes, worker_codes, label_codes : ndarray of shape (n_votes,)
        Vote v gives item `tasks[task_codes[v]]` the label `classes[label_codes[v]]`.
    gold : Series
        Known answers by task, which a fit uses only if they are passed as `gold=`.
    groups : Series or None
        Each item's group, by task.
    ordered : bool
        Whether the classes run from lowest to highest.
    anonymous : bool
        Whether the workers are only slots: an item's first vote, its second, and so on.
    is_tag : bool
        Whether the question is a box to tick, which workers may overlook.
    texts : Series or None
        Each item's text, by task, if the votes were read from a table that has it.
    report : ReadingReport or None
        The account of that reading. Print it.

    Examples
    --------
    >>> y = Annotations.from_matrix([["cat", "cat", "dog"], ["dog", None, "dog"]])
    >>> y
    Annotations(5 votes; 2 items, 3 workers, 2 classes)
    >>> y.counts()
    array([[2., 1.],
           [0., 2.]])
    """

    tasks: pd.Index
    workers: pd.Index
    classes: np.ndarray
    task_codes: np.ndarray
    worker_codes: np.ndarray
    label_codes: np.ndarray
    _: KW_ONLY
    gold: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))
    groups: pd.Series | None = None
    ordered: bool = False
    anonymous: bool = False
    is_tag: bool = False
    texts: pd.Series | None = None
    report: Any = None
    not_asked: pd.Index | tuple = ()  # tasks that have votes only on other questions
    tasks_were_sorted: bool = False  # by us, so the user's rows need not follow them
    sliced_from: pd.Index | None = None  # the tasks before any slicing

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        tasks: Ids | None = None,
        classes: Ids | None = None,
        missing: object = (),
        *,
        order: Ids | None = None,
    ) -> "Annotations":
        """Read a long table, with a row for each vote.

        Parameters
        ----------
        frame : DataFrame of pandas or polars, or Arrow table
            With columns task, worker and label. An empty label is no vote; its item stays.
        tasks : list, optional
            The items in the order of your rows of features, with or without votes. By default
            they are sorted, with item2 before item10, and features must carry their ids.
        classes : list, optional
            The classes in the order of the results' columns. By default they are sorted.
        missing : label or list
            Labels, such as "unsure", that are no vote.
        order : list, optional
            In place of `classes`: the classes of a rating scale, from lowest to highest. By
            default, labels that are an ordered Categorical keep its order.

        Returns
        -------
        Annotations

        Examples
        --------
        >>> votes = pd.DataFrame({"task": ["a", "b"], "worker": "ann", "label": ["good", "poor"]})
        >>> y = Annotations.from_frame(votes, order=["poor", "fair", "good"])
        >>> y.classes.tolist(), y.ordered
        (['poor', 'fair', 'good'], True)
        """
        frame = with_columns(frame, COLUMNS)
        task_codes, task_ids = encode(frame["task"])
        worker_codes, worker_ids = encode(frame["worker"])
        label_codes, labels = encode(frame["label"], labels=True, missing=missing)
        voted = label_codes >= 0
        for name, codes in [("task", task_codes), ("worker", worker_codes)]:
            refuse_rows(frame, voted & (codes < 0), f"has a label but no {name}")
        task_codes, task_ids = _recode(task_codes[voted], task_ids, tasks, "tasks")
        if classes is not None and order is not None:
            raise ValueError("`order=` lists the classes, lowest first, in place of classes=.")
        if classes is None and order is None and getattr(frame["label"].dtype, "ordered", False):
            order = frame["label"].cat.categories.difference(as_list(missing), sort=False)
        label_codes, labels = _recode(label_codes[voted], labels, classes, "classes")
        label_codes, labels = _recode(label_codes, labels, order, "order")
        ids = task_ids.rename("task"), worker_ids.rename("worker"), labels.to_numpy()
        votes = task_codes, worker_codes[voted], label_codes
        return cls(*ids, *votes, ordered=order is not None, tasks_were_sorted=tasks is None)

    @classmethod
    def from_matrix(
        cls,
        Y: ArrayLike | pd.DataFrame,
        missing: object = np.nan,
        classes: Ids | None = None,
        *,
        order: Ids | None = None,
    ) -> "Annotations":
        """Read a table with a row for each item and a column for each worker.

        Parameters
        ----------
        Y : array or DataFrame of shape (n_items, n_workers)
            The items keep this order. NaN and None are no vote.
        missing, classes, order
            As in `from_frame`.

        Returns
        -------
        Annotations

        Examples
        --------
        >>> Annotations.from_matrix([[1, 0, -1], [0, 0, 1]], missing=0).classes
        array([-1,  1])
        """
        if np.ndim(Y) != 2:
            raise ValueError(f"Y must be items x workers, but its shape is {np.shape(Y)}.")
        table = pd.DataFrame(as_pandas(Y))
        for name, ids in [("task", table.index), ("worker", table.columns)]:
            if ids.has_duplicates:
                raise ValueError(f"The {name} {preview(ids[ids.duplicated()])} appears twice in Y.")
        rows, columns = np.nonzero((table.notna() & ~table.isin(as_list(missing))).to_numpy())
        dtype = table.dtypes.iloc[0] if table.dtypes.nunique() == 1 else None  # with any order
        labels = pd.Series(table.to_numpy()[rows, columns], rows, dtype)
        votes = pd.DataFrame({"task": rows, "worker": columns, "label": labels})
        y = cls.from_frame(votes, range(len(table)), classes, missing, order=order)
        tasks, workers = table.index.rename("task"), table.columns.rename("worker")
        worker_codes = y.workers.to_numpy(np.int32)[y.worker_codes]
        return replace(y, tasks=tasks, workers=workers, worker_codes=worker_codes)

    def to_frame(self) -> pd.DataFrame:
        """The long table, a row for each vote."""
        ids = {"task": self.tasks[self.task_codes], "worker": self.workers[self.worker_codes]}
        return pd.DataFrame(ids | {"label": self.classes[self.label_codes]})

    def reindex(self, tasks: Ids) -> "Annotations":
        """The same votes with the items in this order, which is that of your rows of features.

        Parameters
        ----------
        tasks : list
            Every item that has a vote, and any others.

        Examples
        --------
        >>> votes = pd.DataFrame({"task": ["a", "b"], "worker": "ann", "label": [0, 1]})
        >>> Annotations.from_frame(votes).reindex(["b", "new", "a"]).is_voted()
        array([ True, False,  True])
        """
        task_codes, task_ids = _recode(self.task_codes, self.tasks, tasks, "tasks")
        return self._for_tasks(task_ids, task_codes=task_codes, tasks_were_sorted=False)

    @property
    def has_stated_order(self) -> bool:
        """Whether rows without ids may be taken to follow `tasks`, as when they count from 0."""
        if not self.tasks_were_sorted or len(self) == 0:
            return True
        if as_text(self.tasks[-1]) != str(len(self) - 1):  # which spares hashing the ids
            return False
        return np.array_equal(positions(pd.RangeIndex(len(self)), self.tasks), np.arange(len(self)))

    def with_stated_order(self) -> "Annotations":
        """`reindex(self.tasks)`, for rows that are known to follow `tasks`."""
        return replace(self, tasks_were_sorted=False) if self.tasks_were_sorted else self

    def select_votes(self, keep: np.ndarray) -> "Annotations":
        """Some of the votes, by mask or position, with every item, worker and class kept."""
        tasks, workers = self.task_codes[keep], self.worker_codes[keep]
        labels = self.label_codes[keep]
        return replace(self, task_codes=tasks, worker_codes=workers, label_codes=labels)

    def one_against_all(self, positive: object) -> "Annotations":
        """Binary votes and known answers: 1 where the label is `positive`, 0 for any other.

        Examples
        --------
        >>> Annotations.from_matrix([["cat", "dog", "owl"]]).one_against_all("dog").label_codes
        array([0, 1, 0], dtype=int32)
        """
        if positive not in self.classes.tolist():
            raise ValueError(f"{positive!r} is not among the classes {preview(self.classes)}.")
        is_positive = np.append(self.classes == positive, False).astype(np.int32)
        codes, answers = encode(self.gold, labels=True)
        gold = is_positive[positions(answers, self.classes)][codes[codes >= 0]]
        gold = pd.Series(gold, self.gold.index[codes >= 0], name=self.gold.name)
        labels = is_positive[self.label_codes]
        return replace(self, classes=np.array([0, 1]), label_codes=labels, gold=gold, ordered=False)

    @property
    def n_votes(self) -> int:
        """Rows of the long table, repeats included."""
        return len(self.task_codes)

    @property
    def n_repeats(self) -> int:
        """Answers beyond a worker's first on the same item."""
        return self.n_votes - round(float(self.weights.sum(dtype=np.float64)))

    def pair_codes(self) -> np.ndarray:
        """A number for each vote's pair of item and worker: item * n_workers + worker."""
        return self.task_codes * np.int64(len(self.workers)) + self.worker_codes

    @cached_property
    def weights(self) -> np.ndarray:
        """Each vote's share of its (item, worker) pair: 1, or 1/k for k repeats."""
        pairs = self.pair_codes()
        pairs.sort()
        repeated = pairs[1:][pairs[1:] == pairs[:-1]]
        if len(repeated) == 0:
            return np.broadcast_to(1.0, self.n_votes)
        unsorted = self.pair_codes()
        return 1 / (1 + repeated.searchsorted(unsorted, "right") - repeated.searchsorted(unsorted))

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
        return np.bincount(self.task_codes, minlength=len(self)) > 0

    def is_asked(self) -> np.ndarray:
        """Whether the question applies to each item."""
        return ~self.tasks.isin(self.not_asked)

    def labels_per_worker(self) -> np.ndarray:
        """How many items each worker labelled."""
        return self.worker_counts().sum(axis=1).round().astype(int)

    def sum_by_worker(self, values: np.ndarray | float) -> np.ndarray:
        """For each worker, the sum of a value for each vote, by the votes' weights."""
        return np.bincount(self.worker_codes, self.weights * values, len(self.workers))

    def worker_counts(self) -> np.ndarray:
        """Workers x classes: how often each worker gave each label."""
        return self.matrix.sum(axis=0).reshape(len(self.workers), -1)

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
        entries = np.ones(len(votes), dtype=bool), (self.task_codes[votes], votes)
        by_item = sparse.csr_array(entries, (len(self), self.n_votes))[rows].tocoo()
        return self.select_votes(by_item.col)._for_tasks(
            self.tasks[rows],
            task_codes=by_item.row.astype(np.int32),
            tasks_were_sorted=not self.has_stated_order,
            sliced_from=self.tasks.unique() if self.sliced_from is None else self.sliced_from,
        )

    def _for_tasks(self, tasks: pd.Index, **changes: Any) -> "Annotations":
        """With these items, and only their known answers and groups."""
        tasks = tasks.rename("task")
        groups = self.groups
        if groups is not None:  # a slice may repeat an item
            groups = _among(groups[~groups.index.duplicated()], tasks).reindex(tasks)
        return replace(self, tasks=tasks, gold=_among(self.gold, tasks), groups=groups, **changes)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        # Lets `cv=5` split. A fraction is no class, so scikit-learn refuses to train on it.
        return np.full(len(self), -0.5, dtype=dtype)

    def __repr__(self) -> str:
        repeats = f", {self.n_repeats:,} of them repeats" if self.n_repeats else ""
        ids = f"{len(self):,} items, {len(self.workers):,} workers, {len(self.classes):,} classes"
        return f"Annotations({self.n_votes:,} votes{repeats}; {ids})"


def with_columns(frame: Any, needed: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(as_pandas(frame), copy=False)
    if absent := [name for name in needed if name not in frame.columns]:
        problem = f"{preview(absent)} is not among {preview(frame.columns, 10)}"
        fix = "The readers, such as read_annotations, take other layouts."
        raise ValueError(f"The votes need the columns {preview(needed)}; {problem}. {fix}")
    return frame


def refuse_rows(frame: pd.DataFrame, wrong: np.ndarray, problem: str) -> None:
    if wrong.any():
        rows, first = preview(frame.index[wrong]), frame[wrong].astype(object).iloc[0]
        shown = first.filter(["left", "right", *COLUMNS]).to_dict()
        raise ValueError(f"Row {rows} {problem}: {shown}. Correct or remove each such row.")


def tally(votes: sparse.sparray, n_classes: int) -> np.ndarray:
    """Items x classes, from a matrix that has a column for each (worker, label)."""
    votes = votes.tocsr()
    by_class = (votes.data.astype(float, copy=False), votes.indices % n_classes, votes.indptr)
    return sparse.csr_array(by_class, shape=(votes.shape[0], n_classes)).toarray()


def _among(by_task: pd.Series, tasks: pd.Index) -> pd.Series:
    """The entries for these tasks, under the tasks' own spelling."""
    if by_task.empty:  # which spares hashing the tasks
        return by_task
    tasks = tasks.unique()
    rows = positions(by_task.index, tasks)
    return by_task[rows >= 0].set_axis(tasks[rows[rows >= 0]])


def _recode(codes: np.ndarray, seen: pd.Index, declared: Ids | None, name: str) -> tuple:
    """Move codes from the values seen in the votes to the order that the user declared."""
    if declared is None:
        return codes, seen
    if not pd.api.types.is_list_like(declared, allow_sets=False):
        raise ValueError(f"`{name}=` must be a list, in order, not {type(declared).__name__}.")
    ids = pd.Index(declared)
    found = positions(seen, ids).astype(np.int32)
    unknown = (found < 0) & (np.bincount(codes, minlength=len(seen)) > 0)
    if unknown.any():
        raise ValueError(f"The votes name {preview(seen[unknown])}, not among the given {name}.")
    return found[codes], ids
