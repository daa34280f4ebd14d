"""From a file's polygons, strips and polylines to triangles and segments."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats, Indices
from homolog.engine.errors import InputError
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.mesh import Cells, Mesh, check_indices, check_size
from homolog.engine.shapes.repair import FLAT, placed

NO_CELLS = Cells(np.empty(0, np.int64), np.empty(0, np.int64))
MAX_CONCAVE_CORNERS = 20_000
"""Cutting up a tangled polygon takes quadratic time, and cannot be cancelled."""
SINGLE_PRECISION_LOSS = 1e-5
"""The share of a shape's size by which a format with no double precision may move a vertex."""


def build_mesh(
    vertices: NDArray[Any],
    faces: Cells = NO_CELLS,
    lines: Cells = NO_CELLS,
    *,
    progress: Progress = silent,
    **rest: Any,
) -> Mesh:
    """A mesh that remembers its faces and lines, whatever their lengths. `rest` are other fields of `Mesh`."""
    vertices = np.ascontiguousarray(vertices, np.float64)
    check_size(vertices=len(vertices), triangles=int(np.maximum(faces.sizes - 2, 0).sum()))
    check_indices(faces.corners, len(vertices), "face")
    check_indices(lines.corners, len(vertices), "line")
    polygons = None if (faces.sizes == 3).all() else faces
    polylines = None if (lines.sizes == 2).all() else lines
    triangles = triangulate(vertices, faces, progress) if polygons else faces.corners.reshape(-1, 3)
    segments = lines.corners[_windows(lines, 2)[0][:, None] + np.arange(2)]
    return Mesh(vertices, triangles, segments, polygons=polygons, polylines=polylines, **rest)


def as_indices(values: NDArray[Any]) -> Indices:
    """Vertex indices that were parsed or stored as any kind of number."""
    with np.errstate(invalid="ignore"):
        indices = values.astype(np.int64, order="C")
    if values.dtype.kind == "f" and (indices != values).any():
        raise InputError(f"{values[indices != values][0]:g} stands where a whole number should")
    return indices


def spans(starts: Indices, sizes: Indices) -> Indices:
    """The ranges from each start, of each size, one after another."""
    shifts: Indices = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    return shifts + np.arange(len(shifts))


def joined(*parts: Cells) -> Cells:
    return Cells(np.concatenate([part.sizes for part in parts]), np.concatenate([part.corners for part in parts]))


def strip_triangles(strips: Cells) -> tuple[Indices, Indices]:
    """The triangles of strips, wound alike, and the strip that each came from. An index of -1 restarts a strip."""
    at, owners = _windows(strips, 3)
    restarts = np.zeros(len(strips.corners) + 1, np.int64)
    beginnings = np.concatenate([strips.starts, np.flatnonzero(strips.corners == -1) + 1])
    restarts[beginnings] = beginnings
    odd = (at - np.maximum.accumulate(restarts)[at]) % 2
    triangles = strips.corners[np.column_stack([at + odd, at + 1 - odd, at + 2])]
    whole = (triangles != -1).all(axis=1)
    return triangles[whole], owners[whole]


def triangulate(vertices: Floats, faces: Cells, progress: Progress) -> Indices:
    """Cut each n-gon into n - 2 triangles that cover it exactly, concave or not."""
    at, owners = _windows(faces, 3)
    starts = faces.starts
    triangles: Indices = faces.corners[np.column_stack([starts[owners], at + 1, at + 2])]
    cut = np.flatnonzero(faces.sizes[owners] > 3)
    with np.errstate(all="ignore"):
        a, b, c = (vertices.take(corner, axis=0) for corner in triangles[cut].T)
        areas = np.cross(b - a, c - a)
        normals = np.column_stack([np.bincount(owners[cut], column, len(starts)) for column in areas.T])
        around = normals[owners[cut]]
        # A fan's triangle with no area counts as a fold: repair would drop it, and leave a slit.
        folded = np.unique(owners[cut[np.einsum("ij,ij->i", areas - FLAT * around, around) < 0]])
        first_triangles = np.searchsorted(owners, folded)

        quads = faces.sizes[folded] == 4  # A quad that folds along one diagonal does not along the other.
        corners = faces.corners[starts[folded[quads], None] + np.arange(4)]
        triangles[first_triangles[quads, None] + np.arange(2)] = corners[:, [[1, 2, 3], [1, 3, 0]]]
        for face, first in zip(folded[~quads], first_triangles[~quads], strict=True):
            progress(1, "Reading")
            ring = faces.corners[starts[face] : starts[face] + faces.sizes[face]]
            ears = _clip_ears(vertices[ring], normals[face])
            if ears is not None:
                triangles[first : first + len(ring) - 2] = ring[0]  # Repeated corners give no ear: pad with no area.
                triangles[first : first + len(ears)] = ring[ears]
    return triangles


