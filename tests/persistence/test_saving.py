"""What can be saved, and what is refused."""

import datetime
import sys
import textwrap
import uuid
import zipfile
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from conftest import make_crowd
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import BisectingKMeans, FeatureAgglomeration
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, SplineTransformer
from sklearn.svm import LinearSVC
from skops import io as skops

from crowdgp import IRCM, Annotations, CrowdClassifier, CrowdGP, load_model, persistence, save_model
from crowdgp.baselines import VGPCR, MajorityVote, Raykar
from crowdgp.persistence.models import MODELS


class OwnClassifier(GaussianNB):
    pass


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skops"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingClassifier(max_iter=3),
        make_pipeline(
            KBinsDiscretizer(encode="ordinal"),
            HistGradientBoostingClassifier(max_iter=3, categorical_features=[0]),
        ),
        make_pipeline(SplineTransformer(), GaussianNB()),
        make_pipeline(FeatureAgglomeration(), BisectingKMeans(2), GaussianNB()),
        GradientBoostingClassifier(n_estimators=3),
        RandomForestClassifier(3),
        KNeighborsClassifier(),
        KNeighborsClassifier(algorithm="ball_tree", p=1),
        MLPClassifier(4, max_iter=5),
        GaussianProcessClassifier(),
        CalibratedClassifierCV(LinearSVC(), cv=2),
        VotingClassifier([("bayes", GaussianNB())], voting="soft"),
        GridSearchCV(LogisticRegression(), {"C": [1, 2]}, scoring="roc_auc", cv=KFold(2)),
        make_pipeline(SelectKBest(k=2), Raykar(C=1)),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_classifiers_need_no_naming(estimator, path):
    X, y, _ = make_crowd(60)
    model = CrowdClassifier(estimator, n_folds=2, max_rounds=1).fit(X, y)
    save_model(model, path)
    np.testing.assert_array_equal(load_model(path).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("model", [VGPCR(), CrowdClassifier(KNeighborsClassifier())])
def test_sparse_training_rows_are_saved(model, path):
    X, y, _ = make_crowd(60)
    save_model(model.fit(sparse.csr_array(X), y), path)
    np.testing.assert_array_equal(load_model(path).predict_proba(X), model.predict_proba(X))


def test_a_users_own_class_is_admitted_by_name(path):
    X, y, _ = make_crowd(60)
    model = IRCM(OwnClassifier()).fit(X, y)
    with pytest.raises(ValueError, match=r"trusted=\['test_saving.OwnClassifier'\]"):
        save_model(model, path)
    assert not path.exists()
    save_model(model, path, trusted=[OwnClassifier])
    with pytest.raises(ValueError, match="OwnClassifier, which load_model does not trust"):
        load_model(path)
    loaded = load_model(path, trusted=["test_saving.OwnClassifier"])
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_trusted_class_that_is_not_installed_is_named(path, monkeypatch):
    save_model(IRCM(OwnClassifier()), path, trusted=OwnClassifier)
    monkeypatch.setitem(sys.modules, "test_saving", None)
    with pytest.raises(ValueError, match="cannot be imported.*test_saving"):
        load_model(path, trusted=OwnClassifier)


def test_imported_names_and_functions_that_no_estimator_keeps_are_not_trusted():
    names = ["sklearn.calibration.signature", "sklearn.datasets._openml.fetch_openml"]
    names += ["sklearn.tree._export.export_graphviz", "sklearn.utils._chunking.gen_batches"]
    assert persistence.distrusted([*names, "sklearn.tree._tree.Tree"], ()) == names


def test_a_partial_does_not_hide_its_function(path):
    model = make_pipeline(FunctionTransformer(partial(textwrap.fill, width=9)), CrowdGP())
    with pytest.raises(ValueError, match="textwrap.fill, which load_model does not trust"):
        save_model(model, path)


@pytest.mark.parametrize(
    "ids",
    [
        pd.date_range("2024-03-30", periods=3),
        pd.date_range("2024-03-30", periods=3, tz="Europe/Madrid"),
        pd.date_range("2024-03-30", periods=3, tz="UTC"),
        pd.period_range("2024-03", periods=3, freq="M"),
        [datetime.date(2024, 1, day) for day in (1, 2, 3)],
        [uuid.UUID(int=number) for number in range(3)],
        ["007", "__kind__", "é"],
    ],
    ids=["days", "zoned", "utc", "months", "dates", "uuids", "text"],
)
def test_ids_of_any_common_type_are_saved(ids, path):
    table = pd.DataFrame([[True, True, False], [False] * 3, [True] * 3], ids, ids)
    model = CrowdGP(worker_priors={ids[1]: (3, 1)}).fit(None, Annotations.from_matrix(table))
    save_model(model, path)
    loaded = load_model(path)
    assert loaded.labels_.to_dict() == model.labels_.to_dict()
    assert loaded.annotators_.index.tolist() == list(ids)
    assert loaded.worker_priors == {ids[1]: (3, 1)}


def test_a_large_model_is_saved_uncompressed(crowd, path, monkeypatch):
    monkeypatch.setattr(persistence, "MAX_COMPRESSED_ITEMS", 10)
    model = MajorityVote().fit(None, crowd[1])
    save_model(model, path)
    assert {part.compress_type for part in zipfile.ZipFile(path).infolist()} == {zipfile.ZIP_STORED}
    pd.testing.assert_frame_equal(load_model(path).probas_, model.probas_)


def test_ids_that_several_tables_share_are_saved_once(path):
    table = pd.DataFrame([[1, 1, 0], [0, 0, 0]], ["first item", "second item"])
    model = CrowdGP().fit(None, Annotations.from_matrix(table))
    save_model(model, path)
    with zipfile.ZipFile(path) as archive:
        assert sum(b"first item" in archive.read(name) for name in archive.namelist()) == 1
    loaded = load_model(path)
    pd.testing.assert_series_equal(loaded.labels_, model.labels_)
    pd.testing.assert_frame_equal(loaded.panel_probas_, model.panel_probas_)


def test_a_refused_model_leaves_the_earlier_file(path):
    path.write_text("earlier")
    with pytest.raises(ValueError, match="does not trust"):
        save_model(IRCM(OwnClassifier()), path)
    assert [one.read_text() for one in path.parent.iterdir()] == ["earlier"]


def test_keys_keep_their_type(path):
    save_model(CrowdGP(worker_priors={False: (1, 2), True: (2, 1)}), path)
    assert load_model(path).worker_priors == {False: (1, 2), True: (2, 1)}


def test_an_older_file_takes_the_values_that_reproduce_it():
    stored = replace(MODELS["raykar"], added={"penalty": "l1", "later_": 0, "tol": 9})
    model = stored.read({"tol": 0.5, "dropped": 1}, {"coef_": 2}, None)
    assert (model.penalty, model.tol, model.later_, model.coef_) == ("l1", 0.5, 0, 2)


def test_damaged_newer_and_foreign_files_are_refused(crowd, path, monkeypatch):
    model = MajorityVote().fit(None, crowd[1])
    save_model(model, path)
    assert all(name.endswith((".npy", ".json")) for name in zipfile.ZipFile(path).namelist())
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match="damaged"):
        load_model(path)
    with monkeypatch.context() as patch:
        patch.setattr(persistence, "FORMAT_VERSION", 99)
        save_model(model, path)
    with pytest.raises(ValueError, match="newer format 99"):
        load_model(path)
    skops.dump({"format": 1, "crowdgp": "0", "model": OwnClassifier()}, path)
    with pytest.raises(ValueError, match="does not trust"):
        load_model(path)
    skops.dump(GaussianNB(), path)
    with pytest.raises(ValueError, match="not a crowdgp model"):
        load_model(path)
    with pytest.raises(TypeError, match="not GaussianNB"):
        save_model(GaussianNB(), path)
