"""Whether a grid lies as it seems to. Where it could lie two ways, the refusal offers each."""

import os
import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from crowdgp.readers import columns
from crowdgp.readers.columns import called, likely_roles, mentioning, without
from crowdgp.readers.layouts.shapes import Grid
from crowdgp.readers.parts import Options, advice
from crowdgp.votes.ids import preview

METADATA = "batch|split|fold|round|wave|group|condition|index|row|order|age|gender|length"
ITEM = (
    r"(q|i|item|task|question|clip|image|img|pic|picture|photo|video|audio|doc|document|text|essay"
    r"|sentence|statement|tweet|sample|example|case|patient|stim|stimulus)\d+"
    "|.+(jpe?g|png|wav|mp3|mp4)"
)
RATER = rf"({columns.PERSON}|ann|expert|participant|respondent)(\d+|[a-z])"
VOTER = rf"({columns.ANSWER}|model|system|rule|person|student|reader|observer)s?\d+"
CLASS = "yes|no|true|false|pos|neg|positive|negative|neutral|other|none|agree|disagree"
ROLES = ("task", "worker", "label")
WIDE = advice(layout="wide")


def annotators(
    cells: pd.DataFrame, task: list[str], names: list[str], options: Options
) -> list[str]:
    """The columns that are annotators, if the table is certainly wide."""
    names, strangers = (names, []) if options.columns else _without_remarks(cells, names, options)
    voters, grid = without(names, strangers), Grid(cells[names], options)
    repeated = check_key(cells, task, voters)
    _refuse_counts(grid)
    if (repeated or len(voters) < 2) and len(task + names) > 2 and not options.columns:
        raise ValueError(
            f"The columns {preview(cells.columns, 12)} are not named as a long table's, and do not "
            f"look like annotators. Pass {likely_roles(cells, task + names, ROLES)}; or {WIDE} if "
            "they are annotators."
        )
    if _lies_across(cells, task, voters):
        raise ValueError(
            f"The columns {preview(voters, 3)} could be items, with a row for each rater, or "
            f"annotators. Pass {advice(layout='raters')} for items, or {WIDE} for annotators."
        )
    if options.columns:
        return names
    if strangers:
        raise ValueError(
            f"The column {preview(strangers)} does not hold the other columns' labels. Pass "
            f"{only_these(names, strangers)} to leave it out, or {WIDE} if it is an annotator."
        )
    if not grid.holds_rules():  # whose headings pair a class with a letter, as spam_a does
        _refuse_crossed(names)
    if not task:
        raise ValueError(
            f"No task column was found among {preview(cells.columns, 12)}. Pass {WIDE} "
            f"{only_these(names)} to number the items by row, or name it with `task_column=`."
        )
    for at in (-1, 0):
        if names[at] not in _alike(names) and grid.is_derived(at):
            raise ValueError(
                f"The column {names[at]!r} follows from the others, as a majority or a sum does. "
                f"Pass {only_these(names, [names[at]])} to leave it out, or {WIDE} if it is an "
                "annotator."
            )
    return names


def items(cells: pd.DataFrame, names: list[str], options: Options) -> list[str]:
    """The columns that are items, in a table with a row for each rater."""
    names, strangers = _without_remarks(cells, names, options)
    # All may give one item a class that no other has, so like headings vouch for a column,
    # unless they only number a survey's questions.
    strangers = without(strangers, _alike(without(names, called(names, r"q\d+"))))
    if len(strangers) == len(names) > 2 and not options.layout:
        raise ValueError(
            f"The columns {preview(names)} share no labels. If each row is one vote, pass "
            f"{likely_roles(cells, names, ROLES)}; if each column is an item, {only_these(names)}."
        )
    if 0 < len(strangers) < len(names):
        raise ValueError(
            f"The column {preview(strangers)} does not hold the other columns' labels. Pass "
            f"{only_these(names, strangers)} to leave it out, or {only_these(names)}."
        )
    return names


def check_key(cells: pd.DataFrame, task: list[str], voters: list[str]) -> bool:
    """Whether items have several rows. Refuse that if another column tells the rows apart."""
    repeated = bool(task) and cells.duplicated(task).mean() > 0.25
    if not repeated or len(voters) < 2:
        return bool(repeated)
    for name in without(cells, [*task, *voters, ""])[:10]:
        if not cells.duplicated([*task, name]).any():
            raise ValueError(
                f"Rows with the same {preview(task)} differ in {name!r}. Pass "
                f"{advice(task_column=[*task, name])} if they are different items."
            )
    return True


