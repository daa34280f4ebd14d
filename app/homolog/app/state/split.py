"""How the right-hand view follows the left-hand one."""

from dataclasses import dataclass, replace

import numpy as np

from homolog.app.state.camera import Camera, Vector, vector
from homolog.app.state.items import MILLIMETRES, Item
from homolog.engine.arrays import Floats

LIKE_UNITS = 4.0
"""Shapes of unknown units are taken to share them, unless their sizes differ by more than this factor."""
MOST_TRUE_RATIO = 20.0
"""Beyond this, the smaller of two shapes would be a speck at their true scale."""


@dataclass(frozen=True)
class Linkage:
    """A shift and a scaling, from the left view's coordinates to the right one's."""

    left: Vector = (0, 0, 0)
    right: Vector = (0, 0, 0)
    factor: float = 1.0
    true_scale: bool = True
    """Whether equal lengths look equal in both views."""

    @classmethod
    def between(cls, left: Item, right: Item) -> "Linkage":
        ratio, known = right.drawable.radius / left.drawable.radius, bool(left.unit and right.unit)
        factor = MILLIMETRES[left.unit] / MILLIMETRES[right.unit] if known else 1.0
        true_scale = max(ratio / factor, factor / ratio) <= (MOST_TRUE_RATIO if known else LIKE_UNITS)
        return cls(
            vector(left.drawable.centre), vector(right.drawable.centre), factor if true_scale else ratio, true_scale
        )

    def to_right(self, points: Floats) -> Floats:
        return np.asarray(self.right + self.factor * (points - self.left))

    def to_left(self, points: Floats) -> Floats:
        return np.asarray(self.left + (points - self.right) / self.factor)

    def camera(self, left: Camera) -> Camera:
        centre = self.to_right(np.add(left.centre, left.aside))
        return replace(left, centre=vector(centre), span=self.factor * left.span)


@dataclass(frozen=True, eq=False)
class Split:
    right: Item
    linkage: Linkage
