from pathlib import Path

import pandas as pd
import pytest
from panels import judged_systems, lenient_panel, raters

from crowdgp import CrowdGP, class_shares, mean_ratings
from crowdgp.analysis.forecast import TYPICAL_ERROR, audit_forecast
from crowdgp.baselines import MajorityVote


def margin(tables):
    table = pd.concat(tables)
    return (table["high"] - table["low"]).mean() / 2


def test_a_first_audit_lands_between_the_likely_margin_and_the_worst():
    y, truth = lenient_panel()
    model = CrowdGP().fit(None, y)
    forecast = audit_forecast(model, y)
    assert forecast["answers"].tolist() == [20, 100, 300]
    for row in forecast.itertuples():
        audits = [truth.sample(row.answers, random_state=seed) for seed in range(20)]
        real = margin([class_shares(model, y, audit=audit) for audit in audits])
        assert 0.9 * row.margin < real < 1.1 * row.worst_margin


def test_an_audit_so_far_forecasts_the_margins_of_a_larger_one():
    y, truth, group = raters(lean=0.7)
    model = MajorityVote().fit(None, y)
    (row,) = audit_forecast(model, y, by=group, audit=truth[:100], sizes=(300,)).itertuples()
    audit = truth[:400]
    assert row.margin == pytest.approx(margin([mean_ratings(model, y, audit=audit)]), rel=0.2)
    by_group = mean_ratings(model, y, by=group, audit=audit)
    assert row.group_margin == pytest.approx(margin([by_group]), rel=0.2)


def test_it_asks_for_no_more_than_is_left():
    y, truth, _, prompt = judged_systems(12, 20)
    model = MajorityVote().fit(None, y)
    forecast = audit_forecast(model, y, paired_by=prompt)
    assert forecast["answers"].tolist() == [20, 100, 240]
    assert forecast["margin"].iloc[-1] == pytest.approx(0, abs=1e-5)
    assert audit_forecast(model, y, audit=truth).empty


@pytest.mark.parametrize("whole_prompts", [False, True])
def test_a_forecast_starts_from_the_interval_shown(whole_prompts):
    y, truth, _, prompt = judged_systems()
    model = MajorityVote().fit(None, y)
    audit = truth[prompt < 17] if whole_prompts else truth.sample(200, random_state=0)
    shown = margin([class_shares(model, y, audit=audit, paired_by=prompt)])
    forecast = audit_forecast(model, y, paired_by=prompt, audit=audit, sizes=(1, 24, 300))
    assert forecast["margin"][0] == pytest.approx(shown, rel=0.05)
    assert shown > forecast["margin"][1] > forecast["margin"][2]
    further = [truth.drop(audit.index).sample(300, random_state=seed) for seed in range(10)]
    longer = [pd.concat([audit, answers]) for answers in further]
    real = margin([class_shares(model, y, audit=one, paired_by=prompt) for one in longer])
    assert forecast["margin"][2] == pytest.approx(real, rel=0.15)


def test_the_typical_error_is_the_one_measured_on_the_public_sets():
    measured = pd.read_csv(Path(__file__).parents[2] / "results/paper/share-intervals.csv")
    measured = measured.set_index("audit")
    assert measured.loc["none", "error"] == pytest.approx(TYPICAL_ERROR, abs=0.01)
