"""Toloka's TSV of assignments."""

from crowdgp.readers.columns import called, has, named, optional, plain, prefixed, question
from crowdgp.readers.parts import Answers, Options, Table
from crowdgp.readers.statuses import not_accepted

NAME = "Toloka"


def recognises(table: Table, options: Options) -> bool:
    return has(table.cells, "ASSIGNMENT:worker_id")


def read(table: Table, options: Options) -> Answers:
    cells, inputs = table.cells, prefixed(table.cells, "input:")
    label = question(prefixed(cells, "output:"), options)
    # ASSIGNMENT:assignment_id is a page of items, so without a task id the inputs name the item.
    by_id = (optional(cells, "ASSIGNMENT:task_id") != "").any() or not inputs
    gold = called(cells, "golden" + plain(label.partition(":")[2]))
    status = not_accepted(optional(cells, "ASSIGNMENT:status"))
    return Answers(
        NAME,
        cells,
        options.task_column or ([named(cells, "ASSIGNMENT:task_id")] if by_id else inputs),
        named(cells, "ASSIGNMENT:worker_id"),
        label,
        gold[0] if gold else None,
        left_out=status.mask(optional(cells, "ACCEPT:verdict") == "-", "rejected"),
        inputs=inputs,
    )