def only_these(names: list[str], unwanted: Sequence[str] = ()) -> str:
    """The option that names these columns, by a pattern if they are many."""
    names = without(names, unwanted)
    start = os.path.commonprefix(names)
    is_exact = re.fullmatch(r"[\w .-]+", start) and not any(n.startswith(start) for n in unwanted)
    if len(names) > 8 and is_exact:
        return advice(columns=[start + "*"])
    return advice(columns=names) if 0 < len(names) <= 200 else "`columns=`"


def _without_remarks(
    cells: pd.DataFrame, names: list[str], options: Options
) -> tuple[list[str], list[str]]:
    """The columns that may be votes, and those of them that are in doubt.

    A column is passed over if both its values and its heading say that it holds no votes.
    """
    strangers = Grid(cells[names], options).strangers()
    suspects = called(names, METADATA) + mentioning(names, "time|date|seconds|duration")
    others = mentioning(strangers, columns.REMARK)
    if len(without(names, strangers)) > 1:
        others += [name for name in suspects if name in strangers]
    return without(names, others) or names, without(dict.fromkeys(strangers + suspects), others)


def _refuse_counts(grid: Grid) -> None:
    names = grid.names
    if grid.holds_shares():
        raise ValueError(
            f"The columns {preview(names)} add up to 1, as shares of classes do. Save the counts "
            f"of votes instead, or pass {WIDE} if they are annotators."
        )
    says_so = called(names, CLASS) or mentioning(names, "n|num|counts?|votes") == names
    unlike = not _alike(names)
    if grid.holds_counts() and (says_so or grid.compete(unlike) or (unlike and grid.is_lopsided())):
        raise ValueError(
            f"The columns {preview(names)} could be classes, with a count of votes in each cell, "
            f"or annotators. Pass {advice(layout='counts')} for counts, or {WIDE} for annotators."
        )
    if "m" not in names and (counts := called(names, columns.FREQUENCY)):  # not a, b, ... m, n
        raise ValueError(
            f"The column {counts[0]!r} may hold frequencies, and then a row is many items. Write "
            f"a row for each item, or pass {only_these(names, counts)} to count each row once."
        )


def _refuse_crossed(names: list[str]) -> None:
    """Headings such as ann_tone, ann_style, bob_tone and bob_style pair people with questions."""
    words = [re.findall(r"[^\W\d_]+\d*|\d+", name) for name in names]
    for cut in (1, -1, 2, -2):
        starts, ends = ["".join(w[:cut]) for w in words], ["".join(w[cut:]) for w in words]
        if 1 < len(set(starts)) < len(names) == len(set(starts)) * len(set(ends)):
            halves = [starts, ends] if called(ends, rf"{RATER}|[arw]?\d+") else [ends, starts]
            ways = [
                advice(columns=[n for n, part in zip(names, half, strict=True) if part == half[0]])
                for half in halves
            ]
            raise ValueError(
                f"The columns {preview(names)} could be several questions for each annotator. Name "
                f"one question's, as in {' or '.join(ways)}; or pass {WIDE} if all are annotators."
            )


def _lies_across(cells: pd.DataFrame, task: list[str], names: list[str]) -> bool:
    """Whether the headings are like items or far outnumber the rows, or the ids are like raters."""
    if 2 * len(called(names, rf"{RATER}|[wr]\d+")) > len(names):
        return False
    like_items = {*called(names, ITEM), *(name for name in names if "?" in name)}
    if not called(task, "|".join(columns.HEADINGS["task"][:-1])):  # nothing says they are items
        many = len(names) > 10 + 2 * len(cells)
        like_items |= {name for name in names if many or name.count(" ") > 1}
        if len(names) > len(cells):
            numbered = called(_alike(names), r"[a-z]{4,}\d+")
            like_items |= set(without(numbered, called(names, VOTER)))
    people = "expert|observer|listener|evaluator|assessor|reader"
    if called(task, f"{people}|name|student|person" if len(names) > len(cells) else people):
        return True
    ids = cells[task[0]].head(50).tolist() if task else [""]
    return 2 * len(like_items) > len(names) or called(ids, RATER) == ids


def _alike(names: list[str]) -> list[str]:
    """The headings that differ from another only in a number, a letter or the row of a grid."""
    stems = [re.sub(r"\d+|[\W_][a-zA-Z]$| \[.*\]$|[\W_]", "", name) for name in names]
    uses = Counter(stems)
    return [name for name, stem in zip(names, stems, strict=True) if uses[stem] > 1]
