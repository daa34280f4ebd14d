"""The cores and memory that this process may use, which in a container or a cluster's job are not the host's."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def allowed_cores(cores: int) -> int:
    """That many, or as many as the process's share of CPU time keeps busy."""
    for folder in _control_groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # No such limit, or "max".
                quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
                if quota > 0:
                    cores = min(cores, math.ceil(quota / period))
    return cores


def free_memory() -> int:
    """The bytes that can still be taken. Cached files do not count as used, since they give way."""
    import psutil

    free: int = psutil.virtual_memory().available
    for folder in _control_groups("memory"):
        for limit, used in (("memory.max", "anon"), ("memory.high", "anon"), ("memory.limit_in_bytes", "total_rss")):
            with suppress(OSError, ValueError, KeyError):
                counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                free = min(free, int((folder / limit).read_text()) - int(counts[used]))
    return max(free, 0)


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of the process's Linux control group and of those above it, in either version's layout."""
    with suppress(OSError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from (_GROUPS / controllers / each for each in (group, *group.parents))
