from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crowdgp import Annotations, CrowdGP, next_questions
from crowdgp.baselines import DawidSkene
from crowdgp.datasets import binary_confusions, one_coin_confusions, simulate_votes

VOTES = Annotations.from_matrix([[1, None, None], [None, None, 1], [1, 0, 1], [None, 1, None]])
POSITIVE = np.array([0.6, 0.7, 0.5, 0.99])
FIT = DawidSkene().fit(None, VOTES)
FIT.probas_ = pd.DataFrame({0: 1 - POSITIVE, 1: POSITIVE})
FIT.annotators_ = pd.DataFrame({"accuracy": [0.95, 0.55, 0.9], "flag": ""})
FIT.confusions_ = binary_confusions([0.95, 0.55, 0.9], [0.95, 0.55, 0.9])


def pairs(questions):
    return questions[["task", "worker"]].to_numpy().tolist()


def crowd_of(accuracies, votes_per_item, n=1000):
    truth = np.random.default_rng(1).integers(2, size=n)
    return simulate_votes(truth, one_coin_confusions(accuracies, 2), votes_per_item, 0), truth


def test_questions_go_to_doubtful_items_and_informative_workers():
    questions = next_questions(FIT, VOTES)
    assert pairs(questions) == [[1, 0], [0, 2], [2, None], [3, 0]]
    assert questions.loc[2, "ask"] == "a new worker"
    # A coin toss, and an average worker who is right 80% of the time.
    assert questions.loc[2, ["information", "gain"]].tolist() == pytest.approx([0.278, 0.3], 1e-3)


def test_only_what_is_on_offer_is_asked_and_a_new_worker_starts_at_the_prior():
    offer = pd.DataFrame({"task": [0, 1, 2, 3], "worker": [0, 1, "new", 2]})
    questions = next_questions(FIT, VOTES, available=offer, gold={3: 1})
    assert pairs(questions) == [[2, "new"], [1, 1]]
    assert questions.loc[0, "gain"] == pytest.approx(0.3)


def test_votes_by_a_worker_whom_the_model_has_not_seen():
    more = pd.DataFrame({"task": [0], "worker": [3], "label": [1]})
    y = Annotations.from_frame(pd.concat([VOTES.to_frame(), more]))
    question = next_questions(FIT, y).set_index("task").loc[2]
    assert question[["worker", "gain"]].tolist() == pytest.approx([3, 0.3])


def test_an_unknown_task_is_named():
    with pytest.raises(ValueError, match="not seen the task 9"):
        next_questions(FIT, VOTES.reindex([0, 1, 2, 3, 9]))
    with pytest.raises(ValueError, match="names the task 9"):
        next_questions(FIT, VOTES, available=pd.DataFrame({"task": [9], "worker": [0]}))


@pytest.mark.parametrize("estimator", [CrowdGP, DawidSkene])
def test_the_load_is_spread_and_flagged_workers_get_none(estimator):
    y, _ = crowd_of([0.02, 0.99, *[0.75] * 38], 4)
    model = estimator().fit(None, y)
    questions = next_questions(model, y, 300)
    assert questions["task"].nunique() == questions["worker"].count() == 300
    assert questions["worker"].value_counts().max() <= 60
    assert 0 not in set(questions["worker"])
    assert questions.merge(y.to_frame(), on=["task", "worker"]).empty
    assert next_questions(model, y, 300, 10)["worker"].value_counts().max() == 10
    assert next_questions(model, y, 300, 300)["worker"].value_counts().max() > 100


def test_the_forecast_gain_is_near_the_real_one():
    full, truth = crowd_of([0.8] * 8, None, 3000)
    y = full.select_votes((full.worker_codes - full.task_codes) % 8 < 2)
    model = CrowdGP().fit(None, y)
    questions = next_questions(model, y, 800)
    bought = full.to_frame().merge(questions[["task", "worker"]])
    after = CrowdGP().fit(None, Annotations.from_frame(pd.concat([y.to_frame(), bought])))
    real = (after.labels_ == truth).sum() - (model.labels_ == truth).sum()
    assert questions["gain"].sum() == pytest.approx(real, rel=0.3)


def test_the_forecast_holds_over_batches_on_items_that_are_hard_for_everyone():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=2000)
    right = rng.random((2000, 10)) < rng.beta(3.2, 0.8, (2000, 1))
    votes = Annotations.from_matrix(np.where(right, truth[:, None], 1 - truth[:, None])).to_frame()
    bought, forecast, n_right = votes[(votes["worker"] - votes["task"]) % 10 < 2], [], []
    for _ in range(6):
        y = Annotations.from_frame(bought)
        model = CrowdGP().fit(None, y)
        questions = next_questions(model, y, 500)
        forecast.append(questions["gain"].sum())
        n_right.append((model.labels_ == truth).sum())
        bought = pd.concat([bought, votes.merge(questions[["task", "worker"]].dropna())])
    assert sum(forecast[:-1]) == pytest.approx(n_right[-1] - n_right[0], rel=0.3)


@pytest.mark.filterwarnings("ignore:No item was labelled by two")
def test_workers_whom_nothing_tells_apart_share_the_first_batch():
    y, _ = crowd_of([*[0.55] * 5, *[0.9] * 15], 1)
    load = next_questions(CrowdGP().fit(None, y), y, 400)["worker"].value_counts()
    assert len(load) == 20 and load.max() <= 40


def test_an_expert_is_next_when_every_judge_has_seen_every_item():
    y, _ = crowd_of([0.8] * 3, None, 200)
    questions = next_questions(DawidSkene().fit(None, y), y, 20)
    assert set(questions["ask"]) == {"an expert"}
    assert questions["worker"].isna().all()
    np.testing.assert_allclose(questions["gain"], 1 - questions["confidence"])


def test_no_made_up_worker_is_asked():
    y = replace(crowd_of([0.8] * 5, 3, 200)[0], anonymous=True)
    questions = next_questions(CrowdGP().fit(None, y), y, 20)
    assert questions["ask"].tolist() == ["a new worker"] * 20
    assert questions["worker"].isna().all()
