"""The parts that several kinds of answer have: groups, agreement, workers and lists of items."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.analysis.forecast import TYPICAL_ERROR
from crowdgp.analysis.groups import group_codes
from crowdgp.project.findings.fit import Question
from crowdgp.project.report import Exhibit, Section, chart, exhibit
from crowdgp.project.wording import Style, counted, listed, percent, quoted, short

CLEAR, FAIR = 0.8, 0.667  # Krippendorff's own thresholds for α
LISTED_ITEMS = 25
NOT_MEASURED = " That is not measured: the model cannot see a mistake that the workers share."


def basis(questions: Sequence[Question]) -> str:
    """What the shares or the means rest on."""
    has_audit = [len(question.audit) > 0 for question in questions]
    if all(has_audit):
        return " The audit corrects this for any bias of the workers."
    where = "Where a question has no audit" if any(has_audit) else "Without an audit"
    text = f" {where}, this is the panel's opinion, and not the truth."
    if all(question.has_mean for question in questions):
        return f"{text} A bias that the workers share stays in it."
    return (
        f"{text} On public datasets, the panel's share of the commonest class was typically off "
        f"by {100 * TYPICAL_ERROR:.0f} points, which the intervals do not allow for."
    )


def gold_measures_nothing(questions: Sequence[Question]) -> str:
    if any(len(one.audit) for one in questions) or all(one.votes.gold.empty for one in questions):
        return ""
    return " Your known answers may not be typical. Pass a random sample with `audit=`."


def groups_section(question: Question) -> list[Section]:
    """The groups ranked by the main figure, and which of their differences are real."""
    if question.votes.groups is None:
        return []
    codes, _ = group_codes(question.votes, question.votes.groups)
    sizes = [counted(size, "item") for size in np.bincount(codes)]
    groups = question.figures(question.by_group).assign(note=sizes)
    groups = groups.sort_values("value", ascending=False, kind="stable")
    measured, name = groups.dropna(subset="value"), question.figure_name
    ends = measured.iloc[[0, -1]].itertuples()
    top, bottom = (f"{question.style(row.value)} ({short(row.group)})" for row in ends)
    sentence = f"The {name} runs from {bottom} to {top}."
    if len(measured) == 1:
        sentence = f"Only one group has votes. Its {name} is {top}."
    differences, tables, exhibits = question.differences, {}, []
    if differences is not None:
        tables["differences.csv"] = differences
        real = differences[differences["real"]]
        n_below = real["group"].value_counts().reindex(groups["group"], fill_value=0)
        groups["note"] += [f"; really above {counted(n, 'other')}" if n else "" for n in n_below]
        sentence += _real_differences(len(differences), real)
        if len(real) and question.audit.empty:
            sentence += " Only an audit can show whether the workers are fair to every group."
        if real.empty and len(question.audit):
            sentence += " That allows for any bias of the workers; a longer audit may tell more."
        pairs = differences.sort_values("low", ascending=False, kind="stable")
        pairs["pair"] = pairs["group"].map(short) + " − " + pairs["other"].map(short)
        pairs["note"] = np.where(pairs["real"], "real", "could be chance")
        unit = "" if question.has_mean else ", in percentage points"
        caption = "differences" if question.fit.project.prompts is None else "paired-differences"
        style = question.difference_style
        exhibits = [chart(caption, pairs, "pair", "difference", style, [0], unit=unit)]
    ranked = chart("groups", groups, "group", "value", question.style, figure=name)
    return [Section("Groups", sentence, tables, [ranked, *exhibits])]


def _real_differences(n_pairs: int, real: pd.DataFrame) -> str:
    if n_pairs == 1:
        return " The difference is real." if len(real) else " The difference could be chance."
    if real.empty:
        return f" Any of the {n_pairs:,} differences between groups could be chance."
    leader = real["group"].iloc[0]
    below = real.loc[real["group"] == leader, "other"]
    example = "For example, " if len(below) < len(real) else ""
    return (
        f" Of the {n_pairs:,} differences between groups, {len(real):,} "
        f"{'is' if len(real) == 1 else 'are'} real. {example}"
        f"{quoted(leader)} is above {listed(below.map(quoted))}."
    )


def agreement_section(question: Question, *further: Exhibit) -> Section:
    found = question.agreement
    if np.isnan(found.alpha):
        sentence = "It cannot be measured, since no two workers share an item or ever differ."
        return Section("Agreement", sentence, {}, further)
    levels = found.levels.rename_axis("level").reset_index()
    named = [f"{row.alpha:.2f} ({row.level})" for row in levels.itertuples()]
    sentence = f"Krippendorff's α is {' or '.join(named)}, where 0 is chance and 1 is perfect."
    if len(named) > 1:
        sentence += " If the numbers are ratings, the ordinal one applies: declare `order=`."
    elif found.alpha >= CLEAR:
        sentence += " The task is clear."
    else:
        sentence += f" One vote is {'a fair guide' if found.alpha >= FAIR else 'not reliable'}."

    levels["name"] = levels["level"].str.capitalize() + " α"
    exhibits = [alpha_chart("alpha", levels, "name")]
    if len(found.by_class) > 2:
        by_class = found.by_class if question.has_mean else found.by_class.sort_values()
        exhibits.append(alpha_chart("class-alpha", by_class.reset_index(), "label"))
    if len(found.by_class) > 2 and len(found.confused):
        pairs = found.confused[:5].copy()
        pairs["pair"] = pairs["first"].map(quoted) + " and " + pairs["second"].map(quoted)
        exhibits.append(chart("confused", pairs, "pair", "share", percent, [0]))
        worst = pairs.iloc[0]
        if found.alpha < CLEAR and worst["share"] >= 0.1:
            sentence += f" {percent(worst['share'])} of disagreements are between {worst['pair']}."
    if found.by_group is not None:
        by_group = found.by_group.sort_values("alpha").reset_index()
        exhibits.append(alpha_chart("group-alpha", by_group, "group"))
    return Section("Agreement", sentence, {}, [*exhibits, *further])


def alpha_chart(caption: str, table: pd.DataFrame, name: str) -> Exhibit:
    return chart(caption, table, name, "alpha", reach=[0, 1])


def workers_section(
    workers: pd.DataFrame,
    measure: str,
    notes: pd.Series | str = "",
    further: Sequence[Exhibit] = (),
    style: Style | None = None,
) -> Section:
    """From a model's table of workers, with a chart of one `measure` in which the worst lead."""
    if workers.empty:
        return Section("Workers", "The votes are anonymous, so no worker is judged.")
    rows = workers.assign(note=workers["n_labels"].map(lambda n: counted(n, "vote")) + notes)
    rows = rows.sort_values(measure, ascending=measure != "noise", kind="stable").reset_index()
    flagged, others = rows[rows["flag"] != ""], rows[rows["flag"] == ""]
    exhibits = [exhibit(measure)]
    reach = [0, 1] if style is percent else [0, rows[measure].min(), rows[measure].max()]
    sentence = f"None of the {len(workers):,} is flagged."
    if len(workers) == 1:
        sentence = "There is only one, so there is nobody to compare them with."
    if len(flagged):
        busiest = flagged.sort_values("n_labels", ascending=False, kind="stable").itertuples()
        sentence = (
            f"Look at {len(flagged):,} of the {len(workers):,}, who gave "
            f"{percent(flagged['n_labels'].sum() / workers['n_labels'].sum())} of the votes: "
            f"{listed(f'{short(row.worker)} ({row.flag})' for row in busiest)}."
        )
        exhibits.append(chart("flagged", flagged, "worker", measure, style, reach))
    if len(others):
        exhibits.append(chart("unflagged", others, "worker", measure, style, reach))
    tables = {"annotators.csv": workers.reset_index()}
    return Section("Workers", sentence, tables, [*exhibits, *further])


def item_list(caption: str, question: Question, verdicts: pd.Series, **fields: Any) -> Exhibit:
    """The items at the positions that index `verdicts`, each with its votes and its text."""
    y, texts = question.votes, question.fit.project.texts
    votes = y.select_votes(np.isin(y.task_codes, verdicts.index, kind="table"))
    rows = []
    for row, verdict in verdicts.items():
        counts = Counter(y.classes[votes.label_codes[votes.task_codes == row]])
        given = ", ".join(f"{n} for {quoted(label)}" for label, n in counts.most_common(8))
        text = "" if texts is None else texts.get(y.tasks[row], "")
        rows.append({"task": y.tasks[row], "verdict": verdict, "votes": given, "text": text})
    return exhibit(caption, fields, form="items", rows=rows)
