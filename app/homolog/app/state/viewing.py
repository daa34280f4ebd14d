"""How the shapes are looked at, and the tools that the pointer holds."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from homolog.app.state.camera import Vector
from homolog.engine.arrays import Floats

Tool: TypeAlias = Literal["place", "ruler", "brush", "lasso", "nudge"]
"""What the left mouse button does, besides turning the view."""


@dataclass(frozen=True)
class Section:
    """A plane that cuts away all on the side to which its unit normal points."""

    point: Vector
    normal: Vector

    def heights(self, points: Floats) -> Floats:
        return np.asarray(np.einsum("nj,j->n", points, self.normal) - np.dot(self.point, self.normal))


@dataclass(frozen=True, kw_only=True)
class View:
    """What is drawn besides the shapes. A session stores it."""

    axes: bool = False
    control_points: bool = False
    compare_samplers: bool = False
    landmarks: bool = True
    labels: bool = True
    landmark_size: float = 12
    orthographic: bool = False
    side_by_side: bool = False
    marker: bool = True
    scale_bar: bool = True
    back_faces: bool = False
    section: Section | None = None
    faint_target: bool = True
    time: float = 1.0
    arrows: bool = False
    grid: bool = False


@dataclass(frozen=True)
class Ruler:
    on_right: bool
    ends: tuple[Vector, ...]
    """One, until the second click."""

    @property
    def length(self) -> float:
        return math.dist(self.ends[0], self.ends[-1])


@dataclass(frozen=True, eq=False)
class Nudge:
    """A move by hand of the displayed comparison, whose distances have yet to be measured again."""

    matrix: Floats

    def apply(self, points: Floats) -> Floats:
        return np.asarray(np.einsum("nj,ij->ni", points, self.matrix[:3, :3]) + self.matrix[:3, 3])
