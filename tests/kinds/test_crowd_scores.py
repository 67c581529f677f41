import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from crowdgp import Annotations, CrowdScores, Scores
from crowdgp.datasets import load_summeval, make_scores
from crowdgp.workers import raters as rater_model
from crowdgp.workers.raters import Raters
from support.designs.scores import PANELS, crowd, panel


def error(estimates, truth):
    return np.sqrt(np.mean((estimates - truth) ** 2))


def coverage(model, truth):
    return truth.between(*model.scores_.loc[truth.index, ["low", "high"]].T.to_numpy()).mean()


def fit_table(table, **answers):
    return CrowdScores().fit(None, Scores.from_frame(table), **answers)


def fit_matrix(matrix, **answers):
    return CrowdScores().fit(None, Annotations.from_matrix(matrix), **answers)


@pytest.fixture(scope="module")
def job():
    return make_scores(random_state=0)


def test_without_slopes_and_tails_values_and_biases_are_the_exact_posterior_means(monkeypatch):
    for name, value in {"FREEDOM": 1e9, "SLOPE_SPREAD": 1e-12, "TOLERANCE": 1e-7}.items():
        monkeypatch.setattr(rater_model, name, value)
    monkeypatch.setattr(rater_model.Lines, "next_spreads", lambda self, spreads, *_: spreads)
    votes = make_scores(40, 6, 3, n_random=0, random_state=1)[1].votes
    raters = Raters(votes, Scores(votes).values).fit()
    design = np.hstack([np.eye(40)[votes.task_codes], np.eye(6)[votes.worker_codes]])
    weighted = design.T / raters.noise[votes.worker_codes]
    prior = np.diag(np.repeat([1 / raters.value_spread, 1 / raters.spreads[0]], [40, 6]))
    exact = np.linalg.solve(weighted @ design + prior, weighted @ (raters.scores - raters.centre))
    np.testing.assert_allclose(raters.value, raters.centre + exact[:40], atol=0.02)
    np.testing.assert_allclose(raters.lines.bias, exact[40:], atol=0.02)


@pytest.mark.parametrize(
    "sizes",
    [
        {},
        {"votes_per_item": 2},
        {"n_workers": 200},
        {"n_workers": 5, "n_random": 0, "n_items": 100},
    ],
)
def test_intervals_cover_the_truth(sizes):
    jobs = [make_scores(**sizes, random_state=seed) for seed in range(30)]
    covered = [coverage(CrowdScores().fit(None, y), truth) for _, y, truth in jobs]
    assert 0.92 <= np.mean(covered) <= 0.98


def test_scores_beat_the_plain_mean_and_the_median(job):
    _, y, truth = job
    plain = y.to_frame().groupby("task")["label"]
    ours = error(CrowdScores().fit(None, y).scores_["score"], truth)
    assert ours < 0.75 * min(error(plain.mean(), truth), error(plain.median(), truth))


def test_honest_raters_of_equal_items_are_seldom_flagged():
    tables = (crowd(np.random.default_rng(seed), 1000, 3, spread=0)[0] for seed in range(100))
    flags = pd.concat(fit_table(table).annotators_["flag"] for table in tables)
    assert (flags != "").mean() <= 0.01


@pytest.mark.parametrize("five_points", [False, True])
def test_only_workers_who_ignore_or_reverse_the_items_are_flagged(job, five_points):
    table = job[1].to_frame()
    habits = {
        2: lambda score: 0 * score + 70,
        3: lambda score: 100 - score,
        4: lambda score: score - 25,
        5: lambda score: score + 25,
        6: lambda score: 25 + score / 2,
    }
    for worker, habit in habits.items():
        table.loc[table["worker"] == worker, "label"] = habit(table["label"])
    if five_points:
        table["label"] = (table["label"] / 20).round().clip(1, 5)
    workers = fit_table(table).annotators_
    assert workers["flag"].tolist() == ["spammer"] * 3 + ["adversary"] + [""] * 26
    assert workers["bias"][4] < 0 < workers["bias"][5]


def test_one_mistyped_score_does_not_spoil_the_others(job):
    _, y, truth = job
    table = y.to_frame()
    clean = fit_table(table)
    table.loc[table.query("worker == 5").index[0], "label"] = 9999
    model = fit_table(table)
    assert error(model.scores_["score"], truth) < 1.15 * error(clean.scores_["score"], truth)
    assert model.annotators_["flag"][:2].tolist() == ["spammer"] * 2


@pytest.mark.parametrize("n_items", [40, 300, 2000])
@pytest.mark.parametrize("name", PANELS)
def test_no_odd_rater_makes_the_scores_worse_than_the_mean(name, n_items):
    ratios = []
    for seed in range(4):
        matrix, truth = panel(name, np.random.default_rng(seed), n_items)
        ours = error(fit_matrix(matrix).scores_["score"], truth)
        ratios.append(ours / error(matrix.mean(axis=1), truth))
    assert np.mean(ratios) < 1


