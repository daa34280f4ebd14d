"""The data term: how far a moving source is from the target, at one sigma."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.compression.projection import project
from homolog.engine.compression.samplers import order_centres
from homolog.engine.kernels.grid import GridSum
from homolog.engine.kernels.sums import GRADIENT_COST, SquaredDistance, Summation, as_columns, choose_summation
from homolog.engine.measures.measure import Measure
from homolog.engine.measures.representations import NormalCycle, represent
from homolog.engine.registration.plan import Plan
from homolog.engine.settings import Metric
from homolog.engine.shapes.shape import Shape

_CELLS = 1.25
_BENDING = 0.5
"""The normal cycle's weight beside the varifold's, once sigma has given them the same units."""


class _Term(NamedTuple):
    part: int
    weight: float
    distance: SquaredDistance
    compress: Callable[[Measure], Measure]


class Misfit:
    """The sum of squared distances over the plan's metrics, for shapes in the unit frame.

    Outside the paper's preset it is divided by the target's squared norm and multiplied by sigma^2, which makes it
    about the mean squared gap between the shapes, in any units and at any sigma.
    """

    def __init__(
        self, source: Shape, target: Shape, plan: Plan, sigma: float, box: Floats, seed: int, device: torch.device
    ) -> None:
        self._representations = [
            represent(source, metric, sigma, device, plan.boundary_weight) for metric in plan.metrics
        ]
        self._terms: list[_Term] = []
        self.replayable = not plan.m
        bending = _BENDING * (sigma**2 if source.kind == "surface" else 0.1)
        vertices, target_vertices = as_columns(source.vertices, device), as_columns(target.vertices, device)
        cells = 2.0 if plan.as_published or plan.m else _CELLS
        parts: list[tuple[Metric, Measure, Measure]] = []
        for metric, representation in zip(plan.metrics, self._representations, strict=True):
            if isinstance(representation, NormalCycle) and not plan.as_published:
                representation.fade_slivers(vertices)
            goals = represent(target, metric, sigma, device, plan.boundary_weight)(target_vertices)
            parts += [(metric, part, goal) for part, goal in zip(representation(vertices), goals, strict=True)]
        scale = 0.0
        for index, (metric, part, goal) in enumerate(parts):
            if not part.n + goal.n:
                continue
            pairs = GRADIENT_COST * max(part.n, 1) * (part.n + goal.n)
            summation = choose_summation(sigma, box, pairs, channels=len(goal.weights), device=device, cells=cells)
            self.replayable &= isinstance(summation, GridSum)
            goal = _packed(goal)
            compress, compress_goal = (_compressor(side, plan.m, sigma, summation, seed) for side in (part, goal))
            distance = SquaredDistance(summation, *compress_goal(goal))
            weight = bending if metric == "normal-cycle" and not plan.as_published else 1.0
            self._terms.append(_Term(index, weight, distance, compress))
            scale += weight * float(distance(goal.centres[:, :0], goal.weights[:, :0]))
        self._factor = 1.0 if plan.as_published else sigma**2 / max(scale, 1e-3 * sigma**4)

    def __call__(self, vertices: Tensor) -> Tensor:
        parts = [part for representation in self._representations for part in representation(vertices)]
        terms = [
            self._factor * weight * distance(*compress(_packed(parts[index])))
            for index, weight, distance, compress in self._terms
        ]
        return sum(terms, vertices.sum() * 0)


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
