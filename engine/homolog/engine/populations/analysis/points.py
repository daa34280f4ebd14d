"""The points of a template that stand for it in scores and statistics, each with its share of the area."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast, get_args

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.alignment import Similarity
from homolog.engine.arrays import Floats, Indices, Mask
from homolog.engine.populations.analysis.procrustes import Removed, fitting_matrices
from homolog.engine.populations.analysis.rims import away_from_rims
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.spatial import thin_to

MOST_POINTS = 5_000
_RIBBON = 0.02
"""Of the longest side: how wide a curve counts beside a surface."""
_NEIGHBOURS = 6


@dataclass(frozen=True, eq=False)
class TemplatePoints:
    indices: Indices
    """Among the template's vertices."""
    weights: Floats
    """They sum to one, and are zero along a rim that is only a crop."""
    removed: Removed
    """What is not counted as shape."""

    @classmethod
    def on(cls, template: Shape, boundary_weight: float, removed: Removed) -> "TemplatePoints":
        vertices, weights = template.vertices, _vertex_areas(template)
        indices = np.arange(len(vertices))
        if len(vertices) > MOST_POINTS:
            indices = np.sort(thin_to(vertices, MOST_POINTS, template.size / MOST_POINTS))
            weights = np.bincount(KDTree(vertices[indices]).query(vertices)[1], weights, len(indices)).astype(float)
        weights = weights * away_from_rims(vertices[indices], template, boundary_weight)
        return cls(indices, weights / weights.sum(), removed)

    def superimposing(self, vertices: Floats, template: Shape, present: Mask | bool = True) -> Similarity:
        """What lays a deformed copy's vertices on the template, by the points that are `present`."""
        own, onto = vertices[None, self.indices], template.vertices[self.indices]
        return Similarity(fitting_matrices(own, onto, self.weights * present, self.removed)[0])

    def spread(self, values: Floats, template: Shape, smoothly: bool = True) -> Floats:
        """Values at the points, taken to each of the template's vertices: blended, or else from the nearest point."""
        count = min(_NEIGHBOURS, len(self.indices)) if smoothly else 1
        gaps, nearest = KDTree(template.vertices[self.indices]).query(template.vertices, range(1, count + 1))
        shares = 1 / (gaps / template.size + 1e-12) ** 2
        return np.asarray(np.einsum("vn,vn...->v...", shares / shares.sum(axis=1, keepdims=True), values[nearest]))

    def to_arrays(self) -> dict[str, Any]:
        return {"point_indices": self.indices, "point_weights": self.weights, "removed": self.removed}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "TemplatePoints":
        indices, weights, removed = arrays["point_indices"], arrays["point_weights"], str(arrays["removed"])
        if indices.shape != weights.shape or removed not in get_args(Removed):
            raise ValueError("its points do not match their weights")
        return cls(indices, weights, cast(Removed, removed))


def _vertex_areas(shape: Shape) -> Floats:
    count = len(shape.vertices)
    if shape.kind == "points":
        return np.ones(count)
    lengths = np.linalg.norm(np.diff(shape.vertices[shape.segments], axis=1)[:, 0], axis=1)
    areas = np.bincount(shape.triangles.ravel(), shape.triangle_areas.repeat(3), count) / 3
    return areas + np.bincount(shape.segments.ravel(), lengths.repeat(2), count) / 2 * _RIBBON * shape.size
