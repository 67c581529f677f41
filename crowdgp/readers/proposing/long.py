"""Schemas with a row for each vote."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdgp.readers import columns
from crowdgp.readers.columns import SURE, all_named, called, hint, hinted, named, without
from crowdgp.readers.labels import MANY_CLASSES
from crowdgp.readers.parts import FILE, FOLDER, PLACE, ROW, Schema
from crowdgp.readers.proposing import evidence
from crowdgp.readers.proposing.evidence import FEW, Fit, Proposal, Sample, distinct, n_pairs
from crowdgp.readers.proposing.keys import MAX_QUESTIONS, Key, refined

MAX_COLUMNS, MAX_DESIGNS = 24, 8
KEY_ROLES = ("task", "worker", "part", "question")
CHOSEN = 3  # the points of a column that the user named


def long_proposals(sample: Sample, free: list[str], inner: Sequence[str]) -> Iterator[Proposal]:
    """`free` are the columns without a role so far, and `inner` those of the innermost list."""
    options = sample.options
    chosen = [options.label_column] if options.label_column else options.columns
    chosen = all_named(sample.names, chosen)
    free = without(free, chosen)
    likely = free
    if len(free) > MAX_COLUMNS:  # ids are then among the hinted or the first columns
        likely = [name for name in free if any(hint(name, role) > 0 for role in KEY_ROLES)]
        likely = list(dict.fromkeys(free[:FEW] + likely[:MAX_COLUMNS]))
    possible = [name for name in free if not inner or name in inner]
    possible = sorted(possible, key=lambda name: hint(name, "label") <= 0)[:MAX_QUESTIONS]
    for rank, (points, key, worker) in enumerate(_designs(sample, likely, chosen, bool(inner))):
        names = without(possible, [*key.task, key.question, worker, *columns.OWN_HINTS, ""])
        names = names[:MAX_COLUMNS] if rank else names
        fits = {name: _fit(sample, key, worker, name) for name in chosen or names}
        fits |= dict.fromkeys(_traits(sample, key, likely, list(fits)), Fit(-4, 0, False))
        for answers in [chosen] if chosen else _questions(sample, fits):
            counts = called(without(likely, [*answers, *key.task]), columns.FREQUENCY)
            count = counts[0] if counts and worker is None and len(answers) == 1 else None
            hints = key.named + _worker_hint(sample, worker) + (1 if count else 0)
            hints += CHOSEN if chosen else np.mean([hint(name, "label") for name in answers])
            total = (
                points + hints + fits[answers[0]].points + _scale_points(sample, key, answers[0])
            )
            if count:  # so each class has one row for an item
                total -= 6 * evidence.repeated_share(key.ids(sample), sample.ids(answers[0]))
            schema = Schema("long", key.task, worker, tuple(answers), key.question, count)
            if count or options.layout != "counts":
                yield Proposal(schema, total, hints)


def _traits(sample: Sample, key: Key, others: list[str], names: list[str]) -> Iterator[str]:
    """The columns that a finer key fixes. Under this one, they would seem well-agreed answers."""
    item = key.ids(sample)
    for finer in (sample.ids(name) for name in others if hint(name, "task") >= 0):
        is_finer = distinct(finer, item) == distinct(finer) > distinct(item)
        if is_finer and n_pairs(finer) > FEW + n_pairs(item) / 4:
            yield from (n for n in names if distinct(finer, sample.ids(n)) == distinct(finer))


def _designs(
    sample: Sample, names: list[str], chosen: list[str], is_nested: bool
) -> list[tuple[float, Key, str | None]]:
    """The likeliest pairs of an item's key and a worker's column, with the values' points."""
    options = sample.options
    keys = [Key((name,), hint(name, "task")) for name in names if name != ROW or is_nested]
    keys[:1] = [replace(key, points=0.1) for key in keys[:1]]  # ids tend to come first
    if options.task_column:
        keys = [Key(tuple(all_named(sample.names, options.task_column)), CHOSEN)]
    own_ids = [n for n in called(names, ".*id") if hint(n, "worker") < 2 and sample.is_unique(n)]
    workers: list[str | None] = [*without(names, [ROW, PLACE, "", *own_ids])]
    if not hinted(without(names, [FILE, FOLDER]), "worker", 2):
        workers.append(None)
    if options.worker_column:
        workers = [named(sample.names, options.worker_column)]
    elif options.layout == "counts" or (len(options.columns) == 1 and not hinted(names, "worker")):
        workers = [None, *[name for name in workers if name and hint(name, "worker") >= 2]]

    def weighed(key: Key, worker: str | None) -> tuple[float, Key, str | None]:
        item = key.ids(sample)
        points = evidence.design_points(item, sample.ids(worker)) if worker else _unnamed(item)
        nameless = [~sample.filled(name) for name in (key.task[0], worker) if name is not None]
        return points + key.points - 4 * np.any(nameless, axis=0).mean(), key, worker

    def rank(design: tuple[float, Key, str | None]) -> float:
        return -round(design[0] + design[1].named + _worker_hint(sample, design[2]), 6)

    pairs = [weighed(key, one) for key in keys for one in workers if one not in key.task]
    rows, designs = np.arange(len(sample.cells)), []
    for _, key, worker in sorted(pairs, key=rank)[: 3 * MAX_DESIGNS]:
        others = without(names, [worker, *chosen])
        longer = refined(sample, key, others, rows, sample.ids(worker) if worker else rows)
        designs += [weighed(one, worker) for one in longer]
    return sorted(designs, key=rank)[: 2 * MAX_DESIGNS]


