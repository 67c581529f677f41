from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from crowdgp import Annotations, CrowdGP, evaluation, next_questions
from crowdgp.datasets import binary_confusions


@pytest.mark.parametrize("n_classes", [2, 4])
def test_measures_match_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    probas, truth = rng.dirichlet(np.ones(n_classes), 200), rng.integers(n_classes, size=200)
    scores = probas[:, 1] if n_classes == 2 else probas
    assert evaluation.auc(probas, truth) == pytest.approx(
        metrics.roc_auc_score(truth, scores, multi_class="ovr")
    )
    assert evaluation.log_loss(probas, truth) == pytest.approx(metrics.log_loss(truth, probas))


def test_ties_and_calibration_by_hand():
    probas, truth = (
        np.array([[0.5, 0.5], [0.95, 0.05], [0.95, 0.05], [0.25, 0.75]]),
        np.array([1, 0, 1, 1]),
    )
    assert evaluation.accuracy(probas, truth) == 2.5 / 4
    assert evaluation.calibration_error(probas, truth) == pytest.approx((2 * 0.45 + 0.25) / 4)


def test_krippendorffs_alpha_by_hand():
    y = Annotations.from_matrix([[0, 0], [0, 0], [1, 1], [0, 1], [1, np.nan]])
    assert evaluation.agreement(y) == pytest.approx((0.75, 1 - (2 / 8) / (2 * 5 * 3 / (8 * 7))))


def test_cross_validation_does_not_see_the_answer_that_it_scores(crowd):
    _, y, _ = crowd
    nonsense = pd.Series(np.random.default_rng(3).integers(2, size=80))
    check = evaluation.cross_validate_on_gold(
        CrowdGP().fit(None, y, gold=nonsense), None, y, nonsense
    )
    assert check["model"] < 0.7


def test_questions_go_to_doubtful_items_and_informative_workers():
    y = Annotations.from_matrix(
        [[1, np.nan, np.nan], [np.nan, np.nan, 1], [1, 0, 1], [np.nan, 1, np.nan]]
    )
    positive = np.array([0.6, 0.7, 0.5, 0.99])
    model = SimpleNamespace(
        classes_=y.classes,
        probas_=pd.DataFrame({0: 1 - positive, 1: positive}),
        annotators_=pd.DataFrame(index=y.workers),
        confusions_=binary_confusions([0.95, 0.55, 0.1], [0.95, 0.55, 0.1]),
    )
    assert next_questions(model, y)[["task", "worker"]].to_numpy().tolist() == [
        [1, 0],
        [0, 2],
        [3, 0],
    ]
    offer = pd.DataFrame({"task": [0, 1, 3], "worker": [0, 1, 2]})
    assert next_questions(model, y, available=offer, gold={3: 1})[
        ["task", "worker"]
    ].to_numpy().tolist() == [[1, 1]]
