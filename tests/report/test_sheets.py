import re

import numpy as np
import pandas as pd
import pytest
from jobs import fill_audit, fit, read, read_text, summary

from crowdgp import load_model
from crowdgp.report.sheets import save_csv

KEY = "--task-column prompt system --by system"


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    """Three systems answer the same prompts, and two of them are equally good."""
    monkeypatch.chdir(tmp_path)
    rng, skill = np.random.default_rng(0), {"old": 0.0, "twin": 0.0, "new": 0.7}
    items = pd.MultiIndex.from_product([range(150), skill], names=["prompt", "system"])
    items = items.to_frame(index=False)
    ease = rng.normal(0, 2, 150)[items["prompt"]]
    passed = ease + items["system"].map(skill) + rng.normal(0, 0.3, 450) > 0
    items["text"] = "=reply, by " + items["system"] + " to “" + items["prompt"].astype(str) + "”"
    votes = [
        items.assign(judge=judge, label=np.where(passed ^ (rng.random(450) < 0.1), "pass", "fail"))
        for judge in ("ann", "bob", "cy")
    ]
    pd.concat(votes).sample(frac=0.9, random_state=0).to_csv("votes.csv", index=False)
    tasks = items["prompt"].astype(str) + " | " + items["system"]
    return pd.Series(np.where(passed, "pass", "fail"), tasks)


def test_sheets_and_report_show_the_items():
    page = fit(KEY)
    for name in ("labels", "relabel"):
        sheet = read_text(name)
        assert list(sheet)[:4] == ["task", "prompt", "system", "text"]
        assert sheet["task"].equals(sheet["prompt"] + " | " + sheet["system"])
        assert sheet["text"].equals(
            "'=reply, by " + sheet["system"] + " to “" + sheet["prompt"] + "”"
        )
    least_sure = read("labels").nsmallest(1, "confidence")["text"].iloc[0]
    assert least_sure[1:] in page


@pytest.mark.parametrize("name", ["answer", "task", "Label"])
def test_a_key_with_the_name_of_a_sheets_column_reads_back(name, truth):
    votes = pd.read_csv("votes.csv").rename(columns={"label": "verdict", "prompt": name})
    votes.to_csv("votes.csv", index=False)
    options = f"--task-column {name} system --label-column verdict"
    fit(options)
    sheet = fill_audit(truth, 20)
    fit(f"{options} --audit out/audit.csv")
    assert load_model("out/model.skops").results().audit.to_dict() == dict(
        truth[sheet["task"][:20]]
    )


def test_a_filled_plan_is_a_batch_of_votes(truth):
    fit(KEY)
    before, plan = read("labels").set_index("task"), read_text("relabel")
    plan["worker"] = plan["worker"].replace("", "dee")
    plan.loc[:9, "answer"] = plan["task"].map(truth)
    plan.to_csv("batch.csv", index=False)
    fit(KEY, "votes.csv batch.csv")
    after = read("labels").set_index("task")
    added = after["n_votes"] - before["n_votes"]
    assert added[added != 0].to_dict() == dict.fromkeys(plan["task"][:10], 1)
    assert after["text"].equals(before["text"])


@pytest.mark.parametrize("text", ["a, b", 'a "b"', "a\nb", "a\rb"])
def test_a_late_cell_that_needs_quotes_gets_them(text, tmp_path):
    table = pd.DataFrame({"text": ["plain"] * 40_000 + [text]}).reset_index()
    save_csv(table, tmp_path / "sheet.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "sheet.csv"), table)


def test_further_votes_need_no_text():
    pd.DataFrame({"prompt": [0], "system": "old", "judge": "dee", "label": "pass"}).to_csv(
        "batch.csv", index=False
    )
    fit(f"{KEY} --text-column text", "votes.csv batch.csv")
    assert "dee" in set(read("annotators")["worker"])
    assert (read("labels")["text"] != "").all()


def test_pairing_shows_which_differences_are_real():
    fit(KEY)
    unpaired = read("differences")
    found = summary(fit(f"{KEY} --paired-by prompt"))["Groups"]
    paired = read("differences")
    assert ((paired["high"] - paired["low"]) < unpaired["high"] - unpaired["low"]).all()
    assert not unpaired["real"].any()
    assert paired.loc[paired["low"] > 0, "group"].tolist() == ["new", "new"]
    assert paired.loc[paired["real"], "group"].tolist() == ["new"]
    assert "Of the 3 differences between groups, 1 is real" in found


def fill_by_text(name, truth, n):
    """As an expert does, who sees the text and not the id."""
    sheet, tasks = read_text(name), read_text("labels").set_index("text")["task"]
    sheet.loc[: n - 1, "answer"] = sheet["text"].map(tasks).map(truth)
    sheet.to_csv(f"out/{name}.csv", index=False)
    return truth[tasks[sheet["text"][:n]]]


@pytest.mark.parametrize("name", ["audit", "review"])
def test_an_experts_sheet_hides_the_label_and_the_system(name, truth):
    fit(KEY)
    sheet = read_text(name)
    assert list(sheet) == ["task", "prompt", "text", "answer", f"{name}_row"]
    assert not sheet["task"].str.contains("old|twin|new").any()
    given = fill_by_text(name, truth, 20)
    fit(f"{KEY} --{name} out/{name}.csv")
    assert getattr(load_model("out/model.skops"), f"{name}_").to_dict() == dict(given)


def test_an_item_that_only_its_id_describes_keeps_it():
    pd.read_csv("votes.csv").drop(columns="text").to_csv("votes.csv", index=False)
    fit(KEY)
    assert read_text("audit")["task"].isin(read_text("labels")["task"]).all()


def test_a_paired_audit_is_drawn_by_item(truth):
    fit(KEY)
    unpaired = read_text("audit")
    fit(f"{KEY} --paired-by prompt")
    assert read_text("audit").equals(unpaired)
    fill_by_text("audit", truth, 75)
    assert "an audit of 75 answers" in fit(f"{KEY} --paired-by prompt --gold out/audit.csv")
    shares = read("shares").query("label == 'pass'").set_index("group")
    true = (truth == "pass").groupby(lambda task: task.split(" | ")[1]).mean()[shares.index]
    assert true.between(shares["low"], shares["high"]).all()
    assert set(shares["basis"]) == {"random sample"}


def test_an_earlier_sheet_of_whole_prompts_is_carried_on(truth):
    options = f"{KEY} --paired-by prompt --audit out/audit.csv"
    fit(KEY)
    sheet = truth[:300].rename("answer").rename_axis("task").reset_index()
    sheet.loc[60:, "answer"] = ""
    sheet.assign(audit_row=range(1, 301)).to_csv("out/audit.csv", index=False)
    assert re.match("About .* an audit of 60 answers", summary(fit(options))["Labels"])
    fill_by_text("audit", truth, 80)
    assert re.match("About .* an audit of 80 answers", summary(fit(options))["Labels"])


def test_mistakes_that_come_by_the_prompt_widen_the_accuracys_interval(truth):
    fit(KEY)
    sample = read("labels").set_index("task")["label"][truth.index[:60]]
    sample[:18] = sample[:18].map({"pass": "fail", "fail": "pass"})
    sample.rename_axis("task").to_csv("sample.csv")
    widths = []
    for options in ("", "--paired-by prompt"):
        labels = summary(fit(f"{KEY} {options} --audit sample.csv"))["Labels"]
        low, high = map(int, re.search(r"\((\d+)% to (\d+)%\)", labels).groups())
        widths.append(high - low)
    assert widths[1] > 1.3 * widths[0]
