"""Reading a table by a schema. Nothing here guesses."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdgp.readers import columns, labels, nested
from crowdgp.readers.cells import joined, recoded, texts_of
from crowdgp.readers.columns import all_named, called, plain, without
from crowdgp.readers.parts import (
    FILE,
    LEFT_OUT,
    ROW,
    Answers,
    Offer,
    Options,
    Schema,
    Table,
    Undecided,
)
from crowdgp.votes.ids import preview

HEADING, CELL = "(heading)", "(cell)"
MAX_VOTES = 50_000_000
STATUS = (
    "(assignment|annotation|review|submission|approval|vote)?(status|state)"
    "|(is|was)?(rejected|cancell?ed)"
)
NO_VOTE = {"rejected", "expired", "discarded", "draft", "cancelled", "canceled", "deleted"}
NAMES = {
    "long": "long table",
    "wide": "wide table",
    "slots": "wide table",
    "raters": "table with a row for each rater",
    "counts": "counts of votes",
}


def read(table: Table, schema: Schema, options: Options) -> list[Answers]:
    """The answers to each question, with a row for each answer."""
    if schema.layout != "raters":
        table.refuse_repeated_headings()
    cells = table.cells
    if ROW in (*schema.task, schema.worker):
        cells = cells.assign(**{ROW: _row_numbers(table)})
    cells = nested.flattened(cells, schema.lists)
    gold = columns.gold_column(without(cells, schema.answers), options)
    is_several = schema.parts or (schema.layout == "long" and len(schema.answers) > 1)
    if gold and is_several and len(options.question) != 1 and not options.label_column:
        offers: list[Offer] = [{"gold_column": "none"}]
        cause = f"The known answers in {gold!r} could be for any question. Name its `question=`."
        raise Undecided(cause, offers)
    whole = Answers(NAMES[schema.layout], cells, schema.task, schema.worker, "", gold)
    whole.pair = schema.pair
    if schema.layout == "long":
        whole.left_out = _rejections(cells, schema)
        found = [replace(whole, label=name) for name in schema.answers]
    else:
        questions: dict[str, list[str]] = {}
        for name in schema.answers:
            questions.setdefault(schema.parts.get(name, ("",))[0], []).append(name)
        chosen = all_named(questions, texts_of(options.label_column)) or list(questions)
        found = [
            _melted(replace(whole, question=question), questions[question], schema, table, options)
            for question in chosen
        ]
    used = [*schema.task, *schema.answers, schema.worker, schema.question, schema.count, gold]
    used += [*schema.pair, *columns.kept_columns(cells, options).values(), *columns.OWN_HINTS]
    if others := without(cells, [*used, "", LEFT_OUT]):
        found[0].notes = [*found[0].notes, f"Columns not read as votes: {preview(others, 10)}."]
    if schema.layout == "counts" or schema.count:
        found = [_counted(one, schema.count or CELL) for one in found]
    return [part for one in found for part in by_question(one, schema.question)]


def by_question(answers: Answers, column: str | None) -> list[Answers]:
    """Parted by a column that names each row's question."""
    if column is None:
        return [answers]
    names, cells, left_out = answers.cells[column], answers.cells, answers.left_out
    if len(nameless := cells.index[(names == "") & (cells[answers.label] != "")]):
        raise ValueError(f"Row {preview(nameless)} has a label but no question.")
    codes, questions = pd.factorize(recoded(names, labels.common_names(names).__getitem__))
    return [
        replace(
            answers,
            cells=cells[codes == code],
            left_out=None if left_out is None else left_out[codes == code],
            question=question,
            blanks=answers.blanks if code == 0 else 0,
        )
        for code, question in enumerate(questions)
        if question
    ]


def _row_numbers(table: Table) -> pd.Series:
    """The rows counted from 1, after the name of their file if it is one of several."""
    cells = table.cells
    if FILE not in cells:
        return pd.Series(np.arange(1, len(cells) + 1), cells.index).astype(str)
    return cells[FILE] + " | " + (cells.groupby(FILE).cumcount() + 1).astype(str)


