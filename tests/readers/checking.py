"""The reader's promise: an input is read rightly or refused, and read rightly with options."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pytest

from crowdgp.readers import read_answers
from crowdgp.votes.job import Comparisons, Questions, Scores

FILES = Path(__file__).with_name("cases")
AT_ONCE = "it is read without options"
OFFERED = "if it is refused, the first offer is right"
ASKED = "it may be refused"


@dataclass
class Case:
    """An input, the options that describe it, its right result, and how soon that must come.

    The source is the text of a CSV file, a frame, paths, or a dict from file names to their texts.
    Names with a folder in them are passed as one folder.

    The result is a frame of all the votes, or text as `listed` takes it, or a tuple of `sizes` in
    which the classes may be listed. Several questions are a dict of those.

    `chosen` are the options that no reader could know, such as which question is wanted. They are
    always passed. `left_out` is what the report must count.
    """

    source: Any
    options: dict
    result: Any
    how: str = ASKED
    chosen: dict = field(default_factory=dict)
    left_out: dict | None = None


def each(cases):
    return pytest.mark.parametrize("case", cases.values(), ids=list(cases))


def check(case, save):
    source = saved(case.source, save)
    job = read_answers(source, **case.options | case.chosen)
    assert_is(job.answers, case.result)
    assert case.left_out is None or job.report.left_out == case.left_out
    try:
        unasked = read_answers(source, **case.chosen)
    except ValueError as refusal:
        assert case.how != AT_ONCE, str(refusal)
        if case.how == OFFERED:
            assert getattr(refusal, "offers", []), str(refusal)
            offered = read_answers(source, **case.chosen | refusal.offers[0])
            assert content(offered, False) == content(job, False), str(refusal)
    else:
        assert content(unasked) == content(job), f"Misread as {unasked.summary()}"


def saved(source, save):
    if isinstance(source, str | bytes):
        return save(source)
    if not isinstance(source, dict):
        return source
    paths = [save(text, f"export/{name}") for name, text in source.items()]
    return paths[0].parents[1] if "/" in next(iter(source)) else paths


def assert_is(y, result):
    assert isinstance(y, Questions) == isinstance(result, dict), y
    if isinstance(result, dict):
        assert list(y) == list(result)
        for name in result:
            assert_is(y[name], result[name])
    elif isinstance(result, tuple):
        classes = y.classes.tolist() if isinstance(result[3], list) else len(y.classes)
        assert (*sizes(y)[:3], classes) == result
    else:
        result = listed(result) if isinstance(result, str) else result
        assert sorted(frame_of(y)) == sorted(result)
        assert rows(frame_of(y)) == rows(result)


def listed(text):
    """Votes from text such as "1,ann,cat; 1,bob,dog", or "1,cat; 1,dog" if they are unnamed."""
    cells = [vote.split(",") for vote in text.split("; ")]
    headings = ["task", "worker", "label"] if cells[0][2:] else ["task", "label"]
    return pd.DataFrame(cells, columns=headings)


def sizes(y):
    """The numbers of votes, items, workers and classes. Unnamed workers are None."""
    return y.n_votes, len(y), None if y.anonymous else len(y.workers), len(y.classes)


def votes(y):
    return sorted(y.to_frame().to_numpy().tolist())


def frame_of(y):
    """The votes, with a column of scores, or of left and right items, where that is their kind."""
    if isinstance(y, Comparisons):
        return y.to_frame().drop(columns="group", errors="ignore")
    if isinstance(y, Scores):
        return frame_of(y.votes).drop(columns="label").assign(score=y.values)
    return y.to_frame().drop(columns=["worker"] * y.anonymous)


def rows(frame):
    if "score" in frame:
        frame = frame.astype({"score": float})
    return sorted(frame.sort_index(axis=1).astype(str).to_numpy().tolist())


def content(job, with_names=True):
    """All that was read. An offer may name the same items and questions in another way."""
    y = job.answers
    if isinstance(y, Comparisons):
        return rows(frame_of(y))
    found = {}
    for place, (name, one) in enumerate(job.questions.items()):
        items = {task: [] for task in one.tasks}
        for task, *vote in frame_of(one).itertuples(index=False):
            items[task] = sorted([*items[task], vote])
        for task, answer in one.gold.items():
            items[task].append([answer])
        found[name if with_names else place] = items if with_names else sorted(items.values())
    return type(y), found


def long(task, worker, *answers, **more):
    """The options for a table with a row for each vote."""
    options = {"task_column": task, "worker_column": worker, "columns": list(answers)}
    return {"layout": "long"} | options | more


def grid(layout, task, *columns, **more):
    """The options for a table with a row for each item."""
    return {"layout": layout, "task_column": task, "columns": list(columns)} | more


def raters(worker, *columns):
    """The options for a table with a row for each rater."""
    return {"layout": "raters", "worker_column": worker, "columns": list(columns)}
