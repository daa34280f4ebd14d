"""Choosing where tasks run: in this process, in local processes or on a dask cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from homolog.engine.compiled import CORES
from homolog.engine.limits import free_memory
from homolog.engine.populations.running.local import LocalRunner
from homolog.engine.populations.running.tasks import InProcessRunner, Runner
from homolog.engine.populations.settings import Workers
from homolog.engine.settings import Device

_WORKER_BYTES = 1_200_000_000
_FEWEST_TASKS = 4
"""Fewer would not repay the seconds that a process takes to start."""


@contextmanager
def open_runner(workers: Workers, device: Device, tasks: int) -> Iterator[Runner]:
    """Workers for about that many tasks at a time. On leaving, whatever still runs is stopped."""
    runner: Runner
    if workers.scheduler:
        from homolog.engine.populations.running.cluster import ClusterRunner

        runner = ClusterRunner(workers.scheduler)
    else:
        from homolog.engine.kernels.devices import choose_device

        fitting = count_workers(tasks, CORES, free_memory(), choose_device(device).type == "cuda")
        count = min(workers.count or fitting, tasks)
        runner = LocalRunner(count) if count > 1 else InProcessRunner()
    with closing(runner):
        yield runner


def count_workers(tasks: int, cores: int, free_bytes: int, on_gpu: bool) -> int:
    """One for each core, as far as memory allows. A GPU serves one fit at a time.

    >>> count_workers(50, 8, 32e9, False), count_workers(50, 8, 4e9, False), count_workers(50, 8, 32e9, True)
    (8, 3, 1)
    """
    return 1 if on_gpu or tasks < _FEWEST_TASKS else max(1, min(tasks, cores, int(free_bytes // _WORKER_BYTES)))
