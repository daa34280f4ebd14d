"""Where a plane cuts a surface: the outline, and what lies inside it."""

import numpy as np

from homolog.app.state.geometry import Geometry
from homolog.app.state.viewing import Section
from homolog.engine.arrays import Floats, Indices

LEVELS = 1_500
"""The fill is made of strips between at most this many lines across the section."""


def outline(geometry: Geometry, section: Section) -> Geometry:
    """A point on each edge that the plane crosses, and a segment for each triangle."""
    heights = section.heights(geometry.points)
    above = (heights > 0).view(np.uint8)
    counts = sum(above.take(corner) for corner in geometry.triangles.T)
    cut = geometry.triangles[(counts == 1) | (counts == 2)]
    sides = np.stack([cut, cut[:, [1, 2, 0]]], axis=2)
    crossed = np.sort(sides[above[sides[..., 0]] != above[sides[..., 1]]], axis=1)
    keys, segments = np.unique(crossed[:, 0] * len(heights) + crossed[:, 1], return_inverse=True)
    tails, heads = np.divmod(keys, len(heights))
    shares = (heights[tails] / (heights[tails] - heights[heads]))[:, None]
    points = geometry.points[tails] + shares * (geometry.points[heads] - geometry.points[tails])
    return Geometry(points, segments=segments.reshape(-1, 2))


def fill(loops: Geometry, section: Section) -> Geometry:
    """Whatever lies inside an odd number of closed loops, so that cavities stay open however the faces are wound."""
    segments = _closed(loops.segments, len(loops.points))
    if not len(segments):
        return Geometry(loops.points[:0])
    across = np.cross(section.normal, np.eye(3)[np.abs(section.normal).argmin()])
    across /= np.linalg.norm(across)
    up, origin = np.cross(section.normal, across), loops.points[0]
    x, y = ((loops.points - origin) @ axis for axis in (across, up))
    step = np.ptp(y) / LEVELS or 1.0
    lines, levels = np.unique(np.round(y / step) * step, return_inverse=True)
    segments = np.where(np.diff(levels[segments], axis=1) < 0, segments[:, ::-1], segments)
    low, high = segments[levels[segments[:, 0]] < levels[segments[:, 1]]].T
    spans = levels[high] - levels[low]
    low, high = low.repeat(spans), high.repeat(spans)
    strips = levels[low] + np.arange(len(low)) - (np.cumsum(spans) - spans).repeat(spans)
    heights = lines[np.column_stack([strips, strips + 1])]
    shares = (heights - lines[levels[low], None]) / (lines[levels[high]] - lines[levels[low]])[:, None]
    places: Floats = x[low, None] + shares * (x[high] - x[low])[:, None]
    # Along each strip, the crossings pair up: in, out, in, out.
    order = np.lexsort([places.sum(axis=1), strips])
    points = origin + places[order].reshape(-1, 1) * across + heights[order].reshape(-1, 1) * up
    triangles = np.arange(0, len(points), 4)[:, None, None] + np.array([[0, 2, 3], [0, 3, 1]])
    return Geometry(points, triangles.reshape(-1, 3))


def _closed(segments: Indices, count: int) -> Indices:
    """Without the pieces that have a loose end, as an open surface gives."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    loose = np.bincount(segments.ravel(), minlength=count) % 2 == 1
    if not loose.any():
        return segments
    pieces = connected_components(coo_array((np.ones(len(segments)), segments.T), (count, count)), directed=False)[1]
    return np.asarray(segments[~np.isin(pieces[segments[:, 0]], pieces[loose])])
