"""How far off a carried landmark is likely to be, when no landmarks by hand can tell.

The error grows with the difference in shape around the landmark, and where a point can slide unnoticed.
"""

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.arrays import Floats
from homolog.engine.shapes.shape import Shape

_LIKENESS_RADIUS, _FLATNESS_RADIUS = 0.2, 0.06
"""Of the shape's root mean square radius."""
_ERROR_PER_DIFFERENCE, _USUAL_RELIEF, _LEAST_RELIEF, _RELIEF_POWER = 0.35, 0.05, 0.01, 0.4


class ErrorGuesser:
    """For landmarks on a shape, which `places` with these `weights` stand for. The weights sum to one."""

    def __init__(self, shape: Shape, places: Floats, weights: Floats) -> None:
        self._places, self._weights = places, weights
        self.size = float(np.sqrt(weights @ ((places - weights @ places) ** 2).sum(axis=1)))
        self._relief = _Relief(shape, _FLATNESS_RADIUS * self.size)

    def surroundings(self, centre: Floats) -> Floats:
        """Weights on the places near a point."""
        squares = np.where(self._weights > 0, ((self._places - centre) ** 2).sum(axis=1), np.inf)
        nearness = np.exp((squares.min() - squares) / (2 * (_LIKENESS_RADIUS * self.size) ** 2))
        local = np.where(nearness > 0.01, self._weights * nearness, 0)
        return np.asarray(local / local.sum())

    def per_difference(self, point: Floats) -> float:
        """The error there for each unit of local difference in shape."""
        return float(_ERROR_PER_DIFFERENCE * self._relief(point) ** -_RELIEF_POWER)

    def errors(self, points: Floats, movements: Floats) -> Floats:
        """At the points, if a deformation gave the places these `movements`, and in their units."""
        differences = [np.linalg.norm(local_shapes(movements[None], self.surroundings(point))) for point in points]
        return np.asarray(np.multiply(differences, [*map(self.per_difference, points)]))


def local_shapes(shapes: Floats, local: Floats) -> Floats:
    """Rows whose distances are the shapes' root mean square gaps there, apart from a shift."""
    near, shares = shapes[:, local > 0], local[local > 0]
    return np.asarray((near - (shares @ near)[:, None]) * np.sqrt(shares)[:, None]).reshape(len(shapes), -1)


class _Relief:
    """How firmly the surface around a point holds it: nearly 0 on a plane or a ridge, and up to a third at a tip."""

    def __init__(self, shape: Shape, radius: float) -> None:
        corners = shape.vertices[shape.triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        self._areas = shape.triangle_areas + 1e-300
        self._normals, self._centres = normals / (2 * self._areas[:, None]), corners.mean(axis=1)
        self._tree = KDTree(self._centres, balanced_tree=False)
        self._radius = max(radius, (shape.area / max(len(corners), 1)) ** 0.5)

    def __call__(self, point: Floats) -> float:
        near = self._tree.query_ball_point(point, 3 * self._radius)
        if not near:
            return _USUAL_RELIEF
        shares = self._areas[near] * np.exp(-((self._centres[near] - point) ** 2).sum(axis=1) / (2 * self._radius**2))
        moments = (self._normals[near].T * shares) @ self._normals[near] / shares.sum()
        return float(np.linalg.eigvalsh(moments)[0] + _LEAST_RELIEF)
