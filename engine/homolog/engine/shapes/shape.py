"""The immutable surface, curve or point cloud that all of the engine works on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.arrays import Floats, Indices
from homolog.engine.errors import InputError
from homolog.engine.shapes.mesh import FRAME_FIELDS, RADIUS, UNIT, Convention, Mesh, without_normals
from homolog.engine.shapes.repair import placed, repair
from homolog.engine.shapes.topology import Edges, find_edges

Kind: TypeAlias = Literal["surface", "curve", "points"]


@dataclass(frozen=True, eq=False, repr=False)
class Shape:
    """A repaired mesh in its file's units, with the file's own mesh kept for exports.

    >>> triangle = Shape.from_arrays([[0, 0, 0], [2, 0, 0], [0, 1, 0]], [[0, 1, 2]])
    >>> triangle.kind, triangle.area, triangle.size
    ('surface', 1.0, 2.0)
    """

    vertices: Floats
    triangles: Indices
    segments: Indices
    origins: Indices
    """For each vertex, its index among `original.vertices`."""
    repairs: tuple[str, ...]
    original: Mesh
    name: str

    @classmethod
    def from_mesh(cls, mesh: Mesh, name: str = "shape") -> "Shape":
        return cls(*repair(mesh), original=mesh, name=name)

    @classmethod
    def from_arrays(
        cls, vertices: ArrayLike, triangles: ArrayLike = (), segments: ArrayLike = (), *, name: str = "shape"
    ) -> "Shape":
        """Weld and clean (n, 3) vertices, with (t, 3) triangles, (s, 2) segments, or neither for a cloud."""
        cells = _cells(triangles, 3, "triangles"), _cells(segments, 2, "segments")
        return cls.from_mesh(Mesh(np.array(vertices, np.float64, order="C"), *cells), name)

    @classmethod
    def from_clean(cls, vertices: Floats, triangles: Indices, segments: Indices, *, name: str = "shape") -> "Shape":
        """Wrap arrays that need no repair, such as those derived from another shape."""
        mesh = Mesh(vertices, triangles, segments)
        return cls(vertices, triangles, segments, np.arange(len(vertices)), (), mesh, name)

    def moved_to(
        self,
        original_vertices: Floats,
        frame: "Shape | Convention | None" = None,
        *,
        mirrored: bool = False,
        scale: float = 1.0,
    ) -> "Shape":
        """The same shape with the file's own vertices at new places, in the `frame` of another shape or convention.

        If the move `mirrored` it, the faces are turned over so that they still face outwards. A tree's radii grow by
        `scale`. A NaN vertex stays as it was. Stored normals, and the place in a scan, would be stale and are dropped.
        """
        mesh, triangles = self.original, self.triangles
        if len(self.origins) < len(mesh.vertices):
            original_vertices = np.where(placed(mesh.vertices)[:, None], original_vertices, mesh.vertices)
        if mirrored and len(triangles):
            mesh = mesh.turned_over()
            triangles = mesh.triangles if triangles is self.original.triangles else triangles.take([0, 2, 1], axis=1)
        point_data = dict(without_normals(mesh.point_data))
        if self.kind == "curve" and RADIUS in point_data and point_data[RADIUS].dtype.kind == "f":
            point_data[RADIUS] = point_data[RADIUS] * scale
        stale = FRAME_FIELDS if frame is None else (*FRAME_FIELDS, UNIT)
        fields = {name: array for name, array in mesh.field_data.items() if not name.startswith(stale)}
        if isinstance(frame, Shape):
            fields |= {name: array for name, array in frame.original.field_data.items() if name.startswith(stale)}
            frame = frame.original.convention
        moved = replace(
            mesh,
            vertices=original_vertices,
            convention=frame or mesh.convention,
            point_data=point_data,
            face_data=without_normals(mesh.face_data),
            field_data=fields,
        )
        return replace(self, vertices=original_vertices.take(self.origins, axis=0), triangles=triangles, original=moved)

    def transformed(self, matrix: Floats, frame: "Shape | Convention | None" = None) -> "Shape":
        """Moved by a (4, 4) similarity, from which `moved_to` learns whether it mirrors and how it scales."""
        volume = float(np.linalg.det(matrix[:3, :3]))
        with np.errstate(invalid="ignore", over="ignore"):
            vertices = np.einsum("nj,ij->ni", self.original.vertices, matrix[:3, :3]) + matrix[:3, 3]
        return self.moved_to(vertices, frame, mirrored=volume < 0, scale=abs(volume) ** (1 / 3))

    def __repr__(self) -> str:
        return f"<Shape {self.name!r}: {self.kind}, {len(self.vertices):,} vertices, {len(self.triangles):,} triangles>"

    @property
    def kind(self) -> Kind:
        return "surface" if len(self.triangles) else "curve" if len(self.segments) else "points"

    @cached_property
    def bounds(self) -> Floats:
        """(2, 3): the lowest and the highest corner."""
        return np.array([[extreme(column) for column in self.vertices.T] for extreme in (np.min, np.max)])

    @property
    def size(self) -> float:
        """The longest side of the bounding box: what a percentage refers to."""
        return float(np.ptp(self.bounds, axis=0).max())

    @cached_property
    def edges(self) -> Edges:
        return find_edges(self.triangles, self.segments, len(self.vertices))

    @property
    def boundary_edges(self) -> int:
        return int((self.edges.triangle_counts == 1).sum())

    @cached_property
    def triangle_areas(self) -> Floats:
        a, b, c = (self.vertices.take(corner, axis=0) for corner in self.triangles.T)
        (ux, uy, uz), (vx, vy, vz) = (b - a).T, (c - a).T
        areas: Floats = np.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2) / 2
        return areas

    @property
    def area(self) -> float:
        return float(self.triangle_areas.sum())

    def simplices(self) -> tuple[Indices, Floats]:
        """The cells of highest dimension, (cells, 3, 2 or 1), and the area, length or unit weight of each."""
        if self.kind == "surface":
            return self.triangles, self.triangle_areas
        if self.kind == "curve":
            return self.segments, np.linalg.norm(np.diff(self.vertices[self.segments], axis=1)[:, 0], axis=1)
        return np.arange(len(self.vertices))[:, None], np.ones(len(self.vertices))


def _cells(indices: ArrayLike, width: int, what: str) -> Indices:
    array = np.asarray(indices)
    if array.size and (array.shape[1:] != (width,) or (array.dtype.kind not in "iu" and np.any(array % 1))):
        raise InputError(f"{what} must be an (n, {width}) array of indices, not {array.shape} of {array.dtype}")
    return array.astype(np.int64, order="C").reshape(-1, width)
