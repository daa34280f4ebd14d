"""Shorter edges on exactly the same geometry."""

import numpy as np

from homolog.engine.shapes.shape import Shape


def subdivide(shape: Shape, longest: float, most_cells: int) -> Shape:
    """Halve the edges above `longest` until none is left or there are about `most_cells`. Vertices keep their place."""
    while (room := (most_cells - len(shape.triangles) - len(shape.segments)) // 2) > 0:
        ends = shape.edges.ends
        lengths = np.linalg.norm(shape.vertices[ends[:, 1]] - shape.vertices[ends[:, 0]], axis=1)
        split = np.flatnonzero(lengths > longest)
        if not len(split):
            break
        split = split[np.argsort(-lengths[split], kind="stable")[:room]]
        middle_of_edge = np.full(len(ends), -1)
        middle_of_edge[split] = len(shape.vertices) + np.arange(len(split))

        triangles, middles = shape.triangles, middle_of_edge[shape.edges.of_triangles]
        for _ in range(3):
            cut = middles[:, 0] >= 0
            (a, b, c), (ab, bc, ca) = triangles[cut].T, middles[cut].T
            none = np.full_like(a, -1)
            triangles = np.concatenate([triangles[~cut], np.column_stack([a, ab, c]), np.column_stack([ab, b, c])])
            middles = np.concatenate(
                [middles[~cut], np.column_stack([none, none, ca]), np.column_stack([none, bc, none])]
            )
            triangles, middles = np.roll(triangles, -1, axis=1), np.roll(middles, -1, axis=1)

        middle = middle_of_edge[shape.edges.of_segments]
        cut = middle >= 0
        (tails, heads), middle = shape.segments[cut].T, middle[cut]
        segments = np.concatenate(
            [shape.segments[~cut], np.column_stack([tails, middle]), np.column_stack([middle, heads])]
        )
        vertices = np.concatenate([shape.vertices, shape.vertices[ends[split]].mean(axis=1)])
        shape = Shape.from_clean(vertices, triangles, segments, name=shape.name)
    return shape
