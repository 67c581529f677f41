"""From files to whichever kind of answer they hold, or to a refusal that says what to pass."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.analysis.screening import splits
from crowdgp.readers import headings, platforms
from crowdgp.readers.cells import Cells
from crowdgp.readers.checks import objection
from crowdgp.readers.containers import as_job
from crowdgp.readers.describing import readings
from crowdgp.readers.headings import FILE, FOLDER, LEFT_OUT, ROW, called, spelt
from crowdgp.readers.melt import PAIR, melt
from crowdgp.readers.nested import flattened
from crowdgp.readers.offers import offers
from crowdgp.readers.options import Options, Undecided, advice
from crowdgp.readers.sources import Source, Tables, read_tables
from crowdgp.votes.ids import as_pandas, blamed_on, preview, recoded
from crowdgp.votes.job import Job, ReadingReport
from crowdgp.votes.spelling import class_key
from crowdgp.votes.spreadsheets import pooled_votes

SAID = ("layout", "task_column", "worker_column", "question_column", "pair", "columns")
REJECTED = "rejected|expired|discarded|draft|cancell?ed|deleted"
USUAL = {
    "gold": "gold(en|label)?|knownanswer",
    "text": "(input|fields|data|displayed)?(text|sentence|content)",
    "time": ".*(updated|submit|timestamp).*|(created)?(at|date|time)",
}
MAX_OFFERS = 3


def read(paths: Any, given: Options) -> Any:
    """Read, or refuse with the columns and with the offers that work on the whole of the files."""
    sources = [paths] if isinstance(paths := as_pandas(paths), Source) else list(paths)
    try:
        return _read(sources, given)
    except re.error as error:
        raise ValueError(f"A pattern among the options is faulty: {error}.") from error
    except Undecided as refusal:
        lines = [str(refusal)]
        for name, column in islice(refusal.cells.head(1000).items(), 30):
            lines.append(f"    {name:<24.60} {preview(column.unique()[:4]):.70}")
        tried = list(islice(_working(refusal, sources, given, {}), MAX_OFFERS))
        for number, (offer, job) in enumerate(tried, 1):
            lines.append(f"  {number}. {advice(**offer)} gives {job.summary()}.")
        raise Undecided("\n".join(lines), [offer for offer, _ in tried], refusal.cells) from None


def _working(refusal: Undecided, sources: list, given: Options, before: dict) -> Iterator:
    """Each offer that reads, with its job. One that meets a further refusal takes an offer more."""
    for offer in islice(refusal.offers, 2 * MAX_OFFERS):
        both = before | offer
        try:
            yield both, _read(sources, replace(given, **both))
        except Undecided as further:
            if len(both) > len(before):
                yield from islice(_working(further, sources, given, both), 1)
        except ValueError:
            continue


def _read(sources: list, given: Options) -> Job:
    report = ReadingReport()
    tables = read_tables(sources, given, report.notes)
    parts, chosen = [], []
    with blamed_on(str(next(iter(tables))) + " and others" * (len(tables) > 1)):
        for (marks, _), stack in _stacks(tables, given).items():
            cells = pd.concat(stack.values()).fillna("")
            if "gain" in cells and spelt(cells, "ask|winner"):
                cells, options = _own_sheet(cells, given)
            elif marks:
                cells, options = platforms.read_export(marks, cells, given)
            else:
                cells, options = _plain(cells, given)
            kind = platforms.PLATFORMS[marks][0] if marks else "table"
            report.files += [(path.name, kind, len(stack[path])) for path in stack]
            said = {name: getattr(options, name) for name in SAID if getattr(options, name)}
            report.notes.append(f"The columns were read as {advice(**said):.500}.")
            parts.append(melt(cells, options, **_further_roles(cells, options)))
            chosen.append(options)
        return as_job(_joined(parts, chosen[0]), chosen[0], report)


def _stacks(tables: Tables, given: Options) -> dict:
    """Like tables together, with columns that say where each row is from."""
    by_folder = len({path.parent for path in tables}) > len({path.stem for path in tables})
    stacks: dict = {}
    for path, cells in tables.items():
        marks = platforms.recognised(cells) * (given.layout in ("", "files"))
        if len(tables) > 1 or marks or given.layout == "files":
            cells[FILE] = path.parent.name if by_folder else path.stem
            cells[FOLDER] = path.parent.name
        roles = marks or frozenset(headings.having(cells, "id|worker|label"))
        stacks.setdefault((marks, roles), {})[path] = cells
    return stacks


def _own_sheet(cells: Cells, given: Options) -> tuple:
    """The filled rows of relabel.csv or next-pairs.csv, whose columns no option names."""
    options = replace(given, layout="long", worker_column="worker", gold_column="none")
    if "winner" in cells:
        return cells, replace(options, columns="winner", pair=PAIR, task_column=PAIR)
    options.question_column = "question" * ("question" in cells)
    return cells[cells["answer"] != ""], replace(options, columns="answer", task_column="task")


def _plain(cells: Cells, given: Options) -> tuple:
    """The first reading that the headings allow and the values do not refuse."""
    chosen = [*given.columns, *given.task_column, given.worker_column]
    cells = flattened(platforms.survey_responses(cells), chosen)
    if given.question and not (given.columns or given.question_column or called(cells, "question")):
        given = replace(given, columns=given.question, question=())  # a column is a question
    is_personal = given.layout == "files"  # whose rows are then joined by their places
    cells[ROW] = 1 + (cells.groupby(FILE).cumcount() if is_personal else np.arange(len(cells)))
    causes = []
    try:
        for options in readings(cells, given)[:50]:
            causes.append(objection(cells, options, given))
            if not causes[-1]:
                return _with_statuses(cells, options), options
    except Undecided as refusal:
        causes.append(str(refusal))
    raise Undecided(f"{causes[0]} The columns are:", offers(cells, given), cells.drop(columns=ROW))


def _with_statuses(cells: Cells, options: Options) -> Cells:
    """A status that never differs among an item's rows describes the item, and rejects no vote."""
    for name in spelt(cells, f".*(status|{REJECTED})"):
        if splits(cells, name, list(headings.matching(cells, options.task_column)), 0):
            status = recoded(cells[name], class_key).astype(str)
            status = status.replace("1", headings.words(name).split()[-1])  # rejected is true
            cells[LEFT_OUT] = status.where(status.str.fullmatch(REJECTED), cells.get(LEFT_OUT, ""))
    return cells


def _further_roles(cells: Cells, options: Options) -> dict:
    """The columns beside the votes. Only some of several files need to have them."""
    roles = {role: "".join(spelt(cells, USUAL[role])[-1:]) for role in USUAL}
    chosen = {"text": options.text_column, "group": options.by, "prompt": options.paired_by}
    chosen |= {f"show {name}": name for name in options.show}
    for role in filter(chosen.get, chosen):
        roles[role] = ""
        with suppress(ValueError):
            roles[role] = headings.named(cells, chosen[role])
    roles["file"] = FILE * (FILE in cells)
    return roles | {"gold": re.sub("^none$", "", options.gold_column or roles["gold"])}


def _joined(parts: list, options: Options) -> dict:
    """The chosen questions' rows from all tables, which may head a lone question differently."""
    questions: dict = {}
    is_lone = max(map(len, parts)) == 1
    for part in parts:
        for name in part:
            questions.setdefault(next(iter(parts[0])) if is_lone else name, []).append(part[name])
    chosen = headings.matching(questions, options.question) or questions
    return {name: pooled_votes(questions[name]) for name in chosen}
