"""Why the values refuse a reading that the headings allow."""

from collections import Counter

from crowdgp.analysis.screening import SAMPLE, classes_used, fits, rough_alpha, splits
from crowdgp.readers import headings
from crowdgp.readers.cells import Cells
from crowdgp.readers.headings import CORNER, having, matching, without
from crowdgp.readers.melt import melt
from crowdgp.readers.options import LAYOUTS, Options
from crowdgp.votes.spelling import NUMBER

LEAST_ALPHA = 0.15  # of columns of numbers whose headings could be anything


def objection(cells: Cells, options: Options, given: Options) -> str:
    """What speaks against whatever the user left to the headings, or "" if nothing does."""
    if LAYOUTS[options.layout] == "question":
        return "" if options.pair else _against_rows(cells, options, given)
    key = [] if given.task_column or options.count_column else options.task_column
    if key and cells.duplicated(key).any():
        return f"Several rows have the same {key[0]!r}."
    if given.columns or options.layout == "counts":
        return ""
    return _against_columns(cells, options, given)


def _against_rows(cells: Cells, options: Options, given: Options) -> str:
    """No other column may tell an item's rows apart, or hold further answers."""
    roles = options.task_column, [options.question_column], [options.worker_column]
    task, question, worker = (list(matching(cells, filter(None, names))) for names in roles)
    item, label = task + question, options.columns[0]
    is_standard = task[0] in ("task", "item") and headings.role(label) == "label"
    is_listed = options.worker_column[-1:] in ("", "s")
    if not (given.task_column or is_standard or is_listed or cells.duplicated(item).any()):
        return f"No {task[0]!r} would have two votes."
    if question and not (given.question_column or splits(cells, question[0], task)):
        return "No item would be asked more than one question."
    is_open = not (is_standard or given.columns)
    used = item + worker + having(cells, "aside|summary") + [*options.columns, CORNER]
    for name in without(headings.own(cells), used):
        if is_open and not (
            is_listed or splits(cells, label, item) and splits(cells, label, worker)
        ):
            return f"{label!r} would follow from the item or from the worker."
        is_unique = cells[name].nunique() > len(cells) / 2
        if (is_unique and headings.role(name) == "id") or not splits(cells, name, item):
            continue
        is_trait = not splits(cells, name, worker)
        is_part = headings.role(name) == "text" or (having([name], "id|item") and not is_trait)
        if not given.task_column and (is_part or splits(cells, name, item + worker)):
            return f"One item would have more than one {name!r}."
        if is_open and not (is_trait or is_unique):
            return f"The column {name!r} could hold answers too, or name the item."
    return ""


def _against_columns(cells: Cells, options: Options, given: Options) -> str:
    """The columns of votes, and no others, must share their answers."""
    others = without(
        having(cells, "|worker"), [*options.columns, *options.task_column, options.worker_column]
    )
    used = classes_used(cells[[*options.columns, *others]])
    pooled: Counter = sum(map(used.__getitem__, without(used, others)), Counter())
    for name in used if len(cells) > 1 else []:
        if fits(used[name], pooled if name in others else pooled - used[name]) == (name in others):
            return f"It is not clear whether the column {name!r} holds votes."
    if given.layout or options.layout == "raters" or headings.families(options.columns):
        return ""
    if (
        len(pooled) < 2
        or len(options.columns) > len(cells)
        or headings.is_worker(cells[options.task_column[0]].iloc[0])
    ):
        return "The columns could be workers, items or classes."
    rows = melt(cells.head(SAMPLE), options)["answer"]
    if all(map(NUMBER.fullmatch, pooled)) and rough_alpha(rows, 15) < LEAST_ALPHA:
        return "These numbers could be votes, counts, or answers to several questions."
    return ""
