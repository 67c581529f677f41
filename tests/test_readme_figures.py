"""Each figure in the README is the one in results/paper."""

import re
from pathlib import Path

import pandas as pd
import pytest

from support.benchmark.ratios import against_rivals

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results/paper"
README = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
VOTE = "vote shares"


def table(name, *index):
    return pd.read_csv(RESULTS / f"{name}.csv", index_col=list(index) or None).sort_index()


def row(accuracy):
    others = accuracy.drop("CrowdGP")
    best = f"{others.max():.1%} ({others.idxmax()},"
    return f"| {accuracy[VOTE]:.1%} | {accuracy['CrowdGP']:.1%} | {best}"


def votes_alone():
    means = table("leaderboard-means", "method")
    lead, loss = 100 * means.loc["CrowdGP"], means["label log loss"]
    yield "{estimate:.1f} points, with a 95% interval of {low:.1f} to {high:.1f}".format(**lead)
    yield f"behind the vote on {means.loc['CrowdGP', 'far below']} of the sets"
    yield f"on average {row(means['label accuracy'])}"
    yield f"a log loss of {loss['CrowdGP']:.2f}. The vote's shares have {loss[VOTE]:.2f}"
    yield f"EBCC {loss['EBCC']:.2f} and crowd-kit's Dawid-Skene {loss['crowd-kit Dawid-Skene']:.2f}"


def single_sets():
    rows = table("leaderboard").query("measure == 'label accuracy'")
    accuracy = rows.pivot_table("value", "dataset", "method")
    yield f"with features {row(accuracy.loc['music'])}"
    yield f"{100 * (accuracy[VOTE] - accuracy['CrowdGP']).max():.0f} points behind on the worst"


def audits():
    curves = table("audit-curve")
    means = curves.pivot_table("accuracy", "method", "answers")
    methods = ["majority vote", "CrowdGP, answers as audit", "logistic regression on the answers"]
    yield f"The {curves['set'].nunique()} larger sets"
    for n in (10, 100):
        cells = " | ".join(f"{value:.1%}" for value in means.loc[methods, n])
        yield f"with {n} audit answers | {cells}"


def reviews():
    ratios = table("review-halving", "data", "method").loc["20 public sets", "ratio"]
    yield f"takes {ratios['CrowdGP']:.2f} of the answers"
    yield f"needs {ratios['Dawid-Skene']:.2f}, and cleanlab's ActiveLab {ratios['ActiveLab']:.2f}"
    proofs = table("review-proof", "data", "target").loc["11 public sets"]
    yield f"takes {proofs.loc[0.95, 'ratio']:.2f} of the vote's answers"
    yield f"{proofs['false'] @ proofs['runs']:.0f} of {proofs['runs'].sum()} proofs were false"


def speed():
    figures = table("benchmark-figures", "measure")["value"]
    ratio = figures["CrowdGP on 1,000,000 votes: time over crowd-kit's Dawid-Skene"]
    yield f"a million votes in {ratio:.1f} of the time"
    races = against_rivals(table("benchmark-runs")).query("rival == 'Dawid-Skene + boosting'")
    times = races.set_index(["problem", "n"])["time"]
    yield f"takes {times['cubes', 100_000]:.1f} times as long"
    yield f"{times['sphere'].item():.1f} times on sphere"


def papers():
    best = table("runs-cubes").query("method == 'VFF' and n == 100_000 and frequencies == 110")
    yield f"a test AUC of {best['auc'].mean():.3f} on 100,000 cubes"
    page = (RESULTS / "README.md").read_text(encoding="utf-8")
    fourier, ircm = re.findall(r"Of \d+ verdicts .*? inconclusive", page)
    yield fourier.replace("the paper's", "that paper's")
    yield ircm.replace("the paper's", "that paper's")


@pytest.mark.parametrize("phrases", [votes_alone, single_sets, audits, reviews, speed, papers])
def test_the_readme_gives_the_published_figures(phrases):
    assert [phrase for phrase in phrases() if phrase not in README] == []
