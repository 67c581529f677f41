"""The cost of a ranking, beside evalica's Bradley-Terry, which has no judges or intervals."""

from functools import partial
from importlib.util import find_spec

import pandas as pd

from crowdgp import Comparisons, CrowdRanking
from crowdgp.datasets import make_comparisons
from support.benchmark.timing import Figures, in_turns


def against_evalica(n: int, n_judges: int, repeats: int) -> Figures:
    """Both start from named items in a frame. evalica is also timed on lists, which it reads
    faster; the time to make them is not counted."""
    if not find_spec("evalica"):
        return {}
    from evalica import Winner, bradley_terry

    n_items = max(n // 1000, 5)
    table = make_comparisons(n_items, n_judges, n, n_judges // 10, random_state=0)[1].to_frame()
    table = table.astype(str)
    winners = table["label"].map({"left": Winner.X, "right": Winner.Y, "tie": Winner.Draw})
    columns = table["left"], table["right"], winners
    works = {
        "ours": partial(_rank, table),
        "columns": partial(bradley_terry, *columns),
        "lists": partial(bradley_terry, *(column.tolist() for column in columns)),
    }
    times = in_turns(works, repeats)
    title = f"CrowdRanking on {n:,} comparisons of {n_items:,} items by {n_judges:,} judges"
    return {
        f"{title}: seconds": times["ours"],
        f"{title}: time over evalica's Bradley-Terry": times["ours"] / times["columns"],
        f"{title}: time over evalica's, given lists": times["ours"] / times["lists"],
    }


def _rank(table: pd.DataFrame) -> None:
    CrowdRanking().fit(None, Comparisons.from_frame(table))
