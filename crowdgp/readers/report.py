"""The account of a reading."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from crowdgp.readers.parts import Answers, Table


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

    def lines(self) -> list[str]:
        read = [f"Read {name}: {kind}, {rows:,} rows." for name, kind, rows in self.files]
        dropped = [f"Left out {count:,}: {reason}." for reason, count in self.left_out.items()]
        return read + dropped + self.notes

    def __str__(self) -> str:
        return "\n".join(self.lines())


def _columns(names: Sequence[str]) -> str:
    """Headings in quotes. The reader's own columns, such as (row), are said in words."""
    said = [
        f"its {n[1:-1]}" if n[:1] + n[-1:] == "()" else repr(n) if n else "its index" for n in names
    ]
    return " with ".join(said) or "none"
