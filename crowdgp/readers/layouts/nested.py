"""A row for each item, with all of its votes in one cell: a list, or an object keyed by worker."""

import re
from dataclasses import replace

import pandas as pd

from crowdgp.readers import columns, labels
from crowdgp.readers.cells import fields, spread, structure
from crowdgp.readers.columns import called, candidates, find, find_task, mentioning, without
from crowdgp.readers.layouts import grid
from crowdgp.readers.parts import Answers, Options, Table, advice
from crowdgp.readers.statuses import rejections

PEOPLE = f"({columns.PERSON})s?(ids?)?"
JOINS = "[,;|]"


def holder(table: Table, options: Options) -> str | None:
    """The one column that holds each item's votes, if the table is of that kind."""
    cells = table.cells
    packed = _packed(cells, options)
    if options.columns and not (packed and set(options.columns).isdisjoint(cells)):
        chosen, *others = options.columns
        return chosen if chosen in packed and not others else None
    if options.layout == "files":
        return None
    with_people = [name for name in packed if _names(cells[name], "worker")]
    found = (
        with_people
        or called(packed, f"({columns.ANSWER})s")
        or mentioning(packed, f"({columns.ANSWER})s?")
        or called(packed, f"({columns.PERSON})s")
    )
    flat = without(cells, packed)
    has_worker = options.worker_column in flat or candidates(flat, "worker")
    if len(found) != 1:
        return None
    are_votes = with_people or _names(cells[found[0]], "task")  # rather than one worker's ticks
    if has_worker and (candidates(flat, "label") or not are_votes):
        return None
    is_ticks = not table.alone and not called(packed, PEOPLE) and candidates(found, "label")
    return None if is_ticks and not with_people else found[0]


def is_keyed(column: pd.Series) -> bool:
    """Whether the cells are such as {"ann": "cat"} or {"cat": 3}: rows of a grid."""
    return any(isinstance(_listed(cell), dict) for cell in column.head(50))


def spread_keyed(table: Table, name: str, options: Options) -> tuple[Table, Options]:
    """With a column for each key in place of that column."""
    cells, outer = table.cells, replace(options, columns=[name])
    beside = find_task(cells, outer) or grid.first_as_id(cells, [name], outer)
    others = [find(cells, "gold", outer), *columns.kept_columns(cells, options).values()]
    kept = cells[[column for column in cells if column in beside + others]]
    inner = fields(cells[name])
    cells = kept.join(inner.rename(columns={column: f"{column} (2)" for column in kept}))
    return replace(table, cells=cells), replace(options, columns=without(options.columns, [name]))


def read_lists(table: Table, name: str, options: Options) -> Answers:
    """Lists of answers, of labels beside lists of workers, or of labels alone."""
    cells, lists = table.cells, table.cells[name].astype(object).map(_listed)
    first = next((found[0] for found in lists if found), None)
    packed = without(_packed(cells, options), [name])
    people = [column for column in packed if column == options.worker_column]
    people = people or called(packed, PEOPLE)
    labels.refuse_region(first)
    left_out = None
    if isinstance(first, dict):
        inner = spread(lists)
        inside = Options(worker_column=options.worker_column, label_column=options.label_column)
        worker = find(inner, "worker", inside)
        label = find(inner, "label", inside) or columns.question(without(inner, [worker]), inside)
        left_out = rejections(inner, without(inner, [label]))
        item = [] if worker else find_task(inner, inside)
        if item and (rater := _rater(cells, name, inner[item[0]], options)):
            rows = inner.add_prefix(f"{name}.").assign(**{rater: cells[rater].loc[inner.index]})
            task, label = [f"{name}.{item[0]}"], f"{name}.{label}"
            return Answers("a list for each rater", rows, task, rater, label, None, left_out)
        inner, label = inner.add_prefix(f"{name}."), f"{name}.{label}"
        worker = worker and f"{name}.{worker}"
    elif people or options.columns:
        worker, label = next(iter(people), None), name
        parallel = {column: cells[column].astype(object).map(_listed) for column in people[:1]}
        inner = spread(paired(parallel | {name: lists}))
    else:
        ticks = advice(layout="files", label_column=name, split_multiple=True)
        raise ValueError(
            f"The column {name!r} holds lists, and no column names the workers. Pass "
            f"{advice(columns=[name])} if each list has an item's votes, or {ticks} if it has "
            "one person's ticks."
        )
    outer = replace(options, worker_column=None, label_column=None, columns=[name])
    task = find_task(cells, outer) or grid.first_as_id(cells, [name], outer)
    if not task:
        cells, task = grid.numbered(cells, table), [grid.ROW]
    given = {column: columns.optional(inner, column) for column in (label, worker) if column}
    rows, gold = cells.loc[inner.index].assign(**given), find(cells, "gold", outer)
    return Answers("lists of votes", rows, task, worker, label, gold, left_out)


