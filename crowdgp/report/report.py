"""The report on a fitted model, for Python and for the command alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from html import escape
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from sklearn.utils.validation import check_is_fitted

from crowdgp.analysis.checks import worker_information
from crowdgp.analysis.evaluation import Model, answers_of, fitted_model
from crowdgp.analysis.groups import Groups, for_each_item
from crowdgp.kinds.ranking import rank_groups
from crowdgp.persistence import save_model
from crowdgp.report import findings, formats
from crowdgp.report.expert_sheets import AuditSheet, audit_sheet, drawing_order, review_sheet
from crowdgp.report.findings import Question, stacked
from crowdgp.report.folder import AUDIT, FIT_FILES, MODEL, REPORT, REVIEW, locked, write_files
from crowdgp.report.sheets import ANSWER, CHECKED, MODELS_OWN, described, save_csv
from crowdgp.votes import KNOWN, Job, Questions

N_PAIRS = 20
# The sections of the page, each of which is a template.
ON_ONE = ["labels", "shares", "groups", "agreement", "workers", "next-step"]
ON_SEVERAL = ["questions", "labels", "groups", "workers", "next-step"]
ON_PAIRS = ["ranking", "position", "workers", "next-pairs"]


@dataclass(repr=False)
class Report:
    """What `make_report` returns. It shows itself in a notebook, and prints as its summary.

    Attributes
    ----------
    tables : dict
        Each table as a DataFrame, under the name of its file.
    notice : str
        A warning for the top of the page, such as that the crowd is simulated.
    """

    model: Model
    job: Job
    tables: dict[str, pd.DataFrame]
    questions: list[Question]  # none, for comparisons
    order: np.ndarray  # in which an audit draws the items
    notice: str = ""
    spell: Callable[[str], str] = str  # the command turns `audit=` into --audit

    def save(self, folder: str | Path, trusted: Iterable[type | str] = ()) -> str:
        """Write the tables, report.html and model.skops, and lose nothing that is in the folder.

        `trusted` is as for `save_model`. Returns the summary, and what became of each file.
        """
        with locked(Path(folder)):
            sheet = audit_sheet(self.job, self.order, self.questions, Path(folder, AUDIT))
            rendered = cache(partial(self._render, sheet))  # while the tables are written
            tables = _filled(self.tables | {AUDIT: sheet.table})
            writers: dict = {name: partial(save_csv, table) for name, table in tables.items()}
            writers[REPORT] = lambda path: path.write_text(rendered()[0], encoding="utf-8")
            writers[MODEL] = partial(save_model, self.model, trusted=trusted)
            # An audit.csv that is not written is in use, and may hold answers from earlier runs.
            kept = write_files(Path(folder), writers, outdated=FIT_FILES - {*writers, AUDIT})
        return "\n".join([rendered()[1], "", *kept, f"Wrote {', '.join(writers)} to {folder}"])

    def __repr__(self) -> str:
        return self._render()[1]

    def _repr_html_(self) -> str:
        page, _ = self._render(address="about:srcdoc")
        return f'<iframe srcdoc="{escape(page)}" width="100%" height="720" frameborder=0></iframe>'

    def _render(self, sheet: AuditSheet | None = None, address: str = "") -> tuple[str, str]:
        """The page, whose links point to its own `address`, and its summary as plain text."""
        sheet = sheet or audit_sheet(self.job, self.order, self.questions)
        is_several = isinstance(self.job.answers, Questions)
        names = ON_SEVERAL if is_several else ON_ONE
        if not self.questions:
            names = ON_PAIRS
        templates = Environment(autoescape=True, undefined=StrictUndefined, optimized=False)
        templates.loader = PackageLoader("crowdgp.report")
        templates.bytecode_cache = FileSystemBytecodeCache()  # compiling outlasts rendering
        templates.globals.update(vars(formats) | vars(self), model=fitted_model(self.model))
        templates.globals.update(findings=findings, sheet=sheet, is_several=is_several)
        parts: list[Any] = [templates.get_template(f"{name}.jinja").module for name in names]
        parts = [part for part in parts if part.sentence.strip()]
        page = templates.get_template("page.jinja").render(parts=parts, address=address)
        return page, "\n".join(f"{part.title}: {part.sentence.striptags()}" for part in parts)


def make_report(
    model: Model,
    y: Any,
    by: Groups = None,
    paired_by: Groups = None,
    questions: int | None = None,
    max_per_worker: int | None = None,
    target_accuracy: float | None = None,
    show: pd.DataFrame | None = None,
) -> Report:
    """The findings of `crowdgp fit` for any fitted model, as tables and as a page.

    Parameters
    ----------
    model : a fitted model, or a Pipeline that ends in one
        The known answers are those that it was fitted with.
    y : Annotations, Questions, Scores or Comparisons
        The answers that it was fitted on, or all that `crowdgp.readers.read_answers` returns.
    by, paired_by : Series, mapping or array, optional
        Each item's group and its prompt, by task or in the order of `y.tasks`. By default, the
        groups are those that were read with the votes. For comparisons, `by` has a group for each
        of them or for each prompt.
    questions, max_per_worker : int, optional
        The length of relabel.csv, review.csv or next-pairs.csv, and the most that one worker is
        asked.
    target_accuracy : float, optional
        The share of right labels to prove. The next step and the sheets then say what is left.
    show : DataFrame, optional
        By task, what an expert needs to judge each item. The sheets show its columns.

    Returns
    -------
    Report
        It has `tables` and `save(folder)`, and shows itself in a notebook.

    Examples
    --------
    >>> from crowdgp import Annotations, CrowdGP
    >>> y = Annotations.from_matrix([["cat", "cat", "dog"], ["dog", "dog", "dog"]] * 10)
    >>> report = make_report(CrowdGP().fit(None, y), y)
    >>> report.tables["labels.csv"]["majority_vote"][:2].tolist()
    ['cat', 'dog']
    """
    job, final = y if isinstance(y, Job) else Job(answers_of(model, y), None), fitted_model(model)
    check_is_fitted(final)
    if hasattr(final, "ranking_"):
        refuse_unused("comparisons", paired_by=paired_by, max_per_worker=max_per_worker)
        refuse_unused("comparisons", target_accuracy=target_accuracy, show=show)
        pairs = final.next_pairs(questions or N_PAIRS).assign(worker="", winner="")
        tables = {"ranking.csv": final.ranking_.reset_index(), "next-pairs.csv": pairs}
        tables["annotators.csv"] = final.annotators_.reset_index()
        if by is not None or getattr(job.answers, "groups", None) is not None:
            tables["group-ranks.csv"] = rank_groups(job.answers, by)  # type: ignore[arg-type]
        return Report(model, job, _filled(tables), [], np.arange(0))

    models = getattr(final, "models_", {"score" if hasattr(final, "scores_") else "label": final})
    job = _as_fitted(job, models, by, paired_by)
    job = replace(job, target=target_accuracy or job.target)
    job = job if show is None else replace(job, shown=show)
    order = drawing_order(job)
    fitted = [Question(name, models[name], job, order) for name in job.questions]
    tables = _tables(final, fitted, questions, max_per_worker)
    tables[AUDIT] = audit_sheet(job, order, fitted).table
    return Report(model, job, _filled(tables), fitted, order)


def refuse_unused(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"The votes are {kind}, which have no use for `{name}=`.")


def _as_fitted(job: Job, models: dict, by: Groups, paired_by: Groups) -> Job:
    """With the model's items and known answers, and with what the votes say of the items."""
    if models.keys() != job.questions.keys():
        raise ValueError("`y` must be the Annotations, Questions or Scores that were fitted.")
    for name in {"task", CHECKED} & models.keys():
        raise ValueError(f"A question is called {name}, as a column of labels.csv is. Rename it.")
    votes, model = next(iter(job.questions.values())), next(iter(models.values()))
    if job.report is None:
        job = replace(job, report=votes.report, texts=votes.texts, groups=votes.groups)
    if by is not None:
        job = replace(job, groups=for_each_item(votes, by, "by", "group"))
    if paired_by is not None:
        job = replace(job, prompts=for_each_item(votes, paired_by, "paired_by", "prompt"))
    tasks = (model.scores_ if hasattr(model, "scores_") else model.labels_).index
    if not tasks.equals(job.tasks):
        job = replace(job, answers=job.answers.reindex(tasks))  # type: ignore[union-attr]
    for kind in () if job.gold else KNOWN:  # the command has its own, which only some models take
        known = {name: getattr(one.results(), kind, pd.Series()) for name, one in models.items()}
        job = replace(job, **{kind: known})  # type: ignore[arg-type]
    return job


