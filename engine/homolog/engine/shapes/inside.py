"""On which side of a surface a point lies, however the file wound its faces."""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from homolog.engine.arrays import Floats, Indices
from homolog.engine.shapes.proximity import Proximity
from homolog.engine.shapes.shape import Shape

MIXED = 0.1
"""Where more than this share of a piece is wound against the rest, its winding says nothing."""
OPEN = 0.25
"""A surface whose openings exceed this share of its area encloses nothing, and keeps the side that its file gave."""
ON_EDGE = 1e-9


def signed_distances(points: Floats, shape: Shape) -> Floats:
    """The distance from each of the (n, 3) points to a surface: positive outside it, and negative inside.

    The side is that of the angle-weighted normal at the nearest place (Bærentzen and Aanæs 2005), which is right at
    edges and corners too.

    >>> corner = Shape.from_arrays(np.eye(4, 3, -1), [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]])
    >>> signed_distances(np.array([[0.1, 0.2, 0.2], [-1.0, 0, 0]]), corner).round(6).tolist()
    [-0.1, 1.0]
    """
    corners, weights = Proximity(shape).locate(points)
    offsets = points - np.einsum("nk,nkj->nj", weights, shape.vertices[corners])
    sides = shape.vertices[shape.triangles[:, [1, 2, 0]]] - shape.vertices[shape.triangles]
    sides /= np.linalg.norm(sides, axis=2, keepdims=True)
    normals = np.cross(sides[:, 0], sides[:, 1])
    normals *= (_outward_signs(shape) / (np.linalg.norm(normals, axis=1) + 1e-300))[:, None]
    # The nearest place belongs to the faces that hold all its corners of any weight: one face, or those around an edge
    # or a vertex.
    touched = weights > ON_EDGE
    places, counts = np.arange(len(points)).repeat(3)[touched.ravel()], touched.sum(axis=1)
    near = csr_array((np.ones(len(places)), (places, corners[touched])), (len(points), len(shape.vertices)))
    angles = np.arccos(np.clip(-np.einsum("tkj,tkj->tk", sides, sides[:, [2, 0, 1]]), -1, 1))
    # Each corner counts 1 in the real part, and gives its angle in the imaginary part.
    faces = np.arange(len(shape.triangles)).repeat(3)
    size = len(shape.vertices), len(shape.triangles)
    shared = (near @ csr_array((1 + 1j * angles.ravel(), (shape.triangles.ravel(), faces)), size)).tocoo()
    wanted = counts[shared.row]
    shares = (shared.data.real == wanted) * np.where(wanted == 1, shared.data.imag, 1)
    outward = coo_array((shares, (shared.row, shared.col)), shared.shape) @ normals
    lengths = np.linalg.norm(offsets, axis=1)
    return np.asarray(np.where(np.einsum("ij,ij->i", offsets, outward) < 0, -lengths, lengths))


def _outward_signs(shape: Shape) -> Floats:
    """For each triangle, 1 if it faces outwards and -1 if not. A cavity's faces keep facing into the cavity."""
    pieces, signs = _wind_alike(shape)
    a, b, c = (shape.vertices[corner] - shape.vertices.mean(axis=0) for corner in shape.triangles.T)
    areas, volumes = shape.triangle_areas, np.einsum("ij,ij->i", a, np.cross(b, c))
    agreement = np.bincount(pieces, signs * areas) / (np.bincount(pieces, areas) + 1e-300)
    mixed = np.abs(agreement) < 1 - 2 * MIXED
    signs *= np.where(np.where(mixed, np.bincount(pieces, signs * volumes), agreement) < 0, -1, 1)[pieces]
    opening = np.linalg.norm(np.einsum("i,ij->j", signs, np.cross(b - a, c - a))) / 2
    trusted = ~mixed[pieces]
    if opening < OPEN * areas.sum() and (signs * volumes)[trusted].sum() < 0:
        signs[trusted] *= -1
    return signs


def _wind_alike(shape: Shape) -> tuple[Indices, Floats]:
    """Each triangle's piece, and the signs that would wind each piece one way."""
    count, edges = len(shape.triangles), shape.edges
    sides = np.flatnonzero(edges.triangle_counts[edges.of_triangles.ravel()] == 2)
    one, other = sides[np.argsort(edges.of_triangles.ravel()[sides])].reshape(-1, 2).T
    against = shape.triangles.ravel()[one] == shape.triangles.ravel()[other]
    # Each triangle has a node for each winding, joined to the winding of its neighbours that agrees with it.
    tails, heads = one // 3, other // 3 + count * against
    links = np.concatenate([tails, tails + count]), np.concatenate([heads, (heads + count) % (2 * count)])
    labels = connected_components(coo_array((np.ones(len(links[0])), links), (2 * count, 2 * count)), directed=False)[1]
    as_given, turned = labels.reshape(2, count)
    return np.minimum(as_given, turned), np.where(as_given <= turned, 1.0, -1.0)
