"""A net that keeps each node's neighbourhood as rigid as it can, but for a smooth change of scale."""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import spsolve

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import kernel


def assemble(links: csr_array, rest: Floats, maps: Floats) -> Floats:
    """The places about the origin whose links are most nearly those of `rest`, each under its nodes' (3, 3) `maps`."""
    tails, heads = links.nonzero()
    sides = np.einsum("nij,nj->ni", maps[tails] + maps[heads], rest[tails] - rest[heads]) / 2
    laplacian = diags_array(links.sum(axis=1) + 1e-9) - links
    places: Floats = spsolve(laplacian.tocsc(), np.column_stack([np.bincount(tails, side) for side in sides.T]))
    places -= places.mean(axis=0)
    return places


@kernel
def settle(
    starts: Indices,
    neighbours: Indices,
    rest: Floats,
    maps: Floats,
    holds: Floats,
    pulls: Floats,
    places: Floats,
    steps: int,
) -> Floats:
    """Better `places` x for sum |x_a - x_b - (M_a + M_b) (r_a - r_b) / 2|^2 over links + sum x . (H x - 2 pull).

    `maps` M and `holds` H are (nodes, 3, 3). Conjugate gradients, since every step of a fit changes H.
    """
    count = len(rest)
    places, residual, scales = places.copy(), pulls.copy(), np.empty(count)
    for a in range(count):
        scales[a] = 1 / (starts[a + 1] - starts[a] + (holds[a, 0, 0] + holds[a, 1, 1] + holds[a, 2, 2]) / 3 + 1e-9)
        for link in range(starts[a], starts[a + 1]):
            b = neighbours[link]
            for i in range(3):
                for j in range(3):
                    residual[a, i] += (maps[a, i, j] + maps[b, i, j]) * (rest[a, j] - rest[b, j]) / 2
    direction, image, size = places.copy(), np.empty_like(places), 1.0
    for step in range(steps + 1):
        curvature = 1e-300
        for a in range(count):
            x, y, z = direction[a, 0], direction[a, 1], direction[a, 2]
            degree, u, v, w = starts[a + 1] - starts[a], 0.0, 0.0, 0.0
            for link in range(starts[a], starts[a + 1]):
                b = np.uint64(neighbours[link])
                u, v, w = u + direction[b, 0], v + direction[b, 1], w + direction[b, 2]
            image[a, 0] = degree * x - u + holds[a, 0, 0] * x + holds[a, 0, 1] * y + holds[a, 0, 2] * z
            image[a, 1] = degree * y - v + holds[a, 1, 0] * x + holds[a, 1, 1] * y + holds[a, 1, 2] * z
            image[a, 2] = degree * z - w + holds[a, 2, 0] * x + holds[a, 2, 1] * y + holds[a, 2, 2] * z
            curvature += x * image[a, 0] + y * image[a, 1] + z * image[a, 2]
        # The first pass only finds the residual of the places as given.
        length, before, size = (size / curvature if step else 1.0), size, 1e-300
        for a in range(count):
            for i in range(3):
                places[a, i] += length * direction[a, i] if step else 0.0
                residual[a, i] -= length * image[a, i]
                size += scales[a] * residual[a, i] ** 2
        for a in range(count):
            for i in range(3):
                direction[a, i] = scales[a] * residual[a, i] + (size / before * direction[a, i] if step else 0.0)
    return places


@kernel
def link_moments(starts: Indices, neighbours: Indices, rest: Floats, places: Floats) -> Floats:
    """(nodes, 3, 3): sum y x^T over each node's links, x at rest and y now."""
    moments = np.zeros((len(rest), 3, 3))
    for a in range(len(rest)):
        for link in range(starts[a], starts[a + 1]):
            b = neighbours[link]
            for i in range(3):
                for j in range(3):
                    moments[a, i, j] += (places[a, i] - places[b, i]) * (rest[a, j] - rest[b, j])
    return moments
