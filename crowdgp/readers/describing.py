"""The readings that a plain table's headings allow. They complete what the options leave open."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from crowdgp.readers import headings
from crowdgp.readers.cells import Cells, Names
from crowdgp.readers.headings import FILE, ROW, called, families, having, spelt, stem, without
from crowdgp.readers.options import LAYOUTS, Options, Undecided

COMPARED = (
    "(model|system|method|condition|player|team)(a|1)(id|name)?|(left|winner)(id|name|model)?"
)
PARTS = "(sys|system|model|condition)(id|name)?"  # of an item's id, if the id alone will not do
MARGINS = "all|raters|annotators|workers|label|class"  # a total or a majority, beside a grid
NO_VOTES = "id|name|count|question|text|aside|summary"


def readings(cells: Cells, given: Options) -> list:
    """Complete options for each reading, the plainest first."""
    options = replace(given)
    taken = [*given.task_column, *given.columns, *given.pair, given.by, given.paired_by]
    names = without(headings.own(cells), [*taken, *given.show])
    ids = headings.item_ids(names) or headings.item_ids([given.paired_by])
    ids += called(names, "id|name" if given.layout else "id")
    keys = [given.task_column] if given.task_column else [[name] for name in ids]
    workers = [given.worker_column] if given.worker_column else called(names, "worker")
    if given.layout == "files" or (FILE in cells and not workers and called(names, "label")):
        workers = [FILE]
    for pair in headings.sides(names) if not (given.layout or given.pair) else []:
        if spelt(pair[:1], COMPARED) and (given.columns or having(names, "label")):
            options.pair = pair
    options.layout = given.layout or _layout(cells, options, workers, keys)

    if LAYOUTS[options.layout] == "question":
        return _long(without(names, [*workers, *options.pair]), options, workers, keys)
    if options.layout == "raters":
        options.worker_column = [*workers, *spelt(names, "id|name|email.*|key|column1"), ROW][0]
        keys = [given.task_column]
    if options.layout == "counts" and called(names, "label") and not options.columns:
        options.count_column = given.count_column or "".join(called(names, "count")[:1])
    options.columns = options.columns or _answers(names, options, given, bool(keys))
    if not (given.layout or _annotators(options.columns)):
        keys = keys[:1]  # only annotators' columns show that each row is an item
    return [replace(options, task_column=key) for key in keys or [ROW]]


def _layout(cells: Cells, options: Options, workers: Names, keys: list) -> str:
    chosen = headings.matching(cells, options.columns)
    fields = set().union(*chosen.values())
    for layout in ("raters", "wide", "counts"):
        if LAYOUTS[layout] in fields:
            return layout
    if fields or options.count_column:
        return "slots"
    if _annotators(chosen or cells) and not (options.worker_column or options.pair):
        return "wide"
    if options.pair or len(chosen) == 1 or (workers and keys):
        return "long"
    if having(chosen, "label") and families(chosen):
        return "slots"
    return "raters" if workers or spelt(cells.columns[:1], "timestamp") else "wide"


def _long(names: Names, options: Options, workers: Names, keys: list) -> list:
    """Among comparisons the task is the prompt, and a column of winners is its own answer."""
    labels = called(names, "label")
    labels = [name for name in labels if name.isalpha()] or labels
    if options.pair:
        keys = [options.task_column or (spelt(names, "prompt") + headings.item_ids(names))[:1]]
        labels = spelt(names, "winner") or labels or having(options.pair[:1], "label")
    else:
        labels = labels[:1] or having(names, "")[-1:]
    if not (options.pair or options.task_column):
        keys += [key + spelt([options.by, *names], PARTS)[:1] for key in keys]
        keys += [[ROW]] * (options.layout == "files")
    answers = [options.columns] if options.columns else labels
    questions = called(names, "question") or spelt(names, "question") * ("task" in names)
    questions += [""] if options.columns or not questions else []
    questions = [options.question_column] if options.question_column else questions
    if workers[1:] or not (keys and answers) or (options.pair and answers[1:]):
        raise Undecided("The headings do not name one item, one worker and one answer.")
    options.worker_column = "".join(workers)
    return [
        replace(options, task_column=key, columns=columns, question_column=question)
        for key, columns, question in product(keys, answers, questions)
    ]


def _annotators(names: Iterable) -> list:
    """The families of headings such as rater1 and rater2."""
    found = families(without(names, having(names, NO_VOTES)))
    return [members for members in found if headings.is_worker(members[0])]


def _answers(names: Names, options: Options, given: Options, has_id: bool) -> Names:
    """The columns of votes. Unless the user gave the layout, they must be of one evident kind."""
    if options.count_column:
        return called(names, "label")[:1]
    others = [options.worker_column, given.text_column, given.gold_column, *spelt(names, MARGINS)]
    rest = without(names, others + called(names, "item") + having(names, NO_VOTES))
    groups, is_wide = families(rest), options.layout == "wide"
    first, *more = (_annotators(rest) if is_wide else groups) or [[""]]
    # Beside rater1 and rater2, two columns such as label1 and label2 may hold their votes.
    is_alone = not more and list(map(len, groups)).count(len(first)) == 1
    is_simple = stem(first[0]).count("#") < 2 and not called(names, "count")
    if is_alone and is_simple and (is_wide or first == rest):
        return first
    # The names of people or of models share no word, and say nothing else.
    used = " ".join(map(stem, rest)).replace("#", "").split()
    are_names = len(set(used)) == len(used) and not having(names, "label|count|question")
    if rest[1:] and (given.layout or (are_names and is_wide and has_id and not groups)):
        return rest
    raise Undecided("The headings do not say which columns hold the answers.")
