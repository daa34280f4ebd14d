"""A GPU's rules, enforced on the CPU, so that the code around the GPU's kernels runs where there is none.

Tensors "on cuda" are ordinary ones whose storage is marked. Mixing them with others, or handing them to numpy, fails as
it would there. A graph refuses to record a wait for the device, and replays its operations on the same memory, of which
it keeps alive only what it allocated. Only one graph may be alive. `Card.fail` injects a fault.
"""

import weakref
from contextlib import ExitStack, contextmanager, nullcontext
from copy import copy
from functools import partial
from types import SimpleNamespace

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from homolog.engine.kernels import back_ends, devices, grid, grid_cpu, replay, trial
from homolog.engine.signatures.encoders import models

CUDA, aten = torch.device("cuda"), torch.ops.aten
CROSSING = {aten.copy_, aten._to_copy}
INDEXING = {aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_}
WAITING = {aten._local_scalar_dense, aten.nonzero, aten.equal, aten._linalg_check_errors, aten.masked_select}


class Card:
    def __init__(self):
        self.memory, self.graph, self.in_backward = weakref.WeakSet(), None, False
        self.graphs, self.fault, self.operations_left = weakref.WeakSet(), None, 0

    def fail(self, error, after=0):
        """Raise the error from every operation but the next `after`, as a card does once its context is spoilt."""
        self.fault, self.operations_left = error, after

    def operate(self):
        self.operations_left -= 1
        if self.fault and self.operations_left < 0:
            raise copy(self.fault)

    def holds(self, tensor):
        with torch._C.DisableTorchFunction():
            return tensor.untyped_storage() in self.memory

    def take(self, results):
        with torch._C.DisableTorchFunction():
            fresh = [each.untyped_storage() for each in tensors_in(results) if not self.holds(each)]
        self.memory.update(fresh)
        if self.graph:
            self.graph.allocated += fresh
        return results

    def wait(self, what):
        assert self.graph is None, f"{what} waits for the device, which a graph cannot record"

    def launch(self, kernel, *arguments):
        """As Triton does, which reads every tensor as contiguous."""
        assert all(self.holds(each) and each.is_contiguous() for each in tensors_in(arguments))
        self.operate()
        with unwatched():
            if self.graph:
                self.graph.record(kernel, *arguments)
            kernel(*arguments)


@contextmanager
def unwatched():
    with torch._C.DisableTorchFunction(), _disable_current_modes():
        yield


def tensors_in(tree):
    return [each for each in tree_leaves(tree) if isinstance(each, torch.Tensor)]


class Placement(TorchFunctionMode):
    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_function__(self, function, types, args=(), kwargs=None):
        card, kwargs = self.card, dict(kwargs or {})
        name = function.__self__.__name__ if function.__name__ == "__get__" else function.__name__
        there = bool(args) and isinstance(args[0], torch.Tensor) and card.holds(args[0])
        if there and name in ("device", "is_cuda"):
            return CUDA if name == "device" else True
        assert not (there and name in ("numpy", "__array__")), "numpy cannot read a tensor on the GPU"
        if there and name == "tolist":
            card.wait(name)
        if name in ("to", "cpu", "cuda"):
            return self._moved(args[0], there, name, [*args[1:], *kwargs.values()], kwargs.get("copy", False))
        if name in ("grad", "backward") and function.__name__ != "__get__":
            return self._differentiated(function, args, kwargs)
        if str(kwargs.get("device")) == "cuda" or (there and name == "new_tensor"):
            if name in ("tensor", "new_tensor"):
                card.wait(name)
            return card.take(function(*args, **kwargs | {"device": "cpu"}))
        return function(*args, **kwargs)

    def _moved(self, tensor, there, name, wishes, copy):
        wanted, dtype = {"to": there, "cpu": False, "cuda": True}[name], tensor.dtype
        for wish in wishes:
            if isinstance(wish, torch.Tensor):
                wanted, dtype = self.card.holds(wish), wish.dtype
            elif isinstance(wish, torch.device | str):
                wanted = str(wish) == "cuda"
            elif isinstance(wish, torch.dtype):
                dtype = wish
        moved = tensor.to(dtype, copy=copy or wanted != there)
        if wanted != there:
            self.card.wait("a copy between host and device")
            (self.card.memory.add if wanted else self.card.memory.discard)(moved.untyped_storage())
        return moved

    def _differentiated(self, function, args, kwargs):
        """Autograd's own temporaries are made where their gradients are."""
        self.card.in_backward = self.card.holds(tensors_in(args)[0])
        try:
            with self:
                return torch.overrides.redispatch_function(function, (), args, kwargs)
        finally:
            self.card.in_backward = False


