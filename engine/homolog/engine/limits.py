"""The cores and memory that this process may use, which in a container or a cluster's job are not the host's."""

import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

_MEMBERSHIPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
_counting, _blas_limit = threading.Lock(), ExitStack()
_blas_holders: list[None] = []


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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small products, which the engine shares out itself while BLAS's idle threads would spin.

    The limit is the whole process's, so it lasts until the last of any overlapping blocks ends.
    """
    with _counting:
        if not _blas_holders:
            _blas_limit.enter_context(_blas().limit(limits=1))
        _blas_holders.append(None)
    try:
        yield
    finally:
        with _counting:
            _blas_holders.pop()
            if not _blas_holders:
                _blas_limit.close()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(internal_api="openblas")


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of the process's Linux control group and of those above it, in either version's layout."""
    with suppress(OSError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from (_GROUPS / controllers / each for each in (group, *group.parents))
