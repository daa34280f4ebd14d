"""Principal axes by area, so that they do not depend on the meshing."""

from dataclasses import dataclass

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.shapes.shape import Shape

CLOSE_VARIANCE_RATIO = 0.9


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    centroid: Floats
    axes: Floats
    """(3, 3): unit rows by falling variance, right-handed."""
    variances: Floats

    @property
    def close_pairs(self) -> list[tuple[int, int]]:
        """The neighbouring axes whose variances are too close for their directions to mean anything."""
        floored = np.maximum(self.variances, 1e-12 * self.variances[0])
        return [(k, k + 1) for k in range(2) if floored[k + 1] >= CLOSE_VARIANCE_RATIO * floored[k]]

    @property
    def ambiguous(self) -> list[int]:
        """The axes of `close_pairs`, numbered from 1 as users see them."""
        return sorted({axis + 1 for pair in self.close_pairs for axis in pair})


def principal_axes(shape: Shape) -> PrincipalAxes:
    """The exact moments of a surface's area, a curve's length or a cloud's points."""
    cells, sizes = shape.simplices()
    corners = cells.shape[1]
    shares = sizes / sizes.sum()
    vertex_shares = np.bincount(cells.ravel(), np.repeat(shares, corners), len(shape.vertices)) / corners
    centroid = vertex_shares @ shape.vertices
    centred = shape.vertices - centroid
    middles = np.mean([centred.take(corner, axis=0) for corner in cells.T], axis=0)
    covariance = ((centred.T * vertex_shares) @ centred + corners * (middles.T * shares) @ middles) / (corners + 1)
    variances, vectors = np.linalg.eigh(covariance)
    axes = vectors.T[::-1].copy()
    axes *= np.sign(axes[range(3), np.abs(axes).argmax(axis=1)])[:, None]
    axes[2] = np.cross(axes[0], axes[1])
    return PrincipalAxes(centroid, axes, np.maximum(variances[::-1], 0))
