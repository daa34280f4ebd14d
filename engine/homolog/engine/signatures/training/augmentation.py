"""Copies of a shape as another scanner or program might have left it. Lengths are shares of sqrt(area)."""

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.engine.arrays import Floats, Indices
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.sampling import sample_points, scatter
from homolog.engine.shapes.shape import Shape

_NO_TRIANGLES = np.empty((0, 3), np.int64)
_MIN_TRIANGLES = 2_000


def degrade(shape: Shape, random: np.random.Generator, crop_chance: float = 0.2) -> Shape:
    """A random mix of cropping, decimation, noise, and the loss of the faces. A cloud is only sampled afresh."""
    if shape.kind != "surface":
        return shape
    if random.random() < crop_chance and len(shape.triangles) > _MIN_TRIANGLES:
        shape = cropped(shape, random.uniform(0.01, 0.16), random, flat=random.random() < 0.65)
    if random.random() < 0.12:
        shape = decimate(shape, max(_MIN_TRIANGLES, int(len(shape.triangles) * random.uniform(0.2, 0.6))))
    if random.random() < 0.3:
        shape = noisy(shape, random.uniform(0.0003, 0.003), random)
    luck = random.random()
    if luck < 0.13 and len(shape.triangles) > _MIN_TRIANGLES:
        return _rebuilt(shape, shape.vertices, _NO_TRIANGLES)
    if luck < 0.24:
        count = int(np.exp(random.uniform(np.log(1_500), np.log(16_000))))
        return as_cloud(shape, count, random, stratified=random.random() < 0.25)
    return shape


def turned(shape: Shape, random: np.random.Generator, scale: float = 1.0) -> Shape:
    return _rebuilt(shape, scale * shape.vertices @ Rotation.random(rng=random).as_matrix(), shape.triangles)


def noisy(shape: Shape, deviation: float, random: np.random.Generator) -> Shape:
    noise = random.normal(0, deviation * shape.area**0.5, shape.vertices.shape)
    return _rebuilt(shape, shape.vertices + noise, shape.triangles)


def cropped(shape: Shape, share: float, random: np.random.Generator, flat: bool = True) -> Shape:
    """Cut away `share` of the area: beyond a plane, or else within a ball."""
    corners = shape.vertices[shape.triangles[:, 0]]
    if flat:
        nearness = np.einsum("ij,j->i", corners, random.normal(size=3))
    else:
        nearness = np.square(corners - scatter(shape, 1, random)).sum(axis=1)
    order = np.argsort(nearness)
    kept = np.sort(order[np.cumsum(shape.triangle_areas[order]) > share * shape.area])
    return part_of(shape, kept)


def part_of(shape: Shape, triangles: Indices) -> Shape:
    """Only these of the triangles, and the vertices that they use."""
    cells, used = shape.triangles[triangles], np.zeros(len(shape.vertices), bool)
    used[cells] = True
    return _rebuilt(shape, shape.vertices[used], (np.cumsum(used) - 1)[cells])


def as_cloud(shape: Shape, count: int, random: np.random.Generator, stratified: bool = False) -> Shape:
    """Points that are uniform by area, and by default independent of each other."""
    if stratified:
        return _rebuilt(shape, sample_points(shape, count, int(random.integers(2**31))), _NO_TRIANGLES)
    chosen = random.choice(len(shape.triangles), count, p=shape.triangle_areas / shape.area)
    points = np.einsum("ik,ikj->ij", random.dirichlet([1, 1, 1], count), shape.vertices[shape.triangles[chosen]])
    return _rebuilt(shape, points, _NO_TRIANGLES)


def _rebuilt(shape: Shape, vertices: Floats, triangles: Indices) -> Shape:
    return Shape.from_clean(vertices, triangles, shape.segments[:0], name=shape.name)
