"""What the `local` encoder sees: for each anchor, where the surface about it lies and how it is tilted.

Area is counted, with linear interpolation between bins, by four numbers that no rotation or mirror changes:
the distance from the anchor; the direction's cosine with the anchor's normal, which is turned to the hollow side;
the direction's cosine with the other normal; and the squared cosine between the two normals.
"""

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import inlined, kernel
from homolog.engine.descriptors.surfels import Surfels, merge
from homolog.engine.shapes.sampling import pick_evenly

_SHELLS, _ELEVATIONS, _SLANTS, _TWISTS = 12, 7, 3, 2
BINS = _SHELLS * _ELEVATIONS * _SLANTS * _TWISTS
LEVELS = 128
"""The stored value of a bin that holds as much as a whole shell of a plane."""

# Shells are evenly spaced in the square root of the distance, out to 0.44 of the shape's size.
_FIRST_ROOT, _ROOT_STEP = 0.158, 0.042
_PLANE_AREAS = 4 * np.pi * _ROOT_STEP * (_FIRST_ROOT + _ROOT_STEP * np.arange(_SHELLS)) ** 3
_NEAR_SHELLS = 5
_FAR_CELL = 0.054
_HOLLOW_REACH = 0.07


def histograms(surfels: Surfels, count: int, random: np.random.Generator) -> NDArray[np.uint8]:
    """(count, BINS): the square roots of the counts, for anchors spread evenly by area."""
    anchors = pick_evenly(surfels.points, surfels.areas, count, random)
    return histograms_at(surfels.points[anchors], _inward_normals(anchors, *surfels), surfels, random)


def histograms_at(centres: Floats, inward: Floats, surfels: Surfels, random: np.random.Generator) -> NDArray[np.uint8]:
    """For anchors whose inward normals are known."""
    near = _count(centres, inward, *surfels, 0, _NEAR_SHELLS)
    far = _count(centres, inward, *merge(surfels, _FAR_CELL, random), _NEAR_SHELLS, _SHELLS)
    return np.hstack([near, far])


def near_histograms(surfels: Surfels, anchors: Indices, shells: int) -> NDArray[np.uint8]:
    """Of the first shells alone, which a break changes only close to itself."""
    return _count(surfels.points[anchors], _inward_normals(anchors, *surfels), *surfels, 0, shells)


@kernel
def _inward_normals(anchors: Indices, points: Floats, areas: Floats, normals: Floats) -> Floats:
    inward = np.empty((len(anchors), 3))
    xs, ys, zs = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    for row, anchor in enumerate(anchors):
        x, y, z = 1e-12, 2e-12, 3e-12
        for i in range(len(xs)):
            dx, dy, dz = xs[i] - xs[anchor], ys[i] - ys[anchor], zs[i] - zs[anchor]
            weight = areas[i] * max(0.0, 1 - (dx * dx + dy * dy + dz * dz) / _HOLLOW_REACH**2) ** 2
            x, y, z = x + weight * dx, y + weight * dy, z + weight * dz
        xx, yy, zz, xy, xz, yz = normals[anchor]
        for _ in range(4):
            x, y, z = xx * x + xy * y + xz * z, xy * x + yy * y + yz * z, xz * x + yz * y + zz * z
        length = np.sqrt(x * x + y * y + z * z) + 1e-100
        inward[row, 0], inward[row, 1], inward[row, 2] = x / length, y / length, z / length
    return inward


@kernel
def _count(
    centres: Floats, inward: Floats, points: Floats, areas: Floats, normals: Floats, first: int, last: int
) -> NDArray[np.uint8]:
    shells, per_shell = last - first, BINS // _SHELLS
    inner, outer = (_FIRST_ROOT + _ROOT_STEP * (first - 1)) ** 4, (_FIRST_ROOT + _ROOT_STEP * last) ** 4
    result = np.empty((len(centres), shells * per_shell), np.uint8)
    # A spare shell at each end takes what interpolation spills.
    counts = np.empty((shells + 2) * per_shell)
    within = np.empty(len(points) + 1, np.uint32)
    squares = np.empty(len(points))
    xs, ys, zs = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    for row in range(len(centres)):
        cx, cy, cz = centres[row]
        nx, ny, nz = inward[row]
        for i in range(len(xs)):
            squares[i] = (xs[i] - cx) ** 2 + (ys[i] - cy) ** 2 + (zs[i] - cz) ** 2
        found = 0
        for i in range(len(xs)):
            within[found] = i
            found += (inner < squares[i]) & (squares[i] < outer)
        counts[:] = 0
        for i in within[:found]:
            distance = np.sqrt(squares[i])
            x, y, z = (xs[i] - cx) / distance, (ys[i] - cy) / distance, (zs[i] - cz) / distance
            shell, outward = _split((np.sqrt(distance) - _FIRST_ROOT) / _ROOT_STEP - first + 1, shells + 2)
            elevation, upward = _split((nx * x + ny * y + nz * z + 1) * (_ELEVATIONS - 1) / 2, _ELEVATIONS)
            slant, steeper = _split(np.sqrt(abs(_square_along(normals, i, x, y, z))) * (_SLANTS - 1), _SLANTS)
            parallel = _square_along(normals, i, nx, ny, nz)
            for next_shell in range(2):
                for next_elevation in range(2):
                    area = areas[i] * (outward if next_shell else 1 - outward)
                    area *= upward if next_elevation else 1 - upward
                    start = ((shell + next_shell) * _ELEVATIONS + elevation + next_elevation) * _SLANTS + slant
                    for k in range(4):
                        share = (steeper if k >= 2 else 1 - steeper) * (parallel if k % 2 else 1 - parallel)
                        counts[np.uint64(start * _TWISTS + k)] += area * share
        for shell in range(shells):
            scale = LEVELS**2 / _PLANE_AREAS[first + shell]
            for k in range(shell * per_shell, (shell + 1) * per_shell):
                result[row, k] = np.uint8(min(np.sqrt(abs(counts[k + per_shell]) * scale) + 0.5, 255))
    return result


@inlined
def _split(position: float, bins: int) -> tuple[int, float]:
    lower = min(max(int(position), 0), bins - 2)
    return lower, position - lower


@inlined
def _square_along(normals: Floats, i: int, x: float, y: float, z: float) -> float:
    diagonal = normals[i, 0] * x * x + normals[i, 1] * y * y + normals[i, 2] * z * z
    square: float = diagonal + 2 * (normals[i, 3] * x * y + normals[i, 4] * x * z + normals[i, 5] * y * z)
    return square
