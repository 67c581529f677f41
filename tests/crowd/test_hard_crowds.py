"""Simulated crowds, scored by regret against the generating model or the vote."""

import tracemalloc
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from crowdgp import Annotations, CrowdGP
from crowdgp.analysis.evaluation import accuracy
from crowdgp.datasets import load_music, load_votes, one_coin_confusions, simulate_votes
from crowdgp.datasets.vote_sets import read_judgements
from crowdgp.workers.confusions import vote_shares
from support.crowds import CROWDS, answers, independent, regret
from support.resampling import uneven

SEEDS = range(5)
seeded = pytest.mark.parametrize("seed", SEEDS)
# In points. Any other crowd may be 3 behind.
MOST_REGRET = {
    "missed positives, rare": 1,
    "missed positives, common": 1,
    "an expert and four weak": 1,
    "experts among guessers": 1,
    "teams with opposite batches": 1,
    "a team with one class": 1,
    "rules that seldom meet": 1,
    "experts beside shared errors": 0,
    "copied judges": 1,
}
MISSED = "a rare class, weak workers"
MET = [name for name in CROWDS if name != MISSED]
known_limit = pytest.mark.xfail(strict=True, reason="among the limits in docs/model.md")


@cache
def scores(name):
    return regret(name, lambda y: CrowdGP().fit(None, y).probas_.to_numpy(), len(SEEDS))


def draw(seed, n, positive=0.5):
    rng = np.random.default_rng(seed)
    return rng, (rng.random(n) < positive).astype(int)


def fit(Y, truth, X=None):
    """The model, and its accuracy."""
    model = CrowdGP().fit(X, Annotations.from_matrix(Y))
    return model, accuracy(model.probas_.to_numpy(), truth)


def workers_of(name, seed):
    return CrowdGP().fit(None, CROWDS[name](np.random.default_rng(seed)).y).annotators_


@pytest.mark.parametrize("name", [*MET, pytest.param(MISSED, marks=known_limit)])
def test_regret_and_overconfidence(name):
    assert scores(name)["regret"] <= MOST_REGRET.get(name, 3)
    assert scores(name)["overconfidence"] <= 3


def test_confidence_is_near_the_accuracy_on_average():
    assert np.mean([abs(scores(name)["overconfidence"]) for name in MET]) <= 9.5


def test_weak_workers_on_a_rare_class_still_beat_the_vote():
    leads = []
    for seed in SEEDS:
        crowd = CROWDS[MISSED](np.random.default_rng(seed))
        ours = accuracy(CrowdGP().fit(None, crowd.y).probas_.to_numpy(), crowd.truth)
        leads.append(ours - accuracy(crowd.y.counts(), crowd.truth))
    assert np.mean(leads) > 0.04


def test_the_intervals_of_an_expert_and_four_weak_workers_cover():
    tables = pd.concat(workers_of("an expert and four weak", seed) for seed in SEEDS)
    true = np.tile([0.98] + [0.6] * 4, len(SEEDS))
    covered = (tables["accuracy_low"] <= true) & (true <= tables["accuracy_high"])
    assert covered[0].all()
    assert covered.mean() >= 0.85
    assert tables.loc[0, "accuracy"].min() > 0.85


@seeded
def test_most_guessers_are_flagged_and_no_expert(seed):
    flags = workers_of("experts among guessers", seed)["flag"]
    assert (flags[:6] == "").all()
    assert (flags[6:] == "spammer").mean() > 0.75


@pytest.mark.parametrize("name", [name for name in CROWDS if "rules" in name or "team" in name])
def test_rules_and_teams_are_not_flagged(name):
    for seed in SEEDS:
        assert (workers_of(name, seed)["flag"] == "").all()


