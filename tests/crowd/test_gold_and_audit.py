"""Known answers: gold, chosen in any way, and an audit of a random sample."""

import numpy as np
import pandas as pd
import pytest
from conftest import make_crowd

from crowdgp import Annotations, CrowdGP
from crowdgp.datasets import VOTE_SETS, load_votes, one_coin_confusions, simulate_votes
from support.crowds import CROWDS, answers

SEEDS = range(5)
seeded = pytest.mark.parametrize("seed", SEEDS)


def crowd(seed, n, accuracies, positive=0.5):
    rng = np.random.default_rng(seed)
    truth = rng.binomial(1, positive, n)
    return Annotations.from_matrix(answers(truth, accuracies, rng)), pd.Series(truth)


def n_right(model, truth):
    return (model.labels_ == truth).sum()


@seeded
@pytest.mark.parametrize("pick", ["corrections", "doubtful", "one class"])
def test_gold_is_held_fixed_and_does_no_harm(pick, seed):
    y, truth = crowd(seed, 500, [0.85] * 3)
    before = CrowdGP().fit(None, y)
    rows = {
        "corrections": np.flatnonzero(before.labels_ != truth)[:10],
        "doubtful": np.argsort(before.probas_.max(axis=1).to_numpy())[:30],
        "one class": np.flatnonzero(truth == 1)[:30],
    }[pick]
    after = CrowdGP().fit(None, y, gold=truth[rows])
    np.testing.assert_array_equal(after.probas_.loc[rows], np.eye(2)[truth[rows]])
    pd.testing.assert_series_equal(after.labels_.drop(rows), before.labels_.drop(rows))
    assert "measure nothing" in " ".join(after.notes_)
    assert after.audit_.empty


@pytest.mark.parametrize(("name", "n"), [("bluebird", 10), ("zencrowd", 30), ("dog", 30)])
def test_corrections_on_real_crowds_add_to_the_right_labels(name, n, mirror):
    data = load_votes(name)
    truth = pd.Series(data.y.classes[data.truth], data.y.tasks)
    before = CrowdGP().fit(None, data.y)
    wrong = truth[before.labels_ != truth]
    after = [CrowdGP().fit(None, data.y, gold=wrong.sample(n, random_state=at)) for at in SEEDS]
    assert np.mean([n_right(model, truth) for model in after]) >= n_right(before, truth) + 0.9 * n


def test_gold_counts_for_the_workers():
    y, truth = crowd(0, 400, [0.95, 0.6])
    alone = y.select_votes(y.worker_codes == y.task_codes % 2)
    with pytest.warns(UserWarning, match="cannot be identified"):
        table = CrowdGP().fit(None, alone, gold=truth[:200]).annotators_
    np.testing.assert_allclose(table["accuracy"], table["known_accuracy"], atol=0.02)
    assert table["n_known"].tolist() == [100, 100]


def test_three_answers_of_one_class_by_chance_cost_little():
    gold_losses, audit_losses = [], []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        truth = pd.Series(rng.integers(2, size=2000))
        y = simulate_votes(
            truth.to_numpy(), one_coin_confusions(rng.uniform(0.65, 0.9, 30), 2), 3, rng
        )
        three = truth[truth == 1][:3]
        before = n_right(CrowdGP().fit(None, y), truth)
        gold_losses.append(before - n_right(CrowdGP().fit(None, y, gold=three), truth))
        audit_losses.append(before - n_right(CrowdGP().fit(None, y, audit=three), truth))
    assert np.mean(gold_losses) <= 1
    assert np.mean(audit_losses) / 2000 <= 0.01


@seeded
def test_corrections_leave_an_audit_as_it_was(seed):
    y, truth = crowd(seed, 2000, [0.85, 0.8, 0.75], 0.3)
    alone = CrowdGP().fit(None, y, audit=truth[:100])
    corrections = truth[alone.labels_ != truth][:60]
    both = CrowdGP().fit(None, y, gold=corrections, audit=truth[:100])
    assert both.audit_.index.tolist() == list(range(100))
    assert both.gold_.index.tolist() == corrections.index.tolist()
    held_out = both.held_out_probas_.loc[range(100)]
    assert (held_out.idxmax(axis=1) == alone.held_out_probas_.idxmax(axis=1)).mean() >= 0.97
    assert (held_out - alone.held_out_probas_).abs().to_numpy().mean() < 0.02
    assert n_right(both, truth) >= n_right(alone, truth) + 50


