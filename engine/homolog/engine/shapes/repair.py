"""From a file's mesh to one that the engine can work on."""

from typing import NamedTuple

import numpy as np

from homolog.engine.arrays import Floats, Indices
from homolog.engine.shapes.mesh import Mesh


class Repaired(NamedTuple):
    vertices: Floats
    triangles: Indices
    segments: Indices
    origins: Indices
    repairs: tuple[str, ...]


def repair(mesh: Mesh) -> Repaired:
    """Weld equal vertices, and drop the cells that this collapses."""
    vertices, origins, welded = np.unique(mesh.vertices, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(origins)
    welded = np.argsort(order)[welded]
    triangles = welded[mesh.triangles]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    return Repaired(vertices[order], triangles, welded[mesh.segments], origins[order], ())
