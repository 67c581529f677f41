"""Every experiment is a notebook; this file says what each one reads and writes.

    snakemake -c2                              cubes and a small IRCM study; no download
    snakemake -c2 all                          adds the public datasets and the benchmarks
    snakemake -c2 all --config grid=paper      recomputes results/paper/
    snakemake -c2 redraw --config grid=paper   redraws its figures from the committed tables
"""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(workflow.basedir, "notebooks")))

from support.grid import Grid
from support.machine import PEERS, describe_machine, installed
from support.notebooks import arguments, fingerprint, prepare_papermill
from crowdgp.files import write_table


configfile: "config.yaml"


GRID = Grid.from_config(config)
OUT = Path("results", config["grid"])
WORK = OUT / "work"  # never committed, so a fresh clone recomputes whatever it asks for
PAPERMILL = prepare_papermill()
CAPTION = "notebooks/caption.rst"


def notebook(name):
    return Path("notebooks", f"{name}.ipynb")


def settings(*names):
    """The grid's parameters for a notebook; later names override earlier ones."""
    return {k: v for name in names for k, v in GRID.settings["notebooks"].get(name, {}).items()}


@dataclass
class Job:
    """One run of a notebook. Its `parameters` are added to the grid's."""

    notebook: str
    parameters: dict = field(default_factory=dict)
    reads: list = field(default_factory=list)
    writes: list = field(default_factory=list)
    figures: dict = field(default_factory=dict)  # file name: caption
    redraw: dict | None = None  # parameters with which it draws from committed tables alone
    threads: int = 1
    mem_mb: int = 3000
    minutes: int = 30


def data(name):
    return WORK / f"data/{name}.npz"


def outputs(*names):
    return [OUT / name for name in names]


def preparing(name, source, figures={}, **parameters):
    return Job(source, {"data": data(name), **parameters}, writes=[data(name)], figures=figures)


def drawing(source, reads, writes, figures, **parameters):
    parameters = {"tables": OUT, "out": OUT, **parameters}
    return Job(source, parameters, outputs(*reads), outputs(*writes), figures, redraw={})


def study(name, writes, figures, **parameters):
    """A short experiment that draws its own figure."""
    return Job(name, {"out": OUT, **parameters}, [], outputs(*writes), figures, {"redraw": True})


def scaling_figures(dataset, first_figure, first_table):
    tables = [f"a{first_table + at:02d}" for at in range(6)] + ["1"] * (dataset == "cubes")
    subjects = ["Test AUC against training time", "Test time against N"]
    subjects += ["Training time against N", "Test AUC against the number of frequencies"]
    return drawing(
        "gp-figures",
        [f"runs-{dataset}.csv", f"cells-{dataset}.csv"],
        [f"gp-table-{table}.{kind}" for table in tables for kind in ("md", "csv")],
        {
            f"gp-figure-{number:02d}.png": f"{subject} on {dataset}, measured and published."
            for number, subject in enumerate(subjects, first_figure)
        },
        dataset=dataset,
    )


def ircm_figures(sources, suffix):
    subjects = ["Accuracy of each method", "The EM methods as missing labels are filled"]
    return drawing(
        "ircm-figures",
        [f"ircm-runs-{source}.csv" for source in sources],
        [f"ircm-table-{name}{suffix}.{kind}" for name, kind in [(4, "md"), (5, "md"), (5, "csv")]],
        {
            f"ircm-figure-{number:02d}{suffix}.png": f"{subject}, on {' and '.join(sources)} data."
            for number, subject in enumerate([*subjects, "IRCM's accuracy by iteration"], 4)
        },
        sources=sources,
        suffix=suffix,
    )


def ircm_jobs(source):
    table = OUT / f"ircm-runs-{source}.csv"
    jobs = {f"ircm-run-{source}": Job("ircm-run", {"source": source, "table": table}, [], [table])}
    if source != "polarity":
        name, caption = f"ircm-bias-{source}", "IRCM and voting as simulated labelers grow biased."
        jobs[name] = study("ircm-bias", [f"{name}.csv"], {f"{name}.png": caption}, source=source)
    return jobs


def leaderboard_run(name):
    table, reads = WORK / f"leaderboard/{name}.csv", [data(name)] * (name in FEATURE_SETS)
    parameters = {"name": name, "table": table, "data": reads[0] if reads else ""}
    return Job("leaderboard-run", parameters, reads, [table])


