"""Small shapes that tests build for themselves."""

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from homolog.engine.formats import load
from homolog.engine.shapes.shape import Shape
from homolog.resources import SAMPLES


def sphere(count=400):
    k = np.arange(count) + 0.5
    height, turn = 1 - 2 * k / count, np.pi * (1 + 5**0.5) * k
    ring = np.sqrt(1 - height**2)
    points = np.column_stack([ring * np.cos(turn), ring * np.sin(turn), height])
    faces = ConvexHull(points).simplices
    inward = np.linalg.det(points[faces]) < 0
    faces[inward] = faces[inward, ::-1]
    return Shape.from_arrays(points, faces, name="sphere")


def pebble(count=400, bend=0.0):
    """A closed surface with no symmetry. `bend` gives a relative in dense correspondence."""
    ball = sphere(count)
    radii = np.ones(count)
    for direction, height in (
        ((1, 0, 0), 0.5),
        ((0, 0.8, 0.6), 0.6),
        ((-0.6, -0.48, 0.64), 0.4),
        ((0.6, 0, -0.8), 0.3),
    ):
        radii += height * np.exp(-6 * ((ball.vertices - direction) ** 2).sum(axis=1))
    points = ball.vertices * radii[:, None] * [1.5, 1, 0.7]
    points[:, 1] += bend * points[:, 0] ** 2
    return Shape.from_arrays(points, ball.triangles, name="pebble")


def opened(shape):
    """The shape without its underside."""
    return Shape.from_arrays(shape.vertices, shape.triangles[shape.vertices[shape.triangles, 2].min(axis=1) > -0.2])


def helix(count=200, pitch=0.2):
    t = np.linspace(0, 9, count)
    points = np.column_stack([(1 + t / 9) * np.cos(t), np.sin(t), pitch * t])
    return Shape.from_arrays(points, segments=np.column_stack([np.arange(count - 1), np.arange(1, count)]))


def placed(shape, seed=0, scale=1.0, shift=(3, -2, 5)):
    """Turned at random, scaled and shifted."""
    return shape.moved_to(scale * Rotation.random(rng=seed).apply(np.array(shape.original.vertices)) + shift)


def enclosed(shape):
    """The volume inside a surface, which is negative if it faces inwards."""
    return np.linalg.det((shape.vertices - shape.vertices.mean(axis=0))[shape.triangles]).sum() / 6


def cut(shape, kept):
    """The triangles whose vertices are all `kept`."""
    return Shape.from_arrays(shape.vertices, shape.triangles[kept[shape.triangles].all(axis=1)], name="piece")


def together(*shapes):
    starts = np.cumsum([0, *(len(shape.vertices) for shape in shapes)])
    triangles = [shape.triangles + start for shape, start in zip(shapes, starts, strict=False)]
    return Shape.from_arrays(np.concatenate([shape.vertices for shape in shapes]), np.concatenate(triangles))


def knobbly(count=2_000, bend=0.0):
    """A pebble with enough relief that a piece of it can be placed."""
    shape, random = pebble(count, bend), np.random.default_rng(1)
    ball, centres = sphere(count).vertices, sphere(60).vertices + random.normal(0, 0.08, (60, 3))
    relief = np.exp(-25 * ((ball[:, None] - centres) ** 2).sum(axis=2)) @ random.uniform(-0.15, 0.2, 60)
    return shape.moved_to(shape.vertices + ball * relief[:, None])


def sample(name):
    """A shipped shape. The poses of one animal share their vertices."""
    return load(SAMPLES / f"{name}.ply")
