"""What the user settled, and the refusals that a further option can settle."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from crowdgp.readers.cells import Cells, text, texts_of
from crowdgp.votes.spelling import NO_ANSWER, class_key

# Every layout is the same melt. They differ only in what the heading of a column of answers names.
LAYOUTS = {
    "long": "question",
    "files": "question",
    "wide": "worker",
    "raters": "task",
    "counts": "label",
    "slots": "slot",
}
Several = Sequence[str]


@dataclass
class Options:
    """As `read_annotations` describes them. Once completed, they say how to read one table."""

    layout: str = ""
    columns: Several = ()
    task_column: Several = ()
    worker_column: str = ""
    label_column: str = ""
    question_column: str = ""
    count_column: str = ""
    gold_column: str = ""
    text_column: str = ""
    by: str = ""
    paired_by: str = ""
    pair: Several = ()
    question: Several = ()
    show: Several = ()
    workflow: str = ""
    order: Several = ()
    map: dict = field(default_factory=dict)
    verdict: str = ""
    missing: Several = NO_ANSWER
    repeats: str = "share"
    split_multiple: bool = False
    tags: bool = False
    scores: bool = False
    as_classes: bool = False
    separator: str = ""
    encoding: str = "utf-8-sig"
    sheet: str = ""
    status_column: str = ""  # a platform's, where each question has its own
    kind: str = ""  # "classes", "questions", "comparisons" or "features", if no other will do

    def __post_init__(self) -> None:
        self.columns = self.label_column or self.columns
        self.label_column = ""
        for name in ("columns", "task_column", "question", "order", "pair", "show"):
            setattr(self, name, texts_of(getattr(self, name)))
        for name in ("layout", "worker_column", "workflow"):
            setattr(self, name, text(getattr(self, name)))
        if self.missing is not NO_ANSWER:
            self.missing = NO_ANSWER if self.missing is None else texts_of(self.missing)
        self.map = {class_key(text(given)): text(self.map[given]) for given in self.map}
        if self.layout and self.layout not in LAYOUTS:
            raise ValueError(f"`layout=` is one of {', '.join(LAYOUTS)}, not {self.layout!r}.")
        if self.repeats not in ("share", "latest"):
            raise ValueError("`repeats=` is 'share' or 'latest'.")
        if len(set(self.pair)) not in (0, 2):
            raise ValueError("`pair=` names two columns: the left item's and the right item's.")
        if sum(map(bool, [self.tags, self.scores, self.pair, self.order])) > 1:
            raise ValueError("`tags=`, `scores=`, `pair=` and `order=` exclude each other.")


class Undecided(ValueError):
    """A refusal that options can settle.

    Attributes
    ----------
    offers : list of dict
        Options that read the files, the likeliest first. Add one of them to your own.
    columns : list of str
        The headings of the table, if it is they that leave the reading open.
    """

    def __init__(self, cause: str, offers: Iterable = (), cells: Cells | None = None) -> None:
        super().__init__(cause)
        self.offers: Any = offers
        self.cells = Cells(cells)
        self.columns = list(self.cells)


def advice(**options: object) -> str:
    """Options that go together, for a message. The command line prints them as flags.

    >>> advice(layout="wide", columns=["ann", "bob"])
    "`layout='wide'` `columns=['ann', 'bob']`"
    """
    return " ".join(f"`{name}={options[name]!r}`" for name in options)
