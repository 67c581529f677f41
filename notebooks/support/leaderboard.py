"""From the methods' resampled scores to the leaderboard's tables."""

import pandas as pd

from support.verdicts import judge

REFERENCE, VOTE = "CrowdGP", "vote shares"
FAR_BELOW = 0.02


def differences(scores: pd.DataFrame) -> pd.DataFrame:
    """Each score, with the 95% paired bootstrap interval of its difference from the reference's."""
    pair, row = ["dataset", "measure", "resample"], ["dataset", "method", "measure"]
    resampled = scores[scores["resample"] > 0]
    reference = resampled.loc[resampled["method"] == REFERENCE, [*pair, "value"]]
    paired = resampled.merge(reference, on=pair, suffixes=("", "_reference"))
    gaps = paired.assign(gap=paired["value"] - paired["value_reference"]).groupby(row)["gap"]
    intervals = pd.DataFrame({"low": gaps.quantile(0.025), "high": gaps.quantile(0.975)})
    return scores[scores["resample"] == 0].drop(columns="resample").join(intervals, on=row)


def standings(results: pd.DataFrame, families: dict[str, str]) -> pd.DataFrame:
    """Each method's means over the datasets, best accuracy first.

    Sets of one family share items or workers, so the interval of the lead over the vote is taken
    over families.
    """
    values = results.query("measure != 'reliability'")
    means = values.pivot_table("value", "method", "measure", sort=False)
    accuracy = values.query("measure == 'label accuracy'").pivot_table("value", "dataset", "method")
    lead = accuracy.sub(accuracy[VOTE], axis=0)
    by_family = lead.groupby(lambda name: families.get(name, name)).mean()
    intervals = pd.DataFrame({method: judge(by_family[method]) for method in lead}).T
    far_below = (lead < -FAR_BELOW).sum().rename("far below")
    means = means.join(intervals[["estimate", "low", "high"]].astype(float)).join(far_below)
    return means.sort_values("label accuracy", ascending=False)


def describe(row: pd.Series) -> str:
    """A score and its interval, in bold if it is better than the reference's beyond that."""
    if row["measure"] == "seconds":
        return f"{row['value']:.2f}"
    if row["method"] == REFERENCE or pd.isna(row["low"]):
        return f"{row['value']:.3f}"
    better = row["high"] < 0 if row["measure"].endswith(("loss", "ECE")) else row["low"] > 0
    value = f"**{row['value']:.3f}**" if better else f"{row['value']:.3f}"
    return f"{value} <sub>[{row['low']:+.3f}, {row['high']:+.3f}]</sub>"


def pooled_reliability(bins: pd.DataFrame, least_share: float = 0.02) -> pd.DataFrame:
    """A method's confidence and share right, by tenths of confidence. Each dataset counts once."""
    weight = bins["items"] / bins.groupby("dataset")["items"].transform("sum")
    weighted = bins[["confidence", "value"]].mul(weight, axis=0).assign(weight=weight)
    totals = weighted.groupby((bins["confidence"] * 10).astype(int).clip(upper=9)).sum()
    totals = totals[totals["weight"] > least_share * weight.sum()]
    return totals[["confidence", "value"]].div(totals["weight"], axis=0)
