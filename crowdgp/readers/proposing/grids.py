"""Schemas whose cells are votes: a column for each annotator, for each item or for each class."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdgp.readers import columns, labels
from crowdgp.readers.columns import LIKELY, SURE, all_named, called, hint, mentioning, without
from crowdgp.readers.parts import FILE, FOLDER, ROW, Schema, Table
from crowdgp.readers.proposing import blocks, evidence
from crowdgp.readers.proposing.blocks import RATER, Block, Parts
from crowdgp.readers.proposing.evidence import FEW, Proposal, Sample, together
from crowdgp.readers.proposing.keys import Key, refined
from crowdgp.readers.proposing.long import CHOSEN

ITEM = (
    r"(q|i|item|task|question|clip|image|img|pic|picture|photo|video|audio|doc|document|text|essay"
    r"|sentence|statement|tweet|sample|example|case|patient|stim|stimulus)\d+"
    "|.+(jpe?g|png|wav|mp3|mp4)"
)
CLASS = "yes|no|true|false|pos|neg|positive|negative|neutral|other|none|agree|disagree"
SLOT = rf"({columns.ANSWER})s?\d+"
TIME = r"\d{1,4}[-/.]\d\d?[-/.]\d+\b.*|\d\d?:\d\d.*"
PRIOR = {"wide": 2.5, "raters": 0.5, "counts": 0.5}  # wide tables are the commonest
DOUBT = 0.5  # what a reading loses by taking in doubtful columns: too little to settle it


def grid_proposals(
    sample: Sample, free: list[str], layout: str, table: Table
) -> Iterator[Proposal]:
    options = sample.options
    ids = [n for n in free if max(hint(n, "task") + 1, hint(n, "worker")) >= SURE]
    names = without(free, [*ids, "", ROW, FILE, FOLDER, *_marks(free)])
    names = without(names, columns.kept_columns(free, options).values())
    names = [name for name in names if name in table.wording] if table.wording else names
    if options.columns:
        names = all_named(sample.names, options.columns)
    first = next(filter(None, free), "")
    could_be_id = sample.is_unique(first) and not options.columns
    could_be_id = could_be_id and first not in blocks.family(names)
    is_form = layout == "raters" and _holds_times(sample, first)
    for voters in [names, names[1:]] if could_be_id and names[:1] == [first] else [names]:
        for block, parts in _arrangements(sample, voters, layout, table):
            wider = tuple(without(names, without(names, block.names + block.doubtful)))
            for found in _keyed(sample, free, block.names, layout, parts):
                points = found.points + (4 if table.wording and layout == "raters" else 3 * is_form)
                if options.layout != "wide" or not block.doubtful:
                    yield replace(found, points=points)
                if (
                    block.doubtful
                    and not parts
                    and {*found.schema.task, found.schema.worker}.isdisjoint(wider)
                ):
                    yield Proposal(
                        replace(found.schema, answers=wider), points - DOUBT, found.named
                    )


def _arrangements(
    sample: Sample, names: list[str], layout: str, table: Table
) -> Iterator[tuple[Block, Parts]]:
    """Each likely set of columns of votes, as one question and as several."""
    options = sample.options
    if layout == "counts":
        yield Block(names if options.columns else _counts(sample, names), []), {}
        return
    found = [Block(names, [])] if options.columns else blocks.blocks(sample, names, layout)
    if not found and (options.layout or options.scores):
        found = [Block([name for name in names if hint(name, "label") >= 0], [])]
    if not found:
        return
    voters = {name for block in found for name in block.names}
    every = Block([name for name in names if name in voters], [])
    wants_several = options.question or options.label_column or options.kind == "questions"
    groups = [block.names for block in found]
    parts = blocks.survey_questions(groups, table.wording) if layout == "raters" else {}
    if parts and (wants_several or not options.columns):
        yield every, parts
        return
    if layout == "raters" and found and not parts:
        found = [Block(every.names, found[0].doubtful)]
    are_rules = all(len(sample.values(name).classes) < 2 for name in every.names)
    if are_rules and layout == "raters" and not (options.layout or sample.filled(names[0]).all()):
        return
    if wants_several or not (options.layout or options.columns or are_rules):
        crossed = list(blocks.crossings(every.names))
        yield from ((every, parts) for parts in crossed)
        if crossed and len(found) > 1:  # each block is then one of the questions
            return
    if not (options.question or options.label_column) or options.question_column or len(found) == 1:
        yield from ((block, {}) for block in found[:3])


def _keyed(
    sample: Sample, free: list[str], names: list[str], layout: str, parts: Parts
) -> Iterator[Proposal]:
    """Proposals for these columns of votes, with the best key of the rows and its refinements."""
    if len(names) < (1 if sample.options.layout else 2):
        return
    values = sample.values(*names)
    rows, places = np.nonzero(values.codes >= 0)
    question, member = (
        pd.factorize(np.array([parts.get(name, ("", name))[at] for name in names]))[0][places]
        for at in (0, 1)
    )
    others = without(free, names)[: 3 * FEW]
    key = _row_key(sample, others, rows, places, "worker" if layout == "raters" else "task")
    hints = _heading_points(sample, names, parts, layout, key.task[0])
    hints += 1 if parts else 0
    unused = columns.hinted(without(others, key.task), "task" if layout == "raters" else "worker")
    hints -= 2 if unused or (columns.hinted(names, "label") and not sample.options.columns) else 0
    if layout != "counts" and len(values.classes) == 1 and not sample.options.layout:
        hints -= 2
    if len(rows) == 0:
        return
    for one in refined(sample, key, others, rows, places) if layout == "wide" else [key]:
        item, worker = one.ids(sample)[rows], member
        if layout == "raters":
            item, worker = worker, item
        item = together(item, question)
        answer = values.codes[rows, places]
        if layout == "counts":
            points = 3 + _count_points(values.codes, _as_counts(values))
            points -= 6 * evidence.repeated_share(item, worker)
        else:
            points = evidence.design_points(item, worker) + _answer_points(
                item, worker, question, answer, values
            )
        points += PRIOR[layout] + one.points + (np.log(len(names)) / 4)
        if layout == "wide" and FILE in free:  # a column in several files is not one person's
            points -= 6 * evidence.repeated_share(item, worker)
        if layout == "wide" and len(names) > len(sample.cells) and one.named < LIKELY:
            points -= 1  # the rows are no likelier to be items than raters
        task, rater = ((), one.task[0]) if layout == "raters" else (one.task, None)
        is_slots = not sample.options.layout and called(names, SLOT) == names and layout == "wide"
        shape = "slots" if is_slots else layout
        schema = Schema(shape, task, rater, tuple(names), one.question, parts=parts)
        yield Proposal(schema, points + one.named + hints, one.named + hints)


def _answer_points(
    item: np.ndarray,
    worker: np.ndarray,
    question: np.ndarray,
    answer: np.ndarray,
    values: evidence.Values,
) -> float:
    """As for a long table, but columns that share their classes cannot be mere traits."""
    points = []
    for rows in (question == code for code in np.unique(question)[:FEW]):
        found = evidence.fit(item[rows], worker[rows], answer[rows], values, traits=False)
        points.append(found.points)
    return float(np.mean(points))


def _row_key(
    sample: Sample, names: list[str], rows: np.ndarray, places: np.ndarray, role: str
) -> Key:
    """The column that names each row's item or rater. Failing one, the rows are numbered."""
    options = sample.options
    chosen = options.task_column if role == "task" else [options.worker_column or ""]
    if any(chosen):
        return Key(tuple(all_named(sample.names, chosen)), CHOSEN)
    first = next(filter(None, sample.names), "")

    def key(name: str) -> Key:
        cells = pd.Series(sample.column(name))
        if name == "":  # an index, which says less if it only counts the rows
            return Key((name,), 0, points=1.1 if cells.str.isdigit().all() else LIKELY + 0.1)
        is_first = name == first and not called([name], columns.TEXT)
        points = 1.2 * (is_first and hint(name, role) == 0) - 4 * (cells == "").mean()
        points -= 3 if _holds_times(sample, name) else 0
        points -= 0 if is_first or hint(name, role) or name == ROW else LIKELY
        is_subject = is_first and role == "worker"  # as a study calls its raters, and others items
        return Key((name,), max(hint(name, role), -0.5 if is_subject else -3), points=points)

    def worth(one: Key) -> float:
        repeats = evidence.repeated_share(one.ids(sample)[rows], places)
        is_named = one.named >= LIKELY and one.task[0] not in (FILE, FOLDER)
        return one.named + one.points - (1 if is_named else 6) * repeats

    return max(map(key, dict.fromkeys([*names, ROW])), key=worth)


