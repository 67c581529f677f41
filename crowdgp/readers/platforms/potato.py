"""Potato's output: a folder for each person, or one table with a column for each choice."""

import re
from collections.abc import Iterator

import pandas as pd

from crowdgp.readers.cells import structures, text_table
from crowdgp.readers.columns import asked, has
from crowdgp.readers.parts import Answers, Options, Table

NAME = "Potato"
STATE = "instance_id_to_label_to_value"
TYPED = r"scale_\d+|slider|text_box|select-one"  # fields whose value is the answer, not their name


def recognises(table: Table, options: Options) -> bool:
    cells = table.cells
    is_table = has(cells, "user", "instance_id") and any(":::" in name for name in cells)
    return is_table or STATE in cells or has(cells, "label_annotations", "displayed_text")


def read(table: Table, options: Options) -> Iterator[Answers]:
    cells = table.cells
    given: list[list[tuple]]  # for each row: a question, one of its fields, and that field's value
    if STATE in cells:
        items = structures(cells[STATE]).iloc[0]
        given = [[(f["schema"], f["name"], value) for f, value in one] for one in items.values()]
        cells = text_table({"instance_id": i, "user": cells["user_id"].iloc[0]} for i in items)
    elif "label_annotations" in cells:
        forms = structures(cells["label_annotations"])
        given = [[(q, *field) for q in form or {} for field in form[q].items()] for form in forms]
        cells = cells.rename(columns={"id": "instance_id", "user_id": "user"})
        cells = cells if "user" in cells else cells.assign(user=table.owner)
    else:
        rows = cells.filter(regex="^(?!span_annotation).*:::").to_dict("records")
        given = [[(*name.split(":::", 1), cell) for name, cell in row.items()] for row in rows]
    answers = text_table(map(_choices, given), cells.index)
    cells = pd.concat([cells.drop(columns=list(answers), errors="ignore"), answers], axis=1)
    for label in asked(answers, options):
        yield Answers(NAME, cells, ["instance_id"], "user", label)


def _choices(fields: list[tuple]) -> dict[str, list]:
    choices: dict[str, list] = {}
    for question, name, value in fields:
        if value not in ("", None) and str(value).lower() != "false":
            choices.setdefault(question, []).append(value if re.fullmatch(TYPED, name) else name)
    return choices
