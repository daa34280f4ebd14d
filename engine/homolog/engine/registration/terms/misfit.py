"""How far a moving source is from the target, at one sigma."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.compression.projection import project
from homolog.engine.compression.samplers import order_centres
from homolog.engine.kernels.apart import sum_apart
from homolog.engine.kernels.grid import GridSum
from homolog.engine.kernels.sums import GRADIENT_COST, SquaredDistance, Summation, as_columns, choose_summation
from homolog.engine.measures.measure import Measure
from homolog.engine.measures.representations import NormalCycle, Representation, represent
from homolog.engine.registration.plan import Plan
from homolog.engine.shapes.shape import Shape

_BENDING, _CURVE_BENDING = 0.5, 0.05
"""The normal cycle's weight beside the varifold's: on a surface, once sigma has given them the same units."""
_LEAST_NORM = 1e-3
"""In sigma^4, for a target that a metric cannot see, as the normal cycle does not see a plane."""


class Side(NamedTuple):
    shape: Shape
    presence: Floats | None = None
    """For each vertex, from 0 where it has no counterpart to 1. None is 1 throughout."""


class _Distance(NamedTuple):
    part: int
    weight: float
    squared: SquaredDistance
    compress: Callable[[Measure], Measure]


class Misfit:
    """The sum of squared distances over the plan's metrics, for shapes in the unit frame.

    A relative one is divided by the target's squared norm and multiplied by sigma^2, which makes it about the mean
    squared gap between the shapes, in any units and at any sigma.
    """

    def __init__(
        self, source: Side, target: Side, plan: Plan, sigma: float, box: Floats, seed: int, device: torch.device
    ) -> None:
        vertices, target_vertices = (as_columns(side.shape.vertices, device) for side in (source, target))
        self._metrics: list[tuple[Representation, list[_Distance]]] = []
        self.replayable, norm = not plan.m, 0.0
        bending = _BENDING * sigma**2 if source.shape.kind == "surface" else _CURVE_BENDING
        for metric in plan.metrics:
            own, other = (represent(s.shape, metric, sigma, device, plan.boundary_weight) for s in (source, target))
            if isinstance(own, NormalCycle) and plan.relative_misfit:
                own.fade_slivers(vertices)
            own, goals = _weighted(own, source.presence, device), _weighted(other, target.presence, device)
            weight = bending if metric == "normal-cycle" and plan.relative_misfit else 1.0
            distances = []
            for index, (part, goal) in enumerate(zip(own(vertices), map(_packed, goals(target_vertices)), strict=True)):
                if not part.n + goal.n:
                    continue
                pairs, channels = GRADIENT_COST * max(part.n, 1) * (part.n + goal.n), len(goal.weights)
                sums = choose_summation(sigma, box, pairs, channels=channels, device=device, cells=plan.misfit_grid)
                self.replayable &= isinstance(sums, GridSum)
                compress, compress_goal = (_compressor(side, plan.m, sigma, sums, seed) for side in (part, goal))
                squared = SquaredDistance(sums, *compress_goal(goal))
                distances.append(_Distance(index, weight, squared, compress))
                norm += weight * float(squared(goal.centres[:, :0], goal.weights[:, :0]))
            self._metrics += [(own, distances)] * bool(distances)
        self._factor = sigma**2 / max(norm, _LEAST_NORM * sigma**4) if plan.relative_misfit else 1.0

    def __call__(self, vertices: Tensor) -> Tensor:
        return sum_apart([partial(self._of_metric, *metric) for metric in self._metrics], vertices)

    def _of_metric(self, representation: Representation, distances: list[_Distance], vertices: Tensor) -> Tensor:
        parts = representation(vertices)
        terms = (weight * squared(*compress(_packed(parts[index]))) for index, weight, squared, compress in distances)
        return self._factor * reduce(torch.add, terms)


def _weighted(representation: Representation, presence: Floats | None, device: torch.device) -> Representation:
    if presence is None:
        return representation
    # A centre is a mean of vertices, so the same mean of their presence is its own.
    factors = [part.centres[:1] for part in representation(as_columns(presence[:, None].repeat(3, axis=1), device))]
    return lambda vertices: [
        Measure(part.centres, part.weights * factor)
        for part, factor in zip(representation(vertices), factors, strict=True)
    ]


def _packed(part: Measure) -> Measure:
    """An edge tensor has no trace, so eight channels, two groups on a grid, give the same products as its nine."""
    if len(part.weights) != 9:
        return part
    xx, upper, yy, lower, _ = part.weights.split([1, 3, 1, 3, 1])
    return Measure(part.centres, torch.cat([(xx - yy) * 0.5**0.5, upper, (xx + yy) * 1.5**0.5, lower]))


def _compressor(
    measure: Measure, m: int, sigma: float, summation: Summation, seed: int
) -> Callable[[Measure], Measure]:
    """The paper's compressed matching: the indices are chosen once, and the weights projected at every call."""
    if not 0 < m < measure.n:
        return lambda whole: whole
    return partial(project, chosen=order_centres(measure, sigma, m, "rls", seed), sigma=sigma, summation=summation)
