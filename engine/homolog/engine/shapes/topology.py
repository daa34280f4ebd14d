"""Which edges a mesh has, and which triangles meet at them."""

from typing import NamedTuple

import numpy as np

from homolog.engine.arrays import Indices


class Edges(NamedTuple):
    ends: Indices
    """(edges, 2), the lower vertex first."""
    triangle_counts: Indices
    """(edges,): 0 on a curve, 1 on a boundary, 2 inside a manifold surface."""
    of_triangles: Indices
    """(triangles, 3): the edge from each corner to the next."""
    of_segments: Indices


def find_edges(triangles: Indices, segments: Indices) -> Edges:
    tails = np.concatenate([triangles.ravel(), segments[:, 0]])
    heads = np.concatenate([np.roll(triangles, -1, axis=1).ravel(), segments[:, 1]])
    keys, edge_of_side = np.unique(np.minimum(tails, heads) << 32 | np.maximum(tails, heads), return_inverse=True)
    of_triangles, of_segments = np.split(edge_of_side, [triangles.size])
    ends = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
    return Edges(ends, np.bincount(of_triangles, minlength=len(keys)), of_triangles.reshape(-1, 3), of_segments)
