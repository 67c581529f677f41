"""An expert's review from the shell: the sheets, the marks in labels.csv, and a target."""

import re

import numpy as np
import pandas as pd
import pytest
from jobs import fill_audit, fit, read, read_text, run, summary, write_judged_outputs

from crowdgp import load_model


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_judged_outputs()


def model():
    return load_model("out/model.skops")


def right(truth):
    return (read("labels").set_index("task")["label"][truth.index] == truth).mean()


def fill(name, answer, n):
    """`answer` gives the true answers for rows of the sheet, as a column or as a table."""
    sheet = read_text(name)
    columns = list(pd.DataFrame(answer(sheet)))
    rows = sheet.index[(sheet[columns] == "").all(axis=1)][:n]
    assert len(rows) == n
    sheet.loc[rows, columns] = pd.DataFrame(answer(sheet)).loc[rows]
    sheet.to_csv(f"out/{name}.csv", index=False)


def follow_the_steps(options, answers):
    """Do just what the report says, until it asks for nothing."""
    passed = {}
    for _ in range(15):
        step = summary(fit(" ".join([options, *passed])))["Next step"]
        asked = re.search(r"fill in the (?:first )?(\d+) empty rows? of (\w+)\.csv", step)
        if not asked:
            return step
        fill(asked[2], answers[asked[2]], int(asked[1]))
        passed[f"--{asked[2]} out/{asked[2]}.csv"] = True
    raise AssertionError("The steps do not end.")


def test_following_the_steps_proves_the_target(truth):
    def answer(sheet):
        return sheet["task"].map(truth).rename("answer")

    step = follow_the_steps("--target-accuracy 90%", {"audit": answer, "review": answer})
    assert "the target of 90% is proved" in step
    assert 90 <= float(re.search(r"at least ([\d.]+)%", step)[1]) <= 100 * right(truth)
    labels = read("labels").set_index("task")
    answered = {*model().audit_.index, *model().review_.index}
    assert set(labels.query("status == 'answered'").index) == answered
    assert (labels["status"] == "accepted").sum() == 400 - len(answered) > 100


def test_following_the_steps_with_several_questions(truth):
    votes = pd.read_csv("votes.csv")
    is_good = votes.assign(question="good", label=np.where(votes["label"] == "good", "y", "n"))
    pd.concat([votes.assign(question="grade"), is_good]).to_csv("votes.csv", index=False)
    truths = pd.DataFrame({"grade": truth, "good": np.where(truth == "good", "y", "n")})
    answers = {
        "audit": lambda sheet: truths.loc[sheet["task"]].reset_index(drop=True),
        "review": lambda sheet: sheet.apply(
            lambda row: truths.at[row.task, row.question], axis=1
        ).rename("answer"),
    }
    step = follow_the_steps("--question-column question --target-accuracy 0.9", answers)
    assert "is proved" in step and "each question" in step
    assert ((read("labels").set_index("task")[list(truths)] == truths).mean() >= 0.9).all()


def check(tasks, truth, marks=lambda is_right: "x"):
    table = read_text("labels").set_index("task")
    table.loc[tasks, "checked"] = marks(table["label"][tasks] == truth[tasks])
    table.loc[tasks, "label"] = truth[tasks]
    table.to_csv("out/labels.csv")


@pytest.mark.parametrize("marks", [lambda _: "x", lambda is_right: np.where(is_right, "Yes", "")])
@pytest.mark.parametrize("flag", ["--gold", "--review"])
def test_checked_rows_of_labels_are_reviews_that_hold(flag, marks, truth):
    fit()
    checked = []
    for _ in range(2):
        checked += read("review").query("answer == ''")["task"][:40].tolist()
        check(checked[-40:], truth, marks)
        fit(f"{flag} out/labels.csv")
        assert model().review_.to_dict() == dict(truth[checked]) and model().gold_.empty
    assert right(truth[checked]) == 1
    assert not read("relabel")["task"].isin(checked).any()
    assert set(read("review").query("answer != ''")["task"]) == set(checked)


