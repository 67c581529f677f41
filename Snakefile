"""Every experiment is a notebook. config.yaml lists them, with the methods and the datasets.

    snakemake -c2                              the lessons, cubes and other offline studies
    snakemake -c2 all                          adds the public datasets and the benchmarks
    snakemake -c2 leaderboard                  one experiment; snakemake --list shows them all
    snakemake -c2 all --config grid=paper      recomputes results/paper/
    snakemake -c2 redraw --config grid=paper   redraws its figures from the committed tables
"""

import sys
import time
from functools import cache, partial
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(workflow.basedir, "notebooks")))

from support.entries import Experiment, check_names
from support.fingerprints import fingerprint
from support.grid import Grid, slug
from support.leaderboard import differences
from support.machine import PEERS, describe_machine, installed
from support.notebooks import announcement, arguments, code_cells, declared, digest, notebook
from support.notebooks import prepare_papermill, question
from support.outputs import write_table


configfile: "config.yaml"


GRID = Grid(config)
OUT = Path("results", GRID.name)
WORK = OUT / "work"  # never committed, so a fresh clone recomputes whatever it asks for
PAPERMILL = prepare_papermill()


def command_line(make):
    """The params `arguments` and `settings`. Snakemake compares only the second, a digest of the
    first, since it passes over a function of the output."""
    return {"arguments": lambda w, output: make(w), "settings": lambda w: digest("settings", make(w))}


def stamp(name):
    """Stands for a job whose own outputs may be committed, and so exist without its having run."""
    return WORK / f"done/{name}"


def code(name, calls=(), files=()):
    return digest("code", fingerprint(code_cells(notebook(name)), calls, files))


# Experiments: config.yaml's, a figure for each dataset, and the pages that gather them all.

EXPERIMENTS = GRID.experiments | {
    f"curves-{name}": Experiment(
        "curves",
        {"dataset": name},
        reads=[f"runs-{name}.csv"],
        figures={f"curves-{name}.png": f"Test AUC and training time of every method on {name}."},
    )
    for name in GRID.datasets
}
MAKERS = {file: name for name, it in EXPERIMENTS.items() for file in [*it.writes, *it.figures]}
MAKERS |= {f"runs-{name}.csv": f"runs-{name}" for name in GRID.datasets}
MAKERS |= {f"cells-{name}.csv": "cells" for name in GRID.datasets}
MAKERS |= {"leaderboard.csv": "leaderboard-runs", "versions.csv": "versions"}
INDEX = {
    name: {"question": question(notebook(it.notebook)), "files": list(it.writes), "figures": it.figures}
    for name, it in EXPERIMENTS.items()
}
EXPERIMENTS["claims"] = Experiment(
    "claims", {"index": INDEX}, reads=list(MAKERS), writes=["README.md", "fourier.md", "experiments.md"]
)
for name, experiment in EXPERIMENTS.items():
    check_names(experiment.reads, MAKERS, f"file for {name} to read called")


def is_default(name):
    """Whether a job and all that it reads belong to the default target."""
    if name in EXPERIMENTS:
        return EXPERIMENTS[name].default and all(is_default(MAKERS[file]) for file in EXPERIMENTS[name].reads)
    return name in ["cells", *(f"runs-{dataset}" for dataset in GRID.datasets if GRID.sources[dataset].default)]


def can_redraw(name):
    it = EXPERIMENTS.get(name)
    return it is not None and bool(it.reads or "redraw" in declared(notebook(it.notebook)))


def experiment_arguments(name, wildcards, redraw=False):
    it = EXPERIMENTS[name]
    offered = {"out": OUT, "tables": OUT, "redraw": redraw}
    offered |= {"table": OUT / file for file in it.writes[:1]}
    taken = {key: offered[key] for key in sorted(declared(notebook(it.notebook)) & set(offered))}
    return arguments(notebook(it.notebook), taken | it.parameters)


def experiment_code(name, wildcards):
    return code(EXPERIMENTS[name].notebook, EXPERIMENTS[name].parameters if name != "claims" else ())


def experiment_message(name):
    it = EXPERIMENTS[name]
    text = announcement(notebook(it.notebook), it.parameters if name != "claims" else {})
    return text.replace("{", "{{").replace("}", "}}")  # Snakemake formats it