@pytest.mark.parametrize(
    ("name", "flags", "named"),
    [
        ("three honest raters", ["", "", ""], None),
        ("one of four is an expert", ["", "", "", ""], None),
        ("one of three never moves the slider", ["spammer", "", ""], None),
        ("two of five are identical", ["copier", "copier", "", "", ""], None),
        ("one of three hugs the middle", ["", "", ""], "wider scale: the scores of 0."),
        ("one of three uses 0 to 10", ["", "", ""], "wider scale: the scores of 0."),
        ("five scores are 999", ["", "", ""], ", 0, 999.0)."),
    ],
)
@pytest.mark.parametrize("n_items", [60, 300])
def test_the_odd_rater_or_score_is_named(name, flags, named, n_items):
    model = fit_matrix(panel(name, np.random.default_rng(0), n_items)[0])
    assert model.annotators_["flag"].tolist() == flags
    assert [named in note for note in model.notes_[:-1]] == [True] * bool(named)
    if "of three" in name:
        assert model.annotators_["noise"].idxmax() == 0


def test_a_rater_on_a_wider_scale_is_converted_too():
    matrix, truth = panel("three honest raters", np.random.default_rng(0))
    model = fit_matrix(matrix / [1, 10, 10])
    assert error(model.scores_["score"], truth / 10) < 0.5  # three raters on one scale reach 0.46
    np.testing.assert_allclose(model.annotators_["slope"], [10, 1, 1], rtol=0.1)


def test_a_constant_rater_leaves_the_only_other_ones_scores_as_they_are():
    matrix, _ = panel("one of three never moves the slider", np.random.default_rng(0), 30)
    model = fit_matrix(matrix[:, :2])
    assert model.annotators_["flag"].tolist() == ["spammer", ""]
    assert error(model.scores_["score"], matrix[:, 1]) < 1
    assert model.scores_["low"].isna().all()


def test_copies_are_found_on_a_short_scale_and_where_they_differ_a_little():
    rng = np.random.default_rng(0)
    matrix, truth = panel("two of five are identical", rng, 500)
    copiers = fit_matrix((matrix / 20).round()).annotators_.query("flag == 'copier'")
    assert copiers.index.tolist() == [0, 1]
    matrix[:, 0] += rng.normal(0, 1, 500)
    assert error(fit_matrix(matrix).scores_["score"], truth) < error(matrix.mean(axis=1), truth)


@pytest.mark.parametrize(("noise", "step"), [([1, 1, 8, 8, 8, 8], 0.01), (3, 20)])
def test_experts_and_raters_who_round_alike_are_no_copiers(noise, step):
    for rng in map(np.random.default_rng, range(5)):
        matrix = rng.normal(rng.normal(50, 15, (1000, 1)) + rng.normal(0, 8, 6), noise)
        assert (fit_matrix((matrix / step).round()).annotators_["flag"] == "").all()


