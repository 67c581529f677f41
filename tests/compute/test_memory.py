import pytest

from crowdgp.compute import memory

GB = 10**9


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": 2 * GB}),
        ("0::/job/step", {"job/memory.max": 2 * GB, "job/step/memory.max": "max"}),
        ("5:cpu:/\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 2 * GB}),
    ],
    ids=["container", "cluster job", "version 1"],
)
def test_a_jobs_own_limit_counts(own, files, tmp_path, monkeypatch):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    host = memory.psutil.virtual_memory()._replace(available=500 * GB)
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: host)
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    with pytest.raises(MemoryError, match=r"This needs 3.0 GB, and [01]\.\d GB is free. Do less."):
        memory.check_memory(3 * GB, "This", "Do less.")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "not Linux")
    assert memory.available_memory() == 500 * GB
