"""One public set each of questions, scores and comparisons. docs/datasets.md has the credits.

Like the simulators, each loader returns `X, y, truth`. None of these sets has features.
"""

import numpy as np
import pandas as pd

from crowdgp.datasets.download import fetch
from crowdgp.datasets.vote_sets import judged_votes, read_judgements
from crowdgp.votes.comparisons import Comparisons
from crowdgp.votes.questions import Questions
from crowdgp.votes.scores import Scores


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
