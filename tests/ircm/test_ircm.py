from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from crowdgp import IRCM, Annotations
from crowdgp.datasets import load_music, one_coin_confusions, simulate_votes
from crowdgp.ircm.consensus import ConsensusPath, average_groups
from crowdgp.ircm.filling import fill_labels
from crowdgp.ircm.reweighting import (
    ConsensusSettings,
    best_labelling,
    majority_shares,
    reweighted_consensus,
    sample_columns,
)
from crowdgp.workers.confusions import vote_shares
from support.labelers import make_tasks, simulate_answers
from support.metrics import log_loss


def limit_labels(filled):
    equal = np.ones(filled.shape)
    return average_groups(
        filled, equal, ConsensusPath(filled, equal, 2, 2.0, "uniform").groups(np.inf)
    ).argmax(axis=1)


def blobs(accuracies, n=600, n_classes=3, votes_per_item=None):
    X, truth = make_blobs(n, centers=5 * np.eye(n_classes), random_state=0)
    return (
        X,
        simulate_votes(truth, one_coin_confusions(accuracies, n_classes), votes_per_item, 0),
        truth,
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("start", ["uniform", "votes"])
@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_the_path_is_the_papers_iteration_and_ends_at_its_closed_form(n_classes, start, weighted):
    filled = np.random.default_rng(n_classes).integers(n_classes, size=(40, 4))
    filled[:, 0] = filled[:, 0].clip(1)  # an empty group
    weights = 4 * np.random.default_rng(0).dirichlet([1] * 4, 40) if weighted else np.ones((40, 4))
    A = (np.eye(n_classes)[filled] * weights[..., None]).reshape(40, -1)
    anchors = np.tile(np.eye(n_classes), (4, 1))
    b = A.sum(axis=0)
    path = ConsensusPath(filled, weights, n_classes, 2.0, start)

    U = A @ anchors / 4 if start == "votes" else np.full((40, n_classes), 1 / n_classes)
    for step in range(1, 30):
        Q = (A.T @ U + 2 * anchors) / (b + 2)[:, None]
        U = A @ Q / 4
        np.testing.assert_allclose(path.groups(step), Q, atol=1e-12)
        np.testing.assert_allclose(average_groups(filled, weights, Q), U, atol=1e-12)

    P = np.diag(1 / np.maximum(b, 1e-9)) @ A.T @ A / 4
    Q = np.linalg.inv(np.eye(len(b)) - np.diag(b / (b + 2)) @ P) @ np.diag(2 / (b + 2)) @ anchors
    np.testing.assert_allclose(path.groups(np.inf), Q, atol=1e-12)


def test_sampled_columns_follow_the_weights_entry_by_entry():
    filled = np.tile(np.array([2, 0, 1], dtype=np.int8), (2000, 1))
    weights = np.tile([1.5, 1, 0.5], (2000, 1))
    sampled = sample_columns(filled, weights, np.array([0.6, 0.6, 1]), 60, np.random.default_rng(0))
    for column in (sampled[:, 0], sampled.ravel()):
        np.testing.assert_allclose(
            np.bincount(column) / len(column), [0.3, 0.25, 0.45], atol=1.5 / len(column) ** 0.5
        )


def test_the_first_iteration_is_fcm():
    topic, (task, *_) = make_tasks("generated")
    y = task.votes(simulate_answers(topic, np.random.default_rng(0)))
    model = IRCM(filled_weight=None, n_steps="limit", random_state=0).fit(task.X, y)
    filled = fill_labels(task.X, y, LinearSVC(dual=False)).labels
    np.testing.assert_array_equal(model.history_[0]["labels"], limit_labels(filled))
    assert 1 < len(model.history_) <= 15
    assert (model.labels_ == model.history_[-1]["labels"]).all()
    np.testing.assert_array_equal(filled[y.task_codes, y.worker_codes], y.label_codes)
    assert filled.dtype == np.int8


def test_an_items_guesses_share_one_vote_and_a_pool_counts_by_its_margin():
    Y = np.full((60, 7), -1)
    Y[:40, :4] = np.arange(40)[:, None] % 2
    Y[40:52, 4:] = np.arange(12)[:, None] % 2  # three labelers too sparse for a column each
    Y[40, 0], Y[41, 4] = 0, 0
    y = Annotations.from_matrix(Y, missing=-1)
    filled = fill_labels(np.arange(60.0)[:, None], y, GaussianNB())
    votes = np.array([[1, 1 / 3, 1 / 3, 1 / 3, 3], [1 / 4] * 4 + [1], [1 / 5] * 5])
    expected = votes / votes.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(filled.weights(1)[[40, 41, 59]], expected, rtol=1e-6)
    assert (filled.weights(None) == 1).all()


def test_guesses_from_weak_features_drown_the_votes_only_under_the_papers_rule():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=600)
    X = rng.normal(size=(600, 1)) + truth[:, None]
    y = simulate_votes(truth, one_coin_confusions([0.85] * 40, 2), 5, random_state=0)
    vote = (y.counts().argmax(axis=1) == truth).mean()
    assert (IRCM(random_state=0).fit(X, y).labels_ == truth).mean() > vote - 0.01
    assert (IRCM(filled_weight=None, random_state=0).fit(X, y).labels_ == truth).mean() < vote - 0.1


