"""Qualtrics' responses: a row for each rater, below the questions' wording and import ids."""

import re
from dataclasses import replace

from crowdgp.readers.cells import recoded
from crowdgp.readers.columns import called, named, optional
from crowdgp.readers.labels import key
from crowdgp.readers.layouts.grid import read_raters
from crowdgp.readers.parts import Answers, Options, Table

NAME = "Qualtrics"
OWN_FIELDS = (
    "status|ipaddress|progress|durationinseconds|finished|recordeddate|recipient.*|location.*"
    "|external(data)?reference|distributionchannel|userlanguage|responseid"
)
NOT_A_CHOICE = r"_(TEXT|DO|FIRST.CLICK|LAST.CLICK|PAGE.SUBMIT|CLICK.COUNT)"
# Status is exported as its name or as its number.
NOT_REAL = {"survey preview": "1", "survey test": "2", "spam": "8", "preview spam": "9"}


def recognises(table: Table, options: Options) -> bool:
    return optional(table.cells, "ResponseId").head(3).str.contains("^R_|ImportId").any()


def read(table: Table, options: Options) -> Answers:
    cells = table.cells
    respondent = named(cells, "ResponseId")
    is_id = cells[respondent].str.contains("ImportId").to_numpy()
    start = is_id.argmax() + 1 if is_id.any() else cells[respondent].str.match("R_").argmax()
    own = set(called(cells, OWN_FIELDS))
    ids = cells.iloc[start - 1].to_dict() if is_id.any() else {n: f"QID{n}" for n in cells}
    others = [
        name
        for name, import_id in ids.items()
        if name in own or "QID" not in import_id or re.search(NOT_A_CHOICE, import_id, re.I)
    ]
    cells = cells.iloc[start:]
    worker = named(cells, options.worker_column or respondent)
    shown = cells if options.columns else cells.drop(columns=set(others) - {worker})
    answers = read_raters(replace(table, cells=shown), replace(options, layout="raters"), worker)
    reasons = {form: name for name, number in NOT_REAL.items() for form in (name, number)}
    left_out = recoded(optional(cells, "Status"), lambda status: reasons.get(key(status), ""))
    return replace(answers, layout=NAME, left_out=left_out.loc[answers.cells.index])
