"""Simulated crowds on which one confusion matrix for each worker goes confidently wrong."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crowdgp import Annotations, CrowdGP
from crowdgp.analysis.evaluation import accuracy
from crowdgp.datasets import (
    binary_confusions,
    load_music,
    load_votes,
    one_coin_confusions,
    simulate_votes,
)
from crowdgp.workers.confusions import vote_shares
from support.metrics import calibration_error
from support.resampling import thinned, uneven

SEEDS = range(5)
seeded = pytest.mark.parametrize("seed", SEEDS)


def answers(truth, accuracies, rng):
    """Items x workers, from accuracies by worker or by item and worker."""
    right = rng.random((len(truth), np.shape(accuracies)[-1])) < accuracies
    return np.where(right, truth[:, None], 1 - truth[:, None]).astype(float)


def draw(seed, n, positive=0.5):
    rng = np.random.default_rng(seed)
    return rng, (rng.random(n) < positive).astype(int)


def fit(Y, truth, X=None, **answers):
    """The model, its accuracy and majority vote's."""
    y = Annotations.from_matrix(Y)
    model = CrowdGP().fit(X, y, **answers)
    return model, accuracy(model.probas_.to_numpy(), truth), accuracy(vote_shares(y), truth)


def flagged(model):
    return (model.annotators_["flag"] != "").sum()


@seeded
@pytest.mark.parametrize("pick", ["corrections", "doubtful", "one class"])
def test_picked_answers_are_held_and_do_no_harm(pick, seed):
    rng, truth = draw(seed, 500)
    Y = answers(truth, [0.85] * 3, rng)
    before, *_ = fit(Y, truth)
    rows = {
        "corrections": np.flatnonzero(before.labels_ != truth)[:10],
        "doubtful": np.argsort(before.probas_.max(axis=1).to_numpy())[:30],
        "one class": np.flatnonzero(truth == 1)[:30],
    }[pick]
    after, *_ = fit(Y, truth, gold=pd.Series(truth)[rows])
    assert after.answers_are_random_ is False
    assert "look picked" in " ".join(after.notes_)
    assert (after.labels_[rows] == truth[rows]).all()
    pd.testing.assert_frame_equal(after.probas_.drop(rows), before.probas_.drop(rows))


@pytest.mark.parametrize(("name", "n"), [("bluebird", 10), ("zencrowd", 30)])
def test_corrections_on_real_crowds(name, n, mirror):
    data = load_votes(name)
    before = CrowdGP().fit(None, data.y).labels_ == data.truth
    for seed in SEEDS:
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(~before))[:n]
        after = CrowdGP().fit(None, data.y, gold=pd.Series(data.truth)[rows]).labels_ == data.truth
        assert after.sum() == before.sum() + n


@seeded
@pytest.mark.parametrize("accuracies", [[0.15] * 3, [0.9, 0.85, 0.2, 0.2, 0.25]])
def test_thirty_random_answers_turn_an_adversarial_crowd_round(accuracies, seed):
    rng, truth = draw(seed, 500)
    model, ours, _ = fit(answers(truth, accuracies, rng), truth, audit=pd.Series(truth[:30]))
    assert ours > 0.85
    assert model.annotators_["flag"].iloc[-3:].tolist() == ["adversary"] * 3


def test_of_two_opposed_camps_one_keeps_its_voice():
    for seed in range(30):
        rng, truth = draw(seed, 500)
        model, ours, _ = fit(answers(truth, [0.9, 0.85, 0.8, 0.2, 0.25], rng), truth)
        assert ours > 0.92
        assert model.annotators_["flag"].tolist() == [""] * 3 + ["adversary"] * 2


def test_corrections_seldom_overturn_three_real_votes(mirror):
    """Where a crowd is often wrong with one voice, they can pass for a sample of its opposite."""
    overturned = []
    for name in ["dog", "face", "framing", "cebab_stars", "summeval_coherence", "income94"]:
        data = thinned(load_votes(name), 3, seed=1)
        y = replace(data.y, ordered=False)
        truth = pd.Series(y.classes[data.truth], y.tasks)[data.truth >= 0]
        wrong = truth[CrowdGP().fit(None, y).labels_[truth.index] != truth]
        samples = (wrong.sample(30, random_state=seed) for seed in SEEDS)
        overturned += [CrowdGP().fit(None, y, gold).answers_are_random_ for gold in samples]
    assert sum(overturned) <= 2


def test_few_random_samples_are_taken_as_picked():
    rng, truth = draw(0, 1000, 0.3)
    y = Annotations.from_matrix(answers(truth, [0.8] * 5, rng))
    samples = (pd.Series(truth).sample(40, random_state=seed) for seed in range(40))
    assert sum(CrowdGP().fit(None, y, gold).answers_are_random_ for gold in samples) >= 38


