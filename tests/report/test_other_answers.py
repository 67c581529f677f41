"""Several questions, tags, scores and comparisons, from the file to the report."""

import re

import numpy as np
import pandas as pd
import pytest
from jobs import fill_audit, fit, read, read_text, run, snapshot, summary

from crowdgp import CrowdScores, Scores, load_model, make_report, read_comparisons

N_ITEMS = 120
TASKS = pd.Index([f"t{row}" for row in range(N_ITEMS)], name="task")
SIZE = pd.Series(np.linspace(-2, 2, N_ITEMS), TASKS, name="size")
TRUTH = pd.DataFrame(
    {
        "tone": np.where(SIZE > 0, "rude", "kind"),
        "topic": np.select([SIZE < -1, SIZE < 1], ["art", "sport"], "news"),
        "vague": np.where(np.arange(N_ITEMS) % 2, "yes", "no"),
    },
    TASKS,
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SIZE.to_csv("features.csv")


def write_questions():
    rng, rows = np.random.default_rng(0), []
    for worker in ("ann", "bob", "cy", "dee"):
        for name, guessing in {"tone": 0.1, "topic": 0.1, "vague": 0.6}.items():
            label = TRUTH[name].mask(rng.random(N_ITEMS) < guessing, rng.permutation(TRUTH[name]))
            rows.append(label.rename("label").reset_index().assign(worker=worker, question=name))
    votes = pd.concat(rows)
    votes["site"] = np.where(SIZE[votes["task"]] > 0, "north", "south")
    votes.to_csv("votes.csv", index=False)


def write_scores():
    rng = np.random.default_rng(0)
    truth, biases = 50 + 15 * SIZE, {"ann": 0, "bob": 2, "cy": 4, "dee": 6, "harsh": -10}
    scores = {name: truth + rng.normal(8 + bias, 4, N_ITEMS) for name, bias in biases.items()}
    scores["random"] = pd.Series(rng.uniform(0, 100, N_ITEMS), TASKS)
    votes = pd.DataFrame(scores).round(1).rename_axis(columns="worker").stack().rename("label")
    votes = votes.reset_index()
    votes["site"] = np.where(SIZE[votes["task"]] > 0, "north", "south")
    votes.to_csv("votes.csv", index=False)
    return truth.round(2)


def write_comparisons(left="model_a", right="model_b"):
    rng, names = np.random.default_rng(0), np.array(list("edcba"))
    pairs = np.array([rng.choice(5, 2, replace=False) for _ in range(1500)])
    left_wins = pairs[:, 0] - pairs[:, 1] + 0.85 > rng.logistic(size=1500)
    votes = pd.DataFrame(names[pairs], columns=[left, right])
    votes["judge"] = rng.choice(["ann", "bob", "cy"], 1500)
    votes.assign(winner=np.where(left_wins, left, right)).to_csv("votes.csv", index=False)


def test_several_questions_get_one_report():
    write_questions()
    found = summary(fit("--question-column question --by site --features features.csv"))
    assert "1 of the 3 unclear: “vague”" in found["Questions"]
    assert "“tone”" in found["Groups"]
    assert read("questions").set_index("question")["unclear"].tolist() == [False, False, True]
    assert len(read("shares")) == 2 * (2 + 3 + 2)
    labels = read("labels").set_index("task")
    assert (labels[["tone", "topic"]] == TRUTH[["tone", "topic"]]).mean(axis=None) > 0.97
    assert run("predict out features.csv --out out/new.csv") == 0
    assert (read("new").set_index("task")["tone"] == TRUTH["tone"]).mean() > 0.9


def test_several_questions_take_an_audit_and_corrections():
    write_questions()
    fit("--question-column question")
    for name in TRUTH:
        sheet = fill_audit(TRUTH[name], 25, name)
    labels = read_text("labels").set_index("task")
    edited = sheet["task"].iloc[-1]
    labels.loc[edited, "tone"] = {"rude": "kind", "kind": "rude"}[labels.loc[edited, "tone"]]
    labels.to_csv("out/labels.csv")
    page = fit("--question-column question --audit out/audit.csv --gold out/labels.csv")
    assert "measured on the audits of 3 questions" in page
    results = [model.results() for model in load_model("out/model.skops").models_.values()]
    assert [len(one.audit) for one in results] == [25, 25, 25]
    assert [list(one.gold.index) for one in results] == [[edited], [], []]


def test_answers_may_have_a_row_for_each_question():
    write_questions()
    truth = TRUTH[::4].drop(columns="vague").rename_axis(columns="criterion").stack()
    truth.rename("truth").to_csv("sample.csv")
    fit("--question-column question --audit sample.csv")
    assert read("questions")["basis"].tolist() == ["random sample"] * 2 + ["panel's opinion"]


@pytest.mark.parametrize("as_list", [False, True])
def test_tags_and_an_audit_that_marks_only_what_applies(as_list):
    rng = np.random.default_rng(0)
    ticked = pd.DataFrame({"big": SIZE > 0, "odd": np.arange(N_ITEMS) % 2 == 1})
    rows = [
        (task, worker, [tag for tag in ticked if tags[tag] and rng.random() < 0.9])
        for task, tags in ticked.iterrows()
        for worker in ("ann", "bob", "cy")
    ]
    votes = pd.DataFrame(rows, columns=["task", "worker", "label"])
    votes.to_json("votes.jsonl", orient="records", lines=True)
    fit("--tags", "votes.jsonl")
    assert ((read("labels").set_index("task")[list(ticked)] == "yes") == ticked).mean(
        axis=None
    ) > 0.95

    sheet = read_text("audit")[:40]
    sample = ticked.loc[sheet["task"]]
    sheet[list(ticked)] = np.where(sample, "x", "")
    sheet.loc[~sample.any(axis=1).to_numpy(), "big"] = "no"
    if as_list:
        sheet = sample.apply(lambda tags: ", ".join(tags.index[tags]), axis=1).reset_index(
            name="tags"
        )
    sheet.to_csv("checked.csv", index=False)
    fit("--tags --audit checked.csv", "votes.jsonl")
    for tag, model in load_model("out/model.skops").models_.items():
        assert (model.results().audit == "yes").to_dict() == sample[tag].to_dict()


def test_scores_from_the_file_to_new_items():
    truth = write_scores()
    found = summary(fit("--scores --by site --features features.csv"))
    assert "random (spammer)" in found["Workers"]
    assert "harsh" not in found["Workers"]
    assert "The difference is real" in found["Groups"]
    assert read("scores").set_index("task")["score"].corr(truth) > 0.99
    assert run("predict out features.csv --out out/new.csv") == 0
    assert read("new").set_index("task")["score"].corr(truth) > 0.98


def test_an_audit_of_scores_removes_the_bias_that_all_share():
    truth = write_scores()
    fit("--scores")
    assert read("mean-ratings")["rating"][0] > truth.mean() + 5
    sheet = fill_audit(truth, 30)
    scores = read_text("scores").set_index("task")
    scores.loc[sheet["task"].iloc[-1], "score"] = "12.5"
    scores.replace(r"\.", ",", regex=True).to_csv("out/scores.csv", sep=";")
    assert "an audit of 30 answers" in fit("--scores --gold out/audit.csv --gold out/scores.csv")
    (mean,) = read("mean-ratings").itertuples()
    assert mean.low < truth.mean() < mean.high
    assert load_model("out/model.skops").gold_.tolist() == [12.5]


@pytest.mark.parametrize(
    ("columns", "options"), [((), ""), (("first", "second"), "--pair first second")]
)
def test_comparisons_get_a_ranking(columns, options):
    write_comparisons(*columns)
    found = summary(fit(options))
    assert found["Ranking"] == "“a” comes first, followed by “b” and “c”. Its lead is real."
    assert read("annotators")["first_share"].between(0.62, 0.78).all()
    assert read("ranking")["item"].tolist() == list("abcde")
    assert load_model("out/model.skops").ranking_.index.tolist() == list("abcde")
    assert set(snapshot()) == {
        *("ranking.csv", "annotators.csv", "next-pairs.csv", "report.html", "model.skops")
    }


def test_comparisons_get_a_ranking_for_each_group(capsys):
    write_comparisons()
    votes = pd.read_csv("votes.csv").assign(category=["code", "chat"] * 750)
    reverse = dict(zip("abcde", "edcba", strict=True))
    sides = votes[["model_a", "model_b"]]
    votes.loc[votes["category"] == "chat", sides.columns] = sides.replace(reverse)
    votes.to_csv("votes.csv", index=False)
    found = summary(fit("--by category"))
    assert found["Ranking"].endswith("real in 2 of the 2 groups: “e” in “chat” and “a” in “code”.")
    assert "".join(read("group-ranks")["item"]) == "edcba" + "abcde"

    model, y = load_model("out/model.skops"), read_comparisons("votes.csv")
    ranks = make_report(model, y, by=votes["category"]).tables["group-ranks.csv"]
    np.testing.assert_allclose(ranks["score"], read("group-ranks")["score"], atol=1e-4)
    fit()
    assert "group-ranks.csv" not in snapshot()
    assert run("fit votes.csv --by topic --out out") == 1
    assert "no column 'topic'" in capsys.readouterr().err


def test_fixed_sides_are_said_to_hide_a_side_bias():
    winners = ["model_a"] * 73 + ["model_b"] * 27
    votes = pd.DataFrame({"model_a": "new", "model_b": "old", "winner": winners * 10})
    votes.assign(judge=np.arange(1000) % 10).to_csv("votes.csv", index=False)
    found = summary(fit())
    assert found["Ranking"] == "“new” comes first, followed by “old”. Its lead is real."
    assert "cannot be told from a better item" in found["Position"]
    assert found["Workers"] == "None of the 10 is flagged."


def test_a_judge_on_another_scale_and_a_score_off_the_scale_are_named():
    truth = write_scores()
    votes = pd.read_csv("votes.csv").query("worker in ['ann', 'bob', 'cy']")
    votes.loc[votes["worker"] == "cy", "label"] /= 10
    votes.loc[0, "label"] = 280
    votes.to_csv("votes.csv", index=False)
    page = fit("--scores")
    assert "wider scale: the scores of 'cy'." in page
    assert "far off, by task, worker and score: ('t0', 'ann', '280')." in page
    assert (read("scores").set_index("task")["score"] - truth - 9).abs().max() < 9


def test_the_error_on_an_audits_own_scale_keeps_its_digits():
    (write_scores() / 100)[::4].rename("answer").to_csv("sample.csv")
    said = summary(fit("--scores --audit sample.csv"))["Scores"]
    assert 0.015 < float(re.findall(r"typically off by ([\d.]+)", said)[0]) < 0.025


def test_a_report_on_many_workers_with_unrounded_scores():
    rng, tasks = np.random.default_rng(0), np.arange(40_000).repeat(2)
    votes = pd.DataFrame({"task": tasks, "worker": np.arange(80_000) % 30_001})
    y = Scores.from_frame(votes.assign(label=rng.normal(tasks % 50, 3)))
    assert len(y.workers) * len(y.votes.classes) > 2**31
    scores = make_report(CrowdScores().fit(None, y), y).tables["scores.csv"]
    assert (scores["score"] - scores["task"] % 50).std() < 2.3


@pytest.mark.parametrize(
    ("write", "command", "message"),
    [
        (write_comparisons, "fit votes.csv --gold features.csv", "no use for --gold"),
        (write_comparisons, "fit votes.csv --model mace", "no use for --model"),
        (
            write_scores,
            "fit votes.csv --scores --model mace",
            "votes are scores, which have no use for --model",
        ),
        (write_scores, "fit votes.csv --scores --gold words.csv", "'rude'"),
        (write_questions, "fit votes.csv --gold features.csv", "a column of answers for each"),
    ],
)
def test_an_option_that_does_not_suit_the_kind_is_refused(write, command, message, capsys):
    write()
    TRUTH["tone"][::-1].to_csv("words.csv")
    assert run(f"{command} --out out") == 1
    assert message in capsys.readouterr().err


def test_large_scores_keep_their_digits():
    truth = write_scores() + 1.7e9
    votes = pd.read_csv("votes.csv")
    votes.assign(label=votes["label"] + 1.7e9).to_csv("votes.csv", index=False)
    page = fit("--scores")
    scores = load_model("out/model.skops").scores_["score"]
    np.testing.assert_allclose(read("scores")["score"], scores, rtol=0, atol=1e-5)
    assert scores.corr(truth) > 0.99
    assert "1,700,000,040 to 1,700,000,050" in page
    sheet = fill_audit(truth, 30)
    fit("--scores --audit out/audit.csv")
    assert load_model("out/model.skops").audit_.to_dict() == dict(truth[sheet["task"][:30]])


def test_two_hundred_questions_print_no_warning(capsys):
    names = ["task", "worker", "question"]
    votes = pd.MultiIndex.from_product([range(6), ["ann", "bob"], range(200)], names=names)
    votes = votes.to_frame(index=False).astype(str).radd(["t", "", "q"])
    votes["label"] = np.random.default_rng(0).choice(["cat", "dog"], len(votes))
    votes.to_csv("votes.csv", index=False)
    fit("--question-column question --model majority-vote")
    assert read("audit").shape == (6, 202)
    assert "warning" not in capsys.readouterr().err.lower()


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (write_questions, "--question-column question --by site"),
        (write_scores, "--scores --by site"),
        (write_comparisons, ""),
    ],
)
def test_users_names_stay_text_in_every_kind(write, options):
    write()
    votes = pd.read_csv("votes.csv")
    for column in votes.select_dtypes(exclude="number").columns.drop("winner", errors="ignore"):
        votes[column] = "=<u>" + votes[column]
    votes.to_csv("votes.csv", index=False)
    assert "=<u>" in fit(options)
    assert b"<u>" not in snapshot()["report.html"]
    for name, content in snapshot().items():
        assert not name.endswith(".csv") or not re.search(b'(^|[,\n])"?=', content)
