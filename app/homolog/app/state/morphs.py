"""A shape that changes along the timeline without a registration: a growth, or one group's mean into another's."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from homolog.app.state.fits import Fit, interpolate
from homolog.app.state.geometry import Drawable, Geometry
from homolog.app.state.poses import Pose, deformation_quantities
from homolog.app.state.quantities import Quantity
from homolog.engine.arrays import Floats
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.vertex_arrays import on_file_vertices


class Dial(NamedTuple):
    """What the timeline counts, in the user's own terms."""

    name: str = "t"
    first: float = 0.0
    last: float = 1.0

    def reading(self, time: float) -> float:
        return self.first + time * (self.last - self.first)

    def time_of(self, reading: float) -> float:
        return (reading - self.first) / (self.last - self.first)


@dataclass(frozen=True, eq=False)
class Morph:
    moved: Drawable
    """The shape as it ends."""
    frames: Floats
    """(frames, vertices, 3), at even times."""
    dial: Dial
    end: Pose
    quantities: tuple[Quantity, ...]
    _latest: dict[float, Pose] = field(default_factory=dict)

    @classmethod
    def of(cls, moved: Drawable, frames: Floats, dial: Dial) -> "Morph":
        """Takes a while for a large shape, so call it in a job."""
        end = Pose(moved.detail, frames[0], np.empty(0), 1.0)
        return cls(
            moved, frames, dial, end, tuple(deformation_quantities(end, moved.shape, "From the timeline's start"))
        )

    def draft_at(self, time: float) -> Pose:
        pose = self._latest.get(time) or self._pose(self.moved.draft, self.frames[:, self.moved.draft_origins], time)
        self._latest.clear()
        self._latest[time] = pose
        return pose

    def detail_at(self, time: float, progress: Progress = silent) -> Pose:
        return self._pose(self.moved.detail, self.frames, time).measured()

    def shape_at(self, time: float) -> Shape:
        return shape_with(self.moved.shape, interpolate(self.frames, time))

    @staticmethod
    def _pose(geometry: Geometry, frames: Floats, time: float) -> Pose:
        return Pose(geometry.moved_to(interpolate(frames, time)), frames[0], np.empty(0), 1.0)


Course: TypeAlias = Fit | Morph
"""What the timeline plays."""


@dataclass(frozen=True, eq=False)
class Still:
    """The full detail of a course, computed once the timeline rests."""

    course: Course
    time: float
    pose: Pose


def shape_with(shape: Shape, vertices: Floats) -> Shape:
    """With its repaired vertices at new places. The file's others go as the nearest of them does."""
    return shape.moved_to(shape.original.vertices + on_file_vertices(shape, vertices - shape.vertices))
