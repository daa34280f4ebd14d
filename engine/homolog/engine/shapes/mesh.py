"""Geometry exactly as a file gave it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats, Indices
from homolog.engine.errors import InputError

Convention: TypeAlias = Literal["LPS", "RAS"]
Arrays: TypeAlias = Mapping[str, NDArray[Any]]

MAX_TRIANGLES = 30_000_000
MAX_VERTICES = 50_000_000

NORMALS = "Normals"
TEXTURE = "texcoord"
"""For each face, u and v at each of its corners."""
COLOURS = {3: "RGB", 4: "RGBA"}
"""The names of the array of 8-bit colours, by its number of channels."""
LABEL = "label"
"""Of each point of a landmark file."""
RADIUS = "radius"
"""Of a tree's branches, at each node."""
UNIT = "length_unit"
FREESURFER_FIELDS, GIFTI_SPACE_FIELDS = "freesurfer_", "gifti_space_"
FRAME_FIELDS = FREESURFER_FIELDS, GIFTI_SPACE_FIELDS
"""These begin the names of the fields that place a mesh in its scan, and so belong to a frame, not to a shape."""


class Cells(NamedTuple):
    """Polygons or polylines of any length."""

    sizes: Indices
    corners: Indices
    """The vertices of every cell, one cell after another."""

    @classmethod
    def of_rows(cls, rows: Indices) -> "Cells":
        return cls(np.full(len(rows), rows.shape[1], np.int64), rows.ravel())

    @property
    def starts(self) -> Indices:
        return np.cumsum(self.sizes) - self.sizes

    def reversed(self) -> "Cells":
        """Each cell the other way round, from the same first corner."""
        starts = np.repeat(self.starts, self.sizes)
        backwards = (starts - np.arange(len(starts))) % np.repeat(self.sizes, self.sizes)
        return Cells(self.sizes, self.corners[starts + backwards])


@dataclass(frozen=True, eq=False)
class Mesh:
    """A file's own vertices, cells and arrays, unrepaired, so that an export can give them back."""

    vertices: Floats
    triangles: Indices = field(default_factory=lambda: np.empty((0, 3), np.int64))
    segments: Indices = field(default_factory=lambda: np.empty((0, 2), np.int64))
    point_data: Arrays = field(default_factory=dict)
    convention: Convention = "LPS"
    polygons: Cells | None = None
    """The faces that `triangles` were cut from, unless they were triangles already."""
    polylines: Cells | None = None
    """The lines that `segments` were cut from, unless they were segments already."""
    face_data: Arrays = field(default_factory=dict)
    line_data: Arrays = field(default_factory=dict)
    field_data: Arrays = field(default_factory=dict)
    """Arrays that describe the whole mesh."""
    notes: tuple[str, ...] = ()
    """What the reader had to change or leave out, in sentences."""

    @property
    def faces(self) -> Cells:
        return self.polygons or Cells.of_rows(self.triangles)

    @property
    def lines(self) -> Cells:
        return self.polylines or Cells.of_rows(self.segments)

    @property
    def unit(self) -> str:
        """Such as "mm", where the file or its format says so; otherwise empty."""
        return "".join(map(str, self.field_data.get(UNIT, ())))

    @property
    def scanner_offset(self) -> Floats:
        """What takes these vertices to their scanner's coordinates: FreeSurfer's c_ras, and otherwise zero."""
        fields = self.field_data
        offset = next((fields[prefix + "cras"] for prefix in FRAME_FIELDS if prefix + "cras" in fields), np.zeros(3))
        return offset.astype(np.float64) if self.convention == "RAS" else np.zeros(3)

    def turned_over(self) -> "Mesh":
        """With every face wound the other way."""
        face_data = dict(self.face_data)
        if TEXTURE in face_data and face_data[TEXTURE].ndim == 2 and not face_data[TEXTURE].shape[1] % 2:
            corners = face_data[TEXTURE].reshape(len(face_data[TEXTURE]), -1, 2)
            face_data[TEXTURE] = corners[:, -np.arange(corners.shape[1])].reshape(len(corners), -1)
        polygons = self.polygons and self.polygons.reversed()
        return replace(self, triangles=self.triangles.take([0, 2, 1], axis=1), polygons=polygons, face_data=face_data)


def colours_of(arrays: Arrays) -> NDArray[np.uint8] | None:
    """The (n, 3) or (n, 4) colours among `arrays`, if there are any."""
    for channels, name in COLOURS.items():
        if name in arrays and arrays[name].dtype == np.uint8 and arrays[name].shape[1:] == (channels,):
            return arrays[name]
    return None


def without_normals(arrays: Arrays) -> Arrays:
    return {name: array for name, array in arrays.items() if "normal" not in name.lower() or array.shape[1:] != (3,)}


def check_size(*, vertices: int = 0, triangles: int = 0) -> None:
    """Refuse a mesh past the limits. Readers call this on a header's counts, before they allocate."""
    for count, limit, what in ((vertices, MAX_VERTICES, "vertices"), (triangles, MAX_TRIANGLES, "faces")):
        if count > limit:
            raise InputError(f"has or declares {count:,} {what}, above the limit of {limit:,}")


def check_indices(indices: Indices, vertex_count: int, cell: str) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < vertex_count:
        stray = indices.min() if indices.min() < 0 else indices.max()
        raise InputError(f"a {cell}'s vertex index {stray} (from 0) is out of range for {vertex_count:,} vertices")