def _heading_points(sample: Sample, names: list[str], parts: Parts, layout: str, key: str) -> float:
    """Points for headings that sound like what the layout takes them for."""
    members = [parts[name][1] if parts else name.rpartition(".")[2] or name for name in names]
    wordy = [name for name in members if "?" in name or name.count(" ") > 2]
    ids = sample.column(key)[: 5 * FEW].tolist()
    as_items = len({*called(members, ITEM), *wordy}) / len(names)
    as_items += len(called(ids, RATER)) / len(ids)
    like_workers = {*called(members, f"{RATER}|{SLOT}"), *mentioning(members, columns.PERSON)}
    as_workers = len(like_workers) / len(names)
    if layout == "raters" and called(members[-1:], columns.SUMMARY):  # which sum up annotators
        as_workers += 0.75
    if layout == "counts":
        counted = called(members, CLASS) or mentioning(members, "n|num|counts?|votes") == members
        numbered = without(blocks.family(members), called(members, r"\d+"))
        return 2 if counted else -2 * len(numbered) / len(names)
    alike = len(blocks.family(members)) / len(names) / 2
    return alike + 2 * (
        as_items - as_workers if layout == "raters" else as_workers - 0.75 * as_items
    )


def _holds_times(sample: Sample, name: str) -> bool:
    return all(re.fullmatch(TIME, cell) for cell in sample.column(name)[:FEW])


