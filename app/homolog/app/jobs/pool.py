"""Runs work off the event loop, with progress and cancellation. On each channel the newest request wins."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QThreadPool, Signal

from homolog.app.state.numbers import duration
from homolog.engine.errors import Cancelled, HomologError

THREADS = 6
STACK_BYTES = 16 << 20

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(eq=False)
class Job:
    """One piece of work. The work is handed its job, which is also its `progress` callback."""

    channel: str
    title: str
    work: Callable[["Job"], Any]
    done: Callable[[Any], object] | None
    abandoned: Callable[[], object] | None
    keys: frozenset[str]
    quiet: bool
    precious: bool
    deliver: Callable[[Callable[[], object]], None]
    fraction: float = 0.0
    message: str = ""
    compiling: bool = False
    """Whether it has had to compile a kernel, as happens on the very first run only."""
    started: float = field(default_factory=time.monotonic)
    cancelled: threading.Event = field(default_factory=threading.Event)

    def __call__(self, fraction: float, message: str, /) -> None:
        self.fraction, self.message = fraction, message
        if self.cancelled.is_set():
            raise Cancelled

    def post(self, call: Callable[[], object]) -> None:
        """Have the event loop make a call, unless this job is cancelled by then."""
        self.deliver(lambda: None if self.cancelled.is_set() else call())

    def ask(self, call: Callable[[], T]) -> T:
        """Have the event loop make a call, and wait for its result."""
        answer: Future[T] = Future()

        def respond() -> None:
            try:
                answer.set_result(call())
            except Exception as error:
                answer.set_exception(error)

        self.post(respond)
        return self.wait_for(answer)

    def wait_for(self, answer: Future[T]) -> T:
        while not wait([answer], timeout=0.05).done:
            self(self.fraction, self.message)
        return answer.result()

    def status(self, activity: str = "") -> str:
        """What it is doing, and how long that will take once this can be told."""
        activity, elapsed = activity or self.message or self.title, time.monotonic() - self.started
        if self.compiling:
            return f"{activity} (slower this once: compiling)"
        if elapsed > 1 and 0.05 < self.fraction < 1:
            return f"{activity}, about {duration(elapsed * (1 - self.fraction) / self.fraction)} left"
        return activity


class Pool(QObject):
    changed = Signal()
    """A job began or ended."""
    failed = Signal(str)
    _posted = Signal()

    def __init__(self) -> None:
        super().__init__()
        # One thread until `widen`: two threads that import the same packages at once can break each other.
        self._threads = QThreadPool(self)
        self._threads.setMaxThreadCount(1)
        self._threads.setStackSize(STACK_BYTES)
        self._running: dict[str, Job] = {}
        self._waiting: dict[str, Job] = {}
        self._calls: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._closed = False
        self._posted.connect(self._make_call, Qt.ConnectionType.QueuedConnection)

    def widen(self) -> None:
        self._threads.setMaxThreadCount(THREADS)

    def submit(
        self,
        channel: str,
        title: str,
        work: Callable[[Job], T],
        done: Callable[[T], object] | None = None,
        *,
        abandoned: Callable[[], object] | None = None,
        keys: Iterable[str] = (),
        interrupt: bool = True,
        quiet: bool = False,
        precious: bool = False,
    ) -> None:
        """Run `work` in a thread, then `done` with its result on the event loop.

        A channel runs one job at a time and keeps only the newest of those that wait. Unless `interrupt` is off, the
        running job is cancelled too. `abandoned` is called when the job fails or is cancelled, but not when a newer
        one takes its place. Removing a shape among `keys` cancels the job. A `quiet` job is not in the status bar.
        The user is asked before a `precious` one is abandoned by closing the window or the session.
        """
        if self._closed:
            return
        job = Job(channel, title, work, done, abandoned, frozenset(keys), quiet, precious, self._deliver)
        if channel not in self._running:
            self._start(job)
        else:
            self._waiting[channel] = job
            if interrupt:
                self._running[channel].cancelled.set()
        self.changed.emit()

    @property
    def jobs(self) -> list[Job]:
        """Those whose results are still wanted, oldest first."""
        return [job for job in (*self._running.values(), *self._waiting.values()) if not job.cancelled.is_set()]

    @property
    def idle(self) -> bool:
        return not self._running

    def find(self, channel: str) -> Job | None:
        return next((job for job in reversed(self.jobs) if job.channel == channel), None)

    def cancel(self, *channels: str) -> None:
        self.cancel_where(lambda job: job.channel in channels)

    def cancel_where(self, chosen: Callable[[Job], bool]) -> None:
        jobs = [job for job in self.jobs if chosen(job)]
        for job in jobs:
            job.cancelled.set()
            if self._waiting.get(job.channel) is job:
                del self._waiting[job.channel]
        for job in jobs:
            if job.abandoned:
                job.abandoned()
        if jobs:
            self.changed.emit()

    def close(self) -> None:
        """Cancel everything, and wait until no thread is left."""
        self._closed = True
        for job in self._running.values():
            job.cancelled.set()
        self._waiting.clear()
        self._threads.waitForDone()
        self._running.clear()
        self._calls = queue.SimpleQueue()

    def _start(self, job: Job) -> None:
        self._running[job.channel] = job
        self._threads.start(partial(self._run, job))

    def _run(self, job: Job) -> None:
        result, problem = None, None
        job.started = time.monotonic()
        try:
            from homolog.engine.compiled import on_first_compilation

            job(0, job.title)
            with on_first_compilation(partial(setattr, job, "compiling", True)):
                result = job.work(job)
        except Cancelled:
            problem = ""
        except HomologError as error:
            problem = str(error)
        except OSError as error:
            problem = f"{job.title} failed: {error}"
        except MemoryError:
            problem = f"{job.title} ran out of memory. Nothing was changed."
        except Exception as error:
            log.exception("%s failed", job.title)
            problem = f"{job.title} failed unexpectedly ({type(error).__name__}: {error}). The log has the details."
        self._deliver(partial(self._finish, job, result, problem))

    def _finish(self, job: Job, result: object, problem: str | None) -> None:
        del self._running[job.channel]
        if job.channel in self._waiting:
            self._start(self._waiting.pop(job.channel))
        if not job.cancelled.is_set():
            if problem:
                self.failed.emit(problem)
            if problem is None and job.done:
                job.done(result)
            elif problem is not None and job.abandoned:
                job.abandoned()
        self.changed.emit()

    def _deliver(self, call: Callable[[], object]) -> None:
        self._calls.put(call)
        self._posted.emit()

    def _make_call(self) -> None:
        if not self._closed:
            self._calls.get_nowait()()
