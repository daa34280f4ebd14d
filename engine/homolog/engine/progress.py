"""The one protocol by which long work reports and is cancelled."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Progress(Protocol):
    """Called at least a few times a second. To cancel the work, raise `Cancelled` from it."""

    def __call__(self, fraction: float, message: str, /) -> None: ...


def silent(fraction: float, message: str, /) -> None:
    """Report nothing and never cancel."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """Give a sub-task the stretch of the bar from `start` to `end`."""
    return lambda fraction, message: progress(start + (end - start) * fraction, message)


@contextmanager
def holding(lock: threading.Lock, progress: Progress, message: str) -> Iterator[None]:
    """Hold the lock. The wait for it is reported, and can be cancelled."""
    while not lock.acquire(timeout=0.1):
        progress(0, message)
    try:
        yield
    finally:
        lock.release()
