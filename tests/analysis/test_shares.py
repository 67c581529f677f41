import numpy as np
import pandas as pd
import pytest
from panels import covers, judged_systems, lenient_panel, raters
from scipy.stats import kendalltau
from sklearn.pipeline import make_pipeline

from crowdgp import Annotations, CrowdGP, class_shares, mean_ratings
from crowdgp.analysis.audit import audit_order
from crowdgp.baselines import DawidSkene, MajorityVote
from crowdgp.datasets import binary_confusions, simulate_votes

FIGURES = ["share", "low", "high"]


def test_without_an_audit_it_is_the_panels_opinion():
    y, _ = lenient_panel()
    model = DawidSkene().fit(None, y)
    shares = class_shares(model, y)
    assert list(shares) == ["label", *FIGURES, "basis"]
    assert set(shares["basis"]) == {"panel's opinion"}
    np.testing.assert_allclose(shares["share"], model.probas_.mean())


def test_a_rare_class_on_which_all_agree_keeps_its_share():
    toxic = np.arange(10_000) < 10
    y = Annotations.from_matrix(toxic[:, None].repeat(5, axis=1))
    shares = class_shares(CrowdGP().fit(None, y), y)
    assert shares.loc[1, "share"] == pytest.approx(0.001, abs=0.00005)


def test_one_stray_vote_makes_no_class():
    rng = np.random.default_rng(0)
    votes = simulate_votes(np.arange(50) % 2, binary_confusions([0.85] * 50, [0.85] * 50), 3, rng)
    table = votes.to_frame()
    table.loc[0, "label"] = 7
    y = Annotations.from_frame(table)
    stray = class_shares(CrowdGP().fit(None, y), y).iloc[2]
    assert stray["share"] < 0.012 and stray["low"] == 0


