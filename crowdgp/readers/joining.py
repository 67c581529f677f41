"""From each table's answers to one long table, in which an item or a person has one name."""

import pandas as pd

from crowdgp.readers import columns
from crowdgp.readers.cells import blank, joined, recoded
from crowdgp.readers.labels import common_names
from crowdgp.readers.layouts.long import OWNER
from crowdgp.readers.parts import Answers, Options, Table, advice
from crowdgp.votes.ids import preview


def long_rows(answers: Answers, options: Options) -> pd.DataFrame:
    """The common form: `gold` is a known answer, and `left_out` the reason a row is no vote."""
    cells, empty = answers.cells, blank(answers.cells.index)
    parts = {
        "task": joined(cells[list(answers.task)]),
        "worker": empty if answers.worker is None else cells[answers.worker],
        "label": cells[answers.label],
        "gold": cells[answers.gold] if answers.gold else empty,
        "left_out": empty if answers.left_out is None else answers.left_out,
    }
    parts |= {part: cells[name] for part, name in columns.kept_columns(cells, options).items()}
    rows = pd.DataFrame(parts)
    answered = (rows["label"] != "") & (rows["left_out"] == "")
    for role in ["task"] if answers.worker is None else ["task", "worker"]:
        if len(nameless := rows.index[answered & (rows[role] == "")]):
            raise ValueError(f"Row {preview(nameless.unique())} has a label but no {role}.")
    return rows


def join(
    tables: list[Table],
    found: list[Answers],
    parts: list[pd.DataFrame],
    options: Options,
    notes: list[str],
) -> pd.DataFrame:
    """All rows, with the `file` and the `row` that each came from."""
    parts = [part.assign(file=at).reset_index(names="row") for at, part in enumerate(parts)]
    rows = pd.concat(parts, ignore_index=True)
    if len({answers.worker is None for answers in found}) > 1:
        raise ValueError("Some of the tables name their workers and some do not. Read them apart.")
    if len(found) > 1:
        _join_on_inputs(rows, found, notes)
        _settle_owners(rows, tables, found, options, notes)
        if "text" in rows and not options.task_column:
            _refuse_clashing_ids(rows, found[0], options)
    if found[0].worker is None:
        answered = rows["task"].where(rows["label"] != "", "")
        rows["worker"] = recoded(answered.groupby(answered).cumcount() + 1, "vote {}".format)
    names = common_names(rows["worker"])
    if merged := [f"{name} → {usual}" for name, usual in names.items() if name != usual]:
        rows["worker"] = recoded(rows["worker"], names.__getitem__)
        notes.append(f"Workers' names merged: {preview(merged, 10)}.")
    floats = r"(\d+\.0)?"  # whole numbers that passed through floats
    if rows["task"].head().str.fullmatch(floats).all() and rows["task"].str.fullmatch(floats).all():
        rows["task"] = rows["task"].str.removesuffix(".0")
    return rows


def _join_on_inputs(rows: pd.DataFrame, found: list[Answers], notes: list[str]) -> None:
    """In place. A platform gives a new id to an item that is posted again or in another project."""
    shared = sorted(set.intersection(*(set(answers.inputs) for answers in found)))
    if not shared:
        return
    inputs = pd.concat([answers.cells[shared] for answers in found], ignore_index=True)
    first = ~rows.duplicated(["file", "task"])
    items, inputs = rows.loc[first, ["file", "task"]], inputs[first]
    content = joined(inputs)
    own_ids = [n for n in columns.id_columns(shared) if inputs[n].nunique() == content.nunique()]
    content = inputs[own_ids[0]] if own_ids else content
    # Two items of one file stay two, even with the same inputs.
    nth = content.groupby([items["file"], content]).cumcount()
    content = content.mask(nth > 0, content + " (" + (nth + 1).astype(str) + ")")
    clash = (content.groupby(items["task"]).nunique() > 1).any()
    if (content == "").any() or not (clash or content.duplicated().any()):
        return
    first_ids = items["task"].groupby(content).transform("first")
    names = content if clash or found[0].local_ids else first_ids
    if (names != items["task"]).any():
        rows["task"] = rows.merge(items.assign(name=names), "left", ["file", "task"])["name"]
        notes.append(
            f"The files number their items apart, so they are joined on {preview(shared)}."
        )


def _settle_owners(
    rows: pd.DataFrame,
    tables: list[Table],
    found: list[Answers],
    options: Options,
    notes: list[str],
) -> None:
    """In place. Files that share their items and name one person each are those people."""
    overlap = rows.drop_duplicates(["file", "task"])["task"].duplicated().any()
    named_after_files = all(answers.worker == OWNER and not answers.inputs for answers in found)
    if named_after_files and not overlap and not options.layout:
        raise ValueError(
            f"The tables name no workers and share no item. Pass {advice(layout='files')} if each "
            "is one annotator's, or name the workers' column with `worker_column=`."
        )
    people = rows.loc[rows["worker"] != "", ["file", "worker"]].drop_duplicates()
    numbered = people["worker"].str.fullmatch(r"\d+|unknown").all()
    one_each = people["file"].is_unique and not people["worker"].is_unique
    if overlap and numbered and one_each and all(answers.local_ids for answers in found):
        rows["worker"] = pd.Index([table.owner for table in tables]).take(rows["file"])
        notes.append("Each file has one worker, under the same number, so each file is a worker.")


def _refuse_clashing_ids(rows: pd.DataFrame, first: Answers, options: Options) -> None:
    """Files that each count their items from 1 give one id to different texts."""
    items = rows[rows["text"].fillna("") != ""].drop_duplicates(["file", "task"])
    n_texts = items[items["task"].duplicated(keep=False)].groupby("task")["text"].nunique()
    column = columns.kept_columns(first.cells, options).get("text")
    if column and (n_texts > 1).mean() > 0.5:
        raise ValueError(
            f"Task {preview(n_texts.index[n_texts > 1], 3)} has another text in each file. Pass "
            f"{advice(task_column=column)} if the files number their items apart, or "
            f"{advice(task_column=list(first.task))} if not."
        )
