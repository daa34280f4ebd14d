"""Recording a computation once and replaying it, since small GPU kernels take longer to launch than to run."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeAlias

import torch
from torch import Tensor

Computation: TypeAlias = Callable[[Tensor], tuple[Tensor, ...]]
_MOST_IDLE_BYTES = 2 << 30
_graphs: dict["_Recording", torch.cuda.CUDAGraph] = {}
"""At most one, since destroying any graph frees the cuBLAS workspace that all the others go on using."""


def replayed(compute: Computation, example: Tensor) -> Computation:
    """`compute` as a CUDA graph, whose results the next call overwrites. It must never wait for the device.

    Each recording displaces the one before, which is recorded anew if it is called again.
    """
    return _Recording(compute, example) if example.is_cuda else compute


def drop_graph() -> None:
    _graphs.clear()


class _Recording:
    def __init__(self, compute: Computation, example: Tensor) -> None:
        self._compute = compute  # The graph reads the tensors that this holds, without owning them.
        self._argument = example.clone()
        self._record()

    def __call__(self, value: Tensor) -> tuple[Tensor, ...]:
        self._argument.copy_(value)
        if self not in _graphs:
            self._record()
        _graphs[self].replay()
        return self._results

    def _record(self) -> None:
        drop_graph()
        stream = _side_stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self._compute(self._argument)  # Compiling and first allocations cannot be recorded.
            _make_room()
            with _without_collection():
                _graphs[self] = torch.cuda.CUDAGraph()
                _graphs[self].capture_begin(capture_error_mode="thread_local")
                try:
                    self._results = self._compute(self._argument)
                finally:
                    _graphs[self].capture_end()
        torch.cuda.current_stream().wait_stream(stream)


def _make_room() -> None:
    """A recording can neither use nor free the memory that lies idle, which includes as much as it will need itself."""
    idle, (free, _) = torch.cuda.memory_reserved() - torch.cuda.memory_allocated(), torch.cuda.mem_get_info()
    if idle > min(_MOST_IDLE_BYTES, free // 4):
        torch.cuda.empty_cache()


@contextmanager
def _without_collection() -> Iterator[None]:
    """The collector could free anything on the device, and spoil the recording."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def _side_stream() -> torch.cuda.Stream:
    """One for all, since each stream keeps memory of its own."""
    return torch.cuda.Stream()
