"""A job's findings in a few sentences, for the terminal and the top of the report."""

import numpy as np
import pandas as pd

from crowdgp.analysis.active import EXPERT, WORKER
from crowdgp.analysis.audit import MIN_SAMPLE
from crowdgp.analysis.shares import planned_margins, rating_table
from crowdgp.project.result import AUDIT_ITEMS, Result
from crowdgp.votes.ratings import class_values

NAMED = 3  # classes or workers in a sentence
WORTH_ASKING = 0.02  # labels put right for each question


def summary(result: Result) -> dict[str, str]:
    """Sentences by topic."""
    return {
        "Labels": _labels(result),
        "Ratings" if result.y.ordered else "Shares": _shares(result),
        "Agreement": _agreement(result),
        "Workers": _workers(result),
        "Next step": _next_step(result),
    }


def percent(share: float) -> str:
    """To the nearest point, or to a tenth of one near none or all."""
    if pd.isna(share):
        return "n/a"
    if 0.0995 <= share <= 0.98 or not 1e-6 < share < 1 - 1e-6:
        return f"{share:.0%}"
    if 0.0005 <= share < 0.9995:
        return f"{share:.1%}"
    return "<0.1%" if share < 0.5 else ">99.9%"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}" + ("" if round(count) == 1 else "s")


def short(name: object, length: int = 40) -> str:
    text = str(name)
    return text if len(text) <= length else text[: length - 1] + "…"


def leading_classes(result: Result) -> pd.DataFrame:
    """Rows of the shares: the positive one of two, or else by size or by how the groups differ."""
    shares, groups = result.shares, result.group_shares
    if len(shares) == 2:
        return shares[1:]
    interest = shares["share"].to_numpy()
    if groups is not None and len(groups) > len(shares):
        interest = groups["share"].to_numpy().reshape(-1, len(shares)).std(axis=0)
    return shares.iloc[np.argsort(-interest, kind="stable")]


def audit_margins(result: Result) -> pd.DataFrame:
    """By further `answers`: the margin of the mean rating, or of the leading class's share."""
    audit, n_items = result.audit, len(result.y)
    values, rows = np.eye(len(audit.classes))[leading_classes(result).index[0]], []
    if result.y.ordered:
        values = class_values(audit.classes)
    n_groups = 1 if result.group_shares is None else result.group_shares["group"].nunique()
    for more in sorted({min(size, len(result.audit_sheet)) for size in (100, AUDIT_ITEMS)} - {0}):
        total = n_items if more == (audit.known < 0).sum() else audit.sampled.sum() + more
        overall = planned_margins(audit, values, total, n_items)
        in_group = planned_margins(audit, values, total / n_groups, n_items / n_groups)
        rows.append([more, *overall, in_group[0]])
    return pd.DataFrame(rows, columns=["answers", "likely", "worst", "group"])


def _labels(result: Result) -> str:
    n_known, check = (result.audit.known >= 0).sum(), result.check
    if check is not None:
        ours, vote, commonest = check.itertuples()
        how = (
            "cross-validated" if getattr(result.model, "answers_are_random_", None) else "measured"
        )
        text = (
            f"About {percent(ours.accuracy)} are right ({_range(ours)}), {how} on "
            f"{result.audit.sampled.sum():,} random known answers. Majority vote gets "
            f"{percent(vote.accuracy)}, and always giving the commonest class "
            f"{percent(commonest.accuracy)}."
        )
        if result.y.ordered:
            text += f" A label is off by {ours.error:.2f} on average."
        elif ours.accuracy <= commonest.accuracy:
            text += " So the labels are not shown to be better than a constant guess."
        return text
    confidence = result.labels["confidence"].mean()
    text = (
        f"The model expects about {percent(confidence)} to be right. That is not measured: it "
        "cannot see a mistake that the workers share."
    )
    if result.model._probas_are_scores:
        text = "This model only ranks the classes, so it cannot say how many are right."
    if np.isnan(result.agreement.observed) and not result.has_classifier:
        text = "No item has votes from two workers, so the votes cannot show how good they are."
    if n_known >= MIN_SAMPLE:
        text += (
            f" The {n_known:,} known answers look picked, not random, so they cannot measure it."
        )
    elif n_known:
        text += f" Measuring it takes {MIN_SAMPLE} random known answers or more, not {n_known}."
    return text


