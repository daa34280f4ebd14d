"""Points spread evenly over a shape, whatever its meshing."""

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


def sample_points(shape: Shape, count: int, seed: int = DEFAULT_SEED) -> Floats:
    """`count` stratified points: even by area on a surface, and by length on a curve.

    From a cloud come its own points, even by their estimated area, and repeated where they are too sparse.

    >>> line = Shape.from_arrays([[0, 0, 0], [1, 0, 0], [4, 0, 0]], segments=[[0, 1], [1, 2]])
    >>> sample_points(line, 4)[:, 0].astype(int).tolist()
    [0, 1, 2, 3]
    """
    random = np.random.default_rng(seed)
    if shape.kind == "points":
        points = thin_cloud(shape.vertices, max(_CLOUD_POINTS, _OVERSAMPLING * count), random)
        shares = estimate_surface(points)[1]
    else:
        points = scatter(shape, _OVERSAMPLING * count, random)
        shares = np.ones(len(points))
    return points[pick_evenly(points, shares, count, random)]


def thin_cloud(points: Floats, most: int, random: np.random.Generator) -> Floats:
    """At most `most` of the points, at random."""
    return points if len(points) <= most else points[np.sort(random.choice(len(points), most, replace=False))]


def scatter(shape: Shape, count: int, random: np.random.Generator) -> Floats:
    """`count` points on a surface or a curve, each cell getting its due to within one point."""
    cells, sizes = shape.simplices()
    chosen, along = deal(sizes, count, random)
    across = (random.random() + _GOLDEN * np.arange(count)) % 1
    return _place(shape.vertices, cells[chosen], along, across)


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
