"""Prodigy's JSON Lines, of choices or of accepted and rejected suggestions."""

import zlib
from collections.abc import Iterator
from typing import Any

from crowdgp.readers.cells import fields, recoded, structure
from crowdgp.readers.columns import has, named, optional
from crowdgp.readers.labels import key
from crowdgp.readers.parts import Answers, Options, Table

NAME = "Prodigy"


def recognises(table: Table, options: Options) -> bool:
    return has(table.cells, "_input_hash", "answer")


def read(table: Table, options: Options) -> Iterator[Answers]:
    cells = table.cells
    meta = fields(optional(cells, "meta"))
    person = optional(cells, "_annotator_id")
    person = person.where(person != "", optional(cells, "_session_id")).replace("", table.owner)
    cells = cells.join(meta.add_prefix("meta.")).assign(_annotator_id=person)
    task, reasons = [named(cells, "_input_hash")], {"ignore": "skipped"}
    if options.label_column or has(cells, "accept"):
        label, reasons["reject"] = named(cells, options.label_column or "accept"), "rejected"
    elif optional(cells, "_view_id").str.endswith("_manual").any():
        label = named(cells, "spans")  # which are refused as regions
    else:
        label = named(cells, "answer")
        # One input can be put to people with several suggestions, and each is an item.
        if optional(cells, "label").nunique() > 1:
            task.append(named(cells, "label"))
        elif has(cells, "spans", "_task_hash"):
            task = [named(cells, "_task_hash")]
    # The hash of the input leaves out the options, which may be other replies to one prompt.
    offered = recoded(optional(cells, "options"), _digest)
    if (offered.groupby(cells[task[0]]).nunique() > 1).any():
        cells, task = cells.assign(options=offered), [*task, "options"]
    if label == named(cells, "answer"):
        reasons.pop("reject", None)
    left_out = recoded(optional(cells, "answer"), lambda answer: reasons.get(key(answer), ""))
    yield Answers(NAME, cells, task, "_annotator_id", label, left_out=left_out)


def _digest(cell: str) -> str:
    """A short name for a set of options, whatever their order and their scores."""
    options: Any = structure(cell)
    shown = [(o.get("id"), o.get("text"), o.get("html"), o.get("image")) for o in options or []]
    return f"{zlib.crc32(str(sorted(map(str, shown))).encode()):08x}"
