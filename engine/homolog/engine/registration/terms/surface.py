"""Bringing one surface, curve or cloud onto another."""

import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.registration.plan import Plan, Stage
from homolog.engine.registration.terms.misfit import Misfit, Side
from homolog.engine.registration.terms.springs import Springs
from homolog.engine.registration.terms.strain import Strain
from homolog.engine.registration.terms.term import Loss, Term


class SurfaceTerm(Term):
    """The misfit between two proxies, with the stage's penalty on strain, and late springs to the `anchors`."""

    def __init__(
        self,
        source: Side,
        target: Side,
        plan: Plan,
        stage: Stage,
        seed: int,
        *,
        anchors: Floats | None = None,
        weight: float = 1.0,
        time: float = 1.0,
    ) -> None:
        self.source, self.target, self._plan, self._stage, self._seed = source, target, plan, stage, seed
        self.passengers, self.goals, self.time = source.shape.vertices, target.shape.bounds, time
        self._anchors, self._weight, self.tightens = anchors, weight, anchors is not None
        self._springs: Springs | None = None

    def loss(self, box: Floats, device: torch.device) -> Loss:
        misfit = Misfit(self.source, self.target, self._plan, self._stage.sigma, box, self._seed, device)
        self.replayable = misfit.replayable
        self._springs = springs = self._springs or (Springs(device) if self.tightens else None)
        stiffness, weight = self._stage.stiffness, self._weight
        strain = Strain(self.source.shape, device) if stiffness else None

        def loss(moved: Tensor) -> Tensor:
            total = misfit(moved)
            if springs:
                total = total + springs(moved)
            if strain:
                total = total + stiffness * strain(moved)
            return weight * total

        return loss

    def tighten(self, moved: Floats) -> None:
        if self._springs and self._anchors is not None:
            self._springs.attach(self.source.shape, moved, self._anchors, self._stage.sigma)
