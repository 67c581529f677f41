"""Mechanical Turk's batch CSV."""

import re
from collections.abc import Iterator

import pandas as pd

from crowdgp.readers.cells import recoded, structures, text, text_table
from crowdgp.readers.columns import asked, called, has, named, optional, prefixed
from crowdgp.readers.labels import key
from crowdgp.readers.parts import Answers, Options, Table
from crowdgp.readers.platforms.statuses import not_accepted

NAME = "Mechanical Turk"


def recognises(table: Table, options: Options) -> bool:
    return has(table.cells, "HITId", "WorkerId") and bool(prefixed(table.cells, "answer."))


def read(table: Table, options: Options) -> Iterator[Answers]:
    cells = table.cells
    fields = cells[prefixed(cells, "answer.")].replace("{}", "")
    if packed := called(fields, "answertaskanswers"):
        forms = [
            form[0] if form and isinstance(form, list) else form
            for form in structures(cells[packed[0]])
        ]
        fields = text_table((dict(_dotted("Answer", form or {})) for form in forms), cells.index)
    fields = _with_buttons_joined(fields)
    status = not_accepted(optional(cells, "AssignmentStatus"))
    left_out = status.mask(optional(cells, "Reject") != "", "rejected")
    task, worker = [named(cells, "HITId")], named(cells, "WorkerId")
    cells, inputs = cells.assign(**dict(fields.items())), prefixed(cells, "input.")
    for label in asked(fields, options, fields.columns[(fields != "").any()]):
        yield Answers(NAME, cells, task, worker, label, left_out=left_out, inputs=inputs)


def _dotted(name: str, value: object) -> Iterator[tuple[str, object]]:
    """A form's answers, under the names that they have as columns."""
    if isinstance(value, dict):
        for part, inner in value.items():
            yield from _dotted(f"{name}.{part}", inner)
    else:
        yield name, value


def _with_buttons_joined(fields: pd.DataFrame) -> pd.DataFrame:
    """Answer.mood.glad.on and Answer.mood.sad.on, each true or false, are one Answer.mood."""
    groups: dict[str, dict[str, str]] = {}
    for name, column in fields.items():
        if set(map(key, column.unique())) - {""} in ({"true"}, {"false"}, {"true", "false"}):
            group, _, choice = re.sub(r"(?i)\.on$", "", name).rpartition(".")
            groups.setdefault(group, {})[name] = choice
    for group, buttons in groups.items():
        pressed = fields[list(buttons)].apply(recoded, change=key).rename(columns=buttons) == "true"
        # Buttons in no named group are one question only if they exclude each other.
        if len(buttons) > 1 and ("." in group or (pressed.sum(axis=1) <= 1).all()):
            ticked = [text(row) for row in pressed.to_dict("records")]
            fields = fields.drop(columns=list(buttons)).assign(**{group: ticked})
    return fields