def _clip_ears(ring: Floats, normal: Floats) -> Indices | None:
    """None for a polygon that crosses itself, which no triangles cover exactly."""
    from mapbox_earcut import triangulate_float64

    if len(ring) > MAX_CONCAVE_CORNERS:
        raise InputError(f"has a concave face of {len(ring):,} corners, above the limit of {MAX_CONCAVE_CORNERS:,}")
    across = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
    plane = np.column_stack([across, np.cross(normal, across)])
    flat = (ring - ring[0]) @ (plane / np.linalg.norm(plane, axis=0))
    if not np.isfinite(flat).all():
        return None
    ears = triangulate_float64(flat, np.array([len(ring)], np.uint32)).astype(np.int64).reshape(-1, 3)
    a, b, c = ring[ears.T]
    shares = np.cross(b - a, c - a) @ normal / (normal @ normal)
    if not abs(np.abs(shares).sum() - 1) < 1e-3:
        return None
    # A corner in line with its neighbours is in no ear. Seen from another side, it may still stand out.
    used = np.unique(ears)
    skipped = np.setdiff1d(np.arange(len(ring)), used)
    slivers = np.column_stack([used[np.searchsorted(used, skipped) - 1], skipped, (skipped + 1) % len(ring)])
    return np.concatenate([np.where(shares[:, None] < 0, ears[:, ::-1], ears), slivers])[: len(ring) - 2]


def _windows(cells: Cells, width: int) -> tuple[Indices, Indices]:
    """Where in `cells.corners` each run of `width` corners of one cell begins, and which cell it is."""
    counts = np.maximum(cells.sizes - width + 1, 0)
    return spans(cells.starts, counts), np.repeat(np.arange(len(counts)), counts)


def lossless_floats(vertices: Floats) -> NDArray[Any]:
    """In single precision, which every program reads, where that changes no coordinate."""
    with np.errstate(over="ignore"):
        single = vertices.astype(np.float32)
    return single if np.array_equal(single, vertices, equal_nan=True) else vertices


def fits_single_precision(vertices: Floats) -> bool:
    real = vertices[placed(vertices)]
    return bool(np.abs(real.astype(np.float32) - real).max() <= SINGLE_PRECISION_LOSS * np.ptp(real, axis=0).max())


def single_precision(vertices: Floats) -> NDArray[np.float32]:
    if not fits_single_precision(vertices):
        raise InputError("this format's single precision would distort a shape so far from the origin; use .ply")
    return vertices.astype(np.float32)


def encode_cells(cells: Cells, encode: Callable[[Indices, Indices], Iterable[bytes]], *, text: bool) -> Iterable[bytes]:
    """The cells' records in order. `encode` is given all cells of one size at once: their numbers and their corners."""
    sizes = np.flatnonzero(np.bincount(cells.sizes))
    if len(sizes) == 1:
        return encode(np.arange(len(cells.sizes)), cells.corners.reshape(len(cells.sizes), sizes[0]))
    records, starts = np.empty(len(cells.sizes), object), cells.starts
    for size in sizes:
        rows = np.flatnonzero(cells.sizes == size)
        block = b"".join(encode(rows, cells.corners[starts[rows, None] + np.arange(size)]))
        split = block.splitlines(True) if text else np.frombuffer(block, f"V{len(block) // len(rows)}").tolist()
        records[rows] = np.array(split, object)
    return [b"".join(records)]