class Operations(TorchDispatchMode):
    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        card, kwargs, kind = self.card, kwargs or {}, operation.overloadpacket
        with torch._C.DisableTorchFunction():
            inputs, results = tensors_in((args, kwargs)), operation(*args, **kwargs)
            if not (any(map(card.holds, inputs)) or (card.in_backward and not inputs)):
                return results
            card.operate()
            checked = [args[0], *tensors_in(args[2:])] if kind in INDEXING else inputs
            strays = [each for each in checked if each.ndim and not card.holds(each)]
            assert not strays or kind in CROSSING, f"{operation} mixes tensors of the CPU and the GPU"
            masked = kind in INDEXING and any(each.dtype == torch.bool for each in tensors_in(args[1]))
            if kind in WAITING or masked or any(each.ndim and not card.holds(each) for each in inputs):
                card.wait(operation)
            if card.graph and not operation.is_view:
                card.graph.record(run_again, operation, args, kwargs, results)
            return results if strays and not card.holds(args[0]) else card.take(results)


def run_again(operation, args, kwargs, results):
    for kept, fresh in zip(tensors_in(results), tensors_in(operation(*args, **kwargs)), strict=True):
        kept.data.copy_(fresh)


class Address:
    def __init__(self, tensor):
        self.storage, self.dtype = weakref.ref(tensor.untyped_storage()), tensor.dtype
        self.layout = tensor.storage_offset(), tensor.shape, tensor.stride()

    def read(self):
        assert self.storage() is not None, "a graph reads memory that has been freed"
        return torch.empty(0, dtype=self.dtype).set_(self.storage(), *self.layout)


class Graph:
    def __init__(self, card):
        self.card, self.steps, self.allocated = card, [], []

    def capture_begin(self, capture_error_mode):
        assert not self.card.graphs, "destroying the older graph would free this one's cuBLAS workspace"
        self.card.graphs.add(self)
        self.card.graph = self

    def capture_end(self):
        self.card.graph = None

    def record(self, *call):
        # A number on the CPU is passed by value.
        self.steps.append(
            tree_map_only(torch.Tensor, lambda t: Address(t) if t.ndim or self.card.holds(t) else t, call)
        )

    def replay(self):
        self.card.operate()
        with unwatched(), torch.no_grad():
            for step in self.steps:
                function, *arguments = tree_map_only(Address, Address.read, step)
                function(*arguments)


def grid_kernels(card):
    def blur_into(result, nodes, taps):
        result.copy_(grid_cpu.blur(nodes, taps))
        nodes.fill_(torch.nan)  # Triton's leaves its result elsewhere, and spoils its input.

    def blur(nodes, taps):
        card.launch(blur_into, result := torch.empty_like(nodes), nodes, taps)
        return result

    spread, gather = (partial(card.launch, kernel) for kernel in (grid_cpu.spread, grid_cpu.gather))
    return SimpleNamespace(spread=spread, gather=gather, blur=blur)


@contextmanager
def pretend_gpu(monkeypatch):
    """Within the block, `auto` and `cuda` choose the pretended card, which has Triton but no KeOps."""
    card, stream = Card(), SimpleNamespace(wait_stream=lambda _: None)
    kernels = grid_kernels(card)
    monkeypatch.setattr(trial, "_outcome", trial.Outcome(keops_fault="it is pretended"))
    monkeypatch.setattr(devices, "faults", [])
    monkeypatch.setattr(back_ends, "_gpu_module", lambda _: kernels)
    monkeypatch.setattr(replay, "_side_stream", lambda: stream)
    monkeypatch.setattr(torch, "autocast", lambda _, *args, **kwargs: torch.amp.autocast("cpu", *args, **kwargs))
    for name, stand_in in {
        "CUDAGraph": partial(Graph, card),
        "current_stream": lambda: stream,
        "stream": lambda _: nullcontext(),
        "memory_reserved": int,
        "memory_allocated": int,
        "mem_get_info": lambda: (2**30, 2**30),
        "get_device_name": lambda: "pretended",
    }.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    with ExitStack() as modes:
        for remembered in (grid._taps, models._on_gpu):  # They hold tensors of a device.
            remembered.cache_clear()
            modes.callback(remembered.cache_clear)
        modes.callback(replay.drop_graph)
        modes.enter_context(Operations(card))
        modes.enter_context(Placement(card))
        yield card
