"""A row for each vote, with its worker in a column, in the file's name, or nowhere."""

from typing import NoReturn

import pandas as pd

from crowdgp.readers import columns
from crowdgp.readers.cells import joined
from crowdgp.readers.columns import called, either, find, find_task, mentioning, unclaimed
from crowdgp.readers.labels import class_key
from crowdgp.readers.layouts.doubts import only_these
from crowdgp.readers.layouts.grid import ROW, numbered
from crowdgp.readers.layouts.shapes import Grid
from crowdgp.readers.parts import Answers, Options, Table, advice
from crowdgp.votes.ids import preview

OWNER = "(file or sheet)"
SAMPLE_ITEMS = 2000
PART = "system|model|variant|turn|criterion|aspect|dimension"  # of an item's key
# Words for columns that describe the act of answering, rather than the item or the answer.
OCCASION = (
    f"{columns.TIME}|{columns.REMARK}|created|at|day|duration|seconds|confidence|round|attempt"
    "|trial|repeat|repetition|run|seed|session|batch|status"
)


def read_long(table: Table, options: Options) -> Answers:
    cells = table.cells
    worker, label, gold = (find(cells, role, options) for role in ("worker", "label", "gold"))
    task = find_task(cells, options) or _stand_in_for_id(cells)
    rest = [name for name in unclaimed(cells, options) if name not in (*task, worker, label, gold)]
    rest = [name for name in rest if name]
    if not task or not label or not (worker or options.columns or _is_bare(cells, task, rest)):
        _refuse_unnamed(cells, rest, task, worker, label)
    answers = Answers("long table", cells, task, worker, label, gold)
    rest = [name for name in rest if not mentioning([name], OCCASION)]
    if worker and rest:
        item = pd.factorize(joined(cells[task]))[0]
        sample = cells[item < SAMPLE_ITEMS]
        doubt = _better_key(sample, task, worker, rest)
        if doubt and not options.task_column:
            raise ValueError(f"{doubt}, or {advice(task_column=task[0])} if not.")
        answers.notes += [f"{doubt}."] if doubt else []
        if not options.label_column:
            _check_label(sample, task, worker, label, rest)
    return answers


def read_personal(table: Table, options: Options) -> Answers:
    """One annotator's file or sheet."""
    cells = table.cells
    task = find_task(cells, options) or _stand_in_for_id(cells, ("",))
    label = columns.only(_answer_columns(cells, task, options), "label")
    if not task:
        cells, task = numbered(cells), [ROW]
    cells = cells.assign(**{OWNER: table.owner})
    return Answers("one annotator's table", cells, task, OWNER, label, find(cells, "gold", options))


def is_personal(table: Table, options: Options) -> bool:
    """Whether a table has one answer for each item, and no other column of the same labels."""
    cells = table.cells
    task = find_task(cells, options) or _stand_in_for_id(cells)
    found = _answer_columns(cells, task, options)
    if not task or len(found) != 1 or cells.duplicated(task).mean() > 0.25:
        return False
    rest = [name for name in unclaimed(cells, options) if name not in (*task, *found, "")]
    return len(_sharing_labels(cells, found[0], rest)) < 2


def _answer_columns(cells: pd.DataFrame, task: list[str], options: Options) -> list[str]:
    if label := find(cells, "label", options):
        return [label]
    rest = [
        n for n in unclaimed(cells, options) if n not in (*task, "", find(cells, "gold", options))
    ]
    return [n for n in rest if not called([n], columns.TEXT) + mentioning([n], OCCASION)]


def _stand_in_for_id(cells: pd.DataFrame, others: tuple[str, ...] = ()) -> list[str]:
    return [*called(cells, columns.TEXT), *(name for name in others if name in cells)][:1]


def _is_bare(cells: pd.DataFrame, task: list[str], rest: list[str]) -> bool:
    """Whether items have several rows, in which nothing differs that could name a worker."""
    n_items = len(cells.drop_duplicates(task))
    return (
        n_items < len(cells)
        and len(cells.drop_duplicates([*task, *rest])) == n_items
        and (not called(rest, columns.FREQUENCY))
    )


def _sharing_labels(cells: pd.DataFrame, label: str, names: list[str]) -> list[str]:
    def used(name: str) -> set[str]:
        return set(map(class_key, cells[name].head(SAMPLE_ITEMS).unique())) - {""}

    labels = used(label)
    return [name for name in names if 2 * len(used(name) & labels) > len(used(name))]


