import tracemalloc

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.linalg import lapack
from sklearn.metrics import roc_auc_score

from crowdgp import CrowdGP, load_model, save_model
from crowdgp.classifier import wide
from crowdgp.classifier.evidence import Moments, maximise_evidence
from crowdgp.classifier.regression import LeaveOneOutGP
from crowdgp.classifier.trees import Trees
from crowdgp.compute.rows import DaskRows, Rows
from crowdgp.datasets import make_cubes, one_coin_confusions, simulate_votes


def noisy(truth, flipped=0.1):
    """Two-class targets, some of them wrong."""
    return np.eye(2)[truth ^ (np.random.default_rng(1).random(len(truth)) < flipped)]


def learn(X, targets, used=None, rows=None):
    """The learner, its function, and the left-out scores."""
    rows, n_items = rows or Rows(X), X.shape[0]
    used = np.ones(n_items, dtype=bool) if used is None else used
    learner = LeaveOneOutGP(rows, np.flatnonzero(used), targets, 50)
    return learner, *learner.fit(targets)


def auc(regression, X, truth):
    return roc_auc_score(truth, regression.scores(Rows(X))[:, 1])


def rare_terms(n_items, n_columns=6000, seed=0):
    """The class shows only in the last 300 columns, which have the least variance."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=n_items)
    telling = n_columns - 1 - 2 * rng.integers(150, size=(n_items, 4)) - truth[:, None]
    columns = np.hstack([rng.integers(n_columns - 300, size=(n_items, 100)), telling])
    values = np.tile([1.0] * 100 + [0.8] * 4, n_items)
    at = np.repeat(np.arange(n_items), 104), columns.ravel()
    return sparse.csr_array((values, at), (n_items, n_columns)), truth


def skewed_rules(n_items, seed):
    X = np.random.default_rng(seed).lognormal(size=(n_items, 8))
    return X, (((X[:, 0] > 1.7) & (X[:, 1] < 1.1)) | (X[:, 2] > 4.2)).astype(int)


def test_a_threshold_is_found_between_two_items_whatever_the_bins():
    X = np.random.default_rng(0).random((3000, 3)) + 1e9
    truth = (X[:, 1] > 1e9 + 0.4321).astype(int)
    trees = Trees.grow(X, np.eye(2)[truth])
    assert trees.columns.tolist() == [1]
    np.testing.assert_array_equal(trees(X[:, [1]]), [1 - truth, truth])


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.97, 0.03], [0.1] * 10])
def test_useless_features_grow_almost_no_tree(shares):
    splits = []
    for rng in map(np.random.default_rng, range(20)):
        targets = np.eye(len(shares))[rng.choice(len(shares), 1000, p=shares)]
        splits.append(len(Trees.grow(rng.normal(size=(1000, 10)).round(1), targets).columns))
    assert np.mean(splits) < 1


def test_cubes_needs_the_trees_and_not_the_smooth_part():
    (X, _, truth), (X_test, _, truth_test) = make_cubes(30_000, 0), make_cubes(5000, 1)
    learner, regression, _ = learn(X, noisy(truth))
    assert learner.basis.sizes["smooth"] == [0]
    assert auc(regression, X_test, truth_test) > 0.995


def test_the_prior_variances_settle_on_few_items():
    """Four of MacKay's steps reach only 0.88 here."""
    X, y, _ = make_cubes(1000, random_state=0)
    X_new, _, truth = make_cubes(5000, random_state=1)
    probas = CrowdGP(random_state=0).fit(X, y).predict_proba(X_new)
    assert roc_auc_score(truth, probas[:, 1]) > 0.92


def test_a_class_too_rare_for_the_sample_keeps_the_smooth_part():
    X = np.random.default_rng(0).normal(size=(6000, 2))
    learner, *_ = learn(X, np.eye(2)[(np.arange(6000) % 500 == 0).astype(int)])
    assert learner.basis.sizes["smooth"] == [50]


def test_thresholds_combine_and_long_tails_do_no_harm():
    X, truth = skewed_rules(3000, 0)
    assert auc(learn(X, noisy(truth))[1], *skewed_rules(3000, 1)) > 0.99