def test_marked_corrections_without_a_confirmation_are_no_review(truth):
    fit()
    wrong = truth.index[read("labels").set_index("task")["label"] != truth][:30]
    check(wrong, truth)
    fit("--review out/labels.csv")
    assert model().review_.empty and set(model().gold_.index) == set(wrong)


@pytest.mark.parametrize("flag", ["--audit", "--gold"])
def test_the_review_sheet_is_a_review_under_any_flag(flag, truth):
    fit()
    fill("review", lambda sheet: sheet["task"].map(truth).rename("answer"), 30)
    assert "That is not measured" in summary(fit(f"{flag} out/review.csv"))["Labels"]
    assert len(model().review_) == 30


def claimed(page):
    return [float(end) / 100 for end in re.match(r"Between (.*?)% and (.*?)%", page).groups()]


def test_nothing_is_claimed_for_a_batch_that_the_audit_could_not_have_drawn(truth):
    fit()
    fill_audit(truth, 150)
    later = write_judged_outputs("later.csv", first=400)
    pd.read_csv("later.csv").assign(label="good").to_csv("later.csv", index=False)
    found = summary(fit("--audit out/audit.csv", "votes.csv later.csv"))
    truth = pd.concat([truth, later])
    low, high = claimed(found["Labels"])
    assert low < right(truth) < high and high - low > 0.4
    shares = read("shares").set_index("label")
    assert (
        truth.value_counts(normalize=True)[shares.index]
        .between(shares["low"], shares["high"])
        .all()
    )
    assert "any bias" not in found["Shares"]


def test_unsure_rows_of_the_audit_may_have_either_answer(truth):
    fit()
    labels = read("labels").set_index("task")["label"]
    fill_audit(truth.mask(labels != truth, "Unsure"), 120)
    low, high = claimed(summary(fit("--audit out/audit.csv"))["Labels"])
    assert low < right(truth) < high


@pytest.mark.parametrize("items", ["", "--items items.csv"])
def test_columns_are_shown_without_a_classifier(items, truth):
    columns = pd.DataFrame({"prompt": "Why " + truth.index, "answer": "=because"}, truth.index)
    votes = pd.read_csv("votes.csv")
    if items:
        columns.join(votes.groupby("task")["system"].first()).to_csv("items.csv")
        votes.drop(columns="system").to_csv("votes.csv", index=False)
    else:
        votes.join(columns, on="task").to_csv("votes.csv", index=False)
    options = f"--show prompt answer --by system {items}"
    fit(options)
    for name in ("audit", "review"):
        sheet = read_text(name)
        assert list(sheet) == ["task", "prompt", "item_answer", "answer", f"{name}_row"]
        assert sheet["prompt"].equals("Why " + sheet["task"])
    fill_audit(truth, 20)
    fit(f"{options} --audit out/audit.csv")
    assert len(model().audit_) == 20 and not model().results().has_classifier


def test_size_is_asked_only_of_dogs(truth):
    votes = pd.read_csv("votes.csv")
    dogs = truth.index[:150]
    size = votes[votes["task"].isin(dogs)].assign(question="size")
    pd.concat([votes.assign(question="kind"), size]).to_csv("votes.csv", index=False)
    pd.DataFrame({"x": np.arange(400)}, truth.index).to_csv("features.csv")
    fit("--question-column question --features features.csv")
    for name in ("relabel", "review"):
        assert read(name).query("question == 'size'")["task"].isin(dogs).all()
    assert set(read("labels").query("size != ''")["task"]) == set(dogs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target-accuracy 0.9 --model mace", "takes no known answers"),
        ("--show nothing", "no column 'nothing'"),
        ("--items votes.csv", "--show"),
    ],
)
def test_bad_requests_are_named(options, message, capsys):
    assert run(f"fit votes.csv {options} --out out") == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("retyped", [str.upper, lambda name: name.replace("_", " ").title()])
def test_retyped_headings_do_not_make_every_label_an_answer(retyped, truth):
    fit()
    check(truth.index[:10], truth)
    read_text("labels").rename(columns=retyped).to_csv("checked.csv", index=False)
    fit("--review checked.csv")
    assert len(model().review_) == 10
