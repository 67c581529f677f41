import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression

from crowdgp import Comparisons, CrowdRanking
from crowdgp.datasets import make_comparisons
from crowdgp.kinds import bradley_terry
from crowdgp.kinds.bradley_terry import BradleyTerry


def fit_table(table):
    return CrowdRanking().fit(None, Comparisons.from_frame(table))


def rank_coverage(y, truth):
    ranking = CrowdRanking().fit(None, y).ranking_
    ranks = truth[ranking.index].rank(ascending=False)
    return ranks.between(ranking["rank_low"], ranking["rank_high"]).mean()


def test_the_gradient_is_that_of_the_loss():
    model = BradleyTerry(make_comparisons(5, 4, 60, random_state=0)[1]).fit()
    point = np.random.default_rng(0).normal(size=len(model.parameters))
    numerical = optimize.approx_fprime(point, lambda at: model._loss(at)[0])
    np.testing.assert_allclose(model._loss(point)[1], numerical, atol=1e-4)


def test_one_judge_gives_ridge_logistic_regression(monkeypatch):
    monkeypatch.setattr(bradley_terry, "TOLERANCE", 1e-5)
    table = make_comparisons(8, 1, 200, 0, 0.7, random_state=0)[1].to_frame()
    y = Comparisons.from_frame(table.query("label != 'tie'"))
    model = BradleyTerry(y)
    model._find_mode(100)
    design = np.column_stack([np.eye(8)[y.left_codes] - np.eye(8)[y.right_codes], np.ones(len(y))])
    oracle = LogisticRegression(fit_intercept=False, tol=1e-9).fit(design, y.outcomes)
    np.testing.assert_allclose([*model.scores, *model.side_bias], oracle.coef_[0], atol=1e-3)


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"n_comparisons": 200},
        {"n_items": 100},
        {"n_items": 2000, "n_comparisons": 20_000},
        {"first_share": 0.7},
        {"n_prompts": 10},
    ],
)
def test_intervals_cover_the_true_ranks(design):
    jobs = [make_comparisons(**design, random_state=seed) for seed in range(12)]
    assert np.mean([rank_coverage(y, truth) for _, y, truth in jobs]) >= 0.92


def test_intervals_cover_the_true_scores():
    covered = []
    for seed in range(30):
        _, y, truth = make_comparisons(n_comparisons=1500, n_random=0, random_state=seed)
        ranking = CrowdRanking().fit(None, y).ranking_.sort_index()
        scores = 1.1 * (truth - truth.mean())  # the mean reliability
        covered.append(scores.between(ranking["low"], ranking["high"]).mean())
    assert 0.92 <= np.mean(covered) <= 0.98


def test_ignoring_the_prompts_would_overstate_the_certainty():
    _, y, truth = make_comparisons(n_comparisons=20_000, n_prompts=10, random_state=0)
    without = Comparisons.from_frame(y.to_frame().drop(columns="prompt"))
    assert rank_coverage(without, truth) < 0.8 < 0.92 < rank_coverage(y, truth)


@pytest.mark.parametrize("n_prompts", [None, 30])
def test_independent_errors_stand_in_for_the_covariance_of_many_items(monkeypatch, n_prompts):
    y = make_comparisons(200, n_comparisons=8000, n_prompts=n_prompts, random_state=0)[1]
    dense = CrowdRanking().fit(None, y)
    monkeypatch.setattr(bradley_terry, "MAX_DENSE_ITEMS", 10)
    model = CrowdRanking().fit(None, y)
    np.testing.assert_allclose(model.ranking_["low"], dense.ranking_["low"], atol=0.07)
    np.testing.assert_allclose(model.win_probability(0, 1), dense.win_probability(0, 1), atol=0.01)
    assert len(model.next_pairs(5)) == 5


def test_a_preference_for_the_first_position_is_found_and_removed():
    _, y, truth = make_comparisons(10, n_comparisons=20_000, first_share=0.7, random_state=0)
    # The worse item is nearly always shown first, which flatters it.
    table = y.to_frame()
    worse_first = truth[table["left"]].to_numpy() < truth[table["right"]].to_numpy()
    model = fit_table(table[worse_first | (table.index % 10 == 0)])
    assert model.first_share_ == pytest.approx(0.7, abs=0.02)
    assert "pick the first" in model.notes_[0]
    assert (model.ranking_["score"] - (truth - truth.mean())).abs().max() < 0.2
    assert CrowdRanking().fit(None, make_comparisons(random_state=0)[1]).notes_ == []