def _rater(cells: pd.DataFrame, name: str, ids: pd.Series, options: Options) -> str | None:
    """The column that says whose list each is, if the lists are raters' and their `ids` items."""
    if rater := find(cells, "worker", options):
        return rater
    if options.layout == "raters":
        return next(iter(without(cells, [name])), None)
    if ids[ids != ""].reset_index().drop_duplicates()[ids.name].duplicated().any():
        raise ValueError(
            f"The {ids.name!r} in each answer could be an item or a worker. Pass "
            f"{advice(layout='raters')} for items, or {advice(worker_column=ids.name)} for workers."
        )
    return None


def paired(lists: dict[str, pd.Series]) -> pd.Series:
    """Parallel lists as one list of objects, in each row."""
    rows = pd.DataFrame(lists)
    objects = []
    for row, *parts in rows.itertuples(name=None):
        if len({len(part or []) for part in parts}) > 1:
            raise ValueError(f"In row {row}, the lists {' and '.join(lists)} differ in length.")
        objects.append(_zipped(dict(zip(lists, parts, strict=True))))
    return pd.Series(objects, rows.index, dtype=object)


def _packed(cells: pd.DataFrame, options: Options) -> list[str]:
    """The columns that start with lists or objects, or are plural and hold joined text."""
    plural = {*called(cells, f"({columns.ANSWER}|{columns.PERSON})s"), *options.columns[:1]}
    packed = []
    for name, top in zip(cells, cells.head(50).to_numpy(dtype=object).T, strict=True):
        filled = list(filter(None, top))
        n_joined = sum(bool(re.search(JOINS, cell)) for cell in filled)
        is_joined = name in plural and 2 * n_joined > len(filled)
        if filled and (is_joined or not any(isinstance(structure(c), str) for c in filled[:3])):
            packed.append(name)
    return packed


def _names(column: pd.Series, role: str) -> bool:
    """Whether the lists hold objects with a key for this role."""
    lists = [found for found in map(_listed, column.head(50)) if isinstance(found, list)]
    keys = [key for found in lists for vote in found[:1] if isinstance(vote, dict) for key in vote]
    return bool(candidates(list(map(str, keys)), role))


def _listed(cell: str) -> list | dict:
    """A cell as a list of its votes, unless it is an object of plain values."""
    value = structure(cell)
    if not isinstance(value, dict):
        return value if isinstance(value, list) else re.split(JOINS, cell) if cell else []
    if all(isinstance(part, dict) for part in value.values()):
        return [{"worker": worker} | answer for worker, answer in value.items()]
    if all(isinstance(part, list) for part in value.values()) and candidates(list(value), "label"):
        return _zipped(value)
    return value


def _zipped(lists: dict[str, list | None]) -> list[dict]:
    rows = zip(*(part or [] for part in lists.values()), strict=True)
    return [dict(zip(lists, row, strict=True)) for row in rows]
