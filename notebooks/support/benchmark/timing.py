"""Wall-clock time and peak memory, and a record that outlasts a part that fails."""

import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import psutil
from joblib.externals.loky import ProcessPoolExecutor

from crowdgp.files import write_table

Figures = dict[str, float]
Result = TypeVar("Result")


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def watched(work: Callable[[], object], process: psutil.Process | None = None) -> Figures:
    """Seconds, and megabytes: at the peak, added since the start, and without mapped files."""
    watching, done = process or psutil.Process(), threading.Event()

    def memory() -> tuple[int, int]:
        held = watching.memory_info()
        return held.rss, held.rss - getattr(held, "shared", 0)

    def sample() -> None:
        while not done.wait(0.01):
            try:
                samples.append(memory())
            except psutil.NoSuchProcess:
                return

    samples, watcher = [memory()], threading.Thread(target=sample)
    watcher.start()
    try:
        elapsed = seconds(work)
    finally:
        done.set()
        watcher.join()
    peak, private = np.max(samples, axis=0) / 1e6
    added = peak - samples[0][0] / 1e6
    return {"seconds": elapsed, "peak_mb": peak, "added_mb": added, "private_mb": private}


def in_fresh_process(function: Callable[..., Result], *arguments: Any) -> Result:
    """So that its peak memory is its own."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@dataclass
class Record:
    """Writes both tables again after each part. With `keep_going`, a failure is only noted."""

    folder: str
    keep_going: bool = False
    runs: list[dict[str, Any]] = field(default_factory=list)
    figures: Figures = field(default_factory=dict)

    def measure(self, part: Callable[..., Figures], *arguments: Any) -> pd.Series:
        """Adds, and returns, the named figures of a part."""
        found = self._tried(part, *arguments) or {}
        self.figures |= found
        self._write()
        return pd.Series(found, dtype=float)

    def run(self, part: Callable[..., list[dict[str, Any]]], *arguments: Any) -> None:
        """Adds a part's rows to the runs."""
        self.runs += self._tried(part, *arguments) or []
        self._write()

    def _tried(self, part: Callable[..., Result], *arguments: Any) -> Result | None:
        try:
            return part(*arguments)
        except Exception as error:
            if not self.keep_going:
                raise
            traceback.print_exc()
            call = f"{part.__name__}({', '.join(map(repr, arguments))})"
            self.figures[f"FAILED with {type(error).__name__}: {call}"] = np.nan
            return None

    def _write(self) -> None:
        write_table(pd.DataFrame(self.runs), f"{self.folder}/benchmark-runs.csv")
        table = pd.DataFrame(self.figures.items(), columns=["measure", "value"])
        write_table(table, f"{self.folder}/benchmark-figures.csv")
