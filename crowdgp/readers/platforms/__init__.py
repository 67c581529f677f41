"""The exports of labelling platforms. Each module has `recognises` and `read`."""

from dataclasses import replace

from crowdgp.readers import columns
from crowdgp.readers.layouts.grid import HEADING
from crowdgp.readers.layouts.long import OWNER
from crowdgp.readers.parts import Answers, Options, Table
from crowdgp.readers.platforms import (
    appen,
    argilla,
    doccano,
    google_forms,
    label_studio,
    mturk,
    prodigy,
    qualtrics,
    toloka,
    zooniverse,
)

# Those with the surest marks come first.
PLATFORMS = (
    mturk,
    toloka,
    zooniverse,
    label_studio,
    appen,
    prodigy,
    argilla,
    qualtrics,
    doccano,
    google_forms,
)


def read_platform(table: Table, options: Options) -> Answers | None:
    for platform in PLATFORMS:
        if platform.recognises(table, options):
            try:
                return _as_chosen(platform.read(table, options), table, options)
            except (KeyError, TypeError, AttributeError, IndexError) as error:
                raise ValueError(
                    f"It has the fields of a {platform.NAME} export, but not its structure "
                    f"({error!r})."
                ) from error
    return None


def _as_chosen(answers: Answers, table: Table, options: Options) -> Answers:
    """A platform's answers, with the user's own choice of columns."""
    cells = answers.cells
    if options.task_column and HEADING not in answers.task:
        answers = replace(answers, task=columns.all_named(cells, options.task_column), inputs=())
    if options.worker_column:
        answers = replace(answers, worker=columns.named(cells, options.worker_column))
    if options.gold_column:
        answers = replace(answers, gold=columns.find(cells, "gold", options))
    if options.layout == "files":
        answers = replace(answers, cells=cells.assign(**{OWNER: table.owner}), worker=OWNER)
    return answers
