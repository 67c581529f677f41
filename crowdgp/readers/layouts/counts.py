"""Counts of votes: a column for each class, or a row for each item and class."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdgp.readers import columns
from crowdgp.readers.layouts import grid
from crowdgp.readers.layouts.shapes import number
from crowdgp.readers.parts import Answers, Options, Table

MAX_VOTES = 50_000_000


def read_counts(table: Table, options: Options) -> Answers:
    cells, gold = table.cells, columns.find(table.cells, "gold", options)
    task, label = columns.find_task(cells, options), columns.find(cells, "label", options)
    names = grid.vote_columns(cells, [*task, gold, label], options)
    task = task or grid.first_as_id(cells, names, options)
    names = [name for name in names if name not in task]
    frequencies = columns.called(names, columns.FREQUENCY)
    if not task:
        cells, task = grid.numbered(cells, table), [grid.ROW]
    count = frequencies if frequencies and cells.duplicated(task).any() else names
    if label and len(count) == 1:
        answers = Answers("counts of votes", cells, task, None, label, gold)
        count_column = count[0]
    else:
        if not options.columns:
            names = _without_total(cells, columns.without(names, frequencies))
        if not names:
            raise ValueError("It holds no counts.")
        answers = grid.melted("counts of votes", cells, names, options, task, None, gold)
        answers, count_column = replace(answers, label=grid.HEADING, blanks=0), grid.CELL
    long = answers.cells
    codes, distinct = pd.factorize(long[count_column])
    n = np.array([number(cell or "0") for cell in distinct])[codes]
    if (bad := ~(n >= 0) | (n != n.round())).any():
        at = bad.argmax()
        raise ValueError(
            f"Row {long.index[at]} has {long[count_column].iloc[at][:40]!r} for "
            f"{long[answers.label].iloc[at]!r}, which is no count of votes. Name the columns of "
            "counts with `columns=`."
        )
    if n.sum() > MAX_VOTES:
        raise ValueError(f"The counts add up to {n.sum():,.0f} votes; the limit is {MAX_VOTES:,}.")
    # Shuffled, or an item's first vote would always be for the first class.
    votes = np.random.default_rng(0).permutation(np.repeat(np.arange(len(n)), n.astype(int)))
    unvoted = long[~long.index.isin(long.index[n > 0]) & ~long.index.duplicated()]
    return replace(
        answers, cells=pd.concat([long.iloc[votes], unvoted.assign(**{answers.label: ""})])
    )


def _without_total(cells: pd.DataFrame, names: list[str]) -> list[str]:
    """A column that is the sum of the others is no class, whatever it is called."""
    if len(names) < 3 or len(cells) < 3:
        return names
    top = cells[names].head(100).to_numpy(dtype=object)
    counts = np.array([[number(cell or "0") for cell in row] for row in top])
    is_total = (2 * counts == counts.sum(axis=1, keepdims=True)).all(axis=0)
    return names if is_total.sum() != 1 else [n for n in names if n != names[is_total.argmax()]]
