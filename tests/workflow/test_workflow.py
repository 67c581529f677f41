import json
import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import yaml

from crowdgp.files import atomic_path
from support.grid import Grid
from support.notebooks import arguments, fingerprint

ROOT = Path(__file__).parents[2]
CONFIG = yaml.safe_load((ROOT / "config.yaml").read_text())


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_asks_answers_and_is_committed_clean(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    assert cells[0]["source"][0].strip().endswith("?")
    assert cells[-1]["cell_type"] == "markdown"
    assert [tag for cell in cells for tag in cell["metadata"].get("tags", [])] == ["parameters"]
    assert not any(cell.get("outputs") for cell in cells)
    assert f'"{path.stem}"' in (ROOT / "Snakefile").read_text()


def test_cuts_are_one_switch():
    cut, uncut = (
        Grid.from_config(CONFIG | {"grid": "paper", "uncut": switch}) for switch in (False, "true")
    )
    assert ("VGPCR", 15000) not in cut.jobs("cubes")
    assert uncut.jobs("cubes")["VGPCR", 15000] == [[0, 5]]
    assert set(uncut.cells("polarity")["runs"]) == {5}
    with pytest.raises(ValueError, match="choose from"):
        Grid.from_config(CONFIG | {"grid": "papr"})


def test_runs_that_were_not_asked_for_are_caught():
    grid = Grid.from_config(CONFIG | {"grid": "smoke"})
    ran = grid.cells("music")
    grid.check("music", ran)
    with pytest.raises(ValueError, match="missing"):
        grid.check("music", ran.assign(n=ran["n"] + 1))
    with pytest.raises(ValueError, match="no parameter 'metod'"):
        arguments(ROOT / "notebooks/gp-run.ipynb", {"metod": "VFF"})


def test_code_triggers_a_rerun_and_prose_does_not(tmp_path):
    source, hashes = (ROOT / "notebooks/gp-run.ipynb").read_text(), []
    for at, (old, new) in enumerate(
        [("", ""), ("The test set is fixed", "It is fixed"), ("random_state=run", "random_state=1")]
    ):
        assert old in source
        (tmp_path / f"{at}.ipynb").write_text(source.replace(old, new))
        hashes.append(fingerprint(tmp_path / f"{at}.ipynb"))
    assert hashes[0] == hashes[1] != hashes[2]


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
