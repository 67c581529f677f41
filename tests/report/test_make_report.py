"""The report from Python, on any fitted model."""

import re
from dataclasses import replace
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from jobs import fill_audit, fit, read, snapshot, summary, write_judged_outputs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from crowdgp import (
    IRCM,
    RFFGPCR,
    Annotations,
    Comparisons,
    CrowdGP,
    CrowdRanking,
    CrowdScores,
    EachQuestion,
    Questions,
    Scores,
    load_model,
    make_report,
    read_annotations,
)
from crowdgp.baselines import DawidSkene
from crowdgp.datasets import make_questions, make_scores
from crowdgp.report import findings


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_judged_outputs()


def page_of(report):
    return unescape(
        re.fullmatch('<iframe srcdoc="([^"]*)"[^<]*></iframe>', report._repr_html_())[1]
    )


def test_python_and_the_command_write_the_same_tables(truth):
    truth[::8].to_csv("sample.csv")
    found = summary(fit("--by system --order bad fair good --audit sample.csv"))
    y = read_annotations("votes.csv", by="system", order=["bad", "fair", "good"])
    report = make_report(CrowdGP(random_state=0).fit(None, y, audit=truth[::8]), y)
    report.save("mine")
    assert (
        set(snapshot("mine")) == set(snapshot()) == {*report.tables, "report.html", "model.skops"}
    )
    assert [name for name in report.tables if snapshot("mine")[name] != snapshot()[name]] == []
    assert f"Labels: {found['Labels']}\n" in str(report)
    assert "pass it back with audit=." in str(report)


@pytest.mark.parametrize("model", [DawidSkene(), IRCM(), RFFGPCR(random_state=0), CrowdGP()])
def test_any_model_of_classes_at_the_end_of_a_pipeline(model, crowd):
    X, y, _ = crowd
    pipeline = make_pipeline(StandardScaler(), model).fit(X, y)
    report = make_report(pipeline, y)
    assert report.tables["labels.csv"]["label"].tolist() == model.labels_.tolist()
    assert f"fitted with {type(model).__name__}" in page_of(report)
    report.save("out")
    assert len(load_model("out/model.skops")) == 2


def test_groups_and_prompts_follow_the_votes_when_features_reorder_the_items(crowd):
    X, y, truth = crowd
    y = replace(y, tasks=pd.Index([f"t{task}" for task in y.tasks], name="task"))
    features = pd.DataFrame(np.vstack([X, X[:1]]), [*y.tasks, "unvoted"])[::-1]
    by, prompts = np.where(truth, "high", "low"), np.arange(len(y)) // 2
    tables = make_report(CrowdGP().fit(features, y), y, by=by, paired_by=prompts).tables
    labels = tables["labels.csv"].set_index("task")
    assert labels["group"][y.tasks].tolist() == by.tolist()
    assert labels.loc["unvoted", "n_votes"] == 0
    assert tables["differences.csv"].loc[0, ["group", "real"]].tolist() == ["high", True]
    assert "unvoted" not in set(tables["audit.csv"]["task"])


def test_several_questions_and_their_audits():
    _, y, truth = make_questions(n_questions=2, random_state=0)
    model = EachQuestion().fit(None, y, audit=truth[:30])
    report = make_report(model, y)
    assert (
        report.tables["labels.csv"][list(y)].to_numpy().tolist()
        == model.labels_.to_numpy().tolist()
    )
    assert "the audits of 2 questions" in str(report)


def test_scores_for_one_question_and_for_several():
    _, y, _ = make_scores(random_state=0)
    model = CrowdScores().fit(None, y)
    assert make_report(model, y).tables["scores.csv"]["score"].tolist() == list(
        model.scores_["score"]
    )
    both = Questions({"a": y.votes, "b": y.votes})
    report = make_report(EachQuestion(CrowdScores()).fit(None, both), both)
    assert report.tables["scores.csv"]["b"].tolist() == list(model.scores_["score"])
    assert "mean score" in report.save("out")


def test_comparisons():
    pairs = pd.DataFrame({"left": [*"aca"], "right": [*"bbc"], "label": [*"aba"], "worker": "ann"})
    y = Comparisons.from_frame(pairs)
    model = CrowdRanking().fit(None, y)
    assert "“a” comes first" in make_report(model, y).save("out")
    assert read("ranking")["item"].tolist() == [*"abc"]
    with pytest.raises(ValueError, match="no use for `paired_by=`"):
        make_report(model, y, paired_by=[*"xyz"])


def test_a_notebook_shows_the_texts_as_text_and_the_account():
    y = Annotations.from_matrix([["a", "b"], ["a", "a"], ["b", "b"]])
    y = replace(y, texts=pd.Series(['"><script>', "x", "y"]), report="Read <mine>.")
    page = page_of(make_report(CrowdGP().fit(None, y), y))
    assert "&#34;&gt;&lt;script&gt;" in page
    assert "Read &lt;mine&gt;." in page
    assert "<script" not in page


def test_saving_keeps_a_sheet_in_use_and_every_changed_file(truth):
    y = read_annotations("votes.csv")
    make_report(CrowdGP().fit(None, y), y).save("out")
    sheet = fill_audit(truth, 30)
    Path("out/shares.csv").write_text("mine")
    before, audit = snapshot(), truth[sheet["task"][:30]]
    report = make_report(CrowdGP().fit(None, y, audit=audit), y)
    assert "kept as shares.kept-1.csv" in report.save("out")
    assert snapshot()["audit.csv"] == before["audit.csv"]
    Path("labels.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="labels.csv is in the way"):
        report.save(".")


def test_other_answers_than_the_models_are_refused(crowd):
    _, y, _ = crowd
    model = CrowdGP().fit(None, y)
    for other in (Questions({"a": y, "b": y}), Scores(y)):
        with pytest.raises(ValueError, match="needs Annotations, not"):
            make_report(model, other)
    with pytest.raises(ValueError, match="not fitted yet"):
        make_report(CrowdGP(), y)


def test_a_frame_of_the_votes_gives_the_same_report(crowd):
    _, y, _ = crowd
    model = CrowdGP().fit(None, y)
    expected, found = (make_report(model, votes).tables for votes in (y, y.to_frame()))
    assert found.keys() == expected.keys()
    for name, table in expected.items():
        pd.testing.assert_frame_equal(found[name], table)


def test_a_rubric_shows_each_questions_confusions_and_leans():
    rng, rows = np.random.default_rng(0), []
    for task in range(200):
        topic, style = rng.choice(["cars", "pets", "vans"]), rng.integers(1, 4)
        for worker, lean in {"ann": 0, "bob": 0, "cy": 0, "generous": 1}.items():
            said = topic if topic == "pets" else rng.choice(["cars", "vans"])
            rows += [(task, worker, "topic", said), (task, worker, "style", style + lean)]
    table = pd.DataFrame(rows, columns=["task", "worker", "question", "label"])
    y = Questions.from_frame(table, order={"style": [1, 2, 3, 4]})
    report = make_report(EachQuestion().fit(y), y)
    style, topic = page_of(report).split("<details><summary>")[1:3]
    assert "“cars” and “vans”" in topic and "lean" in topic
    assert style.index("generous") < style.index("ann")
    assert findings.leans(report.questions[0])["generous"] > 0.7
