"""Which vertices of two shapes that lie on each other have a counterpart."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.arrays import Floats, Indices, Mask
from homolog.engine.compiled import run_together
from homolog.engine.shapes.graphs import adjacency
from homolog.engine.shapes.normals import links_of, summed_normals, wound_alike
from homolog.engine.shapes.shape import Shape

_VOTERS = 1_000
_SMOOTHING = 3
_FADE, _BACK_TO_BACK = (0.35, 0.85), -0.2
"""In spacings past a rim; and the cosine between the two faces of a wall."""


class Partners(NamedTuple):
    """For each point of one set."""

    rows: Indices
    """Its nearest partner in the other."""
    presence: Floats
    """From 0, where that is no counterpart, to 1."""
    normals: Floats


def partners_between(source: Shape, moved: Floats, target: Shape, reach: float) -> list[Partners]:
    """For each vertex of the source, at its `moved` place, and of the target."""
    shapes, places = (source, target), (np.ascontiguousarray(moved), np.ascontiguousarray(target.vertices))
    normals = [np.zeros_like(each) for each in places]
    if all(shape.kind == "surface" and wound_alike(shape) for shape in shapes):
        normals = [summed_normals(points, shape.triangles)[0] for points, shape in zip(places, shapes, strict=True)]
        normals = [each / (np.linalg.norm(each, axis=1, keepdims=True) + 1e-300) for each in normals]
        # Two files may be wound opposite ways, and a fragment has no inside to tell by.
        step = 1 + len(places[1]) // _VOTERS
        gaps, nearest = KDTree(places[0], balanced_tree=False).query(places[1][::step], eps=0.2)
        if np.einsum("ij,ij->i", normals[0][nearest], normals[1][::step])[gaps <= np.median(gaps)].sum() < 0:
            normals[1] = -normals[1]
    spacing = max(_spacing(points, shape) for points, shape in zip(places, shapes, strict=True))
    return _find_partners([*zip(places, normals, strict=True)], spacing, reach + 3 * spacing)


def shared(shape: Shape, presence: Floats) -> Mask:
    """The presence as whole regions, without the specks that chance leaves."""
    links = adjacency(links_of(shape), len(presence))
    for _ in range(_SMOOTHING):
        presence = (presence + links @ presence) / (1 + links.sum(axis=1))
    return presence > 0.5


def _find_partners(sides: list[tuple[Floats, Floats]], spacing: float, reach: float) -> list[Partners]:
    """For two sets of points with normals, about `spacing` apart.

    However wide the gap between two surfaces, no point is much nearer to a point's partner than it is itself. That
    fails past a rim, and on the inner face of a wall whose outer face alone was scanned.
    """
    keys = [np.hstack([points, spacing * normals]) for points, normals in sides]

    def partners(own: int) -> Indices:
        tree = KDTree(keys[1 - own], balanced_tree=False)
        found: Indices = tree.query(keys[own], eps=0.2, distance_upper_bound=reach)[1]
        return found

    found = run_together([lambda: partners(0), lambda: partners(1)])
    reached = [found[own] < len(keys[1 - own]) for own in range(2)]
    found = [np.where(reached[own], found[own], 0) for own in range(2)]
    squares = [((sides[own][0] - sides[1 - own][0][found[own]]) ** 2).sum(axis=1) for own in range(2)]
    both = []
    for own in range(2):
        excess = np.sqrt(np.maximum(squares[own] - squares[1 - own][found[own]], 0)) / spacing
        facing = np.einsum("ij,ij->i", sides[own][1], sides[1 - own][1][found[own]]) > _BACK_TO_BACK
        both.append(Partners(found[own], np.interp(excess, _FADE, [1, 0]) * facing * reached[own], sides[own][1]))
    return both


def _spacing(points: Floats, shape: Shape) -> float:
    if shape.kind == "points":
        gaps = KDTree(points, balanced_tree=False).query(points[:: 1 + len(points) // _VOTERS], [min(5, len(points))])[
            0
        ]
        return float(gaps.mean()) + 1e-300
    tails, heads = points[shape.edges.ends.T]
    return float(np.linalg.norm(heads - tails, axis=1).mean())
