import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from crowdgp import Comparisons, CrowdRanking
from crowdgp.datasets import make_comparisons
from crowdgp.kinds import bradley_terry
from crowdgp.kinds.bradley_terry import BradleyTerry
from crowdgp.kinds.ranking import rank_groups
from support.designs.comparisons import as_winners, lead_is_real, pairs, run, verdicts


def fit_table(table):
    return CrowdRanking().fit(None, Comparisons.from_frame(table))


def rank_coverage(y, truth):
    ranking = CrowdRanking().fit(None, y).ranking_
    ranks = truth[ranking.index].rank(ascending=False)
    return ranks.between(ranking["rank_low"], ranking["rank_high"]).mean()


def simulate(truth, n, n_judges=10, sides="shuffled", side_bias=0, seed=0):
    rng, truth = np.random.default_rng(seed), np.asarray(truth, float)
    shown = pairs(rng, len(truth), n, sides)
    return verdicts(rng, truth[shown[0]] - truth[shown[1]], shown, np.full(n_judges, side_bias))


def rates(n_runs, *sizes, **options):
    runs = [run(np.random.default_rng(seed), *sizes, **options) for seed in range(n_runs)]
    return {key[1]: np.mean([one[key] for one in runs]) for key in runs[0]}


def test_newtons_steps_on_one_judge_give_ridge_logistic_regression():
    table = make_comparisons(8, 1, 200, 0, 0.7, random_state=0)[1].to_frame()
    y = Comparisons.from_frame(table.query("label != 'tie'"))
    model = BradleyTerry(y)
    model.side_spread = 1
    for _ in range(10):  # with no doubt about the scores, which `fit` would add
        model._predict()
        model.scores, model.side_bias = model._newton_step(spread=1)
    design = np.column_stack([np.eye(8)[y.left_codes] - np.eye(8)[y.right_codes], np.ones(len(y))])
    oracle = LogisticRegression(fit_intercept=False, tol=1e-9).fit(design, y.outcomes)
    np.testing.assert_allclose([*model.scores, model.side_bias], oracle.coef_[0], atol=1e-3)
    chances = oracle.predict_proba(design)[:, 1]
    exact = np.linalg.inv(design.T * chances * (1 - chances) @ design + np.eye(9))[:8, :8]
    np.testing.assert_allclose(model.posterior(1)[1], exact - exact.mean(), atol=1e-4)


def test_the_chances_are_averaged_over_the_doubt():
    model = BradleyTerry(Comparisons.from_frame(simulate([1, 0, -1], 300, n_judges=100))).fit()
    rng, (bias, slope, *_, between) = np.random.default_rng(0), model.judges
    for verdict in range(10):
        judge, items = model.judge[verdict], [model.left[verdict], model.right[verdict]]
        covariance = np.diag(
            [model.judges.bias_variance[judge], model.judges.slope_variance[judge]]
        )
        covariance += between[judge] * (1 - np.eye(2))
        b, a = rng.multivariate_normal([bias[judge], 1 + slope[judge]], covariance, 100_000).T
        gaps = rng.normal(model.scores[items], model.variances[items] ** 0.5, (100_000, 2)) @ [
            1,
            -1,
        ]
        chance = special.expit(a * gaps + b + model.side_bias).mean()
        assert model.outcomes[verdict] - model.errors[verdict] == pytest.approx(chance, abs=0.003)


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


@pytest.mark.parametrize(("n", "n_judges"), [(1000, 10), (200, 1), (1000, 400)])
def test_a_system_that_is_always_on_the_left_can_win(n, n_judges):
    model = fit_table(simulate([1, 0], n, n_judges, sides="fixed"))
    assert lead_is_real(model)
    assert model.win_probability(0, 1) == pytest.approx(0.73, abs=0.05)
    assert (model.annotators_["flag"] == "").all()
    assert model.first_share_ == pytest.approx(0.5, abs=1e-4)
    assert not model.sides_vary_
    assert [note for note in model.notes_ if "cannot be told from a better item" in note]


def test_a_tenth_of_swapped_sides_tells_a_side_bias_from_a_better_item():
    table = simulate([0, 0], 8000, side_bias=1)
    model = fit_table(table[(table["left"] == 0) | (table.index % 10 == 0)])
    assert model.first_share_ == pytest.approx(0.73, abs=0.03)
    assert not lead_is_real(model)


