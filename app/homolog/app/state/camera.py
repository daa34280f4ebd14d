"""Where the viewer stands, in terms that do not depend on the viewport's size."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.arrays import Floats

Vector: TypeAlias = tuple[float, float, float]

STANDARD_VIEWS: dict[str, tuple[Vector, Vector]] = {
    "front": ((0, 0, 1), (0, 1, 0)),
    "back": ((0, 0, -1), (0, 1, 0)),
    "left": ((-1, 0, 0), (0, 1, 0)),
    "right": ((1, 0, 0), (0, 1, 0)),
    "top": ((0, 1, 0), (0, 0, -1)),
    "bottom": ((0, -1, 0), (0, 0, 1)),
}
MARGIN = 1.25
DISTANCE_IN_SPANS = 5.0


def vector(values: ArrayLike) -> Vector:
    x, y, z = np.asarray(values, float).tolist()
    return x, y, z


@dataclass(frozen=True)
class Camera:
    centre: Vector = (0, 0, 0)
    """The centre of rotation, in the middle of the view."""
    span: float = 1.0
    """Half the view's height at the centre, in file units."""
    back: Vector = (0.55, 0.25, 0.8)
    """From the centre towards the viewer."""
    up: Vector = (0, 1, 0)
    aside: Vector = (0, 0, 0)
    """From the centre to that of the right-hand view, so that each view can be on its own landmark."""

    @cached_property
    def basis(self) -> Floats:
        """(3, 3): the unit rows right, up and back."""
        right = np.cross(self.up, self.back)
        rows = np.array([right, np.cross(self.back, right), self.back], float)
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))

    @property
    def facing_axis(self) -> int:
        """The coordinate axis that points most nearly at the viewer."""
        return int(np.abs(self.back).argmax())

    def local(self, points: Floats) -> Floats:
        """Offsets from the centre, to the right, up and back."""
        # Not a matrix product, which would wake BLAS's threads on cores that a running fit needs.
        return np.asarray(np.einsum("nj,ij->ni", points - self.centre, self.basis))

    def facing(self, view: str) -> "Camera":
        back, up = STANDARD_VIEWS[view]
        return replace(self, back=back, up=up)

    def looking_along(self, back: Floats) -> "Camera":
        """From another side, as nearly upright as before."""
        _, up, before = self.basis
        upright = abs(up @ back) < 0.95 * np.linalg.norm(back)
        return replace(self, back=vector(back), up=vector(up if upright else -np.sign(up @ back) * before))

    def framing(self, points: Floats, aspect: float) -> "Camera":
        """From the same side, just far enough to show all the points in a view of this width over height."""
        local = replace(self, centre=vector(points[0])).local(points)
        middle = (local.min(axis=0) + local.max(axis=0)) / 2
        x, y, z = (local - middle).T
        sideways = np.maximum(np.abs(x) / aspect, np.abs(y))
        span = max((MARGIN * sideways + z / DISTANCE_IN_SPANS).max(), MARGIN * sideways.max(), z.max() / 2)
        return replace(self, centre=vector(points[0] + middle @ self.basis), span=float(span) or 1.0, aside=(0, 0, 0))

    def orbited(self, right: float, up: float) -> "Camera":
        """Turn the shapes towards the right and the top of the screen, by angles in radians."""
        x, y, z = self.basis
        x, z = x * math.cos(right) + z * math.sin(right), z * math.cos(right) - x * math.sin(right)
        y, z = y * math.cos(up) + z * math.sin(up), z * math.cos(up) - y * math.sin(up)
        return replace(self, back=vector(z), up=vector(y))

    def rolled(self, angle: float) -> "Camera":
        x, y, _ = self.basis
        return replace(self, up=vector(y * math.cos(angle) - x * math.sin(angle)))

    def panned(self, right: float, up: float) -> "Camera":
        """Slide the shapes across the screen, by multiples of `span`."""
        return replace(self, centre=vector(self.centre - self.span * np.array([right, up, 0]) @ self.basis))

    def zoomed(self, factor: float) -> "Camera":
        return replace(self, span=min(max(self.span / factor, 1e-18), 1e18))
