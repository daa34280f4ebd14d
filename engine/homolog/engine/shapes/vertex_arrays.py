"""Values at a repaired shape's vertices, put on the file's own mesh."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Indices
from homolog.engine.shapes.mesh import Arrays
from homolog.engine.shapes.repair import placed
from homolog.engine.shapes.shape import Shape


def on_file_vertices(shape: Shape, values: NDArray[Any]) -> NDArray[Any]:
    """A row for each of the file's own vertices. One that the repair welded or dropped takes the nearest's.

    >>> shape = Shape.from_arrays([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 1, 0]], [[0, 1, 3]])
    >>> on_file_vertices(shape, np.array([5, 6, 7])).tolist()
    [5, 6, 7, 7]
    """
    return values[_repaired_indices(shape)]


def with_arrays(shape: Shape, arrays: Arrays) -> Shape:
    """For an export: the shape with more vertex arrays, each given for `shape.vertices`."""
    indices = _repaired_indices(shape) if arrays else None
    point_data = {**shape.original.point_data, **{name: values[indices] for name, values in arrays.items()}}
    return replace(shape, original=replace(shape.original, point_data=point_data))


def _repaired_indices(shape: Shape) -> Indices:
    vertices = shape.original.vertices
    indices = np.zeros(len(vertices), np.int64)
    others = placed(vertices)
    others[shape.origins] = False
    if others.any():
        from scipy.spatial import KDTree

        indices[others] = KDTree(shape.vertices, balanced_tree=False).query(vertices[others])[1]
    indices[shape.origins] = np.arange(len(shape.origins))
    return indices
