"""How much memory this process may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")
# The files of a group's limit and use, and the prefix of the entries in its memory.stat.
VERSION_1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
VERSION_2 = ("memory.max", "memory.current", "")


def check_memory(needed: float, task: str, remedy: str) -> None:
    """Raise a MemoryError now if `task` would later run out of memory, needing that many bytes."""
    free = available_memory()
    if needed > free:
        raise MemoryError(
            f"{task} needs {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {remedy}"
        )


def available_memory() -> int:
    """Bytes: what the machine has free, within the limits of a container or a cluster job."""
    return max(min([psutil.virtual_memory().available, *_free_in_groups()]), 0)


def _free_in_groups() -> Iterator[int]:
    """Docker and Slurm set their limits on the process's control group, or on one above it."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        names = VERSION_1 if controllers else VERSION_2
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or a limit of "max"
                yield _free_in(GROUPS / controllers / folder, *names)


def _free_in(folder: Path, limit: str, use: str, prefix: str) -> int:
    """The use is that of all the group's processes. It includes cached files, which give way."""
    free = int((folder / limit).read_text()) - int((folder / use).read_text())
    with suppress(OSError):
        counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        free += sum(int(counts.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))
    return free
