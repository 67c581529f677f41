"""Pairing features and known answers with their items. A pairing that is a guess is refused."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import as_pandas, encode, positions, preview
from crowdgp.votes.scores import Scores, as_scores

STATE_THE_ORDER = (
    "Name each row's task with y = y.reindex(ids), such as y.reindex(X.index), or with "
    "y.reindex(y.tasks) if the rows already follow y.tasks."
)
# In place of an answer: the audit drew the item but nobody looked, or the expert could not tell.
NON_ANSWERS = SKIPPED, UNSURE = "(skipped)", "unsure"
SKIPPED_CODE, UNSURE_CODE = -3, -2
Answers: TypeAlias = pd.Series | Mapping | ArrayLike | None
Votes: TypeAlias = Annotations | Scores


def match_items(X: Any, y: Annotations) -> tuple[Any, Annotations]:
    """X and y such that row i belongs to `y.tasks[i]`.

    A frame is matched by its index, and its rows without votes become items. Anything else is
    taken by position, if the user has stated the order of the items.
    """
    if X is None:
        return X, y
    if isinstance(X := as_pandas(X), pd.DataFrame | pd.Series):
        rows = _rows_by_id(X, y)
        if rows is not None:
            if len(X) > len(y):
                return X, y.reindex(X.index)
            return X if X.index.equals(y.tasks) else X.iloc[rows], y.with_stated_order()
    if (n_rows := count_rows(X)) != len(y):
        problem = f"X has {n_rows:,} rows but the votes cover {len(y):,} items."
        raise ValueError(f"{problem} Name each row's task, voted or not, with y = y.reindex(ids).")
    if not y.has_stated_order:
        problem = f"The rows of X carry no task ids to pair with the items {preview(y.tasks, 3)}."
        raise ValueError(f"{problem} A Pipeline drops the ids too. {STATE_THE_ORDER}")
    return X, y


def count_rows(X: Any) -> int:
    if hasattr(X, "__dask_graph__") and type(getattr(X, "_meta", None)) is not np.ndarray:
        fixes = "X.to_dask_array(lengths=True) for a frame, or else X.map_blocks"
        raise ValueError(f"Dask must hold dense, unmasked NumPy chunks. Use {fixes} to make them.")
    n_rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
    if np.isnan(n_rows):
        raise ValueError("The Dask array does not know its length. Pass X.compute_chunk_sizes().")
    return n_rows


def _rows_by_id(X: pd.DataFrame | pd.Series, y: Annotations) -> np.ndarray | None:
    """Each item's row, or None if the index holds only row numbers."""
    numbered = X.index.name is None and pd.api.types.is_integer_dtype(X.index)
    if numbered and "task" in getattr(X, "columns", ()):
        raise ValueError("X has its ids in a column. In pandas, pass X.set_index('task').")
    if X.index.equals(y.tasks):
        return np.arange(len(y))
    counts_from_zero = numbered and X.index.equals(pd.RangeIndex(len(y)))
    rows = positions(y.tasks, X.index)
    if (rows >= 0).all():
        if counts_from_zero and y.has_stated_order and (rows != np.arange(len(y))).any():
            problem = f"X's index 0, 1, 2... may be row numbers or the ids {preview(y.tasks, 3)}."
            fix = "Pass X.to_numpy() for row numbers, or X.rename_axis('task') for ids."
            raise ValueError(f"{problem} {fix}")
        return rows
    if counts_from_zero or (numbered and (rows < 0).all()):
        return None
    problem = f"X has no row for task {preview(y.tasks[rows < 0])}. Index X by task id."
    raise ValueError(f"{problem} Before cross-validation, also set y = y.reindex(X.index).")