def test_a_smooth_problem_drops_the_trees():
    X = np.random.default_rng(0).normal(size=(8000, 4))
    truth = (X[:, 0] * X[:, 1] + X[:, 2] - X[:, 3] > 0).astype(int)
    targets = noisy(truth, 0.2)
    learner, regression, _ = learn(X[:1500], targets[:1500])
    assert learner.basis.sizes["trees"] == [0]
    assert auc(regression, X[1500:], truth[1500:]) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_many_noisy_classes_are_not_learnt_by_heart(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(20, size=1600)
    X = 0.5 * rng.normal(size=(20, 60))[truth] + rng.normal(size=(1600, 60))
    labels = np.where(rng.random(1600) < 0.4, rng.integers(20, size=1600), truth)
    _, regression, scores = learn(X[:800], np.eye(20)[labels[:800]])
    new = regression.scores(Rows(X[800:])).argmax(axis=1)
    assert (new == truth[800:]).mean() > 0.7
    assert (scores.argmax(axis=1) == labels[:800]).mean() < (new == labels[800:]).mean() + 0.06


def test_left_out_scores_find_little_in_noise():
    found = []
    for rng in map(np.random.default_rng, range(12)):
        targets = np.eye(2)[rng.integers(2, size=300)]
        scores = learn(rng.normal(size=(300, 5)), targets)[2]
        found.append(max(np.corrcoef(scores[:, 1], targets[:, 1])[0, 1], 0) ** 2 * 300 / 2)
    assert np.mean(found) < 2  # nats


def test_the_evidence_is_the_gaussian_marginal_likelihood():
    rng = np.random.default_rng(0)
    features, t = np.column_stack([rng.normal(size=(40, 5)), np.ones(40)]), rng.normal(size=40)
    targets = np.column_stack([t, -t])
    moments = Moments(lapack.dtrttp(features.T @ features)[0], features.T @ targets, 2 * t @ t, 40)
    gaps = []
    for start in ([1.0] * 6, [0.01] * 3 + [0.0] * 2 + [1.0]):
        fit = maximise_evidence(moments, {"a": [3, 2], "constant": [1]}, np.array(start), 0)
        covariance = (features * fit.ratios) @ features.T + np.eye(40)
        noise = t @ np.linalg.solve(covariance, t) / 40
        gaps.append(fit.log_evidence - stats.multivariate_normal(cov=noise * covariance).logpdf(t))
    assert gaps[0] == pytest.approx(gaps[1])


def test_every_column_of_a_wide_table_counts_even_beside_one_in_other_units():
    X, truth = rare_terms(4000)
    length = np.random.default_rng(0).uniform(0, 1e6, (4000, 1))
    X = sparse.hstack([X, sparse.csr_array(length)], format="csr")
    used = np.arange(4000) < 3000
    _, regression, scores = learn(X, noisy(truth), used)
    assert auc(regression, X[3000:], truth[3000:]) > 0.9
    np.testing.assert_allclose(scores[3000:], regression.scores(Rows(X[3000:])), atol=1e-5)


def test_conjugate_gradients_solve_each_folds_ridge_regression(monkeypatch):
    monkeypatch.setattr(wide, "TOLERANCE", 1e-9)
    monkeypatch.setattr(wide, "MAX_STEPS", 200)
    monkeypatch.setattr(wide, "PENALTY_ROWS", 60)
    X, truth = rare_terms(100, 400)
    centred = noisy(truth) - noisy(truth).mean(axis=0)
    ridge = wide.WideRidge(Rows(X), np.arange(100))
    weights, scores = ridge.fit(centred)
    intercepts = -ridge.centre @ weights
    features = (X.toarray() - ridge.centre) * ridge.factor

    def exact(taught):
        kernel = features @ features[taught].T
        noisy_kernel = kernel[taught] + ridge.penalty * np.eye(taught.sum())
        return kernel @ np.linalg.solve(noisy_kernel, centred[taught])

    np.testing.assert_allclose(X @ weights + intercepts, exact(np.ones(100, dtype=bool)), atol=1e-7)
    for held in np.arange(100) % 5 == np.arange(5)[:, None]:
        np.testing.assert_allclose(scores[held], exact(~held)[held], atol=1e-7)


def test_a_wide_float32_table_bears_columns_that_lie_far_from_zero():
    X, truth = rare_terms(1500, 2100)
    X = X.toarray().astype(np.float32)
    X[:, :20] = np.random.default_rng(0).normal(size=(1500, 20)) / 10
    near = roc_auc_score(truth, learn(X, noisy(truth))[2][:, 1])
    X[:, :20] += 1e4
    assert roc_auc_score(truth, learn(X, noisy(truth))[2][:, 1]) == pytest.approx(near, abs=0.005)


def test_a_wide_table_is_never_made_dense():
    X, truth = rare_terms(2000, 100_000)
    tracemalloc.start()
    learn(X, noisy(truth))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * np.prod(X.shape) / 5


def test_wide_scores_are_the_same_from_sparse_dense_and_dask_rows():
    dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
    X, truth = rare_terms(2100, 1100)
    expected = learn(X, noisy(truth))[2]
    np.testing.assert_allclose(learn(X.toarray(), noisy(truth))[2], expected, atol=1e-4)
    with dask.config.set(scheduler="synchronous"):
        rows = DaskRows(da.from_array(X.toarray(), chunks=(1000, -1)))
        np.testing.assert_allclose(learn(X, noisy(truth), rows=rows)[2], expected, atol=1e-4)


@pytest.mark.parametrize("problem", [skewed_rules(1500, 0), rare_terms(1500, 1200)], ids="ab")
def test_row_order_and_saving_change_nothing(problem, tmp_path):
    X, truth = problem
    y = simulate_votes(truth, one_coin_confusions([0.85] * 3, 2), random_state=0)
    model, order = CrowdGP(n_inducing=50).fit(X, y), np.random.default_rng(0).permutation(len(y))
    probas = model.predict_proba(X)
    shuffled = CrowdGP(n_inducing=50).fit(X[order], y[order])
    np.testing.assert_allclose(shuffled.predict_proba(X), probas, atol=1e-4)
    save_model(model, tmp_path / "model.skops")
    np.testing.assert_array_equal(load_model(tmp_path / "model.skops").predict_proba(X), probas)


@pytest.mark.parametrize("n_items", [1, 2, 7])
@pytest.mark.parametrize("n_columns", [1, 1100])
@pytest.mark.parametrize("spread", [0, 1])
def test_tiny_or_constant_tables_give_finite_scores(n_items, n_columns, spread):
    X = spread * np.random.default_rng(0).normal(size=(n_items, n_columns))
    assert np.isfinite(learn(X, np.eye(2)[np.arange(n_items) % 2])[2]).all()