def _tables(model: Model, questions: list[Question], n: int | None, cap: int | None) -> dict:
    """`n` and `cap` are the most questions that relabel.csv puts to all workers, and to one."""
    first, job = questions[0], questions[0].job
    labels = first.labels
    workers = model.annotators_
    plan = stacked(questions, findings.relabel, n, cap)
    tables = {
        "shares.csv": stacked(questions, findings.shares),
        "mean-ratings.csv": stacked(questions, lambda one: one.by_group if one.has_mean else None),
        "differences.csv": stacked(questions, lambda one: one.differences),
    }
    if not first.is_scores:
        tables[REVIEW] = review_sheet(questions, n)
    if isinstance(job.answers, Questions):
        tables["questions.csv"] = stacked(questions, findings.summary)
        answer = labels.columns[0]
        prefixes = {answer: "", "confidence": "confidence_", "status": "status_"}
        prefixes[MODELS_OWN + answer] = MODELS_OWN
        cells = product(labels.columns.intersection(prefixes), questions)
        labels = pd.DataFrame({f"{prefixes[of]}{one.name}": one.labels[of] for of, one in cells})
        if len(plan):
            plan = plan.sort_values("gain", ascending=False, kind="stable")
            is_over_cap = plan.groupby("worker").cumcount() >= (cap or np.inf)
            plan = plan[~is_over_cap][: n or findings.MOST_QUESTIONS]
    else:
        for table in [plan, *tables.values()]:
            del table["question"]
        if not first.is_scores:
            workers = workers.assign(information=worker_information(model))
    if len(plan):
        tables["relabel.csv"] = described(plan.assign(**{ANSWER: ""}), job)
    labels = labels.assign(task=job.tasks)
    if not first.is_scores:
        is_reviewed = job.tasks.isin([task for one in questions for task in one.review.index])
        is_known = [one.labels["known"] | one.labels["label"].isna() for one in questions]
        marks = np.where(is_reviewed & np.all(is_known, axis=0), 0, -1)
        labels.insert(len(questions), CHECKED, pd.Categorical.from_codes(marks, ["x"]))
    if job.groups is not None and "group" not in labels:
        labels["group"] = job.groups.reindex(job.tasks).array
    name = "scores.csv" if first.is_scores else "labels.csv"
    return {name: described(labels, job), **tables, "annotators.csv": workers.reset_index()}


def _filled(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    return {name: table.reset_index(drop=True) for name, table in tables.items() if len(table)}
