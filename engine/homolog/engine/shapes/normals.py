"""Which way a surface faces at each vertex, whether or not its file says so."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree
from scipy.spatial import KDTree

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import kernel
from homolog.engine.shapes.clouds import estimate_surface
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.vectors import cross, dot, offset

_NEIGHBOURS = 8
_MOST_CLASHES = 0.005
"""The share of edges whose two triangles may be wound against each other before the winding is distrusted."""


def links_of(shape: Shape) -> Indices:
    """(links, 2): a mesh's edges, or each point of a cloud with its nearest neighbours."""
    if shape.kind != "points":
        return shape.edges.ends
    count = min(_NEIGHBOURS + 1, len(shape.vertices))
    near = KDTree(shape.vertices, balanced_tree=False).query(shape.vertices, count)[1].reshape(-1, count)
    return np.column_stack([near[:, :1].repeat(count - 1), near[:, 1:].ravel()])


def outward_normals(shape: Shape, links: Indices) -> tuple[Floats, Floats]:
    """A unit normal and a share of the area for each vertex of a surface or a cloud. `links` are `links_of` it."""
    if shape.kind == "surface":
        vectors, areas = summed_normals(shape.vertices, shape.triangles)
    if shape.kind != "surface" or not wound_alike(shape):
        vectors, estimated = estimate_surface(shape.vertices)
        areas = areas if shape.kind == "surface" else estimated
        vectors = _turned_alike(shape.vertices, vectors, links)
    normals = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300)
    outwards = np.einsum("i,ij,ij->", areas, normals, shape.vertices - np.average(shape.vertices, 0, areas + 1e-300))
    return (normals if outwards >= 0 else -normals), areas


def wound_alike(shape: Shape) -> bool:
    """Whether a surface's triangles agree on which side is outside."""
    forward = np.where(shape.triangles < np.roll(shape.triangles, -1, axis=1), 1, -1)
    balance = np.bincount(shape.edges.of_triangles.ravel(), forward.ravel(), len(shape.edges.ends))
    return bool(np.mean(np.abs(balance) > 1) <= _MOST_CLASHES)


def _turned_alike(points: Floats, normals: Floats, links: Indices) -> Floats:
    """Signs are handed on along the surest links. Each connected piece then faces away from its own middle."""
    sides = points[links[:, 1]] - points[links[:, 0]]
    sides /= np.linalg.norm(sides, axis=1, keepdims=True) + 1e-300
    tails, heads = normals[links[:, 0]], normals[links[:, 1]]
    # On a smooth surface, a normal is about the mirror image of its neighbour's, even around a thin edge.
    rises = np.einsum("ij,ij->i", tails, sides), np.einsum("ij,ij->i", heads, sides)
    agreement = np.einsum("ij,ij->i", tails, heads) - 2 * rises[0] * rises[1]
    doubt = 1.001 - np.abs(agreement) + np.abs(rises[0]) + np.abs(rises[1])
    count, unique = len(points), np.unique(np.sort(links, axis=1) @ [len(points), 1], return_index=True)[1]
    tree = minimum_spanning_tree(coo_array((doubt[unique], links[unique].T), (count, count))).tocoo()
    pieces = connected_components(tree, directed=False)[1]
    roots = np.unique(pieces, return_index=True)[1]
    rows, columns = np.r_[tree.row, np.full(len(roots), count)], np.r_[tree.col, roots]
    forest = coo_array((np.ones(len(rows)), (rows, columns)), (count + 1, count + 1))
    order, parents = breadth_first_order(forest, count, directed=False)
    normals = _hand_on(points, normals.copy(), order[1:].astype(np.int64), parents.astype(np.int64))
    middles = np.column_stack([np.bincount(pieces, column) for column in points.T]) / np.bincount(pieces)[:, None]
    outwards = np.bincount(pieces, np.einsum("ij,ij->i", normals, points - middles[pieces]))
    return normals * np.where(outwards < 0, -1, 1)[pieces, None]


@kernel
def _hand_on(points: Floats, normals: Floats, order: Indices, parents: Indices) -> Floats:
    for node in order:
        parent = parents[node]
        if parent < len(points):
            side = offset(points, node, (points[parent, 0], points[parent, 1], points[parent, 2]))
            own, other = offset(normals, node, (0.0, 0.0, 0.0)), offset(normals, parent, (0.0, 0.0, 0.0))
            if dot(own, other) * dot(side, side) < 2 * dot(own, side) * dot(other, side):
                normals[node, 0], normals[node, 1], normals[node, 2] = -own[0], -own[1], -own[2]
    return normals


@kernel
def summed_normals(vertices: Floats, triangles: Indices) -> tuple[Floats, Floats]:
    """For each vertex, the sum of its triangles' normals, each as long as twice its area; and its share of the area."""
    vectors, areas = np.zeros((len(vertices), 3)), np.zeros(len(vertices))
    for a, b, c in triangles:
        corner = vertices[a, 0], vertices[a, 1], vertices[a, 2]
        normal = cross(offset(vertices, b, corner), offset(vertices, c, corner))
        for vertex in (a, b, c):
            areas[vertex] += np.sqrt(dot(normal, normal)) / 6
            for axis in range(3):
                vectors[vertex, axis] += normal[axis]
    return vectors, areas
