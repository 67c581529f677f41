"""A spreadsheet takes whatever looks like a number for one, and saves it in its own way."""

import numpy as np
import pandas as pd
import pytest
from jobs import fit, read_text, run, snapshot, summary

from crowdgp import load_model, read_annotations

LONG = [str(123456789012345678 + 10**15 * number + 7) for number in range(40)]
CLOSE = [str(123456789012345678 + 10 * number) for number in range(40)]
PADDED = [f"{number:04d}" for number in range(80, 120)]
SAVED = {
    "without zeros": lambda task: str(int(task)),
    "to 15 digits": lambda task: task[:15] + "000",
    "to 6 digits": lambda task: f"{float(task):.5E}",
    "with a comma": lambda task: task.replace(".", ","),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fill_and_save(tasks, saved, classes=("no", "yes")):
    """Fit, and answer the first 20 rows of the audit in a spreadsheet. Returns those answers."""
    truth = pd.Series(np.resize(classes, len(tasks)), pd.Index(tasks, name="task"), name="label")
    votes = [truth.reset_index().assign(worker=worker) for worker in ("ann", "bob")]
    pd.concat(votes).to_csv("votes.csv", index=False)
    fit()
    sheet = read_text("audit")
    answers = truth[sheet["task"][:20]]
    sheet.loc[:19, "answer"] = [answer.replace(".", ",") for answer in answers]
    sheet.assign(task=sheet["task"].map(SAVED[saved])).to_csv("out/audit.csv", sep=";", index=False)
    return answers.to_dict()


@pytest.mark.parametrize(
    ("tasks", "saved"),
    [
        (PADDED, "without zeros"),
        (LONG, "to 15 digits"),
        (LONG, "to 6 digits"),
        ([f"{number}.5" for number in range(40)], "with a comma"),
        (CLOSE, "with a comma"),  # which leaves them whole
    ],
)
def test_rows_are_matched_to_their_items(tasks, saved):
    answers = fill_and_save(tasks, saved)
    assert "has answers for 20 items" in summary(fit())["Next step"]
    fit("--audit out/audit.csv")
    assert load_model("out/model.skops").audit_.to_dict() == answers


@pytest.mark.parametrize(
    ("tasks", "saved"),
    [(CLOSE, "to 15 digits"), (CLOSE, "to 6 digits"), ([*PADDED, "80"], "without zeros")],
)
def test_ids_that_can_no_longer_be_told_apart_are_blamed_on_the_spreadsheet(tasks, saved, capsys):
    fill_and_save(tasks, saved)
    before = snapshot()
    assert run("fit votes.csv --audit out/audit.csv --out out") == 1
    assert "audit.csv: A spreadsheet seems to have" in capsys.readouterr().err
    assert snapshot() == before


def test_classes_come_back_from_decimal_commas_and_lost_zeros():
    answers = fill_and_save(PADDED, "without zeros", ["0.5", "1.5", "02"])
    labels = read_text("labels").set_index("task")
    edited = labels.index[labels["label"].eq("0.5") & ~labels.index.isin(answers)][0]
    labels.loc[edited, "label"] = "02"
    labels = labels.replace({"02": "2"}).replace(r"\.", ",", regex=True)
    labels.rename(index=SAVED["without zeros"]).to_csv("out/labels.csv", sep=";")
    fit("--audit out/audit.csv --gold out/labels.csv")
    model = load_model("out/model.skops")
    assert (model.audit_.to_dict(), model.gold_.to_dict()) == (answers, {edited: "02"})


def test_a_file_that_lost_its_leading_zeros_makes_no_second_item(tmp_path):
    for worker, first in {"ann": "0042", "bob": "42"}.items():
        rows = f"task,worker,label\n{first},{worker},cat\n1234,{worker},dog\n"
        (tmp_path / f"{worker}.csv").write_text(rows)
    with pytest.raises(ValueError, match="bob has the id 42, which another file starts with zeros"):
        read_annotations([tmp_path / "ann.csv", tmp_path / "bob.csv"])
