from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from crowdgp import Annotations, CrowdGP, class_shares, mean_ratings
from crowdgp.analysis.audit import audit_order
from crowdgp.baselines import DawidSkene, MajorityVote
from crowdgp.datasets import binary_confusions, simulate_votes


def lenient_panel(n=1000, share=0.5, seed=0):
    """All three judges take a third of the failures for passes."""
    rng = np.random.default_rng(seed)
    truth = pd.Series((rng.random(n) < share).astype(int))
    seeming = truth.to_numpy() | (rng.random(n) < 1 / 3)
    return simulate_votes(seeming, binary_confusions([0.93] * 3, [0.93] * 3), None, rng), truth


def covers(table, truth):
    return ((table["low"] <= truth) & (truth <= table["high"])).to_numpy()


@pytest.mark.parametrize("share", [0.5, 0.02, 0.99])
def test_a_random_sample_gives_an_interval_for_the_true_share(share):
    y, truth = lenient_panel(share=share)
    model = MajorityVote().fit(None, y)
    samples = [truth.sample(100, random_state=seed) for seed in range(80)]
    passes = pd.concat([class_shares(model, y, gold)[1:] for gold in samples])
    passes = passes[passes["basis"] == "random sample"]
    assert len(passes) >= 50
    assert covers(passes, truth.mean()).mean() >= 0.88
    assert (passes["high"] - passes["low"]).mean() < (0.175 if share == 0.5 else 0.08)


def test_without_answers_it_is_the_panels_opinion():
    y, truth = lenient_panel()
    model = DawidSkene().fit(None, y)
    shares = class_shares(model, y)
    assert list(shares) == ["label", "share", "low", "high", "basis"]
    assert set(shares["basis"]) == {"panel's opinion"}
    np.testing.assert_allclose(shares["share"], model.probas_.mean())


@pytest.mark.parametrize("estimator", [CrowdGP, DawidSkene])
def test_noise_does_not_draw_the_groups_together(estimator):
    rng, by = np.random.default_rng(0), np.arange(3000) % 2
    truth = pd.Series(rng.random(3000) < 0.1 + 0.8 * by).astype(int)
    y = simulate_votes(truth.to_numpy(), binary_confusions([0.8] * 3, [0.8] * 3), None, rng)
    shares = class_shares(estimator().fit(None, y), y, by=by).query("label == 1")["share"]
    np.testing.assert_allclose(shares, truth.groupby(by).mean(), atol=0.04)


def test_fitting_with_the_answers_does_not_narrow_the_interval():
    y, truth = lenient_panel()
    gold = truth.sample(100, random_state=0)
    without, fitted_with = (
        class_shares(CrowdGP().fit(None, y, gold=given), y, gold) for given in (None, gold)
    )
    assert set(fitted_with["basis"]) == {"random sample"}
    columns = ["share", "low", "high"]
    np.testing.assert_allclose(fitted_with[columns], without[columns], atol=0.02)
    pd.testing.assert_frame_equal(class_shares(CrowdGP().fit(None, y, gold=gold), y), fitted_with)


@pytest.mark.parametrize("picked", ["corrections", "one class", "least certain"])
@pytest.mark.parametrize("refit", [False, True])
def test_picked_answers_are_not_taken_for_a_sample(picked, refit):
    y, truth = lenient_panel()
    model = CrowdGP().fit(None, y)
    gold = {
        "corrections": truth[model.labels_ != truth],
        "one class": truth[truth == 1],
        "least certain": truth[model.probas_.max(axis=1).argsort()],
    }[picked][:40]
    model = CrowdGP().fit(None, y, gold=gold) if refit else model
    assert set(class_shares(model, y, gold)["basis"]) == {"panel's opinion"}


def test_answers_that_all_contradict_the_labels_are_a_sample_only_from_the_audit():
    y, _ = lenient_panel()
    model = DawidSkene().fit(None, y)
    opposite = 1 - model.labels_
    assert set(class_shares(model, y, opposite[:100])["basis"]) == {"panel's opinion"}
    audit = opposite[audit_order(y.tasks)[:100]]
    assert set(class_shares(model, y, audit)["basis"]) == {"random sample"}


