"""From the rows of each question to classes, scores, tags or comparisons."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from crowdgp.readers import checks, known, labels
from crowdgp.readers.parts import ROW, Answers, NoClasses, Options
from crowdgp.readers.report import ReadingReport, sizes
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.comparisons import Comparisons
from crowdgp.votes.limits import check_size
from crowdgp.votes.questions import Questions
from crowdgp.votes.scores import Scores


@dataclass(frozen=True, eq=False, repr=False)
class ReadAnnotations(Annotations):
    """Votes, with the items' `texts` (by task, or None) and the `report` of their reading."""

    texts: pd.Series | None = None
    report: ReadingReport = field(default_factory=ReadingReport)


def as_votes(
    rows: pd.DataFrame, found: list[Answers], options: Options, report: ReadingReport
) -> Annotations | Scores:
    """Classes, or scores if the user asks for them or the numbers behave like them."""
    y = Annotations.from_frame(_votes(rows, report))
    y = replace(y, anonymous=found[0].worker is None)
    if not options.task_column:
        checks.check_ids(y)
    if not (options.layout or options.scores):
        checks.check_shares(y)
    if y.n_repeats:
        report.notes.append(
            f"Repeated: {y.n_repeats:,} answers are a worker's second or later on an item. Each "
            "worker's answers on an item share one vote, unless you pass `repeats='latest'`."
        )
    given = rows.loc[rows["gold"] != "", ["task", "worker", "gold"]].astype(str)
    gold = known.settle_known(given, options.order or y.classes.tolist(), options, report.notes)
    if options.scores or (not options.order and checks.are_scores(y)):
        return Scores(replace(y, gold=gold))
    checks.check_classes(y, options)
    check_size(y)
    known.check_known(y, gold, next((one.gold for one in found if one.gold), None), options)
    used = y.classes.tolist()
    used += sorted(set(gold) - set(used))  # a control that everyone got wrong
    classes = checks.in_order(used, options)
    codes = pd.Index(classes).get_indexer(y.classes).astype(np.int32)
    if classes != y.classes.tolist():
        y = replace(y, classes=np.array(classes, dtype=object), label_codes=codes[y.label_codes])
    y = replace(y, gold=gold, ordered=bool(options.order))
    report.notes += checks.doubts(y, options)
    return y


def as_tags(rows: pd.DataFrame, found: list[Answers], report: ReadingReport) -> Questions:
    """A question for each tag. A worker who saw an item and left a tag blank said no."""
    seen = rows[rows["left_out"].isin(["", "empty"]) & (rows["worker"] != "")]
    report.count(rows["left_out"][rows["left_out"] != "empty"], blanks=0)
    tags = Questions.from_ticks(seen.astype({"label": str, "worker": str}))
    if found[0].worker is None:
        raise ValueError("Tags need a column that says whose ticks they are: `worker_column=`.")
    given = rows[rows["gold"] != ""].drop_duplicates("task").set_index("task")["gold"].astype(str)
    ticked = labels.ticks(given.unique(), Options(tags=True), map(str, tags))
    keys = given.map({answer: set(map(labels.class_key, made)) for answer, made in ticked.items()})
    gold = {tag: ["yes" if labels.class_key(str(tag)) in k else "no" for k in keys] for tag in tags}
    return Questions({t: replace(y, gold=pd.Series(gold[t], given.index)) for t, y in tags.items()})


def as_comparisons(
    rows: pd.DataFrame, found: list[Answers], options: Options, report: ReadingReport
) -> Comparisons:
    if options.by or options.gold_column not in (None, "none"):
        raise ValueError("Comparisons have no groups and no known answers.")
    rows = labels.without_abstentions(rows, options, rows["label"].unique().tolist())
    report.count(rows["left_out"], sum(answers.blanks for answers in found))
    rows = rows[rows["left_out"] == ""]
    if rows.empty:
        raise ValueError(f"There are no comparisons. {' '.join(report.lines())}")
    frame = rows[["left", "right", "label"]]
    if any(answers.worker for answers in found):
        frame = frame.assign(worker=rows["worker"].astype(str).replace("", "unknown"))
    if "prompt" in rows or ROW not in found[0].task:
        frame = frame.assign(prompt=rows.get("prompt", rows["task"]))
    y = Comparisons.from_frame(frame)
    report.notes.append(f"Kept {sizes(y)}.")
    return y


def _votes(rows: pd.DataFrame, report: ReadingReport) -> pd.DataFrame:
    voted = rows["left_out"] == ""
    if not voted.any():
        raise NoClasses(f"There are no votes. {' '.join(report.lines())}")
    votes = rows[["task", "worker", "label"]]
    if voted.all():
        return votes
    # An item stays if someone merely left it blank, or if its answer is known.
    stays = voted | (rows["gold"] != "") | rows["left_out"].str.startswith(("empty", "skipped"))
    return votes.assign(label=rows["label"].where(voted), worker=rows["worker"].where(voted))[stays]
