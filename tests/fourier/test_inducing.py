import numpy as np
import pytest
from conftest import make_crowd
from scipy import sparse
from test_many_classes import make_sectors

from crowdgp import RFFGPCR, SVGPCR, load_model, save_model
from crowdgp.baselines import VGPCR
from crowdgp.datasets import load_music
from crowdgp.fourier import models, warm_start


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_with_every_item_as_a_point_it_is_vgpcr(container):
    X, y, _ = make_crowd(150)
    X = container(X * [1, 100, 0.01])
    new = container(make_crowd(50, seed=1)[0] * [3, 300, 0.03])  # many are far from every item
    thorough = {"tol": 1e-8, "max_iter": 2000}
    inducing, exact = SVGPCR(None, **thorough).fit(X, y), VGPCR(**thorough).fit(X, y)
    assert inducing.bound_history_[-1] == pytest.approx(exact.bound_history_[-1], abs=0.01)
    assert inducing.length_scale_ == pytest.approx(exact.length_scale_, rel=0.01)
    np.testing.assert_allclose(inducing.probas_, exact.probas_, atol=5e-3)
    assert inducing.variance_ == pytest.approx(exact.variance_, rel=0.02)  # along a flat ridge
    latents = inducing.predict_latent(new), exact.predict_latent(new)
    np.testing.assert_allclose(*latents, rtol=0.02, atol=0.01)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_bound_never_falls(n_classes):
    X, y, *_ = make_sectors(200, n_classes)
    model = SVGPCR(20, length_scale=0.5, tol=0, max_iter=15, random_state=0)
    bounds = model.fit(X, y).bound_history_
    assert len(bounds) == 15
    assert np.diff(bounds).min() > -0.005  # rounding, at the optimum
    assert bounds[-1] > bounds[0] + 5


def test_many_classes_end_at_one_optimum_from_any_start(monkeypatch):
    X, y, *_ = make_sectors(600)
    settings = {"tol": 1e-7, "random_state": 0}
    short, long = (SVGPCR(30, length_scale=scale, **settings).fit(X, y) for scale in (0.7, 8))
    monkeypatch.setattr(models, "WARM_START_ROWS", 100)
    monkeypatch.setattr(warm_start, "PILOT_ROWS", 200)
    for other in (long, SVGPCR(30, **settings).fit(X, y)):
        assert other.bound_history_[-1] == pytest.approx(short.bound_history_[-1], abs=0.05)


def test_a_large_offset_changes_nothing(crowd):
    X, y, _ = crowd
    near, far = (SVGPCR(None, tol=1e-8).fit(X[:100] + offset, y[:100]) for offset in (0, 1e9))
    np.testing.assert_allclose(far.predict_proba(X + 1e9), near.predict_proba(X), atol=5e-3)


def test_dask_and_a_saved_model_give_the_same_probabilities(tmp_path, monkeypatch):
    array = pytest.importorskip("dask.array")
    monkeypatch.setattr(models, "COPY_ENTRIES", 0)
    X, y, *_ = make_sectors(500)
    save_model(SVGPCR(10, random_state=0).fit(array.from_array(X, (200, 2)), y), tmp_path / "model")
    expected = SVGPCR(10, random_state=0).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(load_model(tmp_path / "model").predict_proba(X), expected)


def test_on_music_it_is_as_accurate_as_rff_with_as_many_features(mirror):
    music = load_music()
    inducing, fourier = (
        model.fit(music.X, music.y).score(music.X_test, music.y.classes[music.truth_test])
        for model in (SVGPCR(400, random_state=0), RFFGPCR(200, random_state=0))
    )
    assert inducing >= fourier
