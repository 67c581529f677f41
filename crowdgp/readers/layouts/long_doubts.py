"""Whether a long table's columns are what their headings say. A refusal offers each reading."""

from typing import NoReturn

import pandas as pd

from crowdgp.readers import columns
from crowdgp.readers.cells import joined
from crowdgp.readers.columns import called, either, id_columns, mentioning, without
from crowdgp.readers.labels import class_key
from crowdgp.readers.layouts.grid_doubts import only_these
from crowdgp.readers.layouts.shapes import Grid
from crowdgp.readers.parts import Options, Table, advice
from crowdgp.votes.ids import preview

SAMPLE_ITEMS, SAMPLE_COLUMNS = 2000, 20
PART_OF_KEY = "system|model|variant|turn|criterion|aspect|dimension"
# Words for columns that describe the act of answering, rather than the item or the answer.
OCCASION = (
    f"{columns.TIME}|{columns.REMARK}|created|at|day|duration|seconds|confidence|round|attempt"
    "|trial|repeat|repetition|run|seed|session|batch|status|rejected"
)


def check(
    cells: pd.DataFrame, task: list[str], worker: str, label: str, rest: list[str], options: Options
) -> list[str]:
    """Refuse a guessed column if one of the `rest` fits its role better. Note a chosen one."""
    rest = without(rest, mentioning(rest, OCCASION))
    rest = list(dict.fromkeys(id_columns(rest) + rest))[:SAMPLE_COLUMNS]
    if not rest:
        return []
    cells = cells.loc[pd.factorize(joined(cells[task]))[0] < SAMPLE_ITEMS]
    doubt = next(filter(None, (_better_key(cells, task, worker, name) for name in rest)), None)
    if doubt and not options.task_column:
        raise ValueError(f"{doubt}, or {advice(task_column=task[0])} if not.")
    if not options.label_column and (name := _better_label(cells, task, worker, label, rest)):
        raise ValueError(
            f"Workers never differ on {label!r}, as if it described the item, but do on "
            f"{name!r}. Pass {either('label', [name, label])}."
        )
    return [f"{doubt}."] if doubt else []


def refuse_unnamed(
    table: Table, rest: list[str], task: list[str], worker: str | None, label: str | None
) -> NoReturn:
    """Say which column is wanted, with the options for each likely reading."""
    cells, roles = table.cells, {"task": task, "worker": worker, "label": label}
    lacking = [role for role, found in roles.items() if not found]
    likely = without(rest, mentioning(rest, OCCASION) + called(rest, columns.TEXT))
    frequencies = called(likely, columns.FREQUENCY)
    repeated = bool(task) and cells.duplicated(task).any()
    others = Grid(cells[likely], Options()).strangers() + frequencies if likely else []
    ways = []
    if not repeated and len(without(likely, others)) > 1 and (task or not worker):
        ways.append(f"{only_these(likely, others)} if those hold the votes")
    elif repeated and lacking == ["worker"] and frequencies:
        ways.append(f"{advice(layout='counts')} if each row counts the votes for a class")
    elif len(lacking) == 1:
        likely.sort(key=lambda name: cells[name].nunique(), reverse=not task)
        ways += [either(lacking[0], likely)] if likely else []
        ways += [] if worker else [f"{advice(columns=[label])} if the voters are unknown"]
    if len(likely) >= len(lacking) > 1:
        ways.append(columns.likely_roles(cells, likely, lacking))
    if label and not worker and not table.alone:
        ways.append(f"{advice(layout='files')} if each table is one annotator's")
    if worker and not label and rest and cells[worker].is_unique:
        ways.append(f"{advice(layout='raters')} if each rater has a row")
    raise ValueError(
        f"No {' or '.join(lacking)} column was found among {preview(cells.columns, 12)}. "
        + (f"Pass {'; or '.join(ways)}." if ways else f"Name it with `{lacking[0]}_column=`.")
    )


def distinct(cells: pd.DataFrame, *names: str) -> int:
    return int((~cells.duplicated(list(names))).sum())


def sharing_labels(cells: pd.DataFrame, label: str, names: list[str]) -> list[str]:
    """The columns whose values are mostly the label column's."""
    top = cells.head(SAMPLE_ITEMS)
    used = {name: set(map(class_key, top[name].unique())) - {""} for name in [label, *names]}
    return [name for name in names if 2 * len(used[name] & used[label]) > len(used[name])]


def _better_key(cells: pd.DataFrame, task: list[str], worker: str, name: str) -> str | None:
    """What suggests that the column `name` is the item's key or a part of it, if anything does."""
    n_rows, n_items, n_values = len(cells), distinct(cells, *task), distinct(cells, name)
    is_sure = bool(called(task, columns.HEADINGS["task"][0]))
    if n_items == n_rows:  # so the id may be the vote's own
        names_item = columns.candidates([name], "task") or called([name], columns.TEXT + "|.+id")
        each_once = distinct(cells, name, worker) > 0.9 * n_rows
        if is_sure or not (names_item and each_once and 1.5 * n_values <= n_rows):
            return None
        return (
            f"Each {preview(task)} has one row, but several workers answered each {name!r}. "
            f"Pass {advice(task_column=name)} if that is the item"
        )
    n_parts, n_answers = distinct(cells, *task, name), distinct(cells, *task, name, worker)
    repeats = n_rows - distinct(cells, *task, worker)
    is_shared = 1.5 * n_parts <= n_answers  # by several workers, as a time or a vote's id is not
    ends_repeats = repeats > n_rows / 10 and n_rows - n_answers <= repeats / 10
    is_finer_id = id_columns([name]) and n_parts == n_values > n_items
    of_worker = distinct(cells, name, worker) == distinct(cells, worker)
    key: str | list[str]
    if is_finer_id and not (is_sure or called(task, "id")) and (is_shared or ends_repeats):
        key = name
    elif (ends_repeats and (is_shared or n_values <= n_items)) or (
        called([name], PART_OF_KEY) and n_parts > n_items and not of_worker
    ):
        key = [*task, name]
    else:
        return None
    return (
        f"Rows with the same {preview(task)} differ in {name!r}. Pass "
        f"{advice(task_column=key)} if they are different items"
    )


def _better_label(
    cells: pd.DataFrame, task: list[str], worker: str, label: str, rest: list[str]
) -> str | None:
    """A column of few values on which workers differ, if they never do on the label."""
    n_items = distinct(cells, *task)
    if distinct(cells, *task, label) > n_items:
        return None
    if not called([label], "class|category|response|answer") and len(cells) - n_items < 20:
        rest = sharing_labels(cells, label, rest)  # so few votes may well be unanimous
    for name in rest:
        of_worker = distinct(cells, name, worker) == distinct(cells, worker)
        few = distinct(cells, name) <= min(20, len(cells) - 1)
        if few and not of_worker and distinct(cells, *task, name) > n_items:
            return name
    return None
