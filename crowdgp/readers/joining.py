"""From each table's answers to one long table, in which an item or a person has one name."""

import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd

from crowdgp.readers import columns, pairs
from crowdgp.readers.cells import blank, coded, joined, recoded
from crowdgp.readers.columns import NoSuchColumn, hint
from crowdgp.readers.labels import common_names
from crowdgp.readers.parts import FILE, FOLDER, PLACE, Answers, Options, Table, Undecided, place
from crowdgp.votes.ids import preview

ROLES = ("task", "worker", "label")


def stacked(tables: list[Table], options: Options) -> list[Table]:
    """Tables that name the same roles as one, with columns that say where each row is from."""
    if all(table.alone for table in tables) and options.layout != "files":
        return tables
    paths = [Path(table.name) for table in tables]
    # Neither the folder nor the file is enough where each worker has a file for each item.
    is_crossed = any(table.owner == table.name for table in tables)
    groups: dict[frozenset[str], list[Table]] = {}
    spellings: dict[str, str] = {}
    for table, path in zip(tables, paths, strict=True):
        names = [spellings.setdefault(name.casefold(), name) for name in table.cells]
        cells = (
            table.cells.set_axis(names, axis=1) if len(set(names)) == len(names) else table.cells
        )
        roles = frozenset(n for n in cells if any(hint(n, role) >= 2 for role in ROLES))
        origin = {FILE: path.stem, FOLDER: path.parent.name} if is_crossed else {FILE: table.owner}
        if options.layout == "files":
            origin[PLACE] = pd.Series(range(1, len(cells) + 1), cells.index).astype(str)
        groups.setdefault(roles, []).append(replace(table, cells=cells.assign(**origin)))
    return [
        replace(
            group[0],
            cells=pd.concat([table.cells for table in group]).fillna(""),
            name=several(group),
            notes=[note for table in group for note in table.notes],
            stack=group,
        )
        for group in groups.values()
    ]


def several(tables: list[Table]) -> str:
    return tables[0].name + (f" and {len(tables) - 1} more" if len(tables) > 1 else "")


def join(found: list[Answers], options: Options, notes: list[str]) -> pd.DataFrame:
    """All the rows of one question, under their row numbers.

    They have a task, a worker, a label, a `gold` answer and the reason that they are `left_out`.
    """
    if len({answers.worker is None for answers in found}) > 1 and not found[0].pair:
        raise ValueError("Some of the tables name their workers and some do not. Read them apart.")
    parts = [_rows(answers, options) for answers in found]
    rows = parts[0]
    if len(parts) > 1:
        rows = pd.concat([part.assign(part=at) for at, part in enumerate(parts)]).fillna("")
        _join_on_inputs(rows, found, notes)
        _settle_owners(rows, found, notes)
    for part, name in [("text", options.text_column), ("group", options.by)]:
        if name and part not in rows:
            columns.named(found[0].cells, name)
    if options.paired_by and "prompt" not in rows:
        raise NoSuchColumn(f"There is no column {options.paired_by!r}.")
    if "file" in rows and "text" in rows and not options.task_column:
        _refuse_clashing_ids(rows, found[0], options)
    if all(answers.worker is None for answers in found) and not found[0].pair:
        answered = rows["task"].where(rows["label"] != "", "").reset_index(drop=True)
        slots = answered.groupby(answered).cumcount() + 1
        rows["worker"] = recoded(slots, "vote {}".format).array
    for name in ("worker", "label", "gold", "left_out"):
        rows[name] = coded(rows[name] if name in rows else blank(rows.index))
    for typed in [["worker"], ["left", "right"]] if found[0].pair else [["worker"]]:
        names = common_names(pd.concat([rows[part] for part in typed]))
        if merged := [f"{name} → {usual}" for name, usual in names.items() if name != usual]:
            rows[typed] = rows[typed].apply(recoded, change=names.__getitem__)
            notes.append(f"Names merged: {preview(merged, 10)}.")
    floats = r"(\d+\.0)?"  # whole numbers that passed through floats
    if rows["task"].head().str.fullmatch(floats).all() and rows["task"].str.fullmatch(floats).all():
        rows["task"] = rows["task"].str.removesuffix(".0")
    return rows