def _melted(
    whole: Answers, names: list[str], schema: Schema, table: Table, options: Options
) -> Answers:
    """A row for each filled cell of the named columns. An item with none keeps an empty one."""
    cells = whole.cells
    values = cells[names].to_numpy(dtype=object)
    keep = values != ""
    if schema.layout == "raters":
        keep[0] |= ~keep.any(axis=0)
    else:
        keep[:, 0] |= ~keep.any(axis=1)
    rows, places = np.nonzero(keep)
    path = "" if names[0] in table.cells else os.path.commonprefix(names).rpartition(".")[0]
    members = [schema.parts.get(n, ("", n.removeprefix(f"{path}.")))[1] for n in names]
    beside = [*schema.task, *schema.pair, schema.worker, schema.question, whole.gold, LEFT_OUT]
    beside += [*columns.kept_columns(cells, options).values(), FILE]
    long = cells[[name for name in cells if name in beside]].iloc[rows]
    long = long.assign(
        **{HEADING: pd.Index(members).take(places), CELL: pd.array(values[keep], str)}
    )
    if schema.layout == "wide":  # so that nobody seems to have seen an item that has no votes
        long[HEADING] = long[HEADING].where(long[CELL] != "", "")
    return replace(
        whole,
        cells=long,
        task=schema.task or [HEADING],
        worker=HEADING if schema.layout == "wide" else schema.worker,
        label=HEADING if schema.layout == "counts" else CELL,
        left_out=long.get(LEFT_OUT),
        blanks=0 if schema.layout == "counts" else int((~keep).sum()),
        notes=[f"Columns of votes: {preview(names, 10)}."],
    )


def _counted(answers: Answers, column: str) -> Answers:
    """With each row as many times as its count says."""
    cells = answers.cells
    codes, distinct = pd.factorize(cells[column])
    n = np.array([labels.count(cell or "0") for cell in distinct])[codes]
    if (bad := ~(n >= 0) | (n != n.round())).any():
        row = cells.iloc[bad.argmax()]
        raise ValueError(
            f"Row {row.name} has {row[column][:40]!r} for {row[answers.label]!r}, which is no "
            "count of votes. Name the columns of counts with `columns=`."
        )
    if n.sum() > MAX_VOTES:
        raise ValueError(f"The counts add up to {n.sum():,.0f} votes; the limit is {MAX_VOTES:,}.")
    # Shuffled, or an item's first vote would always be for the first class.
    votes = np.random.default_rng(0).permutation(np.repeat(np.arange(len(n)), n.astype(int)))
    tasks = joined(cells[list(answers.task)])
    unvoted = cells[~tasks.isin(tasks[n > 0]) & ~tasks.duplicated()]
    cells = pd.concat([cells.iloc[votes], unvoted.assign(**{answers.label: ""})])
    return replace(answers, layout=NAMES["counts"], cells=cells, left_out=None)


def _rejections(cells: pd.DataFrame, schema: Schema) -> pd.Series | None:
    """The reason that each row is no vote, if a column of statuses plainly gives one."""
    task = list(schema.task)
    for name in without(cells, [*schema.answers, *task]):
        last = plain(name.rpartition(".")[2])
        if not called([last], STATUS):
            continue
        reasons = {status: status for status in NO_VOTE}
        if not last.endswith(("status", "state")):
            reasons |= dict.fromkeys(
                ["1", "yes", "y", "x"], last.removeprefix("is").removeprefix("was")
            )
        left_out = recoded(cells[name], labels.class_key).map(reasons).fillna("")
        if (left_out == "").all():
            continue
        # A status that never differs among an item's rows is the item's own, as a paper's is.
        again = cells.duplicated(task)
        if not again.any() or (again != cells.duplicated([*task, name])).any():
            return left_out
    return cells.get(LEFT_OUT)
