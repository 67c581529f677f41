from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import SENSITIVITY, SPECIFICITY, make_crowd
from scipy import integrate, special, stats
from sklearn.exceptions import ConvergenceWarning

from crowdgp import RFFGPCR, SVGPCR, VFFGPCR, Annotations
from crowdgp.baselines import (
    EBCC,
    GPMV,
    MACE,
    VGPCR,
    DawidSkene,
    MajorityVote,
    Raykar,
    Rodrigues,
    Yan,
)
from crowdgp.baselines.exact import ExactKernel, tilted_moments
from crowdgp.compute.rows import Rows
from crowdgp.datasets import simulate_votes
from crowdgp.workers.confusions import dirichlet_kl, expected_log


def test_rff_approaches_vgpcr():
    X, y, _ = make_crowd(200)
    exact = VGPCR().fit(X, y).predict_proba(X + 0.2)
    gaps = [
        np.mean(
            [
                np.abs(RFFGPCR(width, random_state=seed).fit(X, y).predict_proba(X + 0.2) - exact)
                for seed in range(2)
            ]
        )
        for width in (3, 30, 500)
    ]
    assert gaps[0] > gaps[1] > gaps[2]
    assert gaps[2] < 0.01


def test_vgpcr_with_perfect_annotators_is_gpmv():
    X, _, truth = make_crowd(200)
    y = Annotations.from_matrix(np.tile(truth[:, None], 3))
    crowd, majority = (make(tol=1e-7).fit(X, y).predict_proba(X + 0.2) for make in (VGPCR, GPMV))
    np.testing.assert_allclose(crowd, majority, atol=5e-3)


def test_the_exact_gps_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    latent = ExactKernel(X, make_crowd(300)[1], False, None)
    rows, theta = Rows(X), np.array([1.0, -0.4])
    sites = rows.place(np.column_stack([np.tanh(X.prod(axis=1)) / 2, rng.uniform(0.05, 0.12, 300)]))
    gradient, _ = latent.differentiate(rows, theta, sites, latent.condition(rows, theta, sites))
    values = [
        [latent.condition(rows, theta + sign * step, sites).value for sign in (-1, 1)]
        for step in 1e-5 * np.eye(2)
    ]
    np.testing.assert_allclose(gradient, np.diff(values).ravel() / 2e-5, rtol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_eps_site_moments_match_quadrature(seed):
    rng = np.random.default_rng(seed)
    mean, variance, likelihood = rng.normal(0, 2), rng.uniform(0.1, 5), rng.uniform(0.001, 1, 2)
    f = mean + np.sqrt(variance) * np.linspace(-10, 10, 4001)
    parts = stats.norm.pdf(f, mean, np.sqrt(variance)) * likelihood[:, None] * special.ndtr([-f, f])
    total, first, second = (
        integrate.simpson(f**power * parts.sum(axis=0), x=f) for power in range(3)
    )
    probas, new_mean, new_variance = tilted_moments(
        np.array([mean]), np.array([variance]), np.log([likelihood])
    )
    expected = [
        integrate.simpson(parts[1], x=f) / total,
        first / total,
        second / total - (first / total) ** 2,
    ]
    np.testing.assert_allclose([probas[0, 1], *new_mean, *new_variance], expected, atol=1e-8)


def test_ep_says_when_it_has_not_converged(crowd):
    with pytest.warns(ConvergenceWarning):
        assert not Rodrigues(max_iter=2).fit(*crowd[:2]).converged_


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "model",
    [Raykar(), Raykar(penalty="l1"), Yan(), DawidSkene(), MACE(), EBCC(random_state=0)],
    ids=str,
)
def test_em_never_lowers_its_objective(model, seed):
    X, y, _ = make_crowd(300, seed, votes_per_item=2)
    history = model.fit(X, y).objective_history_
    assert np.diff(history).min() > -1e-8
    assert history[-1] > history[0] + 1


@pytest.mark.parametrize("make", [VGPCR, Rodrigues, Raykar, DawidSkene])
def test_planted_rates_are_recovered(make):
    X, y, _ = make_crowd(900, linear=True)
    rates = make().fit(X, y).annotators_[["sensitivity", "specificity"]].T
    np.testing.assert_allclose(rates, [SENSITIVITY, SPECIFICITY], atol=0.06)


def test_yan_recovers_where_each_worker_is_reliable():
    X, _, truth = make_crowd(4000, linear=True)
    slopes = np.array([1.5, -1.5, 0, 0])
    right = np.random.default_rng(1).random((4000, 4)) < special.expit(
        1.5 + np.outer(X[:, 2], slopes)
    )
    model = Yan(reliability_C=100).fit(
        X, Annotations.from_matrix(np.where(right, truth[:, None], 1 - truth[:, None]))
    )
    np.testing.assert_allclose(model.reliability_coef_, np.outer(slopes, [0, 0, 1]), atol=0.25)


def test_l1_drops_useless_features():
    X, y, _ = make_crowd(400, linear=True)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(400, 20))])
    coefficients = Raykar(C=0.5, penalty="l1").fit(X, y).coef_
    assert coefficients[0] > 0.5 > -0.5 > coefficients[1]
    assert (coefficients[2:] == 0).mean() > 0.8