@pytest.mark.parametrize(
    ("n_items", "spread", "sides"),
    [(2, 0, "shuffled"), (100, 0, "shuffled"), (2, 1, "winners"), (10, 1, "winners")],
)
def test_honest_judges_are_not_flagged(n_items, spread, sides):
    assert rates(40, n_items, 10, 1000, spread=spread, sides=sides)["a judge"] <= 0.02


def test_a_list_of_winners_still_shows_who_guesses():
    table = make_comparisons(n_comparisons=6000, random_state=0)[1].to_frame()
    judges = fit_table(as_winners(table.query("label != 'tie'"))).annotators_
    assert judges["flag"].tolist() == ["spammer"] * 2 + [""] * 18


@pytest.mark.parametrize(("n_items", "n_runs"), [(2, 200), (30, 40), (1600, 20)])
def test_the_lead_of_one_of_equal_items_is_seldom_real(n_items, n_runs):
    assert rates(n_runs, n_items, 1, 200 + 10 * n_items, spread=0)["the lead"] <= 0.08


@pytest.mark.parametrize("n_items", [30, 1600])
def test_a_clear_lead_is_real_among_any_number_of_items(n_items):
    truth = np.append(3, np.random.default_rng(0).normal(0, 0.5, n_items - 1))
    model = fit_table(simulate(truth, 100 * n_items))
    assert lead_is_real(model)
    assert model.contenders().tolist() == [0]


@pytest.mark.parametrize("n_judges", [10, 2000, 10_000])
def test_scores_keep_their_size_however_many_judges_share_the_verdicts(n_judges):
    truth, sizes, covered = np.linspace(-1.5, 1.5, 10), [], []
    for seed in range(20):
        ranking = fit_table(simulate(truth, 20_000, n_judges, seed=seed)).ranking_.sort_index()
        sizes.append(ranking["score"] @ truth / (truth @ truth))
        covered.append((ranking["low"] < truth) & (truth < ranking["high"]))
    assert np.mean(sizes) == pytest.approx(1, abs=0.03)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize(("n_items", "n"), [(20, 400), (20, 4000), (50, 2500)])
def test_intervals_hold_along_a_chain(n_items, n):
    assert rates(40, n_items, 10, n, sides="chain")["an item's score"] >= 0.9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_judges", [3, 50, 1000])
def test_verdicts_that_follow_or_reverse_one_order_exactly_give_that_order(n_judges):
    table = simulate(-100 * np.arange(12), 3000, n_judges)
    backwards = table["label"].replace({"left": "right", "right": "left"})
    model = fit_table(table.assign(label=table["label"].mask(table["worker"] % 3 == 2, backwards)))
    assert model.ranking_.index.tolist() == list(range(12))


def test_the_favourite_is_on_either_side_of_the_next_pairs():
    model = fit_table(simulate(np.linspace(1, -1, 30), 1000))
    proposed, ranks = model.next_pairs(200), model.ranking_["rank"]
    is_on_left = proposed["left"].map(ranks) < proposed["right"].map(ranks)
    assert 0.4 < is_on_left.mean() < 0.6


def test_groups_are_given_by_comparison_or_by_prompt():
    table = pd.concat([simulate([1, 0, 0], 600), simulate([0, 0, 1], 600)], ignore_index=True)
    table["prompt"] = 39 - table.index // 30
    groups = pd.Series(np.repeat(["code", "chat"], 600))
    by_prompt = groups.groupby(table["prompt"]).first()
    y = Comparisons.from_frame(table)
    expected = rank_groups(Comparisons.from_frame(table.assign(group=groups)))
    assert expected.query("leads")[["group", "item"]].values.tolist() == [["chat", 2], ["code", 0]]
    for by in (groups, groups.tolist(), by_prompt, by_prompt.to_dict()):
        pd.testing.assert_frame_equal(rank_groups(y, by), expected)
    for by in ("category", groups[:5]):
        with pytest.raises(ValueError, match="a group for each comparison"):
            rank_groups(y, by)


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
    assert (model.ranking_["high"] - model.ranking_["low"]).max() < 3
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
