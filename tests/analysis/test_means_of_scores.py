"""Scores go through the same estimators as classes."""

import numpy as np
import pandas as pd
import pytest
from panels import covers

from crowdgp import (
    Annotations,
    CrowdScores,
    Scores,
    agreement,
    class_shares,
    compare_groups,
    make_report,
    mean_ratings,
)
from support.designs.scores import crowd, panel

SYSTEM, PROMPT = np.indices((4, 200)).reshape(2, -1)


def sliders(lean=0.0, seed=0):
    """Three of twelve raters score each answer. All favour the first system by `lean`."""
    rng = np.random.default_rng(seed)
    truth = 44 + 4 * SYSTEM + rng.normal(0, 10, 200)[PROMPT] + rng.normal(0, 4, 800)
    seeming = truth + lean * (SYSTEM == 0)
    table = seeming[:, None] + np.linspace(-8, 8, 12) + rng.normal(0, 10, (800, 12))
    table[rng.random((800, 12)).argsort(axis=1) >= 3] = np.nan
    return Scores(Annotations.from_matrix(table)), pd.Series(truth)


def test_mean_scores_are_not_drawn_together():
    y, truth = sliders()
    table = mean_ratings(CrowdScores().fit(None, y), y, by=SYSTEM)
    assert covers(table, truth.groupby(SYSTEM).mean()).all()
    assert np.ptp(table["rating"]) == pytest.approx(np.ptp(truth.groupby(SYSTEM).mean()), abs=1.5)


@pytest.mark.parametrize(("refit", "scale"), [(False, 1), (True, 1), (True, 0.01)])
def test_an_audit_takes_out_a_bias_toward_one_system(refit, scale):
    y, truth = sliders(lean=15)
    truth *= scale
    model, true_means = CrowdScores().fit(None, y), truth.groupby(SYSTEM).mean()
    covered, errors = [], []
    for seed in range(15):
        audit = truth.sample(120, random_state=seed)
        fitted = CrowdScores().fit(None, y, audit=audit) if refit else model
        table = mean_ratings(fitted, y, by=SYSTEM, audit=None if refit else audit)
        covered.append(covers(table, true_means))
        errors.append((table["rating"] - true_means).abs())
    assert np.mean(covered) >= 0.88 and np.mean(errors) < 2 * scale


def test_paired_scores_tell_every_system_apart():
    y, _ = sliders()
    table = compare_groups(CrowdScores().fit(None, y), y, by=SYSTEM, paired_by=PROMPT)
    assert (table["low"] > 0).all()
    assert covers(table, 4 * (table["group"] - table["other"])).mean() > 0.8


def test_scores_have_no_classes():
    y, _ = sliders()
    with pytest.raises(ValueError, match="call mean_ratings"):
        class_shares(CrowdScores().fit(None, y), y)


def test_interval_alpha_is_the_share_of_the_variance_that_lies_between_items():
    found = agreement(sliders()[0], by=SYSTEM)
    signal, noise = 100 + 16 + 20, 100 + 30
    assert found.level == "interval" and found.low < signal / (signal + noise) < found.high
    assert len(found.by_group) == 4 and found.by_class.empty and found.confused.empty


@pytest.mark.parametrize("name", ["one of three uses 0 to 10", "five scores are 999"])
def test_an_odd_rater_or_score_hardly_widens_the_mean(name):
    y = Scores(Annotations.from_matrix(panel(name, np.random.default_rng(0))[0]))
    (mean,) = mean_ratings(CrowdScores().fit(None, y), y).itertuples()
    assert 45 < mean.low < 50 < mean.high < 55


def test_the_mean_is_as_sure_on_an_audits_own_scale():
    table, truth = crowd(np.random.default_rng(0), 300, 10)
    y = Scores.from_frame(table)
    models = (CrowdScores().fit(None, y, audit=truth[:30] / unit) for unit in (1, 25))
    same, other = (mean_ratings(model, y).eval("high - low")[0] for model in models)
    assert 25 * other == pytest.approx(same, rel=0.2)


def test_unsure_rows_of_an_audit_widen_the_mean():
    table, truth = crowd(np.random.default_rng(0), 300, 10)
    y, audit = Scores.from_frame(table), truth[:100]
    model = CrowdScores().fit(None, y, audit=audit.astype(object).mask(audit > 60, "unsure"))
    (mean,) = mean_ratings(model, y).itertuples()
    assert mean.low < truth.mean() < mean.high and mean.high - mean.low > 10
    assert "lacks" in str(make_report(model, y))
