"""One of config.yaml's grids: which methods run on which datasets, at what sizes and how often."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from support.entries import Experiment, Method, Source, check_names, parse
from support.fingerprints import check_import_path
from support.machine import installed

CELL = ["method", "n", "frequencies"]
SECTIONS = ("grid", "uncut", "methods", "datasets", "experiments", "grids")


@dataclass(frozen=True)
class Plan:
    """The cells of one dataset."""

    sizes: list[int]
    method_sizes: dict[str, list[int]] = field(default_factory=dict)
    frequencies: dict[str, list[int]] = field(default_factory=dict)
    without: list[str] = field(default_factory=list)
    arguments: dict[str, Any] = field(default_factory=dict)  # added to the loader's


@dataclass(frozen=True)
class Cut:
    methods: list[str]
    runs: int
    dataset: str = ""
    n: int = 0
    frequencies: int = 0


@dataclass(frozen=True)
class Ranking:
    """The size of the leaderboard."""

    vote_sets: list[str]
    max_items: int
    max_test_items: int
    resamples: int
    without: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sizes:
    runs: int
    plan: dict[str, Any]
    leaderboard: dict[str, Any]
    plans: dict[str, dict[str, Any]] = field(default_factory=dict)
    cuts: list[dict[str, Any]] = field(default_factory=list)
    job_for_each_size: bool = False


class Grid:
    """The configuration as the chosen grid sees it, with every name checked."""

    def __init__(self, config: dict[str, Any]) -> None:
        check_names(config, SECTIONS, "setting")
        check_names([config["grid"]], config["grids"], "grid")
        self.name = config["grid"]
        self.sizes = sizes = parse(Sizes, self.name, config["grids"][self.name])
        self.methods = {name: parse(Method, name, it) for name, it in config["methods"].items()}
        self.sources = {name: parse(Source, name, it) for name, it in config["datasets"].items()}
        self.ranking = parse(Ranking, "leaderboard", sizes.leaderboard)
        self.cuts = [] if _is_on(config["uncut"]) else [parse(Cut, "cuts", c) for c in sizes.cuts]
        self.plans = {
            name: parse(Plan, name, sizes.plan | sizes.plans.get(name, {}))
            for name, source in self.sources.items()
            if source.features
        }
        self.experiments = dict(self._experiments(config["experiments"], list(config["grids"])))
        self._check_names()

    @property
    def datasets(self) -> list[str]:
        """Those that have cells."""
        return [name for name in self.plans if "grid" in self.sources[name].runs_in]

    def cells(self, dataset: str) -> pd.DataFrame:
        """A row for each cell, with the runs that the cuts leave it and the runs it would have."""
        rows = [
            (*cell, self._runs(dataset, *cell), self.sizes.runs) for cell in self._cells(dataset)
        ]
        return pd.DataFrame(rows, columns=[*CELL, "runs", "uncut_runs"])

    def jobs(self, dataset: str) -> dict[str, tuple[str, list[list[int]]]]:
        """By the job's name: its method, and the [N, D_f, runs] of its cells."""
        jobs: dict[str, tuple[str, list[list[int]]]] = {}
        for method, n, frequencies in self._cells(dataset):
            if runs := self._runs(dataset, method, n, frequencies):
                name = slug(method) + f"_{n}" * self.sizes.job_for_each_size
                jobs.setdefault(name, (method, []))[1].append([n, frequencies, runs])
        return jobs

    def check(self, dataset: str, results: pd.DataFrame) -> None:
        """Compare what ran with what was asked."""
        asked = self.cells(dataset).query("runs > 0").set_index(CELL)["runs"]
        difference = asked.sub(results.groupby(CELL).size(), fill_value=0)
        if difference.any():
            raise ValueError(
                f"{dataset}: runs missing (+) or extra (-):\n{difference[difference != 0]}"
            )

    def loading(self, dataset: str) -> dict[str, Any]:
        """The call that makes a dataset."""
        source, plan = self.sources[dataset], self.plans.get(dataset)
        return {
            "loader": source.loader,
            "arguments": source.arguments | (plan.arguments if plan else {}),
        }

    def ranked_methods(self) -> list[str]:
        return [name for name in self._methods("leaderboard") if self.ranked_datasets(name)]

    def ranked_datasets(self, method: str) -> list[str]:
        """The leaderboard's datasets that a method can take. Vote sets have no features."""
        if method in self.ranking.without:
            return []
        takes_votes_alone = self.methods[method].features != "required"
        own = [
            name
            for name, source in self.sources.items()
            if "leaderboard" in source.runs_in
            and name not in [*self.ranking.without, *self.methods[method].without]
            and (source.features or takes_votes_alone)
        ]
        return own + self.ranking.vote_sets * takes_votes_alone

    def _methods(self, study: str) -> list[str]:
        return [
            name
            for name, method in self.methods.items()
            if study in method.runs_in and (not method.needs or installed((method.needs,)))
        ]

    def _cells(self, dataset: str) -> Iterator[tuple[str, int, int]]:
        plan = self.plans[dataset]
        for method in self._methods("grid"):
            entry = self.methods[method]
            left_out = method in plan.without or dataset in entry.without
            if not left_out and entry.features != "ignored":
                for n in plan.method_sizes.get(method, plan.sizes):
                    for frequencies in plan.frequencies.get(method, [0]):
                        yield method, n, frequencies

    def _runs(self, dataset: str, method: str, n: int, frequencies: int) -> int:
        limits = [
            cut.runs
            for cut in self.cuts
            if method in cut.methods
            and cut.dataset in ("", dataset)
            and n >= cut.n
            and frequencies >= cut.frequencies
        ]
        return min([self.sizes.runs, *limits])

    def _experiments(
        self, entries: dict[str, dict[str, Any] | None], grids: list[str]
    ) -> Iterator[tuple[str, Experiment]]:
        for name, given in entries.items():
            entry: dict[str, Any] = {"notebook": name, "parameters": {}} | (given or {})
            by_grid = {grid: entry.pop(grid, {}) for grid in grids}
            entry["parameters"] = entry["parameters"] | by_grid[self.name]
            experiment = parse(Experiment, name, entry)
            check_names(experiment.grids, grids, "grid")
            if self.name in (experiment.grids or grids):
                yield name, experiment

    def _check_names(self) -> None:
        for method in self.methods.values():
            check_names(method.without, self.sources, "dataset")
            if not method.needs or installed((method.needs,)):
                check_import_path(method.estimator)
        for name, source in self.sources.items():
            check_import_path(source.loader)
            if name != slug(name):
                raise ValueError(f"A dataset's name goes into file names: write {slug(name)!r}.")
        if len({slug(name).lower() for name in self.methods}) < len(self.methods):
            raise ValueError("Two methods' names differ only in case or punctuation.")
        if taken := set(self.sources) & set(self.ranking.vote_sets):
            raise ValueError(f"{taken.pop()!r} is already the name of a vote set.")
        check_names(self.sizes.plans, self.plans, "dataset")
        check_names(self.ranking.without, [*self.methods, *self.sources], "method or dataset")
        for plan in self.plans.values():
            for names in (plan.without, plan.method_sizes, plan.frequencies):
                check_names(names, self.methods, "method")
        for cut in self.cuts:
            check_names(cut.methods, self.methods, "method")
            check_names(filter(None, [cut.dataset]), self.plans, "dataset")


def slug(name: str) -> str:
    """A name that is safe in a path."""
    return re.sub(r"\W+", "-", name)


def _is_on(switch: bool | str) -> bool:
    """`--config name=true` can arrive as text."""
    if str(switch).lower() not in ("true", "false"):
        raise ValueError(f"Expected true or false, not {switch!r}.")
    return str(switch).lower() == "true"
