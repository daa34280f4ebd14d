"""From space to a view's pixels and back: where a point is drawn, and what lies under the pointer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from homolog.app.state.camera import DISTANCE_IN_SPANS, Camera
from homolog.app.state.fits import Places
from homolog.app.state.geometry import Geometry
from homolog.app.state.viewing import Section
from homolog.engine.arrays import Floats, Indices

NEAREST_DEPTH = 0.02
"""As a share of the distance to the centre. Nothing nearer to the eye is drawn."""


class Hit(NamedTuple):
    point: Floats
    place: Places
    nearness: float


@dataclass(frozen=True)
class Lens:
    camera: Camera
    orthographic: bool
    size: tuple[int, int]

    @property
    def units_per_pixel(self) -> float:
        return 2 * self.camera.span / self.size[1]

    def project(self, points: Floats) -> Floats:
        """(points, 2): pixels from the view's lower left corner."""
        return self._project(points)[0]

    def _project(self, points: Floats) -> tuple[Floats, Floats]:
        """Also how much the perspective shrinks each."""
        local = self.camera.local(points)
        depths = 1 - local[:, 2] * (not self.orthographic) / (DISTANCE_IN_SPANS * self.camera.span)
        pixels = local[:, :2] / (np.maximum(depths, 1e-6) * self.units_per_pixel)[:, None] + np.divide(self.size, 2)
        return pixels, depths

    def hit(self, geometry: Geometry, pixel: Floats, reach: float, section: Section | None) -> Hit | None:
        """The nearest place on a surface under a pixel; on a curve or a cloud, within `reach` pixels of it."""
        offsets, depths = self._project(geometry.points)
        offsets -= pixel
        solid = len(geometry.triangles) > 0
        cells = geometry.triangles if solid else geometry.segments
        if not len(cells):
            cells = np.flatnonzero(np.einsum("nj,nj->n", offsets, offsets) <= reach**2)[:, None]
        cells = _around(cells, offsets, 0 if solid else reach)[:, [0, 1 % cells.shape[1], -1]]
        a, b, c = offsets[cells].transpose(1, 0, 2)
        if solid:
            weights = np.column_stack([u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0] for u, v in ((b, c), (c, a), (a, b))])
            found = ((weights >= 0).all(axis=1) | (weights <= 0).all(axis=1)) & weights.any(axis=1)
        else:
            along = np.clip(np.einsum("nj,nj->n", a, a - b) / (np.einsum("nj,nj->n", a - b, a - b) + 1e-300), 0, 1)
            weights = np.column_stack([1 - along, along, 0 * along])
            misses = np.linalg.norm(a + along[:, None] * (b - a), axis=1)
            found = misses <= reach
        found &= (depths[cells] > NEAREST_DEPTH).all(axis=1)
        weights = weights[found] / depths[cells[found]]
        places = Places(cells[found], weights / weights.sum(axis=1, keepdims=True))
        points = places.blend(geometry.points)
        nearness = self.camera.local(points)[:, 2]
        # Of a thin thing, the place nearest to the pointer wins among those at about the same depth.
        ranks = nearness if solid else nearness - 10 * misses[found] * self.units_per_pixel
        if section:
            ranks = np.where(section.heights(points) <= 0, ranks, -np.inf)
        if not np.isfinite(ranks).any():
            return None
        best = ranks.argmax()
        return Hit(points[best], places.rows(np.array([best])), float(nearness[best]))


def _around(cells: Indices, offsets: Floats, reach: float) -> Indices:
    """The cells whose boxes on the screen come within `reach` of the origin."""
    x, y = offsets.T
    sides = (x > reach).view(np.uint8) | (x < -reach).view(np.uint8) << 1
    sides |= (y > reach).view(np.uint8) << 2 | (y < -reach).view(np.uint8) << 3
    return np.asarray(cells[np.bitwise_and.reduce([sides.take(corner) for corner in cells.T]) == 0])