def test_an_audit_is_told_from_the_corrections_given_with_it():
    y, truth = lenient_panel()
    model = DawidSkene().fit(None, y)
    audit = truth[audit_order(y.tasks)[:100]]
    both = audit.combine_first(truth[model.labels_ != truth][:60])
    alone, mixed = class_shares(model, y, audit), class_shares(model, y, both)
    assert set(mixed["basis"]) == {"random sample"}
    np.testing.assert_allclose(mixed["share"], alone["share"], atol=0.015)


def test_each_group_is_corrected_for_its_own_bias():
    y, truth = lenient_panel(1200)
    model = MajorityVote().fit(None, y)
    flattered = (model.labels_ > truth) | (np.arange(1200) < 300)
    by = pd.Series(np.where(flattered, "flattered", "fair"))
    true_shares = truth.groupby(by).mean().to_numpy()
    covered = []
    for seed in range(40):
        shares = class_shares(model, y, truth.sample(150, random_state=seed), by[::-1])
        covered.append(covers(shares[shares["label"] == 1], true_shares))
    assert list(shares)[:2] == ["group", "label"]
    np.testing.assert_allclose(shares.groupby("group")["share"].sum(), 1)
    assert (np.mean(covered, axis=0) >= 0.85).all()


def test_a_group_without_answers_or_with_all_of_them():
    y, truth = lenient_panel(300)
    gold = truth.sample(100, random_state=0)
    by = pd.Series("rest", truth.index)
    by[gold.index[:5]], by[truth.index.difference(gold.index)[:5]] = "all", "none"
    shares = class_shares(MajorityVote().fit(None, y), y, gold, by).set_index(["group", "label"])
    assert shares.loc[("none", 1), ["low", "high"]].tolist() == [0, 1]
    assert shares.loc[("all", 1), ["low", "high"]].tolist() == pytest.approx([gold[:5].mean()] * 2)


def test_a_class_that_only_the_answers_have_gets_its_share():
    y, truth = lenient_panel()
    truth[::10] = 2
    shares = class_shares(DawidSkene().fit(None, y), y, truth[audit_order(y.tasks)[:200]])
    assert covers(shares, truth.value_counts(normalize=True).sort_index()).all()


def test_mean_ratings_take_out_a_shared_lean():
    rng = np.random.default_rng(0)
    by = np.arange(900) % 3
    truth = pd.Series((1.5 + by + rng.normal(size=900)).round().clip(1, 5).astype(int))
    ratings = (truth.to_numpy()[:, None] + rng.normal(0.7, 0.5, (900, 3))).round().clip(1, 5)
    y = replace(Annotations.from_matrix(ratings), ordered=True)
    model, true_means = MajorityVote().fit(None, y), truth.groupby(by).mean().to_numpy()
    assert not covers(mean_ratings(model, y, by=by), true_means).any()
    tables = [mean_ratings(model, y, truth.sample(120, random_state=s), by) for s in range(30)]
    assert np.mean([covers(table, true_means) for table in tables]) >= 0.88
    assert (tables[0]["high"] - tables[0]["low"]).max() < 0.45


def test_a_pipeline_stands_for_its_model():
    y, _ = lenient_panel(50)
    pipeline = make_pipeline(MajorityVote()).fit(None, y)
    pd.testing.assert_frame_equal(class_shares(pipeline, y), class_shares(pipeline[-1], y))


def test_what_cannot_be_matched_is_named():
    y, _ = lenient_panel(50)
    model = MajorityVote().fit(None, y[:40])
    with pytest.raises(ValueError, match="not seen the task 40"):
        class_shares(model, y)
    with pytest.raises(ValueError, match="3 groups for 40 items"):
        class_shares(model, y[:40], by=list("abc"))
    with pytest.raises(ValueError, match="order="):
        mean_ratings(model, y[:40])


def test_the_interval_matches_ppi_python_on_many_items():
    ppi = pytest.importorskip("ppi_py", reason="needs the peers group")
    y, truth = lenient_panel(100_000)
    model, gold = DawidSkene().fit(None, y), truth.sample(1000, random_state=0)
    f = model.probas_[1]
    expected = ppi.ppi_mean_ci(
        gold.to_numpy(), f[gold.index].to_numpy(), f.drop(gold.index).to_numpy(), alpha=0.05
    )
    found = class_shares(model, y, gold).loc[1, ["low", "high"]].to_numpy(dtype=float)
    np.testing.assert_allclose(found, np.ravel(expected), atol=0.001)
