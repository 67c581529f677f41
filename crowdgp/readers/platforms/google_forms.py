"""Google Forms' responses: a row for each rater, which starts with its time."""

from dataclasses import replace

from crowdgp.readers import columns
from crowdgp.readers.columns import called, candidates
from crowdgp.readers.layouts.grid import ROW, numbered, read_raters
from crowdgp.readers.layouts.grid_doubts import ITEM, RATER
from crowdgp.readers.parts import Answers, Options, Table, advice

NAME = "Google Forms"
TIMESTAMP = (
    "timestamp|zeitstempel|horodateur|marcatemporal|carimbodedatahora|tijdstempel"
    "|informazionicronologiche|отметкавремени|タイムスタンプ|时间戳记"
)
RESPONDENT = "(adresse)?email(add?resse?)?|username|(whatis)?(your)?(full)?name"


def recognises(table: Table, options: Options) -> bool:
    names = [name for name in table.cells if name]
    if not called(names[:1], TIMESTAMP) or options.layout not in (None, "raters"):
        return False
    items = [name for name in candidates(names, "task") if not called([name], RESPONDENT)]
    has_roles = items or candidates(names, "label") or options.task_column or options.label_column
    return bool(options.layout) or not (has_roles or called(names, RATER))


def read(table: Table, options: Options) -> Answers:
    cells = table.cells
    # A quiz adds a total, and marks beside each question.
    marks = [name for name in cells if "[Score]" in name or "[Feedback]" in name]
    cells = cells.drop(columns=[*marks, *called(cells, f"{TIMESTAMP}|(total)?score")])
    like_questions = called(cells, ITEM) or any(" " in name or "?" in name for name in cells)
    if not (options.layout or like_questions):
        raise ValueError(
            f"Each row could be a rater's answers to a form, or an item. Pass "
            f"{advice(layout='raters')} for a form, or {advice(layout='wide')} for items."
        )
    people = called(cells, RESPONDENT) + candidates(list(cells), "worker")
    people = [name for name in people if (cells[name] != "").all()]
    worker = columns.named(cells, options.worker_column) if options.worker_column else None
    worker = worker or next(iter(people), ROW)
    cells = cells.drop(columns=[name for name in called(cells, RESPONDENT) if name != worker])
    cells = numbered(cells, table) if worker == ROW else cells
    return replace(read_raters(replace(table, cells=cells), options, worker), layout=NAME)
