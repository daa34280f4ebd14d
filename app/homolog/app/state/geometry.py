"""Shapes made ready to draw, so that the costly part happens in the pool."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from homolog.app.state.quantities import Quantity, file_quantities
from homolog.app.state.skins import Skin
from homolog.engine.arrays import Floats, Indices
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.axes import PrincipalAxes, principal_axes
from homolog.engine.shapes.mesh import colours_of
from homolog.engine.shapes.shape import Shape

DRAFT_TRIANGLES = 20_000
MAX_CREASED_SHARE = 0.03
AXIS_DEVIATIONS = 2
TURN = [0, 2, 1]


@dataclass(frozen=True, eq=False)
class Geometry:
    points: Floats
    triangles: Indices = field(default_factory=lambda: np.empty((0, 3), np.int64))
    segments: Indices = field(default_factory=lambda: np.empty((0, 2), np.int64))
    normals: Floats | None = None
    """None for flat shading."""

    @classmethod
    def of(cls, shape: Shape) -> "Geometry":
        """Smoothly shaded, unless sharp edges or mixed winding would make that misleading."""
        if shape.kind != "surface":
            return cls(shape.vertices, segments=shape.segments)
        facets = facet_normals(shape.vertices, shape.triangles)
        normals = _unit(sum_at_corners(facets, shape.triangles, len(shape.vertices)))
        sizes = np.linalg.norm(facets, axis=1)
        agreement = np.min([np.einsum("ij,ij->i", normals.take(c, axis=0), facets) for c in shape.triangles.T], axis=0)
        smooth = sizes[agreement < 0.6 * sizes].sum() <= MAX_CREASED_SHARE * sizes.sum()
        return cls(shape.vertices, shape.triangles, shape.segments, normals if smooth else None)

    def moved_to(self, points: Floats) -> "Geometry":
        if self.normals is None:
            return Geometry(points, self.triangles, self.segments)
        normals = sum_at_corners(facet_normals(points, self.triangles), self.triangles, len(points))
        return Geometry(points, self.triangles, self.segments, _unit(normals))


@dataclass(frozen=True, eq=False)
class Drawable:
    """A shape in full detail, and as the draft that stands in for it while things move."""

    shape: Shape
    detail: Geometry
    draft: Geometry
    draft_origins: Indices
    """For each point of the draft, its index among the shape's vertices."""
    axes: PrincipalAxes
    centre: Floats
    radius: float
    area: float
    arrays: tuple[Quantity, ...]
    """The file's own."""
    skin: Skin | None

    @classmethod
    def of(cls, shape: Shape, progress: Progress = silent, skin: Skin | None = None) -> "Drawable":
        from homolog.engine.shapes.decimation import decimate_with_indices

        detail = draft = Geometry.of(shape)
        origins = np.arange(len(shape.vertices))
        if len(shape.simplices()[0]) > 1.5 * DRAFT_TRIANGLES:
            proxy, origins = decimate_with_indices(shape, DRAFT_TRIANGLES, progress=progress)
            draft = Geometry.of(proxy)
        return cls._around(shape, detail, draft, origins, file_quantities(shape), skin)

    @property
    def axis_ends(self) -> Floats:
        """(3, 2, 3): the tail and the tip of each principal axis's arrow."""
        reaches = AXIS_DEVIATIONS * np.sqrt(self.axes.variances)[:, None] * self.axes.axes
        return np.asarray(self.axes.centroid + np.stack([-reaches, reaches], axis=1))

    @cached_property
    def colours(self) -> NDArray[np.uint8] | None:
        """The file's own vertex colours."""
        stored = colours_of(self.shape.original.point_data)
        return None if stored is None else np.ascontiguousarray(stored[self.shape.origins, :3])

    @cached_property
    def skin_colours(self) -> NDArray[np.uint8] | None:
        return self.skin.vertex_colours(len(self.shape.vertices)) if self.skin else None

    def moved_like(self, shape: Shape) -> "Drawable":
        """For the same vertices at new places. Much quicker than `of`, since the draft's cells are kept."""
        detail, draft, skin = self.detail, self.draft, self.skin
        if not np.array_equal(shape.triangles[:1], detail.triangles[:1]):  # A mirror has turned the faces over.
            detail, draft = (replace(each, triangles=each.triangles.take(TURN, axis=1)) for each in (detail, draft))
            skin = skin and replace(skin, triangles=skin.triangles.take(TURN, axis=1))
        detail = detail.moved_to(shape.vertices)
        draft = detail if self.draft is self.detail else draft.moved_to(shape.vertices[self.draft_origins])
        return self._around(shape, detail, draft, self.draft_origins, self.arrays, skin)

    @classmethod
    def _around(
        cls,
        shape: Shape,
        detail: Geometry,
        draft: Geometry,
        origins: Indices,
        arrays: tuple[Quantity, ...],
        skin: Skin | None,
    ) -> "Drawable":
        centre = shape.bounds.mean(axis=0)
        radius = float(np.linalg.norm(shape.vertices - centre, axis=1).max()) or 1.0
        return cls(shape, detail, draft, origins, principal_axes(shape), centre, radius, shape.area, arrays, skin)


def facet_normals(points: Floats, triangles: Indices) -> Floats:
    """(triangles, 3), each as long as twice its triangle's area."""
    a, b, c = (points.take(corner, axis=0) for corner in triangles.T)
    return np.cross(b - a, c - a)


def sum_at_corners(values: Floats, cells: Indices, vertices: int) -> Floats:
    """Add each cell's row of `values` to its vertices."""
    corners = cells.ravel()
    sums = [np.bincount(corners, np.repeat(column, cells.shape[1]), vertices) for column in values.T]
    return np.column_stack(sums).astype(np.float64, copy=False)


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    return unit
