import numpy as np
import pandas as pd
import pytest
from conftest import make_crowd
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neighbors import KNeighborsClassifier

from crowdgp import Annotations, CrowdClassifier, CrowdGP
from crowdgp.analysis.evaluation import accuracy
from crowdgp.classifier.regression import LeaveOneOutGP
from crowdgp.compute.rows import Rows
from crowdgp.datasets import (
    VOTE_SETS,
    load_music,
    load_votes,
    make_cubes,
    one_coin_confusions,
    simulate_votes,
)
from crowdgp.workers.confusions import vote_shares
from support.crowds import make_copied_judges
from support.labelers import make_tasks
from support.metrics import auc, calibration_error, log_loss


def test_many_classes_raw_scales_and_class_order():
    X, truth = load_digits(return_X_y=True)
    X = X * 10.0 ** np.random.default_rng(0).integers(-4, 5, 64)
    y = simulate_votes(truth[:600], one_coin_confusions([0.5, 0.6, 0.7, 0.8], 10), 2, 0)
    model = CrowdGP().fit(X[:600], y)
    assert (
        accuracy(model.probas_.to_numpy(), truth[:600])
        > 0.94
        > 0.7
        > accuracy(vote_shares(y), truth[:600])
    )
    assert accuracy(model.predict_proba(X[600:]), truth[600:]) > 0.8
    turned = CrowdGP().fit(
        X[:600], Annotations.from_frame(y.to_frame(), classes=[3, 9, 0, 1, 8, 2, 7, 4, 6, 5])
    )
    np.testing.assert_allclose(turned.probas_[list(range(10))], model.probas_, atol=2e-3)


def test_the_additive_part_solves_cubes_and_is_calibrated():
    (X, y, truth), (X_test, _, truth_test) = make_cubes(15_000, 0), make_cubes(10_000, 1)
    model = CrowdGP(n_inducing=100).fit(X, y)
    probas = model.predict_proba(X_test)
    assert auc(probas, truth_test) > 0.98
    assert calibration_error(probas, truth_test) < 0.03
    assert calibration_error(model.probas_.to_numpy(), truth) < 0.02


def test_sparse_text_with_one_class_in_each_topic():
    _, (task, *_) = make_tasks("generated")
    y = simulate_votes(task.truth[::2], one_coin_confusions([0.7] * 3, 2), 2, 0)
    assert auc(CrowdGP().fit(task.X[::2], y).predict_proba(task.X[1::2]), task.truth[1::2]) > 0.95


@pytest.mark.parametrize(
    "estimator", [HistGradientBoostingClassifier(max_iter=30), KNeighborsClassifier(15)]
)
def test_any_classifier_improves_on_the_votes(estimator):
    X, y, truth = make_crowd(1000, votes_per_item=2)
    alone, helped = (
        log_loss(model.probas_.to_numpy(), truth)
        for model in (CrowdGP().fit(None, y), CrowdClassifier(estimator).fit(X, y))
    )
    assert helped < 0.8 * alone


@pytest.mark.parametrize(
    "model", [CrowdGP(), CrowdClassifier(KNeighborsClassifier(1))], ids=["gp", "memoriser"]
)
def test_useless_features_cannot_confirm_the_labels(model):
    _, y, _ = make_crowd(500, votes_per_item=3)
    noise = np.random.default_rng(5).normal(size=(500, 300))
    gap = model.fit(noise, y).probas_ - CrowdGP().fit(None, y).probas_
    assert gap.abs().to_numpy().mean() < 0.03


def test_an_items_score_leaves_out_its_own_target():
    X, _, truth = make_crowd(200)
    targets, rows = np.eye(2)[truth], Rows(X)
    learner = LeaveOneOutGP(rows, np.arange(200), targets, 50)
    flipped = targets.copy()
    flipped[7] = 1 - flipped[7]
    change = np.abs(learner.fit(flipped)[1] - learner.fit(targets)[1])[:, 1]
    assert change[7] < 1e-4 < 0.01 < change.max()


@pytest.mark.parametrize("seed", range(3))
def test_copied_judges_are_one_group(seed):
    y, truth = make_copied_judges(random_state=seed)
    model = CrowdGP().fit(None, y)
    assert model.copy_groups_ == [[3, 4, 5, 6, 7]]
    assert 4 <= model.effective_workers_ < 4.6
    assert (model.labels_ == truth).mean() > 0.86


def test_two_families_of_copies_with_several_classes():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=1500)
    judges = simulate_votes(
        truth, one_coin_confusions([0.7] * 3 + [0.5, 0.6], 4), None, rng
    ).label_codes.reshape(-1, 5)
    Y = judges[:, [0, 1, 2, 3, 3, 3, 4, 4]]
    Y = np.where(rng.random(Y.shape) < 0.03, rng.integers(4, size=Y.shape), Y)
    assert sorted(CrowdGP().fit(None, Annotations.from_matrix(Y)).copy_groups_) == [
        [3, 4, 5],
        [6, 7],
    ]


@pytest.mark.parametrize("accuracies", [[0.99, 0.98, 0.97, 0.6, 0.65, 0.7], [0.95] * 6])
def test_experts_who_agree_are_not_copies(accuracies):
    truth = np.random.default_rng(0).integers(2, size=3000)
    assert (
        CrowdGP()
        .fit(None, simulate_votes(truth, one_coin_confusions(accuracies, 2), None, 1))
        .copy_groups_
        == []
    )


@pytest.mark.parametrize("n_classes", [2, 5])
def test_intervals_cover_the_true_accuracy(n_classes):
    covered = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        true = rng.uniform(0.55, 0.95, 30)
        y = simulate_votes(
            rng.integers(n_classes, size=800), one_coin_confusions(true, n_classes), 4, rng
        )
        table = CrowdGP().fit(None, y).annotators_
        covered.append((table["accuracy_low"] <= true) & (true <= table["accuracy_high"]))
    assert 0.9 <= np.mean(covered) <= 0.98


def test_known_answers_expose_errors_that_everyone_shares():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=2000)
    y = simulate_votes(
        truth ^ (rng.random(2000) < 0.2), one_coin_confusions([0.9] * 7, 2), None, rng
    )
    blind, told = (
        calibration_error(CrowdGP().fit(None, y, audit=audit).probas_.to_numpy()[200:], truth[200:])
        for audit in (None, pd.Series(truth[:200]))
    )
    assert told < blind / 2


def test_a_rare_class_is_not_inflated():
    truth = (np.random.default_rng(0).random(5000) < 0.05).astype(int)
    y = simulate_votes(truth, one_coin_confusions([0.8] * 10, 2), 5, 1)
    assert (CrowdGP().fit(None, y).labels_ == truth).mean() > 0.97


def test_music(mirror):
    music = load_music()
    model = CrowdGP().fit(music.X, music.y)
    assert accuracy(model.probas_.to_numpy(), music.truth) >= 0.795
    assert auc(model.predict_proba(music.X_test), music.truth_test) > 0.945


def test_the_public_vote_sets(mirror):
    leads, losses = [], []
    for data in map(load_votes, VOTE_SETS):
        known, truth = data.truth >= 0, data.truth[data.truth >= 0]
        ours = CrowdGP().fit(None, data.y).probas_.to_numpy()[known]
        vote = vote_shares(data.y, smoothing=0.1)[known]
        leads.append(accuracy(ours, truth) - accuracy(vote, truth))
        losses.append(log_loss(ours, truth) - log_loss(vote, truth))
    assert np.mean(leads) >= 0.01
    assert min(leads) >= -0.1
    assert np.median(losses) < 0