def test_only_voted_items_are_evidence():
    covered = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        truth = (rng.random(5000) < 0.4).astype(int)
        votes = simulate_votes(truth[:100], binary_confusions([0.9] * 3, [0.9] * 3), None, rng)
        y = votes.reindex(range(5000))
        covered.append(covers(class_shares(CrowdGP().fit(None, y), y)[1:], truth.mean()))
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("n_answers", [0, 30])
def test_a_group_without_votes_gets_no_figure(n_answers):
    votes, truth = lenient_panel(100)
    y = votes.reindex(range(150))
    model = CrowdGP().fit(None, y, audit=truth[:n_answers])
    shares = class_shares(model, y, by=np.arange(150) // 50).set_index("group")[FIGURES]
    assert shares.loc[2].isna().all(axis=None) and shares.loc[[0, 1]].notna().all(axis=None)


def test_an_audit_that_drew_unvoted_items_speaks_for_them_too():
    y, truth = lenient_panel()
    y = y.select_votes(truth.to_numpy()[y.task_codes] == 1)
    shares = class_shares(MajorityVote().fit(None, y), y, audit=truth.sample(200, random_state=0))
    assert covers(shares[1:], truth.mean())


@pytest.mark.parametrize("share", [0.5, 0.02, 0.99])
def test_an_audit_gives_an_interval_for_the_true_share(share):
    y, truth = lenient_panel(share=share)
    model = MajorityVote().fit(None, y)
    audits = [truth.sample(100, random_state=seed) for seed in range(80)]
    passes = pd.concat([class_shares(model, y, audit=audit)[1:] for audit in audits])
    assert set(passes["basis"]) == {"random sample"}
    assert covers(passes, truth.mean()).mean() >= 0.9
    assert (passes["high"] - passes["low"]).mean() < (0.175 if share == 0.5 else 0.08)


def test_an_audit_overturns_a_panel_that_is_always_wrong():
    y, _ = lenient_panel()
    model = DawidSkene().fit(None, y)
    opposite = 1 - model.labels_
    assert covers(class_shares(model, y, audit=opposite[:100])[1:], opposite.mean())


@pytest.mark.parametrize("n_answers", [1, 3])
def test_a_tiny_audit_does_no_harm_and_claims_little(n_answers):
    y, truth = lenient_panel()
    model = DawidSkene().fit(None, y)
    audits = [truth.sample(n_answers, random_state=seed) for seed in range(40)]
    passes = pd.concat([class_shares(model, y, audit=audit)[1:] for audit in audits])
    assert (passes["share"] - truth.mean()).abs().mean() < model.probas_[1].mean() - truth.mean()
    assert covers(passes, truth.mean()).mean() >= 0.95


def test_fitting_with_the_audit_does_not_narrow_the_interval():
    y, truth = lenient_panel()
    audit = truth.sample(100, random_state=0)
    without = class_shares(CrowdGP().fit(None, y), y, audit=audit)
    fitted_with = class_shares(CrowdGP().fit(None, y, audit=audit), y)
    assert set(fitted_with["basis"]) == {"random sample"}
    widths = [table["high"] - table["low"] for table in (fitted_with, without)]
    np.testing.assert_allclose(*widths, rtol=0.05)


def test_gold_counts_for_its_own_items_only():
    y, truth = lenient_panel()
    model, gold = DawidSkene().fit(None, y), truth.sample(100, random_state=0)
    shares = class_shares(model, y, gold)
    assert set(shares["basis"]) == {"panel's opinion"}
    assert shares.loc[1, "share"] == pytest.approx(gold.combine_first(model.probas_[1]).mean())


def test_corrections_leave_the_audits_figures_as_they_are():
    y, truth = lenient_panel()
    model, audit = DawidSkene().fit(None, y), truth.sample(100, random_state=0)
    corrections = truth[model.labels_ != truth][:60]
    alone = class_shares(model, y, audit=audit)
    pd.testing.assert_frame_equal(class_shares(model, y, corrections, audit=audit), alone)
    both = class_shares(CrowdGP().fit(None, y, gold=corrections, audit=audit), y)
    alone = class_shares(CrowdGP().fit(None, y, audit=audit), y)
    np.testing.assert_allclose(both[FIGURES], alone[FIGURES], atol=0.005)


def test_a_slice_of_the_items_takes_its_part_of_the_models_audit():
    y, truth = lenient_panel()
    model = CrowdGP().fit(None, y, audit=truth[::10])
    pd.testing.assert_frame_equal(
        class_shares(model, y[:500]), class_shares(model, y[:500], audit=truth[:500:10])
    )


def test_each_group_is_corrected_for_its_own_bias():
    y, truth = lenient_panel(1200)
    model = MajorityVote().fit(None, y)
    flattered = (model.labels_ > truth) | (np.arange(1200) < 300)
    by = pd.Series(np.where(flattered, "flattered", "fair"))
    true_shares = truth.groupby(by).mean().to_numpy()
    covered, errors = [], []
    for seed in range(40):
        shares = class_shares(model, y, by=by[::-1], audit=truth.sample(150, random_state=seed))
        covered.append(covers(shares[shares["label"] == 1], true_shares))
        errors.append(shares["share"][1::2] - true_shares)
    assert list(shares)[:2] == ["group", "label"]
    np.testing.assert_allclose(shares.groupby("group")["share"].sum(), 1)
    assert (np.mean(covered, axis=0) >= 0.9).all()
    assert np.abs(np.mean(errors, axis=0)).max() < 0.03


def test_an_audit_brings_the_systems_nearer_the_truth_and_keeps_their_order():
    y, truth, system, _ = judged_systems()
    true_shares = truth.groupby(system).mean().to_numpy()

    def scores(audit):
        shares = class_shares(CrowdGP().fit(None, y, audit=audit), y, by=system)[1::2]
        error = np.sqrt(np.mean((shares["share"] - true_shares) ** 2))
        return (
            error,
            kendalltau(shares["share"], true_shares)[0],
            covers(shares, true_shares).mean(),
        )

    error_before, tau_before, _ = scores(None)
    audits = [truth.sample(100, random_state=seed) for seed in range(12)]
    error, tau, coverage = np.mean([scores(audit) for audit in audits], axis=0)
    assert error < 0.6 * error_before and tau > tau_before - 0.05 and coverage >= 0.9


def test_an_audit_of_whole_prompts_is_a_cluster_sample():
    y, truth, _, prompt = judged_systems()
    model, rng = MajorityVote().fit(None, y), np.random.default_rng(0)
    audits = [truth[np.isin(prompt, rng.permutation(300)[:25])] for _ in range(60)]

    def coverage(paired_by):
        tables = [class_shares(model, y, audit=audit, paired_by=paired_by) for audit in audits]
        return covers(pd.concat(tables).loc[1], truth.mean()).mean()

    assert coverage(prompt) >= 0.88 and coverage(None) < 0.7


def test_an_audit_of_single_items_is_no_cluster_sample():
    y, truth, _, prompt = judged_systems()
    model, audit = MajorityVote().fit(None, y), truth.sample(1000, random_state=0)
    paired, plain = (class_shares(model, y, audit=audit, paired_by=by) for by in (prompt, None))
    np.testing.assert_allclose(paired[FIGURES], plain[FIGURES], atol=0.001)


def test_whole_prompts_stay_whole_where_a_few_answers_are_missing():
    y, truth, _, prompt = judged_systems()
    model, audit = MajorityVote().fit(None, y), truth[prompt < 25]
    audits = audit, audit.sample(frac=0.9, random_state=0)
    tables = [class_shares(model, y, audit=one, paired_by=prompt) for one in audits]
    np.testing.assert_allclose(*(table["high"] - table["low"] for table in tables), rtol=0.1)


def test_the_audits_order_keeps_prompts_whole_and_ignores_the_order_of_rows():
    tasks, prompts = pd.Index(range(60)), np.arange(60) % 20
    order = audit_order(tasks, prompts)
    assert (
        sorted(order) == list(tasks) and (np.ptp(prompts[order].reshape(20, 3), axis=1) == 0).all()
    )
    backwards = audit_order(tasks[::-1], prompts[::-1].astype(str))
    assert tasks[::-1][backwards].tolist() == tasks[order].tolist()


def test_a_group_without_answers_or_with_all_of_them():
    y, truth = lenient_panel(300)
    audit = truth.sample(100, random_state=0)
    by = pd.Series("rest", truth.index)
    by[audit.index[:5]] = "all"
    by[truth.index.difference(audit.index)[:5]] = "none"
    shares = class_shares(MajorityVote().fit(None, y), y, by=by, audit=audit)
    shares = shares.set_index(["group", "label"])
    assert shares.loc[("none", 1), ["low", "high"]].tolist() == [0, 1]
    assert shares.loc[("all", 1), FIGURES].tolist() == pytest.approx([audit[:5].mean()] * 3)


def test_a_class_that_only_the_answers_have_gets_its_share():
    y, truth = lenient_panel()
    truth[::10] = 2
    shares = class_shares(DawidSkene().fit(None, y), y, audit=truth[audit_order(y.tasks)[:200]])
    assert covers(shares, truth.value_counts(normalize=True).sort_index()).all()


def test_mean_ratings_are_neither_stretched_apart_nor_drawn_together():
    covered = []
    for seed in range(6):
        y, truth, group = raters(seed=seed)
        table = mean_ratings(CrowdGP().fit(None, y), y, by=group)
        plain = y.to_frame()["label"].groupby(group[y.task_codes]).mean()
        np.testing.assert_allclose(table["rating"], plain)
        covered.append(covers(table, truth.groupby(group).mean()))
    assert np.mean(covered) >= 0.9


def test_an_audit_takes_a_shared_lean_out_of_the_mean_ratings():
    y, truth, group = raters(lean=0.7)
    model, true_means = MajorityVote().fit(None, y), truth.groupby(group).mean()
    assert not covers(mean_ratings(model, y, by=group), true_means).any()
    audits = [truth.sample(200, random_state=seed) for seed in range(30)]
    tables = [mean_ratings(model, y, by=group, audit=audit) for audit in audits]
    assert np.mean([covers(table, true_means) for table in tables]) >= 0.9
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
    with pytest.raises(ValueError, match="each item's prompt, not the name 'question'"):
        class_shares(model, y[:40], paired_by="question")
    with pytest.raises(ValueError, match="order="):
        mean_ratings(model, y[:40])


def test_the_interval_matches_ppi_python_on_many_items():
    ppi = pytest.importorskip("ppi_py", reason="needs the peers group")
    y, truth = lenient_panel(100_000)
    model, audit = DawidSkene().fit(None, y), truth.sample(1000, random_state=0)
    f = model.probas_[1]
    expected = ppi.ppi_mean_ci(
        audit.to_numpy(), f[audit.index].to_numpy(), f.drop(audit.index).to_numpy(), alpha=0.05
    )
    found = class_shares(model, y, audit=audit).loc[1, ["low", "high"]].to_numpy(dtype=float)
    np.testing.assert_allclose(found, np.ravel(expected), atol=0.001)
