"""Shorter edges on exactly the same geometry."""

import numpy as np

from homolog.engine.arrays import Indices
from homolog.engine.shapes.shape import Shape


def subdivide(shape: Shape, longest: float, most_cells: int) -> Shape:
    """Halve the edges above `longest` until none is left or there are about `most_cells`. Vertices keep their place.

    A triangle is always cut across its longest edge first, so that no slivers are bred.
    """
    while (room := (most_cells - len(shape.triangles) - len(shape.segments)) // 2) > 0:
        ends = shape.edges.ends
        lengths = np.linalg.norm(shape.vertices[ends[:, 1]] - shape.vertices[ends[:, 0]], axis=1)
        if lengths.max() <= longest:
            break
        split = np.zeros(len(ends), bool)
        split[np.argsort(-lengths, kind="stable")[: min(room, (lengths > longest).sum())]] = True
        turned = (lengths[shape.edges.of_triangles].argmax(axis=1)[:, None] + np.arange(3)) % 3
        triangles, sides = (np.take_along_axis(rows, turned, 1) for rows in (shape.triangles, shape.edges.of_triangles))
        while (forced := split[sides].any(axis=1) & ~split[sides[:, 0]]).any():
            split[sides[forced, 0]] = True

        middles = np.where(split, len(shape.vertices) + np.cumsum(split) - 1, -1)
        vertices = np.concatenate([shape.vertices, shape.vertices[ends[split]].mean(axis=1)])
        cells = (
            _cut_triangles(triangles, middles[sides]),
            _cut_segments(shape.segments, middles[shape.edges.of_segments]),
        )
        shape = Shape.from_clean(vertices, *cells, name=shape.name)
    return shape


def _cut_triangles(triangles: Indices, middles: Indices) -> Indices:
    """`middles` holds the new vertex on the edge from each corner to the next, or -1."""
    for _ in range(3):
        cut = middles[:, 0] >= 0
        (a, b, c), (ab, bc, ca) = triangles[cut].T, middles[cut].T
        none = np.full_like(a, -1)
        triangles = np.concatenate([triangles[~cut], np.column_stack([a, ab, c]), np.column_stack([ab, b, c])])
        middles = np.concatenate([middles[~cut], np.column_stack([none, none, ca]), np.column_stack([none, bc, none])])
        triangles, middles = np.roll(triangles, -1, axis=1), np.roll(middles, -1, axis=1)
    return triangles


def _cut_segments(segments: Indices, middles: Indices) -> Indices:
    cut = middles >= 0
    (tails, heads), middle = segments[cut].T, middles[cut]
    return np.concatenate([segments[~cut], np.column_stack([tails, middle]), np.column_stack([middle, heads])])
