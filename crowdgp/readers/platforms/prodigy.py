"""Prodigy's JSON Lines, of choices or of accepted and rejected suggestions."""

from crowdgp.readers.cells import fields, recoded
from crowdgp.readers.columns import has, named, optional
from crowdgp.readers.labels import key
from crowdgp.readers.parts import Answers, Options, Table

NAME = "Prodigy"


def recognises(table: Table, options: Options) -> bool:
    return has(table.cells, "_input_hash", "answer")


def read(table: Table, options: Options) -> Answers:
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
    if label == named(cells, "answer"):
        reasons.pop("reject", None)
    left_out = recoded(optional(cells, "answer"), lambda answer: reasons.get(key(answer), ""))
    return Answers(NAME, cells, task, "_annotator_id", label, left_out=left_out)