@seeded
def test_random_answers_outweigh_any_number_of_votes(seed):
    rng, truth = draw(seed, 5000, 0.6)
    # Every judge fails half of the good items, and only the first sees which are which.
    seen = truth & (rng.random(5000) < 0.4)
    Y = np.column_stack([answers(truth, [0.95], rng), answers(seen, [0.9] * 6, rng)])
    model, ours, vote = fit(Y, truth, audit=pd.Series(truth[:100]))
    assert ours > 0.9 > 0.7 > vote
    assert model.class_prior_[1] == pytest.approx(0.6, abs=0.07)
    assert "contradict the crowd" in " ".join(model.notes_)
    table, measured = model.annotators_, (truth[:, None] == Y).mean(axis=0)
    np.testing.assert_allclose(table["accuracy"], measured, atol=0.08)
    np.testing.assert_allclose(table["known_accuracy"], (truth[:, None] == Y)[:100].mean(axis=0))


@pytest.mark.parametrize("shares", [(0.05, 0.95), (0.05, 0.5), (0, 0.5)])
def test_teams_with_different_batches(shares):
    for seed in SEEDS:
        rng, truth = draw(seed, 400, np.repeat(shares, 200))
        Y = answers(truth, [0.9] * 6, rng)
        Y[:200, 3:] = Y[200:, :3] = np.nan
        model, ours, vote = fit(Y, truth)
        assert ours >= vote - 0.0101
        assert not flagged(model)


def test_a_rare_class_with_hard_items():
    accuracies = []
    for seed in SEEDS:
        rng, truth = draw(seed, 1000, 0.05)
        Y = answers(truth, np.where(rng.random((1000, 1)) < 0.3, 0.65, np.full(15, 0.97)), rng)
        models, ours, vote = zip(*(fit(Y[:, :n], truth) for n in (5, 9, 15)), strict=True)
        assert (np.array(ours) > vote).all()
        assert ours[2] > ours[0]
        for model in models:
            assert model.probas_[1].mean() < truth.mean() + 0.06
        accuracies.append(ours)
    assert (np.diff(np.mean(accuracies, axis=0)) > 0).all()


@seeded
def test_a_weak_crowd_does_not_even_out_its_classes(seed):
    rng, truth = draw(seed, 1000, 0.05)
    _, ours, vote = fit(answers(truth, np.linspace(0.55, 0.8, 9), rng), truth)
    assert ours > vote + 0.04


@pytest.mark.parametrize("name", ["dog", "sentiment", "rte", "sp_amt", "zencrowd_us", "framing"])
def test_real_crowds_with_uneven_classes_keep_up_with_the_vote(name, mirror):
    for rank in (0, 1):
        data = uneven(load_votes(name), rank, seed=1)
        ours = accuracy(CrowdGP().fit(None, data.y).probas_.to_numpy(), data.truth)
        assert ours > accuracy(vote_shares(data.y), data.truth) - 0.015


def test_three_real_votes_are_not_taken_as_independent(mirror):
    excess = []
    for name in ["bluebird", "dog", "rte", "income94", "zencrowd", "leaves6", "framing"]:
        data = thinned(load_votes(name), 3, seed=1)
        probas = CrowdGP().fit(None, data.y).probas_.to_numpy()
        excess.append(probas.max(axis=1).mean() - accuracy(probas, data.truth))
    assert np.mean(excess) < 0.05


@seeded
def test_poor_workers_beside_good_ones_are_not_taken_for_shared_errors(seed):
    rng, truth = draw(seed, 2000)
    y = simulate_votes(truth, one_coin_confusions([0.95, 0.9, 0.85, 0.7, 0.6, 0.55], 2), 3, rng)
    probas = CrowdGP().fit(None, y).probas_.to_numpy()
    assert probas.max(axis=1).mean() > accuracy(probas, truth) - 0.13


@seeded
def test_intervals_reach_down_to_the_errors_that_three_votes_hide(seed):
    rng, truth = draw(seed, 4000)
    misleading = rng.random(len(truth)) < 0.15
    Y = answers(truth ^ misleading, [0.85] * 3, rng)
    table, real = fit(Y, truth)[0].annotators_, (truth[:, None] == Y).mean(axis=0)
    assert (table["accuracy"] > real + 0.07).all()
    assert (table["accuracy_low"] < real).all()
    assert (table["accuracy_high"] < 0.96).all()


