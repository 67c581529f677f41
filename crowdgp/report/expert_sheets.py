"""An expert's sheets: audit.csv is a random sample, and review.csv has the least sure items."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdgp.analysis.audit import audit_order
from crowdgp.report import sheets
from crowdgp.report.sheets import ANSWER, AUDIT_ROW, REVIEW_ROW
from crowdgp.votes import Job, Questions, positions
from crowdgp.votes.matching import SKIPPED

OPEN_ROWS = 300  # of a new sheet
LEAST_OPEN_ROWS = 100  # of a sheet that is in use, or else it is made longer


class AuditSheet(NamedTuple):
    table: pd.DataFrame  # empty where the sheet in the folder stays as it is
    n_open: int = 0  # rows to fill in
    n_passed_over: int = 0  # of those, the ones that the audit so far should have held
    n_unused: int = 0  # items that are answered on the sheet in the folder, but were not passed


def drawing_order(job: Job) -> np.ndarray:
    """The positions of the voted items, in the random order in which an audit takes them.

    A target is for every label, so then items that have only features are drawn too.
    """
    is_voted = np.any([y.is_voted() for y in job.questions.values()], axis=0)
    rows = np.flatnonzero(is_voted | (job.target is not None and job.features is not None))
    return rows[audit_order(job.tasks[rows])]


def audit_sheet(job: Job, order: np.ndarray, questions: list, in_use: Any = None) -> AuditSheet:
    """The rows that are filled, and then open ones. It shows no label to sway the expert."""
    if not job.questions:  # comparisons have no true answers
        return AuditSheet(pd.DataFrame())
    tasks, is_answered = job.tasks, pd.Series(dtype=bool)
    if in_use is not None and in_use.is_file():
        with suppress(ValueError):  # a sheet of no use to this job is kept like any changed file
            is_answered = sheets.answered(sheets.answer_cells(sheets.read_sheet(in_use, job), job))
    is_answered = is_answered[positions(is_answered.index, tasks) >= 0]
    filled_there = set(is_answered.index[is_answered])
    audited = {task for answers in job.audit.values() for task in answers.index}
    is_filled = tasks.isin(job.on_sheet | (filled_there & audited))
    given = {name: answers[answers != SKIPPED] for name, answers in job.audit.items()}
    known = [{*job.gold[name].index, *job.review[name].index, *given[name].index} for name in given]

    unknown = order[~(tasks.isin(set.intersection(*known)) | is_filled)[order]]
    n_passed_over = int(tasks[unknown].isin(audited).sum())
    n_needed = max([n_passed_over, *(one.plan.n_audit for one in questions if one.plan)])
    n_open = min(max(OPEN_ROWS, n_needed), len(unknown))
    rows = tasks[np.append(order[is_filled[order]], unknown[:n_open])]

    n_unused = len(filled_there.difference(job.on_sheet, *known))
    n_left = int((~is_answered).sum())
    has_same_items = set(is_answered.index) == set(rows[: len(is_answered)])
    is_long_enough = n_left >= min(max(LEAST_OPEN_ROWS, n_needed), n_open)
    if n_unused or (filled_there and has_same_items and is_long_enough):
        return AuditSheet(pd.DataFrame(), n_left, n_passed_over, n_unused)

    cells = {name: answers.astype(object) for name, answers in given.items()}
    table = pd.DataFrame(cells, rows[: len(rows) - n_open]).reindex(rows)
    table.columns = table.columns.map(str) if isinstance(job.answers, Questions) else [ANSWER]
    # Answers from a sample that was drawn otherwise are carried along without a number.
    is_other = rows.isin(filled_there - job.on_sheet)
    numbers = pd.Series(range(1, len(rows) + 1), rows, "Int64").mask(is_other)
    table = table.assign(task=rows, **{AUDIT_ROW: numbers}).reset_index(drop=True)
    return AuditSheet(sheets.for_an_expert(table, job), n_open, n_passed_over)


def review_sheet(questions: list, n: int | None) -> pd.DataFrame:
    """The filled rows, which have no confidence, and then the least sure of any question."""
    job, parts = questions[0].job, {}
    for one in questions:
        given = job.review[one.name].rename_axis("task").reset_index(name=ANSWER).astype(object)
        n_open = one.plan.n_review if one.plan else n or one.n_to_ask
        parts[one.name] = pd.concat([given, one.delivered.queue[:n_open]])
    rows = pd.concat(parts, names=["question"]).reset_index(0)
    rows = rows.sort_values("confidence", kind="stable", na_position="first", ignore_index=True)
    rows[REVIEW_ROW] = rows.index + 1
    return sheets.for_an_expert(rows.drop(columns=["label", "confidence"]), job)
