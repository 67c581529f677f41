"""Folders that an earlier release wrote, with a half-filled audit.csv and an edited labels.csv."""

import shutil
from pathlib import Path

import pytest
from jobs import fit, read_text, snapshot, summary

from crowdgp import load_model

STORED = Path(__file__).parents[1] / "stored" / "results"
JOBS = {
    "one": ("", {"label": "answer"}),
    "several": ("--question-column question", {"tone": "tone", "topic": "topic"}),
}


@pytest.fixture(params=JOBS)
def job(request, tmp_path, monkeypatch):
    """The flags, and each question's heading in labels.csv and in audit.csv."""
    shutil.copytree(STORED / request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return JOBS[request.param]


def test_the_folder_is_taken_up_whole(job):
    flags, headings = job
    before, audit, labels = snapshot(), read_text("audit"), read_text("labels").set_index("task")
    for _ in range(2):  # the second run reads what the first one wrote
        fit(f"{flags} --audit out/audit.csv --gold out/labels.csv")
        model = load_model("out/model.skops")
        models = getattr(model, "models_", {"label": model})
        for name, heading in headings.items():
            answers = audit.set_index("task")[heading]
            edits = labels[name][labels[name] != labels[f"model_{name}"]]
            assert models[name].audit_.to_dict() == answers[answers != ""].to_dict()
            assert models[name].gold_.to_dict() == edits.to_dict()
        assert sum(len(one.gold_) for one in models.values()) == 1
        assert read_text("audit")[:6].equals(audit[:6])
    assert snapshot()["labels.kept-1.csv"] == before["labels.csv"]
    assert before["audit.csv"] in snapshot().values()
    added = {name.split(".")[0] for name in set(snapshot()) - set(before)}
    assert added <= {"labels", "audit", "review"}
    assert [name for name in read_text("labels") if name in labels] == list(labels)


def test_a_run_that_is_not_given_the_sheets_loses_neither(job):
    before = snapshot()
    assert "has answers for 6 items" in summary(fit(job[0]))["Next step"]
    assert snapshot()["audit.csv"] == before["audit.csv"]
    assert snapshot()["labels.kept-1.csv"] == before["labels.csv"]