def test_planted_competences_are_recovered_in_order():
    X, y, truth = blobs([0.7, 0.95, 0.5, 0.85, 0.6], 1500, votes_per_item=4)
    model = IRCM(GaussianNB(), random_state=0).fit(X, y)
    assert model.annotators_["competence"].argsort().tolist() == [2, 4, 0, 3, 1]
    assert (model.labels_ == truth).mean() > 0.9
    assert (model.predict(X + 0.1) == truth).mean() > 0.95


def test_sparse_and_one_class_labelers_do_not_swamp_the_rest():
    X, y, truth = blobs([0.9] * 4, n_classes=2, votes_per_item=1)
    Y = np.full((600, 204), np.nan)
    Y[y.task_codes, y.worker_codes] = y.label_codes
    Y[:100, 4] = 1
    for worker in range(5, 204):
        Y[[worker, 2 * worker], worker] = 1
    y = Annotations.from_matrix(Y)
    vote = (y.counts().argmax(axis=1) == truth).mean()
    assert (IRCM(random_state=0).fit(X, y).labels_ == truth).mean() > vote + 0.1
    model = IRCM(filled_weight=None, random_state=0).fit(X, y)
    assert model.annotators_["pooled"].sum() == 200
    assert (model.labels_ == truth).mean() > 0.97


@pytest.mark.parametrize("n_steps", [1, 10, 100, "limit", "auto"])
def test_an_empty_group_does_not_hand_every_item_to_one_class(n_steps):
    truth = np.arange(600) % 2
    filled = np.column_stack([truth, truth, truth ^ (np.arange(600) % 7 == 0), np.ones(600, int)])
    filled[::10, 0] ^= 1
    assert limit_labels(filled).all()
    settings = ConsensusSettings(n_steps=n_steps)
    history = reweighted_consensus(filled, 2, np.random.default_rng(0), settings).history
    assert min((step.labels == truth).mean() for step in history) > 0.9


def accuracies(filled, truth, *settings):
    rng = np.random.default_rng(0)
    fits = (reweighted_consensus(filled, 2, rng, ConsensusSettings(**one)) for one in settings)
    return [(fit.history[-1].labels == truth).mean() for fit in fits]


@pytest.mark.parametrize("n", [600, 25_000])
def test_a_rare_class_stays_rare_by_default_but_not_after_a_few_steps_or_with_balance(n):
    rng = np.random.default_rng(0)
    truth = (rng.random(n) < 0.1).astype(int)
    filled = truth[:, None] ^ (rng.random((n, 5)) > 0.85)
    settings = {"n_steps": "auto"}, {"n_steps": 10}, {"n_steps": "limit", "balance": True}
    default, early, balanced = accuracies(filled, truth, *({"max_iter": 2} | s for s in settings))
    assert default > 0.95 and max(early, balanced) < 0.9


def test_a_shared_lean_collapses_the_limit_but_not_the_default():
    rng = np.random.default_rng(0)
    truth = np.arange(1000) % 2
    filled = (rng.random((1000, 20)) < np.where(truth, 0.35, 0.03)[:, None]).astype(int)
    default, limit = accuracies(filled, truth, {}, {"n_steps": "limit"})
    assert default > 0.9 and limit < 0.6


