"""The exports of labelling platforms. Each module has a `NAME`, `recognises` and `read`."""

from dataclasses import replace

from crowdgp.readers import columns
from crowdgp.readers.parts import FILE, Answers, Options, Table
from crowdgp.readers.platforms import (
    appen,
    argilla,
    doccano,
    label_studio,
    mturk,
    potato,
    prodigy,
    qualtrics,
    toloka,
    zooniverse,
)
from crowdgp.readers.schemas import by_question

# Those with the surest marks come first.
PLATFORMS = (mturk, toloka, zooniverse, label_studio, appen, prodigy, argilla, potato, doccano)
OWN_SHEETS = (("task", "answer", "ask"), ("left", "right", "winner"))


def read(table: Table, options: Options) -> list[Answers] | Table:
    """An export's answers to each question, or else the table for which to propose a schema."""
    if any(columns.has(table.cells, "worker", "gain", *names) for names in OWN_SHEETS):
        return _own_sheet(table)
    if qualtrics.recognises(table):
        return qualtrics.responses(table)
    if options.layout in ("wide", "raters", "counts"):
        return table
    for platform in PLATFORMS:
        if platform.recognises(table, options):
            try:
                found = list(platform.read(table, options))
            except (KeyError, TypeError, AttributeError, IndexError) as error:
                raise ValueError(
                    f"It has the fields of a {platform.NAME} export, but not its structure "
                    f"({error!r})."
                ) from error
            return [part for answers in found for part in _as_chosen(answers, table, options)]
    return table


def _own_sheet(table: Table) -> list[Answers]:
    """The filled rows of a sheet of questions that `crowdgp fit` wrote. No option applies to it."""
    cells, name = table.cells.assign(**{FILE: table.owner}), "crowdgp's sheet"
    if columns.has(cells, "left", "right", "winner"):
        cells = cells.assign(task=cells["left"] + " | " + cells["right"])
        return [Answers(name, cells, ["task"], "worker", "winner", pair=["left", "right"])]
    filled = cells[cells["answer"] != ""]
    question = "question" if "question" in cells else None
    return by_question(Answers(name, filled, ["task"], "worker", "answer"), question)


def _as_chosen(answers: Answers, table: Table, options: Options) -> list[Answers]:
    """A platform's answers, with the user's own choice of columns."""
    cells = answers.cells
    if options.layout == "files" or not table.alone:
        answers = replace(answers, cells=cells.assign(**{FILE: table.owner}))
    if options.task_column:
        answers = replace(answers, task=columns.all_named(cells, options.task_column), inputs=())
    if options.layout == "files":
        answers = replace(answers, worker=FILE)
    if options.worker_column:
        answers = replace(answers, worker=columns.named(cells, options.worker_column))
    if options.gold_column:
        answers = replace(answers, gold=columns.gold_column(cells, options))
    answers = replace(answers, pair=columns.all_named(cells, options.pair))
    column = options.question_column
    return by_question(answers, column and columns.named(cells, column))
