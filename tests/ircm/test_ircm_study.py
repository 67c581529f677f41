from dataclasses import replace

import numpy as np
from sklearn.datasets import make_blobs

from crowdgp.analysis.evaluation import accuracy
from crowdgp.datasets import one_coin_confusions, simulate_votes
from support.ircm_study import (
    consensus_methods,
    fill,
    least_share_kept,
    partly_filled,
    perfected,
    weighted_vote,
)

X, TRUTH = make_blobs(200, centers=2, random_state=0)
VOTES = simulate_votes(TRUTH, one_coin_confusions([0.9, 0.8, 0.7, 0.6], 2), 1, 0)


def test_weights_break_a_tie():
    filled = np.array([[0, 1]])
    np.testing.assert_allclose(weighted_vote(filled, 2), [[0.5, 0.5]])
    np.testing.assert_allclose(weighted_vote(filled, 2, np.array([1, 3])), [[0.25, 0.75]])


def test_two_labelers_who_always_differ_score_a_half_whichever_class_is_true():
    labels = np.column_stack([TRUTH, 1 - TRUTH])
    filled = replace(fill(X, VOTES), labels=labels, support=np.ones(labels.shape))
    for method, _, _, best in consensus_methods(VOTES, filled, 0):
        if method in ("MV", "fCM"):
            assert accuracy(best * 1.0, 0 * TRUTH) == accuracy(best * 1.0, 0 * TRUTH + 1) == 0.5


def test_partial_filling_keeps_the_given_labels_and_adds_its_share():
    votes = partly_filled(VOTES, fill(X, VOTES), 0.5, np.random.default_rng(0))
    assert (votes.matrix.toarray() >= VOTES.matrix.toarray()).all()
    assert abs(votes.n_votes - (200 + 600 / 2)) < 40


def test_perfect_labelers_label_the_same_items_rightly():
    votes = perfected(VOTES, TRUTH)
    np.testing.assert_array_equal(votes.counts(), np.eye(2)[TRUTH])
    assert sorted(votes.labels_per_worker()) == sorted(VOTES.labels_per_worker())


def test_the_share_kept_is_the_worst_off_classs():
    scores = np.array([[1, 0], [1, 0], [1, 0], [0.5, 0.5]])
    assert least_share_kept(scores, np.array([0.5, 0.5])) == 0.25
