import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from jobs import WORDS, fill_audit, fit, read, summary, write_judged_outputs

from crowdgp import CrowdGP
from crowdgp.analysis.forecast import TYPICAL_ERROR
from crowdgp.cli import main


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_judged_outputs()


def test_ratings_by_group_and_no_stale_file():
    page = fit("--by system --order bad fair good")
    ratings = read("mean-ratings").set_index("group")
    assert 1 < ratings.loc["A", "high"] < ratings.loc["B", "high"] <= 3
    assert read("differences").loc[0, ["group", "real"]].tolist() == ["B", True]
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
    likely, worst = map(float, re.search(r">100</td><td>±(.+?)</td><td>±(.+?)<", page).groups())
    fill_audit(truth, 100)
    fit("--order bad fair good --audit out/audit.csv")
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


@pytest.mark.parametrize(
    "votes", ["1,a,x", "1,a,x\n1,b,x\n2,a,x", "1,a,x\n2,b,y", "1,a,1\n1,b,2\n2,a,3"]
)
@pytest.mark.parametrize("model", ["crowdgp", "majority-vote"])
def test_the_smallest_jobs_get_a_report(votes, model):
    Path("votes.csv").write_text(f"task,worker,label\n{votes}\n")
    page = fit(f"--model {model}")
    assert "nan" not in page
    assert read("shares")["share"].sum() == pytest.approx(1, abs=1e-5)


def write_votes(labels, **columns):
    """From a matrix of items x workers."""
    table = pd.DataFrame(labels).rename_axis(index="task", columns="worker").stack()
    votes = table.rename("label").reset_index().join(pd.DataFrame(columns), on="task")
    votes.assign(worker="w" + votes["worker"].astype(str)).to_csv("votes.csv", index=False)


def test_without_an_audit_the_report_says_once_what_the_shares_are():
    page = fit("--by system")
    assert page.count("panel's opinion") == 1
    assert f"typically off by {100 * TYPICAL_ERROR:.0f} points" in summary(page)["Shares"]


def test_the_next_step_is_twenty_answers_and_says_what_more_would_buy():
    step = summary(fit())["Next step"]
    assert step.startswith("Have an expert fill in the first 20 empty rows of audit.csv")
    assert "With 20, 100 or 300 answers" in step
    few, some, many = map(float, re.findall(r"±([\d.]+)", step))
    assert few > some > many > 0


def test_a_rare_class_on_which_all_agree_keeps_its_share():
    write_votes(np.where(np.arange(10_000) < 10, "toxic", "fine")[:, None].repeat(5, axis=1))
    assert "“toxic” 0.1%" in summary(fit())["Shares"]
    assert read("shares").set_index("label")["share"]["toxic"] == pytest.approx(0.001, abs=1e-4)


def test_one_stray_vote_makes_no_class():
    labels = np.where(np.arange(50) % 2, "yes", "no")[:, None].repeat(3, axis=1).astype(object)
    labels[:5, 0], labels[7, 1] = "yes", "maybe"
    write_votes(labels)
    fit()
    stray = read("shares").set_index("label").loc["maybe"]
    assert stray["share"] < 0.012
    assert stray["low"] < 0.001


def test_mean_ratings_by_group_are_not_stretched_apart():
    rng, group = np.random.default_rng(0), np.arange(1500) % 5
    true = (2.2 + 0.4 * group + rng.normal(0, 0.7, 1500)).round().clip(1, 5)
    ratings = (true[:, None] + rng.normal(0, 0.6, (1500, 3))).round().clip(1, 5).astype(int)
    write_votes(ratings, system=group)
    fit("--by system --order 1 2 3 4 5")
    means, plain = (pd.Series(one).groupby(group).mean() for one in (true, ratings.mean(axis=1)))
    found = read("mean-ratings")
    assert (found["rating"] - means).abs().mean() <= (plain - means).abs().mean() + 0.005
    assert means.between(found["low"], found["high"]).all()


def test_only_voted_items_are_evidence():
    labels = np.where(np.arange(2000) % 4, "no", "yes")[:, None].repeat(3, axis=1).astype(object)
    labels[100:] = "skip"
    write_votes(labels, site=np.where(np.arange(2000) < 1000, "seen", "unseen"))
    page = fit("--by site")
    shares = pd.read_csv("out/shares.csv").query("label == 'yes'").set_index("group")
    assert shares.loc["seen", "high"] - shares.loc["seen", "low"] > 0.15  # as 100 items allow
    assert shares.loc["unseen", ["share", "low", "high"]].isna().all()
    assert "Only one group has votes" in page
    assert read("audit")["task"].astype(int).max() < 100


def test_a_date_among_the_features_is_named(truth, capsys):
    features = pd.DataFrame({"size": 1.5, "posted": pd.Timestamp("2024-05-01")}, truth.index)
    features.to_parquet("features.parquet")
    assert main(["fit", "votes.csv", "--features", "features.parquet", "--out", "out"]) == 1
    assert "'posted'" in capsys.readouterr().err


def test_agreement_on_a_sample_of_the_items_is_near_that_on_all(monkeypatch):
    alphas = []
    for most in (400, 200):
        monkeypatch.setattr("crowdgp.report.findings.AGREEMENT_ITEMS", most)
        alphas.append(float(re.search(r"α is ([\d.]+\d)", summary(fit())["Agreement"])[1]))
    assert alphas[1] == pytest.approx(alphas[0], abs=0.08)
