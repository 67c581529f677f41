"""Toloka's TSV of assignments."""

from collections.abc import Iterator

from crowdgp.readers.columns import asked, called, has, named, optional, plain, prefixed
from crowdgp.readers.parts import Answers, Options, Table
from crowdgp.readers.platforms.statuses import not_accepted

NAME = "Toloka"


def recognises(table: Table, options: Options) -> bool:
    return has(table.cells, "ASSIGNMENT:worker_id")


def read(table: Table, options: Options) -> Iterator[Answers]:
    cells, inputs = table.cells, prefixed(table.cells, "input:")
    # ASSIGNMENT:assignment_id is a page of items, so without a task id the inputs name the item.
    by_id = (optional(cells, "ASSIGNMENT:task_id") != "").any() or not inputs
    task = options.task_column or ([named(cells, "ASSIGNMENT:task_id")] if by_id else inputs)
    worker = named(cells, "ASSIGNMENT:worker_id")
    status = not_accepted(optional(cells, "ASSIGNMENT:status"))
    left_out = status.mask(optional(cells, "ACCEPT:verdict") == "-", "rejected")
    for label in asked(prefixed(cells, "output:"), options):
        gold = next(iter(called(cells, "golden" + plain(label.partition(":")[2]))), None)
        yield Answers(NAME, cells, task, worker, label, gold, left_out, inputs=inputs)
