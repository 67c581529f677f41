"""Reviews, the accuracy of the delivered labels, and the loop to a target."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from crowdgp import (
    Annotations,
    CrowdClassifier,
    CrowdGP,
    CrowdScores,
    EachQuestion,
    Questions,
    class_shares,
    label_accuracy,
    load_model,
    next_questions,
    next_reviews,
    review_until,
    save_model,
)
from crowdgp.analysis.accuracy import errors_among
from crowdgp.analysis.audit import Audit, audit_order
from crowdgp.analysis.review import _replies
from crowdgp.datasets import (
    load_polarity,
    make_questions,
    make_scores,
    one_coin_confusions,
    simulate_votes,
)


def crowd(seed=0, n=1500, lean=0.0):
    """Five simulated workers read a noisy sign of the class, and share a lean toward class 1."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=n)
    sign = 2 * truth - 1 + rng.normal(lean, 0.6, n)
    votes = sign[:, None] + rng.normal(0, 0.8, (n, 5)) > 0
    return Annotations.from_matrix(votes.astype(int)), pd.Series(truth)


def right(model, truth):
    return (model.labels_ == truth).mean()


@pytest.mark.parametrize(
    ("n_items", "n_drawn", "errors"), [(2000, 150, 3), (400, 300, 9), (10**4, 60, 0)]
)
def test_the_bound_is_the_hypergeometric_one(n_items, n_drawn, errors):
    chances = stats.hypergeom.cdf(errors, n_items, np.arange(n_items + 1), n_drawn)
    exact = np.sum(chances > 0.05) - 1 - errors
    assert errors_among(n_items - n_drawn, errors, n_drawn, 0.95) == pytest.approx(exact, abs=1)


def test_reviews_correct_the_other_labels_and_gold_does_not():
    y, truth = crowd(lean=1.0)
    plain = CrowdGP().fit(None, y)
    checked = truth[next_reviews(plain, y, 100)["task"]]
    others = truth.drop(checked.index)
    gains = {
        kind: right_of(CrowdGP().fit(None, y, **{kind: checked}), others) - right_of(plain, others)
        for kind in ("gold", "review")
    }
    assert gains["review"] > 0.03 and abs(gains["gold"]) < 0.01


@pytest.mark.parametrize("n", [20, 100, 300])
def test_one_batch_of_like_items_does_not_turn_the_sure_labels_round(n):
    y, truth = crowd(lean=1.3)
    plain = CrowdGP().fit(None, y)
    checked = truth[next_reviews(plain, y, n)["task"]]
    assert checked.mean() < 0.1
    others = truth.drop(checked.index)
    assert (
        right_of(CrowdGP().fit(None, y, review=checked), others) > right_of(plain, others) - 0.015
    )


def right_of(model, truth):
    return (model.labels_[truth.index] == truth).mean()


def test_a_review_is_held_fixed_never_asked_again_and_saved(tmp_path):
    y, truth = crowd()
    checked = truth[next_reviews(CrowdGP().fit(None, y), y, 300)["task"]]
    save_model(CrowdGP().fit(None, y, review={**checked, 7: "unsure"}), tmp_path / "model.skops")
    model = load_model(tmp_path / "model.skops")
    assert right_of(model, checked.drop(7, errors="ignore")) == 1 and model.review_[7] == "unsure"
    queue = next_reviews(model, y)
    assert set(queue["task"]) == set(truth.index) - {*checked.index, 7}
    assert list(queue) == ["task", "label", "confidence"]
    assert queue["confidence"].is_monotonic_increasing
    assert not next_questions(model, y, 200)["task"].isin(checked.index.drop(7, "ignore")).any()


def test_two_kinds_may_not_contradict_each_other():
    with pytest.raises(ValueError, match="different answers"):
        CrowdGP().fit(None, crowd()[0], gold={3: 0}, review={3: 1})


def test_polarity_is_measured_as_delivered(mirror):
    polarity = load_polarity(n_components=2)
    y, truth = polarity.y, pd.Series(polarity.y.classes[polarity.truth], polarity.y.tasks)
    for kind in ("review", "gold"):
        estimates = []
        for seed in range(5):
            audit = truth.sample(300, random_state=seed)
            review = truth[next_reviews(CrowdGP().fit(None, y, audit=audit), y, 1500)["task"]]
            model = CrowdGP().fit(None, y, audit=audit, **{kind: review})
            estimates.append([*label_accuracy(model, y), right(model, truth)])
        accuracy, low, high, at_least, true = np.mean(estimates, axis=0)
        assert true > 0.97 and accuracy == pytest.approx(true, abs=0.01)
        assert 0.93 < low < at_least < true < high


