"""One pair of shapes as each stage of a fit sees it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.measures.representations import as_patches, choose_metric
from homolog.engine.registration.plan import Plan, Stage
from homolog.engine.registration.proxies import Proxies
from homolog.engine.registration.sharing import partners_between
from homolog.engine.registration.terms.misfit import Side
from homolog.engine.registration.terms.nearest import Nearest
from homolog.engine.registration.terms.surface import SurfaceTerm
from homolog.engine.registration.terms.term import Term
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import crop, used_by

_REACH = 3.0
"""In sigmas: beyond this, nothing is a counterpart."""


@dataclass
class StagedSurface:
    """Called with a stage, gives the term for it."""

    source: Proxies
    target: Proxies
    plan: Plan
    settings: RegistrationSettings
    weight: float
    anchors: Floats
    """The target's own vertices, in the unit frame."""
    carry: Callable[[Floats], Floats]
    """Takes points to where the fit has them so far."""
    partial: bool
    latest: SurfaceTerm | None = None

    def __call__(self, stage: Stage) -> Term:
        shapes = [side.place(side.by_cells[stage.cells]) for side in (self.source, self.target)]
        metric = choose_metric(self.settings.metric, *shapes)
        plan = self.plan if metric == "normal-cycle" else replace(self.plan, metrics=(metric,))
        sides, self._proxy = [Side(shape) for shape in shapes], shapes[0]
        if self.partial or stage.nearest:
            partners = partners_between(shapes[0], self.carry(shapes[0].vertices), shapes[1], _REACH * stage.sigma)
            if stage.nearest:
                return Nearest(shapes[0].vertices, shapes[1].vertices, partners, self.weight)
            sides = [_present_part(shape, own.presence) for shape, own in zip(shapes, partners, strict=True)]
            self._proxy = sides[0].shape
        anchors = None if self.partial or "points" in (shapes[0].kind, shapes[1].kind) else self.anchors
        source, target = map(_as_surface, sides)
        self.latest = SurfaceTerm(source, target, plan, stage, self.settings.seed, anchors=anchors, weight=self.weight)
        return self.latest

    def proxy_at(self, passengers: Floats) -> Shape:
        """The latest stage's source, with its term's passengers at these places."""
        proxy = self._proxy
        vertices = passengers.reshape(len(proxy.vertices), -1, 3).mean(axis=1)  # A cloud's points may be patches.
        return Shape.from_clean(vertices, proxy.triangles, proxy.segments, name=proxy.name)


def _present_part(shape: Shape, presence: Floats) -> Side:
    """Without the cells that count for nothing, which would cost as much as any."""
    cells, kept = shape.simplices()[0], np.zeros(len(presence), bool)
    kept[cells[(presence[cells] > 0).any(axis=1)]] = True
    if kept.sum() < 10:
        return Side(shape, presence)
    return Side(crop(shape, kept), presence[used_by(shape, kept)])


def _as_surface(side: Side) -> Side:
    if side.shape.kind != "points":
        return side
    return Side(as_patches(side.shape), None if side.presence is None else side.presence.repeat(3))
