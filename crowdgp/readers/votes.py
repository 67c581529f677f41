"""`read_annotations`: from files to votes, with an account of every row."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.readers import layouts, platforms, spelling
from crowdgp.readers.layouts import Choices
from crowdgp.readers.tables import FileOptions, read_table
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import preview
from crowdgp.votes.limits import check_size


@dataclass
class ReadingReport:
    """What was read and what was left out. Print it."""

    files: list[tuple[str, str, int]] = field(default_factory=list)  # name, format, rows
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        read = [f"Read {name}: {kind}, {rows:,} rows." for name, kind, rows in self.files]
        dropped = [f"Left out {count:,}: {reason}." for reason, count in self.left_out.items()]
        return read + dropped + self.notes

    def __str__(self) -> str:
        return "\n".join(self.lines())


@dataclass(frozen=True, eq=False, repr=False)
class ReadAnnotations(Annotations):
    """Votes, with the known answers and item texts (both by task) that their files held."""

    texts: pd.Series | None
    report: ReadingReport


def read_annotations(
    paths: str | Path | Iterable[str | Path],
    *,
    task_column: str | None = None,
    worker_column: str | None = None,
    label_column: str | None = None,
    text_column: str | None = None,
    wide: bool | None = None,
    workflow: str | None = None,
    missing: Iterable[str] = spelling.NO_ANSWER,
    split_multiple: bool = False,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> ReadAnnotations:
    """Read long or wide tables, or platform exports. Ids and labels are text.

    The options are those of `crowdgp fit`, described in docs/reading.md.
    """
    choices = Choices(task_column, worker_column, label_column, text_column, wide, workflow)
    files = [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
    if not files or len({path.resolve() for path in files}) < len(files):
        raise ValueError("Name at least one file, and each file once.")
    report = ReadingReport()
    tables = []
    for path in files:
        with blamed_on(path):
            tables.append(
                _read_one(path, choices, FileOptions(encoding, sheet), split_multiple, report)
            )
    if len(tables) > 1 and all("content" in table for table in tables):
        tables = _join_projects(tables, files, task_column, report)
    rows = pd.concat(tables, ignore_index=True)
    _settle_labels(rows, [missing] if isinstance(missing, str) else missing, report)
    _settle_ids(rows, report)
    report.left_out = rows.loc[rows["left_out"] != "", "left_out"].value_counts().to_dict()

    # An item stays if someone merely left it blank, or if its answer is known.
    voted = rows["left_out"] == ""
    stays = voted | rows["left_out"].str.startswith(("empty", "skipped")) | (rows["gold"] != "")
    rows = rows[stays & (rows["task"] != "")]
    y = Annotations.from_frame(
        rows.assign(label=rows["label"].where(voted), worker=rows["worker"].where(voted))
    )
    if y.n_votes == 0:
        raise ValueError(f"There are no votes. {' '.join(report.lines())}")
    check_size(y)
    gold = by_task(rows, "gold", "known answers")
    if unvoted := sorted(set(gold) - set(y.classes)):  # a control that everyone got wrong
        y = replace(y, classes=np.append(y.classes, unvoted))
    if y.n_repeats:
        report.notes.append(
            f"Repeated: {y.n_repeats:,} answers are a worker's second or later on an item. "
            "Each worker's answers on an item share one vote."
        )
    report.notes.append(
        f"Kept {y.n_votes:,} votes by {len(y.workers):,} workers on {len(y):,} items, in "
        f"{len(y.classes):,} classes: {preview(y.classes, 12)}. Known answers: {len(gold):,}."
    )
    texts = by_task(rows, "text", "texts") if "text" in rows else None
    parts: dict[str, Any] = {part.name: getattr(y, part.name) for part in fields(y)}
    return ReadAnnotations(**parts | {"gold": gold}, texts=texts, report=report)


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def by_task(rows: pd.DataFrame, column: str, what: str) -> pd.Series:
    """The one value that each task has in a column."""
    pairs = rows.loc[rows[column].fillna("") != "", ["task", column]].drop_duplicates()
    clashing = pairs.loc[pairs["task"].duplicated(), "task"]
    if len(clashing):
        raise ValueError(
            f"Task {preview(clashing.unique())} has different {what} in different rows."
        )
    return pairs.set_index("task")[column]


def _read_one(
    path: Path, choices: Choices, options: FileOptions, split_multiple: bool, report: ReadingReport
) -> pd.DataFrame:
    table = read_table(path, options)
    if table.empty:
        raise ValueError("There is nothing below the header.")
    generic = (
        ("wide table", layouts.read_wide)
        if layouts.is_wide(table, choices)
        else ("long table", layouts.read_long)
    )
    kind, reader = platforms.recognise(table) or generic
    try:
        rows = reader(table, choices)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"It has the fields of a {kind} export, but not its structure ({error!r})."
        ) from error
    report.files.append((path.name, kind, len(table)))
    if kind == "wide table":
        others = set(table) - set(rows["worker"]) - {""}
        report.notes.append(f"Columns not read as annotators: {preview(sorted(others), 10)}.")
    if choices.text_column and "text" not in rows:
        rows["text"] = table.loc[
            rows.index, layouts.only(table, "text", choices.text_column)
        ].to_numpy()

    answered = (rows["label"] != "") & (rows["left_out"] == "")
    for role in ("task", "worker"):
        if len(nameless := rows.index[answered & (rows[role] == "")]):
            raise ValueError(f"Row {preview(nameless.unique())} has a label but no {role}.")
    packed = rows["label"].str.startswith(("[", "{")).to_numpy()
    if not packed.any():
        return rows
    choices_made = rows["label"].map(spelling.unpack)
    several = rows.index[answered & (choices_made.map(len) > 1)]
    if len(several) and not split_multiple:
        raise ValueError(
            f"Row {preview(several.unique())} has several labels ticked in one answer. Pass "
            "--split-multiple to give each an equal share of that worker's vote."
        )
    counted = choices_made.where(answered, choices_made.map(lambda made: made[:1]))
    return rows.assign(label=counted).explode("label").astype({"label": str})


def _join_projects(
    tables: list[pd.DataFrame], files: list[Path], task_column: str | None, report: ReadingReport
) -> list[pd.DataFrame]:
    """Label Studio teams often keep a project for each person, each with its own numbering."""
    rows = pd.concat(tables, keys=range(len(tables)), names=["file", "row"]).reset_index()
    pairs = rows[["task", "content"]].drop_duplicates()
    known = (rows["content"] != "").all()
    shared = known and (rows.groupby("content")["file"].nunique() > 1).any()
    if task_column is None and known and (pairs["task"].duplicated().any() or shared):
        tables = [table.assign(task=table["content"]) for table in tables]
        report.notes.append(
            "The projects number their tasks apart, so items are joined on their data."
        )
    named = rows[rows["worker"] != ""]
    one_each = (named.groupby("file")["worker"].nunique() <= 1).all()
    numbered = named["worker"].str.fullmatch(r"\d+|unknown").all()
    if shared and one_each and numbered and named["worker"].nunique() < len(files):
        stems = [path.stem for path in files]
        names = stems if len(set(stems)) == len(stems) else [str(path) for path in files]
        tables = [table.assign(worker=name) for table, name in zip(tables, names, strict=True)]
        report.notes.append(
            "Each file has one worker, under the same number, so each file is a worker."
        )
    return tables


def _settle_ids(rows: pd.DataFrame, report: ReadingReport) -> None:
    """In place. "Ann" and "ann" are one person, but two item codes can differ only in case."""
    names = spelling.common_spellings(rows["worker"])
    if merged := [f"{name} → {usual}" for name, usual in names.items() if name != usual]:
        rows["worker"] = rows["worker"].map(names)
        report.notes.append(f"Workers' names merged: {preview(merged, 10)}.")
    tasks = pd.Series(rows["task"].unique())
    if tasks.str.fullmatch(r"(\d+\.0)?").all():  # whole numbers that passed through floats
        rows["task"] = rows["task"].str.removesuffix(".0")
    if len(alike := tasks[tasks.str.lower().duplicated(keep=False)]):
        report.notes.append(f"Kept apart, though they differ only in case: {preview(alike)}.")


def _settle_labels(rows: pd.DataFrame, missing: Iterable[str], report: ReadingReport) -> None:
    """In place: one spelling for each class, and a reason for each answer that is none."""
    spellings = spelling.common_spellings(
        pd.concat([rows["label"], rows.loc[rows["gold"] != "", "gold"]])
    )
    no_answer = {spelling.key(word) for word in missing}
    reasons = {
        label: f"skipped, with the answer {name!r}" if spelling.key(label) in no_answer else ""
        for label, name in spellings.items()
    } | {"": "empty"}
    rows["left_out"] = rows["left_out"].where(rows["left_out"] != "", rows["label"].map(reasons))
    rows["label"] = rows["label"].map(spellings)
    rows["gold"] = rows["gold"].map(spellings | {label: "" for label in reasons if reasons[label]})
    if merged := [f"{label} → {name}" for label, name in spellings.items() if label != name]:
        report.notes.append(f"Spellings merged: {preview(merged, 10)}.")
    kept = rows.loc[rows["left_out"] == "", "label"].unique()
    if suspect := [label for label in kept if spelling.key(label) in spelling.SUSPECT]:
        report.notes.append(
            f"Kept as a class: {preview(suspect)}. If it means no answer, pass it to --missing."
        )
