"""What the steps of reading hand to one another."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pandas as pd

from crowdgp.readers.cells import text, texts_of

LAYOUTS = ("long", "wide", "raters", "counts", "files")
# Columns that the reader adds to a table.
ROW, KEY, FILE, FOLDER, LEFT_OUT = "(row)", "(key)", "(file or sheet)", "(folder)", "(left out)"
PLACE = "(place in its file)"
Offer: TypeAlias = dict[str, Any]  # options that go together


@dataclass
class Options:
    """What the user settled, as `read_annotations` describes it. The rest is the reader's."""

    layout: str | None = None
    columns: Sequence[str] = ()
    task_column: Sequence[str] = ()
    worker_column: str | None = None
    label_column: str | None = None
    question_column: str | None = None
    question: Sequence[str] = ()
    gold_column: str | None = None
    text_column: str | None = None
    by: str | None = None
    paired_by: str | None = None
    order: Sequence[str] = ()
    workflow: str | None = None
    missing: Sequence[str] | None = None
    repeats: str = "share"
    split_multiple: bool = False
    tags: bool = False
    scores: bool = False
    pair: Sequence[str] = ()
    separator: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    kind: str | None = None  # "classes", "questions" or "comparisons", if the caller takes no other

    def __post_init__(self) -> None:
        for name in ("columns", "task_column", "question", "order", "pair"):
            setattr(self, name, texts_of(getattr(self, name)))
        for name in ("worker_column", "label_column", "question_column", "workflow"):
            setattr(self, name, text(getattr(self, name)) or None)
        if len(self.order) == 1:
            self.order = texts_of(self.order[0].split(","))
        if self.missing is not None:
            self.missing = texts_of(self.missing)
        if self.layout not in (None, *LAYOUTS):
            raise ValueError(f"`layout=` is one of {', '.join(LAYOUTS)}, not {self.layout!r}.")
        if self.repeats not in ("share", "latest"):
            raise ValueError(f"`repeats=` is 'share' or 'latest', not {self.repeats!r}.")
        if len(self.pair) not in (0, 2):
            raise ValueError("`pair=` names two columns: the left item's and the right item's.")
        kinds = [name for name in ("tags", "scores", "pair", "order") if getattr(self, name)]
        if len(kinds) > 1 or (kinds not in ([], ["order"]) and self.split_multiple):
            other = [*kinds, "split_multiple"][1]
            raise ValueError(f"`{kinds[0]}=` and `{other}=` are for different kinds of answer.")


@dataclass
class Table:
    """Stripped text, with "" for an empty cell, indexed by row number as a spreadsheet counts."""

    cells: pd.DataFrame
    name: str = ""  # of its file, sheet or zip member
    owner: str = ""  # what to call its annotator, if it has just one
    alone: bool = True  # whether it is the only table
    headless: bool = False  # whether its columns are named by their places
    unreached: str = ""  # the last heading, if every row ends before it
    wording: Mapping[str, str] = field(default_factory=dict)  # of a survey's columns
    stack: Sequence["Table"] = ()  # the tables that it is made of
    notes: list[str] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)  # headings, which have been numbered

    def refuse_repeated_headings(self) -> None:
        if self.repeated:
            raise ValueError(f"The header names the column {self.repeated[0]!r} twice.")


@dataclass(frozen=True)
class Schema:
    """Which columns hold the item, the worker, the question and the answer.

    Attributes
    ----------
    layout : str
        In a "long" table, each of `answers` is a question. In the others, each is a worker
        ("wide", or "slots" if they are anonymous), an item ("raters") or a class ("counts").
    parts : mapping
        For a grid of several questions: each column's question, and its worker or item.
    lists : tuple
        The columns of lists to spread into rows first, from the outermost to the innermost.
    """

    layout: str
    task: tuple[str, ...]
    worker: str | None
    answers: tuple[str, ...]
    question: str | None = None
    count: str | None = None  # of a long table's column that says how many votes a row is
    parts: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    lists: tuple[tuple[str, ...], ...] = ()
    pair: tuple[str, ...] = ()


@dataclass
class Answers:
    """The answers to one question, with a row for each, and the columns that play each part."""

    layout: str
    cells: pd.DataFrame
    task: Sequence[str]
    worker: str | None  # None if the votes are anonymous
    label: str
    gold: str | None = None
    left_out: pd.Series | None = None  # the reason that a row is no vote
    question: str = ""  # its name, if that is not the label's heading
    pair: Sequence[str] = ()  # the columns of the two items of a comparison
    blanks: int = 0  # empty cells that were given no row
    inputs: Sequence[str] = ()  # columns that say what an item is, whatever its id
    local_ids: bool = False  # whether each file numbers its items and workers for itself
    notes: list[str] = field(default_factory=list)


class Undecided(ValueError):
    """A refusal that an option settles. The offers, best first, are tried before they are shown."""

    def __init__(self, cause: str, offers: Sequence[Offer] = ()) -> None:
        super().__init__(cause)
        self.offers = offers


class NoClasses(Undecided):
    """A question whose answers are of another kind, such as free text or regions."""


def advice(**options: object) -> str:
    """Options that go together, for a message.

    >>> advice(layout="wide", columns=["ann", "bob"])
    "`layout='wide'` `columns=['ann', 'bob']`"
    """
    return " ".join(f"`{name}={value!r}`" for name, value in options.items())


def place(rows: pd.DataFrame) -> str:
    """Where the first of these rows is, for a message."""
    return f"Row {rows.index[0]}" + (f" of {rows['file'].iloc[0]}" if "file" in rows else "")


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Put a file's name before the message of a refusal."""
    try:
        yield
    except ValueError as error:
        error.args = (f"{name}: {error}",)
        raise
