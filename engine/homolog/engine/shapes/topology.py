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


def find_edges(triangles: Indices, segments: Indices, vertex_count: int) -> Edges:
    tails = np.concatenate([triangles.ravel(), segments[:, 0]])
    heads = np.concatenate([triangles.take([1, 2, 0], axis=1).ravel(), segments[:, 1]])
    keys = np.minimum(tails, heads) * vertex_count + np.maximum(tails, heads)
    order = _order_of(keys)
    keys = keys.take(order)
    is_first = np.diff(keys, prepend=-1) != 0
    edge_of_side = np.empty_like(order)
    edge_of_side[order] = np.cumsum(is_first) - 1
    ends = np.column_stack(np.divmod(keys[is_first], vertex_count))
    of_triangles, of_segments = np.split(edge_of_side, [triangles.size])
    return Edges(ends, np.bincount(of_triangles, minlength=len(ends)), of_triangles.reshape(-1, 3), of_segments)


def _order_of(keys: Indices) -> Indices:
    """Sorting is several times faster than `argsort`, so where there is room each key carries its own index."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys)
    return np.sort(keys << bits | np.arange(len(keys))) & ((1 << bits) - 1)