def test_memory_does_not_grow_with_workers_times_distinct_scores():
    rng, tasks = np.random.default_rng(0), np.arange(100_000).repeat(3)
    truth = rng.normal(50, 15, 100_000)
    table = pd.DataFrame({"task": tasks, "worker": rng.integers(10_000, size=len(tasks))})
    y = Scores.from_frame(table.assign(label=rng.normal(truth[tasks], 8)))
    tracemalloc.start()
    model = CrowdScores().fit(None, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * len(tasks)
    assert error(model.scores_["score"], truth) < 4.6


def test_results_follow_the_units_and_not_the_order_of_the_rows(job):
    table = job[1].to_frame()
    other = table.assign(label=table["label"] / 1000 - 7).sample(frac=1, random_state=0)
    columns = ["score", "low", "high"]
    expected = fit_table(table).scores_[columns]
    np.testing.assert_allclose((fit_table(other).scores_[columns] + 7) * 1000, expected, atol=1e-3)


def test_gold_is_held_fixed_and_reveals_a_bias_that_everybody_shares(job):
    _, y, truth = job
    table = y.to_frame().assign(label=y.values + 10)
    gold = truth.nlargest(40)
    model = fit_table(table, gold=gold)
    held = model.scores_.loc[gold.index, ["score", "low", "high"]]
    assert held.eq(gold, axis=0).all(axis=None)
    assert abs((model.scores_["score"] - truth).mean()) < 2


def test_an_audit_puts_scores_and_intervals_on_its_own_scale(job):
    _, y, truth = job
    stars = 1 + truth / 25
    model = CrowdScores().fit(None, y, audit=stars[:40])
    assert error(model.scores_["score"][40:], stars[40:]) < 0.2
    assert coverage(model, stars[40:]) > 0.92
    assert abs(model.unshrunk_scores_.mean() - stars.mean()) < 0.07


def test_intervals_fit_the_errors_on_the_audits_scale():
    table, truth = crowd(np.random.default_rng(0), 300, 10)
    scores = fit_table(table, audit=truth[:30] / 25).scores_[30:]
    margin = (scores["high"] - scores["score"]).mean()
    assert 1.5 < margin / error(scores["score"], truth[30:] / 25) < 2.8


def test_an_audit_whose_answers_are_all_the_same_claims_no_certainty():
    table, truth = crowd(np.random.default_rng(0), 300, 10)
    scores = fit_table(table, audit=0 * truth[:3] + 50).scores_[3:]
    assert (scores["high"] - scores["score"]).min() > 3


@pytest.mark.parametrize(("n_answers", "typos"), [(30, [7]), (10, [7]), (30, [2, 7, 9])])
def test_typos_in_the_audit_change_little_and_are_named(n_answers, typos):
    table, truth = crowd(np.random.default_rng(0), 300, 10)
    audit = truth[:n_answers]
    clean = fit_table(table, audit=audit)
    model = fit_table(table, audit=audit.mask(audit.index.isin(typos), 10 * audit))
    without = fit_table(table, audit=audit.drop(typos))
    assert (model.scores_ - without.scores_)[n_answers:].abs().max(axis=None) < 0.25
    ours, best = (error(fit.scores_["score"][n_answers:], truth) for fit in (model, clean))
    assert ours < 1.1 * best
    assert model.notes_[0].endswith(f"for {str(typos)[1:-1]}.")
    assert clean.notes_ == []


def test_a_held_out_score_does_not_follow_its_own_audited_answer(job):
    _, y, truth = job
    audit = truth[:20]
    before = CrowdScores().fit(None, y, audit=audit)
    after = CrowdScores().fit(None, y, audit=audit + 10 * (audit.index == 0))
    assert after.scores_["score"][0] == audit[0] + 10
    assert abs(after.held_out_scores_[0] - before.held_out_scores_[0]) < 0.2
    assert (after.held_out_scores_ - before.held_out_scores_).mean() > 0.2


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_features_sharpen_the_scores_and_predict_new_ones(form):
    X, y, truth = make_scores(votes_per_item=2, random_state=0)
    model = CrowdScores().fit(form(X[:400]), y[:400])
    alone = CrowdScores().fit(None, y[:400])
    assert error(model.scores_["score"], truth) < 0.9 * error(alone.scores_["score"], truth)
    assert error(model.predict(form(X[400:])), truth[400:]) < 8  # the best possible is 6.7
    with pytest.raises(ValueError, match="fitted without features"):
        model.fit(None, y).predict(X)


def test_features_are_matched_by_id_and_score_items_without_votes(job):
    X, y, truth = job
    model = CrowdScores().fit(X[::-1], y[:400])
    unvoted = model.scores_.query("n_labels == 0")
    assert len(unvoted) == 100
    assert error(unvoted["score"], truth) < 8.5


def test_useless_features_cost_nothing(job):
    _, y, truth = job
    noise = np.random.default_rng(0).normal(size=(len(y), 20))
    with_noise, alone = (CrowdScores().fit(X, y).scores_["score"] for X in (noise, None))
    assert error(with_noise, truth) < 1.02 * error(alone, truth)


def test_teams_that_share_no_item_keep_the_difference_of_their_batches():
    table = make_scores(100, 4, 4, n_random=0, random_state=0)[1].to_frame()
    other = table + [100, 4, 20]
    model = fit_table(pd.concat([table, other]))
    gap = model.unshrunk_scores_[100:].mean() - model.unshrunk_scores_[:100].mean()
    assert gap == pytest.approx(20, abs=0.5)
    assert "2 teams" in model.notes_[0]


def test_single_scores_are_kept_and_get_no_interval():
    model = fit_matrix([[1, None], [5, None], [None, 4]])
    np.testing.assert_allclose(model.scores_["score"], [1, 5, 4], atol=1e-3)
    assert model.scores_["low"].isna().all()
    assert "cannot be measured" in model.notes_[0]


@pytest.mark.parametrize("matrix", [[[3, 3], [3, 3]], [[1, 1], [4, 4]], [[2, 4]], [[3]]])
@pytest.mark.filterwarnings("error")
def test_tiny_jobs_give_the_mean(matrix):
    np.testing.assert_allclose(fit_matrix(matrix).scores_["score"], np.mean(matrix, 1), atol=1e-3)


def test_bad_input_is_refused(job):
    with pytest.raises(ValueError, match="needs Scores, not ndarray"):
        CrowdScores().fit(None, job[1].values)
    with pytest.raises(ValueError, match="must be a number"):
        CrowdScores().fit(None, job[1], gold={0: "good"})
    with pytest.raises(ValueError, match="no scores"):
        fit_table(job[1].to_frame().assign(label=None))


def test_an_audit_mends_the_intervals_of_judges_who_share_their_errors(mirror):
    _, y, truth = load_summeval()
    assert (len(y), len(y.workers)) == (1600, 6)
    audit = truth.sample(100, random_state=0)
    assert coverage(CrowdScores().fit(None, y, audit=audit), truth.drop(audit.index)) > 0.92


def test_noise_may_grow_with_the_value():
    rng = np.random.default_rng(0)
    prices = rng.lognormal(3, 0.7, 2000)
    guesses = rng.normal(prices[:, None], prices[:, None] / 5, (2000, 3))
    model = fit_matrix(guesses)
    assert error(model.scores_["score"], prices) < 1.05 * error(guesses.mean(axis=1), prices)
    assert coverage(model, pd.Series(prices)[prices > np.quantile(prices, 0.8)]) > 0.88
