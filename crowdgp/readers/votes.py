"""`read_annotations`: from files to votes, with an account of every row."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields

import numpy as np
import pandas as pd

from crowdgp.readers import checks, joining, labels
from crowdgp.readers.cells import recoded, text, texts_of
from crowdgp.readers.known import settle_known
from crowdgp.readers.layouts import READERS, read_layout
from crowdgp.readers.parts import Answers, Options, Table, advice, blamed_on
from crowdgp.readers.platforms import read_platform
from crowdgp.readers.report import ReadingReport
from crowdgp.readers.sources import Source, as_sources, read_tables
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import preview
from crowdgp.votes.limits import check_size


@dataclass(frozen=True, eq=False, repr=False)
class ReadAnnotations(Annotations):
    """Votes, with the items' `texts` (by task, or None) and the `report` of their reading."""

    texts: pd.Series | None = None
    report: ReadingReport = field(default_factory=ReadingReport)


def read_annotations(
    paths: Source | Iterable[Source],
    *,
    layout: str | None = None,
    columns: str | Iterable[str] | None = None,
    task_column: str | Iterable[str] | None = None,
    worker_column: str | None = None,
    label_column: str | None = None,
    gold_column: str | None = None,
    text_column: str | None = None,
    by: str | None = None,
    order: Iterable[object] | None = None,
    wide: bool | None = None,
    workflow: str | None = None,
    missing: Iterable[object] | None = None,
    split_multiple: bool = False,
    separator: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> ReadAnnotations:
    """Read tables of votes, or the exports of labelling platforms. Ids and labels become text.

    What is certain is recognised. Where two readings are plausible, a `ValueError` gives the
    options for each. docs/reading.md shows every layout and platform.

    Parameters
    ----------
    paths : path, DataFrame, or a list of them
        CSV, TSV, Excel, Parquet, JSON or JSON Lines, or a zip of them. Several are read as one.
    layout : {"long", "wide", "raters", "counts", "files"}, optional
        A row for each vote; a column for each annotator; a row for each rater; a column for each
        class; a file or sheet for each annotator.
    columns : list of str, optional
        The columns that hold the votes. In a name, ``*`` stands for any text.
    task_column : str or list of str, optional
        The item's id. Several columns are joined into one id by " | ".
    worker_column, label_column : str, optional
        `label_column` also picks one of a platform's questions.
    gold_column : str, optional
        The column of known answers, or "none". By default, one that is called gold.
    text_column : str, optional
        A column to return as `texts`. By default, one that is called text.
    by : str, optional
        A column that puts each item in a group.
    order : list, optional
        The classes from lowest to highest.
    wide : bool, optional
        Short for ``layout="wide"``, or if false for ``layout="long"``.
    workflow : str, optional
        The Zooniverse workflow, as "2030" or with its version as "2030@27.36".
    missing : list, optional
        Answers that are no vote, in place of skip, skipped, unsure, nan and #N/A.
    split_multiple : bool
        Share a worker's vote among the labels that they ticked, instead of refusing several.
    separator, encoding, sheet : str, optional
        Of text files, and of a workbook that has several sheets.

    Returns
    -------
    ReadAnnotations
        `Annotations` with `gold`, `groups`, `ordered` and `anonymous` set, and with `texts` and
        a `report` to print.

    Examples
    --------
    >>> table = pd.DataFrame({"id": ["a", "b"], "ann": ["Yes", "no"], "bob": ["yes", "unsure"]})
    >>> y = read_annotations(table, order=["no", "yes"])
    >>> y.counts().tolist(), y.report.left_out
    ([[0.0, 2.0], [1.0, 0.0]], {"skipped, with the answer 'unsure'": 1})
    """
    layout = layout or {True: "wide", False: "long", None: None}[wide]
    if layout not in (None, *READERS):
        raise ValueError(f"`layout=` is one of {', '.join(READERS)}, not {layout!r}.")
    classes = texts_of(order)
    options = Options(
        layout=layout,
        columns=texts_of(columns),
        task_column=texts_of(task_column),
        worker_column=worker_column,
        label_column=label_column,
        gold_column=gold_column,
        text_column=text_column,
        by=by,
        order=texts_of(classes[0].split(",")) if len(classes) == 1 else classes,
        workflow=text(workflow) or None,
        missing=None if missing is None else texts_of(missing),
        split_multiple=split_multiple,
        separator=separator,
        encoding=encoding,
        sheet=sheet,
    )
    tables = read_tables(as_sources(paths), options)
    report, found, parts = ReadingReport(), [], []
    for table in tables:
        with blamed_on(table.name):
            answers = read_platform(table, options)
            answers = (
                joining.as_chosen(answers, table, options)
                if answers
                else read_layout(table, options)
            )
            parts.append(joining.long_rows(answers, options))
        found.append(answers)
        report.add(table, answers)
    with blamed_on(tables[0].name + (f" and {len(tables) - 1} more" if len(tables) > 1 else "")):
        rows = joining.join(tables, found, parts, options, report.notes)
        if found[0].worker is None:
            answered = rows["task"].where(rows["label"] != "", "")
            rows["worker"] = recoded(answered.groupby(answered).cumcount() + 1, "vote {}".format)
        rows = _with_labels_settled(rows, tables, options, report.notes)
        return _as_annotations(rows, found, options, report)


def _by_task(
    rows: pd.DataFrame, part: str, column: str | None, key: Iterable[str]
) -> pd.Series | None:
    """Each task's text or group. If the user named its column, a task must have just one."""
    if part not in rows:
        return None
    pairs = rows.loc[rows[part].fillna("") != "", ["task", part]]
    pairs = pairs.drop_duplicates(None if column else "task")
    if len(clashing := pairs.loc[pairs["task"].duplicated(), "task"].unique()):
        raise ValueError(
            f"Task {preview(clashing)} has different values of {column!r} in different rows. Pass "
            f"{advice(task_column=[*key, column])} if they are different items."
        )
    return pairs.set_index("task")[part]


def _with_labels_settled(
    rows: pd.DataFrame, tables: list[Table], options: Options, notes: list[str]
) -> pd.DataFrame:
    """A row for each tick, one spelling for each class, and a reason for each that is no vote."""
    label = rows["label"].where(rows["left_out"] == "", "")
    ticked = labels.ticks(label.unique().tolist(), options)
    if several := [answer for answer, made in ticked.items() if len(made) > 1]:
        if not options.split_multiple:
            first = rows[label.isin(several)].iloc[0]
            place = f" of {tables[first['file']].name}" if len(tables) > 1 else ""
            raise ValueError(
                f"Row {first['row']}{place} has several labels ticked in one answer: "
                f"{preview(ticked[first['label']])}. Pass {advice(split_multiple=True)} to give "
                "each an equal share of that worker's vote. If it is one class, rename it."
            )
        rows = rows.assign(label=label.astype(object).map(ticked)).explode("label", True)
        label = rows["label"].fillna("").astype(str)
    elif any(made != [answer] for answer, made in ticked.items() if answer):
        label = recoded(label, lambda answer: "".join(ticked[answer]))
    names = labels.common_classes(label, options.order)
    if merged := [f"{spelt} → {name}" for spelt, name in names.items() if spelt != name]:
        label = recoded(label, names.__getitem__)
        notes.append(f"Spellings merged: {preview(merged, 10)}.")
    reasons = {
        name: f"skipped, with the answer {name!r}"
        for name in labels.no_answers(names.values(), options)
    }
    reasons[""] = "empty"
    left_out = recoded(label, lambda name: reasons.get(name, ""))
    return rows.assign(
        label=label, left_out=left_out.where(rows["left_out"] == "", rows["left_out"])
    )


def _as_annotations(
    rows: pd.DataFrame, found: list[Answers], options: Options, report: ReadingReport
) -> ReadAnnotations:
    voted = rows["left_out"] == ""
    report.left_out = rows["left_out"][~voted].value_counts().to_dict()
    if blanks := sum(answers.blanks for answers in found):
        report.left_out["empty"] = report.left_out.get("empty", 0) + blanks
    if not voted.any():
        raise ValueError(f"There are no votes. {' '.join(report.lines())}")
    classes = _in_order(rows["label"][voted].unique().tolist(), options)
    gold = settle_known(
        rows[["task", "worker", "gold"]],
        classes or rows["label"][voted].unique(),
        options,
        report.notes,
    )
    votes = rows
    if not voted.all():
        # An item stays if someone merely left it blank, or if its answer is known.
        stays = voted | rows["left_out"].str.startswith(("empty", "skipped")) | (rows["gold"] != "")
        votes = rows.assign(label=rows["label"].where(voted), worker=rows["worker"].where(voted))
        rows, votes = (part[stays & (rows["task"] != "")] for part in (rows, votes))
    y = Annotations.from_frame(votes[["task", "worker", "label"]], classes=classes)
    check_size(y)
    checks.check_classes(y, found[0].label, options)
    checks.check_known(y, gold, next((a.gold for a in found if a.gold), None), options)
    unvoted = sorted(set(gold) - set(y.classes))  # a control that everyone got wrong
    _in_order(unvoted, options)
    y = ReadAnnotations(
        **{part.name: getattr(y, part.name) for part in fields(y)}
        | {
            "classes": np.append(y.classes, np.array(unvoted, dtype=object)),
            "gold": gold,
            "groups": _by_task(rows, "group", options.by, found[0].task),
            "ordered": bool(options.order),
            "anonymous": found[0].worker is None,
        },
        texts=_by_task(rows, "text", options.text_column, found[0].task),
        report=report,
    )
    report.notes += [*checks.doubts(y, options), *_summary(y)]
    return y


def _in_order(used: list[str], options: Options) -> list[str] | None:
    """The user's order, or that of numbers; None leaves the classes to be sorted as text."""
    if options.order:
        if len(set(map(labels.class_key, options.order))) < len(options.order):
            raise ValueError("`order=` names a class twice.")
        if others := [name for name in used if name not in options.order]:
            raise ValueError(
                f"The answers {preview(others)} are not in `order=`. Add them, or pass "
                f"{advice(missing=[*others[:20], *(options.missing or labels.NO_ANSWER)])}."
            )
        return list(options.order)
    return sorted(used, key=float) if all(map(labels.NUMBER.fullmatch, used)) else None


def _summary(y: Annotations) -> list[str]:
    shown = y.select_votes(np.unique(np.linspace(0, y.n_votes - 1, 3).astype(int))).to_frame()
    votes = [
        f"{'someone' if y.anonymous else repr(worker[:40])} gave {task[:40]!r} the label {label[:40]!r}"
        for task, worker, label in shown.itertuples(index=False)
    ]
    notes = [f"For example, {'; '.join(votes)}."]
    if n_repeats := y.n_repeats:
        notes.append(
            f"Repeated: {n_repeats:,} answers are a worker's second or later on an item. "
            "Each worker's answers on an item share one vote."
        )
    voters = "anonymous votes" if y.anonymous else f"votes by {len(y.workers):,} workers"
    return [
        *notes,
        f"Kept {y.n_votes:,} {voters} on {len(y):,} items, in {len(y.classes):,} classes: "
        f"{preview(y.classes, 12)}. Known answers: {len(y.gold):,}.",
    ]
