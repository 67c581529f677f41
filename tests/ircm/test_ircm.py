from itertools import islice
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from crowdgp import IRCM, Annotations
from crowdgp.datasets import one_coin_confusions, simulate_votes
from crowdgp.ircm.consensus import bipartite_graph, iterate, maximise_consensus, objective
from crowdgp.ircm.estimator import reweighted_consensus, sample_columns
from crowdgp.ircm.filling import fill_labels
from support.labelers import make_tasks, simulate_answers


def blobs(accuracies, n=600, n_classes=3, votes_per_item=None):
    X, truth = make_blobs(n, centers=5 * np.eye(n_classes), random_state=0)
    return (
        X,
        simulate_votes(truth, one_coin_confusions(accuracies, n_classes), votes_per_item, 0),
        truth,
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_iteration_descends_to_the_closed_form(seed):
    rng, n_classes = np.random.default_rng(seed), 2 + seed
    labels = rng.integers(-1, n_classes, (40, 4))
    labels[:, 0] = np.arange(40) % n_classes
    graph = bipartite_graph(labels, n_classes)
    steps = list(islice(iterate(graph, n_classes), 400))
    assert np.diff([objective(graph, *step) for step in steps[:50]]).max() < 1e-12

    A = graph.toarray()
    b, anchors = A.sum(axis=0), np.tile(np.eye(n_classes), (4, 1))
    P = np.diag(1 / np.maximum(b, 1)) @ A.T @ np.diag(1 / A.sum(axis=1)) @ A
    Q = np.linalg.inv(np.eye(len(b)) - np.diag(b / (b + 2)) @ P) @ np.diag(2 / (b + 2)) @ anchors
    items, groups, _ = maximise_consensus(labels, n_classes)
    np.testing.assert_allclose(steps[-1][1], Q, atol=1e-9)
    np.testing.assert_allclose(groups, Q, atol=1e-9)
    np.testing.assert_allclose(items, steps[-1][0], atol=1e-9)


def test_sampled_columns_follow_the_weights_entry_by_entry():
    filled = np.tile(np.array([2, 0, 1], dtype=np.int8), (2000, 1))
    sampled = sample_columns(filled, np.array([0.9, 0.6, 0.5]), 60, np.random.default_rng(0))
    for column in (sampled[:, 0], sampled.ravel()):
        np.testing.assert_allclose(
            np.bincount(column) / len(column), [0.3, 0.25, 0.45], atol=1.5 / len(column) ** 0.5
        )


def test_the_first_iteration_is_fcm():
    topic, (task, *_) = make_tasks("generated")
    y = task.votes(simulate_answers(topic, np.random.default_rng(0)))
    model = IRCM(random_state=0).fit(task.X, y)
    filled = fill_labels(task.X, y, LinearSVC(dual=False)).labels
    np.testing.assert_array_equal(
        model.history_[0]["labels"], maximise_consensus(filled, 2)[0].argmax(axis=1)
    )
    assert 1 < len(model.history_) <= 15
    assert (model.labels_ == model.history_[-1]["labels"]).all()
    np.testing.assert_array_equal(filled[y.task_codes, y.worker_codes], y.label_codes)
    assert filled.dtype == np.int8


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
    model = IRCM(random_state=0).fit(X, Annotations.from_matrix(Y))
    assert model.annotators_["pooled"].sum() == 200
    assert (model.labels_ == truth).mean() > 0.97


def test_an_empty_group_does_not_hand_every_item_to_one_class():
    truth = np.arange(600) % 2
    filled = np.column_stack([truth, truth, truth ^ (np.arange(600) % 7 == 0), np.ones(600, int)])
    filled[::10, 0] ^= 1
    assert maximise_consensus(filled, 2)[0].argmax(axis=1).all()
    history = reweighted_consensus(filled, 2, np.random.default_rng(0)).history
    assert min((step.labels == truth).mean() for step in history) > 0.9


def test_a_rare_class_stays_rare_unless_balance_is_asked_for():
    rng = np.random.default_rng(0)
    truth = (rng.random(600) < 0.1).astype(int)
    filled = truth[:, None] ^ (rng.random((600, 5)) > 0.85)
    default, balanced = (
        (reweighted_consensus(filled, 2, rng, **options).history[-1].labels == truth).mean()
        for options in ({}, {"balance": True})
    )
    assert default > 0.95 > balanced


def test_a_matrix_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(MemoryError, match="600 items x 3 labelers"):
        IRCM().fit(*blobs([0.9] * 3)[:2])
