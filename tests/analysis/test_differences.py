import numpy as np
import pandas as pd
import pytest
from panels import covers, judged_systems, lenient_panel, raters
from scipy import stats

from crowdgp import Annotations, class_shares, compare_groups, mean_ratings
from crowdgp.baselines import DawidSkene, MajorityVote


def true_differences(table, truth, groups):
    means = truth.groupby(groups).mean()
    return means[table["group"]].to_numpy() - means[table["other"]].to_numpy()


def test_each_pair_stands_once_and_agrees_with_the_shares():
    y, truth, system, prompt = judged_systems(4)
    model = DawidSkene().fit(None, y)
    options = {"by": system, "paired_by": prompt, "audit": truth[prompt < 25]}
    table = compare_groups(model, y, **options)
    assert list(table) == ["group", "other", "difference", "low", "high"]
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
