"""The cost of a fit without features: on classes, on scores and on comparisons."""

import os
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from crowdgp import (
    Annotations,
    Comparisons,
    CrowdGP,
    CrowdRanking,
    CrowdScores,
    Scores,
    next_reviews,
)
from crowdgp.datasets import (
    load_population,
    make_comparisons,
    make_scores,
    one_coin_confusions,
    simulate_votes,
)
from support.benchmark.timing import Figures, in_fresh_process, in_turns, seconds, watched


def simulated_crowd(n_items: int, n_classes: int, n_workers: int, each: int) -> Annotations:
    rng = np.random.default_rng(0)
    confusions = one_coin_confusions(rng.uniform(0.5, 0.95, n_workers), n_classes)
    return simulate_votes(rng.integers(n_classes, size=n_items), confusions, each, rng)


def vote_table(n_votes: int) -> pd.DataFrame:
    """Three classes, five votes for each item, and up to 2,000 simulated workers."""
    return simulated_crowd(n_votes // 5, 3, _n_workers(n_votes), 5).to_frame()


def fit_on_votes(n_votes: int, repeats: int) -> Figures:
    """Each fit starts from the same frame."""
    votes = vote_table(n_votes)
    works: dict[str, Callable[[], object]] = {"all": partial(_fit_votes, votes)}
    works["tenth"] = partial(_fit_votes, vote_table(n_votes // 10))
    works["reviewed"] = partial(_fit_votes, votes, _reviews(votes, n_reviews := n_votes // 500))
    if find_spec("crowdkit"):
        from crowdkit.aggregation import DawidSkene

        works["crowd-kit"] = lambda: DawidSkene(n_iter=100).fit(votes)
    times = in_turns(works, repeats)
    title = f"CrowdGP on {n_votes:,} votes"
    figures = {
        f"{title}: seconds": times["all"],
        f"{title}: time over a tenth of them": times["all"] / times["tenth"],
        f"{title}: time with {n_reviews:,} reviews over none": times["reviewed"] / times["all"],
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


def other_kinds(n_votes: int, repeats: int) -> Figures:
    """As many scores, and as many comparisons, as CrowdGP has votes. Each starts from a frame."""
    n_workers, n_ranked = _n_workers(n_votes), max(n_votes // 1000, 5)
    scores = make_scores(n_votes // 5, n_workers, 5, random_state=0)[1].to_frame()
    pairs = make_comparisons(n_ranked, n_workers, n_votes, random_state=0)[1].to_frame()
    works: dict[str, Callable[[], object]] = {
        f"CrowdScores on {n_votes:,} scores": partial(_fit_scores, scores),
        f"CrowdRanking on {n_votes:,} comparisons of {n_ranked:,} items": partial(_rank, pairs),
    }
    times = in_turns(works | {"votes": partial(_fit_votes, vote_table(n_votes))}, repeats)
    figures = {}
    for title in works:
        figures[f"{title}: seconds"] = times[title]
        figures[f"{title}: time over CrowdGP on as many votes"] = times[title] / times["votes"]
    return figures


def ranking_on(name: str, repeats: int) -> Figures:
    """crowd-kit takes no ties, so both go without them. It is so slow that it runs only once."""
    pairs = _real_comparisons(name) if find_spec("crowdkit") else None
    if pairs is None:
        return {}
    from crowdkit.aggregation import NoisyBradleyTerry

    pairs = pairs.query("label != 'tie' and left != right")
    winners = pairs["left"].where(pairs["label"] == "left", pairs["right"])
    theirs = seconds(partial(NoisyBradleyTerry().fit, pairs.assign(label=winners)))
    ours = seconds(partial(_rank, pairs), repeats)
    title = f"CrowdRanking on {name}'s {len(pairs):,} untied comparisons"
    return {
        f"{title}: seconds": ours,
        f"{title}: time over crowd-kit's NoisyBradleyTerry": ours / theirs,
    }


def _real_comparisons(name: str) -> pd.DataFrame | None:
    """Population has a loader. Any other set is read from the mirror of datasets, if there."""
    if name == "population":
        return load_population()[1].to_frame()
    path = Path(os.environ.get("CROWDGP_DATA", ""), "pairs", name, "votes.csv")
    return pd.read_csv(path) if path.exists() else None


def _fit_votes(votes: pd.DataFrame, review: pd.Series | None = None) -> None:
    CrowdGP(progress=False).fit(None, Annotations.from_frame(votes), review=review)


def _reviews(votes: pd.DataFrame, n: int) -> pd.Series:
    """Answers for the least sure items. Only the time matters, so each is the item's first vote."""
    y = Annotations.from_frame(votes)
    tasks = next_reviews(CrowdGP(progress=False).fit(None, y), y, n)["task"]
    return votes.groupby("task")["label"].first()[tasks]


def _fit_scores(scores: pd.DataFrame) -> None:
    CrowdScores().fit(None, Scores.from_frame(scores))


def _rank(pairs: pd.DataFrame) -> None:
    CrowdRanking().fit(None, Comparisons.from_frame(pairs))


def _n_workers(n_votes: int) -> int:
    return int(np.clip(n_votes // 50, 5, 2000))


def _cost_of_fit(n_items: int, n_classes: int, n_workers: int) -> Figures:
    y = simulated_crowd(n_items, n_classes, n_workers, 3)
    return watched(partial(CrowdGP(progress=False).fit, None, y))