def test_the_likeliest_labelling_is_passed_over_if_it_starves_a_class():
    truth = (np.arange(100) < 10).astype(int)
    filled, wider = np.tile(truth[:, None], 3), (np.arange(100) < 30).astype(int)
    labellings = np.array([0 * truth, truth, wider])
    assert best_labelling(filled, labellings, np.array([0.85, 0.15])) == 1
    assert best_labelling(filled, labellings, np.array([0.5, 0.5])) == 2
    assert best_labelling(filled, labellings[:2], np.array([0.5, 0.5])) == 1


def test_majority_shares_split_ties_and_skip_unvoted_items():
    y = Annotations.from_matrix(np.array([[0, 1], [1, 1], [-1, -1]]), missing=-1)
    np.testing.assert_allclose(majority_shares(y), [0.25, 0.75])


@pytest.mark.parametrize(
    "options",
    [
        {"n_steps": 0},
        {"n_steps": 2.5},
        {"n_steps": None},
        {"start": "random"},
        {"filled_weight": 0},
    ],
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}=` must be"):
        IRCM(**options).fit(*blobs([0.9] * 3)[:2])


def test_a_matrix_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: Mock(available=1000))
    with pytest.raises(MemoryError, match="600 items x 3 labelers"):
        IRCM().fit(*blobs([0.9] * 3)[:2])


def test_ordered_classes_keep_their_labels_and_anonymous_votes_grade_nobody():
    X, y, _ = blobs([0.9] * 3)
    plain = IRCM(random_state=0).fit(X, y)
    model = IRCM(random_state=0).fit(X, replace(y, ordered=True, anonymous=True))
    np.testing.assert_array_equal(model.labels_, plain.labels_)
    np.testing.assert_array_equal(model.predict(X), plain.predict(X))
    assert model.annotators_.empty


@pytest.mark.parametrize("filled_weight", [1, None])
def test_probabilities_keep_the_consensus_and_beat_the_votes_shares(filled_weight):
    X, y, truth = blobs([0.85, 0.7, 0.6, 0.75], votes_per_item=2)
    model = IRCM(filled_weight=filled_weight, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.labels_, model.history_[-1]["labels"])
    np.testing.assert_array_equal(model.probas_.idxmax(axis=1), model.labels_)
    probas = model.probas_.to_numpy()
    assert log_loss(probas, truth) < log_loss(vote_shares(y, 0.1), truth) / 2
    assert log_loss(model.predict_proba(X), truth) < 0.2  # the scores give about log 3
    assert not model.results().probas_only_rank


def test_on_music_the_probabilities_beat_the_votes_shares(mirror):
    music = load_music()
    probas = IRCM(random_state=0).fit(music.X, music.y).probas_.to_numpy()
    assert log_loss(probas, music.truth) < log_loss(vote_shares(music.y, 0.1), music.truth)


@pytest.mark.parametrize(("n_items", "accuracy"), [(50, 0.7), (50, 1), (2000, 0.6)])
def test_the_path_of_many_columns_is_the_papers_iteration(n_items, accuracy):
    """Their groups outnumber the Krylov space, which perfect labelers exhaust at once."""
    rng, shape = np.random.default_rng(0), (n_items, 60)
    truth = rng.integers(4, size=(n_items, 1))
    filled = np.where(rng.random(shape) < accuracy, truth, rng.integers(4, size=shape))
    A, anchors = np.eye(4)[filled].reshape(n_items, -1), np.tile(np.eye(4), (60, 1))
    path, Q = ConsensusPath(filled, np.ones(shape), 4, 2.0, "uniform"), np.full((240, 4), 0.25)
    shared, sizes = A.T @ A / 60, A.sum(axis=0) + 2
    for _ in range(100):
        Q = (shared @ Q + 2 * anchors) / sizes[:, None]
    np.testing.assert_allclose(path.groups(100), Q, atol=1e-10)
    limit = np.linalg.solve(np.diag(sizes) - shared, 2 * anchors)
    np.testing.assert_allclose(path.groups(np.inf), limit, atol=1e-10)
