"""How numba kernels are compiled and shared out among the cores.

Kernels are serial and release the GIL. numba's own parallel layers either abort when two threads enter them at once,
as the window's jobs do, or reset torch's thread count.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import pairwise
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import event

from homolog.engine.limits import allowed_cores

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# numba counts the cores that this process may run on, and honours NUMBA_NUM_THREADS.
CORES = allowed_cores(numba.config.NUMBA_NUM_THREADS)
# All of fast maths but the promise of finite values: kernels compare against NaN and infinity.
_FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}
_HELPER = "homolog-kernel"
_pools: dict[int, ThreadPoolExecutor] = {}


def kernel(function: Callable[Parameters, Result], **options: bool) -> Callable[Parameters, Result]:
    """Compile at first use, and keep the result on disk."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # Neither the install nor the home folder can be written, as in some containers.
        compiled.enable_caching()
    return cast(Callable[Parameters, Result], compiled)


def bare_kernel(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A kernel that allocates nothing, and so is spared the reference counting on every array that it passes on."""
    return kernel(function, _nrt=False)


def inlined(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A small helper that is compiled into the kernels that call it."""
    compile_ = numba.njit(forceinline=True, fastmath=_FAST_MATH, error_model="numpy", no_cpython_wrapper=True)
    return cast(Callable[Parameters, Result], compile_(function))


def run_together(tasks: Sequence[Callable[[], Result]]) -> list[Result]:
    """Run tasks on the cores. The caller takes back whatever is still queued, so nesting cannot deadlock."""
    if CORES == 1 or len(tasks) < 2:
        return [task() for task in tasks]
    if os.getpid() not in _pools:  # A forked child has none of its parent's threads.
        _pools[os.getpid()] = ThreadPoolExecutor(CORES - 1, _HELPER)
    futures = [_pools[os.getpid()].submit(task) for task in tasks[1:]]
    results = {0: tasks[0]()}
    for index in range(len(futures), 0, -1):
        if futures[index - 1].cancel():
            results[index] = tasks[index]()
    return [results[index] if index in results else futures[index - 1].result() for index in range(len(tasks))]


def in_helper_thread() -> bool:
    """Whether this is one of the threads that `run_together` hands tasks to."""
    return threading.current_thread().name.startswith(_HELPER)


def run_in_ranges(work: Callable[[int, int], object], count: int, grain: int) -> None:
    """Call `work(start, stop)` over `range(count)`, in parts of at least `grain`."""
    parts = max(1, min(4 * CORES, count // grain))
    cuts = [count * part // parts for part in range(parts + 1)]
    run_together([partial(work, *cut) for cut in pairwise(cuts)])


@contextmanager
def on_first_compilation(announce: Callable[[], object]) -> Iterator[None]:
    """Call `announce` once if this thread has to compile a kernel, which it does only until that is cached."""
    waiting = {threading.get_ident()}

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            if threading.get_ident() in waiting:
                waiting.clear()
                announce()

        def on_end(self, _: Any) -> None: ...

    with event.install_listener("numba:compile", Listener()):
        yield
