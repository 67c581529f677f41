"""From files to whichever kind of answer they hold, with an account of every row."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from operator import itemgetter

import pandas as pd

from crowdgp.readers import joining, kinds, labels, pairs, platforms, schemas
from crowdgp.readers.columns import all_named
from crowdgp.readers.parts import Answers, Offer, Options, Table, Undecided, advice, blamed_on
from crowdgp.readers.proposing import MAX_OFFERS, choose
from crowdgp.readers.report import ReadingReport, sizes
from crowdgp.readers.sources import Source, as_sources, read_tables
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.comparisons import Comparisons
from crowdgp.votes.ids import preview
from crowdgp.votes.questions import Questions
from crowdgp.votes.scores import Scores

MAX_STEPS = 3  # refusals in a row that one offer may settle


@dataclass(frozen=True)
class Reading:
    """What some files hold, and the account of their reading.

    Attributes
    ----------
    answers : Annotations, Questions, Scores or Comparisons
    report : ReadingReport
    texts, groups, prompts : Series or None
        By task: the items' texts, and their values in the columns `by` and `paired_by`.
    keys : DataFrame or None
        By task: the columns of an id that is made of several.
    """

    answers: Annotations | Questions | Scores | Comparisons
    report: ReadingReport
    texts: pd.Series | None = None
    groups: pd.Series | None = None
    prompts: pd.Series | None = None
    keys: pd.DataFrame | None = None


def read(paths: Source | Iterable[Source], options: Options) -> Reading:
    """Read, or refuse with the offers that work and the counts that each gives."""
    sources = as_sources(paths)
    opened: dict[tuple, list[Table]] = {}

    def attempt(offer: Offer) -> Reading:
        chosen = replace(options, **offer)
        how = (chosen.separator, chosen.encoding, chosen.sheet, chosen.layout == "files")
        if how not in opened:
            opened[how] = read_tables(sources, chosen)
        return _read(opened[how], chosen)

    try:
        return attempt({})
    except Undecided as refusal:
        lines = list(dict.fromkeys(_tried(refusal.offers[: MAX_OFFERS + 1], attempt, MAX_STEPS)))
        ending = "\n  ".join([" Pass one of these:" if len(lines) > 1 else " Pass:", *lines])
        raise ValueError(f"{refusal}{ending if lines else ''}") from None


def _tried(
    offers: Iterable[Offer], attempt: Callable[[Offer], Reading], steps: int
) -> Iterator[str]:
    """A line for each offer that reads. One that meets a further refusal takes that one's first."""
    for rank, offer in enumerate(offers):
        try:
            yield f"{advice(**offer)} gives {sizes(attempt(offer).answers)}."
        except ValueError as error:
            further = error.offers[:1] if isinstance(error, Undecided) and steps else []
            if further and offer | further[0] != offer:
                yield from _tried([offer | further[0]], attempt, steps - 1)
            elif rank == 0:  # or the next best would pass for the likeliest
                yield f"(The likeliest reading fails. {error})"


def _read(tables: list[Table], options: Options) -> Reading:
    report = ReadingReport()
    questions = _questions(tables, options, report)
    with blamed_on(joining.several(tables)):
        if options.question:
            questions = {name: questions[name] for name in all_named(questions, options.question)}
        compared = [answers.pair for found in questions.values() for answers in found]
        if any(compared) and (not all(compared) or options.kind in ("classes", "questions")):
            raise ValueError(
                "It holds comparisons of pairs. Read them, and no other votes, with "
                "`read_comparisons` or `crowdgp fit`."
            )
        if len(questions) > 1 and (options.kind == "classes" or options.scores or any(compared)):
            raise _several(list(questions))
        rows = {name: joining.join(one, options, report.notes) for name, one in questions.items()}
        if options.repeats == "latest":
            rows = {name: joining.latest(one, report.notes) for name, one in rows.items()}
        name, first = next(iter(questions.items()))
        if any(compared):
            return Reading(kinds.as_comparisons(rows[name], first, options, report), report)
        every = rows[name] if len(rows) == 1 else pd.concat(rows.values())
        items = _items(every, first[0], options)
        read = _each_question(rows, questions, options, report)
        return Reading(_as_one(read, items["groups"], options, report), report, **items)


