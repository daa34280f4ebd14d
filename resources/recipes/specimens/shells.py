"""Coiled shells: an opening that grows as it winds about an axis, as in Raup's model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter, map_coordinates

from homolog.engine.arrays import Floats
from homolog.engine.shapes.shape import Shape
from recipes.clay import smooth_max, smooth_min
from recipes.meshing import level_set
from recipes.rigs import surface

_CELLS = 4_000_000
_TABLE = 500
_HOLLOW_TURNS = 0.3


class Shell(NamedTuple):
    opening: tuple[tuple[float, float, float], ...]
    """A chain of discs: each one's distance from the axis, its height below the apex, and its radius."""
    growth: float
    """In one turn."""
    turns: int
    wall: float
    triangles: int
    ornament: Callable[[Floats, Floats], Floats]
    """Its height, given the angle wound and the angle about the opening, which is 0 outwards and positive upwards."""


def _bump(angle: Floats, middle: float, width: float) -> Floats:
    return np.exp(-(((angle - middle) / width) ** 2))


def _crests(angle: Floats) -> Floats:
    return ((1 + np.cos(angle)) / 2) ** 2


SHELLS = {
    "shell-snail": Shell(
        ((9, -19, 10.5), (8.5, -22, 10.5)), 1.95, 5, 0.9, 4_000, lambda wound, about: 0.9 * _bump(wound, 0, 0.09)
    ),
    "shell-turret": Shell(
        ((4.6, -62, 7), (4.6, -64, 7)),
        1.2,
        13,
        0.8,
        7_000,
        lambda wound, about: 0.7 * _crests(9 * about) * _bump(about, 0, 1.3),
    ),
    "shell-whelk": Shell(
        ((12, -46, 13), (10.5, -54, 13), (4.5, -70, 6), (2.5, -88, 3.2)),
        1.6,
        7,
        1.3,
        7_000,
        lambda wound, about: _crests(10 * wound + 1.5) * (4 * _bump(about, 0.6, 0.24) + 1.2 * _bump(about, 0.1, 0.6)),
    ),
    "shell-ammonite": Shell(
        ((33, 0, 11), (40, 0, 10)),
        1.85,
        5,
        1.2,
        9_000,
        lambda wound, about: 1.5 * _crests(30 * wound + 2.5 * np.cos(about)) * _bump(np.abs(about), 1.2, 1.1),
    ),
}


def shell(build: Shell) -> Shape:
    """Right-handed, with its opening to the front. One that coils in a plane stands on its edge."""
    discs = np.array(build.opening, float)
    margin, flat = 0.45 * discs[0, 2], not discs[:, 1].any()
    width = (discs[:, 0] + discs[:, 2]).max() + margin
    low = np.array([-width, (discs[:, 1] - discs[:, 2]).min() - margin, -width])
    high = np.array([width, max(0, (discs[:, 1] + discs[:, 2]).max()) + margin, width])
    step = (np.prod(high - low) / _CELLS) ** (1 / 3)
    x, y, z = np.meshgrid(*map(np.arange, low, high, [step] * 3), indexing="ij", sparse=True)
    out, around = np.hypot(x, z), np.arctan2(z, x) % (2 * np.pi)
    outline, distances = _outline(discs), np.inf
    for turn in range(build.turns + 1):
        # The lip is where `wound` is 0. Each whorl is laid over the hollow of the one that follows it.
        wound = (around + np.pi) % (2 * np.pi) - np.pi - 2 * np.pi * turn
        scale = build.growth ** (wound / (2 * np.pi))
        radial, axial = np.broadcast_arrays(out / scale, y / scale)
        about = np.arctan2(axial - discs[0, 1], radial - discs[0, 0])
        plain = outline(radial, axial)
        whorl = scale * (plain - build.ornament(wound, about))
        if turn == 0:
            floor = (wound / (2 * np.pi * _HOLLOW_TURNS)) ** 4 * discs[0, 2]
            whorl = smooth_max(whorl, -scale * (plain + build.wall + floor), step)
            whorl = smooth_max(whorl, wound * out, 2 * step)
        distances = smooth_min(distances, whorl, step)
    solid = level_set(gaussian_filter(distances, 0.7), low, step, build.triangles)
    points = solid.vertices[:, [1, 0, 2]] * [1, -1, 1] if flat else solid.vertices
    return surface(points - [0, points[:, 1].min(), 0], solid.triangles)


def _outline(discs: Floats) -> Callable[[Floats, Floats], Floats]:
    """The signed distance from the opening, read from a table."""
    chain = PchipInterpolator(np.arange(len(discs)), discs)(np.linspace(0, len(discs) - 1, 80))
    low, high = discs[:, :2].min(axis=0) - 2 * discs[0, 2], discs[:, :2].max(axis=0) + 2 * discs[0, 2]
    radial, axial = np.meshgrid(*np.linspace(low, high, _TABLE).T, indexing="ij")
    table = np.min([np.hypot(radial - out, axial - height) - radius for out, height, radius in chain], axis=0)

    def distance(*place: Floats) -> Floats:
        cells = [(along - a) / (b - a) * (_TABLE - 1) for along, a, b in zip(place, low, high, strict=True)]
        return map_coordinates(table, cells, order=1, mode="nearest")

    return distance
