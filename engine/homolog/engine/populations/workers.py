"""Running the same tasks in this process, in local processes or on a dask cluster."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

import loky
import psutil

from homolog.engine.compiled import CORES
from homolog.engine.errors import Cancelled, DeviceError, HomologError
from homolog.engine.limits import free_memory
from homolog.engine.populations.settings import Workers
from homolog.engine.progress import Progress, silent
from homolog.engine.settings import Device

Key = TypeVar("Key")
Result = TypeVar("Result")
Task: TypeAlias = Callable[[Progress], Result]

_WORKER_BYTES = 1_200_000_000
_FEWEST_TASKS = 4
"""Fewer would not repay the seconds that a process takes to start."""
_THREAD_COUNTS = "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
_NO_LEAK_CHECK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
"""loky takes a specimen that is larger than the first for a leak, warns of it, and starts the worker anew."""
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Failure:
    """Why one task gave no result."""

    cause: str


LOST = Failure("its worker died each time that it was tried, perhaps for want of memory")


class Crew(Protocol):
    def run(self, tasks: Iterable[tuple[Key, Task[Result]]], tick: Progress) -> Iterator[tuple[Key, Result | Failure]]:
        """Results as they come. Tasks are drawn only as workers are about to need them, so few are in memory.

        `tick` hears how far the task in hand is, where that is known, and any reason why nothing is happening.
        """

    def close(self) -> None: ...


@contextmanager
def open_crew(workers: Workers, device: Device, tasks: int) -> Iterator[Crew]:
    """Workers for about that many tasks at a time. On leaving, whatever still runs is stopped."""
    crew: Crew
    if workers.scheduler:
        from homolog.engine.populations.cluster import ClusterCrew

        crew = ClusterCrew(workers.scheduler)
    else:
        from homolog.engine.kernels.devices import choose_device

        fitting = count_workers(tasks, CORES, free_memory(), choose_device(device).type == "cuda")
        count = min(workers.count or fitting, tasks)
        crew = LocalCrew(count) if count > 1 else _Alone()
    with closing(crew):
        yield crew


def count_workers(tasks: int, cores: int, free_bytes: int, on_gpu: bool) -> int:
    """One for each core, as far as memory allows. A GPU serves one fit at a time.

    >>> count_workers(50, 8, 32e9, False), count_workers(50, 8, 4e9, False), count_workers(50, 8, 32e9, True)
    (8, 3, 1)
    """
    return 1 if on_gpu or tasks < _FEWEST_TASKS else max(1, min(tasks, cores, int(free_bytes // _WORKER_BYTES)))


def attempt(task: Task[Result], progress: Progress = silent) -> Result | Failure:
    try:
        return task(progress)
    except Cancelled:
        raise
    except HomologError as error:
        return Failure(str(error))
    except Exception as error:  # One specimen must not end a night's run.
        return Failure(f"failed unexpectedly ({type(error).__name__}: {error})")


class _Alone:
    def run(self, tasks: Iterable[tuple[Key, Task[Result]]], tick: Progress) -> Iterator[tuple[Key, Result | Failure]]:
        return ((key, attempt(task, lambda fraction, _: tick(fraction, ""))) for key, task in tasks)

    def close(self) -> None: ...


class RemoteCrew:
    """Keeps other processes fed, and tries once more a task whose worker died."""

    def capacity(self) -> int:
        raise NotImplementedError

    def submit(self, task: Task[Result]) -> Future[Result | Failure]:
        raise NotImplementedError

    def collect(self, future: Future[Result | Failure]) -> Result | Failure:
        """The result of a finished task, or `LOST`."""
        raise NotImplementedError

    def note(self) -> str:
        """Why nothing is happening, if that is known."""
        return ""

    def run(self, tasks: Iterable[tuple[Key, Task[Result]]], tick: Progress) -> Iterator[tuple[Key, Result | Failure]]:
        running: dict[Future[Result | Failure], tuple[Key, Task[Result] | None]] = {}

        def finished() -> Iterator[tuple[Key, Result | Failure]]:
            tick(0, self.note())
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                (key, again), result = running.pop(future), self.collect(future)
                if result is LOST and again:
                    running[self.submit(again)] = key, None
                else:
                    yield key, result

        for key, task in tasks:
            while len(running) >= self.capacity():
                yield from finished()
            running[self.submit(task)] = key, task
        while running:
            yield from finished()


class LocalCrew(RemoteCrew):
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
