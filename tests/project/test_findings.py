import re
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crowdgp import CrowdGP
from crowdgp.cli import main

WORDS = np.array(["bad", "fair", "good"])


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    """Three lenient judges rate the outputs of a weak and a strong system."""
    monkeypatch.chdir(tmp_path)
    rng, strong = np.random.default_rng(0), np.arange(400) % 2
    quality = (0.5 + strong + rng.normal(0, 0.7, 400)).round().clip(0, 2).astype(int)
    items = pd.DataFrame(
        {"task": [f"o{i}" for i in range(400)], "system": np.where(strong, "B", "A")}
    )
    votes = [
        items.assign(
            worker=judge,
            label=WORDS[(quality + rng.normal(lean, 0.4, 400)).round().clip(0, 2).astype(int)],
        )
        for judge, lean in {"ann": 0.1, "bob": 0.4, "cy": 0.7}.items()
    ]
    pd.concat(votes).to_csv("votes.csv", index=False)
    return pd.Series(WORDS[quality], pd.Index(items["task"]), name="answer")


def fit(options="", votes="votes.csv"):
    assert main(["fit", votes, *options.split(), "--out", "out"]) == 0
    return unescape(Path("out/report.html").read_text(encoding="utf-8"))


def read(name):
    return pd.read_csv(f"out/{name}.csv", dtype={"task": str}, keep_default_na=False)


def fill_audit(truth, n):
    sheet = read("audit")
    sheet["answer"] = sheet["task"].map(truth)[:n]
    sheet.to_csv("out/audit.csv", index=False)


def test_an_audit_goes_straight_back_and_is_never_overwritten(truth, capsys, monkeypatch):
    page = fit("--by system")
    assert "panel's opinion" in page
    assert "an expert" in page
    assert list(read("audit")) == ["task", "answer"]
    fill_audit(truth, 120)
    filled, fits, original = Path("out/audit.csv").read_bytes(), [], CrowdGP.fit
    monkeypatch.setattr(
        CrowdGP, "fit", lambda self, X, y, gold: fits.append(1) or original(self, X, y, gold)
    )
    page = fit("--by system --gold out/audit.csv")
    assert len(fits) == 1
    assert "cross-validated on 120 random known answers" in page
    assert "cross-validated" in capsys.readouterr().err
    shares = read("shares").query("label == 'good'").set_index("group")
    assert set(shares["basis"]) == {"random sample"}
    true = (truth == "good").groupby(np.where(np.arange(400) % 2, "B", "A")).mean()
    assert true.between(shares["low"], shares["high"]).all()
    monkeypatch.setattr(CrowdGP, "fit", original)
    fit()
    assert Path("out/audit.csv").read_bytes() == filled


def test_corrections_get_no_accuracy_and_the_models_note_is_shown(truth, capsys):
    fit()
    labels = read("labels").set_index("task")["label"]
    truth[truth != labels[truth.index]][:30].to_csv("corrections.csv")
    capsys.readouterr()
    page, terminal = fit("--gold corrections.csv"), capsys.readouterr().err
    assert "cross-validated" not in page + terminal
    assert "look picked" in page
    assert set(read("shares")["basis"]) == {"panel's opinion"}
    notes = [
        line.removeprefix("Note: ") for line in terminal.splitlines() if line.startswith("Note: ")
    ]
    assert notes
    assert all(note in page for note in notes)

    fill_audit(truth, 100)
    fit("--gold corrections.csv --gold out/audit.csv")
    assert set(read("shares")["basis"]) == {"random sample"}
    assert read("labels")["known"].sum() > 100


def test_ratings_by_group_and_no_stale_file():
    page = fit("--by system --order bad fair good")
    ratings = read("mean-ratings").set_index("group")
    assert 1 < ratings.loc["A", "high"] < ratings.loc["B", "low"] < 3
    assert read("annotators")["lean"].is_monotonic_increasing
    assert read("labels")["expected_rating"].between(1, 3).all()
    assert "(ordinal)" in page
    fit()
    assert not Path("out/mean-ratings.csv").exists()


def test_a_job_never_holds_every_confusion_matrix(monkeypatch):
    monkeypatch.setattr(CrowdGP, "confusions_", property(lambda _: pytest.fail("expanded")))
    fit()
    assert read("annotators")["information"].between(0.1, np.log2(3)).all()


def test_the_forecast_margin_is_near_the_audits(truth):
    page = fit("--order bad fair good")
    likely, worst = map(float, re.findall(r"±([\d.]+)", page)[:2])
    fill_audit(truth, 100)
    fit("--order bad fair good --gold out/audit.csv")
    (mean,) = read("mean-ratings").itertuples()
    assert mean.high - mean.low < 2 * worst
    # These simulated votes are independent, which the model cannot know from three an item.
    assert 0.6 * 2 * likely < mean.high - mean.low < 2 * likely


def test_undeclared_numbers_show_both_alphas():
    votes = pd.read_csv("votes.csv")
    votes["label"] = votes["label"].map({"bad": 1, "fair": 2, "good": 3})
    votes.to_csv("votes.csv", index=False)
    page = fit()
    assert "Nominal α" in page
    assert "Ordinal α" in page


def test_anonymous_votes_have_no_workers():
    votes = pd.read_csv("votes.csv")
    pd.crosstab(votes["task"], votes["label"]).to_csv("counts.csv")
    page = fit("--layout counts", "counts.csv")
    assert not Path("out/annotators.csv").exists()
    assert set(read("relabel")["worker"]) == {""}
    assert "Nominal α" in page
    assert set(read("labels")["label"]) == set(WORDS)


def test_an_item_with_nothing_to_go_on_has_no_label():
    with open("votes.csv", "a") as file:
        file.write("silent,A,ann,unsure\n")
    fit()
    labels = read("labels").set_index("task")
    assert labels.index[labels["label"] == ""].tolist() == ["silent"]
    assert labels.loc["silent", ["confidence", "n_votes"]].tolist() == ["", 0]


@pytest.mark.parametrize("options", ["", "--by system"])
def test_labels_read_back_as_known_answers(options):
    ids = [
        "007",
        "7",
        "=1+1",
        "''=2",
        "-x",
        "a,b",
        'say "hi"',
        "two\nlines",
        "NA",
        "1e5",
        "né 猫",
        "1.0",
        "1",
    ]
    classes = ["+yes", "no, never", "=ça"]
    rows = [(task, worker, classes[at % 3], "A") for at, task in enumerate(ids) for worker in "ab"]
    pd.DataFrame(rows, columns=["task", "worker", "label", "system"]).to_csv(
        "votes.csv", index=False
    )
    fit(options)
    before = read("labels")
    Path("out/labels.csv").rename("answers.csv")
    fit(f"{options} --gold answers.csv")
    after = read("labels")
    assert after["known"].tolist() == [True] * len(ids)
    assert list(after) == list(before)
    assert after[["task", "label"]].equals(before[["task", "label"]])


@pytest.mark.parametrize(
    "votes", ["1,a,x", "1,a,x\n1,b,x\n2,a,x", "1,a,x\n2,b,y", "1,a,1\n1,b,2\n2,a,3"]
)
@pytest.mark.parametrize("model", ["crowdgp", "majority-vote"])
def test_the_smallest_jobs_get_a_report(votes, model):
    Path("votes.csv").write_text(f"task,worker,label\n{votes}\n")
    page = fit(f"--model {model}")
    assert "nan" not in page
    assert read("shares")["share"].sum() == pytest.approx(1, abs=1e-5)
