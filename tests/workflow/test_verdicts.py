from itertools import product

import numpy as np
import pandas as pd
import pytest

from support.claims import Runs
from support.grid import CELL
from support.pages import verdict_matrix
from support.tables import describe_cell, not_run, planned_cells
from support.verdicts import judge, picked_on_other_runs


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([1, 1.1, 0.9], "holds"),
        ([-1, -1.1, -0.9], "fails"),
        ([1, 2, 3], "inconclusive"),
        ([1, 1, np.nan], "inconclusive"),
        ([], "inconclusive"),
    ],
)
def test_a_verdict_needs_the_whole_interval_and_three_runs(values, verdict):
    assert judge(values, above=0)["verdict"] == verdict


def test_the_interval_is_students():
    assert judge([1, 2, 3])["high"] == pytest.approx(2 + 4.303 / 3**0.5, abs=1e-3)


def test_picking_among_equal_cells_gains_nothing():
    noise = np.random.default_rng(0).normal(size=(200, 5, 20))
    assert noise.mean(axis=1).max(axis=1).mean() > 0.7  # what picking on the same runs would claim
    picked = [picked_on_other_runs(pd.DataFrame(scores)).mean() for scores in noise]
    assert abs(np.mean(picked)) < 0.15
    assert picked_on_other_runs(pd.DataFrame([[0, 1], [0, 2], [9, np.nan]])).tolist() == [1, 2]
    assert picked_on_other_runs(pd.DataFrame([[0, 1]])).empty


@pytest.fixture
def runs():
    """VFF, with a time of √N and its best AUC at D_f = 5."""
    cells = product(["VFF"], [1000, 5000], [5, 10], range(3))
    table = pd.DataFrame(cells, columns=[*CELL, "run"])
    table = table.assign(items=table["n"], auc=1 - table["frequencies"] / 100)
    table["train_seconds"] = table["n"] ** 0.5 * table["frequencies"]
    return Runs(table, table[CELL].drop_duplicates().assign(runs=3, uncut_runs=3))


def test_each_run_has_its_exponent_and_its_best_cell(runs):
    assert runs.exponent("VFF", "train_seconds").tolist() == pytest.approx([0.5] * 3)
    assert runs.best("VFF").tolist() == [0.95] * 3
    assert runs.best("VGPCR").empty and runs.exponent("VGPCR", "train_seconds").empty


def test_a_planned_cell_that_was_not_run_gives_no_figure_and_no_verdict(runs):
    partial = Runs(runs.table.query("n == 1000"), runs.planned)
    assert partial.exponent("VFF", "train_seconds").empty
    found = pd.DataFrame([{"claim": "c", "data": "d"} | judge(partial.best("VFF"), above=0)])
    assert "inconclusive <sub>runs missing" in verdict_matrix(found)
    cells = planned_cells(partial.planned, partial.table, "cubes", "auc")
    assert describe_cell(cells.iloc[-1], 3) == "not run (0.574)"
    assert not_run(cells) == "Not run: VFF at N = 5,000."


def test_published_values_do_not_depend_on_what_was_run_here():
    best = [Runs.published(name).best("VGPCR").item() for name in ("sphere", "cubes")]
    assert best == [0.788, 0.704]
