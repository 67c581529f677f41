from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crowdgp import Annotations, Scores, agreement
from crowdgp.datasets import one_coin_confusions, simulate_votes

# Krippendorff (2011), example C: four observers and twelve units, with 0 for no value.
PUBLISHED = Annotations.from_matrix(
    np.transpose(
        [
            [1, 2, 3, 3, 2, 1, 4, 1, 2, 0, 0, 0],
            [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, 0, 3],
            [0, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, 0],
            [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, 0],
        ]
    ),
    missing=0,
)


def test_krippendorffs_published_example():
    undeclared, ordered = agreement(PUBLISHED), agreement(replace(PUBLISHED, ordered=True))
    assert undeclared.levels["alpha"].round(3).to_dict() == {"nominal": 0.743, "ordinal": 0.815}
    assert (undeclared.level, round(undeclared.alpha, 3)) == ("nominal", 0.743)
    assert (ordered.level, round(ordered.alpha, 3)) == ("ordinal", 0.815)
    assert round(agreement(Scores(PUBLISHED)).alpha, 3) == 0.849


def test_undeclared_numbers_are_ranked_by_value_and_words_are_not_ranked():
    votes = PUBLISHED.to_frame()
    shuffled = Annotations.from_frame(votes, classes=[3, 1, 5, 2, 4])
    assert round(agreement(shuffled).levels.loc["ordinal", "alpha"], 3) == 0.815
    words = Annotations.from_frame(votes.assign(label=np.array(list("-abcde"))[votes["label"]]))
    assert list(agreement(words).levels.index) == ["nominal"]


def test_classes_and_groups_have_the_alpha_of_their_own_votes():
    found = agreement(replace(PUBLISHED, ordered=True), by=["a"] * 6 + ["b"] * 6)
    assert found.by_class[2] == pytest.approx(agreement(PUBLISHED.one_against_all(2)).alpha)
    second_half = agreement(replace(PUBLISHED[6:], ordered=True))
    assert found.by_group.loc["b", "alpha"] == pytest.approx(second_half.alpha)
    assert set(found.by_group["level"]) == {"ordinal"}


def test_the_confused_pair_is_found():
    confusion = 0.9 * np.eye(4) + 0.025
    confusion[[1, 3]] = confusion[[1, 3]].mean(axis=0)
    confused = agreement(simulate_votes(np.arange(400) % 4, np.array([confusion] * 3))).confused
    assert confused.iloc[0][["first", "second"]].tolist() == [1, 3]
    assert confused["share"].sum() == pytest.approx(1)


def test_a_worker_does_not_agree_with_themselves():
    rows = [(task, worker, worker) for task in range(4) for worker in (0, 0, 0, 1)]
    y = Annotations.from_frame(pd.DataFrame(rows, columns=["task", "worker", "label"]))
    assert agreement(y).observed == pytest.approx(0)


@pytest.mark.parametrize("votes", [[[0, None], [None, 1]], [[1, 1], [1, 1]]])
def test_alpha_is_undefined_without_pairs_or_variety(votes):
    assert np.isnan(agreement(Annotations.from_matrix(votes)).alpha)


@pytest.mark.parametrize("n_items", [100, 1500])
def test_the_interval_covers_the_crowds_alpha(n_items):
    alpha, covered = 1 - 2 * 0.8 * 0.2 / 0.5, []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        truth = rng.integers(2, size=n_items)
        found = agreement(simulate_votes(truth, one_coin_confusions([0.8] * 3, 2), None, rng))
        covered.append(found.low <= alpha <= found.high)
    assert np.mean(covered) >= 0.87
    assert found.high - found.low < 3.5 / np.sqrt(n_items)


def test_perfect_agreement_on_few_items_is_not_certain():
    found = agreement(Annotations.from_matrix([["keep", "keep"], ["drop", "drop"]] * 6))
    assert (found.alpha, found.high) == (1, 1)
    assert found.low == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(("n_items", "n_workers"), [(30, 2), (30, 3), (12, 2), (15, 5)])
def test_the_interval_holds_on_few_items(n_items, n_workers):
    confusions, covered = one_coin_confusions([(1 + 0.88**0.5) / 2] * n_workers, 2), []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        found = agreement(simulate_votes(rng.integers(2, size=n_items), confusions, None, rng))
        covered.append(found.low <= 0.88 <= found.high)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_alpha_matches_the_krippendorff_package(level):
    krippendorff = pytest.importorskip("krippendorff", reason="needs the peers group")
    rng = np.random.default_rng(0)
    ratings = (rng.integers(5, size=(900, 1)) + rng.normal(size=(900, 6))).round().clip(0, 4)
    ratings[rng.random(ratings.shape) < 0.5] = np.nan
    expected = krippendorff.alpha(ratings.T, level_of_measurement=level)
    y = Annotations.from_matrix(ratings)
    levels = agreement(Scores(y) if level == "interval" else y).levels
    assert levels.loc[level, "alpha"] == pytest.approx(expected)
