"""From a block of signed distances to one clean, closed mesh."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats
from homolog.engine.shapes.shape import Shape
from recipes.rigs import surface


def level_set(distances: NDArray[Any], low: Floats, step: float, triangles: int) -> Shape:
    """The largest piece of the surface where the distances are zero. `low` is the place of the first of them."""
    import pymeshlab
    from skimage.measure import marching_cubes

    # A value of almost zero would give triangles of almost no area.
    distances = np.where(np.abs(distances) < step / 100, np.float32(step / 100), distances)
    vertices, cells = marching_cubes(distances, 0)[:2]
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(low + vertices * step, cells))
    meshes.meshing_remove_connected_component_by_face_number(mincomponentsize=len(cells) // 3)
    meshes.meshing_decimation_quadric_edge_collapse(
        targetfacenum=triangles, qualitythr=0.8, preservetopology=True, preservenormal=True
    )
    mesh = meshes.current_mesh()
    return surface(mesh.vertex_matrix(), mesh.face_matrix())
