"""The loss of one stage of a fit, and its gradient."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.kernels.grid import GridSum
from homolog.engine.kernels.jets import GROUP
from homolog.engine.kernels.replay import Computation, replayed
from homolog.engine.kernels.sums import GRADIENT_COST, as_columns, box_around, choose_summation, extremes
from homolog.engine.registration.model import DeformationModel
from homolog.engine.registration.plan import Stage
from homolog.engine.registration.shooting import FlowKernel, shoot
from homolog.engine.registration.terms import Term

_MARGIN = np.array([[-0.06], [0.06]])
"""In girths: room on the grids for the next steps."""
_WIDER_CELLS = 1.8
"""The wider Gaussians' grids are small, and so this much finer than the narrowest one's."""
_WILD_STEP = 0.2
"""A trial that leaves the grids by this share of their length is refused, and not given larger ones."""


class Objective:
    """loss(z) = energy / data_weight + the terms, for the geodesic that `to_momenta(z)` starts."""

    moved: Sequence[Tensor]
    """Each term's passengers as of the last evaluation."""
    reached: Floats
    """The box that the geodesic stayed in."""

    def __init__(
        self,
        model: DeformationModel,
        terms: Sequence[Term],
        stage: Stage,
        data_weight: float,
        to_momenta: Callable[[Tensor], Tensor],
        box: Floats,
        device: torch.device,
    ) -> None:
        self._model, self._terms, self._stage, self._data_weight = model, terms, stage, data_weight
        self._to_momenta, self._device, self.reached = to_momenta, device, box
        groups = {id(term.passengers): term.passengers for term in terms}
        firsts = dict(zip(groups, np.cumsum([0, *map(len, groups.values())]).tolist(), strict=False))
        self._seats = [(firsts[id(term.passengers)], len(term.passengers)) for term in terms]
        self._passengers = as_columns(np.concatenate([*groups.values()]), device)
        self._evaluate: Computation | None = None
        self._build(box)

    def __call__(self, coordinates: Tensor) -> tuple[float, Tensor]:
        """Both on the CPU, where the optimiser's many small products need not wait for a device."""
        while True:
            assert self._evaluate is not None
            packed, *self.moved = self._evaluate(coordinates.to(self._device))
            loss, reached, gradient = packed.cpu().split([1, 6, len(coordinates)])
            box = reached.view(2, 3).double().numpy()
            overshoot = np.maximum(self._box[0] - box[0], box[1] - self._box[1]).max()
            if not (overshoot < _WILD_STEP * np.ptp(self._box, axis=0).max() and torch.isfinite(packed.sum())):
                return math.inf, gradient
            if overshoot <= 0:
                self.reached = box
                return float(loss), gradient
            self._build(box)  # Something left the grids, so that value was wrong.

    def _build(self, needed: Floats) -> None:
        self._evaluate = None  # Destroying a graph clears memory that one recorded after it would be using.
        model, stage, device, passengers = self._model, self._stage, self._device, self._passengers
        points = as_columns(model.points, device)
        corners = np.concatenate([needed, box_around(points, passengers), *(term.goals for term in self._terms)])
        self._box = box = np.array([corners.min(axis=0), corners.max(axis=0)]) + _MARGIN
        pairs = GRADIENT_COST * points.shape[1] * (points.shape[1] + passengers.shape[1])
        cells = [stage.grid] + [_WIDER_CELLS * max(stage.grid, 1)] * (len(model.widths) - 1)
        summations = [
            choose_summation(width, box, pairs, channels=GROUP, device=device, cells=fineness)
            for width, fineness in zip(model.widths, cells, strict=True)
        ]
        kernel, losses = FlowKernel(summations, model.weights), [term.loss(box, device) for term in self._terms]
        # The closure must not hold `self`: a cycle would keep the graph alive until some later collection.
        times, seats = [term.time for term in self._terms], self._seats
        to_momenta, data_weight = self._to_momenta, self._data_weight

        def evaluate(coordinates: Tensor) -> tuple[Tensor, ...]:
            with torch.enable_grad():
                coordinates = coordinates.detach().requires_grad_()
                geodesic = shoot(kernel, points, to_momenta(coordinates), passengers, stage.steps, model.scheme, times)
                moved = [everyone.narrow(1, *seat) for everyone, seat in zip(geodesic.passengers, seats, strict=True)]
                parts = (loss(own) for loss, own in zip(losses, moved, strict=True))
                total = sum(parts, geodesic.energy / data_weight)
                [gradient] = torch.autograd.grad(total, coordinates)
            reached = extremes(*moved, *(part for q, _, x in geodesic.visited[1:] for part in (q, x)))
            return torch.cat([total.detach()[None], reached.flatten(), gradient]), *(own.detach() for own in moved)

        on_grids = all(isinstance(summation, GridSum) for summation in summations)
        replayable = on_grids and all(term.replayable for term in self._terms)
        self._evaluate = replayed(evaluate, torch.zeros_like(points).flatten()) if replayable else evaluate
