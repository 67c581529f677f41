"""Known answers, matched to the items and classes of the votes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import encode, positions, preview
from crowdgp.votes.matching import STATE_THE_ORDER

Answers: TypeAlias = pd.Series | Mapping | ArrayLike | None


def known_answers(y: Annotations, gold: Answers) -> tuple[Annotations, np.ndarray]:
    """Each item's known class code, or -1. An answer that nobody voted for adds its class.

    Answers for the items that slicing left out of `y` are passed over.
    """
    known = np.full(len(y), -1)
    if gold is None:
        return y, known
    answers = _by_task(gold, y)
    codes, labels = encode(answers, labels=True)
    tasks, codes = answers.index[codes >= 0], codes[codes >= 0]
    rows = positions(tasks, y.tasks)
    strangers = tasks[rows < 0]
    if y.sliced_from is not None:
        strangers = strangers[positions(strangers, y.sliced_from) < 0]
    if len(strangers):
        raise ValueError(f"There is a known answer for {preview(strangers)}, not among the tasks.")
    y = _with_classes(y, labels)
    given, rows = positions(labels, y.classes)[codes[rows >= 0]], rows[rows >= 0]
    known[rows] = given
    if (clash := rows[known[rows] != given]).size:
        raise ValueError(
            f"Task {preview(y.tasks[clash].unique())} has two different known answers."
        )
    return y, known


def _by_task(gold: Answers, y: Annotations) -> pd.Series:
    if isinstance(gold, pd.DataFrame):
        raise ValueError(
            "`gold=` is one column of answers, such as table.set_index('task')['label']."
        )
    answers = pd.Series(gold)
    if isinstance(gold, pd.Series | Mapping) or answers.empty:
        return answers
    if len(answers) != len(y) or not y.has_stated_order:
        raise ValueError(
            "Give `gold=` as a Series or mapping by task id. A plain list needs an entry for each "
            f"item, None where unknown, and a stated order. {STATE_THE_ORDER}"
        )
    return answers.set_axis(y.tasks)


def _with_classes(y: Annotations, labels: pd.Index) -> Annotations:
    unvoted = labels[positions(labels, y.classes) < 0]
    if len(unvoted) == 0:
        return y
    if y.ordered:
        raise ValueError(
            f"The known answer {preview(unvoted)} is not on the scale {preview(y.classes, 10)}. "
            "Give it its place in `order=`."
        )
    if len(unvoted) == len(labels) and len(y.classes) > 1:
        raise ValueError(
            f"The known answers ({preview(labels)}) share no class with the votes "
            f"({preview(y.classes)}). Spell them alike or, in Python, list all with classes=."
        )
    return replace(y, classes=pd.Index(y.classes).append(unvoted).to_numpy())