@seeded
def test_classes_that_look_alike_are_doubted_and_the_others_are_not(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(8, size=1600)
    seen = np.where((truth < 2) & (rng.random(1600) < 0.25), 1 - truth, truth)
    confusions = one_coin_confusions([0.75] * 20, 8)
    confusions[:, :2, :2] += [[-0.12, 0.12], [0.12, -0.12]]
    model = CrowdGP().fit(None, simulate_votes(seen, confusions, 4, rng))
    claims, right, alike = model.probas_.max(axis=1), model.labels_ == truth, model.labels_ < 2
    assert claims[alike].mean() < right[alike].mean() + 0.1
    assert claims[~alike].mean() > right[~alike].mean() - 0.12


@pytest.mark.parametrize("positive", [0.5, 0.2, 0.05])
def test_a_lone_vote_keeps_its_label_and_claims_little(positive):
    rng, truth = draw(0, 1000, positive)
    y = simulate_votes(truth, one_coin_confusions([0.9] * 10, 2), 1, rng)
    model = CrowdGP().fit(None, y)
    np.testing.assert_array_equal(model.labels_, y.counts().argmax(axis=1))
    assert 0.6 < model.probas_[1][model.labels_ == 1].mean() < 0.8


def test_music_claims_what_it_achieves(mirror):
    data = load_music()
    probas = CrowdGP(random_state=0).fit(data.X, data.y).probas_.to_numpy()
    assert accuracy(probas, data.truth) >= 0.8
    assert calibration_error(probas, data.truth) < 0.08


def test_features_of_pure_noise_cost_nothing():
    for seed in range(60):
        rng, truth = draw(seed, 150)
        Y = answers(truth, [0.7] * 3, rng)
        assert fit(Y, truth, rng.normal(size=(150, 5)))[1] >= fit(Y, truth)[1] - 0.01


@seeded
def test_a_rare_class_follows_bayes_rule(seed):
    rng, truth = draw(seed, 1000, 0.05)
    Y = answers(truth, [0.8] * 3, rng)
    y = Annotations.from_matrix(Y)
    plain, told = CrowdGP().fit(None, y), CrowdGP(class_prior={1: 0.05}).fit(None, y)
    for model in (plain, told):
        np.testing.assert_array_equal(model.labels_, Y.all(axis=1))
    assert plain.probas_[1].mean() <= 0.1
    assert told.probas_[1].mean() == pytest.approx(0.05, abs=0.002)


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
@pytest.mark.parametrize(
    ("n", "n_rules", "reach"), [(400, 3, 0.5), (5000, 3, 0.5), (2000, 20, 0.05)]
)
def test_rules_that_each_vote_for_one_class(n, n_rules, reach, seed):
    rng, truth = draw(seed, n, 0.15)
    says = np.repeat([0, 1], n_rules)
    fires = rng.random((n, 2 * n_rules)) < np.where(truth[:, None] == says, reach, reach / 20)
    voted = fires.any(axis=1)
    model, ours, vote = fit(np.where(fires, says, np.nan)[voted], truth[voted])
    assert ours >= vote - 0.02
    assert not flagged(model)


@seeded
@pytest.mark.parametrize("n_noise", [0, 5])
def test_an_accepted_pre_label_does_not_count_twice(n_noise, seed):
    rng, truth = draw(seed, 500)
    Y = answers(truth, [0.8, 0.85, 0.85], rng)
    X = np.column_stack([Y[:, 0], rng.normal(size=(500, n_noise))])
    assert fit(Y, truth, X)[1] >= fit(Y, truth)[1] - 0.01


@seeded
@pytest.mark.parametrize("n", [500, 2000])
def test_experts_beside_workers_who_err_together(n, seed):
    rng, truth = draw(seed, n)
    others = np.where(rng.random((n, 1)) < 0.3, 0.4, np.full(5, 0.85))
    Y = answers(truth, np.column_stack([np.full((n, 3), 0.97), others]), rng)
    _, ours, vote = fit(Y, truth)
    assert ours >= vote
    model, ours, _ = fit(Y, truth, audit=pd.Series(truth[:100]))
    assert ours >= 0.98
    assert not flagged(model)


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


@seeded
def test_a_clean_crowd_is_believed(seed):
    rng = np.random.default_rng(seed)
    y = simulate_votes(rng.integers(10, size=1000), one_coin_confusions([0.85] * 12, 10), 3, rng)
    model = CrowdGP().fit(None, y)
    assert model.probas_[y.counts().max(axis=1) == 3].max(axis=1).min() >= 0.97
    assert model.dependence_ < 0.1


@seeded
def test_independent_workers_with_their_own_leanings_beat_the_vote(seed):
    rng, truth = draw(seed, 2000)
    confusions = binary_confusions([0.95, 0.95, 0.6, 0.9, 0.7], [0.5, 0.6, 0.95, 0.9, 0.6])
    _, ours, vote = fit(
        simulate_votes(truth, confusions, None, rng).label_codes.reshape(-1, 5), truth
    )
    assert ours > vote + 0.01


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


@pytest.mark.parametrize(("n_classes", "right"), [(2, 0.6), (3, 0.45), (6, 0.3)])
def test_a_weak_crowd_with_a_slight_lean_keeps_its_classes(n_classes, right):
    gains = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = rng.integers(n_classes, size=600)
        confusions = 0.88 * one_coin_confusions([right] * 1000, n_classes)
        confusions[:, :, -1] += 0.12
        y = simulate_votes(truth, confusions, 10, rng)
        probas = CrowdGP().fit(None, y).probas_.to_numpy()
        gains.append(accuracy(probas, truth) - accuracy(vote_shares(y), truth))
    assert np.mean(gains) > -0.01


def test_a_generous_rater_is_not_flagged_and_ratings_beat_the_mean():
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=1000)
    noise = rng.normal(size=(1000, 5)) * [0.4, 0.5, 0.9, 1.2, 0.4]
    Y = (truth[:, None] + noise + [0, 0, 0, 0, 1.6]).round().clip(0, 4).astype(int)
    model = CrowdGP().fit(None, Annotations.from_matrix(Y, order=range(5)))
    assert not flagged(model)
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
