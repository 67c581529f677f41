from unittest.mock import Mock

import numpy as np
import oracle
import pandas as pd
import pytest
from conftest import SENSITIVITY, SPECIFICITY, make_crowd
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

from crowdgp import RFFGPCR, VFFGPCR, Annotations
from crowdgp.baselines import VGPCR
from crowdgp.compute.inputs import Inputs
from crowdgp.compute.rows import Rows
from crowdgp.datasets import CUBES_SENSITIVITY, CUBES_SPECIFICITY, make_cubes
from crowdgp.fourier import models, warm_start
from crowdgp.fourier.ascent import START
from crowdgp.fourier.equations import fourier_features
from crowdgp.fourier.inference import HiddenLabels, Solution, fit_mean
from crowdgp.fourier.latent import FourierPosterior, LearntFrequencies, RandomFrequencies
from crowdgp.workers.models import DirichletWorkers

PAPER = {"sensitivity_prior": (1, 1), "specificity_prior": (1, 1), "standardise": False}
ONE_FIT = {"frequency_prior": None, "n_draws": 1}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make", [RFFGPCR, VFFGPCR, VGPCR])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_bound_never_falls(make, seed):
    X, y, _ = make_crowd(200, seed, votes_per_item=2 + seed % 3)
    # With tol=0 no iteration is discarded, so every one is seen here.
    model = (
        make(tol=0, max_iter=25)
        if make is VGPCR
        else make(15, tol=0, max_iter=25, random_state=seed)
    )
    bounds = model.fit(X, y).bound_history_
    assert len(bounds) == 25
    assert np.diff(bounds).min() > -1e-6 * abs(bounds[-1])
    assert bounds[-1] > bounds[0] + 5


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "kind", [RandomFrequencies, LearntFrequencies, lambda *parts: LearntFrequencies(*parts, 3.0)]
)
def test_eqs_16_to_18_and_the_gradient_match_the_oracle(kind, container, seed):
    rng = np.random.default_rng(seed)
    X, z, xi = rng.normal(1, 2, (2100, 3)), rng.random(2100), rng.uniform(0.2, 4, 2100)
    rows = Rows(container(X))
    latent = kind(Inputs.of(X), rng.normal(size=(4, 3)))
    start = START if kind is RandomFrequencies else np.append(START[0], latent.draws)
    theta = rng.normal(start, 0.2)
    sites = rows.place(np.column_stack([z - 0.5, oracle.lam(xi)]))
    posterior = latent.condition(rows, theta, sites)
    gradient, moments = latent.differentiate(rows, theta, sites, posterior)

    def phi(at):
        return oracle.features(
            (X - latent.inputs.centre) / latent.inputs.scale, latent.frequencies(at)
        )

    def value(at):
        return oracle.objective(phi(at), z, xi, np.exp(at[0])) / 2 + latent.log_prior(at)

    mu, sigma = oracle.update_weights(phi(theta), z, xi, np.exp(theta[0]))
    mean, variance = rows.collect(moments).T
    assert posterior.value == pytest.approx(value(theta), abs=2e-3)
    np.testing.assert_allclose(posterior.mean[:, 0], mu, atol=1e-3)
    np.testing.assert_allclose(
        np.sqrt(mean**2 + variance), oracle.update_xi(phi(theta), mu, sigma), atol=1e-4
    )
    for direction in rng.normal(size=(2, len(theta))):
        slope = (value(theta + 1e-5 * direction) - value(theta - 1e-5 * direction)) / 2e-5
        assert gradient @ direction == pytest.approx(slope, rel=2e-3, abs=2e-3)


@pytest.mark.parametrize("warm", [False, True])
def test_a_whole_fit_ends_where_algorithm_1_does(warm, monkeypatch):
    if warm:
        monkeypatch.setattr(models, "WARM_START_ROWS", 100)
        monkeypatch.setattr(warm_start, "PILOT_ROWS", 80)
    X, y, _ = make_crowd(160, votes_per_item=4)
    Y = y.to_frame().pivot(index="task", columns="worker", values="label").to_numpy(float)
    model = RFFGPCR(12, tol=1e-9, max_iter=2000, random_state=0, **PAPER).fit(X, y)
    expected = oracle.fit_rff(X, Y, model.frequencies_ * model.length_scale_, iterations=150)
    assert model.bound_history_[-1] == pytest.approx(expected["bound"], abs=0.01)
    assert model.length_scale_ == pytest.approx(expected["omega"], rel=0.02)
    assert model.variance_ == pytest.approx(expected["gamma"], rel=0.05)
    np.testing.assert_allclose(model.probas_[1], expected["z"], atol=5e-3)
    np.testing.assert_allclose(
        model.predict_proba(X + 0.3)[:, 1], expected["predict"](X + 0.3), atol=5e-3
    )
    np.testing.assert_allclose(
        model.predict_latent(X + 0.3), expected["latent"](X + 0.3), atol=0.06
    )
    for name in ("sensitivity", "specificity"):
        found = model.annotators_[[name, f"{name}_low", f"{name}_high"]].T
        np.testing.assert_allclose(
            found, [expected[name].mean(), *expected[name].interval(0.95)], atol=1e-3
        )


