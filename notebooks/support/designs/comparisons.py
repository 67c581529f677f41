"""Simulated judges, who differ in reliability and, where the sides are shuffled, in side bias."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from crowdgp import Comparisons, CrowdRanking
from support.designs import Design, Rates

VERDICTS = {2: 1000, 10: 4000, 100: 6000}  # by the number of items
ON_PROMPT = 0.5  # the standard deviation of an item's score from prompt to prompt


def pairs(rng: np.random.Generator, n_items: int, n: int, sides: str = "shuffled") -> np.ndarray:
    """The left items and the right ones. If `sides` is "fixed", item 0 is always on the left."""
    if sides == "chain":
        lower = rng.integers(n_items - 1, size=n)
        return rng.permuted([lower, lower + 1], axis=0)
    left = rng.integers(1 if sides == "fixed" else n_items, size=n)
    return np.array([left, (left + rng.integers(1, n_items, n)) % n_items])


def verdicts(
    rng: np.random.Generator, gaps: np.ndarray, shown: np.ndarray, side_biases: np.ndarray
) -> pd.DataFrame:
    """A table of verdicts on the `shown` pairs, by a judge for each of the `side_biases`."""
    judges = rng.integers(len(side_biases), size=len(gaps))
    reliability = rng.uniform(0.6, 1.4, len(side_biases))[judges]
    felt = rng.logistic(reliability / reliability.mean() * gaps + side_biases[judges])
    table = pd.DataFrame({"worker": judges, "left": shown[0], "right": shown[1]})
    return table.assign(label=np.where(felt > 0, "left", "right"))


def as_winners(table: pd.DataFrame) -> pd.DataFrame:
    """With the winner always on the left."""
    winners = table["left"].where(table["label"] == "left", table["right"])
    return table.assign(left=winners, right=table["left"] + table["right"] - winners, label="left")


def lead_is_real(model: CrowdRanking) -> bool:
    """As the report says it."""
    return (model.ranking_["rank_low"] == 1).sum() == 1


def run(
    rng: np.random.Generator,
    n_items: int,
    n_judges: int,
    n_verdicts: int,
    spread: float = 1.0,
    sides: str = "shuffled",
    n_prompts: int = 0,
) -> Rates:
    truth = np.arange(n_items) / 2 if sides == "chain" else rng.normal(0, spread, n_items)
    left, right = shown = pairs(rng, n_items, n_verdicts, sides)
    gaps = truth[left] - truth[right]
    if n_prompts:
        prompts, tastes = rng.integers(n_prompts, size=n_verdicts), (n_prompts, n_items)
        on_prompt = rng.normal(0, ON_PROMPT, tastes)
        gaps += on_prompt[prompts, left] - on_prompt[prompts, right]
    has_sides = sides in ("shuffled", "chain")
    side_biases = rng.normal(0.3, 0.3, n_judges) * has_sides
    table = verdicts(rng, gaps, shown, side_biases)
    table = table.assign(prompt=prompts) if n_prompts else table
    y = Comparisons.from_frame(as_winners(table) if sides == "winners" else table)
    model = CrowdRanking().fit(None, y)

    ranking, judges = model.ranking_, model.annotators_
    # The log odds on a random prompt are flatter than those on a typical one (Zeger et al. 1988).
    flatter = (1 + 0.346 * 2 * ON_PROMPT**2) ** -0.5 if n_prompts else 1
    true = flatter * pd.Series(truth - truth.mean())[ranking.index]
    is_best = true.iloc[0] > true.iloc[1:].max()
    rates = {
        ("interval", "an item's score"): true.between(ranking["low"], ranking["high"]).mean(),
        ("real", "the lead"): lead_is_real(model) and not is_best,
        ("flag", "a judge"): (judges["flag"] != "").mean(),
    }
    if spread:  # or no item has a true rank
        covered = true.rank(ascending=False).between(ranking["rank_low"], ranking["rank_high"])
        rates["interval", "an item's rank"] = covered.mean()
    if has_sides:
        shares = pd.Series(special.expit(flatter * side_biases))[judges.index]
        covered = shares.between(judges["first_share_low"], judges["first_share_high"])
        rates["interval", "a judge's side bias"] = covered.mean()
    else:
        rates["real", "a side bias"] = any("pick the first" in note for note in model.notes_)
    return rates


def _design(*sizes: int, **options: object) -> Design:
    return lambda rng: run(rng, *sizes, **options)


DESIGNS: dict[str, Design] = {
    **{
        f"{n_items} {truths} items, {n_judges} judges, {sides} sides": _design(
            n_items, n_judges, VERDICTS[n_items], spread=spread, sides=sides
        )
        for n_items, (truths, spread), n_judges, sides in product(
            VERDICTS, {"unequal": 1, "equal": 0}.items(), [10, 500], ["shuffled", "fixed"]
        )
    },
    "10 items, 10,000 judges of two verdicts each": _design(10, 10_000, 20_000),
    "10 items, 20,000 verdicts, nearly all by different judges": _design(10, 200_000, 20_000),
    "300 items of ten comparisons each": _design(300, 10, 1500),
    "100 nearly equal items": _design(100, 10, 6000, spread=0.15),
    "1,600 equal items": _design(1600, 10, 16_000, spread=0),
    "1,600 unequal items": _design(1600, 10, 16_000),
    "a chain of 20 items": _design(20, 10, 1000, sides="chain"),
    "a chain of 50 items": _design(50, 10, 2500, sides="chain"),
    "a list of winners and losers": _design(10, 10, 2000, sides="winners"),
    "10 equal items on 30 prompts": _design(10, 10, 4000, spread=0, n_prompts=30),
    "10 unequal items on 30 prompts": _design(10, 10, 4000, n_prompts=30),
}