def _refuse_unnamed(
    cells: pd.DataFrame, rest: list[str], task: list[str], worker: str | None, label: str | None
) -> NoReturn:
    """Say which column is wanted, with the options for each likely reading."""
    roles = {"task": task, "worker": worker, "label": label}
    lacking = [role for role, found in roles.items() if not found]
    likely = [name for name in rest if not mentioning([name], OCCASION)] or rest
    likely.sort(key=lambda name: cells[name].nunique())  # labels are fewest, and items most
    one_row_each = not task or not cells.duplicated(task).any()
    ways = []
    if one_row_each and len(likely) > 1:
        strangers = Grid(cells[likely], Options()).strangers() + called(likely, columns.FREQUENCY)
        if len(likely) - len(strangers) > 1 and (task or not worker):
            slots = only_these([name for name in rest if name in likely], strangers)
            ways.append(f"{slots} if those hold the votes")
    if not one_row_each and label and not worker and called(rest, columns.FREQUENCY):
        ways.append(f"{advice(layout='counts')} if each row counts the votes for a class")
    elif len(lacking) == 1 and likely and not ways:
        ways.append(either(lacking[0], likely if task else likely[::-1]))
    elif len(likely) >= len(lacking) > 1:
        ways.append(columns.likely_roles(cells, likely, lacking))
    if task and label and len(ways) <= 1 and "`columns" not in "".join(ways):
        ways.append(f"{advice(columns=[label])} if the voters are unknown")
    if worker and not label and rest and cells[worker].is_unique:
        ways.append(f"{advice(layout='raters')} if each rater has a row")
    raise ValueError(
        f"No {' or '.join(lacking)} column was found among {preview(cells.columns, 12)}. "
        + (f"Pass {'; or '.join(ways)}." if ways else "Add one.")
    )


def _better_key(cells: pd.DataFrame, task: list[str], worker: str, rest: list[str]) -> str | None:
    """What suggests that the items have another key, if anything does."""

    def distinct(*names: str) -> int:
        return len(cells.drop_duplicates(list(names)))

    n_rows, n_items = len(cells), distinct(*task)
    repeats = n_rows - distinct(*task, worker)
    for name in sorted(rest, key=lambda name: not columns.id_columns([name]))[:20]:
        n_values, n_parts = distinct(name), distinct(*task, name)
        left = n_rows - distinct(*task, name, worker)
        shared = 1.5 * n_parts <= n_rows - left  # several workers answered each part
        resolves = repeats > n_rows / 10 and left <= repeats / 10
        is_id = columns.id_columns([name]) and not called(task, columns.HEADINGS["task"][0] + "|id")
        key: str | list[str] = [*task, name]
        if n_items == n_rows:  # the id may be the vote's own
            names_item = columns.candidates([name], "task") or called(
                [name], columns.TEXT + "|.+id"
            )
            if names_item and 1.5 * n_values <= n_rows and distinct(name, worker) > 0.9 * n_rows:
                return (
                    f"Each {preview(task)} has one row, but several workers answered each {name!r}. "
                    f"Pass {advice(task_column=name)} if that is the item"
                )
            continue
        if is_id and n_parts == n_values > n_items and (shared or resolves):
            key = name
        elif not (resolves and (shared or n_values <= n_items)) and not (
            called([name], PART) and n_parts > n_items and distinct(name, worker) > distinct(worker)
        ):
            continue
        return (
            f"Rows with the same {preview(task)} differ in {name!r}. Pass "
            f"{advice(task_column=key)} if they are different items"
        )
    return None


def _check_label(
    cells: pd.DataFrame, task: list[str], worker: str, label: str, rest: list[str]
) -> None:
    """A column on which workers never differ describes the item, if they differ on another."""
    n_items = len(cells.drop_duplicates(task))
    if len(cells.drop_duplicates([*task, label])) > n_items:
        return
    sure_name = not called([label], "class|category|response|answer")
    if sure_name and len(cells) - n_items < 20:  # so few may well be unanimous
        rest = _sharing_labels(cells, label, rest)
    for name in rest:
        varies = len(cells.drop_duplicates([*task, name])) > n_items
        of_worker = len(cells.drop_duplicates([worker, name])) == cells[worker].nunique()
        if varies and not of_worker and cells[name].nunique() <= min(20, len(cells) - 1):
            raise ValueError(
                f"Workers never differ on {label!r}, as if it described the item, but do on "
                f"{name!r}. Pass {either('label', [name, label])}."
            )