def test_eq_17_keeps_its_accuracy_at_a_long_length_scale():
    X, _, truth = make_cubes(30_000, 0)
    latent = RandomFrequencies(Inputs.of(X), np.random.default_rng(0).normal(size=(150, 15)))
    theta, rows, xi = np.array([np.log(1e4), 1.5]), Rows(X), np.ones(len(X))
    sites = rows.place(np.column_stack([truth - 0.5, oracle.lam(xi)]))
    phi = oracle.features(
        (X - latent.inputs.centre) / latent.inputs.scale, latent.frequencies(theta)
    )
    inside = np.eye(300) + 2e4 * oracle.lam(1.0) * phi.T @ phi
    linear = phi.T @ (truth - 0.5)
    expected = (1e4 * linear @ np.linalg.solve(inside, linear) - np.linalg.slogdet(inside)[1]) / 2
    assert latent.condition(rows, theta, sites).value == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("seed", range(2))
def test_probes_end_within_the_tolerance_of_the_exact_optimum(seed):
    X, y, _ = make_cubes(50_000, seed)
    quick, exact = (RFFGPCR(80, tol=tol, random_state=seed) for tol in (1e-4, 1e-7))
    inputs, draws, items = Inputs.of(X), np.zeros((80, 15)), Mock(whole=Mock(n_voted=len(X)))
    assert [model._latent(inputs, draws, items).n_probes for model in (quick, exact)] == [32, None]
    gap = exact.fit(X, y).bound_history_[-1] - quick.fit(X, y).bound_history_[-1]
    assert -0.1 < gap < 1e-4 * len(X)


def test_mean_steps_survive_a_bad_guess_at_the_covariance():
    X, y, _ = make_crowd(1000)
    rows, workers = Rows(X), DirichletWorkers(np.ones((2, 2)))
    latent = RandomFrequencies(Inputs.of(X), np.random.default_rng(0).normal(size=(5, 3)))
    theta, reached = START, []
    for scale in (0.2, 1e4):
        labels = HiddenLabels(rows, y, workers)
        guess = FourierPosterior(
            latent.inputs, latent.draws, 10.0, np.zeros((10, 1)), scale * np.eye(10), 0
        )
        fitted = fit_mean(latent, labels, 1e-6, Solution(theta, guess, [], [], labels.counts, 0, 0))
        sites, share = labels.update(fitted.moments)
        reached.append(share + latent.condition(rows, theta, sites).value)
    sites, share = HiddenLabels(rows, y, workers).update(rows.place(np.zeros((1000, 2))), rounds=2)
    unmoved = share + latent.condition(rows, theta, sites).value
    assert reached[0] > unmoved + 20
    assert reached[1] == pytest.approx(unmoved)


def test_fourier_features_converge_to_the_se_kernel():
    rng = np.random.default_rng(0)
    X, errors = rng.normal(size=(30, 4)), []
    for width in (20, 500, 20000):
        phi = fourier_features(Inputs.of(X, 1.7)(X).project(rng.normal(size=(width, 4))))
        errors.append(np.abs(phi @ phi.T / width - rbf_kernel(X, gamma=0.5 / 1.7**2)).max())
    assert errors[0] > 2 * errors[1] > 4 * errors[2]
    assert errors[2] < 0.02


@pytest.mark.parametrize("make", [RFFGPCR, VFFGPCR])
def test_defaults_recover_the_annotators_in_any_units(make):
    X, y, truth = make_crowd(3000)
    model = make(30, random_state=0).fit(1e6 + 1e3 * X, y)
    np.testing.assert_allclose(model.annotators_["sensitivity"], SENSITIVITY, atol=0.035)
    np.testing.assert_allclose(model.annotators_["specificity"], SPECIFICITY, atol=0.035)
    assert roc_auc_score(truth, model.predict_proba(1e6 + 1e3 * X)[:, 1]) > 0.95


@pytest.mark.parametrize(("model", "least"), [(RFFGPCR(200), 0.71), (VFFGPCR(110), 0.76)])
def test_cubes_through_the_warm_starts(model, least):
    (X, y, _), (X_test, _, truth) = make_cubes(60_000, 0), make_cubes(20_000, 1)
    model.set_params(random_state=0, progress=False).fit(X, y)
    assert roc_auc_score(truth, model.predict_proba(X_test)[:, 1]) > least
    rates = model.annotators_[["sensitivity", "specificity"]].T
    np.testing.assert_allclose(rates, [CUBES_SENSITIVITY, CUBES_SPECIFICITY], atol=0.013)


