"""A fitted question, and its findings: functions from the question to a table, or to None."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.analysis import checks
from crowdgp.analysis.accuracy import DeliveredLabels, pooled_accuracy  # noqa: F401
from crowdgp.analysis.active import next_questions
from crowdgp.analysis.agreement import agreement
from crowdgp.analysis.audit import Audit
from crowdgp.analysis.forecast import TYPICAL_ERROR, audit_forecast  # noqa: F401
from crowdgp.analysis.groups import group_codes
from crowdgp.analysis.shares import class_shares, compare_groups, mean_ratings
from crowdgp.base import FitResults
from crowdgp.compute.softmax import row_max
from crowdgp.report.formats import decimals, percent, quoted, round_numbers
from crowdgp.report.sheets import MODELS_OWN
from crowdgp.votes import Job, Scores, class_values
from crowdgp.votes.matching import NON_ANSWERS

AGREEMENT_ITEMS = 50_000  # a random sample of so many settles the two decimals of α
CLEAR, FAIR = 0.8, 0.667  # Krippendorff's own thresholds for α
MOST_COMPARED = 200  # groups, since the pairs grow with their square
UNSURE, SURE = 0.8, 0.9  # the page lists the labels below one, and the plan those below the other
FEWEST_QUESTIONS, MOST_QUESTIONS = 20, 1000
WORTH_ASKING = 0.02  # labels put right for each question
SHOWN_ITEMS, SHOWN_WORKERS, SHOWN_CLASSES, SHOWN_RANGES = 25, 6, 15, 10


class Question:
    """Its main figure is the mean of scores or of ratings, or else the share of the class `label`.

    `order` has the positions of the items in a random order.
    """

    def __init__(self, name: Hashable, model: Any, job: Job, order: np.ndarray) -> None:
        self.name = name
        self.model = model
        self.results = model.results()
        self.job = job
        self.votes = job.questions[name]
        self.review = self._answers(job.review[name])
        self.gold = self.review.combine_first(job.gold[name])  # neither measures anything
        self.audit = self._answers(job.audit[name])
        self.is_scores = not isinstance(self.results, FitResults)
        self.has_mean = self.is_scores or self.votes.ordered
        self.y: Any = Scores(self.votes) if self.is_scores else self.votes

        is_sampled = np.isin(self.votes.task_codes, order[:AGREEMENT_ITEMS], kind="table")
        sample = self.votes.select_votes(is_sampled)
        self.agreement = agreement(Scores(sample) if self.is_scores else sample, job.groups)
        self.is_unrepeated = np.isnan(self.agreement.observed)  # no item has two workers' votes

        analysis = mean_ratings if self.has_mean else class_shares
        self.overall = self.by_group = self.analysed(analysis)
        if job.groups is not None:
            self.by_group = self.analysed(analysis, by=job.groups)
        if self.has_mean:
            self.scale = model.scores_.score if self.is_scores else class_values(self.votes.classes)
            self.label, self.style = None, decimals(np.ptp(self.scale))
            self.figure_name = "mean score" if self.is_scores else "mean rating"
        else:
            self.label, self.style = self._main_class(), percent
            self.figure_name = f"share of {quoted(self.label)}"
        self.delivered = self.plan = None
        self.n_lacking = len(job.audit[name]) - len(self.audit)  # rows without an answer
        if not self.is_scores:
            found = Audit.of(model, self.votes, self.gold, job.audit[name])
            self.n_lacking = found.unanswered.sum()
            self.delivered = DeliveredLabels(self.results, self.votes, found, job.prompts)
            self.plan = self.delivered.plan(job.target) if job.target else None
        self.labels = labels(self)
        n_doubtful = np.sum(self.labels.get("confidence", 1) < SURE)
        self.n_to_ask = int(np.clip(n_doubtful, FEWEST_QUESTIONS, MOST_QUESTIONS))
        self.differences = differences(self)

    def analysed(self, analysis: Callable[..., pd.DataFrame], **options: Any) -> pd.DataFrame:
        known = {"gold": self.gold, "audit": self.job.audit[self.name]}
        return analysis(self.model, self.y, paired_by=self.job.prompts, **known, **options)

    def figures(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of `overall` or `by_group` that hold the main figure, as `value`."""
        rows = table if self.has_mean else table[table["label"] == self.label]
        return rows.rename(columns={"share": "value", "rating": "value"})

    def _answers(self, given: pd.Series) -> pd.Series:
        return given[~given.isin(NON_ANSWERS) | given.isin(self.votes.classes)]

    def _main_class(self) -> Any:
        """The second of two classes, or the one on which groups differ most, or the largest."""
        shares = self.by_group["share"].to_numpy().reshape(-1, len(self.overall))
        interest = np.nanstd(shares, axis=0) if len(shares) > 1 else shares[0]
        return self.overall["label"].iloc[1 if len(interest) == 2 else interest.argmax()]


