from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from panels import covers, judged_systems, lenient_panel, listeners, raters
from scipy import stats

from crowdgp import (
    Annotations,
    CrowdGP,
    CrowdScores,
    Scores,
    class_shares,
    compare_groups,
    mean_ratings,
)
from crowdgp.baselines import DawidSkene, MajorityVote
from crowdgp.datasets import one_coin_confusions, simulate_votes


def true_differences(table, truth, groups):
    means = truth.groupby(groups).mean()
    return means[table["group"]].to_numpy() - means[table["other"]].to_numpy()


def test_each_pair_stands_once_and_agrees_with_the_shares():
    y, truth, system, prompt = judged_systems(4)
    model = DawidSkene().fit(None, y)
    options = {"by": system, "paired_by": prompt, "audit": truth[prompt < 25]}
    table = compare_groups(model, y, **options)
    assert list(table) == ["group", "other", "difference", "low", "high", "p_value", "real"]
    assert table["group"].tolist() == [3, 3, 3, 2, 2, 1]
    assert table["other"].tolist() == [2, 1, 0, 1, 0, 0]
    shares = class_shares(model, y, **options)["share"].to_numpy()[1::2]
    np.testing.assert_allclose(table["difference"], shares[table["group"]] - shares[table["other"]])
    assert compare_groups(model, y, 0, **options)["group"][0] == 0


def test_on_ratings_it_is_the_paired_t_test_and_without_prompts_welchs():
    rng = np.random.default_rng(0)
    ratings = (rng.uniform(1, 8, 400) + rng.normal([[1], [0.8]], 0.6, (2, 400))).round().clip(0, 10)
    y = Annotations.from_matrix(ratings.reshape(-1, 1), order=range(11))
    model, (system, prompt) = MajorityVote().fit(None, y), np.indices((2, 400)).reshape(2, -1)
    tests = [
        (prompt, stats.ttest_rel(*ratings)),
        (None, stats.ttest_ind(*ratings, equal_var=False)),
    ]
    for paired_by, test in tests:
        found = compare_groups(model, y, by=system, paired_by=paired_by).loc[0, ["low", "high"]]
        np.testing.assert_allclose(found.astype(float), test.confidence_interval(), atol=0.012)


@pytest.mark.parametrize("n_prompts_audited", [0, 40, 150])
def test_equal_systems_are_seldom_told_apart(n_prompts_audited):
    apart = []
    for seed in range(20):
        y, truth, system, prompt = judged_systems(4, 150, spread=0, seed=seed)
        audit = truth[prompt < n_prompts_audited]
        table = compare_groups(DawidSkene().fit(None, y), y, 1, system, prompt, audit)
        apart.extend(table["low"] > 0)
    assert np.mean(apart) <= 0.08


def test_pairing_tells_more_systems_apart():
    y, truth, system, prompt = judged_systems()
    model, audit = DawidSkene().fit(None, y), truth[prompt < 60]
    paired, unpaired = (compare_groups(model, y, 1, system, by, audit) for by in (prompt, None))
    assert (paired["low"] > 0).sum() > (unpaired["low"] > 0).sum() > 0
    assert covers(paired, true_differences(paired, truth, system)).mean() >= 0.9


def test_an_audit_sees_through_judges_who_favour_one_system():
    _, truth, system, prompt = judged_systems(2, spread=0.2)
    rng = np.random.default_rng(0)
    favoured = truth.to_numpy() | ((system == 0) & (rng.random(600) < 0.7))
    y = Annotations.from_matrix(favoured[:, None].repeat(3, axis=1))
    model = MajorityVote().fit(None, y)
    opinion = compare_groups(model, y, by=system, paired_by=prompt)
    assert opinion["group"].item() == 0 and opinion["low"].item() > 0
    audits = [truth[np.isin(prompt, rng.permutation(300)[:50])] for _ in range(40)]
    table = pd.concat([compare_groups(model, y, 1, system, prompt, audit) for audit in audits])
    assert covers(table, true_differences(table, truth, system)).mean() >= 0.9
    assert (table["group"] == 1).mean() > 0.8


def test_ordered_classes_are_compared_by_their_mean_rating():
    y, _, group = raters()
    model = MajorityVote().fit(None, y)
    ratings = mean_ratings(model, y, by=group)["rating"]
    widest = compare_groups(model, y, by=group).set_index(["group", "other"]).loc[(4, 0)]
    assert widest["difference"] == pytest.approx(ratings[4] - ratings[0])


