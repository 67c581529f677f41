"""Known answers from files: which cells a person filled in, and which kind each answer is."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.readers.options import Options
from crowdgp.report import sheets
from crowdgp.report.expert_sheets import drawing_order
from crowdgp.report.formats import counted
from crowdgp.report.sheets import ANSWER, AUDIT_ROW, CHECKED, MODELS_OWN, REVIEW_ROW, Cells
from crowdgp.votes import Job, Scores, blamed_on, positions, preview
from crowdgp.votes.matching import SKIPPED, UNSURE, known_answers
from crowdgp.votes.spelling import settle_known
from crowdgp.votes.spreadsheets import restored, typed_numbers

TICKED = {"1": "yes", "true": "yes", "x": "yes", "0": "no", "false": "no", "": "no"}
NOUNS = {"gold": "known answer", "review": "review", "audit": "audit answer"}
LEAST_ROWS = 10  # which stand in the audit's order by chance once in 10! files
FILLED = 0.9  # the share of an audit's first rows that must have an answer


def add_known_answers(job: Job, files: dict, missing: Any, options: dict) -> None:
    """`files` has one or several for each kind of known answer. `options` are for any file."""
    for name, votes in job.questions.items():
        job.gold[name] = votes.gold
        job.review[name] = job.audit[name] = votes.gold.iloc[:0]
    for kind, given in files.items():
        for source in given if isinstance(given, list | tuple) else [given]:
            sheet = sheets.read_sheet(source, job, **options)
            with blamed_on(file := sheets.name_of(source)):
                _add_answers(job, sheet, file, "review" if REVIEW_ROW in sheet else kind, missing)
    if not job.on_sheet:
        return
    # All that comes before the sheet's last answer was drawn, though it was skipped or came later.
    order = job.tasks[drawing_order(job)]
    for name, audit in job.audit.items():
        last = np.flatnonzero(order.isin(job.on_sheet & {*audit.index})).max(initial=-1)
        skipped = pd.Series(SKIPPED, order[: last + 1].difference(job.questions[name].not_asked))
        known = _updated(job.gold[name], job.review[name])
        job.audit[name] = _updated(_updated(skipped, known[known.index.isin(skipped.index)]), audit)


def _add_answers(job: Job, table: pd.DataFrame, file: str, kind: str, missing: Any) -> None:
    cells, kinds = _given_cells(table, job, file, kind)
    is_answered = sheets.answered(cells)
    given = is_answered.index[is_answered]
    if len(unknown := given[positions(given, job.tasks) < 0]):
        if len(unknown) == len(given):
            raise ValueError(f"No task in it ({preview(given)}) is among the votes.")
        job.notes.append(f"Left out the known answers for unknown tasks: {preview(unknown)}.")
    given = given.difference(unknown)
    drawn, is_in_order = _drawn_rows(table, job)
    if kind != "audit":  # the sample ends where the answers thin out; those below were picked
        drawn = drawn[: np.cumsum([0, *(is_answered[drawn] - FILLED)]).argmax()]
    job.on_sheet.update(drawn.intersection(given) if is_in_order else [])
    kinds = kinds[~kinds.index.duplicated()]
    kinds[drawn] = "audit"

    totals: Counter = Counter()
    for name, column in cells.items():
        column = column[(column != "") & column.index.isin(given)]
        answers = _parsed(column, name, job, missing)
        totals.update(kinds[answers.index])
        answers = answers.reindex(column.index.unique(), fill_value=UNSURE)
        for its_kind, part in answers.groupby(kinds, sort=False):
            known = getattr(job, its_kind)
            known[name] = _updated(known[name], part[(part != UNSURE) | (its_kind != "gold")])
    job.notes.extend(f"Read {counted(totals[one], NOUNS[one])} from {file}." for one in totals)


def _given_cells(table: pd.DataFrame, job: Job, file: str, kind: str) -> tuple[Cells, pd.Series]:
    """The answers that a person gave, which are never the model's own, and each row's kind."""
    cells, probas = sheets.answer_cells(table, job), table.filter(regex="^p_")
    own = {name: table.get(f"{MODELS_OWN}{column.name}") for name, column in cells.items()}
    if len(probas.columns) and "confidence" in table and own.get("label", "") is None:
        # A labels.csv that lacks the copy still shows the model's label: it has the confidence.
        own["label"] = probas.eq(table["confidence"], axis=0).idxmax(axis=1).str.removeprefix("p_")
    if all(column is not None for column in own.values()):
        if kind == "audit":
            problem = "It holds the model's own answers, and does not show which were drawn."
            fix = "Pass corrections with `gold=`, and a random sample in a file such as audit.csv."
            raise ValueError(f"{problem} {fix}")
        job.notes.append(f"Of {file}, only the rows that were edited or checked are answers.")
        return _edited_or_checked(table, pd.DataFrame(cells), pd.DataFrame(own))
    is_seen = sheets.answered(cells)
    if not is_seen.any():
        headings = list(dict.fromkeys(column.name for column in cells.values()))
        raise ValueError(f"The column {preview(headings)} is empty. Fill in the answers you know.")
    for name, column in cells.items():
        y = job.questions[name]
        # As for a worker, a tag that is left blank beside an answer means no.
        if y.is_tag and column.name == name and [*y.classes] == ["no", "yes"]:
            cells[name] = column.str.lower().replace(TICKED).where(is_seen[column.index].array, "")
    return cells, pd.Series(kind, table.index)


def _edited_or_checked(table: pd.DataFrame, labels: pd.DataFrame, own: pd.DataFrame) -> tuple:
    """Of labels.csv. Corrections alone are no review, since they were chosen by being wrong."""
    marks = table.get(CHECKED, pd.Series("", table.index))
    is_checked = marks.str.lower().replace(TICKED) != "no"
    is_edited = labels.apply(lambda one: one.str.lower() != own[one.name].str.lower())
    is_corrected = (is_edited & (own != "")).any(axis=1)  # an earlier answer has no copy
    has_confirmations = (is_checked & (~is_edited & (own != "")).any(axis=1)).any()
    is_review = is_checked.mask(is_corrected, has_confirmations)
    cells = {name: labels.loc[is_edited[name] | is_checked, name] for name in labels}
    return cells, is_review.map({True: "review", False: "gold"})


def _parsed(column: pd.Series, name: Hashable, job: Job, missing: Any) -> pd.Series:
    """The filled cells as scores or as classes."""
    y = job.questions[name]
    is_scores = isinstance(job.answers, Scores)
    classes = pd.Index([] if is_scores else y.classes, dtype=str)
    codes, typed = column.factorize()
    cells = pd.Series(restored(typed, classes)[codes], column.index.rename("task"), object)
    given = settle_known(cells, list(classes), Options(missing=missing).missing, job.notes)
    if is_scores:
        return typed_numbers(given.to_frame("score"))["score"]
    if unvoted := sorted(set(given) - set(classes)):
        known_answers(y, given)  # refuses a class that cannot be added
        job.notes.append(f"Classes that only known answers have: {preview(unvoted)}.")
    return given


def _drawn_rows(table: pd.DataFrame, job: Job) -> tuple[pd.Index, bool]:
    """The tasks that crowdgp drew for an audit, and whether they follow today's drawing order.

    Sheets of whole prompts do not. Ours start again once, where later items were added.
    """
    rows = table.index if ANSWER in table else table.index[:0]
    if AUDIT_ROW in table:
        numbers = pd.to_numeric(table[AUDIT_ROW], errors="coerce").dropna()
        rows = numbers.sort_values(kind="stable").index.unique()
    ranks = positions(rows, job.tasks[drawing_order(job)]) if len(rows) else np.arange(0)
    n_restarts = (np.diff(ranks[ranks >= 0]) <= 0).sum()
    if AUDIT_ROW in table or ((ranks >= 0).sum() >= LEAST_ROWS and n_restarts == 0):
        return rows, n_restarts <= 1
    return rows[:0], False


def _updated(old: pd.Series, new: pd.Series) -> pd.Series:
    if old.empty or new.empty:
        return new if old.empty else old
    return pd.concat([old.drop(new.index, errors="ignore"), new])