def latest(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """With each worker's earlier answers on an item left out."""
    counts = ((rows["label"] != "") & (rows["left_out"] == "")).to_numpy()
    keys = rows.loc[counts, rows.columns.isin(["task", "worker", "left", "right", "time"])]
    keys = keys.set_axis(counts.nonzero()[0])
    times = keys.pop("time") if "time" in keys else blank(keys.index)
    orders = [keys.loc[one.sort_values(kind="stable").index] for one in _moments(times)]
    earlier = [sorted(one.index[one.duplicated(keep="last")]) for one in orders or [keys]]
    if earlier[0] != earlier[-1]:
        raise ValueError(
            f"In times such as {times.iloc[0]!r}, the day or the month could come first, and the "
            "latest answer depends on it. Write them as 2024-03-01."
        )
    notes.append(f"The latest answer is the last {'in time' if orders else 'in the files'}.")
    reasons = rows["left_out"].astype(str)
    reasons.iloc[earlier[0]] = "replaced by a later answer"
    return rows.assign(left_out=coded(reasons))


def _moments(times: pd.Series) -> list[pd.Series]:
    """Each way to read all of these times: as numbers, with the month first, with the day first."""
    times = times.str.replace(r" (GMT\S*|[A-Z]{2,3}T|UTC)\b", "", regex=True)
    found = [pd.to_numeric(times, errors="coerce")]
    with warnings.catch_warnings(action="ignore"):
        for dayfirst in [False] if times.str.match(r"\d{4}").all() else [False, True]:
            found.append(pd.to_datetime(times, "coerce", dayfirst=dayfirst, utc=True))
    return [moments for moments in found if moments.notna().all()]


def _rows(answers: Answers, options: Options) -> pd.DataFrame:
    cells = answers.cells
    names = {"worker": answers.worker, "label": answers.label, "gold": answers.gold}
    names |= columns.kept_columns(cells, options) | {"file": FILE if FILE in cells else None}
    names |= dict(zip(("left", "right"), answers.pair, strict=False))
    if len(answers.task) > 1:
        names |= {f"key {name}": name for name in answers.task}
    parts = {part: cells[name].array for part, name in names.items() if name is not None}
    rows = pd.DataFrame(
        {"task": joined(cells[list(answers.task)]).array} | parts, cells.index, copy=False
    )
    if answers.pair:
        rows["label"] = pairs.sides(rows["label"], rows["left"], rows["right"], answers.pair)
    answered = rows["label"] != ""
    if answers.left_out is not None:
        rows["left_out"] = answers.left_out.array
        answered &= rows["left_out"] == ""
    for role in rows.columns.intersection(["task", "worker"]):
        if (nameless := answered & (rows[role] == "")).any():
            raise ValueError(f"{place(rows[nameless])} has a label but no {role}.")
    return rows


def _join_on_inputs(rows: pd.DataFrame, found: list[Answers], notes: list[str]) -> None:
    """In place. A platform gives a new id to an item that is posted again or in another project."""
    shared = sorted(set.intersection(*(set(answers.inputs) for answers in found)))
    if not shared:
        return
    inputs = pd.concat([answers.cells[shared] for answers in found], ignore_index=True)
    ids = rows[["part", "task"]].reset_index(drop=True)
    items, inputs = ids[~ids.duplicated()], inputs[~ids.duplicated()]
    content = joined(inputs)
    own_ids = [n for n in shared if columns.is_id(n) and inputs[n].nunique() == content.nunique()]
    content = inputs[own_ids[0]] if own_ids else content
    # Two items of one file stay two, even with the same inputs.
    nth = content.groupby([items["part"], content]).cumcount()
    content = content.mask(nth > 0, content + " (" + (nth + 1).astype(str) + ")")
    clash = (content.groupby(items["task"]).nunique() > 1).any()
    if (content == "").any() or not (clash or content.duplicated().any()):
        return
    first_ids = items["task"].groupby(content).transform("first")
    names = content if clash or found[0].local_ids else first_ids
    if (names != items["task"]).any():
        rows["task"] = ids.merge(items.assign(name=names), "left", ["part", "task"])["name"].array
        notes.append(f"The files number their items apart, and are joined on {preview(shared)}.")


def _settle_owners(rows: pd.DataFrame, found: list[Answers], notes: list[str]) -> None:
    """In place. Files that share their items and number one person each are those people."""
    if not all(answers.local_ids for answers in found):
        return
    overlap = rows.drop_duplicates(["part", "task"])["task"].duplicated().any()
    people = rows.loc[rows["worker"] != "", ["part", "worker"]].drop_duplicates()
    numbered = people["worker"].str.fullmatch(r"\d+|unknown").all()
    if overlap and numbered and people["part"].is_unique and not people["worker"].is_unique:
        rows["worker"] = rows["file"]
        notes.append("Each file has one worker, under the same number, so each file is a worker.")


def _refuse_clashing_ids(rows: pd.DataFrame, first: Answers, options: Options) -> None:
    """Files that each count their items from 1 give one id to different texts."""
    items = rows[rows["text"] != ""].drop_duplicates(["file", "task"])
    n_texts = items[items["task"].duplicated(keep=False)].groupby("task")["text"].nunique()
    column = columns.kept_columns(first.cells, options).get("text")
    if column and (n_texts > 1).mean() > 0.5:
        raise Undecided(
            f"Task {preview(n_texts.index[n_texts > 1], 3)} has another text in each file, so the "
            "files may number their items apart.",
            [{"task_column": column}, {"task_column": list(first.task)}],
        )