def _unnamed(item: np.ndarray) -> float:
    """The points of a design without workers, which needs items with several votes."""
    return 4 * evidence.overlap(item, np.arange(len(item))) - 3


def _worker_hint(sample: Sample, worker: str | None) -> float:
    if sample.options.worker_column:
        return CHOSEN
    if worker in (FILE, FOLDER) and hinted(without(sample.names, [FILE, FOLDER]), "worker", 2):
        return 0
    if worker is None or called([worker], "id"):  # which is a rater's only where they have a row
        return -2 if worker else 0
    return hint(worker, "worker") - (3 if _is_prose(sample.column(worker)) else 0)


def _is_prose(cells: np.ndarray) -> bool:
    return bool(np.mean([cell.count(" ") for cell in cells[:FEW]]) > 3)


def _fit(sample: Sample, key: Key, worker: str | None, name: str) -> Fit:
    values = sample.values(name)
    rows = np.flatnonzero(values.codes[:, 0] >= 0)
    workers = sample.ids(worker)[rows] if worker else rows
    found = evidence.fit(key.ids(sample)[rows], workers, values.codes[rows, 0], values)
    is_packed = all(answer.startswith("[{") for answer in values.classes[:FEW])
    if is_packed or (len(values.classes) > MANY_CLASSES and _is_prose(values.classes)):
        return Fit(found.points - 4, 0, False)
    return replace(found, points=found.points - 2 * (1 - len(rows) / len(sample.cells)))


def _questions(sample: Sample, fits: dict[str, Fit]) -> Iterator[list[str]]:
    """The columns that hold answers, as one group with the best first, and then each other one."""
    ranked = sorted(fits, key=lambda name: -fits[name].points - hint(name, "label"))
    valid = [name for name in ranked if fits[name].is_answer and hint(name, "label") >= 0]
    if sample.options.kind != "questions" and not sample.options.question:
        agreed = [name for name in valid if fits[name].agreement > 0.05]
        valid = hinted(valid, "label", SURE) or agreed or valid
    group: list[str] = []
    for name in valid:  # a class's name beside its code is no second question
        codes = sample.values(name).codes[:, 0] + 1
        others = [sample.values(one).codes[:, 0] + 1 for one in group]
        copies = [distinct(codes, one) == distinct(codes) == distinct(one) for one in others]
        if len(codes) < 2 * FEW or not any(copies):
            group.append(name)
    if group:
        yield group
    yield from ([name] for name in ranked[:3] if not (group and fits[name].is_answer))


def _scale_points(sample: Sample, key: Key, name: str) -> float:
    """Points for a column of questions whose values go with different sets of classes."""
    answer, options = sample.values(name).codes[:, 0], sample.options
    if key.question is None or (answer < 0).all():
        return 0
    counts = pd.crosstab(sample.ids(key.question)[answer >= 0], answer[answer >= 0]).to_numpy()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    if (expected[counts == 0] > 5).any():
        return 2
    # With no sign of questions, the user's own key stands, and its further rows are repeats.
    is_wanted = options.question_column or options.question or options.kind == "questions"
    return -6 if options.task_column and key.named <= CHOSEN and not is_wanted else 0
