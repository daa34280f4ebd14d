"""Which vertices of two shapes that lie on each other have a counterpart."""

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.alignment.overlap import Partners, find_partners
from homolog.engine.arrays import Floats, Mask
from homolog.engine.shapes.graphs import adjacency
from homolog.engine.shapes.normals import links_of, summed_normals, wound_alike
from homolog.engine.shapes.shape import Shape

_VOTERS = 1_000
_SMOOTHING = 3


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
    return find_partners([*zip(places, normals, strict=True)], spacing, reach + 3 * spacing)


def shared(shape: Shape, presence: Floats) -> Mask:
    """The presence as whole regions, without the specks that chance leaves."""
    links = adjacency(links_of(shape), len(presence))
    for _ in range(_SMOOTHING):
        presence = (presence + links @ presence) / (1 + links.sum(axis=1))
    return presence > 0.5


def _spacing(points: Floats, shape: Shape) -> float:
    if shape.kind == "points":
        gaps = KDTree(points, balanced_tree=False).query(points[:: 1 + len(points) // _VOTERS], [min(5, len(points))])[
            0
        ]
        return float(gaps.mean()) + 1e-300
    tails, heads = points[shape.edges.ends.T]
    return float(np.linalg.norm(heads - tails, axis=1).mean())
