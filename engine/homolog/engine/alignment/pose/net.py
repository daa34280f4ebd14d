"""A net of evenly spread nodes over a shape, linked along its own surface."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from homolog.engine.arrays import Floats, Indices
from homolog.engine.shapes.graphs import Graph, adjacency, bridged, farthest_points, path_lengths
from homolog.engine.shapes.normals import links_of, outward_normals
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subdivision import subdivide

NODES, SAMPLES = 2_400, 600
"""The first nodes are spread evenly too, and are the samples by which shapes are matched."""
_LONGEST_EDGE = 0.8
"""In spacings of the nodes."""


@dataclass(frozen=True, eq=False)
class Net:
    """In units of `size`, about `centre`. Each node is the farthest from all before it, so extremities come first."""

    centre: Floats
    size: float
    """The square root of the shape's area."""
    points: Floats
    normals: Floats
    areas: Floats
    links: csr_array
    cells: Indices
    """For each of the shape's vertices, the node that is nearest along the surface."""

    @classmethod
    def over(cls, shape: Shape, nodes: int = NODES) -> "Net":
        fine = shape
        if shape.kind == "surface":
            fine = subdivide(shape, _LONGEST_EDGE * (shape.area / nodes) ** 0.5, len(shape.triangles) + 20 * nodes)
        edges = links_of(fine)
        normals, areas = outward_normals(fine, edges)
        size = float(areas.sum() ** 0.5)
        edges = bridged(fine.vertices, edges, size / nodes**0.5 / 2)
        chosen, cells = farthest_points(Graph.of(fine.vertices, adjacency(edges, len(fine.vertices))), nodes)
        shares = np.bincount(cells, areas) / size**2
        # A cell may reach around a finger, and then has no mean normal.
        means = np.column_stack([np.bincount(cells, areas * column) for column in normals.T]) / size**2
        means += 0.2 * shares[:, None] * normals[chosen] + 1e-12
        centre = np.average(fine.vertices, 0, areas)
        return cls(
            centre=centre,
            size=size,
            points=(fine.vertices[chosen] - centre) / size,
            normals=means / np.linalg.norm(means, axis=1, keepdims=True),
            areas=shares,
            links=adjacency(cells[edges], len(chosen)),
            cells=cells[: len(shape.vertices)],
        )

    @cached_property
    def paths(self) -> NDArray[np.float32]:
        """(samples, nodes): distances along the surface."""
        return self.paths_from(min(SAMPLES, len(self.points)))

    def paths_from(self, count: int) -> NDArray[np.float32]:
        """From the first nodes. Stepping two links at a time keeps them from zigzagging."""
        return path_lengths(Graph.of(self.points, self.links @ self.links + self.links), count)