def experiment_threads(name, wildcards):
    """A timed job takes every core of a machine that it shares, so that it runs alone."""
    cores = EXPERIMENTS[name].timed_cores
    shared = workflow.local_exec and not workflow.remote_exec
    return workflow.cores if cores and shared else max(cores, 1)


def figure_outputs(figures):
    for file, caption in figures.items():
        stem = Path(file).stem
        labels = {"figure": stem, "shows": caption}
        yield report(OUT / file, caption="notebooks/caption.rst", category=stem.split("-")[0], labels=labels)
        yield OUT / f"{stem}.pdf"


wildcard_constraints:
    dataset="|".join(GRID.plans),
    job=r"[\w-]+",


localrules:
    default,
    all,
    redraw,
    plan_cells,
    collect_runs,
    collect_leaderboard,
    versions,


rule default:
    """Everything that is quick and needs no download."""
    input:
        [stamp(name) for name in EXPERIMENTS if is_default(name)],


rule all:
    """Every experiment, and the pages of results."""
    input:
        [stamp(name) for name in EXPERIMENTS],


rule redraw:
    """The figures and pages, from the tables that are there."""
    input:
        lambda w: [WORK / f"redrawn/{name}" for name in EXPERIMENTS if can_redraw(name)],


for name, experiment in EXPERIMENTS.items():

    rule:
        name:
            name.replace("-", "_")
        input:
            [OUT / file for file in experiment.reads],
            sorted({stamp(MAKERS[file]) for file in experiment.reads}),
        output:
            touch(stamp(name)),
            [OUT / file for file in experiment.writes],
            list(figure_outputs(experiment.figures)),
        log:
            (OUT if experiment.is_kept else WORK) / f"notebooks/{name}.ipynb",
        params:
            **command_line(partial(experiment_arguments, name)),
            captions=digest("captions", experiment.figures),
            code=partial(experiment_code, name),
            peers=installed(PEERS) if experiment.timed_cores else None,
        threads: partial(experiment_threads, name)
        resources:
            mem_mb=experiment.mem_mb,
            runtime=experiment.minutes,
        message:
            experiment_message(name)
        shell:
            "{PAPERMILL} {params.arguments} {log}"


def redrawn_first(wildcards):
    makers = sorted({MAKERS[file] for file in EXPERIMENTS[wildcards.job].reads})
    plans = [stamp("cells")] * ("cells" in makers)
    return plans + [WORK / f"redrawn/{name}" for name in makers if can_redraw(name)]


rule redraw_one:
    """Declares no table of runs as an input, or Snakemake would set out to recompute it."""
    input:
        redrawn_first,
    output:
        temp(touch(WORK / "redrawn/{job}")),
    log:
        OUT / "notebooks/{job}.ipynb",
    params:
        **command_line(lambda w: experiment_arguments(w.job, w, redraw=True)),
        asked_at=time.time(),  # so that a stamp left by an earlier run never counts
    resources:
        mem_mb=2000,
        runtime=10,
    shell:
        "{PAPERMILL} {params.arguments} {log}"


# The grid: every method on every dataset with features.


def prepared(dataset):
    return WORK / f"data/{dataset}.pickle"


def data_files(*datasets):
    patterns = [pattern for name in datasets for pattern in GRID.sources[name].files]
    return [path for pattern in patterns for path in Path("notebooks").resolve().glob(pattern) if path.is_file()]


def building(name):
    method = GRID.methods[name]
    return {"estimator": method.estimator, "arguments": method.arguments}


def method_code(source, name, calls=(), files=()):
    return code(source, [building(name), calls], files), installed(filter(None, [GRID.methods[name].needs]))


def prepare_arguments(wildcards):
    parameters = {"source": GRID.loading(wildcards.dataset), "data": prepared(wildcards.dataset)}
    return arguments(notebook("data-prepare"), parameters)


rule prepare:
    output:
        prepared("{dataset}"),
    log:
        WORK / "notebooks/data-prepare-{dataset}.ipynb",
    params:
        **command_line(prepare_arguments),
        code=lambda w: code("data-prepare", GRID.loading(w.dataset), data_files(w.dataset)),
    resources:
        mem_mb=3000,
        runtime=30,
    shell:
        "{PAPERMILL} {params.arguments} {log}"


jobs = cache(GRID.jobs)


