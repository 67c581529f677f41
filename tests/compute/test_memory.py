import pytest

from crowdgp.compute import memory

GB = 10**9


def version_2(folder, limit):
    stat = f"anon {5 * GB}\nactive_file {GB // 2}\ninactive_file {GB // 2}"
    files = {"memory.max": limit, "memory.current": 6 * GB, "memory.stat": stat}
    return {folder + name: text for name, text in files.items()}


VERSION_1 = {
    "memory/memory.limit_in_bytes": 7 * GB,
    "memory/memory.usage_in_bytes": 6 * GB,
    "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {GB}",
}


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", version_2("", 7 * GB)),
        ("0::/job/step", version_2("job/", 7 * GB) | version_2("job/step/", "max")),
        ("5:cpu:/\n4:memory:/docker/abc", VERSION_1),
    ],
    ids=["container", "cluster job", "version 1"],
)
def test_a_groups_limit_counts_less_all_that_it_uses_but_cache(own, files, tmp_path, monkeypatch):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    host = memory.psutil.virtual_memory()._replace(available=500 * GB)
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: host)
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    with pytest.raises(MemoryError, match=r"This needs 3.0 GB, and 2.0 GB is free. Do less."):
        memory.check_memory(3 * GB, "This", "Do less.")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "not Linux")
    assert memory.available_memory() == 500 * GB
