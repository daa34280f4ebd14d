"""Finding the momenta: stages from wide to narrow sigma, each a descent on its own terms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.kernels.sums import as_columns, as_rows, box_around
from homolog.engine.registration.model import DeformationModel
from homolog.engine.registration.objective import Objective
from homolog.engine.registration.optimiser import History, descend
from homolog.engine.registration.plan import Plan, Stage
from homolog.engine.registration.preconditioner import Preconditioner
from homolog.engine.registration.terms import Term

Staged: TypeAlias = Callable[[Stage], Term]
"""Gives a term as it is in each stage, once the stage before has run."""

_FAST_FALL, _FALL_SPAN = 0.06, 4
"""The share by which the loss must fall over that many iterations for a stage to overrun."""
_CLOSE = 0.13
"""A root mean squared gap, in sigmas, that the next stage can take over from."""
_OVERRUN_CELLS = 60_000
"""A stage on a tenth of these cells is cheap enough to run ten times as long."""
_OVERHEAD_CELLS = 5_000
"""What an iteration costs apart from its cells, for the progress bar."""
_TIGHTENINGS = 2


@dataclass(frozen=True)
class Iterate:
    """One accepted step."""

    stage: int
    left: int
    """The iterations now expected after it."""
    fraction: float
    """Of all the work."""
    loss: float
    moved: Sequence[Tensor]
    """Each term's passengers."""
    _momenta: Callable[[], Tensor]

    @property
    def momenta(self) -> Floats:
        return as_rows(self._momenta())


class Solver:
    """For one model in the unit frame. It keeps the preconditioner, which is costly, from one `solve` to the next."""

    def __init__(self, model: DeformationModel, rank: int, seed: int, device: torch.device) -> None:
        self._model, self._points = model, as_columns(model.points, device)
        self._precondition: Callable[[Tensor], Tensor] = torch.clone
        if rank:
            self._precondition = Preconditioner(self._points, model.widths, model.weights, rank, seed)

    def solve(self, terms: Sequence[Staged], plan: Plan, momenta: Floats) -> Iterator[Iterate]:
        """Ever better momenta. The caller may stop at any iterate, and keep it."""
        start, box = as_columns(momenta, self._points.device), box_around(self._points)
        costs = np.cumsum([0, *(stage.iterations * (stage.cells + _OVERHEAD_CELLS) for stage in plan.stages)])
        for index, stage in enumerate(plan.stages):
            if not stage.iterations:
                continue
            own = [staged(stage) for staged in terms]
            to_momenta = partial(self._momenta, start)
            objective = Objective(self._model, own, stage, plan.data_weight, to_momenta, box, start.device)
            descent = _Descent(objective, own, torch.zeros(start.numel()))
            later = sum(each.iterations for each in plan.stages[index + 1 :])
            most = int(
                stage.iterations * np.clip(_OVERRUN_CELLS / (stage.cells or 1), 1, 1 if stage.nearest else plan.overrun)
            )
            late = int(plan.polishing * stage.iterations) if index == len(plan.stages) - 1 else 0
            hands_on = bool(later) and plan.overrun > 1 and not (stage.nearest or stage.stiffness)
            for done, loss in enumerate(descent.run(stage, most, late, hands_on), 1):
                left = max(stage.iterations - done, 0)
                fraction = np.interp(index + 1 - left / stage.iterations, range(len(costs)), costs / costs[-1])
                reached = partial(to_momenta, descent.point)
                yield Iterate(index, left + later, float(fraction), loss, descent.moved, reached)
            for term, moved in zip(own, descent.moved, strict=True):
                term.moved = as_rows(moved)
            start, box = to_momenta(descent.point), objective.reached
            del objective, descent  # With their graph, before the next is recorded.

    def _momenta(self, start: Tensor, coordinates: Tensor) -> Tensor:
        return start + self._precondition(coordinates.to(start.device).view(3, -1))


class _Descent:
    """The best point of one stage so far, and the passengers there."""

    moved: Sequence[Tensor]

    def __init__(self, objective: Objective, terms: Sequence[Term], point: Tensor) -> None:
        self._objective, self._terms, self.point = objective, terms, point
        self._history: History = []

    def run(self, stage: Stage, most: int, late: int, hands_on: bool) -> Iterator[float]:
        """Up to `most` iterations while the loss is high and falls fast. `late` of them follow each tightening.

        One that `hands_on` to a narrower stage ends as soon as it is close.
        """
        late *= any(term.tightens for term in self._terms)
        losses: list[float] = []
        for loss in self._steps(most - _TIGHTENINGS * late):
            yield loss
            losses.append(loss)
            close, falling = loss < (_CLOSE * stage.sigma) ** 2, loss < (1 - _FAST_FALL) * losses[-_FALL_SPAN - 1 :][0]
            due = len(losses) >= stage.iterations - _TIGHTENINGS * late
            if (close and hands_on) or (due and (close or not falling)):
                break
        for _ in range(_TIGHTENINGS if late else 0):
            for term, moved in zip(self._terms, self.moved, strict=True):
                term.tighten(as_rows(moved))
            yield from self._steps(late)

    def _steps(self, count: int) -> Iterator[float]:
        for step, (point, loss) in enumerate(islice(descend(self._objective, self.point, self._history), 1 + count)):
            # A recorded graph writes over its results, also in a line search that fails.
            self.point, self.moved = point, [moved.clone() for moved in self._objective.moved]
            if step:
                yield loss
