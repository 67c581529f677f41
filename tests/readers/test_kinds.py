"""Several questions, tags, scores and comparisons."""

import numpy as np
import pandas as pd
import pytest

from crowdgp import read_annotations, read_comparisons, read_features, read_questions, read_scores
from crowdgp.readers import read_answers
from crowdgp.votes.comparisons import Comparisons
from crowdgp.votes.scores import Scores

VOTES = pd.DataFrame({"task": [*"aabb"], "worker": [*"uvuv"], "label": [*"xxyx"]})


def sliders(decimals):
    rng = np.random.default_rng(0)
    marks = rng.uniform(10, 90, (30, 1)) + rng.normal(0, 5, (30, 4))
    table = pd.DataFrame(marks.round(decimals), columns=["ann", "bob", "cy", "dee"])
    return table.rename_axis("task")


@pytest.mark.parametrize("decimals", [0, 2])
@pytest.mark.parametrize("is_long", [True, False])
def test_sliders_are_scores(decimals, is_long):
    table = sliders(decimals)
    long = table.melt(var_name="rater", value_name="warmth", ignore_index=False)
    source = long if is_long else table
    for y in (read_answers(source).answers, read_scores(source)):
        assert isinstance(y, Scores) and (len(y), len(y.workers)) == (30, 4)
        assert sorted(y.values) == sorted(long["warmth"])
    with pytest.raises(ValueError, match="120 scores"):
        read_annotations(source)


def test_many_numbered_classes_are_no_scores():
    codes = np.random.default_rng(0).integers(40, size=(100, 1)).repeat(3, axis=1)
    codes[::3, 0] = codes[::-3, 1]
    assert len(read_annotations(pd.DataFrame(codes, columns=[*"abc"])).classes) > 30