def stacked(questions: list[Question], finding: Callable, *arguments: Any) -> pd.DataFrame:
    """A finding for every question that has it, with the column `question` first."""
    parts = {question.name: finding(question, *arguments) for question in questions}
    if all(part is None for part in parts.values()):
        return pd.DataFrame(columns=["question"])
    return pd.concat(parts, names=["question"]).reset_index(0)


def labels(question: Question) -> pd.DataFrame:
    """A row for each item. One about which nothing is known has no label or score."""
    y, results = question.votes, question.results
    is_gold = y.tasks.isin(question.gold.index)
    is_known = is_gold | y.tasks.isin(question.audit.index)
    is_fixed = is_known & (question.is_scores or not results.held_out_probas.empty)
    is_blank = ~(y.is_voted() | is_fixed)
    if question.is_scores:
        table = question.model.scores_.rename(columns={"n_labels": "n_votes"})
        is_blank &= not hasattr(question.model, "n_features_in_")
        table.loc[is_blank, ["score", "low", "high"]] = np.nan
        table["known"] = is_known
    else:
        table = results.label_table(results.probas.to_numpy())
        table.loc[is_blank & ~(y.is_asked() & results.has_classifier)] = np.nan
        counts = y.counts().round(9)
        is_decided = ((counts == row_max(counts)) & (counts > 0)).sum(axis=1) == 1
        majority = np.where(is_decided, counts.argmax(axis=1), -1)
        table.insert(2, "n_votes", counts.sum(axis=1).round().astype(int))
        table.insert(3, "majority_vote", pd.Categorical.from_codes(majority, y.classes))
        table.insert(4, "known", is_known)
        status = np.where(table["label"].isna(), -1, is_fixed)
        table.insert(5, "status", pd.Categorical.from_codes(status, ["accepted", "answered"]))
    # Gold and reviews have no copy, so that they still count as edits when the file is read back.
    table[MODELS_OWN + table.columns[0]] = table.iloc[:, 0].mask(is_gold & is_fixed)
    return table.reset_index(drop=True)


def summary(question: Question) -> pd.DataFrame:
    found, figure = question.agreement, question.figures(question.overall)
    row: dict[str, Any] = {"n_votes": question.votes.n_votes, "level": found.level}
    row |= {"alpha": found.alpha, "alpha_low": found.low, "alpha_high": found.high}
    row |= {"unclear": found.levels["alpha"].max() < FAIR, "figure": question.figure_name}
    return pd.DataFrame(row, figure.index).join(figure[["value", "low", "high", "basis"]])


def shares(question: Question) -> pd.DataFrame | None:
    if question.has_mean and not question.is_scores:
        return question.analysed(class_shares, by=question.job.groups)
    return None if question.is_scores else question.by_group


def distribution(question: Question) -> pd.DataFrame:
    """The share of all items in each class, or in each range of scores."""
    if not question.has_mean:
        return question.overall.sort_values("share", ascending=False, kind="stable")
    if not question.is_scores:
        return question.analysed(class_shares)
    scores = question.labels.query("n_votes > 0")["score"].to_numpy()
    edges = round_numbers(scores, SHOWN_RANGES)
    counts, _ = np.histogram(scores.clip(edges[0], edges[-1]), edges)
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:], "share": counts / len(scores)})


def differences(question: Question) -> pd.DataFrame | None:
    if not 1 < question.figures(question.by_group)["value"].count() <= MOST_COMPARED:
        return None
    table = question.analysed(compare_groups, label=question.label, by=question.job.groups)
    p_value = (table["p_value"] * len(question.job.questions)).clip(upper=1)  # any might stand out
    return table.assign(p_value=p_value, real=p_value < 0.05, figure=question.figure_name)


