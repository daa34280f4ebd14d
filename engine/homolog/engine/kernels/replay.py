"""Recording a computation once and replaying it, since small GPU kernels take longer to launch than to run."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeAlias

import torch
from torch import Tensor

Computation: TypeAlias = Callable[[Tensor], tuple[Tensor, ...]]
_MOST_IDLE_BYTES = 2 << 30
_recording = threading.Lock()


def replayed(compute: Computation, example: Tensor) -> Computation:
    """`compute` as a CUDA graph, whose results the next call overwrites. It must never wait for the device."""
    return _Recording(compute, example) if example.is_cuda else compute


class _Recording:
    def __init__(self, compute: Computation, example: Tensor) -> None:
        self._compute = compute  # The graph reads the tensors that this holds, without owning them.
        self._argument, self._graph = example.clone(), torch.cuda.CUDAGraph()
        with _recording:
            # Finished graphs keep their memory until asked, and nothing can be freed during a recording.
            if torch.cuda.memory_reserved() - torch.cuda.memory_allocated() > _MOST_IDLE_BYTES:
                torch.cuda.empty_cache()
            stream = _side_stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                compute(self._argument)  # Compiling and first allocations cannot be recorded.
                with _without_collection():
                    self._graph.capture_begin(capture_error_mode="thread_local")
                    try:
                        self._results = compute(self._argument)
                    finally:
                        self._graph.capture_end()
            torch.cuda.current_stream().wait_stream(stream)

    def __call__(self, value: Tensor) -> tuple[Tensor, ...]:
        self._argument.copy_(value)
        self._graph.replay()
        return self._results


@contextmanager
def _without_collection() -> Iterator[None]:
    """Freeing an abandoned graph would spoil the one being recorded."""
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
