"""Where work is done: one job at a time on a GPU that has passed its trial, and otherwise on the CPU."""

import gc
import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import wraps
from typing import ParamSpec, TypeVar, cast

import numpy as np
import torch

from homolog.engine.compiled import CORES, in_helper_thread
from homolog.engine.errors import NOTICES, Cancelled, DeviceError, HomologError, first_line
from homolog.engine.kernels import replay, trial
from homolog.engine.limits import allowed_cores, one_blas_thread
from homolog.engine.progress import Progress, holding, silent
from homolog.engine.settings import Device, check_choice

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

if (_allowed := allowed_cores(torch.get_num_threads())) < torch.get_num_threads():
    torch.set_num_threads(_allowed)  # torch counts the host's cores, even in a container.

faults: list[str] = []
"""How the GPU has failed in this process."""

_FULL = "it ran out of memory"
_HOST_FULL = re.compile("DefaultCPUAllocator|bad_alloc")
_card = threading.Lock()
_narrowing = threading.Lock()
_usual_threads: dict[int, int] = {}
"""For each thread that is taking small steps, the count that torch gets back afterwards."""


@dataclass
class _Job:
    progress: Progress
    held: ExitStack
    has_card: bool = False
    redoing: bool = False


_jobs: dict[int, _Job] = {}
"""For each thread, its outermost guarded call."""


def guarded(work: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """For any function that calls `choose_device`. It must be safe to repeat, and return no tensor of the GPU.

    From that call to its end it has the GPU to itself; while it waits for that, its `progress=` can cancel. If the GPU
    fails, it is called again, and then gets the CPU. Running out of the computer's memory becomes a `DeviceError`.
    """

    @wraps(work)
    def guarding(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        if threading.get_ident() in _jobs:
            return work(*arguments, **options)
        with _new_job(cast(Progress, options.get("progress", silent))) as job:
            try:
                return work(*arguments, **options)
            except Exception as error:
                if not (job.has_card and _may_be_the_cards(error)):
                    raise
                _note_fault(error)
            # Outside the handler, whose traceback holds the failed attempt's memory.
            with suppress(RuntimeError):
                replay.drop_graph()
                gc.collect()
                torch.cuda.empty_cache()
            job.held.close()
            job.has_card, job.redoing = False, True
            return work(*arguments, **options)

    return guarding


def choose_device(device: Device = "auto") -> torch.device:
    """The GPU if it is allowed and sound, and otherwise the CPU. Only `guarded` work may compute on the GPU."""
    job = _jobs.get(threading.get_ident())
    if job and not job.has_card and _gets_card(device, job.progress):
        job.held.enter_context(_using_card(job.progress))
        job.has_card = True
    # Asked again, since the job before may have broken it.
    return torch.device("cuda" if _gets_card(device, silent) else "cpu")


def describe_device(device: Device = "auto", progress: Progress = silent) -> str:
    if _gets_card(device, progress):
        return torch.cuda.get_device_name()
    return f"CPU, {CORES} core{'s' * (CORES > 1)}"


def _gets_card(device: Device, progress: Progress) -> bool:
    check_choice("device", device, Device)
    if device == "cpu":
        return False
    fault, job = trial.outcome(progress).fault, _jobs.get(threading.get_ident())
    if fault and device == "cuda":
        raise DeviceError(f"device cuda cannot be used: {fault}")
    # A helper that waited for the GPU would wait for the very job that waits for it.
    return not (fault or set(faults) - {_FULL} or (job and job.redoing) or in_helper_thread())


@contextmanager
def _new_job(progress: Progress) -> Iterator[_Job]:
    with ExitStack() as held:
        _jobs[threading.get_ident()] = job = _Job(progress, held)
        try:
            yield job
        except (MemoryError, RuntimeError) as error:
            if not (_host_is_full(error) or isinstance(error, torch.OutOfMemoryError)):
                raise
            advice = "try a smaller m, a wider sigma or a faster preset"
            raise DeviceError(f"the computer ran out of memory: {advice}") from error
        finally:
            del _jobs[threading.get_ident()]


@contextmanager
def _using_card(progress: Progress) -> Iterator[None]:
    with holding(_card, progress, "Waiting for the GPU"):
        # Notebooks often switch on TF32, whose three digits cannot hold a kernel matrix.
        products = torch.backends.cuda.matmul
        precision = products.fp32_precision
        if precision == "tf32":
            products.fp32_precision = "ieee"
        try:
            yield
        finally:
            if precision == "tf32":
                products.fp32_precision = precision
            replay.drop_graph()


def _host_is_full(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_HOST_FULL.search(str(error)))


def _may_be_the_cards(error: Exception) -> bool:
    """Drivers, compilers and KeOps raise errors of every kind, so only those with another known cause are let pass."""
    return not (isinstance(error, HomologError | Cancelled | AssertionError) or _host_is_full(error))


def _note_fault(error: Exception) -> None:
    """A full GPU may have room for the next job. Any other fault can leave it unusable until the process ends."""
    fault = _FULL if isinstance(error, torch.OutOfMemoryError) else first_line(error)
    if fault not in faults:
        faults.append(fault)
        rest = "whatever else does not fit" if fault == _FULL else "all that follows"
        logging.getLogger(NOTICES).warning(f"The GPU failed ({fault}). This work, and {rest}, is done on the CPU.")


@contextmanager
def many_small_steps() -> Iterator[None]:
    """Set the CPU up for thousands of short operations, which the engine shares among the cores itself."""
    thread = threading.get_ident()
    if thread in _usual_threads:
        yield
        return
    reuse_freed_memory()
    with _narrowing:
        # A thread that first uses torch now inherits another's count of one, and must not make that the default.
        _usual_threads[thread] = max([torch.get_num_threads(), *_usual_threads.values()])
        torch.set_num_threads(1)
    try:
        with one_blas_thread():
            yield
    finally:
        with _narrowing:
            torch.set_num_threads(_usual_threads.pop(thread))


def reuse_freed_memory() -> None:
    """Freeing one large block makes glibc keep and reuse smaller ones, in place of mapping fresh pages for each."""
    np.empty(31 << 20, np.uint8)
