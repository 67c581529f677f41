"""Every command and every example in the manual runs, on invented files."""

import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crowdgp import Annotations, CrowdGP
from crowdgp.cli import main
from crowdgp.command.flags import parse

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
TESTED_ELSEWHERE = {"architecture.md", "recipes.md", "workflow.md"}  # their Python, that is


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page, program):
    """The arguments of each such command in the page's blocks, or at the start of a table's row."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    lines += re.findall(r"^\| `(snakemake .*?)` \|", PAGES[page], re.MULTILINE)
    split = (shlex.split(line, comments=True) for line in lines)
    return [words[words.index(program) + 1 :] for words in split if program in words[:-1]]


@pytest.fixture
def job(tmp_path, monkeypatch):
    """The names that the examples take for granted, and their files in the current folder."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.choice(["fail", "pass"], 400), name="answer").rename_axis("task")
    items = pd.DataFrame({"prompt": truth.index // 2, "system": ["old", "new"] * 200}, truth.index)
    items["review"] = items["reply"] = "a " + truth.map({"fail": "dull", "pass": "fine"}) + " film"
    other = truth.map({"fail": "pass", "pass": "fail"})
    votes = [
        items.assign(worker=worker, label=truth.mask(rng.random(400) < 0.25, other)).reset_index()
        for worker in ("ann", "bob", "cy", "dee")
    ]
    frame = pd.concat(votes[:3])
    frame.to_csv("votes.csv", index=False)
    votes[3][:20].to_csv("second-batch.csv", index=False)
    items[["review"]].to_csv("new-reviews.csv")
    X = rng.normal((truth == "pass").to_numpy()[:, None], size=(400, 3))
    np.save("features.npy", X)
    y, audit = Annotations.from_frame(frame), truth[:50]
    names = {"frame": frame, "Y": rng.integers(3, size=(9, 3)), "X": X, "X_new": X, "y": y}
    names |= {"ids": y.tasks, "texts": items[["review"]], "ask": truth.loc.__getitem__}
    names |= {"audit": audit, "random_sample": audit, "corrections": truth[50:55]}
    names |= {"system": items["system"], "prompt": items["prompt"], "truth": truth}
    names |= {"systems": items["system"], "prompts": items["prompt"]}
    return names | {"model": CrowdGP().fit(y), "CrowdGP": CrowdGP}


def answer(sheet, truth):
    """As an expert would, for the first rows."""
    table = pd.read_csv(sheet, dtype=object)
    column = "answer" if "answer" in table else "label"
    table.loc[:19, column] = table["task"][:20].astype(int).map(truth)
    table.to_csv(sheet, index=False)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page, "crowdgp")])
def test_a_pages_commands_run_in_turn(page, job):
    for arguments in commands(page, "crowdgp"):
        options = parse(arguments)
        if "embed" in options and not find_spec("sentence_transformers"):
            continue
        for kind in ("audit", "review", "gold"):
            for sheet in options.get(kind, []):
                if not sheet.exists():  # the first sheet of reviews follows the audit
                    assert main(arguments[: arguments.index(f"--{kind}")]) == 0
                answer(sheet, job["truth"])
        assert main(arguments) == 0, arguments


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page not in TESTED_ELSEWHERE]
)
def test_a_pages_python_runs_in_turn(page, job):
    if page == "analysis.md":  # it also takes mean ratings
        job["y"] = Annotations.from_frame(job["frame"], order=["fail", "pass"])
    for code in blocks(page, "python"):
        y = job["y"]
        if "Client(" not in code:  # which needs a cluster
            exec(code, job)
        job["y"] = y


WORKFLOWS = {" ".join(one) for page in PAGES for one in commands(page, "snakemake")}


@pytest.mark.parametrize("arguments", sorted(one for one in WORKFLOWS if "slurm" not in one))
def test_the_workflow_can_plan_a_command(arguments):
    """CI runs the jobs themselves, and makes the report."""
    planned = arguments.removesuffix("--report report.html").split()
    command = [sys.executable, "-m", "snakemake", "--dry-run", "--quiet", "--nolock", *planned]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
