"""The account of a reading."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from crowdgp.readers.parts import Answers, Table
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import preview


@dataclass
class ReadingReport:
    """What was read, what was chosen and what was left out. Print it.

    Attributes
    ----------
    files : list of (str, str, int)
        The name, the layout and the number of rows of each table.
    left_out : dict
        For each reason, how many answers it kept from being votes.
    notes : list of str
        The columns that were chosen, three votes as read, and whatever deserves a look.
    """

    files: list[tuple[str, str, int]] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, table: Table, answers: Answers) -> None:
        self.files.append((Path(table.name).name, answers.layout, len(table.cells)))
        roles = {
            "Item": answers.task,
            "worker": [] if answers.worker is None else [answers.worker],
            "label": [answers.label],
            "known answer": [answers.gold] if answers.gold else [],
        }
        chosen = "; ".join(f"{role}: {_columns(names)}" for role, names in roles.items()) + "."
        new = [chosen, *table.notes, *answers.notes]
        self.notes += [note for note in new if note not in self.notes]

    def count(self, reasons: pd.Series, blanks: int) -> None:
        self.left_out = dict(Counter(reasons.value_counts().to_dict()) + Counter(empty=blanks))

    def sum_up(self, y: Annotations) -> None:
        shown = y.select_votes(np.unique(np.linspace(0, y.n_votes - 1, 3).astype(int))).to_frame()
        votes = [
            f"{'someone' if y.anonymous else repr(worker[:40])} gave {task[:40]!r} the label "
            f"{label[:40]!r}"
            for task, worker, label in shown.itertuples(index=False)
        ]
        self.notes.append(f"For example, {'; '.join(votes)}.")
        if n_repeats := y.n_repeats:
            self.notes.append(
                f"Repeated: {n_repeats:,} answers are a worker's second or later on an item. "
                "Each worker's answers on an item share one vote."
            )
        voters = "anonymous votes" if y.anonymous else f"votes by {len(y.workers):,} workers"
        self.notes.append(
            f"Kept {y.n_votes:,} {voters} on {len(y):,} items, in {len(y.classes):,} classes: "
            f"{preview(y.classes, 12)}. Known answers: {len(y.gold):,}."
        )

    def lines(self) -> list[str]:
        read = [f"Read {name}: {kind}, {rows:,} rows." for name, kind, rows in self.files]
        dropped = [f"Left out {count:,}: {reason}." for reason, count in self.left_out.items()]
        return read + dropped + self.notes

    def __str__(self) -> str:
        return "\n".join(self.lines())


def _columns(names: Sequence[str]) -> str:
    """Headings in quotes. The reader's own columns, such as (row), are said in words."""
    names = [name or "(index)" for name in names]
    said = [f"its {name[1:-1]}" if name[0] + name[-1] == "()" else repr(name) for name in names]
    return " with ".join(said) or "none"
