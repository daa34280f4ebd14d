"""Specks and stray points far from a shape, which would change its size and everything measured by it."""

import numpy as np

from homolog.engine.arrays import Floats, Indices, Mask

MOST_SHARE = 0.01
"""Of the area, the length or the points. More than this is a part of the shape, however far off."""
LEAST_GAP = 0.25
"""Of the longest side of all the rest."""
FEWEST_POINTS = 300
"""A smaller cloud may be landmarks, of which each one counts."""
BINS, MOST_ROUNDS = 16, 20


def strays(vertices: Floats, cells: Indices, used: Mask) -> Mask:
    """Which triangles, segments or single points lie beyond a wide gap along x, y or z, and are too few to matter.

    >>> points = np.append(np.random.default_rng(0).random((500, 3)), [[0.5, 3, 0.5]], axis=0)
    >>> np.flatnonzero(strays(points, np.arange(501)[:, None], np.ones(501, bool))).tolist()
    [500]
    """
    stray = np.zeros(len(cells), bool)
    if not any(_has_gap(along if used.all() else along[used]) for along in vertices.T):
        return stray
    corners = vertices[cells]
    low, high, weights = corners.min(axis=1), corners.max(axis=1), _weights(corners)
    spare = MOST_SHARE * weights.sum()
    for _ in range(MOST_ROUNDS):  # Without some strays, gaps open before others.
        kept = np.flatnonzero(~stray)
        found = _beyond_gaps(low[kept], high[kept], weights[kept], spare - weights[stray].sum())
        if not found.any() or weights[stray].sum() + weights[kept[found]].sum() > spare:
            break
        stray[kept[found]] = True
    return stray


def _has_gap(values: Floats) -> bool:
    """The quick test that spares an ordinary shape all the rest."""
    values = np.ascontiguousarray(values)
    low, span = values.min(), np.ptp(values)
    return bool(span) and not np.bincount(((values - low) * ((BINS - 1e-6) / span)).astype(np.intp)).all()


def _weights(corners: Floats) -> Floats:
    sides = corners[:, 1:] - corners[:, :1]
    if corners.shape[1] == 1:
        return np.ones(len(corners))
    weights: Floats = np.linalg.norm(
        np.cross(sides[:, 0], sides[:, 1]) if corners.shape[1] == 3 else sides[:, 0], axis=1
    )
    return weights


def _beyond_gaps(low: Floats, high: Floats, weights: Floats, spare: float) -> Mask:
    ends = []
    for axis in range(3):
        for near, far in ((low[:, axis], high[:, axis]), (-high[:, axis], -low[:, axis])):
            order = np.argsort(near)
            reach = np.maximum.accumulate(far[order])
            outer = np.searchsorted(np.cumsum(weights[order[::-1]]), spare, "right")
            inner = len(order) - outer
            ends.append((order[inner:], near[order[inner:]] - reach[inner - 1 : -1], reach[inner - 1]))
    size = max(ends[2 * axis][2] + ends[2 * axis + 1][2] for axis in range(3))
    found = np.zeros(len(low), bool)
    for outermost, gaps, _ in ends:
        found[outermost] |= np.logical_or.accumulate(gaps > LEAST_GAP * size)
    return found
