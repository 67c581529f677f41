"""audit.csv: a random sample of the items, for an expert to answer from the top."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crowdgp.project.answers import answer_cells, answered
from crowdgp.project.project import ANSWER, AUDIT_ROW, Project, by_task
from crowdgp.readers import read_item_table
from crowdgp.votes.ids import positions

AUDIT = "audit.csv"
OPEN_ROWS = 300  # of a new sheet
LEAST_OPEN_ROWS = 100  # of a sheet that is in use, or else it is made longer


@dataclass(frozen=True)
class AuditSheet:
    table: pd.DataFrame | None  # None where the sheet in the folder stays as it is
    n_open: int  # rows to fill in
    n_passed_over: int  # of those, the ones that the audit so far should have held
    n_unused: int = 0  # items that are answered on the sheet in the folder, but were not passed


def audit_sheet(project: Project, folder: Path | None) -> AuditSheet:
    """The rows that are filled, and then open ones. It shows no label to sway the expert."""
    if not project.votes:  # comparisons have no true answers
        return AuditSheet(None, 0, 0)
    order, tasks = project.audit_order, project.tasks
    is_filled = np.isin(order, positions(project.on_sheet, tasks))
    unknown = order[~project.is_known[order] & ~is_filled]
    n_open = min(OPEN_ROWS, len(unknown))
    if project.prompts is not None and n_open:  # the last prompt is kept whole
        prompts = project.prompts.reindex(tasks[unknown])
        n_open += int((prompts.iloc[n_open:] == prompts.iloc[n_open - 1]).sum())
    rows = np.append(order[is_filled], unknown[:n_open])
    n_passed_over = int(np.isin(unknown, project.audit_passed).sum())

    is_answered = _answered_in(folder, project)
    if is_answered.any():
        known = [y.gold for y in project.votes.values()] + list(project.audits.values())
        unused = is_answered & ~is_answered.index.isin(
            project.on_sheet.union(pd.concat(known).index)
        )
        n_left = int((~is_answered).sum())
        has_same_items = set(is_answered.index) == set(tasks[rows[: len(is_answered)]])
        if unused.any() or (has_same_items and n_left >= min(LEAST_OPEN_ROWS, n_open)):
            return AuditSheet(None, n_left, n_passed_over, int(unused.sum()))

    table = pd.DataFrame({"task": tasks[rows]})
    for name, answers in project.audits.items():
        filled = table["task"].map(answers).where(table.index < is_filled.sum())
        table[str(name) if project.has_several else ANSWER] = filled
    table[AUDIT_ROW] = table.index + 1
    return AuditSheet(project.described(table), n_open, n_passed_over)


def _answered_in(folder: Path | None, project: Project) -> pd.Series:
    """For each task on the folder's sheet, whether it has an answer."""
    if folder is not None and (folder / AUDIT).is_file():
        try:
            cells = answer_cells(read_item_table(folder / AUDIT), project)
            is_answered = answered(cells)
            return by_task(is_answered, project.tasks) if is_answered.any() else is_answered
        except ValueError:
            pass  # it is of no use to this job, and is kept like any other changed file
    return pd.Series(dtype=bool)
