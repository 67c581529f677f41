from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crowdgp import Annotations, CrowdGP, CrowdScores, EachQuestion, Questions
from crowdgp.baselines import MajorityVote
from crowdgp.datasets import (
    binary_confusions,
    load_framing,
    make_questions,
    make_scores,
    one_coin_confusions,
    simulate_votes,
)


def micro_f1(labels, truth):
    true = truth.stack().dropna() == "yes"
    said = labels.stack()[true.index] == "yes"
    return 2 * (said & true).sum() / (said.sum() + true.sum())


def flagged(model):
    return model.annotators_.query("flag != ''").index.tolist()


@pytest.fixture(scope="module")
def job():
    return make_questions(random_state=0)


def test_each_question_has_its_own_classes_order_and_answers():
    truth = np.arange(90) % 3
    topic, stars = (
        simulate_votes(truth, one_coin_confusions([0.7] * 4, 3), 3, seed).to_frame()
        for seed in (0, 1)
    )
    scale = ["poor", "fair", "good"]
    stars["label"] = np.array(scale)[stars["label"]]
    table = pd.concat([topic.assign(question="topic"), stars.assign(question="stars")])
    y = Questions.from_frame(table, order={"stars": scale})
    audit = pd.Series(truth[:20])
    model = EachQuestion(CrowdGP()).fit(
        None, y, gold={"stars": {5: "poor"}}, audit={"topic": audit}
    )
    alone = CrowdGP().fit(None, Annotations.from_frame(topic), audit=audit)
    np.testing.assert_allclose(model.models_["topic"].probas_, alone.probas_)
    assert model.labels_["topic"].tolist() == alone.labels_.tolist()
    assert model.labels_.loc[5, "stars"] == "poor"
    assert [fitted.results().ordered for fitted in model.models_.values()] == [True, False]
    assert model.annotators_["n_labels"].sum() == len(table)


def test_features_predict_every_question(job):
    X, y, truth = job
    first = Questions({name: votes[:250] for name, votes in y.items()})
    predicted = EachQuestion().fit(X[:250], first).predict(X[250:])
    assert (predicted == truth[250:]).mean().min() > 0.75


def test_a_flag_draws_on_all_of_a_workers_answers():
    _, y, _ = make_questions(60, 20, votes_per_item=5, random_state=0)
    model = EachQuestion().fit(None, y)
    assert flagged(model) == [0, 1]
    assert np.mean([flagged(fitted) == [0, 1] for fitted in model.models_.values()]) < 0.1
    assert model.annotators_["accuracy"].nsmallest(2).index.sort_values().tolist() == [0, 1]


@pytest.mark.parametrize("estimator", [CrowdScores(), CrowdGP()])
def test_scales_flag_random_workers_and_spare_a_lenient_one(estimator):
    parts = [make_scores(80, 20, random_state=seed)[1].to_frame() for seed in range(6)]
    table = pd.concat(parts, keys=range(6), names=["question"]).reset_index("question")
    table["label"] = (table["label"] / 15 + 2 * (table["worker"] == 2)).round()
    y = Questions.from_frame(table, order=np.unique(table["label"]))
    model = EachQuestion(estimator).fit(None, y)
    assert flagged(model) == [0, 1]
    assert model.labels_.shape == (80, 6)


def test_renaming_the_classes_changes_no_label():
    table = make_questions(random_state=0)[1].to_frame()
    renamed = table.assign(label=table["label"].map({"no": "fail", "yes": "pass"}))
    for tags in (False, True):
        given, other = (
            EachQuestion().fit(None, Questions.from_frame(one, tags=tags)).labels_
            for one in (table, renamed)
        )
        assert (given == "yes").equals(other == "pass")


def test_tags_that_workers_often_miss_are_recovered():
    rng = np.random.default_rng(0)
    truth = (rng.random(600) < 0.3).astype(int)
    # Half of the true tags are hard to spot, so the workers' misses go together.
    kind = truth * rng.integers(1, 3, 600)
    ticks = rng.random((600, 7)) < np.array([0.02, 0.3, 0.7])[kind, None]
    votes = Annotations.from_matrix(ticks.astype(int))
    ours = EachQuestion().fit(None, Questions({"tag": replace(votes, is_tag=True)})).labels_["tag"]
    assert (ours == truth).mean() > (MajorityVote().fit(None, votes).labels_ == truth).mean() + 0.05
    assert (ours == truth).mean() >= (CrowdGP().fit(None, votes).labels_ == truth).mean()


def test_allowing_for_missed_tags_costs_little_where_errors_are_even():
    truth = (np.arange(100) % 4 == 0).astype(int)
    workers = binary_confusions([0.8] * 3, [0.8] * 3)
    y = Questions({seed: simulate_votes(truth, workers, None, seed) for seed in range(20)})
    ours = EachQuestion().fit(None, y).labels_.eq(truth, axis=0).mean(axis=None)
    alone = np.mean([CrowdGP().fit(None, votes).labels_ == truth for votes in y.values()])
    assert ours > alone - 0.01


def test_errors_and_warnings_name_their_question(job):
    y = job[1]
    with pytest.raises(ValueError, match=r"Question 'tag2': .*'nowhere'"):
        EachQuestion().fit(None, y, gold={"tag2": {"nowhere": "yes"}})
    with pytest.raises(ValueError, match="'tag9', not among the questions"):
        EachQuestion().fit(None, y, audit={"tag9": {0: "yes"}})
    with pytest.raises(ValueError, match="needs Questions, not Annotations"):
        EachQuestion().fit(None, y["tag1"])
    with pytest.warns(UserWarning, match="Question 'never': Every vote"):
        EachQuestion().fit(None, Questions({"never": Annotations.from_matrix([["no", "no"]])}))


def test_framing_is_tagged_no_worse_than_by_the_vote(mirror):
    _, y, truth = load_framing()
    assert (len(y.tasks), len(y)) == (116, 22)
    ours, vote = (EachQuestion(model).fit(None, y).labels_ for model in (None, MajorityVote()))
    assert micro_f1(ours, truth) >= micro_f1(vote, truth)
