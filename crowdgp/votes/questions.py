"""The votes on several questions about the same items."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.votes.annotations import COLUMNS, Annotations, refuse_rows, with_columns
from crowdgp.votes.ids import Ids, blamed_on, encode, locate, positions

TICKS = np.array(["no", "yes"], dtype=object)


class Questions(Mapping[Hashable, Annotations]):
    """A mapping from each question's name to its votes: the `y` of `EachQuestion`.

    Build it with `from_frame`, `from_ticks` or `crowdgp.read_questions`. Each question keeps its
    own classes, order and known answers. All of them get the same items and the same workers.

    Parameters
    ----------
    votes : mapping
        `{name: Annotations}`.

    Attributes
    ----------
    tasks, workers : Index

    Examples
    --------
    >>> table = pd.DataFrame({"task": "a", "worker": "ann", "question": ["tone", "topic"]})
    >>> y = Questions.from_frame(table.assign(label=["rude", "sport"]))
    >>> y, y["tone"].classes.tolist()
    (Questions(2 questions, 2 votes; 1 items, 1 workers), ['rude'])
    """

    def __init__(self, votes: Mapping[Any, Annotations]) -> None:
        if not votes:
            raise ValueError("There are no questions.")
        self.tasks = _union([y.tasks for y in votes.values()]).rename("task")
        self.workers = _union([y.workers for y in votes.values()]).rename("worker")
        self._votes = {name: self._with_all_ids(y) for name, y in votes.items()}
        is_voted = self.is_voted()
        for name, y in self.items():
            self._votes[name] = replace(y, not_asked=self.tasks[is_voted & ~y.is_voted()])

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        tasks: Ids | None = None,
        missing: object = (),
        *,
        order: Ids | Mapping[Any, Ids] | None = None,
        tags: bool = False,
    ) -> "Questions":
        """Read a long table, with a row for each answer to a question.

        Parameters
        ----------
        frame : DataFrame of pandas or polars, or Arrow table
            With columns task, worker, question and label.
        tasks, missing
            As in `Annotations.from_frame`.
        order : list or mapping, optional
            The scale of every question, from lowest to highest, or `{name: scale}` for some.
        tags : bool
            Whether the questions with two classes are boxes to tick, which workers may overlook.
        """
        frame = with_columns(frame, [*COLUMNS, "question"])
        codes, names = encode(frame["question"])
        refuse_rows(frame, (codes < 0) & frame["label"].notna(), "has a label but no question")
        orders = dict.fromkeys(names, order)
        if isinstance(order, Mapping):
            orders = by_question(order, names, "order")
        votes = {}
        for code, name in enumerate(names):
            rows, scale = frame[codes == code], orders.get(name)
            with blamed_on(f"Question {name!r}"):
                votes[name] = Annotations.from_frame(rows, tasks, missing=missing, order=scale)
        return cls({name: replace(y, is_tag=tags) for name, y in votes.items()})

    @classmethod
    def from_ticks(
        cls, frame: pd.DataFrame, tasks: Ids | None = None, tags: Ids | None = None
    ) -> "Questions":
        """Turn ticked lists into a question for each tag, with the classes "no" and "yes".

        A worker who saw an item and left a tag blank said no.

        Parameters
        ----------
        frame : DataFrame of pandas or polars, or Arrow table
            With columns task, worker and label. A label is a list of tags, or one tag with a row
            for each. An empty label says that the worker saw the item and ticked nothing.
        tasks : list, optional
            As in `Annotations.from_frame`.
        tags : list, optional
            All the tags on offer, in order. By default, those that somebody ticked.

        Examples
        --------
        >>> table = pd.DataFrame({"task": "a", "worker": ["ann", "bob"]})
        >>> y = Questions.from_ticks(table.assign(label=[["cat", "dog"], ["cat"]]))
        >>> y["dog"].to_frame()["label"].tolist()
        ['yes', 'no']
        """
        rows = with_columns(frame, COLUMNS)[COLUMNS].explode("label")
        ticks = Annotations.from_frame(rows, tasks, tags)
        seen = Annotations.from_frame(rows.assign(label=0), tasks)
        if len(ticks.classes) == 0:
            raise ValueError("Nobody ticked any tag.")
        views, first = np.unique(seen.pair_codes(), return_index=True)
        ticked = np.zeros((len(ticks.classes), len(views)), dtype=np.int32)
        ticked[ticks.label_codes, views.searchsorted(ticks.pair_codes())] = 1
        blank = replace(seen.select_votes(first), classes=TICKS, is_tag=True)
        answers = zip(ticks.classes.tolist(), ticked, strict=True)
        return cls({tag: replace(blank, label_codes=codes) for tag, codes in answers})

    def to_frame(self) -> pd.DataFrame:
        """The long table, a row for each answer to a question."""
        tables = [y.to_frame().assign(question=name) for name, y in self.items()]
        return pd.concat(tables, ignore_index=True)[["task", "worker", "question", "label"]]

    def reindex(self, tasks: Ids) -> "Questions":
        """The same votes with the items in this order, which is that of your rows of features."""
        return Questions({name: y.reindex(tasks) for name, y in self.items()})

    def is_voted(self) -> np.ndarray:
        """Whether each item has a vote on any question."""
        return np.any([y.is_voted() for y in self.values()], axis=0)

    def _with_all_ids(self, y: Annotations) -> Annotations:
        if not y.tasks.equals(self.tasks):
            y = replace(y.reindex(self.tasks), tasks_were_sorted=True)
        codes = positions(y.workers, self.workers).astype(np.int32)
        return replace(y, workers=self.workers, worker_codes=codes[y.worker_codes])

    def __getitem__(self, name: Hashable) -> Annotations:
        return self._votes[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._votes)

    def __len__(self) -> int:
        return len(self._votes)

    def __repr__(self) -> str:
        n_votes = sum(y.n_votes for y in self.values())
        ids = f"{len(self.tasks):,} items, {len(self.workers):,} workers"
        return f"Questions({len(self):,} questions, {n_votes:,} votes; {ids})"


def by_question(given: Any, names: Ids, argument: str) -> dict[Hashable, Any]:
    """The entries of a mapping, or the columns of a table, whose keys must be questions."""
    if not isinstance(given, Mapping | pd.DataFrame):
        raise ValueError(f"`{argument}=` must be a mapping or a table, with a key for a question.")
    keys = pd.Index(list(given.keys()))
    problem = f"`{argument}=` names {{unknown}}, not among the questions {{known}}."
    found = locate(keys, names, problem)
    return {name: given[key] for name, key in zip(pd.Index(names)[found], keys, strict=True)}


def _union(ids: list[pd.Index]) -> pd.Index:
    """The shared ids as they stand or, if the questions differ, all of them sorted."""
    if all(other.equals(ids[0]) for other in ids):
        return ids[0]
    return encode(ids[0].append(ids[1:]).to_series())[1]
