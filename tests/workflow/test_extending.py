"""A reader follows docs/workflow.md in a fresh copy of the project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[2]


def snakemake(folder, *arguments):
    command = [sys.executable, "-m", "snakemake", "-c1", *arguments, "--config", "grid=smoke"]
    environment = os.environ | {"PYTHONPATH": str(folder)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def add(folder, section, entry):
    config = folder / "config.yaml"
    config.write_text(config.read_text().replace(f"\n{section}:\n", f"\n{section}:\n{entry}"))


def test_a_new_method_and_a_new_dataset_reach_a_figure(tmp_path):
    for name in ("crowdgp", "notebooks"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    manual = (ROOT / "docs/workflow.md").read_text(encoding="utf-8")
    for path, source in re.findall(r"this as `(.*?)`:\s+```python\n(.*?)```", manual, re.S):
        (tmp_path / path).write_text(source)
    for section, entry in re.findall(r"line under `(\w+):`.*?```yaml\n(.*?)```", manual, re.S):
        add(tmp_path, section, entry)

    snakemake(tmp_path, "curves_moons")
    results = tmp_path / "results/smoke"
    auc = pd.read_csv(results / "runs-moons.csv").groupby("method")["auc"].max()
    assert auc["Nearest"] > 0.85 and auc["RFF"] > 0.85
    assert (results / "curves-moons.png").exists() and (results / "curves-moons.pdf").exists()

    add(tmp_path, "methods", "  Nearer: {estimator: my_method.NearestShares}\n")
    planned = snakemake(tmp_path, "--dry-run", "curves_moons", "leaderboard")
    assert set(re.findall(r"output: \S+/runs/moons/(\w+)", planned)) == {"Nearer"}
    assert re.search(r"input: .*moons.pickle.*\n\s+output: \S+/leaderboard/Nearest.csv", planned)

    config = tmp_path / "config.yaml"
    config.write_text(config.read_text().replace("neighbours: 15", "neighbours: 16"))
    reasons = re.findall(r"reason: (.*)", snakemake(tmp_path, "--dry-run", "curves_moons"))
    (changed, *_) = (reason for reason in reasons if "arams have changed" in reason)
    assert re.search(r"before: 'settings \w{8}'", changed) and len(changed) < 300


def test_all_runs_every_experiment():
    planned = snakemake(ROOT, "--dry-run", "--forceall", "--nolock", "all")
    experiments = yaml.safe_load((ROOT / "config.yaml").read_text())["experiments"]
    wanted = {name for name, entry in experiments.items() if "grids" not in (entry or {})}
    rules = re.findall(r"^(\w+) +\d+$", planned, re.MULTILINE)
    assert {name.replace("-", "_") for name in wanted} - set(rules) == set()
