"""Recording a computation once and replaying it, since small GPU kernels take longer to launch than to run."""

import threading
from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor

Computation: TypeAlias = Callable[[Tensor], tuple[Tensor, ...]]
_recording = threading.Lock()


def replayed(compute: Computation, example: Tensor) -> Computation:
    """`compute` as a CUDA graph, whose results the next call overwrites. It must never wait for the device."""
    if not example.is_cuda:
        return compute
    argument, graph, stream = example.clone(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with _recording, torch.cuda.stream(stream):
        compute(argument)  # Compiling and first allocations cannot be recorded.
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            results = compute(argument)
        finally:
            graph.capture_end()
    torch.cuda.current_stream().wait_stream(stream)

    def replay(value: Tensor) -> tuple[Tensor, ...]:
        argument.copy_(value)
        graph.replay()
        return results

    return replay
