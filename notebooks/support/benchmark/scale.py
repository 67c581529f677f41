"""Fits from disk, with many workers, and on Dask."""

import logging
import os
import tempfile
import warnings
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

from crowdgp import RFFGPCR, CrowdGP
from crowdgp.compute.rows import chunks
from crowdgp.datasets import (
    CUBES_SENSITIVITY,
    CUBES_SPECIFICITY,
    binary_confusions,
    make_cubes,
    one_coin_confusions,
    simulate_votes,
)
from support.benchmark.timing import Figures, in_fresh_process, seconds, watched
from support.metrics import auc

MODELS = {
    "RFF-200": partial(RFFGPCR, 200, random_state=0, progress=False),
    "CrowdGP": partial(CrowdGP, random_state=0, progress=False),
}


def from_disk(name: str, n: int) -> Figures:
    """Cubes in a mapped file."""
    with tempfile.TemporaryDirectory() as folder:
        path, truth = Path(folder, "X.npy"), np.empty(n, dtype=np.int8)
        mapped = np.lib.format.open_memmap(path, "w+", np.float32, (n, 15))
        for at, part in enumerate(chunks(n, 1_000_000)):
            mapped[part], _, truth[part] = make_cubes(part.stop - part.start, random_state=100 + at)
        del mapped
        cost, size = in_fresh_process(_fit_mapped, name, path, truth), path.stat().st_size / 1e6
    title = f"{name}, {n:,} items from disk"
    return {
        f"{title}: seconds": cost["seconds"],
        f"{title}: test AUC": cost["auc"],
        f"{title}: MB beside the {size:.0f} MB file": cost["private_mb"],
    }


def many_workers(name: str, n: int) -> Figures:
    """Cubes with three votes for each item, and a worker for every ten."""
    added = in_fresh_process(_fit_many_workers, name, n)["added_mb"]
    return {f"{name}, {n:,} items, {n // 10:,} workers: MB added": added}


def on_dask(name: str, n: int) -> Figures:
    """Two worker processes of one thread each, against the local fit on all of this job's cores."""
    if not find_spec("distributed"):
        return {}
    import dask.array as da
    from distributed import Client, LocalCluster

    X, y, _ = make_cubes(n, random_state=0)
    X = X.astype(np.float32)
    here, there = MODELS[name](), MODELS[name]()
    local = seconds(partial(here.fit, X, y))
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        mock.patch.dict(os.environ),  # or later parts inherit Dask's settings of threads and malloc
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Sending large graph")
        client.run(_prepare_worker, type(here).__module__)
        remote = client.persist(da.from_array(X, chunks=(n // 4 + 7, -1)))
        remote.sum().compute()  # waits for the rows to arrive
        elapsed = seconds(partial(there.fit, remote, y))
    gaps = (here.probas_ - there.probas_).abs()
    title = f"{name} on Dask, {n:,} items"
    return {
        f"{title}: seconds": elapsed,
        f"{title}: time over local": elapsed / local,
        f"{title}: largest difference in a probability": gaps.max(axis=None),
    }


def _prepare_worker(module: str) -> None:
    """Workers inherit Snakemake's number of BLAS threads, which is meant for the whole job."""
    import_module(module)
    threadpool_limits(1)


def _fit_mapped(name: str, path: Path, truth: np.ndarray) -> Figures:
    confusions, model = binary_confusions(CUBES_SENSITIVITY, CUBES_SPECIFICITY), MODELS[name]()
    y = simulate_votes(truth, confusions, random_state=0)
    cost = watched(partial(model.fit, np.load(path, mmap_mode="r"), y))
    X_test, _, truth_test = make_cubes(20_000, random_state=1)
    return cost | {"auc": auc(model.predict_proba(X_test), truth_test)}


def _fit_many_workers(name: str, n: int) -> Figures:
    X, _, truth = make_cubes(n, random_state=0)
    confusions = one_coin_confusions(np.random.default_rng(0).uniform(0.6, 0.95, n // 10), 2)
    y = simulate_votes(truth, confusions, 3, random_state=0)
    return watched(partial(MODELS[name]().fit, X, y))
