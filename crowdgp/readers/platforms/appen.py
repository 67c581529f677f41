"""The full report of Appen, which was CrowdFlower and Figure Eight."""

from collections.abc import Iterator

from crowdgp.readers.cells import recoded
from crowdgp.readers.columns import asked, optional
from crowdgp.readers.labels import key
from crowdgp.readers.parts import Answers, Options, Table

NAME = "Appen"


def recognises(table: Table, options: Options) -> bool:
    names = set(map(str.lower, table.cells))
    return "_unit_id" in names and bool(names & {"_worker_id", "_trusted_judgments"})


def read(table: Table, options: Options) -> Iterator[Answers]:
    cells = table.cells
    if (optional(cells, "_worker_id") == "").all():
        raise ValueError("This is Appen's aggregated report, without votes. Download the full one.")
    own = {name.lower(): name for name in cells}
    task, worker = own["_unit_id"], own["_worker_id"]
    fields = [
        name
        for lower, name in own.items()
        if lower[:1] not in "_" and not lower.endswith(("_gold", "_gold_reason", "orig__golden"))
        if (cells[name] != "").any()
    ]
    varies = cells.groupby(task)[fields].nunique().max() > 1
    # A question has a column for its known answers, and data is the same in all of a unit's rows.
    questions = [name for name in fields if f"{name.lower()}_gold" in own] or fields
    answered = [name for name in questions if varies[name] and (cells[name] != "").mean() > 0.5]
    tainted = recoded(optional(cells, "_tainted"), key) == "true"
    left_out = tainted.map({True: "tainted, by a worker who failed the tests", False: ""})
    for label in asked(fields, options, answered or questions):
        inputs = [name for name in fields if name != label and not varies[name]]
        gold = own.get(f"{label.lower()}_gold")
        yield Answers(NAME, cells, [task], worker, label, gold, left_out, inputs=inputs)
