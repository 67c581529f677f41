"""Argilla's records, flattened or nested."""

from crowdgp.readers.cells import fields, spread, structures
from crowdgp.readers.columns import has, named, optional, question
from crowdgp.readers.layouts.nested import paired
from crowdgp.readers.parts import Answers, Options, Table
from crowdgp.readers.statuses import not_accepted

NAME = "Argilla"
USERS = ".responses.users"


def recognises(table: Table, options: Options) -> bool:
    cells = table.cells
    return any(name.endswith(USERS) for name in cells) or has(cells, "id", "fields", "responses")


def read(table: Table, options: Options) -> Answers:
    cells = table.cells
    if questions := [name.removesuffix(".users") for name in cells if name.endswith(USERS)]:
        label = question(questions, options)
        parts = {"value": label, "user_id": f"{label}.users", "status": f"{label}.status"}
        lists = paired({p: structures(cells[name]) for p, name in parts.items() if name in cells})
    else:
        responses = structures(optional(cells, "responses")).map(lambda found: found or {})
        label = question(sorted({name for found in responses for name in found}), options)
        lists = responses.map(lambda found: found.get(label))
        for part in ("fields", "metadata"):
            cells = cells.join(fields(optional(cells, part)).add_prefix(f"{part}."))
    rows = spread(lists)
    long = cells.loc[rows.index].assign(**{label: rows["value"], "user_id": rows["user_id"]})
    left_out = not_accepted(optional(rows, "status"))
    return Answers(NAME, long, [named(cells, "id")], "user_id", label, left_out=left_out)