def known_answers(y: Annotations, answers: Answers) -> tuple[Annotations, np.ndarray]:
    """Each item's known class code, or a negative code. An answer without votes adds its class.

    Answers for the items that slicing left out of `y` are passed over.
    """
    codes, labels = _coded(y, answers)
    words = _non_answer_codes(labels)
    if len(unvoted := labels[(positions(labels, y.classes) < 0) & (words == -1)]):
        named, classes = preview(unvoted), preview(y.classes, 10)
        if y.ordered:
            problem = f"The known answer {named} is not on the scale {classes}."
            raise ValueError(f"{problem} Give it its place in `order=`.")
        if len(unvoted) == np.sum(words == -1) and len(y.classes) > 1:
            problem = f"The known answers ({named}) share no class with the votes ({classes})."
            raise ValueError(f"{problem} Spell them alike or, in Python, list all with classes=.")
        y = replace(y, classes=pd.Index(y.classes).append(unvoted).to_numpy())
    found = positions(labels, y.classes)
    return y, np.append(np.where(found < 0, words, found), -1)[codes]


def _non_answer_codes(labels: pd.Index) -> np.ndarray:
    codes = {SKIPPED: SKIPPED_CODE, UNSURE: UNSURE_CODE}
    return np.array([codes.get(str(label).lower(), -1) for label in labels], dtype=int)


def distinct_answers(y: Annotations, *kinds: Answers) -> tuple[Annotations, np.ndarray]:
    """Kinds x items: `known_answers` of each. An item that has several keeps only the first."""
    distinct = np.full((len(kinds), len(y)), -1)
    for kind, answers in enumerate(kinds):
        (y, codes), earlier = known_answers(y, answers), distinct.max(axis=0)
        if len(ids := y.tasks[(np.minimum(earlier, codes) >= 0) & (earlier != codes)]):
            raise ValueError(f"Task {preview(ids)} has different answers as gold, audit or review.")
        distinct[kind, earlier < 0] = codes[earlier < 0]
    return y, distinct


def known_scores(y: Votes, answers: Answers) -> np.ndarray:
    """Each item's known score, or NaN. It need not be one that a worker gave."""
    codes, labels = _coded(votes_of(y), answers)
    scores = np.full(len(labels) + 1, np.nan)
    is_score = np.flatnonzero(_non_answer_codes(labels) == -1)
    scores[is_score] = as_scores(labels[is_score].to_numpy())
    return scores[codes]


def has_entry(y: Annotations, answers: Answers) -> np.ndarray:
    """For each item, whether it has an answer or a word in place of one."""
    return _coded(y, answers)[0] >= 0


def votes_of(y: Votes) -> Annotations:
    return y.votes if isinstance(y, Scores) else y


def _coded(y: Annotations, answers: Answers) -> tuple[np.ndarray, pd.Index]:
    """For each item, where its answer stands among the distinct answers, or -1."""
    by_task = _by_task(answers, y)
    codes, labels = encode(by_task, labels=True)
    tasks = by_task.index[codes >= 0]
    rows = positions(tasks, y.tasks)
    unknown = tasks[rows < 0]
    if y.sliced_from is not None:
        unknown = unknown[positions(unknown, y.sliced_from) < 0]
    if len(unknown):
        raise ValueError(f"There is a known answer for {preview(unknown)}, not among the tasks.")
    given, rows = codes[codes >= 0][rows >= 0], rows[rows >= 0]
    known = np.full(len(y), -1)
    known[rows] = given
    if len(clashes := y.tasks[rows[known[rows] != given]]):
        raise ValueError(f"Task {preview(clashes.unique())} has two different known answers.")
    return known, labels


def _by_task(answers: Answers, y: Annotations) -> pd.Series:
    if isinstance(as_pandas(answers), pd.DataFrame):
        example = "table.set_index('task')['label']"
        raise ValueError(f"Each kind of known answer takes one column of answers, as in {example}.")
    by_task = pd.Series(answers)
    if isinstance(answers, pd.Series | Mapping) or by_task.empty:
        return by_task
    if len(by_task) != len(y) or not y.has_stated_order:
        raise ValueError(
            "Give known answers as a Series or mapping by task id. A plain list needs an "
            f"entry for each item, None where unknown, and a stated order. {STATE_THE_ORDER}"
        )
    return by_task.set_axis(y.tasks)