CHOICES = {
    "the least sure": lambda table: table["task"][:400],
    "the easy ones": lambda table: table["task"][-700:],
    "one class's labels": lambda table: table["task"][table["label"] == 1],
}


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("audit_is_of_the_rest", [False, True])
def test_no_choice_of_reviews_gives_a_false_claim(choice, audit_is_of_the_rest):
    errors, false, covered = [], [], []
    for seed in range(12):
        y, truth = crowd(seed, lean=0.3)
        review = truth[CHOICES[choice](next_reviews(CrowdGP().fit(None, y), y))]
        frame = truth.drop(review.index) if audit_is_of_the_rest else truth
        model = CrowdGP().fit(None, y, audit=frame.sample(200, random_state=seed), review=review)
        found, true = label_accuracy(model, y), right(model, truth)
        errors.append(found.accuracy - true)
        false.append(found.at_least > true)
        covered.append(found.low <= true <= found.high)
    assert sum(false) <= 1 and sum(covered) >= 11
    assert -(0.02 if audit_is_of_the_rest else 0.01) < np.mean(errors) < 0.01


def test_corrections_count_toward_the_accuracy():
    y, truth = crowd()
    audit = truth.sample(400, random_state=0)
    before = CrowdGP().fit(None, y, audit=audit)
    after = CrowdGP().fit(None, y, audit=audit, gold=truth[before.labels_ != truth][::2])
    gain = label_accuracy(after, y).accuracy - label_accuracy(before, y).accuracy
    assert gain == pytest.approx(right(after, truth) - right(before, truth), abs=0.012)
    assert gain > 0.02


def test_without_an_audit_only_the_answered_items_are_claimed():
    y, truth = crowd()
    model = CrowdGP().fit(None, y, review=truth[:300])
    found = label_accuracy(model, y)
    assert (found.at_least, found.low, found.high) == pytest.approx((0.2, 0.2, 1), abs=1e-3)
    assert set(class_shares(model, y)["basis"]) == {"panel's opinion"}


def test_unsure_rows_of_an_audit_may_have_either_answer():
    y, truth = crowd(lean=0.5)
    labels, audit = CrowdGP().fit(None, y).labels_, truth.sample(300, random_state=0)
    is_hard = (labels != truth)[audit.index] & (np.arange(300) % 4 > 0)
    model = CrowdGP().fit(None, y, audit=audit.astype(object).mask(is_hard, "unsure"))
    assert model.classes_.tolist() == [0, 1]
    found = label_accuracy(model, y)
    assert found.at_least < right(model, truth) < found.high
    share = class_shares(model, y).iloc[1]
    assert share["low"] < truth.mean() < share["high"]


def test_items_with_the_same_votes_are_proved_together():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(2, size=5000))
    said = np.where(rng.random(5000) < 0.01, 1 - truth, truth)
    y = Annotations.from_matrix(said[:, None].repeat(2, axis=1))
    for seed in range(5):
        model = CrowdGP().fit(None, y, audit=truth.sample(400, random_state=seed))
        assert label_accuracy(model, y).at_least > 0.96


class Expert:
    def __init__(self, truth):
        self.truth, self.asked = truth, []

    def __call__(self, tasks):
        self.asked.extend(tasks)
        return self.truth.loc[tasks]


@pytest.mark.parametrize("target", [0.9, 0.97])
def test_the_loop_proves_its_target_and_asks_nothing_twice(target):
    y, truth = crowd(lean=0.4)
    expert = Expert(truth)
    model = review_until(CrowdGP(), None, y, expert, target)
    assert right(model, truth) >= target and label_accuracy(model, y).at_least >= target
    assert sorted(expert.asked) == sorted([*model.audit_.index, *model.review_.index])
    assert len(expert.asked) < (0.3 if target == 0.9 else 0.7) * len(y)
    assert next_reviews(model, y, target=target).empty
    assert len(next_reviews(model, y, target=0.995)) > 0


def test_the_audit_grows_with_the_job():
    sizes = []
    for n in (1000, 20_000):
        y, truth = crowd(n=n)
        sizes.append(len(review_until(CrowdGP(), None, y, Expert(truth)).audit_))
    assert sizes[1] > 3 * sizes[0] and sizes[1] < 0.15 * 20_000


@pytest.mark.parametrize("reply", [list, dict, pd.Series.to_numpy])
@pytest.mark.parametrize("n", [12, 300])
def test_the_expert_may_reply_in_any_form(reply, n):
    y, truth = crowd(n=n)
    model = review_until(CrowdGP(), None, y, lambda tasks: reply(truth[tasks]))
    given = pd.concat([part for part in (model.audit_, model.review_) if len(part)])
    assert (given == truth[given.index]).all() and label_accuracy(model, y).at_least >= 0.95


