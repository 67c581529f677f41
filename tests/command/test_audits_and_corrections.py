import re
from pathlib import Path

import pandas as pd
import pytest
from jobs import fill_audit, fit, read, read_text, run, snapshot, summary, write_judged_outputs

from crowdgp import load_model


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_judged_outputs()


def used():
    """The tasks of the saved model's gold and audit."""
    results = load_model("out/model.skops").results()
    return set(results.gold.index), set(results.audit.index)


def mistakes(truth):
    labels = read("labels").set_index("task")["label"]
    return truth[truth != labels[truth.index]]


def correct(answers):
    """labels.csv as text, with these answers typed over its labels."""
    table = read_text("labels")
    return table.assign(label=[answers.get(row.task, row.label) for row in table.itertuples()])


@pytest.mark.parametrize("flag", ["--audit", "--gold"])
def test_the_sheet_goes_straight_back(flag, truth):
    fit("--by system")
    fill_audit(truth, 120)
    filled = snapshot()["audit.csv"]
    page = fit(f"--by system {flag} out/audit.csv")
    assert "measured on an audit of 120 answers" in page
    shares = read("shares").query("label == 'good'").set_index("group")
    assert set(shares["basis"]) == {"random sample"}
    true = (truth == "good").groupby(["A", "B"] * 200).mean()
    assert true.between(shares["low"], shares["high"]).all()
    assert snapshot()["audit.csv"] == filled
    assert "20, 100 or 280 more answers" in page


@pytest.mark.parametrize(
    "saved",
    [
        lambda sheet: sheet.sort_values("answer"),
        lambda sheet: sheet[["task", "answer"]],
        lambda sheet: sheet.loc[sheet["answer"] != "", ["task", "answer"]],
    ],
    ids=["sorted", "as version 0.1 wrote it", "only the filled rows"],
)
def test_the_sheet_is_recognised_among_gold(saved, truth):
    fit()
    sheet = fill_audit(truth, 25)
    saved(sheet).to_excel("checked.xlsx", index=False)
    fit("--gold checked.xlsx")
    assert used() == (set(), set(sheet["task"][:25]))


def test_rows_picked_from_further_down_the_sheet_are_no_sample(truth):
    fit()
    sheet = fill_audit(truth, 20)
    sheet.loc[[90, 200], "answer"] = "bad"
    sheet.to_csv("out/audit.csv", index=False)
    fit("--gold out/audit.csv")
    assert used() == (set(sheet["task"][[90, 200]]), set(sheet["task"][:20]))


def test_the_flag_alone_says_whether_other_answers_are_random(truth):
    truth.sample(80, random_state=0).to_csv("sample.csv")
    found = summary(fit("--gold sample.csv"))
    assert "measured on" not in found["Labels"]
    assert "Pass a random sample with --audit" in found["Labels"]
    assert set(read("shares")["basis"]) == {"panel's opinion"}
    assert "measured on an audit of 80 answers" in fit("--audit sample.csv")
    assert not set(read("audit")["task"]) & used()[1]


def test_corrections_leave_an_audits_figures_as_they_were(truth):
    fit()
    wrong = mistakes(truth)
    sheet = fill_audit(truth, 100)
    wrong.drop(sheet["task"][:100], errors="ignore")[:40].to_csv("corrections.csv")
    pages, shares = [], []
    for options in ("", "--gold corrections.csv"):
        pages.append(summary(fit(f"--audit out/audit.csv {options}"))["Labels"])
        shares.append(read("shares")[["share", "low", "high"]])
    assert tuple(map(len, used())) == (40, 100)
    alone, together = (int(re.match(r"About (\d+)%", page)[1]) for page in pages)
    assert abs(alone - together) <= 2
    assert (shares[0] - shares[1]).abs().max(axis=None) < 0.02


def test_an_audit_after_corrections_is_still_a_sample_of_all_items(truth):
    fit()
    drawn, wrong = read("audit")["task"], mistakes(truth)
    wrong.to_csv("corrections.csv")
    fit("--gold corrections.csv")
    assert not read("audit")["task"].isin(wrong.index).any()
    fill_audit(truth, 50)
    fit("--gold corrections.csv --audit out/audit.csv")
    _, audit = used()
    assert len(audit) > 50
    assert audit == set(drawn[: len(audit)])


def test_control_items_measure_nothing(truth):
    votes = pd.read_csv("votes.csv")
    easy = votes.groupby("task")["label"].nunique().loc[lambda n: n == 1].index[:40]
    export = {
        "INPUT:id": votes["task"],
        "OUTPUT:grade": votes["label"],
        "GOLDEN:grade": votes["task"].map(truth[easy]),
        "ASSIGNMENT:worker_id": votes["worker"],
        "ASSIGNMENT:status": "APPROVED",
    }
    pd.DataFrame(export).to_csv("toloka.tsv", sep="\t", index=False)
    found = summary(fit(votes="toloka.tsv"))
    assert tuple(map(len, used())) == (40, 0)
    assert "That is not measured" in found["Labels"]
    assert "--audit" in found["Labels"]


