import os
import signal

import numpy as np
import pytest
from conftest import make_crowd
from threadpoolctl import threadpool_limits

from crowdgp import RFFGPCR, VFFGPCR, CrowdGP, rows

MAKERS = {
    "rff": lambda: RFFGPCR(30, random_state=0, progress=False),
    "crowdgp": lambda: CrowdGP(n_inducing=60, progress=False),
}


@pytest.fixture(scope="module")
def large():
    X, y, _ = make_crowd(40_000, votes_per_item=3)
    return (
        X.astype(np.float32),
        y,
        {name: make().fit(X.astype(np.float32), y) for name, make in MAKERS.items()},
    )


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed", reason="Dask is an optional extra")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.mark.parametrize("name", MAKERS)
def test_a_mapped_file_on_two_threads_gives_the_same_fit(name, large, tmp_path):
    X, y, local = large
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    with threadpool_limits(2):
        model = MAKERS[name]().fit(mapped, y)
        np.testing.assert_allclose(
            model.predict_proba(mapped), local[name].predict_proba(X), atol=1e-5
        )


def test_a_mapped_file_is_not_loaded_to_check_it(tmp_path):
    mapped = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.int16, (50, 3))
    assert np.shares_memory(VFFGPCR()._check_features(mapped, None, reset=True), mapped)


@pytest.mark.parametrize("kill", [False, True])
@pytest.mark.parametrize("name", MAKERS)
def test_dask_matches_the_local_fit(name, kill, large, client, monkeypatch):
    import dask.array as da

    X, y, local = large
    client.wait_for_workers(2, timeout=60)
    sweeps, sweep, before = [], rows.DaskRows.sweep, set(client.run(os.getpid).values())

    def counted(self, *arguments):
        result = sweep(self, *arguments)
        sweeps.append(result[0])
        if kill and len(sweeps) == (9 if name == "rff" else 3):
            os.kill(min(before), signal.SIGKILL)  # one of this test's own two workers
        return result

    monkeypatch.setattr(rows.DaskRows, "sweep", counted)
    remote = da.from_array(X, chunks=(11_000, 2))
    model = MAKERS[name]().fit(remote, y)
    np.testing.assert_allclose(model.probas_, local[name].probas_, atol=1e-4)
    np.testing.assert_allclose(model.predict_proba(remote), local[name].predict_proba(X), atol=1e-4)
    assert max(np.size(term) for sums in sweeps for term in sums) < len(X) / 2
    client.wait_for_workers(2, timeout=60)
    assert (set(client.run(os.getpid).values()) != before) == kill
