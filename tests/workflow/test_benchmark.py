import mmap
import os
import time

import numpy as np
import pandas as pd
import pytest

from support.benchmark import files, races, scale
from support.benchmark.contenders import CONTENDERS, Contender, Fitted
from support.benchmark.ratios import against_rivals
from support.benchmark.timing import Record, watched


def broken(size):
    raise MemoryError


def test_a_part_that_fails_loses_no_other(tmp_path):
    record = Record(tmp_path, keep_going=True)
    record.run(lambda: [{"auc": 0.5}])
    record.measure(broken, 7)
    record.measure(lambda: {"later": 2.0})
    figures = pd.read_csv(tmp_path / "benchmark-figures.csv")
    assert figures["measure"].tolist() == ["FAILED with MemoryError: broken(7)", "later"]
    assert pd.read_csv(tmp_path / "benchmark-runs.csv")["auc"].tolist() == [0.5]
    with pytest.raises(MemoryError):
        Record(tmp_path).measure(broken, 7)


def test_resuming_runs_only_what_is_missing_or_failed(tmp_path):
    calls = []

    def part(size):
        calls.append(size)
        return {f"size {size}": size} if len(calls) != 2 else broken(size)

    for _ in range(2):
        record = Record(tmp_path, keep_going=True, resume=True)
        for size in (1, 2):
            record.measure(part, size)
    assert calls == [1, 2, 2]
    assert pd.read_csv(tmp_path / "benchmark-figures.csv")["value"].tolist() == [1, 2]
    Record(tmp_path).measure(part, 1)
    assert calls[-1] == 1


def test_memory_that_is_freed_again_is_seen():
    def hold_80_mb():
        # New pages, since the allocator may reuse ones that earlier tests left in memory.
        with mmap.mmap(-1, 80_000_000, access=mmap.ACCESS_COPY) as pages:
            np.frombuffer(pages).fill(1)
            time.sleep(0.3)

    assert 70 < watched(hold_80_mb)["added_mb"] < 120


def test_each_stage_is_scored_against_the_truth(monkeypatch):
    def stages(data, seed):
        for sign in (-1, 1):
            yield Fitted(
                lambda X, sign=sign: np.outer(np.abs(X).max(axis=1), [0, sign]), data.truth
            )

    monkeypatch.setitem(CONTENDERS, "oracle", Contender(stages))
    runs = pd.DataFrame(races.measure("cubes", "oracle", 50, 2))
    assert runs[["seed", "stage", "auc", "labels"]].to_numpy().tolist() == [
        [seed, stage, stage, 1] for seed in (0, 1) for stage in (0, 1)
    ]


def test_a_contender_without_its_library_is_left_out(monkeypatch):
    monkeypatch.setitem(CONTENDERS, "absent", Contender(broken, ("no_such_library.part",)))
    assert races.race("cubes", "absent", 50) == []


@pytest.mark.parametrize("method", ["CrowdGP on text", "Dawid-Skene + logistic"])
def test_both_text_pipelines_learn_the_invented_texts(method):
    assert races.measure("short texts", method, 300, 1)[0]["auc"] > 0.6


def test_a_command_that_fails_is_not_timed():
    with pytest.raises(RuntimeError, match="no luck"):
        files.run_python(["-c", "raise SystemExit('no luck')"])


def test_ratios_pair_the_last_stages_at_the_same_size():
    runs = pd.DataFrame(
        [
            ("RFF-200", 10, 1.0, 0.75),
            ("RFF-200", 99, 7.0, 0.9),
            ("crowd-kit + SVGP", 10, 2.0, 0.1),
            ("crowd-kit + SVGP", 10, 4.0, 0.5),
        ],
        columns=["method", "n", "seconds", "auc"],
    ).assign(problem="cubes", seed=0, labels=1.0, predict_seconds=0.0, peak_mb=1.0)
    assert against_rivals(runs)[["n", "time", "auc"]].to_numpy().tolist() == [[10, 0.25, 0.25]]


def test_dask_leaves_no_settings_to_the_parts_that_follow():
    pytest.importorskip("distributed")
    before = dict(os.environ)
    assert scale.on_dask("CrowdGP", 500)
    assert dict(os.environ) == before
