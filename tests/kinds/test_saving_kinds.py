import numpy as np
import pandas as pd
import pytest

from crowdgp import CrowdRanking, CrowdScores, EachQuestion, load_model, save_model
from crowdgp.datasets import make_comparisons, make_questions, make_scores
from crowdgp.kinds import bradley_terry


def reopened(model, folder):
    save_model(model, folder / "model.skops")
    again = load_model(folder / "model.skops")
    pd.testing.assert_frame_equal(again.annotators_, model.annotators_)
    assert again.notes_ == model.notes_
    return again


def test_questions_are_saved_with_their_models(tmp_path):
    X, y, _ = make_questions(60, 2, random_state=0)
    model = EachQuestion().fit(X, y)
    again = reopened(model, tmp_path)
    pd.testing.assert_frame_equal(again.labels_, model.labels_)
    pd.testing.assert_frame_equal(again.predict(X), model.predict(X))


def test_scores_are_saved_with_and_without_features(tmp_path):
    X, y, truth = make_scores(60, random_state=0)
    model = CrowdScores().fit(X, y, audit=truth[:5])
    again = reopened(model, tmp_path)
    pd.testing.assert_frame_equal(again.scores_, model.scores_)
    pd.testing.assert_series_equal(again.results().audit, model.audit_)
    np.testing.assert_array_equal(again.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="fitted without features"):
        reopened(model.fit(None, y), tmp_path).predict(X)


@pytest.mark.parametrize("max_dense_items", [5, 50])
def test_a_saved_ranking_still_proposes_pairs(tmp_path, monkeypatch, max_dense_items):
    monkeypatch.setattr(bradley_terry, "MAX_DENSE_ITEMS", max_dense_items)
    model = CrowdRanking().fit(None, make_comparisons(n_prompts=5, random_state=0)[1])
    again = reopened(model, tmp_path)
    pd.testing.assert_frame_equal(again.ranking_, model.ranking_)
    pd.testing.assert_frame_equal(again.next_pairs(), model.next_pairs())