def _questions(
    tables: list[Table], options: Options, report: ReadingReport
) -> dict[str, list[Answers]]:
    """Each question's answers, from all the tables."""
    read, others = [], []
    for table in tables:
        with blamed_on(table.name):
            found = platforms.read(table, options)
        if isinstance(found, Table):
            others.append(found)
        else:
            read.append((table, found))
    if options.workflow and "Zooniverse" not in [one.layout for _, found in read for one in found]:
        raise ValueError("`workflow=` is for Zooniverse's exports, and this is none.")
    for table in reversed(joining.stacked(others, options)):
        with blamed_on(table.name):
            schema = pairs.schema(table, options) or choose(table, options)
            read.insert(0, (table, schemas.read(table, schema, options)))
    # Files may head their one question differently.
    is_one = all(len(found) < 2 and not any(one.question for one in found) for _, found in read)
    questions: dict[str, list[Answers]] = {}
    for table, found in filter(itemgetter(1), read):
        report.add(table, found)
        for answers in found:
            name = read[0][1][0].label if is_one else answers.question or answers.label
            questions.setdefault(name, []).append(answers)
    return questions


def _several(names: list[str]) -> Undecided:
    cause = f"It holds {len(names):,} questions, {preview(names, 20)}, where one is needed."
    return Undecided(cause, [{"question": name} for name in names])


def _each_question(
    rows: dict[str, pd.DataFrame],
    questions: dict[str, list[Answers]],
    options: Options,
    report: ReadingReport,
) -> dict[Hashable, Annotations | Scores]:
    """Among several questions, those that have no classes are left out unless they were named."""
    read: dict[Hashable, Annotations | Scores] = {}
    is_single = len(rows) == 1
    for name, found in questions.items():
        try:
            own = options if is_single else _fitted(options, rows[name])
            settled = labels.settled(rows[name], own, report.notes)
            if own.tags:
                tags = kinds.as_tags(settled, found, report)
                read |= {tag if is_single else f"{name}: {tag}": y for tag, y in tags.items()}
            else:
                report.count(settled["left_out"], sum(answers.blanks for answers in found))
                read[name] = kinds.as_votes(settled, found, own, report)
        except labels.NoClasses as error:
            if is_single or options.question or (not read and name == list(rows)[-1]):
                raise
            report.notes.append(f"Left out the question {name!r}. {error}")
    return read


def _fitted(options: Options, rows: pd.DataFrame) -> Options:
    """Of several questions, the order is for those on its scale, and tags for those with ticks."""
    ticked = labels.ticks(rows["label"].unique(), options).values()
    keys = {labels.class_key(choice) for made in ticked for choice in made}
    on_scale = 2 * len(keys & set(map(labels.class_key, options.order))) > len(keys)
    has_ticks = any(len(made) > 1 for made in ticked)
    return replace(
        options, order=options.order if on_scale else (), tags=options.tags and has_ticks
    )


def _as_one(
    read: dict[Hashable, Annotations | Scores],
    groups: pd.Series | None,
    options: Options,
    report: ReadingReport,
) -> Annotations | Questions | Scores:
    classes = {n: replace(y, groups=groups) for n, y in read.items() if isinstance(y, Annotations)}
    scores = {name: y for name, y in read.items() if isinstance(y, Scores)}
    if options.order and not any(y.ordered for y in classes.values()):
        raise ValueError("No question has the classes of `order=`.")
    if len(scores) > 1 and not classes:
        raise _several(list(map(str, scores)))
    if scores and not classes and options.kind:
        raise ValueError(
            f"The answers are {sizes(*scores.values())}. Read them with `read_scores` or "
            "`scores=True`. If they are classes, list them in `order=`."
        )
    one: Annotations | Questions | Scores
    if not classes:
        one = Scores(replace(next(iter(scores.values())).votes, groups=groups))
    elif len(classes) > 1 or options.tags or options.kind == "questions":
        one = Questions(classes)
    else:
        (one,) = classes.values()
    for name in scores if classes else []:
        report.notes.append(f"Left out the scores of {name!r}: {advice(question=name)} reads them.")
    report.show(next(iter(classes.values())) if classes else next(iter(scores.values())).votes)
    known = f" Known answers: {len(one.gold):,}." if isinstance(one, Annotations) else ""
    report.notes.append(f"Kept {sizes(one)}.{known}")
    return one


def _items(rows: pd.DataFrame, first: Answers, options: Options) -> dict:
    """What describes each task. If the user named its column, a task must have just one value."""

    def by_task(part: str, column: str | None) -> pd.Series | None:
        if part not in rows:
            return None
        values = rows.loc[(rows[part].fillna("") != "") & (rows["task"] != ""), ["task", part]]
        values = values.drop_duplicates(None if column else "task")
        if len(clashing := values.loc[values["task"].duplicated(), "task"].unique()):
            raise Undecided(
                f"Task {preview(clashing)} has different values of {column!r} in different rows.",
                [{"task_column": [*first.task, column]}],
            )
        return values.set_index("task")[part]

    keys = {name: by_task(f"key {name}", None) for name in first.task if f"key {name}" in rows}
    return {
        "texts": by_task("text", options.text_column),
        "groups": by_task("group", options.by),
        "prompts": by_task("prompt", options.paired_by),
        "keys": pd.DataFrame(keys).fillna("") if keys else None,
    }
