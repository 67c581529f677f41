from dataclasses import replace

import numpy as np
import oracle
import pandas as pd
import pytest
from scipy import sparse, special
from sklearn.multiclass import OneVsRestClassifier

from crowdgp import RFFGPCR, VFFGPCR, Annotations, CrowdGP, load_model, save_model
from crowdgp.baselines import VGPCR
from crowdgp.compute.inputs import Inputs
from crowdgp.compute.rows import Rows
from crowdgp.datasets import load_music, one_coin_confusions, simulate_votes
from crowdgp.fourier import models, warm_start
from crowdgp.fourier.ascent import START
from crowdgp.fourier.inference import HiddenLabels
from crowdgp.fourier.latent import LearntFrequencies, RandomFrequencies
from crowdgp.fourier.links import Softmax
from crowdgp.workers.models import DirichletWorkers
from support.parts import binary_tasks

ACCURACIES = [0.85, 0.7, 0.6, 0.75]


def make_sectors(n, n_classes=4, seed=0, votes_per_item=3):
    """Noisy sectors of a plane, and five simulated workers, of whom the last shifts each label."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    angles = 2 * np.pi * np.arange(n_classes) / n_classes
    scores = 5 * X @ [np.cos(angles), np.sin(angles)]
    truth = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    confusions = one_coin_confusions([*ACCURACIES, 0.8], n_classes)
    confusions[-1] = np.roll(confusions[-1], 1, axis=1)
    return X, simulate_votes(truth, confusions, votes_per_item, rng), truth, confusions


def one_hot(y):
    return y.matrix.toarray().reshape(len(y), len(y.workers), len(y.classes))


@pytest.mark.parametrize("n_classes", [3, 7])
@pytest.mark.parametrize("make", [RFFGPCR, VFFGPCR])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_bound_never_falls(make, n_classes):
    X, y, *_ = make_sectors(200, n_classes)
    model = make(10, length_scale=0.5, tol=0, max_iter=25, random_state=0)  # far too short
    bounds = model.fit(X, y).bound_history_
    assert len(bounds) == 25
    assert np.diff(bounds).min() > -0.005  # float32 rounding, at the optimum
    assert bounds[-1] > bounds[0] + 5


@pytest.mark.parametrize("n_classes", [3, 10])
def test_the_link_bounds_the_expected_log_softmax_and_predicts_its_mean(n_classes):
    rng = np.random.default_rng(0)
    link = Softmax(n_classes)
    probas = rng.dirichlet(np.ones(n_classes), 40)
    mean = rng.normal(0, 1.5, (40, n_classes))
    variance = rng.uniform(0.5, 2, (40, 1))
    f = mean + np.sqrt(variance) * rng.normal(size=(5000, *mean.shape))
    expected = (probas * special.log_softmax(f, axis=2).mean(axis=0)).sum(axis=1)

    def bound(touching):
        sites, constant = link.sites(probas, np.hstack([touching, variance]))
        charged = mean**2 + link.variance_weight * variance
        return (sites[:, :-1] * mean - sites[:, -1:] * charged).sum(axis=1) + constant

    assert (bound(mean + rng.normal(size=mean.shape)) < bound(mean)).all()
    assert (bound(mean) < expected + 0.02).all()  # the error of the sampling
    assert (expected - bound(mean)).mean() < 0.25
    predicted = special.softmax(link.logits(np.hstack([mean, variance])), axis=1)
    error = predicted - special.softmax(f, axis=2).mean(axis=0)
    assert np.abs(error).max() < 0.05


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", [RandomFrequencies, LearntFrequencies])
def test_the_gradient_is_that_of_the_value(kind, container):
    X, y, *_ = make_sectors(2100)
    rng = np.random.default_rng(0)
    rows = Rows(container(X))
    labels = HiddenLabels(rows, y, DirichletWorkers(np.ones((4, 4))))
    sites, _ = labels.update(rows.place(rng.random((len(X), 5))))
    weight = labels.link.variance_weight
    latent = kind(Inputs.of(X), rng.normal(size=(4, 2)), variance_weight=weight)
    theta = START if kind is RandomFrequencies else np.append(START[0], latent.draws)
    gradient, _ = latent.differentiate(rows, theta, sites, latent.condition(rows, theta, sites))
    for direction in 0.003 * rng.normal(size=(3, len(theta))):
        after, before = (latent.condition(rows, theta + d, sites) for d in (direction, -direction))
        assert gradient @ direction == pytest.approx((after.value - before.value) / 2, abs=5e-4)


@pytest.mark.parametrize("warm", [False, True])
def test_a_whole_fit_ends_at_the_oracles_optimum(warm, monkeypatch):
    if warm:
        monkeypatch.setattr(models, "WARM_START_ROWS", 100)
        monkeypatch.setattr(warm_start, "PILOT_ROWS", 80)
    X, y, *_ = make_sectors(160)
    model = RFFGPCR(8, sensitivity_prior=(1, 1), tol=1e-8, random_state=0).fit(X, y)

    def solve(stretch=1.0, scale=1.0):
        phi = oracle.features(X, model.frequencies_ / stretch)
        return oracle.fit_softmax(one_hot(y), phi, scale * model.variance_, iterations=40)

    expected = solve()
    assert model.bound_history_[-1] == pytest.approx(expected["bound"], abs=0.01)
    np.testing.assert_allclose(model.probas_, expected["q"], atol=5e-3)
    np.testing.assert_allclose(model.confusions_, expected["confusions"], atol=1e-3)
    for change in (0.8, 1.25):
        assert max(solve(stretch=change)["bound"], solve(scale=change)["bound"]) < expected["bound"]

    phi = oracle.features(X + 0.3, model.frequencies_)
    mean, variance = model.predict_latent(X + 0.3)
    np.testing.assert_allclose(mean, phi @ expected["mu"], atol=0.03)
    spread = np.diag(phi @ expected["sigma"] @ phi.T)
    np.testing.assert_allclose(variance, np.tile(spread[:, None], 4), rtol=1e-2)


@pytest.mark.parametrize("n", [3000, 33_000])
@pytest.mark.parametrize("make", [RFFGPCR, VFFGPCR])
def test_each_workers_confusions_are_recovered(make, n):
    X, y, _, confusions = make_sectors(n)
    X_test, _, truth, _ = make_sectors(2000, seed=1)
    model = make(12, random_state=0, progress=False).fit(X, y)
    np.testing.assert_allclose(model.confusions_, confusions, atol=4 / np.sqrt(n))
    best = np.mean((X_test @ [[1, 0, -1, 0], [0, 1, 0, -1]]).argmax(axis=1) == truth)
    assert model.score(X_test, truth) > best - 0.015


def test_items_without_votes_get_the_predictive():
    X, y, *_ = make_sectors(400)
    alone = RFFGPCR(20, length_scale=2, random_state=0).fit(X[:100], y[:100])
    pooled = RFFGPCR(20, length_scale=2, random_state=0).fit(X, y.select_votes(y.task_codes < 100))
    assert pooled.bound_history_[-1] == pytest.approx(alone.bound_history_[-1], abs=0.05)
    np.testing.assert_allclose(pooled.probas_[100:], alone.predict_proba(X[100:]), atol=0.03)


def test_a_class_that_nobody_voted_for_is_never_predicted():
    X, y, *_ = make_sectors(300)
    model = RFFGPCR(20, random_state=0).fit(X, replace(y, classes=np.arange(5)))
    assert model.predict_proba(X)[:, 4].max() < 0.1
    assert model.class_prior_[4] < 0.01


def test_dask_gives_the_same_fit(monkeypatch):
    array = pytest.importorskip("dask.array")
    monkeypatch.setattr(models, "COPY_ENTRIES", 0)
    X, y, *_ = make_sectors(2500)
    local = RFFGPCR(8, random_state=0).fit(X, y)
    chunked = array.from_array(X, chunks=(1000, 2))
    spread = RFFGPCR(8, random_state=0).fit(chunked, y)
    np.testing.assert_array_equal(spread.probas_, local.probas_)
    np.testing.assert_array_equal(spread.predict_latent(chunked), local.predict_latent(X))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("make", [RFFGPCR, VFFGPCR])
def test_frames_and_saved_models_give_the_same_latent_function(make, n_classes, tmp_path):
    X, y, *_ = make_sectors(150, n_classes)
    table = pd.DataFrame(X, columns=["a", "b"])
    expected = make(6, random_state=0).fit(X, y)
    save_model(make(6, random_state=0).fit(table, y), tmp_path / "model.skops")
    loaded = load_model(tmp_path / "model.skops")
    mean, variance = loaded.predict_latent(table[::-1])
    assert mean.shape == variance.shape == {2: (150,), 4: (150, 4)}[n_classes]
    np.testing.assert_allclose([mean, variance], expected.predict_latent(X[::-1]), atol=1e-4)
    np.testing.assert_allclose(loaded.predict_proba(table), expected.predict_proba(X), atol=1e-4)
    np.testing.assert_allclose(loaded.confusions_, expected.confusions_, atol=1e-4)
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict_latent(table[["b", "a"]])


def test_one_against_the_rest_works_on_plain_labels():
    X, _, truth, _ = make_sectors(200)
    assert OneVsRestClassifier(RFFGPCR(10, random_state=0)).fit(X, truth).score(X, truth) > 0.75


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("make", [RFFGPCR, VFFGPCR, VGPCR, CrowdGP])
def test_one_against_the_rest_refuses_votes(make, n_classes):
    X, y, *_ = make_sectors(50, n_classes)
    with pytest.raises(ValueError, match="Unknown label type"):
        OneVsRestClassifier(make()).fit(X, y)


def test_what_needs_two_classes_says_so():
    y = Annotations.from_matrix([["a", "b"], ["c", "a"]])
    with pytest.raises(ValueError, match="3 classes: 'a', 'b', 'c'"):
        VGPCR().fit(np.eye(2), y)
    with pytest.raises(ValueError, match="`specificity_prior=` is for two classes"):
        RFFGPCR(specificity_prior=(9, 1)).fit(np.eye(2), y)
    with pytest.raises(ValueError, match="Every vote is for one class"):
        RFFGPCR().fit(np.eye(2), Annotations.from_matrix([["a"], ["a"]]))


def test_ten_genres_of_music_do_as_well_as_one_against_all(mirror):
    music = load_music()
    model = RFFGPCR(random_state=0).fit(music.X, music.y)
    parts = [RFFGPCR(random_state=0).fit(task.X, task.y) for task in binary_tasks(music)]
    labels = np.argmax([part.probas_[1] for part in parts], axis=0)
    predicted = np.argmax([part.predict_proba(music.X_test)[:, 1] for part in parts], axis=0)
    assert (model.labels_ == model.classes_[music.truth]).mean() >= (labels == music.truth).mean()
    accuracy = model.score(music.X_test, model.classes_[music.truth_test])
    assert accuracy >= (predicted == music.truth_test).mean()