def test_dawid_skene_recovers_confusions_of_several_classes():
    rng = np.random.default_rng(0)
    confusions = 0.5 * np.eye(4) + 0.5 * rng.dirichlet(np.ones(4), (6, 4))
    truth = rng.integers(4, size=5000)
    y = simulate_votes(truth, confusions, random_state=rng)
    model = DawidSkene().fit(None, y)
    np.testing.assert_allclose(model.confusions_, confusions, atol=0.05)
    assert (model.labels_ == truth).mean() > (MajorityVote().fit(None, y).labels_ == truth).mean()


def test_mace_recovers_competence_and_is_a_fixed_point_of_the_papers_updates():
    rng = np.random.default_rng(0)
    competence, habits = np.array([0.9, 0.7, 0.6, 0.4, 0.05]), rng.dirichlet(np.full(3, 3), 5)
    knows = competence[:, None, None]
    confusions = knows * np.eye(3) + (1 - knows) * habits[:, None]
    y = simulate_votes(rng.integers(3, size=3000), confusions, random_state=rng)
    model = MACE(tol=1e-12, max_iter=5000).fit(None, y)
    np.testing.assert_allclose(model.annotators_["competence"], competence, atol=0.05)

    said = np.eye(3)[y.label_codes.reshape(-1, 5)]  # items x workers x labels
    know, guess, habit = np.full(5, 0.5), np.full(5, 0.5), np.full((5, 3), 1 / 3)
    for _ in range(500):  # vote by vote, and from another start
        by_guessing = guess * (said * habit).sum(axis=2)
        likelihood = know[:, None] * said + by_guessing[..., None]
        probas = special.softmax(np.log(likelihood).sum(axis=1), axis=1)
        guessed = (probas[:, None] * by_guessing[..., None] / likelihood).sum(axis=2)
        beta = 0.5 + np.column_stack([(1 - guessed).sum(axis=0), guessed.sum(axis=0)])
        know, guess = np.exp(expected_log(beta)).T
        habit = np.exp(expected_log(10 + (guessed[..., None] * said).sum(axis=0)))
    np.testing.assert_allclose(model.probas_, probas, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_ebccs_subtypes_tell_hard_items_from_a_rare_class(seed):
    rng = np.random.default_rng(seed)
    truth, hard = rng.random(1000) < 0.05, rng.random((1000, 1)) < 0.3
    y = Annotations.from_matrix(
        truth[:, None] ^ (rng.random((1000, 9)) > np.where(hard, 0.65, 0.97))
    )
    mixed, plain = (
        (EBCC(n_subtypes=count, random_state=seed).fit(None, y).labels_ == truth).mean()
        for count in (10, 1)
    )
    assert mixed > plain + 0.05


@pytest.mark.parametrize("model", [MACE(), EBCC(random_state=0)], ids=str)
def test_items_without_votes_move_no_other_item(model):
    _, y, _ = make_crowd(1000)
    alone = model.fit(None, y[:100]).probas_
    pooled = model.fit(None, y.select_votes(y.task_codes < 100)).probas_
    np.testing.assert_allclose(pooled[:100], alone, atol=1e-9)


@pytest.mark.parametrize("make", [MACE, EBCC])
@pytest.mark.parametrize("classes", [["a"], ["a", "b", "c"]])
def test_votes_for_one_class_only(make, classes):
    model = make().fit(None, Annotations.from_matrix([["a"] * 3] * 20, classes=classes))
    assert (model.probas_["a"] > 0.9).all()
    assert np.isfinite(model.objective_history_).all()


def test_the_dirichlet_divergence_matches_quadrature():
    posteriors, prior = np.array([[7.0, 2.5], [1.5, 3.0]]), np.array([4.0, 1.0])
    expected = sum(
        -q.entropy() - q.expect(stats.beta(*prior).logpdf) for q in map(stats.beta, *posteriors.T)
    )
    assert dirichlet_kl(posteriors, prior, expected_log(posteriors)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "make", [RFFGPCR, SVGPCR, VFFGPCR, VGPCR, GPMV, Rodrigues, Raykar, Yan, DawidSkene, MACE, EBCC]
)
def test_every_senseless_number_is_refused_by_name(make):
    X, y, _ = make_crowd(30)
    for name, default in make().get_params().items():
        if isinstance(default, bool) or name == "random_state":
            continue
        for value in (-1, np.nan, "many", *([] if name == "tol" else [0])):
            with pytest.raises(ValueError, match=name):
                make(**{name: value}).fit(X, y)


def test_dawid_skene_on_its_own_papers_patients(mirror):
    path = Path(mirror, "anaesthetists/ratings.csv")
    if not path.exists():
        pytest.skip("the mirror has no copy of Dawid and Skene's 1979 table")
    model = DawidSkene(count_repeats=True).fit(None, Annotations.from_frame(pd.read_csv(path)))
    np.testing.assert_allclose(
        model.class_prior_, [0.40, 0.42, 0.11, 0.07], atol=0.01
    )  # as published


@pytest.mark.parametrize("make", [VGPCR, GPMV, Rodrigues])
def test_an_exact_gp_that_cannot_fit_refuses(make):
    X, y, _ = make_crowd(400_000, votes_per_item=1)
    with pytest.raises(MemoryError, match="400,000 items.*RFFGPCR"):
        make().fit(X, y)
