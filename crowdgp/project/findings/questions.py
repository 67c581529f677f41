"""The findings on several questions about the same items, or on tags."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.project.findings import classes, shared
from crowdgp.project.findings.fit import QUESTIONS, Fit, Question
from crowdgp.project.findings.next_step import next_step
from crowdgp.project.project import MODELS_OWN
from crowdgp.project.report import Exhibit, Section, chart, grid
from crowdgp.project.wording import counted, decimals, listed, percent, quoted, with_interval

FILES = (*classes.FILES, "questions.csv")

Tables = Mapping[Hashable, pd.DataFrame]  # by question


def sections(fit: Fit) -> list[Section]:
    return [
        _questions_section(fit),
        _labels_section(fit),
        *_groups_section(fit),
        shared.workers_section(fit.model.annotators_, "accuracy", style=percent),
        next_step(fit, _plan(fit)),
    ]


def predictions(model: Any, X: Any) -> pd.DataFrame:
    return model.predict(X)


def _labels_section(fit: Fit) -> Section:
    """labels.csv has a column for each question, and then what stands behind each."""
    tables = {question.name: classes.item_table(question) for question in fit.questions}
    prefixes = {"label": "", "confidence": "confidence_", f"{MODELS_OWN}label": MODELS_OWN}
    columns = {
        f"{prefix}{name}": table[column]
        for column, prefix in prefixes.items()
        for name, table in tables.items()
    }
    files = {"labels.csv": fit.by_item(pd.DataFrame(columns))}
    checks = {one.name: classes.audit_check(one) for one in fit.questions if len(one.audit)}
    exhibits = []
    if checks:
        check = _stacked(checks)
        ours, vote, _ = (rows for _, rows in check.groupby("method", sort=False))
        sentence = (
            f"About {percent(ours['accuracy'].mean())} are right, measured on the audits of "
            f"{counted(len(checks), 'question')}. Majority vote gets "
            f"{percent(vote['accuracy'].mean())}."
        )
        exhibits.append(chart("check", ours, "question", "accuracy", percent, [0, 1]))
    else:
        confidence = pd.concat(table["confidence"] for table in tables.values()).mean()
        sentence = classes.expected_accuracy(fit.questions[0].model.results(), confidence)
    sentence += shared.gold_measures_nothing(fit.questions)
    return Section("Labels", sentence, files, [*exhibits, _least_sure(fit, tables)])


def _least_sure(fit: Fit, tables: Tables) -> Exhibit:
    """Each question's most doubtful items, the questions taking turns."""
    n_each, lists = max(shared.LISTED_ITEMS // len(tables), 1), []
    for question in fit.questions:
        unsure = tables[question.name].query("not known").dropna(subset="confidence")
        verdicts = f"{question.name}: " + classes.verdicts(unsure.nsmallest(n_each, "confidence"))
        lists.append(shared.item_list("doubtful", question, verdicts))
    rows = [one.rows[turn] for turn in range(n_each) for one in lists if turn < len(one.rows)]
    return replace(lists[0], rows=rows)


def _questions_section(fit: Fit) -> Section:
    table = pd.DataFrame(map(_question_row, fit.questions))
    unclear = table[table["unclear"]].sort_values("alpha")
    sentence = f"None of the {len(table):,} is unclear."
    if table["alpha"].isna().all():
        sentence = "Agreement cannot be measured: no two workers share an item or ever differ."
    if len(unclear):
        named = (f"{quoted(row.question)} (α {row.alpha:.2f})" for row in unclear.itertuples())
        sentence = f"Workers find {len(unclear):,} of the {len(table):,} unclear: {listed(named)}."
    flags = np.where(table["unclear"], "unclear", "")
    cells = {
        "Question": table["question"],
        "Answers": list(map(_answers, fit.questions)),
        "α": table["alpha"].map(decimals()) + " " + flags,
    }
    alphas = table.assign(flag=flags).sort_values("alpha")
    exhibits = [
        grid("questions", pd.DataFrame(cells)),
        shared.alpha_chart("question-alpha", alphas, "question"),
    ]
    files: dict[str, dict] = {}
    for question in fit.questions:
        for name, part in question.files.items():
            files.setdefault(name, {})[question.name] = part
    tables = {"questions.csv": table} | {name: _stacked(parts) for name, parts in files.items()}
    sentence += f" questions.csv sums up the answers.{shared.basis(fit.questions)}"
    return Section("Questions", sentence, tables, exhibits)


def _question_row(question: Question) -> dict[str, object]:
    found, figure = question.agreement, question.figure
    return {
        "question": question.name,
        "n_votes": question.votes.n_votes,
        "alpha": found.alpha,
        "alpha_low": found.low,
        "alpha_high": found.high,
        "unclear": bool(found.alpha < shared.FAIR),
        "figure": question.figure_name,
        "value": figure.value,
        "low": figure.low,
        "high": figure.high,
        "basis": figure.basis,
    }


def _answers(question: Question) -> str:
    if question.has_mean or len(question.overall) <= 2:
        subject = "mean" if question.has_mean else quoted(question.label)
        return f"{subject} {with_interval(question.figure.value, question.figure, question.style)}"
    shares = question.overall.sort_values("share", ascending=False, kind="stable")
    return listed(f"{quoted(row.label)} {percent(row.share)}" for row in shares.itertuples())


def _groups_section(fit: Fit) -> list[Section]:
    exhibits = [
        replace(part.exhibits[0], title=f"{one.name}: {one.figure_name}", text=part.sentence)
        for one in fit.questions
        for part in shared.groups_section(one)
    ]
    found = {one.name: one.differences for one in fit.questions if one.differences is not None}
    differing = listed(quoted(name) for name, table in found.items() if table["real"].any())
    sentence = "No difference between groups is shown to be real."
    if differing:
        sentence = f"There are real differences between groups on {differing}."
    tables = {"differences.csv": _stacked(found)} if found else {}
    return [Section("Groups", sentence, tables, exhibits)] if exhibits else []


def _plan(fit: Fit) -> pd.DataFrame:
    """The best of every question's plan, within the limits for all of them together."""
    plan = _stacked({question.name: question.plan for question in fit.questions})
    plan = plan.sort_values("gain", ascending=False, kind="stable")
    if fit.max_per_worker:
        plan = plan[~(plan.groupby("worker").cumcount() >= fit.max_per_worker)]
    return plan.head(fit.n_questions or QUESTIONS[1]).reset_index(drop=True)


def _stacked(tables: Tables) -> pd.DataFrame:
    return pd.concat(tables, names=["question"]).reset_index(0).reset_index(drop=True)
