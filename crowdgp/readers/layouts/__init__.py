"""Tables that come from no known platform: which way they lie, and where their answers are."""

from dataclasses import replace

from crowdgp.readers.columns import all_named, candidates, find_task, unclaimed
from crowdgp.readers.layouts import counts, grid, long, nested
from crowdgp.readers.parts import Answers, Options, Table

READERS = {
    "long": long.read_long,
    "wide": grid.read_wide,
    "raters": grid.read_raters,
    "counts": counts.read_counts,
    "files": long.read_personal,
}


def read_layout(table: Table, options: Options) -> Answers:
    if (holder := nested.holder(table, options)) is not None:
        if not nested.is_keyed(table.cells[holder]):
            return nested.read_lists(table, holder, options)
        table, options = nested.spread_keyed(table, holder, options)
    columns = all_named(table.cells, options.columns)
    if len(columns) == 1 and options.layout in (None, "long", "files"):
        options = replace(options, label_column=columns[0])
    layout = options.layout or _evident_layout(table, options)
    if layout != "raters":
        table.refuse_repeated_headings()
    return READERS[layout](table, options)


def _evident_layout(table: Table, options: Options) -> str:
    """The layout that the headings point to. Its reader refuses a table that does not fit it."""
    cells = table.cells
    names = unclaimed(cells, options)
    workers = all_named(cells, [options.worker_column]) if options.worker_column else []
    workers = workers or candidates(names, "worker")
    labelled = options.label_column or (candidates(names, "label") and not options.columns)
    only_workers = workers and not labelled and not find_task(cells, options)
    if only_workers and (options.columns or cells[workers[0]].is_unique):
        return "raters"
    if not workers and not table.alone and long.is_personal(table, options):
        return "files"
    return "long" if labelled or (workers and not options.columns) else "wide"
