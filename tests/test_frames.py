"""Votes alone as any data frame, and every function on every kind of answer."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import crowdgp
from crowdgp import (
    Annotations,
    Comparisons,
    CrowdGP,
    CrowdRanking,
    CrowdScores,
    EachQuestion,
    Questions,
    Scores,
    baselines,
)
from crowdgp.analysis.forecast import audit_forecast
from crowdgp.datasets import make_comparisons, make_cubes, make_questions, make_scores

X, CUBES, TRUTH = make_cubes(60, random_state=0)
TABLES = {
    "classes": CUBES.to_frame(),
    "questions": make_questions(40, random_state=0)[1].to_frame(),
    "scores": make_scores(40, 6, random_state=0)[1].to_frame(),
    "comparisons": make_comparisons(5, 4, 200, random_state=0)[1].to_frame(),
}
KINDS = {
    "classes": (Annotations, crowdgp.read_annotations, CrowdGP, "labels_"),
    "questions": (Questions, crowdgp.read_questions, EachQuestion, "labels_"),
    "scores": (Scores, crowdgp.read_scores, CrowdScores, "scores_"),
    "comparisons": (Comparisons, crowdgp.read_comparisons, CrowdRanking, "ranking_"),
}
FRAMES = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "Arrow": pa.Table.from_pandas}
any_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)


@any_frame
@pytest.mark.parametrize("kind", KINDS)
def test_every_frame_gives_the_same_results(kind, frame):
    (container, read, model, result), table = KINDS[kind], TABLES[kind]
    expected = getattr(model().fit(None, container.from_frame(table)), result)
    for y in (frame(table), container.from_frame(frame(table))):
        assert getattr(model().fit(y), result).equals(expected)
    assert read(frame(table)).to_frame().equals(read(table).to_frame())
    assert read([frame(table)]).to_frame().equals(read(table).to_frame())
    assert crowdgp.make_report(model().fit(frame(table)), frame(table)).tables


@pytest.mark.parametrize("name", ["MajorityVote", "DawidSkene", "MACE", "EBCC"])
def test_a_baseline_takes_votes_alone(name):
    model = getattr(baselines, name)
    assert model().fit(TABLES["classes"]).labels_.equals(model().fit(None, CUBES).labels_)


@any_frame
def test_other_tables_take_any_frame(frame):
    wide = pd.DataFrame({"ann": ["a", "b"], "bob": ["a", None]})
    assert Annotations.from_matrix(frame(wide)).n_votes == 3
    ticks = pd.DataFrame({"task": "a", "worker": ["ann", "bob"], "label": [["cat", "dog"], []]})
    assert list(Questions.from_ticks(frame(ticks))) == ["cat", "dog"]
    features = pd.DataFrame(X).add_prefix("x").rename_axis("task").reset_index()
    read = crowdgp.read_features(frame(features))
    assert CrowdGP().fit(read, frame(TABLES["classes"])).predict(read).shape == (60,)
    with pytest.raises(ValueError, match="ids in a column"):
        CrowdGP().fit(frame(features), CUBES)


def test_a_polars_enum_is_a_scale():
    labels = pl.Series(["poor", "good"], dtype=pl.Enum(["poor", "fair", "good"]))
    y = Annotations.from_frame(pl.DataFrame({"task": [1, 2], "worker": "ann", "label": labels}))
    assert y.ordered and y.classes.tolist() == ["poor", "fair", "good"]


@pytest.mark.parametrize("model", [CrowdGP, CrowdScores])
def test_several_questions_are_not_taken_for_repeats_of_one(model):
    with pytest.raises(ValueError, match="fit EachQuestion"):
        model().fit(TABLES["questions"])


def test_a_table_of_another_layout_is_sent_to_the_readers():
    with pytest.raises(ValueError, match="read_annotations"):
        CrowdGP().fit(pd.DataFrame({"ann": ["a", "b"], "bob": ["a", "a"]}))
    with pytest.raises(ValueError, match="needs features"):
        crowdgp.RFFGPCR().fit(CUBES)


def review(model, y):
    truth = model.labels_ if hasattr(model, "labels_") else pd.Series()
    return crowdgp.review_until(model, None, y, lambda tasks: truth.loc[tasks])


SERVED = {
    "agreement": (lambda model, y: crowdgp.agreement(y), "classes scores"),
    "class_shares": (crowdgp.class_shares, "classes"),
    "mean_ratings": (crowdgp.mean_ratings, "scores"),
    "compare_groups": (partial(crowdgp.compare_groups, by={0: "a", 1: "b"}), "classes scores"),
    "audit_forecast": (audit_forecast, "classes scores"),
    "next_questions": (crowdgp.next_questions, "classes"),
    "next_reviews": (crowdgp.next_reviews, "classes questions"),
    "label_accuracy": (crowdgp.label_accuracy, "classes questions"),
    "review_until": (review, "classes questions"),
    "make_report": (crowdgp.make_report, " ".join(KINDS)),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SERVED)
def test_a_function_serves_a_kind_or_says_what_to_call(name, kind):
    (container, _, model, _), (function, served) = KINDS[kind], SERVED[name]
    y = container.from_frame(TABLES[kind])
    if kind in served:
        assert function(model().fit(y), y) is not None
    else:
        with pytest.raises(ValueError, match=f"For .*{kind}, fit {model.__name__}|`order=`"):
            function(model().fit(y), y)


@pytest.mark.parametrize("given", KINDS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_model_of_another_kind_names_the_right_one(kind, given):
    y = KINDS[given][0].from_frame(TABLES[given])
    if given == kind or (kind, given) == ("scores", "classes"):  # classes may be numbers
        assert KINDS[kind][2]().fit(y)
    else:
        with pytest.raises(ValueError, match=KINDS[given][2].__name__):
            KINDS[kind][2]().fit(y)


@pytest.mark.parametrize("name", ["next_reviews", "label_accuracy", "review_until"])
def test_a_rubric_of_sliders_has_no_labels_to_review(name):
    table = pd.concat([TABLES["scores"].assign(question=one) for one in ("tone", "style")])
    with pytest.raises(ValueError, match="For scores|Use CrowdGP"):
        SERVED[name][0](EachQuestion(CrowdScores()).fit(table), table)


def test_a_model_that_takes_no_answers_cannot_be_reviewed():
    with pytest.raises(ValueError, match="DawidSkene learns nothing from reviews"):
        crowdgp.review_until(baselines.DawidSkene(), None, CUBES, np.zeros_like)