DATASETS = list(GRID.settings["datasets"])
FEATURE_SETS = ["music", "polarity", "sphere", "cubes"]
RANKED = FEATURE_SETS + GRID.settings["vote_sets"]

OFFLINE = {
    "data-cubes": preparing(
        "cubes",
        "data-cubes",
        {
            "gp-figure-06.png": "The profile that separates the two classes of cubes.",
            "gp-figure-07.png": "The two classes of cubes, in one and two dimensions.",
        },
        n_train=100_000,
        n_test=GRID.settings["cubes_test_items"],
        out=OUT,
    ),
    "gp-figures-cubes": scaling_figures("cubes", 8, 7),
    **ircm_jobs("generated"),
    "ircm-figures-generated": ircm_figures(["generated"], "-generated"),
    "vff-prior": study(
        "vff-prior", ["vff-prior.csv"], {"vff-prior.png": "VFF with a prior on its frequencies."}
    ),
    "crowdgp-checks": Job(
        "crowdgp-checks", {"table": OUT / "crowdgp-checks.csv"}, [], outputs("crowdgp-checks.csv")
    ),
    "tutorial": Job("tutorial"),
    "ircm-example": Job("ircm-example"),
    "your-own-data": Job("your-own-data", {"out": WORK / "your-own-data"}),
}
OFFLINE["data-cubes"].redraw = {"data": WORK / "redrawn/cubes.npz"}

JOBS = OFFLINE | {
    "data-sphere": preparing("sphere", "data-sphere"),
    "data-sphere-by-sequence": preparing("sphere-by-sequence", "data-sphere", test_sequences=[9, 10]),
    "data-music": preparing("music", "data-music"),
    "data-polarity": preparing("polarity", "data-polarity"),
    "gp-figures-sphere": scaling_figures("sphere", 2, 1),
    "gp-figures-small": drawing(
        "gp-figures-small",
        ["runs-music.csv", "runs-polarity.csv"],
        [],
        {
            "gp-figure-12.png": "Test AUC and training time on Music Genre, one against all.",
            "gp-figure-13.png": "Test AUC on Sentence Polarity.",
        },
    ),
    **ircm_jobs("bbc"),
    **ircm_jobs("polarity"),
    "ircm-figures": ircm_figures(["bbc", "polarity"], ""),
    "active-learning": study(
        "active-learning",
        ["active-learning.csv", "active-learning-savings.csv"],
        {"active-learning.png": "Accuracy against labels bought, in a replay of real votes."},
    ),
    **{f"leaderboard-{name}": leaderboard_run(name) for name in RANKED},
    "leaderboard": drawing(
        "leaderboard",
        ["leaderboard.csv"],
        ["leaderboard.md"],
        {"leaderboard-reliability.png": "How often labels are right, by their confidence."},
    ),
    # It takes every core, so that nothing else runs while it is timing.
    "benchmark": Job(
        "benchmark",
        {"out": OUT},
        writes=outputs("benchmark-runs.csv", "benchmark-figures.csv"),
        threads=os.cpu_count(),
        mem_mb=8000,
    ),
    "benchmark-report": drawing(
        "benchmark-report",
        ["benchmark-runs.csv", "benchmark-figures.csv"],
        ["benchmark.md"],
        {"benchmark.png": "Test AUC against time, and time and memory against N."},
    ),
}
if config["grid"] == "paper":  # the small stand-in has no place beside the real experiments
    JOBS = {name: job for name, job in JOBS.items() if not name.endswith("generated")}
summarised = [path.name for job in JOBS.values() for path in job.writes if path.parent == OUT]
summarised += expand("{kind}-{dataset}.csv", kind=["runs", "cells"], dataset=DATASETS)
summarised += [name for job in JOBS.values() for name in job.figures] + ["versions.csv"]
JOBS["claims"] = drawing("claims", summarised, ["README.md"], {})


def executed(name):
    """Notebooks that draw are kept with the results."""
    return (WORK if JOBS[name].redraw is None else OUT) / f"notebooks/{name}.ipynb"


def parameters(name):
    job = JOBS[name]
    return settings(job.notebook, name) | job.parameters


def stamp(name):
    return WORK / f"done/{name}"