def groups(question: Question) -> pd.DataFrame:
    """Ranked by the main figure, each with its size and the number that are really below it."""
    codes, _ = group_codes(question.votes, question.job.groups)
    table = question.figures(question.by_group).assign(n_items=np.bincount(codes), n_below=0)
    if question.differences is not None:
        table["n_below"] = table["group"].map(Counter(question.differences.query("real")["group"]))
    return table.sort_values("value", ascending=False, kind="stable")


def audit_check(question: Question) -> pd.DataFrame | None:
    """How the model and simpler ways of answering do on the audit. The model comes first."""
    if len(question.audit) and question.is_scores:
        return checks.audit_errors(question.model, question.y, question.audit)
    return question.analysed(checks.audit_accuracy) if len(question.audit) else None


def leans(question: Question) -> pd.Series:
    """By worker: how far above the labels or scores their answers lie or, for classes without an
    order, by what share of their votes they give the main class more often than the labels do."""
    workers, y = question.model.annotators_, question.votes
    if question.has_mean:
        return workers["bias" if question.is_scores else "lean"]
    is_given = y.classes[y.label_codes] == question.label
    gaps = is_given - question.results.probas[question.label].to_numpy()[y.task_codes]
    return pd.Series(y.sum_by_worker(gaps), y.workers)[workers.index] / workers["n_labels"]


def forecast(question: Question) -> pd.DataFrame:
    design = question.job.groups, question.job.prompts
    return audit_forecast(question.model, question.y, question.label, *design, question.audit)


def relabel(question: Question, n: int | None, max_per_worker: int | None) -> pd.DataFrame | None:
    """The further votes that are most worth asking for."""
    if question.is_scores:
        return None
    n = n or question.n_to_ask
    known = question.audit.combine_first(question.gold)
    return next_questions(question.model, question.votes, n, max_per_worker, gold=known)


def doubtful(question: Question) -> pd.DataFrame:
    """The items without a known answer, the least certain first. Sure labels are left out."""
    table = question.labels
    if question.is_scores:
        table = table.assign(margin=(table["high"] - table["low"]) / 2)[~table["known"]]
        return table.dropna(subset="score").sort_values("margin", ascending=False, kind="stable")
    table = table[~table["known"] & (table["confidence"] < UNSURE)]
    return table.sort_values("confidence", kind="stable")


def overturned(question: Question) -> pd.DataFrame:
    """The labels that are not the majority's, the surest first."""
    table = question.labels
    majority = table["majority_vote"].cat.set_categories(question.results.classes)
    table = table[~table["known"] & majority.notna() & (majority != table["label"])]
    return table.sort_values("confidence", ascending=False, kind="stable")


def examples(question: Question, finding: Callable, n: int) -> pd.DataFrame:
    """The first n items of a finding, each with its votes, its text, and the `total` of items."""
    found, y, texts = finding(question), question.votes, question.job.texts
    rows = found[:n].assign(task=y.tasks[found.index[:n]], total=len(found))
    given = (y.classes[y.label_codes[y.task_codes == row]] for row in rows.index)
    rows["votes"] = [Counter(votes).most_common(8) for votes in given]
    rows["text"] = "" if texts is None else texts.reindex(rows["task"]).fillna("").array
    return rows.reset_index(drop=True)


def vote_matrices(question: Question) -> dict[Hashable, pd.DataFrame]:
    """The votes on the items of each label: everyone's, and some flagged and busy workers'."""
    y, workers = question.votes, question.results.workers
    flagged = workers[workers["flag"] != ""].drop_duplicates("flag")
    chosen = flagged.index.append(workers.nlargest(SHOWN_WORKERS, "n_labels").index).unique()
    parts = {None: y}
    for worker in chosen[:SHOWN_WORKERS]:
        parts[worker] = y.select_votes(y.worker_codes == y.workers.get_loc(worker))
    # The commonest classes, in the model's order, which keeps a large matrix legible.
    shown = np.sort(np.argsort(-question.results.class_shares, kind="stable")[:SHOWN_CLASSES])
    labels = question.labels["label"].array
    return {key: checks.votes_by_label(labels, parts[key]).iloc[shown, shown] for key in parts}
