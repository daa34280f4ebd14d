"""The smooth, closed surface of a set of voxels, which encloses the volume that they fill."""

import math
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array
from skimage.measure import marching_cubes

from homolog.engine.arrays import Floats, Indices
from homolog.engine.errors import InputError
from homolog.engine.progress import Progress, portion
from homolog.engine.shapes.mesh import Mesh, check_size
from homolog.engine.shapes.repair import BLOCK, distinct_vertices
from homolog.engine.shapes.runs import Runs

Singles: TypeAlias = NDArray[np.float32]

TILE = 48
"""Voxels along each side of the pieces that are meshed one at a time."""
LEVEL = 0.499
"""Just under a half, so that voxels which share only an edge stay joined, as in a slanting sheet."""
MOST_TRIANGLES = 10_000_000
TRIANGLES_PER_RUN = 12
"""A run has two ends, as many faces lie across each other axis, and a face makes two triangles."""
ROUNDS, SMOOTHING_STEPS, SPREADING_STEPS = 8, 2, 8
STEP, IRONING_STEPS = 0.85, 2
MOST_STRETCH = 4.0
SLACK = 0.6
"""How far along each axis smoothing may take a vertex from the voxels' own boundary, in voxels."""
MESSAGE = "Making the surface"


def surface_of(voxels: Runs, to_world: Floats, progress: Progress) -> Mesh:
    """The surface of a union of runs. `to_world` is the (4, 4) matrix that places a voxel's x, y and z.

    >>> from homolog.engine.progress import silent
    >>> ball = Runs.of((np.mgrid[-9:10, -9:10, -9:10] ** 2).sum(axis=0) <= 8**2)
    >>> radii = np.linalg.norm(surface_of(ball, np.eye(4), silent).vertices - 9, axis=1)
    >>> bool(np.abs(radii - 8).max() < 0.25)
    True
    """
    factor = math.ceil(math.sqrt(TRIANGLES_PER_RUN * len(voxels.starts) / MOST_TRIANGLES))
    meshed = voxels if factor == 1 else voxels.binned(factor)
    if not len(meshed.starts):
        raise InputError("its voxels are millions of specks, and make no surface")
    vertices, triangles = _staircase(meshed, portion(progress, 0, 0.3))
    axes = to_world[:3, 2::-1]
    spacing = np.linalg.norm(axes, axis=0)
    sides = np.minimum(spacing / spacing.min(), MOST_STRETCH).astype(np.float32)
    vertices = _smoothed(vertices * sides, triangles, sides, portion(progress, 0.3, 1)) / sides
    vertices = _with_volume(vertices, triangles, voxels.voxels / factor**3)
    places = (vertices.astype(np.float64) + meshed.box[0]) * factor + (factor - 1) / 2 + (factor > 1) * voxels.box[0]
    return Mesh(
        places @ axes.T + to_world[:3, 3],
        triangles if np.linalg.det(axes) > 0 else triangles.take([0, 2, 1], axis=1),
        notes=(f"Joined voxels {factor} x {factor} x {factor}, to keep the surface small enough.",) * (factor > 1),
    )


def _staircase(voxels: Runs, progress: Progress) -> tuple[Singles, Indices]:
    """Marching cubes, in z, y and x from the corner of the voxels' box, facing outwards."""
    corner, size = voxels.box[0] - 1, (np.ptp(voxels.box, axis=0) + 2).tolist()
    vertex_blocks, triangle_blocks, vertex_count, triangle_count = [], [], 0, 0
    for z in range(0, size[0] - 1, TILE):
        progress(z / size[0], MESSAGE)
        slab = voxels.dense((corner + np.array([z, 0, 0])).tolist(), [min(TILE + 1, size[0] - z), *size[1:]])
        for y, x in product(range(0, size[1] - 1, TILE), range(0, size[2] - 1, TILE)):
            tile = slab[:, y : y + TILE + 1, x : x + TILE + 1]
            if 0 < np.count_nonzero(tile) < tile.size:
                vertices, triangles, *_ = marching_cubes(tile, LEVEL, gradient_direction="ascent")
                vertex_blocks.append(vertices + np.array([z - 1, y - 1, x - 1], np.float32))
                triangle_blocks.append(triangles + vertex_count)
                vertex_count, triangle_count = vertex_count + len(vertices), triangle_count + len(triangles)
                check_size(triangles=triangle_count)
    vertices = np.concatenate(vertex_blocks)
    distinct, numbers = distinct_vertices(vertices)
    return vertices[distinct], numbers[np.concatenate(triangle_blocks)]