def test_an_expert_who_is_often_unsure_proves_nothing():
    y, truth = crowd()
    expert = Expert(truth.mask(truth.index % 3 == 0))
    with pytest.warns(UserWarning, match="unsure too often"):
        model = review_until(CrowdGP(), None, y, expert)
    assert label_accuracy(model, y).at_least < 0.95 and len(expert.asked) < 600


@pytest.mark.parametrize(
    "model", [make_pipeline(StandardScaler(), CrowdGP()), CrowdClassifier(LogisticRegression())]
)
def test_features_save_answers_and_unvoted_items_are_covered(model):
    y, truth = crowd(n=800)
    X = np.random.default_rng(1).normal(2 * truth.to_numpy()[:, None], 1, (800, 2))
    alone, helped = Expert(truth), Expert(truth)
    review_until(CrowdGP(), None, y, alone)
    review_until(model, X, y.select_votes(y.task_codes < 750), helped)
    assert len(helped.asked) < len(alone.asked) and max(helped.asked) >= 750


def test_every_question_reaches_the_target():
    _, y, truth = make_questions(600, n_questions=2, votes_per_item=3, random_state=0)
    model = review_until(EachQuestion(), None, y, Expert(truth), 0.97)
    assert ((model.labels_ == truth).mean() >= 0.97).all()
    assert label_accuracy(model, y).at_least >= 0.97
    assert list(next_reviews(model, y, 5)) == ["question", "task", "label", "confidence"]


def test_a_question_is_not_put_to_items_that_it_was_never_asked_of():
    y, truth = crowd(n=400)
    is_dog = truth.index < 150
    y = Questions({"kind": y, "size": y.select_votes(is_dog[y.task_codes])})
    model = review_until(
        EachQuestion(), None, y, Expert(pd.DataFrame({"kind": truth, "size": truth[is_dog]}))
    )
    assert model.labels_["size"].notna().tolist() == is_dog.tolist()
    assert next_reviews(model, y).query("question == 'size'")["task"].max() < 150
    assert next_questions(model.models_["size"], y["size"], 400)["task"].max() < 150
    assert label_accuracy(model, y).at_least >= 0.95


def test_bad_requests_are_named():
    y, truth = crowd(n=100)
    with pytest.raises(ValueError, match="between 0 and 1"):
        review_until(CrowdGP(), None, y, Expert(truth), 95)
    with pytest.raises(ValueError, match="must return the answers"):
        review_until(CrowdGP(), None, y, lambda tasks: {"other": 1})
    with pytest.raises(ValueError, match="not fitted"):
        next_reviews(CrowdGP(), y)
    scores = make_scores(50, random_state=0)[1]
    with pytest.raises(ValueError, match="For scores, "):
        label_accuracy(CrowdScores().fit(None, scores), scores)


@pytest.mark.parametrize("drawn_by", ["crowdgp", "the user"])
def test_nothing_is_claimed_for_a_batch_that_the_audit_could_not_have_drawn(drawn_by):
    (first, truth), (second, later) = crowd(), crowd(1, lean=1.3)
    audit = (
        truth[audit_order(first.tasks)[:300]]
        if drawn_by == "crowdgp"
        else truth.sample(300, random_state=0)
    )
    votes = second.to_frame() + [len(first), 5 * (drawn_by == "the user"), 0]
    y = Annotations.from_frame(pd.concat([first.to_frame(), votes]))
    truth = pd.concat([truth, later], ignore_index=True)
    model = CrowdGP().fit(None, y, audit=audit)
    found, share = label_accuracy(model, y), class_shares(model, y).iloc[1]
    assert found.at_least < 0.55 and found.low < right(model, truth) < found.high
    assert share["low"] < truth.mean() < share["high"]


def test_a_random_audit_is_complete_though_it_misses_most_workers():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(2, size=3000))
    y = simulate_votes(truth.to_numpy(), one_coin_confusions([0.9] * 2000, 2), 2, rng)
    model = CrowdGP().fit(None, y)
    for seed in range(20):
        assert not Audit.of(model, y, audit=truth.sample(100, random_state=seed)).unanswered.any()


def test_a_list_follows_the_tasks_even_if_they_are_all_the_row_numbers():
    _, truth = crowd(n=30)
    tasks = pd.Index(np.arange(30)[::-1])
    assert _replies(list(truth[tasks]), tasks, pd.Index(["label"]), False)[
        "label"
    ].tolist() == list(truth[tasks])
