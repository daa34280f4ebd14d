"""Pairing two small sets of points by brute force, and the springs that draw the pairs together."""

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import kernel

_INDEX = 0xFFF
"""Floats above zero sort as their bits do, so a cost can carry in its last bits the index of a point."""


def nearest_both_ways(
    ours: Floats, theirs: Floats, unlike: NDArray[np.float32], weight: float = 1.0
) -> tuple[Indices, Indices]:
    """Each one's partner in the other, by squared distance in up to six dimensions plus `weight` times `unlike`."""
    assert max(unlike.shape) <= _INDEX
    first, second = (np.pad(points, ((0, 0), (0, 6 - points.shape[1]))).astype(np.float32) for points in (ours, theirs))
    return _nearest_both_ways(first, np.ascontiguousarray(second.T), unlike, np.float32(weight))


@kernel
def _nearest_both_ways(
    ours: NDArray[np.float32], theirs: NDArray[np.float32], unlike: NDArray[np.float32], weight: np.float32
) -> tuple[Indices, Indices]:
    count = theirs.shape[1]
    forth, back = np.empty(len(ours), np.int32), np.full(count, 0x7FFFFFFF, np.int32)
    costs = np.empty(count, np.float32)
    bits = costs.view(np.int32)
    for a in range(len(ours)):
        x, y, z, u, v, w = ours[a]
        for b in range(count):
            dx, dy, dz = theirs[0, b] - x, theirs[1, b] - y, theirs[2, b] - z
            du, dv, dw = theirs[3, b] - u, theirs[4, b] - v, theirs[5, b] - w
            costs[b] = dx * dx + dy * dy + dz * dz + du * du + dv * dv + dw * dw + weight * abs(unlike[a, b])
        best = np.int32(0x7FFFFFFF)
        for b in range(count):
            cost = np.int32(bits[b] & ~_INDEX)
            best, back[b] = min(best, np.int32(cost | b)), min(back[b], np.int32(cost | a))
        forth[a] = best
    return (forth & _INDEX).astype(np.int64), (back & _INDEX).astype(np.int64)


@kernel
def springs(
    i: Indices, j: Indices, weights: Floats, goals: Floats, normals: Floats, count: int, sliding: float
) -> tuple[Floats, Floats]:
    """(count, 3, 3) holds H and (count, 3) pulls f, for which x . (H x - 2 f) draws each point i to the goal j.

    A gap along the goal's surface counts `sliding` times as much as one across it.
    """
    holds, pulls = np.zeros((count, 3, 3)), np.zeros((count, 3))
    for pair in range(len(i)):
        a, b = i[pair], j[pair]
        for row in range(3):
            for column in range(3):
                hold = weights[pair] * (
                    (1 - sliding) * normals[b, row] * normals[b, column] + sliding * (row == column)
                )
                holds[a, row, column] += hold
                pulls[a, row] += hold * goals[b, column]
    return holds, pulls
