"""From the runs to medians, and to each of our fits over the pipeline that it would replace."""

import pandas as pd

COLUMNS = ["auc", "labels", "seconds", "predict_seconds", "peak_mb"]
RIVALS = pd.DataFrame(
    [
        ("CrowdGP", "Dawid-Skene + boosting"),
        ("CrowdGP", "crowd-kit + boosting"),
        ("CrowdGP on text", "Dawid-Skene + logistic"),
        ("CrowdGP on text, embedded", "Dawid-Skene + logistic, embedded"),
        ("RFF-200", "crowd-kit + SVGP"),
        ("SVGPCR, 200 points", "crowd-kit + SVGP"),
        ("RFF-200", "crowd-kit + RBFSampler"),
    ],
    columns=["method", "rival"],
)


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """By problem, method and size: the median over the seeds of each fit's last stage."""
    keys = ["problem", "method", "n"]
    final = runs.groupby([*keys, "seed"], sort=False).tail(1).groupby(keys, sort=False)
    return final[COLUMNS].median().assign(seeds=final.size())


def against_rivals(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair that ran on the same problem at the same size."""
    medians = summarise(runs).reset_index()
    pairs = medians.merge(RIVALS).merge(
        medians.rename(columns={"method": "rival"}),
        on=["problem", "n", "rival"],
        suffixes=("", "_rival"),
    )
    return pairs[["problem", "n", "method", "rival"]].assign(
        time=pairs["seconds"] / pairs["seconds_rival"],
        memory=pairs["peak_mb"] / pairs["peak_mb_rival"],
        auc=pairs["auc"] - pairs["auc_rival"],
        labels=pairs["labels"] - pairs["labels_rival"],
    )
