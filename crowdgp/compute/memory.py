"""How much memory this process may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


def check_memory(needed: float, task: str, remedy: str) -> None:
    """Raise a MemoryError now if `task` would later run out of memory, needing that many bytes."""
    if needed > (free := available_memory()):
        raise MemoryError(
            f"{task} needs {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {remedy}"
        )


def available_memory() -> int:
    """Bytes: what the machine has free, within the limits of a container or a cluster job."""
    held = psutil.Process().memory_info().rss
    return max(min([psutil.virtual_memory().available, *(cap - held for cap in _limits())]), 0)


def _limits() -> Iterator[int]:
    """Docker and Slurm set theirs on the process's control group, or on one above it."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        file = "memory.limit_in_bytes" if controllers else "memory.max"  # version 1, or 2
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                yield int((GROUPS / controllers / folder / file).read_text())
