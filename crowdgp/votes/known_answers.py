"""Known answers, matched to the items and classes of the votes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import encode, positions, preview


def known_answers(y: Annotations, gold: Any) -> tuple[Annotations, np.ndarray]:
    """Each item's known class code, or -1. An answer that nobody voted for adds its class."""
    known = np.full(len(y), -1)
    if gold is None:
        return y, known
    answers = pd.Series(gold)
    codes, labels = encode(answers, labels=True)
    rows = positions(answers.index[codes >= 0], y.tasks)
    if (rows < 0).any():
        strangers = answers.index[codes >= 0][rows < 0]
        raise ValueError(f"There is a known answer for {preview(strangers)}, not among the tasks.")
    unvoted = labels[positions(labels, y.classes) < 0]
    if len(unvoted) == len(labels) > 0 and len(y.classes) > 1:
        raise ValueError(
            f"The known answers ({preview(labels)}) share no class with the votes "
            f"({preview(y.classes)}). Spell them alike, or name every class with classes=."
        )
    if len(unvoted):
        y = replace(y, classes=pd.Index(y.classes).append(unvoted).to_numpy())
    given = positions(labels, y.classes)[codes[codes >= 0]]
    known[rows] = given
    if (clash := rows[known[rows] != given]).size:
        raise ValueError(
            f"Task {preview(y.tasks[clash].unique())} has two different known answers."
        )
    return y, known
