"""Which kernels serve a device, and proofs that they run: each must compute a known value."""

import ctypes
import importlib.util
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import torch

from homolog.engine.errors import first_line
from homolog.engine.kernels import direct_cpu, grid_cpu, trial


def grid_back_end(device: torch.device) -> Any:
    return grid_cpu if device.type == "cpu" else _gpu_module("grid_triton")


def direct_back_end(device: torch.device) -> Any:
    return direct_cpu if device.type == "cpu" or trial.outcome().keops_fault else _gpu_module("direct_keops")


def numba_fault() -> str | None:
    """Why the CPU's kernels do not run, or None."""
    return _prove("numba", lambda: _total_of_one_point(torch.device("cpu")))


def triton_fault() -> str | None:
    """Why the GPU's grid kernels do not run, or None."""
    return _prove("Triton", lambda: _total_of_one_point(torch.device("cuda")))


def keops_fault() -> str | None:
    """Why the GPU's direct sums do not run, or None. KeOps imports even where it cannot compile."""

    def kernel_at_zero() -> torch.Tensor:
        points = torch.ones(3, 64, device="cuda")
        sources = _gpu_module("direct_keops").Sources(points, points[None], 1.0)
        # Few queries and many take different schemes.
        return torch.cat([sources.sum_at(points[:, :count], 1) for count in (2, 64)], 2).mean() / 64

    return _prove("KeOps", kernel_at_zero)


def shield_triton() -> None:
    """Have Triton use its own LLVM. From 3.7 on it would take the one that Mesa's OpenGL has loaded, and crash."""
    spec = importlib.util.find_spec("triton")
    if sys.platform == "linux" and spec and spec.origin and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
        ctypes.CDLL(str(Path(spec.origin).with_name("_C") / "libtriton.so"), os.RTLD_DEEPBIND)


@cache
def _gpu_module(name: str) -> Any:
    shield_triton()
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
        return f"{name} failed: {first_line(error)}"
    return None if abs(result - 1) < 1e-4 else f"{name} gave a wrong result"
