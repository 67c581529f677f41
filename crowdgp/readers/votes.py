"""`read_annotations`: from files to votes, with an account of every row."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowdgp.readers import checks, joining, labels
from crowdgp.readers.cells import text, texts_of
from crowdgp.readers.known import settle_known
from crowdgp.readers.layouts import READERS, read_layout
from crowdgp.readers.parts import Answers, Options, advice, blamed_on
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
        worker_column=text(worker_column) or None,
        label_column=text(label_column) or None,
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
            answers = read_platform(table, options) or read_layout(table, options)
            parts.append(joining.long_rows(answers, options))
        found.append(answers)
        report.add(table, answers)
    with blamed_on(tables[0].name + (f" and {len(tables) - 1} more" if len(tables) > 1 else "")):
        rows = joining.join(tables, found, parts, options, report.notes)
        rows = labels.settled(rows, [table.name for table in tables], options, report.notes)
        return _as_annotations(rows, found, options, report)


def _as_annotations(
    rows: pd.DataFrame, found: list[Answers], options: Options, report: ReadingReport
) -> ReadAnnotations:
    voted = rows["left_out"] == ""
    report.count(rows["left_out"][~voted], blanks=sum(answers.blanks for answers in found))
    if not voted.any():
        raise ValueError(f"There are no votes. {' '.join(report.lines())}")
    votes, known = rows[["task", "worker", "label"]], rows["gold"] != ""
    if not voted.all():
        # An item stays if someone merely left it blank, or if its answer is known.
        stays = voted | known | rows["left_out"].str.startswith(("empty", "skipped"))
        votes = votes.assign(label=rows["label"].where(voted), worker=rows["worker"].where(voted))
        votes = votes[stays]
    y = Annotations.from_frame(votes)
    check_size(y)
    if not options.task_column:
        checks.check_ids(y)
    checks.check_classes(y, found[0].label, options)
    given = rows.loc[known, ["task", "worker", "gold"]]
    gold = settle_known(given, options.order or y.classes.tolist(), options, report.notes)
    checks.check_known(y, gold, next((one.gold for one in found if one.gold), None), options)
    used = y.classes.tolist()
    used += sorted(set(gold) - set(used))  # a control that everyone got wrong
    classes = checks.in_order(used, options)
    codes = pd.Index(classes).get_indexer(y.classes).astype(np.int32)
    y = ReadAnnotations(
        y.tasks,
        y.workers,
        np.array(classes, dtype=object),
        y.task_codes,
        y.worker_codes,
        codes[y.label_codes],
        _by_task(rows, "text", options.text_column, found[0].task),
        report,
        gold=gold,
        groups=_by_task(rows, "group", options.by, found[0].task),
        ordered=bool(options.order),
        anonymous=found[0].worker is None,
        tasks_were_sorted=True,
    )
    report.notes += checks.doubts(y, options)
    report.sum_up(y)
    return y


def _by_task(
    rows: pd.DataFrame, part: str, column: str | None, key: Iterable[str]
) -> pd.Series | None:
    """Each task's text or group. If the user named its column, a task must have just one."""
    if part not in rows:
        return None
    pairs = rows.loc[(rows[part].fillna("") != "") & (rows["task"] != ""), ["task", part]]
    pairs = pairs.drop_duplicates(None if column else "task")
    if len(clashing := pairs.loc[pairs["task"].duplicated(), "task"].unique()):
        raise ValueError(
            f"Task {preview(clashing)} has different values of {column!r} in different rows. Pass "
            f"{advice(task_column=[*key, column])} if they are different items."
        )
    return pairs.set_index("task")[part]
