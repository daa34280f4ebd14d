"""The loss of one stage of a fit, and its gradient."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.kernels.grid import GridSum
from homolog.engine.kernels.jets import GROUP
from homolog.engine.kernels.replay import replayed
from homolog.engine.kernels.sums import GRADIENT_COST, as_columns, box_around, choose_summation, extremes
from homolog.engine.registration.misfit import Misfit
from homolog.engine.registration.penalties import Springs, Strain
from homolog.engine.registration.plan import Plan, Stage
from homolog.engine.registration.shooting import FlowKernel, shoot
from homolog.engine.shapes.shape import Shape

_MARGIN = np.array([[-0.06], [0.06]])
_WIDER_CELLS = 1.8
_CLOSE = 0.13
"""A root mean squared gap, in sigmas, that the next stage can take over from."""


@dataclass(frozen=True)
class Problem:
    """What stays the same through a fit's stages, in the unit frame."""

    plan: Plan
    points: Tensor
    precondition: Callable[[Tensor], Tensor]
    landmarks: tuple[Tensor, Tensor]
    seed: int


class Objective:
    """loss(z) = energy / data_weight + misfit + mean squared landmark gap, for momenta = start + precondition(z)."""

    moved: Tensor
    """The source's vertices as of the last evaluation."""

    def __init__(
        self, problem: Problem, stage: Stage, source: Shape, target: Shape, start: Tensor, box: Floats
    ) -> None:
        self._problem, self._stage, self._source, self._target, self._start = problem, stage, source, target, start
        self._passengers = torch.cat([as_columns(source.vertices, start.device), problem.landmarks[0]], 1)
        self.close_enough = (_CLOSE * stage.sigma) ** 2
        self.reached, self.springs = box, Springs(start.device)
        self._build(box)

    def momenta(self, coordinates: Tensor) -> Tensor:
        return self._start + self._problem.precondition(coordinates.to(self._start.device).view(3, -1))

    def __call__(self, coordinates: Tensor) -> tuple[float, Tensor]:
        """Both on the CPU, where the optimiser's many small products need not wait for a device."""
        while True:
            packed, self.moved = self._evaluate(coordinates.to(self._start.device))
            loss, reached, gradient = packed.cpu().split([1, 6, len(coordinates)])
            box = reached.view(2, 3).double().numpy()
            overshoot = np.maximum(self._box[0] - box[0], box[1] - self._box[1]).max()
            if not (overshoot < 0.2 * np.ptp(self._box, axis=0).max() and torch.isfinite(packed.sum())):
                return math.inf, gradient
            if overshoot <= 0:
                self.reached = box
                return float(loss), gradient
            self._build(box)  # Something left the grids, so that value was wrong.

    def _build(self, needed: Floats) -> None:
        problem, stage, device = self._problem, self._stage, self._start.device
        plan, count = problem.plan, len(self._source.vertices)
        corners = np.concatenate([needed, self._target.bounds, box_around(problem.points, self._passengers)])
        self._box = box = np.array([corners.min(axis=0), corners.max(axis=0)]) + _MARGIN
        pairs = GRADIENT_COST * problem.points.shape[1] * (problem.points.shape[1] + count)
        cells = [stage.grid] + [_WIDER_CELLS * max(stage.grid, 1)] * (len(plan.widths) - 1)
        summations = [
            choose_summation(width, box, pairs, channels=GROUP, device=device, cells=fineness)
            for width, fineness in zip(plan.widths, cells, strict=True)
        ]
        kernel = FlowKernel(summations, plan.weights)
        misfit = Misfit(self._source, self._target, plan, stage.sigma, box, problem.seed, device)
        strain = Strain(self._source, device) if stage.stiffness else None
        start, springs, passengers, goals = self._start, self.springs, self._passengers, problem.landmarks[1]

        def evaluate(coordinates: Tensor) -> tuple[Tensor, ...]:
            with torch.enable_grad():
                coordinates = coordinates.detach().requires_grad_()
                momenta = start + problem.precondition(coordinates.view(3, -1))
                geodesic = shoot(kernel, problem.points, momenta, passengers, stage.steps, plan.scheme)
                moved, landmarks = geodesic.passengers.split([count, goals.shape[1]], 1)
                loss = geodesic.energy / plan.data_weight + misfit(moved) + springs(moved)
                if strain:
                    loss = loss + stage.stiffness * strain(moved)
                if goals.numel():
                    loss = loss + (landmarks - goals).square().sum(0).mean()
                [gradient] = torch.autograd.grad(loss, coordinates)
            reached = extremes(geodesic.passengers, *(part for q, _, x in geodesic.visited[1:] for part in (q, x)))
            return torch.cat([loss.detach()[None], reached.flatten(), gradient]), moved.detach()

        replayable = misfit.replayable and all(isinstance(summation, GridSum) for summation in summations)
        self._evaluate = replayed(evaluate, torch.zeros_like(start).flatten()) if replayable else evaluate
