"""The versions and hardware behind a folder of results."""

import os
import platform
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import joblib
import pandas as pd
import psutil
from threadpoolctl import threadpool_info

LIBRARIES = (
    "numpy",
    "scipy",
    "scikit-learn",
    "pandas",
    "matplotlib",
    "seaborn",
    "snakemake",
    "papermill",
)
PEERS = ("crowd-kit", "cleanlab", "scikit-activeml", "gpytorch", "torch")


def installed(names: Iterable[str]) -> dict[str, str]:
    found = {}
    for name in names:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def job_cores() -> int:
    """This job's cores: its rule's threads, within the limit of its container or queue."""
    allowed = joblib.cpu_count()
    return min(allowed, int(os.environ.get("OMP_NUM_THREADS", allowed)))


def describe_machine() -> pd.DataFrame:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    kernels = {library.get("architecture") for library in threadpool_info()}
    facts = {
        "processor": f"{model[1] if model else platform.processor()}, {joblib.cpu_count()} cores",
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "system": f"{platform.system()} {platform.machine()}",
        "BLAS kernel": ", ".join(sorted(filter(None, kernels))),  # it can double the speed
        "python": platform.python_version(),
        "commit": subprocess.getoutput("git rev-parse --short HEAD 2>/dev/null || echo unknown"),
    }
    return (
        pd.Series(facts | installed(LIBRARIES + PEERS), name="value")
        .rename_axis("name")
        .reset_index()
    )
