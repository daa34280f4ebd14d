"""From a file's mesh to one that the engine can work on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats, Indices, Mask
from homolog.engine.errors import InputError
from homolog.engine.shapes.mesh import LABEL, Mesh, check_indices, check_size
from homolog.engine.shapes.strays import FEWEST_POINTS, strays

FAR = 1e30
"""Scanners mark a missed point with NaN, infinity or the largest float."""
FLAT = 1e-12
"""A triangle this much thinner than it is long has no normal to speak of."""
CRACK_OF_SIZE, CRACK_OF_EDGE = 4e-4, 0.04
"""Across a crack, vertices are welded within a cube no wider than these shares of the shape and an edge."""
MIXER = 0x9E3779B97F4A7C15
"""An odd number with no pattern in its bits, for hashing."""
BLOCK = 1 << 14
"""Rows at a time, so that temporaries stay in the cache."""


class Repaired(NamedTuple):
    vertices: Floats
    triangles: Indices
    segments: Indices
    origins: Indices
    repairs: tuple[str, ...]


def repair(mesh: Mesh) -> Repaired:
    """Weld equal vertices, and drop what has no geometry or lies far off. The rest keeps its order and winding."""
    vertices, triangles, segments = mesh.vertices, mesh.triangles, mesh.segments
    _check(mesh)
    repairs = list(mesh.notes)

    def report(sentence: str, count: int, one: str, many: str = "") -> None:
        if count:
            repairs.append(sentence.format(f"{count:,} {one if count == 1 else many or one + 's'}"))

    def without(cells: Indices, unwanted: Mask, sentence: str, one: str) -> Indices:
        count = int(np.count_nonzero(unwanted))
        report(sentence, count, one)
        return cells.compress(~unwanted, axis=0) if count else cells

    if len(triangles):
        segments = without(segments, np.ones(len(segments), bool), "Left out {} beside the surface.", "line segment")

    kept = placed(vertices)
    if (lost := ~kept).any():
        report("Removed {} with NaN or infinite coordinates.", int(lost.sum()), "vertex", "vertices")
        triangles = without(triangles, lost[triangles].sum(axis=1) > 0, "Removed {} on those vertices.", "triangle")
        segments = without(segments, lost[segments].sum(axis=1) > 0, "Removed {} on those vertices.", "segment")

    welded = first_equal_vertices(vertices)
    duplicate = kept & (welded != np.arange(len(vertices)))
    if duplicate.any():
        report("Welded {}.", int(duplicate.sum()), "duplicate vertex", "duplicate vertices")
        triangles, segments, kept = welded[triangles], welded[segments], kept & ~duplicate

    if (closing := _closing_cracks(vertices, triangles, kept)) is not None:
        merged = closing != np.arange(len(vertices))
        report("Welded {} that differed only by rounding.", int(merged.sum()), "vertex", "vertices")
        triangles, kept = closing[triangles], kept & ~merged

    triangles = without(triangles, _flat(vertices, triangles), "Removed {}.", "zero-area triangle")
    triangles = without(triangles, _repeated(triangles), "Removed {}.", "duplicate triangle")
    segments = without(segments, segments[:, 0] == segments[:, 1], "Removed {}.", "zero-length segment")
    segments = without(segments, _repeated(segments), "Removed {}.", "duplicate segment")

    if len(mesh.triangles) or len(mesh.segments):
        used = np.zeros(len(vertices), bool)
        used[triangles] = used[segments] = True
        if not used.any():
            what = "triangle has zero area" if len(mesh.triangles) else "segment has zero length"
            raise InputError(f"every {what} or a NaN vertex")
        report("Removed {}.", int((kept & ~used).sum()), "unused vertex", "unused vertices")
        kept = used
    elif not kept.any():
        raise InputError("every point has NaN or infinite coordinates")

    far = "Set aside {} far from the rest."
    if len(triangles) or len(segments):
        cells = triangles if len(triangles) else segments
        stray = strays(vertices, cells, kept)
        kept[cells[stray]] = False
        cells = without(cells, stray, far, "stray triangle" if len(triangles) else "stray segment")
        triangles, segments = (cells, segments) if len(triangles) else (triangles, cells)
    elif kept.sum() >= FEWEST_POINTS and not _are_labelled(mesh):
        points = np.flatnonzero(kept)
        stray = strays(vertices, points[:, None], kept)
        kept[points[stray]] = False
        report(far, int(stray.sum()), "stray point")

    origins = np.flatnonzero(kept)
    if len(origins) < len(vertices):
        renumbered = np.cumsum(kept) - 1
        vertices, triangles, segments = vertices.take(origins, axis=0), renumbered[triangles], renumbered[segments]
    return Repaired(vertices, triangles, segments, origins, tuple(repairs))


def placed(vertices: Floats) -> Mask:
    """Which vertices have a real position."""
    x, y, z = (np.abs(vertices) < FAR).T
    real: Mask = x & y & z
    return real


def first_equal_vertices(vertices: NDArray[np.floating]) -> Indices:
    """For each vertex, the lowest index of one at the very same place."""
    with np.errstate(invalid="ignore"):
        # Adding zero turns -0.0 into 0.0.
        return _first_equal([(column + 0.0).view(f"u{column.itemsize}") for column in vertices.T])


def distinct_vertices(vertices: NDArray[np.floating]) -> tuple[Mask, Indices]:
    """Which vertices are the first at their place, and for every vertex its number among those."""
    first = first_equal_vertices(vertices)
    distinct = first == np.arange(len(vertices))
    return distinct, (np.cumsum(distinct) - 1)[first]


def _check(mesh: Mesh) -> None:
    if not mesh.vertices.size:
        raise InputError("holds no vertices")
    if mesh.vertices.shape[1:] != (3,):
        raise InputError(f"vertices must be an (n, 3) array, not {mesh.vertices.shape}")
    check_size(vertices=len(mesh.vertices), triangles=len(mesh.triangles))
    check_indices(mesh.triangles, len(mesh.vertices), "face")
    check_indices(mesh.segments, len(mesh.vertices), "line")


def _are_labelled(mesh: Mesh) -> bool:
    return LABEL in mesh.point_data and mesh.point_data[LABEL].dtype.kind == "U"


def _closing_cracks(vertices: Floats, triangles: Indices, kept: Mask) -> Indices | None:
    """For each vertex, the one to weld it to, where rounding has parted the corners of neighbouring triangles."""
    if not len(triangles) or 2 * np.count_nonzero(kept) <= len(triangles) + 4:  # A closed surface has no more.
        return None
    rim = np.flatnonzero(_on_rim(triangles, len(vertices)))
    if not len(rim):
        return None
    sample = vertices[triangles[:: 1 + len(triangles) // 1000]]
    edge = np.median(np.linalg.norm(sample[:, 1] - sample[:, 0], axis=1))
    width = min(CRACK_OF_SIZE * np.ptp(sample, axis=(0, 1)).max(), CRACK_OF_EDGE * edge)
    if not width:
        return None
    welded = np.arange(len(vertices))
    for shift in (0, 0.25, 0.5, 0.75):  # Points within a quarter of the width share a cube in one of these grids.
        welded[rim] = welded[rim][first_equal_vertices(np.floor(vertices[welded[rim]] / width + shift))]
    left = len(rim) - np.count_nonzero(welded[rim] != rim)
    # Merely to shorten a true rim is no repair.
    return welded if left < len(rim) and _on_rim(welded[triangles], len(vertices)).sum() < left else None


def _on_rim(triangles: Indices, count: int) -> Mask:
    """Around any other vertex, each neighbour comes once before it and once after it."""
    balance = np.zeros(count)
    for own, after, before in (triangles.T[[k, k - 2, k - 1]] for k in range(3)):
        balance += np.bincount(own, after - before, count)
    on_rim: Mask = balance != 0
    return on_rim


def _flat(vertices: Floats, triangles: Indices) -> Mask:
    flat = np.empty(len(triangles), bool)
    for start in range(0, len(triangles), BLOCK):
        a, b, c = (vertices.take(corner, axis=0) for corner in triangles[start : start + BLOCK].T)
        (ux, uy, uz), (vx, vy, vz) = (b - a).T, (c - a).T
        normal = (uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2
        length = ux * ux + uy * uy + uz * uz + vx * vx + vy * vy + vz * vz
        flat[start : start + BLOCK] = normal <= (FLAT * length) ** 2
    return flat


def _repeated(cells: Indices) -> Mask:
    """The segments or triangles on the same vertices as an earlier one, whatever their winding."""
    a, b, c = cells[:, 0], cells[:, 1], cells[:, -1]
    ends = np.minimum(np.minimum(a, b), c) << 32 | np.maximum(np.maximum(a, b), c)
    total = a + b + c if cells.shape[1] == 3 else a + b
    repeated: Mask = _first_equal([ends.view(np.uint64), total.view(np.uint64)]) != np.arange(len(cells))
    return repeated


def _first_equal(columns: Sequence[NDArray[Any]]) -> Indices:
    """For each row of columns of unsigned integers, the first that equals it.

    Each row's index is packed under its hash, because sorting plain integers is many times faster than sorting rows.
    """
    count = len(columns[0])
    first = np.arange(count)
    keys = np.zeros(count, np.uint64)
    for column in columns:
        keys ^= column
        keys ^= keys >> 32
        keys *= MIXER
    bits = count.bit_length()
    keys = np.sort(keys >> bits << bits | first.view(np.uint64))
    hashes = keys >> bits
    follows = np.concatenate([[False], hashes[1:] == hashes[:-1]])
    if not follows.any():
        return first
    shares_hash = follows | np.roll(follows, -1)
    rows, follows = (keys[shares_hash] & (1 << bits) - 1).view(np.int64), follows[shares_hash]
    leaders = rows[~follows][np.cumsum(~follows) - 1]
    equal = np.logical_and.reduce([column[rows] == column[leaders] for column in columns])
    first[rows] = leaders
    collided = rows[~equal]
    _, index, inverse = np.unique(
        np.column_stack([column[collided] for column in columns]), axis=0, return_index=True, return_inverse=True
    )
    first[collided] = collided[index[inverse.ravel()]]
    return first