def gp_runs(dataset):
    return [WORK / f"runs/{dataset}/{method}_{n}.csv" for method, n in GRID.jobs(dataset)]


wildcard_constraints:
    dataset="|".join(DATASETS),
    name=r"[\w-]+",
    n=r"\d+",


localrules:
    default,
    all,
    redraw,
    collect_runs,
    collect_leaderboard,
    versions,


rule default:
    input:
        [stamp(name) for name in OFFLINE if name in JOBS],
        gp_runs("cubes"),


rule all:
    input:
        map(stamp, JOBS),
        map(gp_runs, DATASETS),


rule redraw:
    input:
        [WORK / f"redrawn/{name}" for name, job in JOBS.items() if job.redraw is not None],


for name, job in JOBS.items():

    rule:
        name:
            name.replace("-", "_")
        input:
            job.reads,
        output:
            touch(stamp(name)),
            job.writes,
            [
                report(OUT / figure, caption=CAPTION, category=figure.split("-")[0].split(".")[0], labels={"figure": Path(figure).stem, "shows": text})
                for figure, text in job.figures.items()
            ],
        log:
            executed(name),
        params:
            captions=list(job.figures.values()),
            arguments=arguments(notebook(job.notebook), parameters(name)),
            code=fingerprint(notebook(job.notebook), with_plots=job.redraw == {}),
            peers=installed(PEERS) if job.notebook in ("leaderboard-run", "benchmark") else None,
        threads: job.threads
        resources:
            mem_mb=job.mem_mb,
            runtime=job.minutes,
        shell:
            "{PAPERMILL} {params.arguments} {log}"


def gp_run_arguments(wildcards):
    dataset, method, n = wildcards.dataset, wildcards.method, int(wildcards.n)
    cell = {"method": method, "n": n, "cells": GRID.jobs(dataset)[method, n]}
    files = {"data": data(dataset), "table": WORK / f"runs/{dataset}/{method}_{n}.csv"}
    return arguments(notebook("gp-run"), cell | files)


rule gp_run:
    input:
        data("{dataset}"),
    output:
        WORK / "runs/{dataset}/{method}_{n}.csv",
    log:
        WORK / "notebooks/gp-run-{dataset}-{method}_{n}.ipynb",
    params:
        arguments=gp_run_arguments,
        code=fingerprint(notebook("gp-run")),
    threads: 1
    resources:
        # An exact Gaussian process holds five N x N matrices.
        mem_mb=lambda w: 4000 + int(w.n) ** 2 // 25_000 * (w.method in ("VGPCR", "GP-MV")),
        runtime=600 if GRID.uncut else 60,
    shell:
        "{PAPERMILL} {params.arguments} {log}"


rule collect_runs:
    input:
        lambda w: gp_runs(w.dataset),
    output:
        runs=OUT / "runs-{dataset}.csv",
        cells=OUT / "cells-{dataset}.csv",
    params:
        cells=lambda w: GRID.cells(w.dataset).to_csv(),
    run:
        results = pd.concat(map(pd.read_csv, input))
        GRID.check(wildcards.dataset, results)
        write_table(results, output.runs)
        write_table(GRID.cells(wildcards.dataset), output.cells)


rule collect_leaderboard:
    input:
        [WORK / f"leaderboard/{name}.csv" for name in RANKED],
    output:
        OUT / "leaderboard.csv",
    run:
        write_table(pd.concat(map(pd.read_csv, input)), output[0])


rule versions:
    input:
        expand(OUT / "runs-{dataset}.csv", dataset=DATASETS),
    output:
        OUT / "versions.csv",
    run:
        write_table(describe_machine(), output[0])


def redrawn_first(wildcards):
    """The claims summarise the other notebooks' tables."""
    return rules.redraw.input[:-1] if wildcards.name == "claims" else []


def redraw_arguments(wildcards):
    job = JOBS[wildcards.name]
    return arguments(notebook(job.notebook), parameters(wildcards.name) | job.redraw)


rule redraw_one:
    """Declares no table as an input, or Snakemake would set out to recompute it."""
    input:
        redrawn_first,
    output:
        temp(touch(WORK / "redrawn/{name}")),
    log:
        OUT / "notebooks/{name}.ipynb",
    params:
        arguments=redraw_arguments,
    resources:
        mem_mb=2000,
        runtime=10,
    shell:
        "{PAPERMILL} {params.arguments} {log}"
