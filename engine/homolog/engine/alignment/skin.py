"""A shape as a few thousand evenly spread points, which is all that the search for a similarity looks at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from homolog.engine.alignment.similarity import Similarity
from homolog.engine.arrays import Floats, Indices, Mask
from homolog.engine.shapes.axes import PrincipalAxes, principal_axes
from homolog.engine.shapes.graphs import adjacency
from homolog.engine.shapes.sampling import sample
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import join

_POINTS = 8_000
_NEIGHBOURS, _LOPSIDED = 24, 0.4
"""In mean distances: how far to one side a cloud's neighbours lie at its rim."""
_COPLANAR, _LEAST_CAP = 0.999, 0.025
"""A cosine, and a share of the area."""
_SMALL_HOLE = 0.08
"""In sizes: its radius."""
_SIZES_PER_DEVIATION = 3.5
"""A sphere's, which a curve borrows since it has no area."""


def deviation(points: Floats) -> float:
    """The root mean squared distance from their middle."""
    return float(points.var(axis=0).sum() ** 0.5)


@dataclass(frozen=True, eq=False)
class Skin:
    shapes: Sequence[Shape]
    """Its parts."""
    points: Floats
    normals: Floats
    parts: Indices
    """Each point meets only points of the part with the same number."""
    size: float
    """The square root of the area."""

    @classmethod
    def of(cls, shapes: Sequence[Shape], seed: int, count: int = _POINTS) -> "Skin":
        points, normals, area, parts = sample(shapes, count, seed)
        return cls(shapes, points, normals, parts, area**0.5 or _SIZES_PER_DEVIATION * deviation(points))

    @cached_property
    def shape(self) -> Shape:
        return join(list(self.shapes), self.shapes[0].name)

    @cached_property
    def axes(self) -> PrincipalAxes:
        return principal_axes(self.shape)

    @property
    def spacing(self) -> float:
        return self.size / math.sqrt(len(self.points))

    @cached_property
    def rim(self) -> Mask:
        """Which points lie at an open edge of a surface or a cloud, or at an end of a curve."""
        if self.shape.kind != "points":
            return self._near(self._open_edges)
        distinct = np.unique(self.points, axis=0)
        distances, near = KDTree(distinct).query(self.points, range(1, 1 + min(_NEIGHBOURS, len(distinct))))
        offsets = distinct[near].mean(axis=1) - self.points
        offsets -= self.normals * np.einsum("ij,ij->i", offsets, self.normals)[:, None]
        lopsided: Mask = np.linalg.norm(offsets, axis=1) > _LOPSIDED * distances.mean(axis=1)
        return lopsided

    @cached_property
    def border(self) -> Mask:
        """The rim without that of small holes."""
        edges, vertices = self._open_edges, self.shape.vertices
        if self.shape.kind != "surface" or not len(edges):
            return self.rim
        loops = connected_components(adjacency(edges, len(vertices)), directed=False)[1][edges[:, 0]]
        points, counts = vertices[edges[:, 0]] - vertices[0], np.bincount(loops) + 1e-9
        variances = sum(np.bincount(loops, x * x) / counts - (np.bincount(loops, x) / counts) ** 2 for x in points.T)
        return self._near(edges[np.take(variances, loops) > (_SMALL_HOLE * self.size) ** 2])

    @cached_property
    def cut(self) -> bool:
        """Whether it has a border, or a flat face such as a scanner's cap."""
        tried, rows = self.few(200), self.few(2_000)
        heights = (
            self.normals[tried] @ self.points[rows].T
            - np.einsum("ij,ij->i", self.normals[tried], self.points[tried])[:, None]
        )
        coplanar = (np.abs(heights) < self.spacing / 4) & (
            np.abs(self.normals[tried] @ self.normals[rows].T) > _COPLANAR
        )
        return bool(self.border.any() or coplanar.mean(axis=1).max() > _LEAST_CAP)

    def placed(self, similarity: Similarity, points: Floats | None = None) -> "Skin":
        """In another frame, with the `points` given if they were also deformed a little. Its shapes stay behind."""
        normals = similarity.apply_to_vectors(self.normals) / similarity.scale
        points = similarity.apply(self.points) if points is None else points
        placed = replace(self, points=points, normals=normals, size=self.size * similarity.scale)
        vars(placed).update(rim=self.rim, border=self.border, shape=self.shape)
        return placed

    def few(self, count: int) -> Indices:
        """The rows of that many points, spread evenly."""
        return np.linspace(0, len(self.points) - 1, min(count, len(self.points))).astype(np.int64)

    def nearest(self, places: Floats, parts: Indices, among: int = _POINTS) -> Indices:
        """The rows nearest to (..., n, 3) places on those (n,) parts, `among` that many points."""
        if among not in self._trees:
            rows = self.few(among)
            self._trees[among] = rows, KDTree(self._keys(self.points[rows], self.parts[rows]), balanced_tree=False)
        rows, tree = self._trees[among]
        found: Indices = rows[tree.query(self._keys(places, parts), eps=0.2)[1]]
        return found

    def gaps(self, places: Floats, rows: Indices) -> Floats:
        """From places to the surface about their `nearest` rows, with most of the points' own spacing discounted."""
        offsets, normals = places - self.points[rows], self.normals[rows]
        across, whole = np.einsum("...i,...i", offsets, normals) ** 2, np.einsum("...i,...i", offsets, offsets)
        gaps: Floats = np.sqrt(np.maximum(across, whole - self.spacing**2 * (self.shape.kind != "curve")))
        return gaps

    @cached_property
    def _open_edges(self) -> Indices:
        """(n, 2) vertices. An end of a curve counts as an edge of no length."""
        edges, tips = self.shape.edges, np.flatnonzero(np.bincount(self.shape.segments.ravel()) == 1)
        return np.concatenate([edges.ends[edges.triangle_counts == 1], np.column_stack([tips, tips])])

    def _near(self, edges: Indices) -> Mask:
        if not len(edges):
            return np.zeros(len(self.points), bool)
        tails, heads = self.shape.vertices[edges.T]
        steps = 1 + (np.linalg.norm(heads - tails, axis=1) / self.spacing).astype(np.int64)
        shares = (np.arange(steps.sum()) - np.repeat(np.cumsum(steps) - steps, steps)) / steps.repeat(steps)
        along = tails.repeat(steps, axis=0) + shares[:, None] * (heads - tails).repeat(steps, axis=0)
        gaps = KDTree(along, balanced_tree=False).query(self.points, distance_upper_bound=1.5 * self.spacing)[0]
        near: Mask = np.isfinite(gaps)
        return near

    def _keys(self, places: Floats, parts: Indices) -> Floats:
        if len(self.shapes) == 1:
            return places
        return np.concatenate([places, np.broadcast_to(100 * self.size * parts, places.shape[:-1])[..., None]], axis=-1)

    @cached_property
    def _trees(self) -> dict[int, tuple[Indices, KDTree]]:
        return {}
