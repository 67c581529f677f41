import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from crowdgp.analysis.evaluation import accuracy
from crowdgp.compute.intervals import wilson_interval
from support.metrics import auc, calibration_error, log_loss


@pytest.mark.parametrize("n_classes", [2, 4])
def test_measures_match_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    probas, truth = rng.dirichlet(np.ones(n_classes), 200), rng.integers(n_classes, size=200)
    scores = probas[:, 1] if n_classes == 2 else probas
    assert auc(probas, truth) == pytest.approx(
        metrics.roc_auc_score(truth, scores, multi_class="ovr")
    )
    assert log_loss(probas, truth) == pytest.approx(metrics.log_loss(truth, probas))


def test_log_loss_refuses_an_unknown_truth():
    with pytest.raises(ValueError, match="-1"):
        log_loss(np.array([[0.1, 0.9]]), np.array([-1]))


def test_ties_and_calibration_by_hand():
    probas = np.array([[0.5, 0.5], [0.95, 0.05], [0.95, 0.05], [0.25, 0.75]])
    truth = np.array([1, 0, 1, 1])
    assert accuracy(probas, truth) == 2.5 / 4
    assert calibration_error(probas, truth) == pytest.approx((2 * 0.45 + 0.25) / 4)


@pytest.mark.parametrize("right", [0, 3, 20])
def test_wilsons_interval_matches_scipy(right):
    expected = stats.binomtest(right, 20).proportion_ci(method="wilson")
    assert wilson_interval(right / 20, 20) == pytest.approx(expected, abs=1e-6)
