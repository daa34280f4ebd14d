"""The surface that a bare point cloud stands for."""

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import kernel

_NEIGHBOURS = 16
_RAYS = 16
_MAX_AREA_RATIO = 6.0
_CHUNK = 100_000


def estimate_surface(points: Floats) -> tuple[Floats, Floats]:
    """Unoriented unit normals, (n, 3), and each point's share of the area, (n,), however uneven the density.

    A share is the point's Voronoi cell within its tangent plane, cut off where the neighbours end.

    >>> grid = np.mgrid[:100, :100, :1].reshape(3, -1).T / 99
    >>> normals, areas = estimate_surface(grid)
    >>> np.abs(normals[0]).round(6).tolist(), round(float(areas.sum()), 1)
    ([0.0, 0.0, 1.0], 1.0)
    """
    points = np.ascontiguousarray(points, np.float64)
    tree = KDTree(points, balanced_tree=False)
    count = min(_NEIGHBOURS + 1, len(points))
    normals, areas = np.empty_like(points), np.empty(len(points))
    neighbours = np.empty((len(points), count), np.int32)
    for start in range(0, len(points), _CHUNK):
        rows = tree.indices[start : start + _CHUNK]
        neighbours[rows] = near = tree.query(points[rows], count)[1].reshape(-1, count)
        normals[rows], areas[rows] = _cells(points, near)
    # A stray point has a huge cell, but stands for no surface. Its neighbours may be strays too, hence the median.
    typical = np.partition(areas[neighbours], count // 2, axis=1)[:, count // 2]
    return normals, np.minimum(areas, _MAX_AREA_RATIO * typical)


@kernel
def _cells(points: Floats, neighbours: Indices) -> tuple[Floats, Floats]:
    rows, count = neighbours.shape
    normals, areas = np.empty((rows, 3)), np.zeros(rows)
    angles = (np.arange(_RAYS) + 0.5) * 2 * np.pi / _RAYS
    cosines, sines = np.cos(angles), np.sin(angles)
    offsets, lengths, frame = np.empty((count, 3)), np.empty(count), np.empty((3, 3))
    nearness, extent = np.empty(_RAYS), np.empty(_RAYS)
    for row in range(rows):
        for k in range(count):
            for axis in range(3):
                offsets[k, axis] = points[neighbours[row, k], axis] - points[neighbours[row, 0], axis]
            lengths[k] = offsets[k, 0] ** 2 + offsets[k, 1] ** 2 + offsets[k, 2] ** 2
        _fit_frame(offsets, lengths, frame)
        nearness[:], extent[:] = 1e-300, 0
        for k in range(count):
            if lengths[k] > 0:
                x = offsets[k, 0] * frame[0, 0] + offsets[k, 1] * frame[0, 1] + offsets[k, 2] * frame[0, 2]
                y = offsets[k, 0] * frame[1, 0] + offsets[k, 1] * frame[1, 1] + offsets[k, 2] * frame[1, 2]
                inverse = 2 / lengths[k]
                for ray in range(_RAYS):
                    along = x * cosines[ray] + y * sines[ray]
                    nearness[ray] = max(nearness[ray], along * inverse)
                    extent[ray] = max(extent[ray], along)
        for ray in range(_RAYS):
            bounded = 1 / nearness[ray] <= extent[ray]
            areas[row] += np.pi / _RAYS * (1 / nearness[ray] if bounded else extent[ray] / 2) ** 2
        for axis in range(3):
            normals[row, axis] = frame[2, axis]
    return normals, areas


@kernel
def _fit_frame(offsets: Floats, lengths: Floats, frame: Floats) -> None:
    """Fill `frame` with two tangents and then the normal, by Jacobi rotations: LAPACK is slow on a 3 x 3."""
    moments = np.zeros((4, 4))
    for k in range(len(offsets)):
        weight = (1 - lengths[k] / (1.2 * lengths[-1] + 1e-300)) ** 2
        terms = offsets[k, 0], offsets[k, 1], offsets[k, 2], 1.0
        for i in range(4):
            for j in range(4):
                moments[i, j] += weight * terms[i] * terms[j]
    for i in range(3):
        for j in range(3):
            moments[i, j] -= moments[i, 3] * moments[j, 3] / moments[3, 3]
            frame[i, j] = i == j
    for p, q in ((0, 1), (0, 2), (1, 2), (0, 1), (0, 2), (1, 2), (0, 1), (0, 2), (1, 2), (0, 1), (0, 2), (1, 2)):
        # This root of the rotation's equation also sorts the pair by falling variance.
        gap, twice = moments[p, p] - moments[q, q], 2 * moments[p, q]
        radius = np.sqrt(gap * gap + twice * twice)
        cosine, sine = (gap + radius, twice) if gap >= 0 else (twice, radius - gap)
        length = np.sqrt(cosine * cosine + sine * sine)
        if length > 0:
            cosine, sine = cosine / length, sine / length
            for matrix in (frame, moments):
                for k in range(3):
                    a, b = matrix[p, k], matrix[q, k]
                    matrix[p, k], matrix[q, k] = cosine * a + sine * b, cosine * b - sine * a
            for k in range(3):
                a, b = moments[k, p], moments[k, q]
                moments[k, p], moments[k, q] = cosine * a + sine * b, cosine * b - sine * a
