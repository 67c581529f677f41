"""The findings on one question whose answers are numbers."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.project.findings import shared
from crowdgp.project.findings.fit import Fit, Question
from crowdgp.project.findings.next_step import next_step
from crowdgp.project.project import MODELS_OWN
from crowdgp.project.report import Section, chart, round_numbers
from crowdgp.project.wording import counted, percent, with_interval
from crowdgp.votes.scores import Scores

FILES = ("scores.csv", "mean-ratings.csv", "differences.csv", "annotators.csv", "audit.csv")
BINS = 10


def sections(fit: Fit) -> list[Section]:
    (question,) = fit.questions
    workers = fit.model.annotators_
    biases = workers["bias"].map(lambda bias: f"; bias {question.style(bias)}")
    return [
        _scores_section(question),
        _mean_section(question),
        *shared.groups_section(question),
        shared.agreement_section(question),
        shared.workers_section(workers, "noise", biases, style=question.style),
        next_step(fit),
    ]


def predictions(model: Any, X: Any) -> pd.DataFrame:
    return pd.DataFrame({"score": model.predict(X)})


def item_table(question: Question) -> pd.DataFrame:
    """A row for each item. One about which nothing is known has no score."""
    table = question.model.scores_.reset_index(drop=True).rename(columns={"n_labels": "n_votes"})
    is_gold = question.has_answer(question.votes.gold)
    table["known"] = is_gold | question.has_answer(question.audit)
    if question.fit.project.features is None:
        table.loc[(table["n_votes"] == 0) & ~table["known"], ["score", "low", "high"]] = np.nan
    table[f"{MODELS_OWN}score"] = table["score"].mask(is_gold)
    return table


def _audit_errors(question: Question) -> pd.DataFrame:
    """The root mean squared errors on the audit, each without the item's own answer."""
    votes = question.votes
    means = pd.Series(Scores(votes).values).groupby(votes.task_codes).mean()
    guesses = {
        "CrowdScores": question.model.results().held_out_scores,
        "The workers' plain mean": means.set_axis(votes.tasks[means.index]),
    }
    errors = [np.sqrt(((guess - question.audit) ** 2).mean()) for guess in guesses.values()]
    return pd.DataFrame({"method": list(guesses), "error": errors})


def _scores_section(question: Question) -> Section:
    table, style, exhibits = item_table(question), question.style, []
    inferred = table[~table["known"]].dropna(subset="score")
    margins = (inferred["high"] - inferred["low"]) / 2
    sentence = f"A typical item's interval is ±{style(margins.median())}.{shared.NOT_MEASURED}"
    if len(question.audit):
        errors = _audit_errors(question)
        ours, plain = errors["error"].map(style)
        sentence = (
            f"A score is typically off by {ours}, measured on an audit of "
            f"{counted(len(question.audit), 'answer')}. The workers' plain mean is off by {plain}."
        )
        exhibits.append(chart("errors", errors, "method", "error", style, [0]))
    widest = inferred.loc[margins.nlargest(shared.LISTED_ITEMS).index]
    verdicts = [with_interval(row.score, row, style) for row in widest.itertuples()]
    exhibits.append(shared.item_list("widest", question, pd.Series(verdicts, widest.index)))
    sentence += shared.gold_measures_nothing([question])
    return Section("Scores", sentence, {"scores.csv": question.fit.by_item(table)}, exhibits)


def _mean_section(question: Question) -> Section:
    mean = with_interval(question.figure.value, question.figure, question.style)
    scores = question.model.scores_.query("n_labels > 0")["score"].to_numpy()
    edges = round_numbers(scores, BINS)
    counts, _ = np.histogram(scores.clip(edges[0], edges[-1]), edges)
    ranges = [f"{low:g} to {high:g}" for low, high in pairwise(edges)]
    spread = pd.DataFrame({"range": ranges, "share": counts / len(scores)})
    drawn = chart("spread", spread, "range", "share", percent, [0])
    sentence = f"The mean score is {mean}.{shared.basis([question])}"
    return Section("Mean", sentence, question.files, [drawn])