def _shares(result: Result) -> str:
    shares, groups = result.shares, result.group_shares
    if result.ratings is not None:
        (mean,) = rating_table(result.audit, result.y).itertuples()
        text = f"The mean rating is {mean.rating:.2f} ({mean.low:.2f} to {mean.high:.2f})."
        if groups is not None:
            text += _extremes(result.ratings, result.ratings["rating"].map("{:.2f}".format), "it")
    else:
        leading = shares.nlargest(NAMED + (len(shares) == NAMED + 1), "share").itertuples()
        named = [f"“{short(row.label)}” {percent(row.share)} ({_range(row)})" for row in leading]
        text = f"The largest of {len(shares):,} classes are " if len(shares) > len(named) else ""
        text += ", ".join(named) + "."
        if groups is not None:
            label = leading_classes(result)["label"].iloc[0]
            rows = groups[groups["label"] == label]
            text += _extremes(rows, rows["share"].map(percent), f"“{short(label)}”")
    if result.audit.sampled.any():
        return text + " The known answers correct these figures for the workers' bias."
    return text + " This is the panel's opinion, with any bias that it has."


def _extremes(groups: pd.DataFrame, shown: pd.Series, subject: str) -> str:
    if len(groups) < 2:
        return ""
    least, most = groups[shown.name].idxmin(), groups[shown.name].idxmax()
    ends = [f"{shown[at]} ({short(groups['group'][at])})" for at in (least, most)]
    apart = groups["high"][least] < groups["low"][most]
    caution = "" if apart else ", but even those two intervals overlap"
    return f" By group, {subject} runs from {ends[0]} to {ends[1]}{caution}."


def _agreement(result: Result) -> str:
    found = result.agreement
    if np.isnan(found.observed):
        return "It cannot be measured, since no two workers share an item."
    if np.isnan(found.alpha):
        return "Every vote on a shared item is for the same class."
    named = [f"{row.alpha:.2f} ({row.Index})" for row in found.levels.itertuples()]
    text = f"Krippendorff's α is {' or '.join(named)}, where 0 is chance and 1 is perfect."
    if len(named) > 1:
        return text + " If the numbers are ratings, the ordinal one applies: declare `order=`."
    # Krippendorff's own thresholds.
    if found.alpha >= 0.8:
        return text + " The task is clear."
    text += " One vote is a fair guide." if found.alpha >= 0.667 else " One vote is not reliable."
    if len(result.y.classes) > 2 and (pair := found.confused.iloc[0])["share"] >= 0.1:
        text += (
            f" {percent(pair['share'])} of the disagreements are between "
            f"“{short(pair['first'])}” and “{short(pair['second'])}”."
        )
    return text


def _workers(result: Result) -> str:
    workers = result.workers
    if workers is None:
        return "The votes are anonymous, so no worker is judged."
    flagged = workers[workers["flag"] != ""].sort_values("n_labels", ascending=False, kind="stable")
    if flagged.empty:
        if len(workers) == 1 or np.isnan(result.agreement.alpha):
            return "Nobody is flagged, but there is little to judge them by."
        worst = workers.loc[workers["accuracy"].idxmin()]
        return (
            f"None of the {len(workers):,} is flagged. The least accurate is "
            f"{short(worst['worker'])}, at about {percent(worst['accuracy'])} on "
            f"{counted(worst['n_labels'], 'vote')}."
        )
    named = [f"{short(row.worker)} ({row.flag})" for row in flagged[:NAMED].itertuples()]
    others = f" and {len(flagged) - NAMED:,} more" if len(flagged) > NAMED else ""
    return (
        f"Look at {len(flagged):,} of the {len(workers):,}, who gave "
        f"{percent(flagged['n_labels'].sum() / workers['n_labels'].sum())} of the votes: "
        f"{', '.join(named)}{others}."
    )


def _next_step(result: Result) -> str:
    margins, questions = audit_margins(result), result.questions
    if margins.empty:
        return "None: every item has a known answer."
    steps = []
    if not result.audit.sampled.any() and len(result.audit_sheet) >= MIN_SAMPLE:
        first = next(margins.itertuples())
        steps.append(
            f"Have an expert fill in the first {first.answers} rows of audit.csv, and pass it "
            "back with `gold=`. That measures the labels and corrects the shares."
        )
    gain, asked = questions["gain"].sum(), counted(len(questions), "question")
    effect = f"about {counted(gain, 'label')} ({percent(gain / len(result.y))} of all)"
    if (questions["ask"] == EXPERT).any():
        steps.append("Every worker has seen every item, so there is no more to ask of them.")
        if gain >= 1:
            steps.append(
                f"An expert who answers the {asked} in relabel.csv should put right {effect}."
            )
    elif questions["gain"].isna().any():
        steps.append(f"relabel.csv has {asked}, whose gain this model cannot forecast.")
    elif gain >= max(1, WORTH_ASKING * len(questions)):
        steps.append(f"The {asked} in relabel.csv should put right {effect}.")
        if 0 < (new := (questions["ask"] != WORKER).sum()) < len(questions):
            steps.append(f"{new:,} of them must go to a new worker.")
    elif len(questions):
        effect = effect if gain >= 1 else "less than one label"
        steps.append(f"More votes are hardly worth buying: {asked} would put right {effect}.")
    return " ".join(steps)


def _range(row: pd.Series) -> str:
    return f"{percent(row.low)} to {percent(row.high)}"