@seeded
def test_a_qualification_item_changes_no_more_than_one_item_should(seed):
    rng = np.random.default_rng(seed)
    confusions = one_coin_confusions(rng.uniform(0.7, 0.95, 100), 2)
    votes = independent(confusions, [0.91, 0.09], 4000, 3, rng).y.to_frame()
    qualification = pd.DataFrame({"task": 4000, "worker": range(100), "label": 0})
    before, after = (
        CrowdGP().fit(None, Annotations.from_frame(frame))
        for frame in (votes, pd.concat([votes, qualification]))
    )
    assert after.dependence_ == pytest.approx(before.dependence_, abs=0.05)
    assert after.class_prior_[1] == pytest.approx(before.class_prior_[1], abs=0.002)
    assert (after.labels_[:4000] != before.labels_).mean() < 0.003


@seeded
def test_more_votes_on_the_ties_do_not_look_like_dependence(seed):
    rng, truth = draw(seed, 3000)
    Y = answers(truth, [0.8] * 3, rng)
    Y[Y[:, 0] == Y[:, 1], 2] = np.nan
    assert fit(Y, truth)[0].dependence_ < 0.2


def test_of_two_opposed_camps_the_larger_is_believed():
    for seed in range(30):
        rng, truth = draw(seed, 500)
        model, ours = fit(answers(truth, [0.9, 0.85, 0.8, 0.2, 0.25], rng), truth)
        assert ours > 0.92
        assert model.annotators_["flag"].tolist() == [""] * 3 + ["adversary"] * 2


def test_real_crowds_with_uneven_classes_keep_up_with_the_vote(mirror):
    leads = []
    for name in ["dog", "sentiment", "rte", "sp_amt", "zencrowd_us", "framing"]:
        for rank in (0, 1):
            data = uneven(load_votes(name), rank, seed=1)
            ours = accuracy(CrowdGP().fit(None, data.y).probas_.to_numpy(), data.truth)
            leads.append(ours - accuracy(vote_shares(data.y), data.truth))
    assert np.mean(leads) > 0
    assert min(leads) > -0.1


@pytest.mark.parametrize("positive", [0.5, 0.2, 0.05])
@pytest.mark.filterwarnings("ignore:No item was labelled")
def test_a_lone_vote_keeps_its_label_and_claims_little(positive):
    rng, truth = draw(0, 1000, positive)
    y = simulate_votes(truth, one_coin_confusions([0.9] * 10, 2), 1, rng)
    model = CrowdGP().fit(None, y)
    np.testing.assert_array_equal(model.labels_, y.counts().argmax(axis=1))
    assert 0.6 < model.probas_[1][model.labels_ == 1].mean() < 0.8


def test_features_of_pure_noise_cost_nothing():
    for seed in range(60):
        rng, truth = draw(seed, 150)
        Y = answers(truth, [0.7] * 3, rng)
        assert fit(Y, truth, rng.normal(size=(150, 5)))[1] >= fit(Y, truth)[1] - 0.01


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({2: 0.5}, "names 2"),
        ([0.5], "for each"),
        ({0: 0.5, 1: 0.9}, "add up"),
        ([0, 1], "positive"),
    ],
)
def test_a_bad_class_prior_is_named(prior, message):
    with pytest.raises(ValueError, match=message):
        CrowdGP(class_prior=prior).fit(None, Annotations.from_matrix([[0, 1], [1, 1]]))


@seeded
@pytest.mark.parametrize("n_noise", [0, 5])
def test_an_accepted_pre_label_does_not_count_twice(n_noise, seed):
    rng, truth = draw(seed, 500)
    Y = answers(truth, [0.8, 0.85, 0.85], rng)
    X = np.column_stack([Y[:, 0], rng.normal(size=(500, n_noise))])
    assert fit(Y, truth, X)[1] >= fit(Y, truth)[1] - 0.01


def test_workers_who_beat_chance_are_not_accused():
    flags = []
    for seed in SEEDS:
        for n in (40, 300, 3000):
            rng, truth = draw(seed, n)
            flags += list(
                fit(answers(truth, [0.65] * 6 + [0.99] * 3, rng), truth)[0].annotators_.flag
            )
        rng, truth = draw(seed, 4000, 0.02)
        y = simulate_votes(truth, one_coin_confusions(rng.uniform(0.65, 0.95, 200), 2), 5, rng)
        flags += list(CrowdGP().fit(None, y).annotators_.flag)
    assert np.mean(np.array(flags) != "") <= 0.01