def test_thousands_of_different_scores_with_gaps(tmp_path):
    marks = np.random.default_rng(0).normal(np.arange(1500) // 3).round(6)
    votes = pd.DataFrame({"task": np.arange(1500) // 3, "worker": pd.Categorical([*"uvw"] * 500)})
    votes.assign(score=[None, "n/a", *map(str, marks[2:])]).to_parquet(tmp_path / "a.parquet")
    assert read_answers(tmp_path / "a.parquet").answers.values.tolist() == marks[2:].tolist()


def test_one_column_of_known_answers_is_not_for_every_question():
    votes = VOTES.rename(columns={"label": "tone"}).assign(topic=[*"xyyx"], gold=[*"xxyy"])
    with pytest.raises(ValueError, match="could be for any question"):
        read_questions(votes)
    assert read_annotations(votes, question="tone").gold.tolist() == ["x", "y"]


def test_scores_with_decimal_commas(save):
    y = read_answers(save(sliders(1).to_csv(sep=";", decimal=","))).answers
    assert sorted(y.values) == sorted(sliders(1).to_numpy().ravel())


def test_a_score_that_is_no_number():
    with pytest.raises(ValueError, match="must be a number.*'x'"):
        read_scores(VOTES)


def test_a_column_for_each_question():
    rng = np.random.default_rng(0)
    votes = pd.DataFrame({"task": np.arange(60) // 3, "rater": [*"uvw"] * 20})
    for name, scale in {"tone": ["low", "mid", "top"], "topic": ["art", "law"]}.items():
        truth = rng.choice(scale, 20).repeat(3)
        votes[name] = np.where(rng.random(60) < 0.8, truth, rng.choice(scale, 60))
    votes["why"] = [f"It read like draft {n} to me" for n in range(60)]
    y = read_answers(votes, order=["top", "mid", "low"]).answers
    assert {name: one.ordered for name, one in y.items()} == {"tone": True, "topic": False}


def test_forty_questions_beside_the_ids():
    rng = np.random.default_rng(0)
    ticks = (rng.random((50, 40)) < 0.5).repeat(3, axis=0) ^ (rng.random((150, 40)) < 0.1)
    votes = (
        pd.DataFrame(ticks).add_prefix("tag").assign(id=np.arange(150) // 3, rater=[*"uvw"] * 50)
    )
    assert len(read_answers(votes).answers) == 40


@pytest.mark.parametrize("ticks", [["x;y", "x", "", "y"], [["x", "y"], ["x"], [], ["y"]]])
def test_a_blank_tag_says_no(ticks):
    y = read_questions(VOTES.assign(label=ticks), tags=True)
    assert y["x"].to_frame()["label"].tolist() == ["yes", "yes", "no", "no"]
    assert y["y"].to_frame()["label"].tolist() == ["yes", "no", "no", "yes"]
    with pytest.raises(ValueError, match="`tags=True` gives 8 votes"):
        read_answers(VOTES.assign(label=ticks))


def arena():
    """Four judges who always prefer the name that sorts first, whichever side it is on."""
    rows = []
    for prompt, pair in enumerate([("ash", "elm"), ("elm", "oak"), ("ash", "oak")] * 4):
        for judge in range(4):
            left, right = pair[:: 1 if judge % 2 else -1]
            rows.append((prompt // 2, left, right, "model_a" if left < right else "model_b", judge))
    return pd.DataFrame(rows, columns=["question_id", "model_a", "model_b", "winner", "judge"])


@pytest.mark.parametrize(
    "respell",
    [
        lambda table: table["winner"],
        lambda table: table["winner"].map({"model_a": "[[A]]", "model_b": "[[B]]"}),
        lambda table: table[["model_a", "model_b"]].min(axis=1),
    ],
)
def test_pairs_in_either_order_are_comparisons(respell):
    table = arena().assign(winner=respell)
    y = read_answers(table).answers
    assert isinstance(y, Comparisons) and (len(y), len(y.workers), len(y.prompts)) == (48, 4, 6)
    assert (y.outcomes == (y.left_codes < y.right_codes)).all()
    with pytest.raises(ValueError, match="holds comparisons"):
        read_annotations(table)


def test_named_columns_of_a_pair():
    table = arena().set_axis(["id", "old", "new", "pick", "who"], axis=1)
    table["pick"] = ["old", "tie (bothbad)", "skip", "new"] * 12
    y = read_comparisons(table, left_column="old", right_column="new", label_column="pick")
    assert (y.outcomes[:3].tolist(), len(y.workers)) == ([1, 0.5, 0], 3)
    with pytest.raises(ValueError, match="`pair=`"):
        read_comparisons(table)


def test_a_compared_item_has_one_spelling():
    table = arena()
    table.loc[1, "model_a"] = "Ash."
    assert list(read_comparisons(table).items) == ["ash", "elm", "oak"]


def test_a_winner_who_is_not_in_the_pair():
    table = arena()
    table.loc[2, "winner"] = "fir"
    with pytest.raises(ValueError, match="Row 3 names a winner who is not in the pair"):
        read_comparisons(table)


def test_what_describes_the_items_comes_from_the_file_that_has_it(save):
    first = VOTES.assign(text=["Hi", "Hi", "Ho", "Ho"], site=[*"NNSS"], prompt_id=7)
    more = save("task,worker,label\nb,w,y\n")
    reading = read_answers([first, more], text_column="text", by="site", paired_by="prompt_id")
    assert reading.answers.n_votes == 5
    assert reading.texts.to_dict() == {"a": "Hi", "b": "Ho"}
    assert (reading.groups.tolist(), reading.prompts.tolist()) == (["N", "S"], ["7", "7"])


def test_a_key_keeps_its_columns_and_a_filled_sheet_joins_it(save):
    first = VOTES.rename(columns={"task": "system", "worker": "who"}).assign(id=1)
    sheet = save(
        "task,id,system,label,worker,answer,gain,ask\n1 | a,1,a,x,w,y,1,u\n1 | b,1,b,x,,,1,v\n"
    )
    reading = read_answers([first, sheet], task_column=["id", "system"], worker_column="who")
    assert reading.answers.counts().tolist() == [[2, 1], [1, 1]]
    assert reading.keys.loc["1 | b"].to_dict() == {"id": "1", "system": "b"}


def test_a_date_among_the_features_is_named(tmp_path):
    features = pd.DataFrame({"task": [*"ab"], "seen": pd.to_datetime(["2024-03-01"] * 2), "x": 0.5})
    features.to_parquet(tmp_path / "a.parquet")
    for source in (features, tmp_path / "a.parquet"):
        with pytest.raises(ValueError, match="Column 'seen' of task 'a' holds '2024-03-01"):
            read_features(source)
