"""Whether a public dataset can be loaded without a download."""

import os
from pathlib import Path

from crowdgp.datasets.download import open_cache


def at_hand(dataset: str) -> bool:
    """True if the mirror or the cache holds each of its files."""
    store = open_cache()
    folders = [store.abspath, os.environ.get("CROWDGP_DATA")]
    files = [name for name in store.registry if Path(name).is_relative_to(dataset)]
    if not files:
        raise ValueError(f"No dataset is registered as {dataset!r}.")
    return all(any(Path(folder, name).is_file() for folder in folders if folder) for name in files)