def test_only_judges_who_ignore_or_reverse_the_items_are_flagged():
    table = make_comparisons(n_comparisons=6000, random_state=0)[1].to_frame()
    judge, label = table["worker"], table["label"]
    label = label.mask(judge == 2, "left")
    label = label.mask(judge == 3, label.replace({"left": "right", "right": "left"}))
    label = label.mask((judge == 4) & (table.index % 3 == 0), "left")
    judges = fit_table(table.assign(label=label)).annotators_
    assert judges["flag"].tolist() == ["spammer"] * 3 + ["adversary"] + [""] * 16
    assert judges["first_share_low"][4] > 0.6
    assert judges["reliability"][:2].abs().max() < 0.3


def test_no_judge_takes_over_thinly_compared_items():
    y = make_comparisons(1000, 10, 3000, n_random=0, random_state=0)[1]
    assert CrowdRanking().fit(None, y).annotators_["reliability"].between(0.5, 1.6).all()


def test_a_table_of_winners_and_losers_is_ranked_without_a_side_bias():
    _, y, truth = make_comparisons(random_state=0)
    table = y.to_frame().query("label != 'tie'")
    swap = table["label"] == "right"
    table.loc[swap, ["left", "right"]] = table.loc[swap, ["right", "left"]].to_numpy()
    model = fit_table(table.assign(label="left"))
    assert model.first_share_ == 0.5
    assert model.ranking_["score"].corr(truth) > 0.98


def test_groups_that_were_never_compared_are_reported_and_asked_about():
    table = make_comparisons(4, n_comparisons=2000, random_state=0)[1].to_frame()
    other = table.assign(left=table["left"] + 4, right=table["right"] + 4)
    model = fit_table(pd.concat([table, other]))
    assert model.n_components_ == 2
    assert "2 groups that no comparison connects" in model.notes_[0]
    assert (
        model.ranking_["rank_high"] - model.ranking_["rank_low"]
    ).min() >= 3  # alone, all are certain
    left, right, _ = model.next_pairs(1).iloc[0]
    assert (left < 4) != (right < 4)


def test_the_proposed_pairs_settle_the_order_sooner_than_random_ones():
    def misplaced(seed, propose):
        rng = np.random.default_rng(seed)
        truth, table = 2 * rng.normal(size=15), None
        for batch in range(12):
            pairs = rng.random((25, 15)).argsort()[:, :2]
            if propose and batch:
                pairs = fit_table(table).next_pairs(25)[["left", "right"]].to_numpy()
            left, right = rng.permuted(pairs, axis=1).T
            winner = np.where(rng.logistic(truth[left] - truth[right]) > 0, left, right)
            table = pd.concat(
                [table, pd.DataFrame({"left": left, "right": right, "label": winner})]
            )
        return (fit_table(table).ranking_["rank"] - pd.Series(-truth).rank()).abs().mean()

    proposed, random = (np.mean([misplaced(seed, way) for seed in range(6)]) for way in (1, 0))
    assert proposed < random


def test_win_probabilities_follow_the_scores():
    _, y, truth = make_comparisons(n_comparisons=20_000, random_state=0)
    model = CrowdRanking().fit(None, y)
    expected = special.expit(truth[0] - truth[[1, 2, 3]])
    np.testing.assert_allclose(model.win_probability(0, [1, 2, 3]), expected, atol=0.04)
    with pytest.raises(ValueError, match="99 was in no comparison"):
        model.win_probability(0, 99)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("labels", "ranks"), [(["a"], [1, 2]), (["tie"] * 3, [1, 1]), (["a", "b"], [1, 1])]
)
def test_tiny_jobs_are_ranked_with_full_doubt(labels, ranks):
    model = fit_table(pd.DataFrame({"left": "a", "right": "b", "label": labels}))
    assert model.ranking_["rank"].tolist() == ranks
    assert model.ranking_[["rank_low", "rank_high"]].to_numpy().tolist() == [[1, 2], [1, 2]]
    assert model.annotators_.empty
    assert len(model.next_pairs()) == 1
