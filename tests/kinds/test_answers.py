"""The data classes of questions, scores and comparisons."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crowdgp import Annotations, Comparisons, Questions, Scores


def table(columns, *rows):
    return pd.DataFrame(rows, columns=columns.split())


def pairs(*rows):
    return table("worker left right label", *rows)


def test_scores_are_read_as_numbers_however_they_are_typed():
    rows = [("a", "ann", "10"), ("a", "bob", 2.5), ("b", "ann", " -1 "), ("c", "ann", "skip")]
    y = Scores.from_frame(table("task worker label", *rows), missing="skip")
    assert y.values.tolist() == [10, 2.5, -1]
    assert y.tasks.tolist() == ["a", "b", "c"]
    assert y[[1]].to_frame().to_numpy().tolist() == [["b", "ann", -1]]


@pytest.mark.parametrize("label", ["good", "3,5", np.inf])
def test_a_score_that_is_no_number_is_named(label):
    with pytest.raises(ValueError, match=f"must be a number.*{label}"):
        Scores.from_frame(table("task worker label", ("a", "ann", 1), ("a", "bob", label)))


def test_a_winner_is_a_side_a_tie_or_a_name():
    labels = ["left", "Right", "TIE", 7, "8", None]
    y = Comparisons.from_frame(pairs(*[("ann", 7, 8, label) for label in labels]))
    assert y.outcomes.tolist() == [1, 0, 0.5, 1, 0]
    assert Comparisons.from_frame(y.to_frame()).outcomes.tolist() == y.outcomes.tolist()


def test_an_item_may_be_called_tie():
    y = Comparisons.from_frame(pairs(("ann", "hat", "tie", "tie"), ("ann", "hat", "cap", "tie")))
    assert y.outcomes.tolist() == [0, 0.5]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("ann", "a", "a", "left"), "Row 1 compares an item with itself"),
        (("ann", "a", "c", "b"), "Row 1 names a winner who is not in the pair.*'b'"),
        (("ann", "a", None, "left"), "Row 1 has a label but lacks an item"),
        ((None, "a", "b", "left"), "Row 1 has a label but no worker"),
    ],
)
def test_a_bad_comparison_is_named(row, message):
    with pytest.raises(ValueError, match=message):
        Comparisons.from_frame(pairs(("ann", "a", "b", "a"), row))


def test_comparisons_may_have_prompts_and_lack_workers():
    y = Comparisons.from_frame(table("left right label task", ("a", "b", "a", "q")))
    assert y.anonymous
    assert y.to_frame().to_numpy().tolist() == [["a", "b", "left", "q"]]


def test_questions_share_their_ids_and_keep_their_own_classes():
    rows = [("t10", "bob", "stars", "good"), ("t2", "ann", "topic", 1), ("t2", "cy", "topic", 2)]
    frame = table("task worker question label", *rows)
    y = Questions.from_frame(frame, order={"stars": ["poor", "good"]})
    assert [votes.tasks.tolist() for votes in y.values()] == [["t2", "t10"]] * 2
    assert [votes.ordered for votes in y.values()] == [True, False]
    assert not y["stars"].has_stated_order
    assert y.reindex(["t10", "t2"])["stars"].has_stated_order
    assert y.to_frame().equals(frame)


def test_an_error_names_its_question():
    frame = table("task worker question label", ("a", "ann", "stars", "superb"))
    with pytest.raises(ValueError, match=r"Question 'stars': .*'superb'"):
        Questions.from_frame(frame, order=["poor", "good"])
    with pytest.raises(ValueError, match="'star', not among the questions 'stars'"):
        Questions.from_frame(frame, order={"star": ["poor", "good"]})


def test_a_blank_tag_is_a_no_only_from_a_worker_who_saw_the_item():
    rows = [("a", "ann", ["cat", "dog"]), ("a", "bob", []), ("b", "ann", ["dog", "dog"])]
    lists = table("task worker label", *rows)
    for frame in (lists, lists.explode("label")):
        y = Questions.from_ticks(frame, tags=["dog", "cat", "owl"])
        assert list(y) == ["dog", "cat", "owl"]
        assert y["dog"].counts().tolist() == [[1, 1], [0, 1]]
        assert y["cat"].counts().tolist() == [[1, 1], [1, 0]]
        assert y["owl"].counts().tolist() == [[2, 0], [1, 0]]


def test_questions_from_separate_votes_match_ids_spelt_differently():
    one = Annotations.from_frame(table("task worker label", (1, 5, "x"), (2, 5, "y")))
    other = Annotations.from_frame(table("task worker label", ("2", "5", "z")))
    y = Questions({"one": one, "other": other})
    assert (len(y.tasks), len(y.workers)) == (2, 1)
    assert y["other"].is_voted().tolist() == [False, True]


@pytest.mark.parametrize("page", ["questions", "scores", "comparisons"])
def test_the_manuals_examples_run(page):
    text = (Path(__file__).parents[2] / f"docs/{page}.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert names["model"].annotators_.index.tolist() == ["ann", "bob"]
