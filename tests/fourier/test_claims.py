from itertools import product

import pandas as pd
import pytest

from support.claims import Runs
from support.grid import CELL


def make_runs(methods, sizes, widths):
    table = pd.DataFrame(product(methods, sizes, widths, range(3)), columns=[*CELL, "run"])
    return table.assign(items=table["n"]), table[CELL].drop_duplicates()


def test_the_best_exact_gp_may_be_rodrigues():
    table, planned = make_runs(["VGPCR", "GP-MV", "Rodrigues", "RFF"], [100, 700], [0])
    aucs = {"VGPCR": 0.8, "GP-MV": 0.7, "Rodrigues": 0.85, "RFF": 0.9}
    runs = Runs(table.assign(auc=table["method"].map(aucs) - 70 / table["n"]), planned)
    assert runs.best_exact_gp().tolist() == pytest.approx([0.75] * 3)
    assert runs.name_best_exact_gp() == "Rodrigues at N = 700"
    assert Runs(runs.table.query("method != 'GP-MV'"), planned).best_exact_gp().empty


def test_a_fixed_cost_does_not_hide_quadratic_time_at_the_largest_sizes():
    table, planned = make_runs(["VFF"], [1, 10, 100, 1000, 10_000], [5, 10])
    runs = Runs(table.assign(train_seconds=(table["n"] ** 2).clip(1e4)), planned)
    assert runs.exponent("VFF", "train_seconds").max() < 1.25
    assert runs.exponent("VFF", "train_seconds", 3).tolist() == pytest.approx([2] * 3)
    assert runs.total_seconds("VFF", 1000).tolist() == [2e6] * 3


def test_a_single_run_on_more_items_serves_the_speed_ups_alone(tmp_path):
    table, planned = make_runs(["VGPCR"], [100, 1000, 9000], [0])
    table = table.query("n < 9000 or run == 0").assign(train_seconds=table["n"] ** 2, iterations=1)
    table.to_csv(tmp_path / "runs-set.csv")
    planned.assign(runs=[3, 3, 1], uncut_runs=3).to_csv(tmp_path / "cells-set.csv")
    runs = Runs.read(tmp_path, "set")
    assert runs.exponent("VGPCR", "train_seconds").tolist() == pytest.approx([2] * 3)
    assert runs.largest_exact_gp()["train_seconds"] == 9000**2
