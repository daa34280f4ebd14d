"""Keeping what happens at an open surface's rim out of the statistics, since a rim is often only a crop."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from homolog.engine.alignment import unit_frame
from homolog.engine.arrays import Floats, Mask
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.shape import Shape

# Both are shares of the girth.
_MARGIN = 0.2
_SHORTEST_RIM = 0.5
"""A shorter one is a pinhole."""
_MOST_LEFT_OUT = 1 / 3
"""A narrow or ragged surface is nearly all margin."""


def away_from_rims(points: Floats, shape: Shape, boundary_weight: float) -> Mask:
    """Which of the points on the shape count. With a boundary weight of 1 the rim is anatomy, and all do."""
    edges, girth = shape.edges.ends[shape.edges.triangle_counts == 1], 1 / unit_frame(shape).scale
    graph = coo_array((np.ones(len(edges)), edges.T), shape=(len(shape.vertices),) * 2)
    loops = connected_components(graph, directed=False)[1][edges[:, 0]]
    lengths = np.linalg.norm(shape.vertices[edges[:, 0]] - shape.vertices[edges[:, 1]], axis=1)
    rim = edges[np.bincount(loops, lengths)[loops] > _SHORTEST_RIM * girth]
    if not len(rim) or boundary_weight == 1:
        return np.ones(len(points), bool)
    distances = distances_to(points, Shape.from_clean(shape.vertices, shape.triangles[:0], rim))
    return np.asarray(distances >= min(_MARGIN * girth, np.quantile(distances, _MOST_LEFT_OUT)))
