"""Proposing schemas for a table, and choosing one. This looks at a sample, and reads no votes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from crowdgp.readers import columns, nested, parts
from crowdgp.readers.cells import texts_of
from crowdgp.readers.columns import NoSuchColumn, all_named, without
from crowdgp.readers.parts import FILE, FOLDER, ROW, Offer, Options, Schema, Table, Undecided
from crowdgp.readers.proposing.evidence import Proposal, Sample, overlap, sampled
from crowdgp.readers.proposing.grids import grid_proposals
from crowdgp.readers.proposing.long import long_proposals
from crowdgp.votes.ids import preview

MARGIN = 1.5  # points by which a schema must lead the next to be read unasked
ENOUGH = 4.5  # points that it needs in any case
PLAUSIBLE = 6  # points behind the best, past which a schema is not offered
MAX_OFFERS, MAX_DEPTH = 4, 5
# The grids that have no place for the column that an option names.
EXCLUDED = {
    "task_column": ["raters"],
    "worker_column": ["wide", "counts"],
    "question_column": ["raters", "counts"],
}


def choose(table: Table, options: Options) -> Schema:
    """The one clear winner. Otherwise a refusal that offers the best few."""
    ranked, sample = propose(table, options)
    best, *rivals = ranked
    is_named = best.named >= (5 if best.schema.lists else 6)
    is_told = is_named or options.layout or options.columns or options.label_column
    close = [one for one in rivals if one.points > best.points - MARGIN]
    # Where the values overrule the headings, one of them misleads, and only the user knows which.
    better_named = [one for one in rivals if one.named > best.named + 1]
    if table.unreached and _seems_shifted(sample, best.schema, table.unreached):
        raise ValueError("Every row is a cell short of the header. Look for a lost separator.")
    if table.headless and not (options.task_column or options.columns or options.worker_column):
        cause = f"There is no header: the first row is {preview(table.cells.iloc[0])}."
    elif close or (better_named and not (options.layout or options.columns)):
        cause = f"The columns {preview(table.cells.columns, 12)} can be read in several ways."
    elif best.points < ENOUGH and not is_told:
        cause = f"It is not clear that the columns {preview(table.cells.columns, 12)} hold votes."
    else:
        return best.schema
    shown = [best, *close[: MAX_OFFERS - 2], *better_named[:1], *rivals]
    offers = [_offer(one.schema, table, options, ranked) for one in shown]
    raise Undecided(cause, [one for at, one in enumerate(offers) if one not in offers[:at]])


def propose(table: Table, options: Options) -> tuple[list[Proposal], Sample]:
    """The plausible schemas, best first, and the sample on which the best was weighed."""
    found, errors = [], []
    top = sampled(table.cells)
    top = nested.flattened(top.assign(**{ROW: list(map(str, range(len(top))))}))
    for lists, cells, inner in _views(top, options, (), []):
        sample = Sample(cells, options)
        try:
            proposals = _proposals(sample, table, inner)
        except NoSuchColumn as error:
            errors.append(error)
            continue
        for one in proposals:
            if not lists or _needs_lists(one.schema, lists[-1], inner, options):
                found.append((replace(one, schema=replace(one.schema, lists=lists)), sample))
    if not found and errors:
        raise errors[-1]
    if not found:
        raise ValueError(
            f"No votes were found among the columns {preview(table.cells.columns, 12)}. Check the "
            "options that name them, and `separator=`."
        )
    found.sort(key=lambda pair: -pair[0].points)
    found = [pair for pair in found if pair[0].points > found[0][0].points - PLAUSIBLE]
    if asked := options.question or texts_of(options.label_column):
        found = [pair for pair in found if _asks(*pair, asked)] or found
    ranked: list[Proposal] = []
    for one, sample in found:
        if not any(_are_alike(sample, one.schema, other.schema) for other in ranked):
            ranked.append(one)
    return ranked, found[0][1]


def _views(
    cells: pd.DataFrame, options: Options, lists: nested.Lists, inner: list[str]
) -> Iterator[tuple[nested.Lists, pd.DataFrame, list[str]]]:
    """The table, and the same with each path of lists spread. `inner` are the last list's."""
    groups = list(nested.list_groups(cells[inner] if lists else cells, options.columns))
    crowds = [name for group in groups if columns.hinted(group, "worker") for name in group]
    yield lists, cells.drop(columns=crowds), inner
    for group in groups[:MAX_DEPTH] if len(lists) < MAX_DEPTH else []:
        spread = nested.flattened(sampled(nested.spread_lists(cells, group)))
        fields = [name for name in spread if name in group or name not in cells]
        yield from _views(spread, options, (*lists, group), fields)


