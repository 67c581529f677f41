"""Public sets of answers with truth and no features. docs/datasets.md credits their makers."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdgp.datasets.dataset import Dataset
from crowdgp.datasets.download import fetch
from crowdgp.datasets.real import renumbered
from crowdgp.votes import Annotations, Comparisons, Questions, Scores, positions

_CROWD_SETS = (
    *("adult", "bluebird", "cf", "cf_amt", "dog", "face", "product", "rte", "sentiment"),
    *("sp_amt", "trec", "web", "zencrowd", "zencrowd_in", "zencrowd_us"),
)
_CEKA_SETS = ("duchenne", "duck", "income94", "leaves6", "leaves16")
_RATED_BY_JUDGES = ("10k_prompts", "cebab_stars", "summeval_coherence", "summeval_consistency")
JUDGE_SETS = ("cebab_aspects", "framing", "lgbteen", "wax", *_RATED_BY_JUDGES)
VOTE_SETS = (*_CROWD_SETS, *_CEKA_SETS, *JUDGE_SETS)
# Sets that share items or workers are one family, and are held out together.
_STEMS = "zencrowd", "cf", "leaves", "cebab", "summeval"
FAMILIES = {name: next(filter(name.startswith, _STEMS), name) for name in VOTE_SETS}


def load_votes(name: str) -> Dataset:
    """Votes by a crowd of people, or by six language models, with the truth of some items or all.

    Parameters
    ----------
    name : str
        One of `VOTE_SETS`. Those in `JUDGE_SETS` are the language models'.

    Returns
    -------
    Dataset
        Without features. Ratings have `y.ordered`, and SummEval has the system in `y.groups`.

    Examples
    --------
    >>> load_votes("rte").y  # doctest: +SKIP
    Annotations(8,000 votes; 800 items, 164 workers, 2 classes)
    """
    if name not in VOTE_SETS:
        raise ValueError(f"There is no vote set {name!r}. Choose from {', '.join(VOTE_SETS)}.")
    read = judged_votes if name in JUDGE_SETS else _ceka if name in _CEKA_SETS else _crowd
    votes, truth = read(name)
    y = Annotations.from_frame(votes)
    groups = pd.Series(y.tasks.str.split("__").str[1]) if FAMILIES[name] == "summeval" else None
    codes = positions(truth.reindex(y.tasks), y.classes)
    ordered = name == "web" or name in _RATED_BY_JUDGES
    return Dataset(None, replace(renumbered(y), groups=groups, ordered=ordered), codes)


def load_framing() -> tuple[None, Questions, pd.DataFrame]:
    """Six language models' answers to 22 yes-or-no questions about each of 116 news articles.

    The truth is the answer of more than half of the people asked, and is missing at a tie.
    """
    votes, truth = judged_votes("framing")
    votes[["task", "question"]] = votes["task"].str.rsplit("__", n=1, expand=True)
    truth.index = truth.index.str.rsplit("__", n=1, expand=True).rename(["task", "question"])
    return None, Questions.from_frame(votes, tags=True), truth.unstack()


def load_summeval() -> tuple[None, Scores, pd.Series]:
    """Six language models' scores, from 1 to 5, for the coherence of 1,600 summaries.

    The truth is the mean of three experts' scores.
    """
    models, experts = (read_judgements("summeval", who) for who in ("llm", "human"))
    y = Scores.from_frame(models[models["task"].str.endswith("__coherence")])
    return None, y, experts.groupby("task")["label"].mean()[y.tasks].rename("score")


def load_population() -> tuple[None, Comparisons, pd.Series]:
    """Crowd workers' verdicts on which of two countries has more people, for 15 countries.

    A country's id is its true rank, and the truth is minus that. The file holds only winners and
    losers, so the sides are drawn at random, and can show no side bias.
    """
    names = ["worker", "label", "loser"]
    table = pd.read_csv(fetch("population/all_pair.txt"), sep=" ", names=names).astype(int)
    sides = np.random.default_rng(0).permuted(table[["label", "loser"]].to_numpy(), axis=1)
    y = Comparisons.from_frame(table.assign(left=sides[:, 0], right=sides[:, 1]))
    return None, y, -y.items.to_series(name="score")


def read_judgements(folder: str, who: str) -> pd.DataFrame:
    """The long table of one judge set's answers, by the models ("llm") or the people ("human")."""
    answers = json.loads(fetch(f"judges/{folder}/{who}_annotations.json").read_bytes())
    wide = pd.DataFrame(answers).rename_axis("task")
    long = wide.melt(var_name="worker", value_name="label", ignore_index=False)
    return long.dropna().reset_index()


def _crowd(name: str) -> tuple[pd.DataFrame, pd.Series]:
    votes = pd.read_csv(fetch(f"votes/{name}/label.csv")).rename(columns={"item": "task"})
    truth = pd.read_csv(fetch(f"votes/{name}/truth.csv")).drop_duplicates("item")
    return votes, truth.set_index("item")["truth"]


def _ceka(name: str) -> tuple[pd.DataFrame, pd.Series]:
    votes = pd.read_table(fetch(f"ceka/{name}.response.txt"), names=["worker", "task", "label"])
    truth = pd.read_table(fetch(f"ceka/{name}.gold.txt"), names=["task", "truth"], index_col=0)
    return votes, truth["truth"]


def judged_votes(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The truth is the median or the outright majority of two people or more."""
    folder, _, aspect = name.partition("_") if FAMILIES[name] == "summeval" else (name, "", "")
    models, people = (read_judgements(folder, who) for who in ("llm", "human"))
    answers = people[people["task"].duplicated(keep=False)].groupby("task")["label"]
    if name in _RATED_BY_JUDGES:
        truth = answers.median()  # one between two ratings matches no class, so is no truth
    else:
        shares = answers.value_counts(normalize=True)
        truth = shares[shares > 0.5].reset_index("label")["label"]
    return models[models["task"].str.endswith(aspect)], truth