@pytest.mark.parametrize(
    "model", [RFFGPCR(30, length_scale=2, random_state=0), VGPCR(length_scale=2)], ids=str
)
def test_items_without_votes_change_nothing_and_get_the_predictive(model):
    X, y, _ = make_crowd(400)
    alone = clone(model).fit(X[:80], y[:80])
    model.fit(X, y.select_votes(y.task_codes < 80))
    assert model.bound_history_[-1] == pytest.approx(alone.bound_history_[-1], abs=0.05)
    np.testing.assert_allclose(model.probas_[80:], alone.predict_proba(X[80:]), atol=0.03)


@pytest.mark.parametrize("make", [RFFGPCR, VFFGPCR])
def test_a_large_pool_without_votes_does_not_end_the_fit_early(make):
    X, y, _ = make_crowd(40_000)
    alone = make(10, length_scale=2, random_state=0).fit(X[:300], y[:300])
    pooled = clone(alone).fit(X, y.select_votes(y.task_codes < 300))
    assert pooled.bound_history_[-1] == pytest.approx(alone.bound_history_[-1], abs=0.5)


def test_a_workers_prior_lasts(crowd):
    X, y, _ = crowd
    table = RFFGPCR(20, sensitivity_prior={2: (3000, 7000)}, random_state=0).fit(X, y).annotators_
    assert table.loc[2, "sensitivity"] == pytest.approx(0.31, abs=0.01)
    assert table.loc[0, "sensitivity"] > 0.8
    with pytest.raises(ValueError, match="'nobody', not among the workers"):
        RFFGPCR(specificity_prior={"nobody": (1, 2)}).fit(X, y)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("n", "n_features", "share"), [(500, 2, 0.5), (500, 20, 0.2), (2000, 10, 0.5)]
)
def test_one_vote_from_each_worker_is_enough(n, n_features, share, seed):
    rng = np.random.default_rng(seed)
    truth = (rng.random(n + 1000) < share).astype(int)
    X = rng.normal(size=(len(truth), n_features)) + 4 * truth[:, None] / np.sqrt(n_features)
    votes = truth[:n] ^ (rng.random(n) > 0.75)
    y = Annotations.from_frame(pd.DataFrame({"task": range(n), "worker": range(n), "label": votes}))
    wanted = LogisticRegression().fit(X[:n], votes).score(X[n:], truth[n:]) - 0.05
    exact = [VGPCR()] if n == 500 else []
    for model in [RFFGPCR(random_state=seed), VFFGPCR(random_state=seed), *exact]:
        assert model.fit(X[:n], y).score(X[n:], truth[n:]) > wanted


@pytest.mark.parametrize("make", [RFFGPCR, VFFGPCR])
def test_workers_that_a_mapping_leaves_out_get_the_default_prior(make, crowd):
    usual = make(5, random_state=0)
    named = clone(usual).set_params(sensitivity_prior={0: usual.sensitivity_prior})
    np.testing.assert_array_equal(usual.fit(*crowd[:2]).probas_, named.fit(*crowd[:2]).probas_)


def test_without_pursuit_vff_starts_from_its_draws(crowd, monkeypatch):
    def bounds(**settings):
        return list(
            VFFGPCR(8, random_state=0, **ONE_FIT, **settings).fit(*crowd[:2]).bound_history_[:5]
        )

    small = bounds()
    monkeypatch.setattr(models, "WARM_START_ROWS", 100)
    assert bounds(pursuit=False) == pytest.approx(small, abs=0.01)
    assert bounds() != pytest.approx(small, abs=0.01)


def test_a_frequency_prior_curbs_overfitting():
    (X, y, _), (X_test, _, truth) = make_cubes(4000, 0), make_cubes(10_000, 1)
    free, held = (
        roc_auc_score(
            truth,
            VFFGPCR(90, frequency_prior=prior, n_draws=1, random_state=0)
            .fit(X, y)
            .predict_proba(X_test)[:, 1],
        )
        for prior in (None, 0.1)
    )
    assert held > free + 0.02


def test_stopping_early_warns(crowd):
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        assert not RFFGPCR(10, max_iter=2).fit(*crowd[:2]).converged_


def test_a_plateau_does_not_end_vff(monkeypatch):
    X, y, _ = make_cubes(30_000, 0, n_features=8)
    X_test, _, truth = make_cubes(10_000, 1, n_features=8)
    patient = VFFGPCR(50, random_state=1, progress=False, **ONE_FIT).fit(X, y)
    monkeypatch.setattr(models, "PLATEAU_ITERATIONS", 0)
    hasty = clone(patient).fit(X, y)
    aucs = [roc_auc_score(truth, model.predict_proba(X_test)[:, 1]) for model in (hasty, patient)]
    assert patient.converged_
    assert aucs[1] > aucs[0] + 0.05
