"""What the steps of reading hand to one another."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Options:
    """What the user settled, as `read_annotations` describes it. The rest is the reader's."""

    layout: str | None = None
    columns: Sequence[str] = ()
    task_column: Sequence[str] = ()
    worker_column: str | None = None
    label_column: str | None = None
    gold_column: str | None = None
    text_column: str | None = None
    by: str | None = None
    order: Sequence[str] = ()
    workflow: str | None = None
    missing: Sequence[str] | None = None
    split_multiple: bool = False
    separator: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None


@dataclass
class Table:
    """Stripped text, with "" for an empty cell, indexed by row number as a spreadsheet counts."""

    cells: pd.DataFrame
    name: str = ""  # of its file, sheet or zip member
    owner: str = ""  # what to call its annotator, if it has just one
    alone: bool = True  # whether it is the only table
    notes: list[str] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)  # headings, which have been numbered

    def refuse_repeated_headings(self) -> None:
        if self.repeated:
            raise ValueError(f"The header names the column {self.repeated[0]!r} twice.")


@dataclass
class Answers:
    """A table's answers, with a row for each, and the columns that play each part."""

    layout: str
    cells: pd.DataFrame
    task: Sequence[str]
    worker: str | None  # None if the votes are anonymous
    label: str
    gold: str | None = None
    left_out: pd.Series | None = None  # the reason that a row is no vote
    blanks: int = 0  # empty cells that were given no row
    inputs: Sequence[str] = ()  # columns that say what an item is, whatever its id
    local_ids: bool = False  # whether each file numbers its items and workers for itself
    notes: list[str] = field(default_factory=list)


def advice(**options: object) -> str:
    """Options that go together, for a message.

    >>> advice(layout="wide", columns=["ann", "bob"])
    "`layout='wide'` `columns=['ann', 'bob']`"
    """
    return " ".join(f"`{name}={value!r}`" for name, value in options.items())


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Put a file's name before the message of a refusal."""
    try:
        yield
    except ValueError as error:
        error.args = (f"{name}: {error}",)
        raise
