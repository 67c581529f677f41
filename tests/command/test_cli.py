import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import make_crowd
from jobs import snapshot

from crowdgp import load_model
from crowdgp.cli import main
from crowdgp.datasets import one_coin_confusions, simulate_votes


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, truth = make_crowd(150, votes_per_item=3)
    y.to_frame().query("task >= 5").to_csv("votes.csv", index=False)
    pd.DataFrame(X, columns=list("abc")).rename_axis("task")[::-1].to_csv("features.csv")
    pd.Series(truth[:30], name="truth").rename_axis("task").to_csv("gold.csv")
    return X, truth


def test_fit_then_predict(folder, capsys):
    X, truth = folder
    assert (
        main(
            [
                "fit",
                "votes.csv",
                "--features",
                "features.csv",
                "--audit",
                "gold.csv",
                "--out",
                "out",
            ]
        )
        == 0
    )
    assert "5 items have features and no votes" in capsys.readouterr().err
    assert set(snapshot("out")) == {
        *("labels.csv", "annotators.csv", "shares.csv", "relabel.csv", "review.csv", "audit.csv"),
        *("report.html", "model.skops"),
    }
    labels = pd.read_csv("out/labels.csv", index_col="task").sort_index()
    assert (labels["label"] == truth).mean() > 0.88
    assert labels["known"].sum() == 30
    assert pd.read_csv("out/annotators.csv", index_col="worker")["flag"].dropna().to_dict() == {
        3: "adversary"
    }
    questions = pd.read_csv("out/relabel.csv")
    assert questions["task"].min() >= 30
    assert questions.merge(pd.read_csv("votes.csv"), on=["task", "worker"]).empty
    assert "measured on an audit of 30 answers" in Path("out/report.html").read_text()

    pd.read_csv("features.csv")[["c", "task", "a", "b"]].assign(extra="x").to_csv(
        "new.csv", index=False
    )
    assert main(["predict", "out", "new.csv"]) == 0
    predicted = pd.read_csv(io.StringIO(capsys.readouterr().out), index_col="task").sort_index()
    expected = load_model("out/model.skops").predict_proba(pd.DataFrame(X, columns=list("abc")))
    np.testing.assert_allclose(predicted[["p_0", "p_1"]], expected, atol=1e-5)


@pytest.mark.parametrize("model", ["rff", "ircm", "raykar", "dawid-skene", "ebcc", "mace"])
def test_other_models(model, folder):
    assert (
        main(
            f"fit votes.csv --features features.csv --audit gold.csv --model {model} "
            "--out out".split()
        )
        == 0
    )
    assert len(pd.read_csv("out/labels.csv")) == 150


def test_text_features_travel_with_the_model(folder):
    _, truth = folder
    votes = pd.read_csv("votes.csv")
    votes["review"] = np.where(truth[votes["task"]], "a superb film ", "a dreadful film ") + votes[
        "task"
    ].astype(str)
    votes.to_csv("votes.csv", index=False)
    Path("new.csv").write_text("id,review\nx,simply superb\ny,dreadful acting\n")
    assert main(["fit", "votes.csv", "--text-column", "review", "--out", "out"]) == 0
    assert main(["predict", "out/model.skops", "new.csv", "--out", "new-labels.csv"]) == 0
    assert pd.read_csv("new-labels.csv")["label"].tolist() == [1, 0]


def test_a_model_of_the_votes_alone_does_not_predict_from_text(folder, capsys):
    pd.read_csv("votes.csv").assign(review="a film").to_csv("votes.csv", index=False)
    assert (
        main(
            [
                "fit",
                "votes.csv",
                "--text-column",
                "review",
                "--model",
                "dawid-skene",
                "--out",
                "out",
            ]
        )
        == 0
    )
    Path("new.csv").write_text("id,review\nx,a film\n")
    assert main(["predict", "out", "new.csv"]) == 1
    assert "votes alone" in capsys.readouterr().err


def test_standard_output_is_utf_8(folder, monkeypatch):
    votes = pd.read_csv("votes.csv").replace({"label": {0: "猫", 1: "犬"}})
    votes.to_csv("votes.csv", index=False)
    main(["fit", "votes.csv", "--features", "features.csv", "--model", "raykar", "--out", "out"])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(piped := io.BytesIO(), "cp1252"))
    assert main(["predict", "out", "features.csv"]) == 0
    sys.stdout.flush()
    assert set(pd.read_csv(io.BytesIO(piped.getvalue()))["label"]) == {"猫", "犬"}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "crowdgp", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--embed" in done.stdout
    assert "numpy" not in done.stderr


def test_users_text_stays_text(folder):
    y = simulate_votes(np.arange(30) % 2, one_coin_confusions([0.9] * 3, 2), 2, 0).to_frame()
    y = y.assign(
        task="@t" + y["task"].astype(str),
        worker=np.array(["<script>w</script>", "=1+1", "-5"])[y["worker"]],
    )
    y.assign(label=np.array(["<b>no", "+yes"])[y["label"]]).to_csv("votes.csv", index=False)
    assert main(["fit", "votes.csv", "--out", "out"]) == 0
    page = Path("out/report.html").read_text()
    assert "&lt;script&gt;w" in page
    assert "<script" not in page
    assert "<b>no" not in page
    assert set(pd.read_csv("out/annotators.csv")["worker"]) == {"<script>w</script>", "'=1+1", "-5"}
    for name in ("labels", "relabel"):
        table = pd.read_csv(f"out/{name}.csv")
        assert table["task"].str.startswith("'@t").all()
        assert set(table["label"]) == {"<b>no", "'+yes"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv --out out", "absent.csv does not exist"),
        ("fit votes.csv --model rff --out out", "needs features. Give --features or --text-column"),
        (
            "fit votes.csv --features few.csv --out out",
            "no row for 144 of the 145 labelled tasks: '6'",
        ),
        ("fit votes.csv --embed any --out out", "--embed needs text"),
        ("fit votes.csv --out votes.csv", "--out must be a folder"),
        ("predict out features.csv --out features.csv", "would replace your input"),
        ("predict out features.csv", "votes alone"),
        ("predict votes.csv features.csv", "not a crowdgp model"),
    ],
)
def test_an_error_is_one_line_and_earlier_output_stays(command, message, folder, capsys):
    Path("few.csv").write_text("task,a\n5,1\n")
    main(["fit", "votes.csv", "--out", "out"])
    before = snapshot("out")
    assert main(command.split()) == 1
    last = capsys.readouterr().err.splitlines()[-1]
    assert last.startswith("crowdgp: error: ")
    assert message in last
    assert snapshot("out") == before


def test_the_demo_says_that_it_is_simulated(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    assert "The crowd is simulated" in capsys.readouterr().err
    assert "The crowd is simulated" in (tmp_path / "report.html").read_text()
    flags = pd.read_csv(tmp_path / "annotators.csv")["flag"].dropna()
    assert sorted(flags) == ["adversary", "spammer", "spammer"]
