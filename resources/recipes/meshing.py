"""From a block of signed distances to one clean, closed mesh."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats
from homolog.engine.shapes.shape import Shape
from recipes.rigs import surface


def level_set(distances: NDArray[Any], low: Floats, step: float, triangles: int) -> Shape:
    """The largest piece of the surface where the distances are zero. `low` is the place of the first of them."""
    import pyvista
    from skimage.measure import marching_cubes

    # A value of almost zero would give triangles of almost no area.
    distances = np.where(np.abs(distances) < step / 100, np.float32(step / 100), distances)
    vertices, cells = marching_cubes(distances, 0)[:2]
    largest = pyvista.PolyData.from_regular_faces(low + vertices * step, cells).extract_largest()
    return reduced(surface(largest.points, largest.regular_faces), triangles)


def reduced(shape: Shape, triangles: int) -> Shape:
    """With fewer triangles, of good shape."""
    import pymeshlab

    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(shape.vertices, shape.triangles))
    meshes.meshing_decimation_quadric_edge_collapse(
        targetfacenum=triangles, qualitythr=0.8, preservetopology=True, preservenormal=True, boundaryweight=5
    )
    mesh = meshes.current_mesh()
    return surface(mesh.vertex_matrix(), mesh.face_matrix())
