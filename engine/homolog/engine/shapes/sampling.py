"""Points spread evenly over a shape, whatever its meshing."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import kernel
from homolog.engine.settings import DEFAULT_SEED
from homolog.engine.shapes.clouds import estimate_surface
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.spatial import spatial_order

_OVERSAMPLING = 4
_CLOUD_POINTS = 40_000
_GOLDEN = (5**0.5 - 1) / 2
_LEAST_SHARE = 0.25
"""Of the mean: the points that a small part gets."""


class Samples(NamedTuple):
    points: Floats
    normals: Floats
    """As a surface is wound; of either sign on a cloud; and zero on a curve."""
    area: float
    parts: Indices
    """Which of several shapes each lies on."""


def sample_points(shape: Shape, count: int, seed: int = DEFAULT_SEED) -> Floats:
    """`count` stratified points: even by area on a surface, and by length on a curve.

    From a cloud come its own points, even by their estimated area, and repeated where they are too sparse.

    >>> line = Shape.from_arrays([[0, 0, 0], [1, 0, 0], [4, 0, 0]], segments=[[0, 1], [1, 2]])
    >>> sample_points(line, 4)[:, 0].astype(int).tolist()
    [0, 1, 2, 3]
    """
    return sample([shape], count, seed).points


def sample(shapes: Sequence[Shape], count: int, seed: int = DEFAULT_SEED) -> Samples:
    """As `sample_points`, over several shapes of any kinds. A regular selection of the points is even too."""
    extents = np.array([shape.area or shape.size**2 / 4 for shape in shapes]) if len(shapes) > 1 else np.ones(1)
    shares = np.maximum(extents, _LEAST_SHARE * extents.mean())
    counts = np.maximum(np.round(count * shares / shares.sum()), 1).astype(np.int64)
    random = np.random.default_rng(seed)
    points, normals, areas = zip(*map(_sample, shapes, counts.tolist(), repeat(random)), strict=True)
    return Samples(np.concatenate(points), np.concatenate(normals), sum(areas), np.arange(len(shapes)).repeat(counts))


def _sample(shape: Shape, count: int, random: np.random.Generator) -> tuple[Floats, Floats, float]:
    if shape.kind == "points":
        points = thin_cloud(shape.vertices, max(_CLOUD_POINTS, _OVERSAMPLING * count), random)
        normals, shares = estimate_surface(points)
        chosen = pick_evenly(points, shares, count, random)
        return points[chosen], normals[chosen], float(shares.sum())
    points, cells = _scatter(shape, _OVERSAMPLING * count, random)
    chosen = pick_evenly(points, np.ones(len(points)), count, random)
    normals = np.zeros((count, 3))
    if shape.kind == "surface":
        a, b, c = shape.vertices[shape.triangles[cells[chosen]].T]
        normals = np.cross(b - a, c - a)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    return points[chosen], normals, shape.area


def thin_cloud(points: Floats, most: int, random: np.random.Generator) -> Floats:
    """At most `most` of the points, at random."""
    return points if len(points) <= most else points[np.sort(random.choice(len(points), most, replace=False))]


def scatter(shape: Shape, count: int, random: np.random.Generator) -> Floats:
    """`count` points on a surface or a curve, each cell getting its due to within one point."""
    return _scatter(shape, count, random)[0]


def _scatter(shape: Shape, count: int, random: np.random.Generator) -> tuple[Floats, Indices]:
    cells, sizes = shape.simplices()
    chosen, along = deal(sizes, count, random)
    across = (random.random() + _GOLDEN * np.arange(count)) % 1
    return _place(shape.vertices, cells[chosen], along, across), chosen


def deal(shares: Floats, count: int, random: np.random.Generator) -> tuple[Indices, Floats]:
    """Step evenly through `shares`: the index that each step lands in, and how far through that share it is."""
    shares = shares if shares.any() else np.ones(len(shares))
    ends = np.cumsum(shares)
    steps = (np.arange(count) + random.uniform(1e-6, 1 - 1e-6)) * (ends[-1] / count)
    chosen = np.searchsorted(ends, steps)
    return chosen, np.clip(1 - (ends[chosen] - steps) / shares[chosen], 0, 1)


def pick_evenly(points: Floats, shares: Floats, count: int, random: np.random.Generator) -> Indices:
    """The indices of `count` points, drawn in proportion to `shares` and spread through space."""
    order = spatial_order(points)
    return order[deal(shares[order], count, random)[0]]


@kernel
def _place(vertices: Floats, cells: Indices, along: Floats, across: Floats) -> Floats:
    points = np.empty((len(cells), 3))
    for row in range(len(cells)):
        reach = np.sqrt(along[row]) if cells.shape[1] == 3 else along[row]
        for axis in range(3):
            a, b, c = vertices[cells[row, 0], axis], vertices[cells[row, 1], axis], vertices[cells[row, -1], axis]
            points[row, axis] = a + reach * (b - a + across[row] * (c - b))
    return points
