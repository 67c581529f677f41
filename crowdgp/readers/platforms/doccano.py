"""doccano's export: a file for each person, named after them."""

from dataclasses import replace

from crowdgp.readers.columns import called, candidates, has, optional
from crowdgp.readers.layouts.long import read_personal
from crowdgp.readers.parts import Answers, Options, Table

NAME = "doccano"


def recognises(table: Table, options: Options) -> bool:
    cells = table.cells
    if options.columns or options.worker_column or candidates(list(cells), "worker"):
        return False
    if not (has(cells, "id", "label") and called(cells, "text|data|filename")):
        return False
    listed = optional(cells, "label").str.startswith("[").all()
    return listed and (has(cells, "Comments") or not table.alone)


def read(table: Table, options: Options) -> Answers:
    options = replace(options, task_column=options.task_column or called(table.cells, "id"))
    answers = read_personal(table, options)
    return replace(answers, layout=NAME, inputs=called(table.cells, "text|data|filename")[:1])