def test_a_group_without_votes_is_compared_with_none():
    y = lenient_panel(100)[0].reindex(range(150))
    table = compare_groups(MajorityVote().fit(None, y), y, by=np.arange(150) // 50)
    assert sorted(table.loc[0, ["group", "other"]]) == [0, 1] and len(table) == 1


def test_what_is_missing_is_named():
    y = Annotations.from_matrix([["a"], ["b"], ["c"]])
    model = MajorityVote().fit(None, y)
    with pytest.raises(ValueError, match="no groups to compare"):
        compare_groups(model, y, "a")
    for label in (None, "d"):
        with pytest.raises(ValueError, match="one of the classes 'a', 'b', 'c'"):
            compare_groups(model, y, label, by=[0, 0, 1])


@pytest.mark.parametrize("design", [{}, {"teams": True}, {"n_listeners": 5}, {"levels": [3] * 6}])
def test_the_listeners_are_a_sample_too(design):
    real, covered = [], []
    for seed in range(100):
        y, system, clip = listeners(seed, **design)
        model = MajorityVote().fit(None, y)
        real.append(compare_groups(model, y, by=system, paired_by=clip)["real"].any())
        covered.extend(covers(mean_ratings(model, y, by=system), 3))
    assert np.mean(real) <= 0.08
    assert 0.9 <= np.mean(covered) <= 0.99


def test_listeners_still_show_a_difference_that_is_there():
    for seed in range(10):
        y, system, clip = listeners(seed, levels=(2.6, 3.4))
        table = compare_groups(MajorityVote().fit(None, y), y, by=system, paired_by=clip)
        assert table.loc[0, ["group", "real"]].tolist() == [1, True]


def test_the_interval_is_the_t_test_of_the_workers_where_only_they_vary():
    means = np.random.default_rng(0).normal([[50], [45]], 3, (2, 8))
    y = Scores(Annotations.from_matrix(means.repeat(400, axis=0)))
    model = CrowdScores().fit(None, y)
    row = compare_groups(model, y, by=np.arange(800) // 400).loc[0]
    expected = stats.ttest_rel(*means).confidence_interval()
    assert row["high"] - row["low"] == pytest.approx(np.ptp(expected), rel=0.05)


def test_unnamed_votes_have_no_workers_to_sample():
    y, system, _ = listeners(0)
    tables = [
        mean_ratings(MajorityVote().fit(None, votes), votes, by=system)
        for votes in (y, replace(y, anonymous=True))
    ]
    named, unnamed = (table["high"] - table["low"] for table in tables)
    assert (unnamed < 0.8 * named).all()


def test_unequal_skill_is_not_taken_for_a_taste():
    rng, group = np.random.default_rng(0), np.arange(1000) % 2
    truth = (rng.random(1000) < 0.3 + 0.4 * group).astype(int)
    y = simulate_votes(truth, one_coin_confusions([0.9, 0.85, 0.8, 0.15], 2), None, rng)
    row = compare_groups(CrowdGP().fit(None, y), y, by=group).loc[0]
    assert row["real"] and row["high"] - row["low"] < 0.2


def test_real_allows_for_the_class_that_differs_most():
    real, above_zero, group = [], [], np.arange(600) % 2
    for seed in range(80):
        rng = np.random.default_rng(seed)
        y = simulate_votes(rng.integers(12, size=600), one_coin_confusions([0.8] * 9, 12), 3, rng)
        model = MajorityVote().fit(None, y)
        shares = class_shares(model, y, by=group)["share"].to_numpy().reshape(2, 12)
        row = compare_groups(model, y, np.ptp(shares, axis=0).argmax(), group).loc[0]
        real.append(row["real"])
        above_zero.append(row["low"] > 0)
    assert np.mean(real) <= 0.08 and np.mean(above_zero) > 0.25


def test_with_an_audit_the_intervals_are_not_needlessly_wide():
    covered, real = [], []
    for seed in range(40):
        y, truth, system, prompt = judged_systems(spread=0, seed=seed)
        audit = truth.sample(200, random_state=seed)
        table = compare_groups(MajorityVote().fit(None, y), y, 1, system, prompt, audit)
        covered.extend(covers(table, 0))
        real.append(table["real"].any())
    assert 0.92 <= np.mean(covered) <= 0.99 and np.mean(real) <= 0.08


def test_a_group_without_audited_items_is_told_apart_from_none():
    y, truth, system, _ = judged_systems(2, spread=2)
    table = compare_groups(MajorityVote().fit(None, y), y, by=system, audit=truth[:50])
    assert table.loc[0, ["low", "high", "real"]].tolist() == [-1, 1, False]


def test_a_name_stands_only_for_the_groups_that_have_it():
    y, _, system, _ = judged_systems(2)
    y = replace(y, groups=pd.Series(system, name="system"))
    model = MajorityVote().fit(None, y)
    pd.testing.assert_frame_equal(compare_groups(model, y, by="system"), compare_groups(model, y))
    for analysis in (compare_groups, class_shares):
        with pytest.raises(ValueError, match="not the name 'no such column'"):
            analysis(model, y, by="no such column")


def test_doubt_does_not_draw_unequal_groups_together():
    rng, group = np.random.default_rng(0), np.arange(20_000) % 2
    truth = (rng.random(20_000) < 0.3 + 0.4 * group).astype(int)
    y = simulate_votes(truth, one_coin_confusions(rng.uniform(0.7, 0.9, 30), 2), 3, rng)
    row = compare_groups(CrowdGP().fit(y), y, by=group).loc[0]
    assert row["difference"] == pytest.approx(0.4, abs=0.02)
