"""The cost of a fit on votes alone, in Python and as a whole command."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from crowdgp import Annotations, CrowdGP
from crowdgp.datasets import one_coin_confusions, simulate_votes
from support.benchmark.timing import Figures, in_fresh_process, seconds, watched

PANDAS_VOTE = """
import sys, pandas as pd
counts = pd.read_csv(sys.argv[1]).groupby(["task", "label"]).size().unstack(fill_value=0)
counts.idxmax(axis=1).to_csv(sys.argv[2])
"""


def simulated_crowd(n_items: int, n_classes: int, n_workers: int, each: int) -> Annotations:
    rng = np.random.default_rng(0)
    confusions = one_coin_confusions(rng.uniform(0.5, 0.95, n_workers), n_classes)
    return simulate_votes(rng.integers(n_classes, size=n_items), confusions, each, rng)


def vote_table(n_votes: int) -> pd.DataFrame:
    """Three classes, five votes for each item, and up to 2,000 simulated workers."""
    return simulated_crowd(n_votes // 5, 3, int(np.clip(n_votes // 50, 5, 2000)), 5).to_frame()


def fit_on_votes(n_votes: int, repeats: int) -> Figures:
    """Each fit starts from the same frame."""

    def ours(votes: pd.DataFrame) -> None:
        CrowdGP(progress=False).fit(None, Annotations.from_frame(votes))

    votes = vote_table(n_votes)
    works: dict[str, Callable[[], object]] = {"all": partial(ours, votes)}
    works["tenth"] = partial(ours, vote_table(n_votes // 10))
    if find_spec("crowdkit"):
        from crowdkit.aggregation import DawidSkene

        works["crowd-kit"] = lambda: DawidSkene(n_iter=100).fit(votes)
    times, title = _in_turns(works, repeats), f"CrowdGP on {n_votes:,} votes"
    figures = {
        f"{title}: seconds": times["all"],
        f"{title}: time over a tenth of them": times["all"] / times["tenth"],
    }
    if "crowd-kit" in times:
        figures[f"{title}: time over crowd-kit's Dawid-Skene"] = times["all"] / times["crowd-kit"]
    return figures


def many_classes(n_items: int, n_classes: int, n_workers: int) -> Figures:
    """Against a tenth of the workers, with three votes for each item."""
    many, few = (
        in_fresh_process(_cost_of_fit, n_items, n_classes, count)
        for count in (n_workers, n_workers // 10)
    )
    title = f"CrowdGP on {n_items:,} items, {n_classes} classes, {n_workers:,} workers"
    return {
        f"{title}: seconds": many["seconds"],
        f"{title}: peak MB": many["peak_mb"],
        f"{title}: time over a tenth of the workers": many["seconds"] / few["seconds"],
        f"{title}: memory over a tenth of the workers": many["peak_mb"] / few["peak_mb"],
    }


def command_line(n_votes: int, repeats: int) -> Figures:
    """Whole processes, from starting Python to the last file written."""
    with tempfile.TemporaryDirectory() as folder:
        votes = Path(folder, "votes.csv")
        named = vote_table(n_votes).astype(str).radd(["item-", "worker-", "class-"])
        named.to_csv(votes, index=False)
        commands = {
            "fit": ["-m", "crowdgp", "fit", str(votes), "--out", folder],
            "vote": ["-c", PANDAS_VOTE, str(votes), f"{folder}/majority.csv"],
            "help": ["-m", "crowdgp", "--help"],
            "import": ["-c", "import pandas"],
        }
        peak = run_python(commands["fit"])["peak_mb"]
        works = {name: partial(run_python, command) for name, command in commands.items()}
        times, title = _in_turns(works, repeats), f"crowdgp fit, {n_votes:,} votes"
    return {
        f"{title}: seconds": times["fit"],
        f"{title}: peak MB": peak,
        f"{title}: time over a majority vote in pandas": times["fit"] / times["vote"],
        "crowdgp --help: time over importing pandas": times["help"] / times["import"],
    }


def _in_turns(works: Mapping[str, Callable[[], object]], repeats: int) -> Figures:
    """Median seconds. Taking turns shares out any drift in the machine's speed."""
    rounds = [{name: seconds(work) for name, work in works.items()} for _ in range(repeats)]
    return pd.DataFrame(rounds).median().to_dict()


def _cost_of_fit(n_items: int, n_classes: int, n_workers: int) -> Figures:
    y = simulated_crowd(n_items, n_classes, n_workers, 3)
    return watched(partial(CrowdGP(progress=False).fit, None, y))


def run_python(arguments: list[str]) -> Figures:
    child = psutil.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output: list[bytes] = []
    cost = watched(lambda: output.append(child.communicate()[0]), child)
    if child.returncode:
        raise RuntimeError(output[0].decode())
    return cost
