"""Sharing differentiable work among the CPU's cores, where autograd would go through it on one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from homolog.engine.compiled import Result, run_together


def run_beside(tasks: Sequence[Callable[[], Result]], device: torch.device) -> list[Result]:
    """Together on the CPU. A GPU belongs to the calling thread alone."""
    return run_together(tasks) if device.type == "cpu" else [task() for task in tasks]


def sum_apart(losses: Sequence[Callable[[Tensor], Tensor]], argument: Tensor) -> Tensor:
    """The sum of the losses at one argument, differentiable once."""
    if argument.is_cuda or len(losses) < 2 or not argument.requires_grad:
        return sum((loss(argument) for loss in losses), argument.sum() * 0)

    def with_gradient(loss: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        own = argument.detach().requires_grad_()
        value = loss(own)
        return value.detach(), torch.autograd.grad(value, own)[0]

    values, gradients = zip(*run_together([partial(with_gradient, loss) for loss in losses]), strict=True)
    return torch.stack(values).sum() + (sum(gradients) * (argument - argument.detach())).sum()


def symmetric_sum(maps: Sequence[Callable[[Tensor], Tensor]], argument: Tensor) -> Tensor:
    """The sum of linear maps that are their own adjoints."""
    total: Tensor = _SymmetricSum.apply(maps, argument)  # type: ignore[no-untyped-call]
    return total


class _SymmetricSum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Sequence[Callable[[Tensor], Tensor]], argument: Tensor) -> Tensor:
        context.maps, tasks = maps, [partial(each, argument.detach()) for each in maps]
        return torch.stack(run_beside(tasks, argument.device)).sum(0)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, symmetric_sum(context.maps, gradients[0])