def _smoothed(start: Singles, triangles: Indices, sides: Singles, progress: Progress) -> Singles:
    """Smoothing shrinks. What each round takes is spread over the neighbourhood, and given back along the normals.

    Steps are then levelled, since they lose and gain by turns, while a thin sheet or strand gets back what it lost.
    """
    average = _averaging(start, triangles)
    stretch = float(sides.max())  # Between thick slices the steps are wider, and take longer to level.
    vertices, rounds = start, round(ROUNDS * stretch)
    for done in range(rounds):
        progress(done / rounds, MESSAGE)
        before = vertices
        for _ in range(SMOOTHING_STEPS):
            vertices = average @ vertices
        vertices = vertices.clip(start - SLACK * sides, start + SLACK * sides)
        normals = _directions(_area_vectors(vertices, triangles))
        loss = np.einsum("ij,ij->i", before - vertices, normals)
        for _ in range(round(SPREADING_STEPS * stretch)):
            loss = average @ loss
        vertices += loss[:, None] * normals
    # Where the slack ran out, it left creases. Taubin's pairs of steps iron them out, and spare larger features.
    for _ in range(IRONING_STEPS):
        vertices = average @ vertices
        vertices += vertices - average @ vertices
    return vertices


def _with_volume(vertices: Singles, triangles: Indices, volume: float) -> Singles:
    """Marching cubes cut the voxels' corners. One offset of the whole surface makes up for that, by Newton's method."""
    areas = _area_vectors(vertices, triangles)
    normals = _directions(areas)
    for _ in range(8):
        lacking = volume - np.einsum("ij,ij->", vertices, areas, dtype=np.float64) / 3
        if abs(lacking) < 1e-3 * volume:
            break
        vertices += np.float32(np.clip(lacking / np.linalg.norm(areas, axis=1).sum(), -0.2, 0.2)) * normals
        areas = _area_vectors(vertices, triangles)
    return vertices


def _averaging(vertices: Singles, triangles: Indices) -> csr_array:
    """Takes each vertex most of the way to the mean of its neighbours. Those in another thick slice count less."""
    corners = triangles.astype(np.int32)
    rows, columns, count = corners.ravel(), corners[:, [1, 2, 0]].ravel(), len(vertices)
    weights = np.sum([(along[rows] - along[columns]) ** 2 for along in vertices.T], axis=0).clip(1) ** -0.5
    weights *= (STEP / np.bincount(rows, weights)).astype(np.float32)[rows]
    return csr_array((weights, (rows, columns)), (count, count)) + (1 - STEP) * eye_array(count, dtype=np.float32)


def _area_vectors(vertices: Singles, triangles: Indices) -> Singles:
    """For each vertex, a third of the area of its triangles, along their normals."""
    normals = np.empty((3, len(triangles)), np.float32)
    for start in range(0, len(triangles), BLOCK):
        a, b, c = (vertices.take(corner, axis=0) for corner in triangles[start : start + BLOCK].T)
        normals[:, start : start + BLOCK] = np.cross(b - a, c - a).T / 6
    sums = np.zeros((3, len(vertices)), np.float32)
    for corner, axis in product(triangles.T, range(3)):
        np.add.at(sums[axis], corner, normals[axis])
    return np.ascontiguousarray(sums.T)


def _directions(vectors: Singles) -> Singles:
    directions: Singles = vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + np.float32(1e-20))
    return directions
