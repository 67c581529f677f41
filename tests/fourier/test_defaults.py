"""The defaults on data that the paper's settings get wrong. The workers are simulated."""

import numpy as np
import pytest
from conftest import make_crowd
from scipy import sparse
from sklearn.base import clone

from crowdgp import RFFGPCR, SVGPCR, VFFGPCR, Annotations
from crowdgp.baselines import GPMV, VGPCR, Rodrigues
from crowdgp.datasets import load_music
from crowdgp.fourier import models
from support.metrics import log_loss
from support.small_sets import load_small, with_votes

MODELS = [RFFGPCR(50, random_state=0), VFFGPCR(10, random_state=0), SVGPCR(40, random_state=0)]
each_model = pytest.mark.parametrize(
    "model", [*MODELS, VGPCR(), GPMV(), Rodrigues()], ids=lambda model: type(model).__name__
)


def accuracy(model, data):
    return clone(model).fit(data.X, data.y).score(data.X_test, data.truth_test)


@each_model
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_unlike_units_cost_nothing(model, container):
    X = np.random.default_rng(0).normal(size=(700, 2))
    inner = (np.hypot(*X.T) < 1.18).astype(int)

    def mean_accuracy(units, **settings):
        sets = (with_votes(container(X * units), inner, seed, share=0.3) for seed in range(3))
        return np.mean([accuracy(clone(model).set_params(**settings), data) for data in sets])

    unlike = mean_accuracy([1, 1000])
    assert unlike > mean_accuracy([1, 1]) - 0.01
    assert unlike > mean_accuracy([1, 1000], standardise=False) + 0.1


@pytest.mark.parametrize("make", [RFFGPCR, VFFGPCR])
def test_wine_needs_no_scaling(make):
    wines = [load_small("wine", seed) for seed in range(3)]
    assert np.mean([accuracy(make(random_state=0), wine) for wine in wines]) > 0.94


def test_a_common_scale_is_kept_where_the_small_columns_are_noise():
    X, y, _ = make_crowd(400)
    X = np.column_stack([X, np.random.default_rng(1).normal(0, 0.01, (400, 50))])
    auto, common, standard = (
        RFFGPCR(30, standardise=choice, random_state=0).fit(X, y)
        for choice in ("auto", False, True)
    )
    np.testing.assert_array_equal(auto.probas_, common.probas_)
    assert common.bound_history_[-1] > standard.bound_history_[-1] + 20


@each_model
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_column_that_was_constant_is_ignored(model, container):
    X, y, _ = make_crowd(100)
    same, changed = (container(np.column_stack([X, np.full(100, value)])) for value in (0.1, 50))
    model = clone(model).fit(same, y)
    np.testing.assert_allclose(model.predict_proba(changed), model.predict_proba(same), atol=1e-6)


def test_a_column_that_varies_only_outside_the_sample_is_kept(monkeypatch):
    monkeypatch.setattr("crowdgp.classifier.basis.SCALING_ROWS", 10)
    X, y, _ = make_crowd(400)
    rare, constant = np.arange(400) == 7, np.ones(400)
    model = RFFGPCR(5, standardise=False, random_state=0).fit(np.c_[X, rare, constant], y)
    assert model.frequencies_.any(axis=0).tolist() == [True] * 4 + [False]


@pytest.mark.parametrize("name", ["digits", "30 classes"])
@pytest.mark.parametrize("make", [RFFGPCR, VFFGPCR, SVGPCR])
def test_confidence_in_many_classes_matches_the_accuracy(make, name):
    data = load_small(name, 0)
    probas = make(random_state=0, progress=False).fit(data.X, data.y).predict_proba(data.X_test)
    right = probas.argmax(axis=1) == data.truth_test
    assert probas.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.03)


def test_vff_does_not_learn_breast_cancers_votes_by_heart():
    sets = [load_small("breast cancer", seed) for seed in range(3)]
    assert np.mean([accuracy(VFFGPCR(random_state=0), data) for data in sets]) >= 0.95


def test_vff_on_music(mirror):
    music = load_music()
    fits = [VFFGPCR(random_state=seed).fit(music.X, music.y) for seed in range(3)]
    probas = np.vstack([fit.predict_proba(music.X_test) for fit in fits])
    truth = np.tile(music.truth_test, 3)
    assert (probas.argmax(axis=1) == truth).mean() >= 0.67
    assert log_loss(probas, truth) <= 0.95


def test_the_prior_is_wide_only_where_the_frequencies_must_move():
    X = np.random.default_rng(0).normal(size=(1000, 30))
    ridge, plane = (np.abs(X[:, 0]) > 0.67).astype(int), (X.sum(axis=1) > 0).astype(int)
    widths = [
        VFFGPCR(20, random_state=0).fit(data.X, data.y).frequency_prior_
        for data in (with_votes(X, truth, 0, share=0.9) for truth in (plane, ridge))
    ]
    assert widths[0] == 0.5 < widths[1]


def test_on_many_items_vff_is_one_fit_without_a_prior(crowd, monkeypatch):
    monkeypatch.setattr(models, "WARM_START_ROWS", 100)
    default, plain = (
        VFFGPCR(8, random_state=0, **settings).fit(*crowd[:2]).probas_
        for settings in ({}, {"frequency_prior": None, "n_draws": 1})
    )
    np.testing.assert_array_equal(default, plain)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("votes", [[[0, 1]], [[0, 0], [1, 1]], [[0, 0], [1, 2], [2, 2]]])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_fewer_items_than_folds(model, votes):
    X = np.arange(len(votes), dtype=float)[:, None]
    model = clone(model).fit(X, Annotations.from_matrix(votes))
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    "setting", [{"standardise": "yes"}, {"n_draws": 0}, {"frequency_prior": "wide"}]
)
def test_a_bad_setting_is_named(setting, crowd):
    with pytest.raises(ValueError, match=f"{next(iter(setting))}=` must be"):
        VFFGPCR(**setting).fit(*crowd[:2])