def gp_run_arguments(wildcards):
    name, cells = jobs(wildcards.dataset)[wildcards.job]
    files = {"data": prepared(wildcards.dataset), "table": WORK / f"runs/{wildcards.dataset}/{wildcards.job}.csv"}
    return arguments(notebook("gp-run"), {"name": name, "method": building(name), "cells": cells} | files)


def gp_run_memory(wildcards):
    """An exact Gaussian process holds five N x N matrices."""
    name, cells = jobs(wildcards.dataset)[wildcards.job]
    return 4000 + max(cells)[0] ** 2 // 25_000 * (name in ("VGPCR", "GP-MV"))


rule gp_run:
    input:
        prepared("{dataset}"),
    output:
        WORK / "runs/{dataset}/{job}.csv",
    log:
        WORK / "notebooks/gp-run-{dataset}-{job}.ipynb",
    params:
        **command_line(gp_run_arguments),
        code=lambda w: method_code("gp-run", jobs(w.dataset)[w.job][0]),
    resources:
        mem_mb=gp_run_memory,
        runtime=120 if GRID.cuts else 600,
    shell:
        "{PAPERMILL} {params.arguments} {log}"


rule plan_cells:
    output:
        touch(stamp("cells")),
        [OUT / f"cells-{name}.csv" for name in GRID.datasets],
    params:
        cells=lambda w: digest("cells", [GRID.cells(name).to_csv() for name in GRID.datasets]),
    run:
        for name in GRID.datasets:
            write_table(GRID.cells(name), OUT / f"cells-{name}.csv")


rule collect_runs:
    input:
        lambda w: [WORK / f"runs/{w.dataset}/{job}.csv" for job in jobs(w.dataset)],
    output:
        OUT / "runs-{dataset}.csv",
        touch(stamp("runs-{dataset}")),
    run:
        results = pd.concat(map(pd.read_csv, input))
        GRID.check(wildcards.dataset, results)
        write_table(results, output[0])


rule versions:
    input:
        [stamp(f"runs-{name}") for name in GRID.datasets],
    output:
        OUT / "versions.csv",
        touch(stamp("versions")),
    run:
        write_table(describe_machine(), output[0])


# The leaderboard: a job for each method, over all the datasets that it can take.

RANKED = {slug(name): name for name in GRID.ranked_methods()}


def ranked_sources(wildcards):
    """For each dataset, its prepared file or, if it has only votes, the call that loads it."""
    vote_set = lambda name: {"loader": "crowdgp.datasets.load_votes", "arguments": {"name": name}}
    return {
        name: prepared(name) if name in GRID.plans else GRID.loading(name) if name in GRID.sources else vote_set(name)
        for name in GRID.ranked_datasets(RANKED[wildcards.job])
    }


def leaderboard_run_arguments(wildcards):
    name, ranking = RANKED[wildcards.job], GRID.ranking
    parameters = {
        "name": name,
        "method": building(name),
        "uses_features": GRID.methods[name].features != "ignored",
        "datasets": ranked_sources(wildcards),
        "max_items": ranking.max_items,
        "max_test_items": ranking.max_test_items,
        "resamples": ranking.resamples,
        "table": WORK / f"leaderboard/{wildcards.job}.csv",
    }
    return arguments(notebook("leaderboard-run"), parameters)


def leaderboard_run_code(wildcards):
    sources = ranked_sources(wildcards)
    files = data_files(*(name for name in sources if name in GRID.sources and name not in GRID.plans))
    return method_code("leaderboard-run", RANKED[wildcards.job], sources, files)


rule leaderboard_run:
    input:
        lambda w: [source for source in ranked_sources(w).values() if isinstance(source, Path)],
    output:
        WORK / "leaderboard/{job}.csv",
    log:
        WORK / "notebooks/leaderboard-run-{job}.ipynb",
    params:
        **command_line(leaderboard_run_arguments),
        code=leaderboard_run_code,
    resources:
        mem_mb=4000,
        runtime=60,
    shell:
        "{PAPERMILL} {params.arguments} {log}"


rule collect_leaderboard:
    input:
        [WORK / f"leaderboard/{job}.csv" for job in RANKED],
    output:
        OUT / "leaderboard.csv",
        touch(stamp("leaderboard-runs")),
    params:
        code=digest("code", fingerprint(["from support.leaderboard import differences"])),
    run:
        write_table(differences(pd.concat(map(pd.read_csv, input))), output[0])
