"""Nested JSON as a flat table: objects become columns named by their paths, and lists rows."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from crowdgp.readers.cells import structure, text, text_table
from crowdgp.readers.columns import ANSWER, PERSON, called
from crowdgp.readers.labels import is_region
from crowdgp.readers.parts import KEY

JOINS = "[,;|]"
Lists = tuple[tuple[str, ...], ...]


def flattened(cells: pd.DataFrame, lists: Lists = ()) -> pd.DataFrame:
    """With a row for each entry of these lists. Those of one group run in parallel."""
    cells = _with_fields(cells)
    for group in lists:
        cells = _with_fields(spread_lists(cells, group))
    return cells


def list_groups(cells: pd.DataFrame, chosen: Sequence[str] = ()) -> Iterator[tuple[str, ...]]:
    """The columns of lists, where those of equal lengths in every row go together."""
    plural = called(cells, f"({ANSWER}|{PERSON})s|({PERSON})ids") + list(chosen[:1])
    groups: dict[tuple[int, ...], list[str]] = {}
    for name, top in _first_cells(cells).items():
        is_joined = name in plural and 2 * sum(bool(re.search(JOINS, c)) for c in top) > len(top)
        if is_joined or not any(isinstance(structure(cell), str) for cell in top[:3]):
            lists = [_entries(cell) for cell in cells[name].tolist()]
            if any(lists) and not any(is_region(found[0]) for found in lists if found):
                groups.setdefault(tuple(map(len, lists)), []).append(name)
    yield from map(tuple, groups.values())


def spread_lists(cells: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """A row for each entry, under its list's row number. An empty list keeps one row."""
    lists = {name: [_entries(cell) or [""] for cell in cells[name].tolist()] for name in names}
    lengths = np.array([list(map(len, column)) for column in lists.values()])
    if len(uneven := cells.index[(lengths != lengths[0]).any(axis=0)]):
        raise ValueError(f"In row {uneven[0]}, the lists {' and '.join(names)} differ in length.")
    entries = {n: [text(entry) for found in lists[n] for entry in found] for n in names}
    return cells.iloc[np.repeat(np.arange(len(cells)), lengths[0])].assign(**entries)


def _with_fields(cells: pd.DataFrame) -> pd.DataFrame:
    """With a column for each key of the objects, unless their keys name like things."""
    for name, top in _first_cells(cells).items():
        if not all(cell.startswith("{") for cell in top):
            continue
        values = [structure(cell) if cell else {} for cell in cells[name].tolist()]
        objects = [found for found in values if isinstance(found, dict)]
        if len(objects) < len(cells) or any(map(_is_keyed, objects[: len(top)])):
            continue
        fields = text_table(objects, cells.index)
        copies = [key for key in fields if key in cells and (fields[key] == cells[key]).all()]
        if 2 * len(copies) <= fields.shape[1]:  # or the table has already spelt the object out
            fields = _with_fields(fields.add_prefix(f"{name}."))
            cells = pd.concat([cells, fields.loc[:, ~fields.columns.isin(cells.columns)]], axis=1)
        cells = cells.drop(columns=name)
    return cells


def _first_cells(cells: pd.DataFrame) -> dict[str, list[str]]:
    """The filled cells among the first rows of each column that has any."""
    columns = cells.head(50).to_numpy(dtype=object).T
    tops = {name: list(filter(None, top)) for name, top in zip(cells, columns, strict=True)}
    return {name: top for name, top in tops.items() if top}


def _is_keyed(value: dict) -> bool:
    """Whether an object is such as {"ann": {"label": 1}, "bob": {"label": 2}}."""
    shapes = {tuple(part) if isinstance(part, dict) else () for part in value.values()}
    return len(value) > 1 and len(shapes) == 1 and shapes != {()}


def _entries(cell: str) -> list:
    value = structure(cell)
    if isinstance(value, dict):
        return [{KEY: key} | part for key, part in value.items() if isinstance(part, dict)]
    return value if isinstance(value, list) else re.split(JOINS, cell) if cell else []
