"""doccano's export: a file for each person, named after them. Other fields are the item's own."""

from collections.abc import Iterator

from crowdgp.readers.columns import called, gold_column, has, hinted, named, optional
from crowdgp.readers.parts import FILE, Answers, Options, Table

NAME = "doccano"


def recognises(table: Table, options: Options) -> bool:
    cells = table.cells
    if not (has(cells, "id", "label") and called(cells, "text|data|filename")) or options.columns:
        return False
    is_personal = "Comments" in cells or not (table.alone or hinted(cells, "worker"))
    return is_personal and optional(cells, "label").str.startswith("[").all()


def read(table: Table, options: Options) -> Iterator[Answers]:
    cells = table.cells.assign(**{FILE: table.owner})
    task, label = [named(cells, "id")], named(cells, options.label_column or "label")
    inputs = called(cells, "text|data|filename")[:1]
    yield Answers(NAME, cells, task, FILE, label, gold_column(cells, options), inputs=inputs)
