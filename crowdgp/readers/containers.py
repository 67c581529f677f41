"""From the rows of each question to classes, scores, tags or comparisons."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdgp.analysis.screening import are_followed, look_measured
from crowdgp.readers.cells import Column
from crowdgp.readers.headings import KNOWN
from crowdgp.readers.melt import PAIR, Rows
from crowdgp.readers.options import Options, Several, Undecided
from crowdgp.readers.settling import WHOLE, settled, sides
from crowdgp.votes import Annotations, Comparisons, Job, Questions, Scores, as_numbers, preview
from crowdgp.votes.ids import recoded
from crowdgp.votes.job import ReadingReport
from crowdgp.votes.limits import MAX_CLASSES, check_size
from crowdgp.votes.spelling import FAILURE_CODES, NO_ANSWER, settle_known
from crowdgp.votes.spreadsheets import ROUNDED, tidy
from crowdgp.votes.ticks import NoClasses, tag_answers, ticks


def as_job(questions: dict, options: Options, report: ReadingReport) -> Job:
    """Among several questions, those that hold free text or regions are left out."""
    if options.kind and bool(options.pair) != (options.kind == "comparisons"):
        cause = "Comparisons need `pair=`, and `read_comparisons` or `crowdgp fit`."
        raise Undecided(cause, [{"layout": "long"}])
    names, every = list(questions), pd.concat(questions.values())
    shares_gold = "gold" in every and options.columns[1:] and "{" not in options.gold_column
    if names[1:] and (options.kind == "classes" or options.scores or options.pair or shares_gold):
        cause = f"It holds the questions {preview(names)}, where one is needed."
        raise Undecided(cause, [{"question": name} for name in names])
    if options.pair:
        return Job(_comparisons(settled(every, options, report.notes), options, report), report)
    named = {"text": options.text_column, "group": options.by, "prompt": options.paired_by}
    texts, groups, prompts = (_by_task(every, role, named[role], options) for role in named)
    read: dict = {}
    for name in names:
        try:
            read |= _question(questions[name], name, len(names) > 1, options, report)
        except NoClasses as error:
            if not read and name == names[-1]:
                raise
            report.notes.append(f"Left out the question {name!r}. {error}")
    read = {name: replace(read[name], texts=texts, groups=groups, report=report) for name in read}
    answers, *others = read.values()
    if options.scores:
        answers = Scores(answers)
    elif others or options.tags or options.kind == "questions":
        answers = Questions(read)
    keys = _columns(every, "key", options.task_column, options) if options.task_column[1:] else None
    shown = _columns(every, "show", options.show, options) if options.show else None
    return Job(answers, report, texts, groups, prompts, keys, shown)


def _columns(rows: Rows, role: str, names: Several, options: Options) -> pd.DataFrame:
    return pd.DataFrame({name: _by_task(rows, f"{role} {name}", name, options) for name in names})


def _by_task(rows: Rows, role: str, column: str, options: Options) -> Column | None:
    """What describes each task. If the user named its column, a task must have just one value."""
    if role not in rows:
        if column:
            raise ValueError(f"There is no column {column!r}.")
        return None
    values = rows.loc[rows[role] != "", ["task", role]].drop_duplicates(None if column else "task")
    for task in values["task"][values["task"].duplicated()]:
        cause = f"Task {task!r} has different values of {column!r} in different rows."
        raise Undecided(cause, [{"task_column": [*options.task_column, column]}])
    return values.set_index("task")[role].map(tidy).rename(column or role)


def _question(
    typed: Rows, name: str, has_others: bool, options: Options, report: ReadingReport
) -> dict:
    """Its votes under its name, or the votes on each of its tags."""
    rows = settled(typed, options, report.notes)
    is_vote = report.count(rows["left_out"])
    known = rows[rows["left_out"] == KNOWN].set_index("task")["label"].astype(object)
    if "gold" in rows:
        known = pd.concat([known, rows.query("gold != ''").set_index("task")["gold"].map(tidy)])
    if options.tags and (len(rows) > len(typed) or not has_others):
        tags = Questions.from_ticks(rows.query("left_out in ['', 'empty']").astype(object))
        gold = tag_answers(known.groupby("task").first(), list(tags))
        prefix = f"{name}: " if has_others else ""
        return {f"{prefix}{tag}": replace(tags[tag], gold=gold[tag]) for tag in tags}
    y = _annotations(rows, is_vote, has_others, options)
    if not options.scores:
        check_size(y)
        report.remark_on(y, options.missing)
    known = known.map(ticks(known.unique(), y.classes[:MAX_CLASSES])).explode().dropna()
    gold = settle_known(known, list(y.classes), options.missing, report.notes)
    if "gold" in rows and not options.gold_column and not are_followed(gold, y):
        cause = "The votes do not follow the known answers, which may mark the control items."
        raise Undecided(cause, [{"gold_column": "none"}, {"gold_column": "gold"}])
    return {name: replace(y, gold=gold, anonymous="worker" not in rows, is_tag=options.tags)}


def _annotations(rows: Rows, is_vote: Column, has_others: bool, options: Options) -> Annotations:
    """Of several questions, the order is for those that are on its scale."""
    if not is_vote.any():
        raise NoClasses("There are no votes.")
    votes = rows.filter(["task", "worker", "label"])
    if "worker" not in rows:
        votes["worker"] = recoded(is_vote.groupby(rows["task"]).cumsum(), "vote {}".format)
    if not is_vote.all():  # an item stays if someone left it blank, or if its answer is known
        votes.loc[~is_vote, ["worker", "label"]] = None
        votes = votes[is_vote | rows["left_out"].str.match("empty|skip|known")]
    is_on_scale = votes["label"].dropna().isin(options.order).mean() > has_others / 2
    y = Annotations.from_frame(votes, order=options.order if is_on_scale else None)
    if y.tasks[:100].str.fullmatch(ROUNDED).any() and y.n_repeats:
        raise ValueError("The ids seem rounded by a spreadsheet, as 1.23E+17. Save them as text.")
    numbers = as_numbers(y.classes)
    if numbers is None or len(numbers) < 8 or y.ordered or options.as_classes:
        return y
    if options.scores:
        code = y.classes[0]
        if code in FAILURE_CODES and numbers[1] >= 0 and options.missing is NO_ANSWER:
            offers = [{"missing": [code, *NO_ANSWER]}, {"missing": list(NO_ANSWER)}]
            raise Undecided(f"Is {code} a score, or does it mean that none was given?", offers)
    elif look_measured(y):
        cause = f"Are answers such as {preview(y.classes)} scores, or classes?"
        raise Undecided(cause, [{"scores": True}, WHOLE][bool(options.kind) :])
    return y


def _comparisons(rows: Rows, options: Options, report: ReadingReport) -> Comparisons:
    votes = rows[report.count(rows["left_out"])]
    frame = votes.filter([*PAIR, "worker", "group"]).astype(str)
    frame["label"] = sides(votes, options)
    if options.columns[0] in options.pair:  # the winner's side is then no sign of a bias
        frame[PAIR] = np.random.default_rng(0).permuted(frame[PAIR].to_numpy(), axis=1)
    if options.task_column or options.paired_by:
        frame["prompt"] = votes.get("prompt", votes["task"])
    if options.by and "group" not in frame:
        raise ValueError(f"There is no column {options.by!r}.")
    return Comparisons.from_frame(frame.replace({"worker": {"": "unknown"}}))
