import numpy as np
import pandas as pd
import pytest

from crowdgp.datasets import one_coin_confusions, simulate_votes
from support.bootstrap import resampled_scores
from support.leaderboard import describe, differences, pooled_reliability, standings
from support.methods import OneAgainstAll, build, for_classes

TRUTH = np.arange(200) % 2


def right_on(n_items):
    return np.eye(2)[np.where(np.arange(200) < n_items, TRUTH, 1 - TRUTH)]


def results(**datasets):
    scores = {
        (dataset, method): resampled_scores("label", right_on(n_items), TRUTH, 40)
        for dataset, counts in datasets.items()
        for method, n_items in zip(["CrowdGP", "vote shares"], counts, strict=True)
    }
    names = ["dataset", "method"]
    return differences(pd.concat(scores, names=names).reset_index(names))


def test_ties_share_their_credit_and_items_without_truth_are_not_scored():
    scores = resampled_scores("label", np.array([[0.5, 0.5], [0, 1]]), np.array([0, -1]), 0)
    assert scores.set_index("measure")["value"]["label accuracy"] == 0.5


def test_differences_are_paired():
    vote = results(same=(100, 100), better=(100, 110))
    vote = vote.query("method == 'vote shares' and measure == 'label accuracy'")
    same, better = (row for _, row in vote.iterrows())
    assert same["low"] == same["high"] == 0
    assert 0 < better["low"] < 0.05 < better["high"] < 0.1  # unpaired, it would span zero
    assert describe(better).startswith("**0.550**") and describe(same).startswith("0.500")


def test_standings_count_sets_far_below_the_vote_and_weigh_a_family_once():
    table = standings(results(a1=(100, 120), a2=(100, 120), b=(150, 152)), {"a1": "a", "a2": "a"})
    assert table["far below"].to_dict() == {"vote shares": 0, "CrowdGP": 2}
    assert table.loc["CrowdGP", "label accuracy"] == pytest.approx(350 / 600)
    assert table.loc["CrowdGP", "estimate"] == pytest.approx(-0.055)


def test_a_large_set_counts_once_in_the_reliability_curve():
    bins = {"dataset": ["a", "b"], "items": [10, 1000], "confidence": 0.95, "value": [0, 1]}
    assert pooled_reliability(pd.DataFrame(bins)).to_numpy().tolist() == [[0.95, 0.5]]


def test_an_entry_is_built_seeded_and_with_its_nested_estimator():
    forest = {"estimator": "sklearn.ensemble.RandomForestClassifier", "arguments": {"max_depth": 2}}
    model = build({"estimator": "crowdgp.CrowdClassifier", "arguments": {"estimator": forest}}, 7)
    assert (model.progress, model.estimator.random_state, model.estimator.max_depth) == (
        False,
        7,
        2,
    )


def test_a_binary_model_meets_three_classes_one_against_all():
    truth = np.arange(90) % 3
    X = np.eye(3)[truth] + np.random.default_rng(0).normal(0, 0.1, (90, 3))
    y = simulate_votes(truth, one_coin_confusions([0.9] * 3, 3), random_state=0)
    model = for_classes(lambda: build({"estimator": "crowdgp.RFFGPCR"}, 0, 10), 3).fit(X, y)
    assert (model.predict_proba(X).argmax(axis=1) == truth).mean() > 0.95
    np.testing.assert_allclose(model.probas_.sum(axis=1), 1)
    multiclass = for_classes(lambda: build({"estimator": "crowdgp.CrowdGP"}, 0), 3)
    assert not isinstance(multiclass, OneAgainstAll)
