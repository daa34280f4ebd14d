"""Tasks in other processes of this machine."""

import os
import signal
import threading
from concurrent.futures import Future
from typing import Any

import loky
import psutil

from homolog.engine.compiled import CORES
from homolog.engine.errors import DeviceError
from homolog.engine.populations.running.tasks import LOST, Failure, RemoteRunner, Result, Task, attempt

_THREAD_COUNTS = "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
_NO_LEAK_CHECK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
"""loky takes a specimen that is larger than the first for a leak, warns of it, and starts the worker anew."""


class LocalRunner(RemoteRunner):
    """An executor for each process, since a process that dies takes down all of its executor's tasks.

    loky's processes, unlike multiprocessing's, do not import the caller's script again.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._idle: list[Any] = []
        self._busy: dict[Future[Any], Any] = {}

    def capacity(self) -> int:
        return self._count

    def submit(self, task: Task[Result]) -> Future[Result | Failure]:
        executor = self._idle.pop() if self._idle else self._start()
        try:
            future: Future[Result | Failure] = executor.submit(attempt, task)
        except loky.BrokenProcessPool:  # It died while idle.
            executor.shutdown(kill_workers=True)
            return self.submit(task)
        self._busy[future] = executor
        return future

    def collect(self, future: Future[Result | Failure]) -> Result | Failure:
        self._idle.append(self._busy.pop(future))
        try:
            return future.result()
        except loky.BrokenProcessPool:
            return LOST

    def close(self) -> None:
        for executor in (*self._idle, *self._busy.values()):
            executor.shutdown(kill_workers=True)

    def _start(self) -> Any:
        variables = dict.fromkeys(_THREAD_COUNTS, str(max(1, CORES // self._count))) | _NO_LEAK_CHECK
        try:
            return loky.ProcessPoolExecutor(1, initializer=_follow_parent, initargs=(os.getpid(),), env=variables)
        except (OSError, NotImplementedError) as error:
            raise DeviceError(f"worker processes cannot be started ({error}); use one worker") from error


def _follow_parent(parent: int) -> None:
    """Leave Ctrl+C to the parent, and end with it even if it is killed."""

    def watch() -> None:
        try:
            psutil.Process(parent).wait()
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
