"""Which edges a mesh has, which triangles meet at them, and how large those are."""

from typing import NamedTuple

import numpy as np

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import kernel
from homolog.engine.shapes.vectors import cross, dot, offset


class Edges(NamedTuple):
    ends: Indices
    """(edges, 2), the lower vertex first."""
    triangle_counts: Indices
    """(edges,): 0 on a curve, 1 on a boundary, 2 inside a manifold surface."""
    of_triangles: Indices
    """(triangles, 3): the edge from each corner to the next."""
    of_segments: Indices


def find_edges(triangles: Indices, segments: Indices, vertex_count: int) -> Edges:
    tails = np.concatenate([triangles.ravel(), segments[:, 0]])
    heads = np.concatenate([triangles.take([1, 2, 0], axis=1).ravel(), segments[:, 1]])
    ends, edge_of_side = _number_edges(np.minimum(tails, heads), np.maximum(tails, heads), vertex_count)
    of_triangles, of_segments = np.split(edge_of_side, [triangles.size])
    return Edges(ends, np.bincount(of_triangles, minlength=len(ends)), of_triangles.reshape(-1, 3), of_segments)


def triangle_areas(vertices: Floats, triangles: Indices) -> Floats:
    return _areas(np.array(vertices, order="C"), np.array(triangles, order="C"))


@kernel
def _number_edges(lows: Indices, highs: Indices, vertex_count: int) -> tuple[Indices, Indices]:
    """In linear time: the sides are chained by their lower vertex, and each chain is read once."""
    first, following = np.full(vertex_count, -1), np.empty(len(lows), np.int64)
    for side in range(len(lows)):
        following[side], first[lows[side]] = first[lows[side]], side
    ends, edge_of_side = np.empty((len(lows), 2), np.int64), np.empty(len(lows), np.int64)
    latest_edge_to, count = np.full(vertex_count, -1), 0
    for low in range(vertex_count):
        side, start = first[low], count
        while side >= 0:
            high = highs[side]
            if latest_edge_to[high] < start:
                latest_edge_to[high], ends[count, 0], ends[count, 1] = count, low, high
                count += 1
            edge_of_side[side], side = latest_edge_to[high], following[side]
    return ends[:count].copy(), edge_of_side


@kernel
def _areas(vertices: Floats, triangles: Indices) -> Floats:
    areas = np.empty(len(triangles))
    for t in range(len(triangles)):
        corner = offset(vertices, triangles[t, 0], (0.0, 0.0, 0.0))
        normal = cross(offset(vertices, triangles[t, 1], corner), offset(vertices, triangles[t, 2], corner))
        areas[t] = np.sqrt(dot(normal, normal)) / 2
    return areas
