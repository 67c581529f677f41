"""Which columns of a table hold the task, the worker and the label."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from crowdgp.readers.spelling import key
from crowdgp.votes.ids import preview

SYNONYMS = {
    "task": "task taskid item itemid question questionid example exampleid instance instanceid "
    "object objectid sample sampleid unit unitid subject subjectid doc docid document documentid "
    "imageid hitid",
    "worker": "worker workerid annotator annotatorid rater raterid labeler labelerid labeller "
    "labellerid judge judgeid coder coderid user userid username performer reviewer contributor",
    "label": "label answer response vote rating annotation judgment judgement class category "
    "choice",
    "gold": "gold golden goldlabel knownanswer",
}
WEAK_TASK_NAMES = "id image file filename name"
NOT_ANNOTATORS = (
    "text sentence content comment comments note notes remarks url truth groundtruth truelabel "
    "date time timestamp"
)


@dataclass(frozen=True)
class Choices:
    """What the user settled; None is left to the reader."""

    task_column: str | None = None
    worker_column: str | None = None
    label_column: str | None = None
    text_column: str | None = None
    wide: bool | None = None
    workflow: str | None = None


def votes_table(
    table: pd.DataFrame, task: Any, worker: Any, label: Any, **others: Any
) -> pd.DataFrame:
    """The common form: `gold` is a known answer, and `left_out` the reason a row is no vote."""
    columns = {"task": task, "worker": worker, "label": label, "gold": "", "left_out": ""}
    return pd.DataFrame(columns | others, index=table.index)


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def named(table: pd.DataFrame, name: str) -> str:
    """The column that the user means, in any letter case."""
    matches = (
        [name] if name in table else [column for column in table if plain(column) == plain(name)]
    )
    if len(matches) != 1:
        raise ValueError(f"There is no column {name!r} among {preview(table.columns, 30)}.")
    return matches[0]


def only(candidates: Iterable[str], role: str, chosen: str | None = None) -> str:
    """The one candidate, or the one that the user chose, with or without its platform's prefix."""
    found = list(candidates)
    if chosen is not None:
        matches = [name for name in found if chosen == name] or [
            name for name in found if plain(chosen) in map(plain, [name, *re.split("[.:]", name)])
        ]
        if len(matches) != 1:
            raise ValueError(f"The {role} {chosen!r} is not one of {preview(found, 10)}.")
        return matches[0]
    if not found:
        raise ValueError(f"No {role} was found in the file.")
    if len(found) > 1:
        raise ValueError(
            f"The {role} could be {preview(found, 10)}. Pick one with --{role}-column."
        )
    return found[0]


def find(table: pd.DataFrame, role: str, chosen: str | None = None) -> str | None:
    """The column for a role: the user's choice, or the one synonym that the table has."""
    if chosen is not None:
        return named(table, chosen)
    for names in (SYNONYMS[role], *(WEAK_TASK_NAMES.split() if role == "task" else ())):
        if found := [column for column in table if plain(column) in names.split()]:
            return only(found, role)
    return None


def read_long(table: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    given = {
        "task": choices.task_column,
        "worker": choices.worker_column,
        "label": choices.label_column,
    }
    taken = [named(table, name) for name in [*given.values(), choices.text_column] if name]
    columns = []
    for role, chosen in given.items():
        column = find(table if chosen else table.drop(columns=taken), role, chosen)
        if column is None:
            raise ValueError(
                f"No {role} column was found among {preview(table.columns, 12)}. Name it with "
                f"--{role}-column, or use --wide if each annotator has a column."
            )
        columns.append(table[column])
    gold = find(table.drop(columns=taken), "gold")
    return votes_table(table, *columns, gold=table[gold] if gold else "")


def is_wide(table: pd.DataFrame, choices: Choices) -> bool:
    if choices.wide is not None:
        return choices.wide
    long_names = f"{SYNONYMS['worker']} {SYNONYMS['label']}".split()
    return not (
        choices.worker_column
        or choices.label_column
        or any(plain(name) in long_names for name in table)
    )


def read_wide(table: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    """A row for each item and a column for each annotator."""
    text = [named(table, choices.text_column)] if choices.text_column else []
    task = find(table, "task", choices.task_column)
    if task is None and table.iloc[:, 0].is_unique:
        task = table.columns[0]
    if task is None:
        raise ValueError(
            f"No task, worker or label column was found among {preview(table.columns, 12)}. "
            "Give it a header and a column of item ids, or use --task-column, --worker-column "
            "and --label-column."
        )
    gold = find(table, "gold")
    answers = table.drop(columns=[task, *text, *([gold] if gold else [])])
    if answers.columns[0:1].tolist() == [""]:  # the row numbers that pandas writes
        answers = answers.iloc[:, 1:]
    other = [
        name for name in answers if plain(name) in f"{NOT_ANNOTATORS} {WEAK_TASK_NAMES}".split()
    ]
    answers = answers.drop(columns=other)
    if not choices.wide:
        _check_annotators(answers, table[task])
    cells = answers.stack()
    rows = cells.index.get_level_values(0)
    long = pd.DataFrame(
        {"worker": cells.index.get_level_values(1), "label": cells.to_numpy()}, index=rows
    )
    return votes_table(
        long,
        table.loc[rows, task].to_numpy(),
        long["worker"].to_numpy(),
        long["label"].to_numpy(),
        gold=table.loc[rows, gold].to_numpy() if gold else "",
    )


def _check_annotators(answers: pd.DataFrame, tasks: pd.Series) -> None:
    """Annotators' columns share their labels; a long table with odd names would not."""
    advice = (
        "Name the columns of a long table with --task-column, --worker-column and --label-column, "
        "a text column with --text-column, or pass --wide if every column is an annotator."
    )
    values = {name: set(map(key, column.unique())) - {""} for name, column in answers.items()}
    if len(values) < 2:
        raise ValueError(f"The table has fewer than two columns of answers. {advice}")
    users = Counter(value for used in values.values() for value in used)
    for name, used in values.items():
        own = sum(users[value] == 1 for value in used)
        if own > len(used) / 2 and (own > 1 or len(values) > 2):
            raise ValueError(
                f"The column {name!r} does not hold the other columns' labels. {advice}"
            )
    repeated = tasks[tasks.duplicated() & (tasks != "")]
    if len(repeated) > len(tasks) / 4:
        raise ValueError(
            f"Task {preview(repeated, 1)} has several rows, as in a long table. {advice}"
        )
