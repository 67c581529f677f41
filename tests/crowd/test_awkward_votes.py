"""Awkward but ordinary data, and what CrowdGP makes of it. Spellings are in test_annotations.py."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from conftest import make_crowd

from crowdgp import Annotations, CrowdGP
from crowdgp.datasets import one_coin_confusions, simulate_votes


def matrix(accuracies, n=400, n_classes=2, positive=None):
    rng = np.random.default_rng(0)
    truth = (
        rng.integers(n_classes, size=n)
        if positive is None
        else (rng.random(n) < positive).astype(int)
    )
    y = simulate_votes(truth, one_coin_confusions(accuracies, n_classes), None, rng)
    return y.label_codes.reshape(n, -1).astype(float), truth


def fit(Y, audit=None, classes=None, **options):
    return CrowdGP(**options).fit(None, Annotations.from_matrix(Y, classes=classes), audit=audit)


def test_an_item_with_only_empty_labels_stays_undecided():
    Y, _ = matrix([0.8] * 4)
    Y[5] = np.nan
    assert fit(Y).probas_.loc[5, 1] == pytest.approx(0.5, abs=0.1)


def test_items_without_votes_are_labelled_from_their_features():
    X, y, truth = make_crowd(500)
    votes = Annotations.from_frame(y.to_frame().query("task >= 100"))
    labels = CrowdGP().fit(pd.DataFrame(X), votes).labels_
    assert (labels.loc[:99] == truth[:100]).mean() > 0.75


def test_idle_and_isolated_workers_stay_near_the_prior_with_wide_intervals():
    Y, truth = matrix([0.7, 0.8, 0.9, 0.75, 1.0, 1.0], 600)
    Y[:200, :4] = Y[200:, 4] = Y[:, 5] = np.nan
    table = fit(Y).annotators_
    width = table["accuracy_high"] - table["accuracy_low"]
    assert table["n_labels"].tolist() == [400] * 4 + [200, 0]
    np.testing.assert_allclose(table["accuracy"][4:], table["accuracy"][:4].mean(), atol=0.08)
    assert width[4:].min() > 0.25 > 0.2 > width[:4].max()


def test_a_class_that_nobody_voted_for_keeps_its_column():
    X, y, _ = make_crowd(200)
    model = CrowdGP().fit(X, Annotations.from_frame(y.to_frame(), classes=[0, 1, 2]))
    for probas in (model.probas_.to_numpy(), model.predict_proba(X)):
        assert probas.shape == (200, 3)
        assert probas.min() > 0
        assert probas[:, 2].max() < 0.2


@pytest.mark.parametrize("n_workers", [1, 5])
def test_one_vote_for_each_item_claims_no_certainty(n_workers):
    X, _, truth = make_crowd(500)
    y = simulate_votes(truth, one_coin_confusions([0.8] * n_workers, 2), 1, 1)
    with pytest.warns(UserWarning, match="cannot be identified"):
        model, alone = CrowdGP().fit(X, y), CrowdGP().fit(None, y)
    assert (model.labels_ == truth).mean() > 0.86
    assert (model.probas_.max(axis=1) > 0.999).mean() < 0.05
    assert alone.probas_.to_numpy().max() < 0.9
    np.testing.assert_array_equal(alone.labels_, y.label_codes)
    assert (alone.annotators_["accuracy_high"] - alone.annotators_["accuracy_low"]).min() > 0.4


@pytest.mark.parametrize("accuracies", [[1.0] * 5, [0.8, 0.9]])
def test_unanimous_votes_and_two_workers(accuracies):
    Y, _ = matrix(accuracies)
    model, agreed = fit(Y), Y.std(axis=1) == 0
    assert 0 < model.probas_.to_numpy().min() <= model.probas_.to_numpy().max() < 1
    assert (model.labels_[agreed] == Y[agreed, 0]).all()
    assert np.isfinite(model.annotators_.filter(regex="^(accuracy|s)").to_numpy()).all()


def test_every_vote_for_one_class():
    with pytest.warns(UserWarning, match="nothing to tell apart"):
        assert fit(np.ones((5, 3))).labels_.tolist() == [1] * 5
    assert (fit(np.ones((5, 3)), classes=[0, 1]).probas_[1] > 0.8).all()


def test_a_tie_shows_and_ignores_row_order():
    frame = Annotations.from_matrix([["a", "a"], ["b", "b"], ["a", "b"], ["b", "a"]]).to_frame()
    for seed in range(4):
        model = CrowdGP().fit(None, Annotations.from_frame(frame.sample(frac=1, random_state=seed)))
        assert model.labels_.tolist() == ["a", "b", "a", "a"]
        np.testing.assert_allclose(model.probas_[2:], 0.5, atol=1e-6)


def test_ten_repeats_are_not_ten_people():
    frame = Annotations.from_matrix(matrix([0.8] * 3)[0]).to_frame()
    repeated = Annotations.from_frame(pd.concat([frame] + [frame[frame["worker"] == 0]] * 9))
    assert repeated.n_repeats == 3600
    once, often = (CrowdGP().fit(None, y) for y in (Annotations.from_frame(frame), repeated))
    np.testing.assert_allclose(often.probas_, once.probas_, atol=1e-6)
    assert often.dependence_ == pytest.approx(once.dependence_)


@pytest.mark.parametrize("positive", [0.5, 0.15])
def test_workers_who_always_say_the_same_are_uninformative(positive):
    Y, _ = matrix([0.8] * 4, positive=positive)
    honest, padded = fit(Y), fit(np.column_stack([Y, np.zeros((400, 3))]))
    assert (padded.annotators_.loc[4:, ["sensitivity", "specificity"]].sum(axis=1) < 1.1).all()
    assert (honest.labels_ == padded.labels_)[Y.sum(axis=1) != 2].all()  # all but the ties
    assert padded.annotators_["flag"].tolist() == [""] * 4 + ["spammer"] * 3
    assert (honest.probas_ - padded.probas_).abs().to_numpy().mean() < 0.05


@pytest.mark.parametrize("n_classes", [2, 4])
def test_an_adversarial_minority_is_inverted(n_classes):
    Y, truth = matrix([0.8] * 4 + [0.05] * 2, 1000, n_classes)
    model = fit(Y)
    assert (model.annotators_["accuracy"][4:] < 0.12).all()
    assert (model.labels_ == truth).mean() >= (fit(Y[:, :4]).labels_ == truth).mean() > 0.85


def test_memory_follows_the_votes_and_the_result():
    rng = np.random.default_rng(0)
    truth = rng.integers(56, size=6000)
    y = simulate_votes(truth, one_coin_confusions(rng.uniform(0.6, 0.9, 1200), 56), 3, rng)
    tracemalloc.start()
    model = CrowdGP().fit(None, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (model.labels_ == truth).mean() > 0.88
    assert peak < 10 * model.confusions_.nbytes  # a votes x classes² array would be 15 times it


def test_known_answers_are_held_and_inform_the_workers():
    Y, truth = matrix([0.9, 0.2, 0.2, 0.25])
    model = fit(Y, audit=pd.Series(truth[:40]))
    np.testing.assert_array_equal(model.probas_[:40], np.eye(2)[truth[:40]])
    assert (model.labels_ == truth).mean() > 0.9 > 0.2 > (fit(Y).labels_ == truth).mean()
    with pytest.raises(ValueError, match="known answer for 999"):
        fit(Y, audit={999: 1})
    with pytest.raises(ValueError, match="share no class"):
        fit(Y, audit={0: "yes"})


def test_a_prior_on_a_worker_lasts_through_the_fit():
    Y, truth = matrix([0.95, 0.3, 0.3], 200)
    model = fit(Y, worker_priors={0: (950, 50)})
    assert model.annotators_.loc[0, "accuracy"] == pytest.approx(0.95, abs=0.02)
    assert (model.labels_ == truth).mean() > 0.9


def test_free_text_as_labels_is_refused_at_once():
    frame = pd.DataFrame(
        {"task": range(3000), "worker": 0, "label": [f"note {at}" for at in range(3000)]}
    )
    with pytest.raises(ValueError, match="3,000 different labels.*free text"):
        CrowdGP().fit(None, Annotations.from_frame(frame))
