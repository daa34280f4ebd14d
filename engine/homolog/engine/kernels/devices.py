"""Which device and back ends really work here, and what to say when they do not."""

import ctypes
import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from homolog.engine.compiled import CORES
from homolog.engine.errors import DeviceError
from homolog.engine.kernels import direct_cpu, grid_cpu
from homolog.engine.limits import allowed_cores
from homolog.engine.settings import Device, check_choice

if (_allowed := allowed_cores(torch.get_num_threads())) < torch.get_num_threads():
    torch.set_num_threads(_allowed)  # torch counts the host's cores, even in a container.

_narrowing = threading.Lock()
_usual_threads: dict[int, int] = {}
"""For each thread that is taking small steps, the count that torch gets back afterwards."""


def choose_device(device: Device = "auto") -> torch.device:
    """The GPU if it is allowed and Triton runs on it, and otherwise the CPU."""
    check_choice("device", device, Device)
    if device == "cpu":
        return torch.device("cpu")
    fault = triton_fault()
    if fault and device == "cuda":
        raise DeviceError(f"device cuda cannot be used: {fault}")
    return torch.device("cpu" if fault else "cuda")


def describe_device(device: Device = "auto") -> str:
    if choose_device(device).type == "cuda":
        return torch.cuda.get_device_name()
    return f"CPU, {CORES} core{'s' * (CORES > 1)}"


def grid_back_end(device: torch.device) -> Any:
    return grid_cpu if device.type == "cpu" else _gpu_module("grid_triton")


def direct_back_end(device: torch.device) -> Any:
    return direct_cpu if device.type == "cpu" or keops_fault() else _gpu_module("direct_keops")


def cuda_fault() -> str | None:
    if torch.version.cuda is None:
        return "this is a CPU build of torch"
    return None if torch.cuda.is_available() else "torch finds no NVIDIA GPU with a working driver"


def numba_fault() -> str | None:
    """Why the CPU's kernels do not run, or None."""
    return _prove("numba", lambda: _total_of_one_point(torch.device("cpu")))


@cache
def triton_fault() -> str | None:
    """Why the GPU's grid kernels do not run, or None."""

    def total() -> torch.Tensor:
        shield_triton()
        return _total_of_one_point(torch.device("cuda"))

    return cuda_fault() or _prove("Triton", total)


@cache
def keops_fault() -> str | None:
    """Why the GPU's direct sums do not run, or None. KeOps imports even where it cannot compile."""

    def kernel_at_zero() -> torch.Tensor:
        points = torch.ones(3, 64, device="cuda")
        sources = _gpu_module("direct_keops").Sources(points, points[None], 1.0)
        # Few queries and many take different schemes.
        return torch.cat([sources.sum_at(points[:, :count], 1) for count in (2, 64)], 2).mean() / 64

    return cuda_fault() or _prove("KeOps", kernel_at_zero)


@contextmanager
def plain_memory_errors() -> Iterator[None]:
    """Turn running out of memory into a message. Also a decorator."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise DeviceError("the GPU ran out of memory: free some, or choose the CPU (--device cpu)") from error
    except MemoryError as error:
        raise DeviceError(
            "the computer ran out of memory: try a smaller m, a wider sigma or a faster preset"
        ) from error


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
        yield
    finally:
        with _narrowing:
            torch.set_num_threads(_usual_threads.pop(thread))


def reuse_freed_memory() -> None:
    """Freeing one large block makes glibc keep and reuse smaller ones, in place of mapping fresh pages for each."""
    np.empty(31 << 20, np.uint8)


def shield_triton() -> None:
    """Have Triton use its own LLVM. From 3.7 on it would take the one that Mesa's OpenGL has loaded, and crash."""
    spec = importlib.util.find_spec("triton")
    if sys.platform == "linux" and spec and spec.origin and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
        ctypes.CDLL(str(Path(spec.origin).with_name("_C") / "libtriton.so"), os.RTLD_DEEPBIND)


def _gpu_module(name: str) -> Any:
    return importlib.import_module(f"homolog.engine.kernels.{name}")


def _total_of_one_point(device: torch.device) -> torch.Tensor:
    grid, point = torch.zeros(1, 4, 4, 4, 4, device=device), torch.ones(3, 1, device=device)
    grid_back_end(device).spread(grid, (0.0, 0.0, 0.0), 1.0, point, point[None, :1])
    return grid.sum()


def _prove(name: str, should_be_one: Callable[[], torch.Tensor]) -> str | None:
    try:
        with redirect_stdout(sys.stderr):
            result = float(should_be_one())
    except Exception as error:  # Compilers and drivers fail in any way they like.
        return f"{name} failed: {type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
    return None if abs(result - 1) < 1e-4 else f"{name} gave a wrong result"
