"""What every estimator promises."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import make_crowd
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from crowdgp import (
    IRCM,
    RFFGPCR,
    SVGPCR,
    VFFGPCR,
    Annotations,
    CrowdClassifier,
    CrowdGP,
    load_model,
    save_model,
)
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
from crowdgp.datasets import one_coin_confusions, simulate_votes

MODELS = [
    RFFGPCR(20, random_state=0),
    VFFGPCR(5, random_state=0),
    SVGPCR(20, random_state=0),
    CrowdGP(),
    CrowdClassifier(LogisticRegression(tol=1e-8)),
    IRCM(random_state=0),
    VGPCR(),
    GPMV(),
    Rodrigues(),
    Raykar(),
    Yan(),
    MajorityVote(),
    DawidSkene(),
    EBCC(random_state=0),
    MACE(),
]


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(model):
    results = check_estimator(model, on_fail=None)
    assert {r["check_name"]: repr(r["exception"]) for r in results if r["status"] == "failed"} == {}


def test_row_order_and_the_spelling_of_ids_do_not_matter(model):
    X, y, _ = make_crowd(200, votes_per_item=3)
    rng = np.random.default_rng(1)
    names = np.array([f"item {number}" for number in rng.permutation(len(X))])
    frame = y.to_frame().sample(frac=1, random_state=0)
    frame = frame.assign(task=names[frame["task"]], worker=frame["worker"].map("ecadb".__getitem__))
    table = pd.DataFrame(X, names).sample(frac=1, random_state=1)
    plain, renamed = clone(model).fit(X, y), model.fit(table, Annotations.from_frame(frame))
    np.testing.assert_allclose(renamed.probas_.loc[names], plain.probas_, atol=1e-4)
    np.testing.assert_allclose(
        renamed.annotators_.loc[list("ecadb"), "accuracy"], plain.annotators_["accuracy"], atol=1e-4
    )


def test_a_seed_reproduces_a_fit_and_so_does_its_file(model, tmp_path):
    X, y, _ = make_crowd(150)
    y = Annotations.from_frame(y.to_frame().astype(str))
    table = pd.DataFrame(X, y.tasks, ["a", "b", "c"])
    save_model(clone(model).fit(table, y), tmp_path / "model.skops")
    loaded = load_model(tmp_path / "model.skops")
    np.testing.assert_array_equal(
        loaded.predict_proba(table), model.fit(table, y).predict_proba(table)
    )
    pd.testing.assert_frame_equal(loaded.probas_, model.probas_)
    pd.testing.assert_frame_equal(loaded.annotators_, model.annotators_)
    pd.testing.assert_series_equal(loaded.labels_, model.labels_)


def test_sparse_features_and_items_without_votes(model):
    X, y, _ = make_crowd(200)
    X, y = X * (np.abs(X) > 0.5), y.select_votes(y.task_codes >= 10)
    dense, thin = clone(model).fit(X, y), model.fit(sparse.csr_matrix(X), y)
    assert np.abs(dense.probas_ - thin.probas_).to_numpy().mean() < 0.01
    np.testing.assert_allclose(
        thin.predict_proba(sparse.csc_array(X)), thin.predict_proba(X), atol=1e-4
    )
    assert {"n_labels", "accuracy", "sensitivity", "specificity"} <= set(thin.annotators_)


def test_ordered_classes_give_ratings_and_anonymous_votes_no_workers(model):
    X, y, _ = make_crowd(80, votes_per_item=3)
    plain = clone(model).fit(X, y)
    assert not hasattr(plain, "ratings_") and "lean" not in plain.annotators_
    model.fit(X, replace(y, classes=np.array([10, 20]), ordered=True))
    assert ((model.ratings_ > 15) == (model.labels_ == 20)).all()
    assert model.annotators_["lean"].abs().between(0, 5).all()
    anonymous = replace(y, anonymous=True)
    assert model.fit(X, anonymous).annotators_.empty and -2 < model.score(X, anonymous) < 0


def test_every_model_flags_a_spammer_and_nobody_else(model):
    X, _, truth = make_crowd(300)
    y = simulate_votes(truth, one_coin_confusions([0.9] * 6 + [0.5], 2), random_state=0)
    assert model.fit(X, y).annotators_["flag"].tolist() == [""] * 6 + ["spammer"]


@pytest.mark.parametrize("make", [RFFGPCR, VFFGPCR])
def test_another_seed_gives_another_fit(make, crowd):
    first, second = (make(5, random_state=seed).fit(*crowd[:2]).frequencies_ for seed in (0, 1))
    assert not np.allclose(first, second)


def test_model_selection_needs_no_truth(crowd):
    X, y, _ = crowd
    pipeline = make_pipeline(StandardScaler(), RFFGPCR(random_state=0))
    search = GridSearchCV(pipeline, {"rffgpcr__n_frequencies": [1, 40]}, cv=3).fit(X, y)
    assert search.best_params_ == {"rffgpcr__n_frequencies": 40}
    with_features, without = (
        cross_val_score(model, X, y, cv=3) for model in (CrowdGP(), DawidSkene())
    )
    assert (with_features > without).all()
    with pytest.raises(ValueError, match="cross_val_predict"):
        cross_val_predict(RFFGPCR(5), X, y, method="predict_proba")


def test_score_is_the_likelihood_of_the_votes(crowd):
    X, y, _ = crowd
    model = RFFGPCR(10, random_state=0).fit(X, y)
    votes = Annotations.from_frame(pd.DataFrame({"task": 0, "worker": [3], "label": 1}))
    p, worker = model.predict_proba(X[:1])[0, 1], model.annotators_.loc[3]
    expected = p * worker["sensitivity"] + (1 - p) * (1 - worker["specificity"])
    assert model.score(X[:1], votes) == pytest.approx(np.log(expected))


def test_bad_input_names_the_cause_and_the_item(crowd):
    X, y, _ = crowd
    y = Annotations.from_frame(
        y.to_frame().assign(task=lambda votes: "t" + votes["task"].astype(str))
    )
    model, broken, y = RFFGPCR(5), X.copy(), y.reindex(y.tasks)
    for value, container in [(np.nan, np.asarray), (np.inf, sparse.csr_array), (1e300, np.asarray)]:
        broken[7, 1] = value
        with pytest.raises(ValueError, match=r"item 't7' \(row 7\) hold NaN or infinity"):
            model.fit(container(broken), y)
    with pytest.raises(ValueError, match="399 rows but the votes cover 400"):
        model.fit(X[1:], y)
    with pytest.raises(ValueError, match="no row for task 't0'"):
        model.fit(pd.DataFrame(X, ["other", *y.tasks[1:]]), y)
    with pytest.raises(ValueError, match="no votes"):
        model.fit(X, y.select_votes(np.zeros(y.n_votes, dtype=bool)))
    with pytest.raises(ValueError, match="needs features"):
        model.fit(None, y)
    with pytest.raises(ValueError, match="votes alone"):
        CrowdGP().fit(None, y).predict(X)