def _proposals(sample: Sample, table: Table, inner: list[str]) -> list[Proposal]:
    """Those of every layout that can follow all the options."""
    options, layout = sample.options, sample.options.layout
    if layout == "files":
        owner = FOLDER if FOLDER in sample.names else FILE
        options = sample.options = replace(options, worker_column=options.worker_column or owner)
    chosen = [options.worker_column, options.question_column, *options.task_column]
    taken = all_named(sample.names, [name for name in chosen if name])
    free = without(
        sample.names, [*taken, columns.gold_column(sample.names, options), parts.LEFT_OUT]
    )
    grids = [name for name in ("wide", "raters", "counts") if layout in (None, name)]
    grids = without(
        grids,
        [grid for option in EXCLUDED if getattr(options, option) for grid in EXCLUDED[option]],
    )
    found = [one for grid in grids for one in grid_proposals(sample, free, grid, table)]
    if options.label_column:  # which in a grid can only name a question
        found = [
            one for one in found if one.schema.parts and _asks(one, sample, [options.label_column])
        ]
    if len(options.columns) == 1 and inner:  # a list of votes
        found = []
    is_long = layout not in ("wide", "raters") or (layout == "raters" and inner)
    is_grid = found and (options.label_column or options.columns)
    has_workers = options.worker_column or columns.hinted(free, "worker", 2)
    if is_long and (not is_grid or (options.columns and has_workers)):
        found += long_proposals(sample, free, inner)
    return found


def _needs_lists(
    schema: Schema, group: tuple[str, ...], inner: list[str], options: Options
) -> bool:
    """Whether a schema takes its answers from a list, and they are more than one worker's ticks."""
    if not set(schema.answers) <= set(inner):
        return False
    if options.layout == "raters" and schema.layout == "long" and schema.worker in (None, *inner):
        return False
    if schema.layout != "long":
        return not {*schema.task, schema.worker}.isdisjoint(inner)
    is_plain = schema.answers[0] in group
    return not is_plain or schema.worker in (None, *inner) or not set(schema.task).isdisjoint(inner)


def _asks(proposal: Proposal, sample: Sample, questions: Sequence[str]) -> bool:
    """Whether a schema may have these questions."""
    schema = proposal.schema
    names = {question for question, _ in schema.parts.values()} or schema.answers
    if schema.question and sample.options.question:
        names = set(sample.column(schema.question))
    with suppress(NoSuchColumn):
        return bool(all_named(names, questions))
    return False


def _are_alike(sample: Sample, one: Schema, other: Schema) -> bool:
    """Whether two schemas differ only in columns that say the same, as an id and its text do."""
    if replace(one, task=other.task, worker=other.worker) != other:
        return False
    workers = [(schema.worker or ROW,) for schema in (one, other)]
    return sample.are_twins(one.task, other.task) and sample.are_twins(*workers)


def _seems_shifted(sample: Sample, schema: Schema, last: str) -> bool:
    """Whether rows that never reach the last heading make no sense as they stand."""
    if schema.layout != "long":
        return last in schema.answers
    return overlap(sample.ids(*schema.task), sample.ids(schema.worker or ROW)) == 0


def _offer(schema: Schema, table: Table, options: Options, ranked: list[Proposal]) -> Offer:
    """The options that lead to a schema, but for those that the user has given."""
    is_long = schema.layout == "long"
    offer: Offer = {
        "layout": "counts" if schema.count else schema.layout,
        "task_column": schema.task[0] if len(schema.task) == 1 else list(schema.task),
        "worker_column": schema.worker,
        "question_column": schema.question,
    }
    if schema.parts:
        offer["question"] = list(dict.fromkeys(question for question, _ in schema.parts.values()))
    elif is_long and len(schema.answers) == 1 and (schema.worker or schema.count):
        offer["label_column"] = schema.answers[0]
    elif is_long or not _is_default(schema, table, ranked):
        offer["columns"] = _by_pattern(schema.answers, table)
    is_evident = is_long and not schema.count and (schema.worker or len(schema.answers) == 1)
    if is_evident or schema.layout == "slots":
        offer["layout"] = None
    if schema.worker == FILE and FOLDER not in table.cells:
        offer |= {"layout": "files", "worker_column": None}
    return {name: value for name, value in offer.items() if value and not getattr(options, name)}


def _is_default(schema: Schema, table: Table, ranked: list[Proposal]) -> bool:
    """Whether naming a grid's layout is enough, since no other of that layout has other columns."""
    others = [one.schema for one in ranked if one.schema.layout == schema.layout]
    is_only = all(set(one.answers) == set(schema.answers) for one in others)
    return is_only and schema.layout != "slots" and not table.headless


def _by_pattern(names: tuple[str, ...], table: Table) -> list[str]:
    pattern = [os.path.commonprefix(names) + "*"]
    matches = [name for name in table.cells if name.startswith(pattern[0][:-1])]
    return pattern if len(names) > 8 and matches == list(names) else list(names)
