"""Sums of k(x, y) w with k = exp(-|x - y|^2 / 2 sigma^2): choosing the method, and differentiating through it."""

from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.kernels.direct import DirectSum
from homolog.engine.kernels.direct_cpu import REACH
from homolog.engine.kernels.grid import GridSum
from homolog.engine.kernels.jets import GROUP, Comparison, evaluate, pull_back

Summation: TypeAlias = GridSum | DirectSum

GRADIENT_COST = 50
"""How many plain pairs one pair costs in a direct sum with derivatives, there and back."""
PRECISE_CELLS = 3.0
"""Cells for each sigma that give a relative error of about 1e-4."""
_MOST_GRID_VALUES = 200_000_000
_CPU_PAIRS_PER_NODE = 1.5


def choose_summation(
    sigma: float, box: Floats, pairs: float, *, channels: int, device: torch.device, cells: float = PRECISE_CELLS
) -> Summation:
    """The cheaper way to sum over that many pairs of points on a surface inside `box`."""
    sides = np.ptp(box, axis=0)
    values = np.prod(sides * cells / sigma + 7) * (channels + -channels % GROUP)
    if values > _MOST_GRID_VALUES:
        return DirectSum(sigma)
    # On a GPU, a grid also spares KeOps's compiling, and can be replayed as a graph.
    if device.type == "cpu" and pairs * share_in_reach(sigma, box) < _CPU_PAIRS_PER_NODE * values:
        return DirectSum(sigma)
    return GridSum(sigma, box, cells)


def share_in_reach(sigma: float, box: Floats) -> float:
    """About what share of a surface's pairs of points a direct sum on the CPU visits."""
    return float(np.prod(np.minimum(1, 1.5 * REACH * sigma / np.maximum(np.sort(np.ptp(box, axis=0))[1:], sigma))))


def as_columns(rows: Floats, device: torch.device, dtype: torch.dtype = torch.float32) -> Tensor:
    """From numpy's (n, k) to the engine's (k, n)."""
    return torch.tensor(rows, dtype=dtype, device=device).T.contiguous()


def as_rows(columns: Tensor) -> Floats:
    return columns.detach().T.double().contiguous().cpu().numpy()


def box_around(*point_sets: Tensor) -> Floats:
    """(2, 3): the lowest and the highest corner."""
    return extremes(*point_sets).double().cpu().numpy()


def extremes(*point_sets: Tensor) -> Tensor:
    """As `box_around`, without leaving the device."""
    columns = torch.cat([points.detach() for points in point_sets], 1)
    return torch.stack([columns.amin(1), columns.amax(1)])


def gaussian_sum(summation: Summation, queries: Tensor, centres: Tensor, weights: Tensor) -> Tensor:
    """(channels, queries), differentiable once in all three."""
    values: Tensor = _GaussianSum.apply(summation, queries, centres, weights)  # type: ignore[no-untyped-call]
    return values


def gram(x: Tensor, y: Tensor, sigma: float) -> Tensor:
    """The kernel's matrix between (..., 3, n) and (..., 3, m) points, which should lie around the origin."""
    x, y = x / sigma, y / sigma
    left = torch.cat([x, x.square().sum(-2, keepdim=True), torch.ones_like(x[..., :1, :])], -2)
    right = torch.cat([y, torch.full_like(y[..., :1, :], -0.5), y.square().sum(-2, keepdim=True) / -2], -2)
    # The floor keeps factorisations clear of denormal numbers, which are slow.
    return (left.mT @ right).clamp_(-35, 0).exp_()


class SquaredDistance:
    """The squared norm of a set of weighted centres less a fixed one, differentiable once."""

    def __init__(self, summation: Summation, centres: Tensor, weights: Tensor) -> None:
        self._compare = summation.distance_to(centres, weights)

    def __call__(self, centres: Tensor, weights: Tensor) -> Tensor:
        squared: Tensor = _SquaredDistance.apply(self._compare, centres, weights)  # type: ignore[no-untyped-call]
        return squared


class _GaussianSum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, summation: Summation, queries: Tensor, centres: Tensor, weights: Tensor) -> Tensor:
        context.save_for_backward(queries, centres, weights)
        context.summation, context.field = summation, summation.field([(centres.detach(), weights.detach()[None])])
        return evaluate(context.field, queries.detach(), len(weights))[0]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        queries, centres, weights = (tensor.detach() for tensor in context.saved_tensors)
        reverse = context.summation.field([(queries, gradients[0][None])])
        return None, pull_back(context.field, queries, gradients[0])[0], *pull_back(reverse, centres, weights)


class _SquaredDistance(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, compare: Comparison, centres: Tensor, weights: Tensor) -> Tensor:
        squared, *context.halves = compare(centres.detach(), weights.detach())
        return squared

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, *(2 * gradients[0] * half for half in context.halves)
