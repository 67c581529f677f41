"""Tables with a row for each item: features, texts and known answers."""

from pathlib import Path

import numpy as np
import pandas as pd

from crowdgp.readers import layouts, spelling
from crowdgp.readers.tables import FileOptions, read_table
from crowdgp.readers.votes import blamed_on, by_task
from crowdgp.votes.ids import preview

ANSWER_NAMES = (
    f"{layouts.SYNONYMS['label']} {layouts.SYNONYMS['gold']} truth groundtruth truelabel".split()
)


def read_features(
    path: str | Path,
    *,
    task_column: str | None = None,
    text_column: str | None = None,
    columns: list[str] | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> pd.DataFrame:
    """By task id: the text column alone, or else `columns` (by default all others) as numbers."""
    with blamed_on(Path(path)):
        table = read_table(Path(path), FileOptions(encoding, sheet))
        table = _by_id(table, task_column, keep=[text_column] if text_column else columns or [])
        if table.index.has_duplicates:
            raise ValueError(
                f"Task {preview(table.index[table.index.duplicated()])} has more than one row."
            )
        if text_column:
            return table[[layouts.named(table, text_column)]].set_axis([text_column], axis=1)
        if columns is not None:
            table = table[[layouts.named(table, name) for name in columns]].set_axis(
                columns, axis=1
            )
        elif answers := [name for name in table if layouts.plain(name) in ANSWER_NAMES]:
            raise ValueError(
                f"The column {preview(answers)} looks like the answer, not a feature. Remove or "
                "rename it; known answers go in --gold."
            )
        if table.empty:
            raise ValueError("There are no features beside the task id.")
        return pd.DataFrame({name: _numbers(cells) for name, cells in table.items()})


def read_gold(
    path: str | Path,
    classes: np.ndarray,
    *,
    task_column: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> pd.Series:
    """Known answers by task id, spelt as the votes spell their classes."""
    with blamed_on(Path(path)):
        table = _by_id(read_table(Path(path), FileOptions(encoding, sheet)), task_column, keep=[])
        found = [name for name in table if layouts.plain(name) in ANSWER_NAMES] or list(table)
        if len(found) != 1:
            raise ValueError(
                f"It needs one column of answers beside the id, not {preview(found) or 'none'}."
            )
        answers = table[found[0]]
        answers = answers.map(spelling.common_spellings(answers, classes))
        return by_task(answers.rename("gold").reset_index(), "gold", "known answers")


def _by_id(table: pd.DataFrame, task_column: str | None, keep: list[str]) -> pd.DataFrame:
    """`task_column` names the votes' id column, which this table need not call the same."""
    if table.empty:
        raise ValueError("There is nothing below the header.")
    names = set(map(layouts.plain, table))
    chosen = task_column if task_column and layouts.plain(task_column) in names else None
    others = table[[name for name in table if chosen or name not in keep]]
    task = layouts.find(others, "task", chosen)
    if task is None and "" not in table:
        raise ValueError(
            f"No task id was found among {preview(table.columns, 8)}. Call it task, or name "
            "it with --task-column."
        )
    ids = table[task or ""]
    if (ids == "").any():
        raise ValueError(f"Row {preview(ids.index[ids == ''])} has no task id.")
    # An unnamed first column beside an id is the row numbers that pandas writes.
    return table.drop(columns=[task or "", ""], errors="ignore").set_axis(
        pd.Index(ids, name="task")
    )


def _numbers(cells: pd.Series) -> pd.Series:
    text = cells.str.lower().replace({"true": "1", "false": "0"}).str.replace("\u2212", "-")
    commas = text[text.str.contains(",")]
    if len(commas) and not text.str.contains(".", regex=False).any():
        if commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
            raise ValueError(
                f"In column {cells.name!r}, {commas.iloc[0]!r} could be a decimal or a thousand. "
                "Save numbers with a decimal point and no thousands separator."
            )
        text = text.str.replace(",", ".")
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    if len(bad := cells[~np.isfinite(numbers)]):
        held = f"holds {bad.iloc[0][:40]!r}, not a finite number" if bad.iloc[0] else "is empty"
        raise ValueError(
            f"Column {cells.name!r} of task {bad.index[0]!r} {held}. Fill it in or remove the "
            "column; for text, use --text-column."
        )
    return numbers
