"""Features reach the right items, or the call is refused with the remedy."""

import numpy as np
import pandas as pd
import pytest
from conftest import make_crowd
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from crowdgp import Annotations, CrowdGP
from crowdgp.baselines import Raykar

X, NUMBERED, TRUTH = make_crowd(150, linear=True)
SHUFFLE = np.random.default_rng(0).permutation(len(X))
IDS = pd.Index([f"item{number}" for number in SHUFFLE])
RIGHT = Raykar(C=1).fit(X, NUMBERED)


def votes_with(ids):
    return NUMBERED.to_frame().assign(task=np.asarray(ids)[NUMBERED.task_codes])


def pipeline():
    return make_pipeline(StandardScaler(with_mean=False, with_std=False), Raykar(C=1))


def assert_paired(model):
    np.testing.assert_allclose(model.coef_, RIGHT.coef_, atol=1e-2)


@pytest.mark.parametrize("ids", [IDS, SHUFFLE + 1, SHUFFLE + 1000], ids=["text", "1..n", "numbers"])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array, list])
def test_rows_without_ids_need_a_stated_order(ids, container):
    y = Annotations.from_frame(votes_with(ids))
    with pytest.raises(ValueError, match=r"carry no task ids.*y\.reindex"):
        Raykar(C=1).fit(container(X), y)
    with pytest.raises(ValueError, match="carry no task ids"):
        RIGHT.score(container(X[:50]), y[:50])
    for stated in (y.reindex(ids), Annotations.from_frame(votes_with(ids), tasks=ids)):
        assert_paired(Raykar(C=1).fit(container(X), stated))


def test_a_pipeline_is_refused_unless_it_keeps_the_ids_or_the_order_is_stated():
    y, table = Annotations.from_frame(votes_with(IDS)), pd.DataFrame(X, IDS, list("abc"))
    with pytest.raises(ValueError, match="A Pipeline drops the ids"):
        pipeline().fit(table, y)
    assert_paired(pipeline().fit(table, y.reindex(table.index))[-1])
    assert_paired(pipeline().set_output(transform="pandas").fit(table, y)[-1])


@pytest.mark.parametrize("spell", [int, str])
def test_ids_that_count_from_zero_and_a_matrix_state_the_order(spell):
    y = Annotations.from_frame(votes_with([spell(row) for row in range(len(X))]))
    assert_paired(pipeline().fit(X, y)[-1])
    assert y[5:].has_stated_order
    wide = votes_with(IDS).pivot(index="task", columns="worker", values="label").loc[IDS]
    assert_paired(pipeline().fit(X, Annotations.from_matrix(wide))[-1])


def test_row_numbers_that_could_be_the_ids_are_refused():
    y = Annotations.from_frame(votes_with(SHUFFLE), tasks=SHUFFLE)
    with pytest.raises(ValueError, match="may be row numbers or the ids"):
        Raykar().fit(pd.DataFrame(X), y)
    assert_paired(Raykar(C=1).fit(pd.DataFrame(X, SHUFFLE).sort_index().rename_axis("task"), y))
    with pytest.raises(ValueError, match=r"set_index\('task'\)"):
        Raykar().fit(pd.DataFrame(X).assign(task=SHUFFLE), NUMBERED)


def test_cross_validation_names_the_remedy():
    y, table = Annotations.from_frame(votes_with(IDS)), pd.DataFrame(X, IDS)
    with pytest.raises(ValueError, match=r"y\.reindex\(X\.index\)"):
        cross_val_score(Raykar(C=1), table, y, cv=2, error_score="raise")
    np.testing.assert_allclose(
        cross_val_score(Raykar(C=1), table, y.reindex(IDS), cv=2),
        cross_val_score(Raykar(C=1), X, NUMBERED, cv=2),
    )


def test_sample_weights_stay_with_their_rows():
    y, weights = Annotations.from_frame(votes_with(IDS)), np.arange(len(X)) < 10
    score = RIGHT.score(pd.DataFrame(X, IDS), y, weights)
    assert score == pytest.approx(RIGHT.score(X[:10], NUMBERED[:10]))


def test_a_list_of_answers_needs_a_stated_order_too():
    y = Annotations.from_frame(votes_with(SHUFFLE + 1))
    with pytest.raises(ValueError, match="Series or mapping by task id"):
        CrowdGP().fit(None, y, gold=TRUTH)
    model = CrowdGP().fit(None, y.reindex(SHUFFLE + 1), gold=TRUTH)
    assert model.labels_.tolist() == TRUTH.tolist()
