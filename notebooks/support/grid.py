"""The grids of config.yaml: which cells are run, and how often."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

CELL = ["method", "n", "frequencies"]


@dataclass(frozen=True)
class Grid:
    settings: dict[str, Any]
    uncut: bool

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Grid":
        unknown = sorted(set(config) - {"grid", "uncut", "grids"})
        if unknown:
            raise ValueError(f"Unknown setting {unknown[0]!r}; there are grid and uncut.")
        if config["grid"] not in config["grids"]:
            raise ValueError(f"grid is {config['grid']!r}; choose from {list(config['grids'])}.")
        return cls(config["grids"][config["grid"]], _is_on(config["uncut"]))

    def cells(self, dataset: str) -> pd.DataFrame:
        """A row for each cell, with the runs that the cuts leave it and the runs it would have."""
        rows = [
            (*cell, self._runs(dataset, *cell), self.settings["runs"])
            for cell in self._cells(dataset)
        ]
        return pd.DataFrame(rows, columns=[*CELL, "runs", "uncut_runs"])

    def jobs(self, dataset: str) -> dict[tuple[str, int], list[list[int]]]:
        """For each method and N, the [D_f, runs] pairs of one notebook."""
        groups = self.cells(dataset).query("runs > 0").groupby(["method", "n"], sort=False)
        return {job: cells[["frequencies", "runs"]].to_numpy().tolist() for job, cells in groups}

    def check(self, dataset: str, results: pd.DataFrame) -> None:
        """A misspelt papermill parameter only warns, so compare what ran with what was asked."""
        asked = self.cells(dataset).query("runs > 0").set_index(CELL)["runs"]
        difference = asked.sub(results.groupby(CELL).size(), fill_value=0)
        if difference.any():
            raise ValueError(
                f"{dataset}: runs missing (+) or extra (-):\n{difference[difference != 0]}"
            )

    def _cells(self, dataset: str) -> Iterator[tuple[str, int, int]]:
        plan = self.settings["datasets"][dataset]
        for method in plan["methods"]:
            for n in plan.get("method_sizes", {}).get(method, plan["sizes"]):
                for frequencies in plan["frequencies"].get(method, [0]):
                    yield method, n, frequencies

    def _runs(self, dataset: str, method: str, n: int, frequencies: int) -> int:
        limits = [
            cut["runs"]
            for cut in ([] if self.uncut else self.settings["cuts"])
            if method in cut["methods"]
            and dataset == cut.get("dataset", dataset)
            and n >= cut.get("n", 0)
            and frequencies >= cut.get("frequencies", 0)
        ]
        return min([self.settings["runs"], *limits])


def _is_on(switch: Any) -> bool:
    """`--config name=true` can arrive as text."""
    if str(switch).lower() not in ("true", "false"):
        raise ValueError(f"Expected true or false, not {switch!r}.")
    return str(switch).lower() == "true"
