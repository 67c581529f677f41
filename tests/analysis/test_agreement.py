from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from statsmodels.stats import inter_rater

from crowdgp import Annotations, CrowdGP, Scores, agreement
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


def test_gwets_published_example_with_missing_answers():
    """Gwet's irrCAC takes Krippendorff's example for its own, and prints these."""
    found = agreement(PUBLISHED).coefficients
    expected = {"alpha": 0.743, "fleiss_kappa": 0.761, "gwet_ac1": 0.775}
    assert found["value"].round(3).to_dict() == expected
    assert ((found["low"] < found["value"]) & (found["value"] < found["high"])).all()


def test_fleiss_kappa_matches_statsmodels():
    y = simulate_votes(np.arange(300) % 3, one_coin_confusions([0.8, 0.7, 0.6, 0.9], 3), None, 0)
    found = agreement(y).coefficients.loc["fleiss_kappa", "value"]
    assert found == pytest.approx(inter_rater.fleiss_kappa(y.counts()))


def test_shrout_and_fleiss_published_example():
    """Their table 2 has an ICC(2,1) of 0.29, and an ICC(1,1) of 0.17."""
    table = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    votes = Annotations.from_matrix(table)
    for y, published in [(votes, 0.29), (replace(votes, anonymous=True), 0.17)]:
        found = agreement(Scores(y)).coefficients
        assert list(found.index) == ["alpha", "icc"]
        assert round(found.loc["icc", "value"], 2) == published


@pytest.mark.parametrize("ordered", [False, True])
def test_cohens_kappa_matches_statsmodels_on_the_shared_items(ordered):
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=(3000, 1))
    given = (truth + rng.integers(-1, 2, (3000, 3))).clip(0, 3).astype(float)
    table = pd.DataFrame(given, columns=["ann", "bob", "cy"]).mask(rng.random(given.shape) < 0.3)
    pairs = agreement(Annotations.from_matrix(table, order=range(4) if ordered else None)).pairs
    assert pairs["worker"].tolist() == ["ann", "ann", "bob"]
    for pair in pairs.itertuples():
        counts = pd.crosstab(table[pair.worker], table[pair.other]).to_numpy()
        theirs = inter_rater.cohens_kappa(counts, wt="quadratic" if ordered else None)
        assert (pair.n_items, pair.kappa) == (counts.sum(), pytest.approx(theirs.kappa))
        assert (pair.low, pair.high) == pytest.approx(
            (theirs.kappa_low, theirs.kappa_upp), abs=3e-3
        )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [lambda y: y, Scores])
@pytest.mark.parametrize("matrix", [[[1, 1], [1, 1]], [[1, np.nan], [np.nan, 2]]])
def test_nothing_is_claimed_where_nothing_varies_or_overlaps(matrix, kind):
    found = agreement(kind(Annotations.from_matrix(matrix)))
    assert found.coefficients.isna().all(axis=None) and found.pairs["kappa"].isna().all()


def test_unnamed_votes_have_no_pairs():
    assert agreement(replace(PUBLISHED, anonymous=True)).pairs.empty


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_audit_gives_each_worker_a_scorecard(n_classes):
    truth = np.arange(400) % n_classes
    y = simulate_votes(truth, one_coin_confusions([0.9, 0.7, 0.6], n_classes), 2, 0)
    audit, others = pd.Series(truth)[:150], pd.Series(truth)[150:200]
    workers = CrowdGP().fit(y, audit=audit, gold=others).annotators_
    average = "binary" if n_classes == 2 else "macro"
    for worker, votes in y.to_frame().query("task < 150").groupby("worker"):
        both = truth[votes["task"]], votes["label"]
        precision, recall, *_ = metrics.precision_recall_fscore_support(*both, average=average)
        expected = len(votes), precision, recall, metrics.cohen_kappa_score(*both)
        found = workers.loc[worker, ["n_audit", "precision", "recall", "kappa"]]
        assert tuple(found) == pytest.approx(expected)
    assert "kappa" not in CrowdGP().fit(y, gold=others).annotators_
