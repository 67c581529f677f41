"""A row for each item, with all of its votes in one cell: a list, or an object keyed by worker."""

import re
from dataclasses import replace

import pandas as pd

from crowdgp.readers import columns, labels
from crowdgp.readers.cells import spread, structure, structures, text_table
from crowdgp.readers.columns import called, candidates, find_task, mentioning
from crowdgp.readers.layouts import grid
from crowdgp.readers.parts import Answers, Options, Table, advice

VOTES = f"({columns.ANSWER}|{columns.PERSON})s?"


def read_nested(table: Table, options: Options) -> Answers | None:
    """Lists of answers, of labels beside lists of workers, or of labels alone."""
    cells = table.cells
    name = _holder(table, options)
    if name is None:
        return None
    people = called(_packed(cells), f"({columns.PERSON})s?(ids?)?")
    people = (
        columns.all_named(cells, [options.worker_column])
        if options.worker_column in cells
        else people
    )
    people = [column for column in people if column != name]
    lists = pd.Series([_listed(cell) for cell in cells[name]], cells.index, dtype=object)
    first = next((found[0] for found in lists if isinstance(found, list) and found), None)
    if first is None:
        return None
    if isinstance(first, dict):
        labels.choices(first if labels.is_region(first) else None)
        inner = spread(lists)
        inside = Options(worker_column=options.worker_column, label_column=options.label_column)
        worker = columns.find(inner, "worker", inside)
        label = columns.find(inner, "label", inside) or columns.only(
            [column for column in inner if column != worker], "label"
        )
    elif people:
        worker, label = people[0], name
        inner = spread(paired(**{worker: cells[worker].map(_listed), label: lists}))
    elif options.columns:
        worker, label = None, name
        inner = spread(paired(**{label: lists}))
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
    taken = {
        f"{name}.{part}" if part != name else part: inner[part] for part in (label, worker) if part
    }
    label, *others = taken
    long = cells.loc[inner.index].assign(**taken)
    gold = columns.find(cells, "gold", outer)
    return Answers("lists of votes", long, task, others[0] if others else None, label, gold)


def spread_keyed(table: Table, options: Options) -> tuple[Table, Options]:
    """With a column for each key, where one column holds objects such as {"ann": "cat"}."""
    cells, name = table.cells, _holder(table, options)
    if name is None or not cells[name].str.startswith("{").any():
        return table, options
    inner = text_table([found or {} for found in structures(cells[name])], cells.index)
    outer = replace(options, columns=[name])
    beside = find_task(cells, outer) or grid.first_as_id(cells, [name], outer)
    beside += [columns.find(cells, "gold", options), *columns.kept_columns(cells, options).values()]
    kept = cells[[column for column in cells if column in beside]]
    cells = kept.join(inner.rename(columns={name: f"{name} (2)" for name in kept}))
    return replace(table, cells=cells), replace(options, columns=())


def paired(**lists: pd.Series) -> pd.Series:
    """Parallel lists as one list of objects, in each row."""
    rows = pd.DataFrame(lists)
    objects = []
    for row, *parts in rows.itertuples(name=None):
        if len({len(part or []) for part in parts}) > 1:
            raise ValueError(f"In row {row}, the lists {' and '.join(lists)} differ in length.")
        values = zip(*(part or [] for part in parts), strict=True)
        objects.append([dict(zip(lists, value, strict=True)) for value in values])
    return pd.Series(objects, rows.index, dtype=object)


def _holder(table: Table, options: Options) -> str | None:
    """The one column that holds each item's votes, if the table is of that kind."""
    cells = table.cells
    packed = _packed(cells)
    if len(options.columns) == 1 and len(chosen := columns.all_named(cells, options.columns)) == 1:
        column = cells[chosen[0]]
        is_joined = column.str.contains("[,;|]").mean() > 0.5
        return chosen[0] if chosen[0] in packed or is_joined else None
    if options.columns or options.layout in ("files", "raters") or not packed:
        return None
    flat = [name for name in cells if name not in packed]
    found = mentioning(packed, f"({columns.ANSWER})s?") or mentioning(packed, VOTES)
    if len(found) != 1:
        return None
    objects = cells[found[0]].head(50).str.contains(f"(?i)[\"'](?:{columns.PERSON})").any()
    has_worker = options.worker_column in flat or candidates(flat, "worker")
    if has_worker and (candidates(flat, "label") or not objects):
        return None
    is_ticks = not table.alone and not objects and not mentioning(packed, f"({columns.PERSON})s?")
    return None if is_ticks and candidates(found, "label") else found[0]


def _packed(cells: pd.DataFrame) -> list[str]:
    """The columns whose first filled cells are lists or objects."""
    tops = zip(cells, cells.head(50).to_numpy(dtype=object).T, strict=True)
    filled = {name: [cell for cell in top if cell][:3] for name, top in tops}
    return [
        name
        for name, top in filled.items()
        if top and not any(isinstance(structure(cell), str) for cell in top)
    ]


def _listed(cell: str) -> list | dict:
    """A cell's list. An object of parallel lists is a list of objects, and text is split."""
    value = structure(cell)
    if isinstance(value, dict) and value and all(isinstance(v, list) for v in value.values()):
        if candidates(list(value), "label"):
            return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return value if isinstance(value, list | dict) else re.split("[,;|]", cell) if cell else []
