"""Tasks that fail alone, and what runs them."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from homolog.engine.errors import Cancelled, HomologError
from homolog.engine.progress import Progress, silent

Key = TypeVar("Key")
Result = TypeVar("Result")
Value = TypeVar("Value")
Task: TypeAlias = Callable[[Progress], Result]

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Failure:
    """Why one task gave no result."""

    cause: str


LOST = Failure("its worker died each time that it was tried, perhaps for want of memory")


class Shared(Generic[Value]):
    """What many tasks need. It is packed once, and each worker keeps one copy, with all that the copy has cached."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (self._packed,)

    @cached_property
    def _packed(self) -> bytes:
        return pickle.dumps(self.value)


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Shared[Any]:
    return Shared(pickle.loads(packed))


class Runner(Protocol):
    def run(self, tasks: Iterable[tuple[Key, Task[Result]]], tick: Progress) -> Iterator[tuple[Key, Result | Failure]]:
        """Results as they come. Tasks are drawn only as workers are about to need them, so few are in memory.

        `tick` hears how far the task in hand is, where that is known, and any reason why nothing is happening.
        """

    def close(self) -> None: ...


def attempt(task: Task[Result], progress: Progress = silent) -> Result | Failure:
    try:
        return task(progress)
    except Cancelled:
        raise
    except HomologError as error:
        return Failure(str(error))
    except Exception as error:  # One specimen must not end a night's run.
        return Failure(f"failed unexpectedly ({type(error).__name__}: {error})")


class InProcessRunner:
    def run(self, tasks: Iterable[tuple[Key, Task[Result]]], tick: Progress) -> Iterator[tuple[Key, Result | Failure]]:
        return ((key, attempt(task, lambda fraction, _: tick(fraction, ""))) for key, task in tasks)

    def close(self) -> None: ...


class RemoteRunner:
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
