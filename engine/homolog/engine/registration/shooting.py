"""Geodesic shooting, with its adjoint written out so that a gradient costs one more sum for each evaluation.

With v(x) = sum_j K(x, q_j) p_j, the deformation points q, their momenta p and any passengers x follow
dq/dt = v(q), dp/dt = -Dv(q)^T p and dx/dt = v(x).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import torch
from torch import Tensor

from homolog.engine.compiled import run_together
from homolog.engine.kernels.jets import TERMS, Source
from homolog.engine.kernels.sums import Summation

Scheme: TypeAlias = Literal["euler", "midpoint"]
Rate: TypeAlias = Callable[[Tensor], Tensor]
_HESSIAN_TERMS = (4, 5, 6, 5, 7, 8, 6, 8, 9)


@dataclass(frozen=True)
class FlowKernel:
    """A weighted sum of Gaussians, narrowest first, each summed in its own way."""

    summations: Sequence[Summation]
    weights: Sequence[float]

    def jets(self, sources: Sequence[Source], queries: Sequence[tuple[Tensor, int]]) -> list[Tensor]:
        """The field of the sources, as a jet of the given order at each set of points."""

        def total(scales: range) -> list[Tensor]:
            jets = [points.new_zeros(TERMS[order], len(sources[0][1][0]), points.shape[1]) for points, order in queries]
            for scale in scales:
                field = self.summations[scale].passing_field(sources, self.weights[scale])
                for (points, _), jet in zip(queries, jets, strict=True):
                    field(points, jet)
            return jets

        scales = range(len(self.weights))
        if sources[0][0].is_cuda or len(scales) == 1:
            return total(scales)
        narrowest, others = run_together([partial(total, scales[:1]), partial(total, scales[1:])])
        return [jet.add_(other) for jet, other in zip(narrowest, others, strict=True)]


class Step:
    """One Euler step from `state`, or with a `second` rate one midpoint step."""

    def __init__(self, state: Tensor, first: Rate, second: Rate | None, length: float) -> None:
        self._state, self._length, self._slope = state, length, first(state)
        self._middle = second(torch.add(state, self._slope, alpha=length / 2)) if second else self._slope

    def at(self, part: float = 1.0) -> Tensor:
        """The state after that part of the step."""
        slope = self._middle if part == 1 else torch.lerp(self._slope, self._middle, part)
        return torch.add(self._state, slope, alpha=self._length * part)


@dataclass
class Geodesic:
    passengers: list[Tensor]
    """(3, n), at each of the times asked for."""
    energy: Tensor
    visited: list[tuple[Tensor, Tensor, Tensor]]
    """The points, momenta and passengers at every evaluation of the field."""


def shoot(
    kernel: FlowKernel,
    points: Tensor,
    momenta: Tensor,
    passengers: Tensor,
    steps: int,
    scheme: Scheme,
    times: Sequence[float] = (1.0,),
) -> Geodesic:
    """Follow the geodesic from time 0 to 1; differentiable once in the momenta."""
    count = points.shape[1]
    visited: list[tuple[Tensor, Tensor, Tensor]] = []
    energies: list[Tensor] = []

    def rate(state: Tensor) -> Tensor:
        visited.append(_unpack(state.detach(), count))
        slope: Tensor = _Hamiltonian.apply(kernel, count, state)  # type: ignore[no-untyped-call]
        if not energies:
            energies.append((_unpack(slope, count)[0] * momenta).sum() / 2)
        return slope

    state = _pack(points, momenta, passengers)
    reached = dict.fromkeys(times, state)
    for index in range(steps):
        step = Step(state, rate, rate if scheme == "midpoint" else None, 1 / steps)
        state = step.at()
        for time in times:
            if 0 < (part := time * steps - index) <= 1:
                reached[time] = state if part == 1 else step.at(part)
    return Geodesic([_unpack(reached[time], count)[2] for time in times], energies[0], visited)


def _pack(*parts: Tensor) -> Tensor:
    return torch.cat([part.flatten() for part in parts])


def _unpack(state: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    points, momenta, passengers = state[: 3 * count], state[3 * count : 6 * count], state[6 * count :]
    return points.view(3, count), momenta.view(3, count), passengers.view(3, len(passengers) // 3)


class _Hamiltonian(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, kernel: FlowKernel, count: int, state: Tensor) -> Tensor:
        q, p, x = _unpack(state.detach(), count)
        extra = int(context.needs_input_grad[2])
        at_q, at_x = kernel.jets([(q, p[None])], [(q, 1 + extra), (x, extra)])
        # Of the field's derivatives, only these are needed again: no grid is kept for the way back.
        along_p = (at_q[1:] * p).sum(1)
        context.kept = kernel, q, p, x, at_q[1:4], along_p, at_x[1:]
        return _pack(at_q[0], -along_p[:3], at_x[0])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        kernel, q, p, x, slopes_at_q, along_p, slopes_at_x = context.kept
        to_q, to_p, to_x = _unpack(gradients[0].contiguous(), q.shape[1])
        poles = torch.cat([to_q[None], to_p[:, None] * -p])
        [reverse] = kernel.jets([(q, poles), (x, to_x[None])], [(q, 1)])
        hessian = torch.stack([along_p[term - 1] for term in _HESSIAN_TERMS]).view(3, 3, -1)
        for_q = (slopes_at_q * to_q + reverse[1:] * p - hessian * to_p).sum(1)
        for_p = reverse[0] - (slopes_at_q * to_p[:, None]).sum(0)
        return None, None, _pack(for_q, for_p, (slopes_at_x * to_x).sum(1))