@seeded
def test_guessers_and_adversaries_are_flagged(seed):
    rng, truth = draw(seed, 500)
    Y = np.column_stack([answers(truth, [0.85] * 5 + [0.5, 0.15], rng), np.zeros(500)])
    flags = fit(Y, truth)[0].annotators_["flag"].tolist()
    assert flags == [""] * 5 + ["spammer", "adversary", "spammer"]


def test_memory_follows_the_votes_with_many_classes():
    def peak(n_workers):
        rng = np.random.default_rng(0)
        truth = rng.integers(200, size=2000)
        labels = np.where(rng.random((3, 2000)) < 0.8, truth, rng.integers(200, size=(3, 2000)))
        workers = (rng.integers(n_workers, size=2000) + np.arange(3)[:, None]) % n_workers
        votes = {
            "task": np.tile(range(2000), 3),
            "worker": workers.ravel(),
            "label": labels.ravel(),
        }
        y = Annotations.from_frame(pd.DataFrame(votes))
        tracemalloc.start()
        model = CrowdGP().fit(None, y)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (model.labels_ == truth).mean() > 0.88
        return used

    assert peak(1200) < 2 * peak(120)


def test_anonymous_slots_are_one_worker():
    rng, truth = draw(0, 300)
    y = Annotations.from_matrix(np.sort(answers(truth, [0.75] * 7, rng), axis=1))
    model = CrowdGP().fit(None, replace(y, anonymous=True), audit=pd.Series(truth[:40]))
    assert accuracy(model.probas_.to_numpy(), truth) >= accuracy(vote_shares(y), truth) - 0.02
    assert model.annotators_.empty
    assert model.copy_groups_ == []


def test_a_generous_rater_is_not_flagged_and_ratings_beat_the_mean():
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=1000)
    noise = rng.normal(size=(1000, 5)) * [0.4, 0.5, 0.9, 1.2, 0.4]
    Y = (truth[:, None] + noise + [0, 0, 0, 0, 1.6]).round().clip(0, 4).astype(int)
    model = CrowdGP().fit(None, Annotations.from_matrix(Y, order=range(5)))
    assert (model.annotators_["flag"] == "").all()
    assert (model.labels_ - truth).abs().mean() < np.abs(Y.mean(axis=1).round() - truth).mean()


def test_a_thin_crowd_of_like_workers_keeps_up_with_the_vote():
    gains = []
    for seed in SEEDS:
        rng, truth = draw(seed, 1000)
        y = simulate_votes(truth, one_coin_confusions(rng.uniform(0.6, 0.95, 300), 2), 3, rng)
        gains.append(
            (CrowdGP().fit(None, y).labels_ == truth).mean() - accuracy(vote_shares(y), truth)
        )
    assert np.mean(gains) > -0.005


@seeded
def test_a_class_prior_sets_the_shares_and_the_labels_follow_bayes_rule(seed):
    rng, truth = draw(seed, 1000, 0.05)
    Y = answers(truth, [0.8] * 3, rng)
    model = CrowdGP(class_prior={1: 0.05}).fit(None, Annotations.from_matrix(Y))
    assert (model.labels_[Y.sum(axis=1) < 3] == 0).all()
    assert model.probas_[1].mean() == pytest.approx(0.05, abs=0.002)
    assert model.class_prior_[1] == pytest.approx(0.05, abs=0.002)


def test_a_class_prior_reaches_the_classifier(mirror):
    music = load_music()
    model = CrowdGP(class_prior=[0.1] * 10).fit(music.X, music.y)
    assert accuracy(model.probas_.to_numpy(), music.truth) > 0.84
    assert accuracy(model.predict_proba(music.X_test), music.truth_test) >= 0.72


def test_no_label_is_near_certain_against_its_own_votes(mirror):
    y = Annotations.from_frame(read_judgements("wax", "human"))
    probas, counts = CrowdGP().fit(None, y).probas_.to_numpy(), y.counts()
    is_outvoted = counts < counts.max(axis=1, keepdims=True)
    assert 0.5 < probas[is_outvoted].max() < 0.94