def test_an_item_in_both_is_audited_unless_its_answers_differ():
    y, truth = crowd(0, 50, [0.8] * 3)
    model = CrowdGP().fit(None, y, gold=truth[:5], audit=truth[3:9])
    assert (len(model.gold_), len(model.audit_)) == (3, 6)
    with pytest.raises(ValueError, match="Task 3, 4 has different answers"):
        CrowdGP().fit(None, y, gold=1 - truth[:5], audit=truth[3:9])


def test_a_held_out_probability_owes_nothing_to_its_own_answer():
    y, truth = crowd(0, 300, [0.8] * 3)
    as_given, reversed_ = (
        CrowdGP().fit(None, y, audit={7: answer}).held_out_probas_ for answer in (0, 1)
    )
    pd.testing.assert_frame_equal(as_given, reversed_)
    np.testing.assert_allclose(as_given.loc[7], CrowdGP().fit(None, y).probas_.loc[7])


@seeded
@pytest.mark.parametrize("accuracies", [[0.15] * 3, [0.9, 0.85, 0.2, 0.2, 0.25]])
def test_an_audit_of_thirty_turns_an_adversarial_crowd_round(accuracies, seed):
    y, truth = crowd(seed, 500, accuracies)
    model = CrowdGP().fit(None, y, audit=truth[:30])
    assert n_right(model, truth) > 0.85 * 500
    assert model.annotators_["flag"].iloc[-3:].tolist() == ["adversary"] * 3


@seeded
def test_an_audit_outweighs_any_number_of_votes(seed):
    rng = np.random.default_rng(seed)
    truth = rng.binomial(1, 0.6, 5000)
    # Every judge fails most of the good items, and only the first sees which are which.
    seen = truth & (rng.random(5000) < 0.4)
    Y = np.column_stack([answers(truth, [0.95], rng), answers(seen, [0.9] * 6, rng)])
    model = CrowdGP().fit(None, Annotations.from_matrix(Y), audit=pd.Series(truth[:100]))
    assert (model.labels_ == truth).mean() > 0.9 > 0.7 > ((Y.mean(axis=1) > 0.5) == truth).mean()
    assert model.class_prior_[1] == pytest.approx(0.6, abs=0.07)
    right = truth[:, None] == Y
    np.testing.assert_allclose(model.annotators_["accuracy"], right.mean(axis=0), atol=0.08)
    np.testing.assert_allclose(model.annotators_["known_accuracy"], right[:100].mean(axis=0))


@seeded
def test_an_audit_finds_the_experts_beside_workers_who_err_together(seed):
    crowd = CROWDS["experts beside shared errors"](np.random.default_rng(seed))
    model = CrowdGP().fit(None, crowd.y, audit=pd.Series(crowd.truth[:100]))
    assert (model.labels_ == crowd.truth).mean() >= 0.98
    assert (model.annotators_["flag"] == "").all()


@pytest.mark.parametrize("kind", ["gold", "audit"])
def test_answers_teach_the_classifier(kind):
    X, _, truth = make_crowd(600)
    guesses = simulate_votes(truth[:300], one_coin_confusions([0.5] * 3, 2), None, 0)
    model = CrowdGP().fit(X[:300], guesses, **{kind: pd.Series(truth[:200])})
    assert (model.predict(X[300:]) == truth[300:]).mean() > 0.8


def test_intervals_cover_real_workers_with_an_audit_of_a_hundred(mirror):
    coverages = []
    for data in map(load_votes, VOTE_SETS):
        y, judged = data.y, np.flatnonzero(data.truth >= 0)
        scored = y.select_votes(data.truth[y.task_codes] >= 0)
        busy = scored.labels_per_worker() >= 100
        if len(judged) >= 400 and busy.any():
            rows = np.random.default_rng(0).permutation(judged)[:100]
            audit = pd.Series(y.classes[data.truth[rows]], y.tasks[rows])
            table = CrowdGP().fit(None, y, audit=audit).annotators_[busy]
            right = scored.weights * (scored.label_codes == data.truth[scored.task_codes])
            true = np.bincount(scored.worker_codes, right, len(busy))[busy]
            true /= scored.labels_per_worker()[busy]
            coverages.append(
                np.mean((table["accuracy_low"] <= true) & (true <= table["accuracy_high"]))
            )
    assert np.mean(coverages) >= 0.9
