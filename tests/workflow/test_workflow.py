import copy
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import yaml

from crowdgp.datasets import VOTE_SETS
from crowdgp.files import atomic_path
from support.grid import Grid
from support.machine import job_cores
from support.notebooks import announcement, arguments, notebook, question

ROOT = Path(__file__).parents[2]
CONFIG = yaml.safe_load((ROOT / "config.yaml").read_text())
NOTEBOOKS = sorted([*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/workflow/*.ipynb")])


def grid(name, **settings):
    return Grid(CONFIG | {"grid": name} | settings)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_asks_answers_runs_in_ci_and_is_committed_clean(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    assert question(path).endswith("?")
    assert cells[-1]["cell_type"] == "markdown"
    assert sum("parameters" in cell["metadata"].get("tags", []) for cell in cells) <= 1
    assert not any(cell.get("outputs") for cell in cells)
    listed = {experiment.notebook for experiment in grid("smoke").experiments.values()}
    assert path.stem in listed or f'"{path.stem}"' in (ROOT / "Snakefile").read_text()


@pytest.mark.parametrize("name", CONFIG["grids"])
def test_every_grid_gives_notebooks_only_parameters_that_they_have(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    for experiment in grid(name).experiments.values():
        arguments(notebook(experiment.notebook), experiment.parameters)
    with pytest.raises(ValueError, match="no parameter 'metod'"):
        arguments(ROOT / "notebooks/workflow/gp-run.ipynb", {"metod": "VFF"})


def test_a_value_that_the_configuration_overrides_is_announced(tmp_path):
    source = ["trials = 7\n", 'source = "bbc"\n', "seed = 0"]
    cell = {"cell_type": "code", "metadata": {"tags": ["parameters"]}, "source": source}
    path = tmp_path / "study.ipynb"
    path.write_text(json.dumps({"cells": [cell]}))
    _, told = announcement(path, {"trials": 3, "source": "bbc"}).splitlines()
    assert "config.yaml sets trials = 3, so the notebook's trials = 7 is not used" in told


def test_the_conda_environment_has_the_workflows_packages():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["workflow"]
    listed = re.findall(r"- (\S+)", (ROOT / "environment.yml").read_text())
    assert set(wanted) <= {re.sub("-base=.*", "", name) for name in listed}  # conda's lean builds


def test_cuts_are_one_switch():
    cut, uncut = grid("paper"), grid("paper", uncut="true")
    assert "GP-MV_15000" not in cut.jobs("cubes")
    assert uncut.jobs("cubes")["VGPCR_15000"] == ("VGPCR", [[15000, 0, 5]])
    assert set(uncut.cells("polarity")["runs"]) == set(cut.cells("music")["runs"]) == {5}


def test_the_leaderboard_gives_every_vote_set_to_the_methods_that_need_no_features():
    paper = grid("paper")
    assert set(paper.ranked_datasets("EBCC")) >= set(VOTE_SETS)
    assert paper.ranked_datasets("RFF") == ["music", "polarity", "sphere", "cubes"]


@pytest.mark.parametrize(
    ("where", "value", "named"),
    [
        ("grid", "papr", "papr"),
        ("unct", True, "unct"),
        ("methods/RFF/estimator", "crowdgp.RFFGPRC", "RFFGPRC"),
        ("methods/RFF/estimator", "crowdpg.RFFGPCR", "crowdpg"),
        ("methods/RFF/argumnts", {}, "argumnts"),
        ("methods/RFF/runs_in", ["gird"], "gird"),
        ("methods/RFF/without", ["musci"], "musci"),
        ("methods/RFF/without", "music", "list"),
        ("methods/New", {}, "estimator"),
        ("datasets/cubes/loader", "crowdgp.datasets.load_cube", "load_cube"),
        ("experiments/leaderboard/papr", {}, "papr"),
        ("grids/quick/plan/frequencies", {"RF": [5]}, "RF"),
        ("grids/quick/plans/cubs", {}, "cubs"),
        ("grids/quick/cuts", [{"methods": ["VGPRC"], "runs": 0}], "VGPRC"),
        ("grids/quick/leaderboard/without", ["EBBC"], "EBBC"),
    ],
)
def test_a_misspelt_name_is_an_error(where, value, named):
    config = section = copy.deepcopy(CONFIG)
    *parents, key = where.split("/")
    for parent in parents:
        section = section[parent]
    section[key] = value
    with pytest.raises(ValueError, match=named):
        Grid(config)


def test_runs_that_were_not_asked_for_are_caught():
    smoke = grid("smoke")
    ran = smoke.cells("music")
    smoke.check("music", ran)
    with pytest.raises(ValueError, match="missing"):
        smoke.check("music", ran.assign(n=ran["n"] + 1))


def test_a_job_has_its_rules_threads_within_its_own_limit(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    for threads, cores in [("2", 2), ("64", 4)]:
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        assert job_cores() == cores


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("table.csv", "old")]


def test_both_environments_pin_the_versions_behind_the_results():
    pinned = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["pinned"]
    conda = dict(
        re.findall(r"- ([\w-]+?)(?:-base)?==?([\d.]+)", (ROOT / "environment.yml").read_text())
    )
    used = pd.read_csv(ROOT / "results/paper/versions.csv", index_col="name")["value"]
    for name, version in (pin.split("==") for pin in pinned):
        assert conda[name] == version == used[name]


def test_the_workflows_notebooks_find_their_support_from_their_own_folder():
    command = [sys.executable, "-c", "from support.grid import Grid; from support import plots"]
    subprocess.run(command, cwd=ROOT / "notebooks/workflow", env={}, check=True)