def _marks(names: list[str]) -> list[str]:
    """A quiz adds columns such as "Which pet? [Score]" beside "Which pet?"."""
    known = set(names)
    return [name for name in names if " [" in name and name.rpartition(" [")[0] in known]


def _as_counts(values: evidence.Values) -> np.ndarray:
    return np.array([*map(labels.count, values.classes), 0])[values.codes]


def _counts(sample: Sample, names: list[str]) -> list[str]:
    """The columns of whole numbers, without their total. If asked for counts, any numbers."""
    totals = f"{columns.TRUTH}|{columns.FREQUENCY}|(grand)?total.*|all|sum|majority.*|entropy"
    names = without(names, called(names, totals) + columns.hinted(names, "label"))
    counts = _as_counts(sample.values(*names))
    is_count = (counts >= 0) & (counts % 1 == 0)
    kept = is_count.mean(axis=0) > 0.5 if sample.options.layout else is_count.all(axis=0)
    is_total = (2 * counts == counts[:, kept].sum(axis=1, keepdims=True)).all(axis=0)
    if min(len(counts), kept.sum()) > 2 and is_total.sum() == 1:
        kept &= ~is_total
    return [name for name, is_kept in zip(names, kept, strict=True) if is_kept]


def _count_points(codes: np.ndarray, counts: np.ndarray) -> float:
    """Counts of votes pile up on an item's class, more than a multinomial's draws would.

    The agreement is Pearson's χ² over its degrees of freedom, less 1, for each further vote.
    Blank cells are left out of it, since annotators who share out the items leave blanks too.
    """
    counts, filled = np.nan_to_num(counts), codes >= 0
    totals = counts.sum(axis=1, keepdims=True)
    if len(counts) > 2 and np.ptp(totals) == 0 and np.ptp(counts, axis=0).any():
        return 3 + 4 * len(counts) / (len(counts) + FEW)
    shares = filled * counts.sum(axis=0) / filled.sum(axis=0).clip(1)
    expected = totals * shares / shares.sum(axis=1, keepdims=True).clip(1e-9)
    freedom = ((expected > 0).sum(axis=1, keepdims=True) - 1).clip(0)
    excess = ((counts - expected) ** 2 / expected.clip(1e-9)).sum() - freedom.sum()
    alpha = excess / max((freedom * (totals - 1)).sum(), 1)
    unvoted = (totals == 0).mean()  # common where 0 is a class, and rare among counts
    return (10 * np.sqrt(alpha) if alpha > 0 else -3) - 12 * unvoted
