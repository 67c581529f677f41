"""Argilla's records, flattened or nested."""

from collections.abc import Iterator

from crowdgp.readers.cells import fields, spread, structures
from crowdgp.readers.columns import asked, has, named, optional
from crowdgp.readers.nested import spread_lists
from crowdgp.readers.parts import Answers, Options, Table
from crowdgp.readers.platforms.statuses import not_accepted

NAME = "Argilla"
NO_STATUSES = (
    "This export has no statuses, so drafts and discarded answers count as votes. To leave them "
    "out, use the flattened export: dataset.records.to_list(flatten=True)."
)


def recognises(table: Table, options: Options) -> bool:
    is_flat = any(name.endswith(".responses.users") for name in table.cells)
    return is_flat or has(table.cells, "id", "fields", "responses")


def read(table: Table, options: Options) -> Iterator[Answers]:
    cells, task = table.cells, [named(table.cells, "id")]
    if questions := [name.removesuffix(".users") for name in cells if name.endswith("s.users")]:
        for label in asked(questions, options):
            users, status = f"{label}.users", f"{label}.status"
            rows = spread_lists(cells, [name for name in (label, users, status) if name in cells])
            yield Answers(
                NAME, rows, task, users, label, None, not_accepted(optional(rows, status))
            )
        return
    responses = structures(optional(cells, "responses")).map(lambda found: found or {})
    for part in ("fields", "metadata"):
        cells = cells.join(fields(optional(cells, part)).add_prefix(f"{part}."))
    for label in asked(sorted({name for found in responses for name in found}), options):
        rows = spread(responses.str.get(label))
        long = cells.loc[rows.index].assign(**{label: rows["value"], "user_id": rows["user_id"]})
        left_out = not_accepted(optional(rows, "status"))
        notes = [] if "status" in rows else [NO_STATUSES]
        yield Answers(NAME, long, task, "user_id", label, left_out=left_out, notes=notes)
