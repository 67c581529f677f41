import numpy as np
import pytest
from scipy import sparse

from crowdgp import CrowdGP
from crowdgp.classifier import regression
from crowdgp.datasets import one_coin_confusions, simulate_votes


def fitted(X, truth):
    y = simulate_votes(truth, one_coin_confusions([0.9] * 3, 2), random_state=0)
    return CrowdGP(n_inducing=100, progress=False).fit(X, y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("width", "n_used"), [(4, 3), (80, 79), (1100, 300), (3000, 20)])
def test_a_feature_that_never_varied_in_training_is_ignored(width, n_used, form):
    X = np.zeros((700, width))
    truth = np.arange(700) % 2
    X[:, -n_used:] = np.random.default_rng(0).normal(size=(700, n_used)) + 2 * truth[:, None]
    model, new = fitted(form(X[:500]), truth[:500]), X[500:].copy()
    new[:, 0] = 200
    np.testing.assert_array_equal(
        model.predict_proba(form(new)), model.predict_proba(form(X[500:]))
    )
    assert (model.predict(form(new)) == truth[500:]).mean() > 0.8


def test_a_feature_too_rare_for_the_sample_is_kept(monkeypatch):
    monkeypatch.setattr(regression, "SAMPLE_ROWS", 100)
    X = np.random.default_rng(0).normal(size=(4000, 3))
    X[:, 1:] = 0
    X[0, 1] = 1
    model = fitted(X, (X[:, 0] > 0).astype(int))
    assert model.predictor_.scorer.basis.view.columns.tolist() == [0, 1]
