"""The columns that name an item, and those that tell apart its parts or its questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from crowdgp.readers.columns import hint, named, without
from crowdgp.readers.parts import FILE, FOLDER, PLACE, ROW
from crowdgp.readers.proposing.evidence import (
    FEW,
    Sample,
    distinct,
    overlap,
    repeated_share,
    together,
)

MAX_QUESTIONS = 200


@dataclass(frozen=True)
class Key:
    """The columns of an item's id and of the question, with their points."""

    task: tuple[str, ...]
    named: float
    question: str | None = None
    points: float = 0.0

    def ids(self, sample: Sample) -> np.ndarray:
        return sample.ids(*self.task, *[self.question] if self.question else [])


def refined(
    sample: Sample, key: Key, others: Sequence[str], rows: np.ndarray, worker: np.ndarray
) -> Iterator[Key]:
    """The key, and longer ones under which workers no longer answer an item twice.

    `rows` and `worker` give each answer's row of the sample and its worker.
    """
    options = sample.options
    if options.question_column:
        key = replace(key, question=named(sample.names, options.question_column))
    yield key
    item = key.ids(sample)[rows]
    repeats, shared = repeated_share(item, worker), overlap(item, worker)
    others = without(others, [*key.task, key.question, ROW, FOLDER, PLACE, ""])
    others = [name for name in others if name != FILE or options.kind == "questions"]
    # A second round ends repeats just as a second system does. Only its heading tells.
    others = [name for name in others if hint(name, "occasion") <= 0]
    splits = {name: together(item, sample.ids(name)[rows]) for name in others}
    others = [
        name
        for name, finer in splits.items()
        if distinct(finer) > distinct(item) and overlap(finer, worker) >= shared / 2
    ]

    def ends_repeats(*names: str) -> bool:
        finer = together(item, sample.ids(*names)[rows])
        return repeats > 0.1 and repeated_share(finer, worker) <= repeats / 5

    added: list[tuple[str, ...]] = [(name,) for name in others if ends_repeats(name)]
    added = added or [pair for pair in combinations(others[:FEW], 2) if ends_repeats(*pair)]
    if not added:  # a system, say, of which each worker saw only one for each prompt
        parts = [name for name in others if hint(name, "part") > 1]
        added = [(n,) for n in parts if distinct(worker, sample.ids(n)[rows]) > distinct(worker)]
    for names in added[:FEW]:
        is_enough = repeated_share(sample.ids(*names)[rows], worker) <= repeats / 5
        if is_enough and key.named <= 0:
            continue
        if not options.task_column:
            yield _longer(key, names)
        for name in names:
            rest = without(names, [name])
            is_free = key.question is None and not (rest and options.task_column)
            most = MAX_QUESTIONS if hint(name, "question") > 0 else min(FEW, distinct(item))
            if is_free and distinct(sample.ids(name)) <= min(most, distinct(splits[name]) / 2):
                yield _asking(_longer(key, rest), name, bool(options.kind == "questions"))


def _longer(key: Key, names: Sequence[str]) -> Key:
    hints = sum(hint(name, "part") for name in names)
    return Key((*key.task, *names), key.named + hints, key.question, key.points - len(names))


def _asking(key: Key, name: str, is_wanted: bool) -> Key:
    hints = hint(name, "question")
    return Key(key.task, key.named + hints, name, key.points + (1 if is_wanted else -1.2))