def as_a_german_spreadsheet_saves_it(table, path):
    numbers = table.filter(regex="^(p_|confidence)").astype(float).round(2)
    table = table.assign(**numbers, known=table["known"].str.upper()).sort_values("confidence")
    table.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig")


@pytest.mark.parametrize(
    ("path", "save"),
    [
        ("out/labels.csv", lambda table, path: table.to_csv(path, index=False)),
        ("moved.xlsx", lambda table, path: table.to_excel(path, index=False)),
        ("moved.csv", as_a_german_spreadsheet_saves_it),
        (
            "old.csv",
            lambda table, path: table.drop(columns="model_label").to_csv(path, index=False),
        ),
    ],
)
def test_only_the_edited_rows_of_labels_are_answers(path, save, truth):
    fit()
    edits = mistakes(truth)[:5]
    save(correct(edits), path)
    found = summary(fit(f"--gold {path}"))
    assert used() == (set(edits.index), set())
    assert "That is not measured" in found["Labels"]


def test_corrections_add_up_over_runs(truth):
    fit()
    wrong = mistakes(truth)
    for edits in (wrong[:3], wrong[3:5], wrong[:0]):
        edits = edits[edits.index.isin(mistakes(truth).index)]
        before = used()[0]
        correct(edits).to_csv("out/labels.csv", index=False)
        fit("--gold out/labels.csv")
        assert used()[0] == before | set(edits.index)
    assert len(used()[0]) > 3


def test_labels_are_no_audit(capsys):
    fit()
    assert run("fit votes.csv --audit out/labels.csv --out out") == 1
    assert "does not show which were drawn" in capsys.readouterr().err


def test_awkward_ids_and_classes_read_back():
    ids = ["007", "7", "=1+1", "''=2", "-x", "a,b", 'say "hi"', "two\nlines", "NA", "1e5", "né 猫"]
    ids += ["1.0", "1"]
    classes = ["+yes", "no, never", "=ça"]
    rows = [(task, worker, classes[at % 3]) for at, task in enumerate(ids) for worker in "ab"]
    pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv("votes.csv", index=False)
    fit()
    table = read_text("labels")
    names = table["label"].unique()
    table["label"] = table["label"].map(dict(zip(names, names[[1, 2, 0]], strict=True)))
    table.to_csv("answers.csv", index=False)
    fit("--gold answers.csv")
    assert len(used()[0]) == len(ids)
    assert read_text("labels")[["task", "label"]].equals(table[["task", "label"]])


def test_a_second_batch_gets_a_sheet_and_a_step_that_fit(truth):
    fit()
    first = fill_audit(truth, 100)[:100]
    later = write_judged_outputs("later.csv", first=400)
    step = summary(fit("--gold out/audit.csv", "votes.csv later.csv"))["Next step"]
    n_lacking = int(re.match(r"The audit lacks (\d+) items", step)[1])
    sheet = read_text("audit")
    assert sheet[:100].equals(first)
    assert sheet["task"][100 : 100 + n_lacking].isin(later.index).all()
    assert 70 < n_lacking < 130
    assert Path("out/audit.kept-1.csv").exists()

    fill_audit(later, n_lacking)
    found = summary(fit("--gold out/audit.csv", "votes.csv later.csv"))
    assert f"an audit of {100 + n_lacking} answers" in found["Labels"]
    assert "lacks" not in found["Next step"]


def test_a_full_sheet_grows_and_keeps_its_answers(truth):
    fit()
    fill_audit(truth, 300)
    fit("--audit out/audit.csv")
    assert (read("audit")["answer"] != "").tolist() == [True] * 300 + [False] * 100
    fill_audit(truth, 100)
    assert summary(fit("--audit out/audit.csv"))["Next step"].startswith("None")


def test_the_sheets_read_back_whatever_the_votes_file_needs(truth):
    votes = pd.read_csv("votes.csv").assign(task=lambda table: "é" + table["task"])
    votes.to_csv("votes.csv", sep="|", encoding="cp1252", index=False)
    options, truth = "--separator '|' --encoding cp1252", truth.add_prefix("é")
    fit(options)
    sheet = fill_audit(truth, 20)
    correct(mistakes(truth).drop(sheet["task"], errors="ignore")[:3]).to_csv("own.csv", index=False)
    fit(f"{options} --audit out/audit.csv --gold own.csv")
    assert tuple(map(len, used())) == (3, 20)


def test_an_expert_who_is_unsure_is_not_asked_again(truth):
    fit()
    sheet = fill_audit(truth, 30)
    sheet.loc[4, "answer"] = "unsure"
    sheet.to_csv("out/audit.csv", index=False)
    found = summary(fit("--audit out/audit.csv"))
    assert "an audit of 29 answers" in found["Labels"]
    assert "the first 20 empty rows" in found["Next step"]
