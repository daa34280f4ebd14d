"""Skulls of the dog family, without the lower jaw. The palate is at y = 0, and the back of the head at z = 0."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from homolog.engine.shapes.shape import Shape
from recipes.clay import Clay, Stroke, Y, add, cut
from recipes.rigs import surface

_STATIONS = -10, 50, 120, 180, 245
"""The back, the braincase, the eyes, the muzzle and its tip, along z."""


class Skull(NamedTuple):
    crest: float
    orbit: float
    canine: float
    lengths: tuple[float, ...]
    """Where the stations go."""
    widths: tuple[float, ...]
    heights: tuple[float, ...]


SKULLS = {
    "skull-wolf": Skull(9, 17, 25, _STATIONS, (1, 1, 1, 1, 1), (1, 1, 1, 1, 1)),
    "skull-fox": Skull(
        1, 18.5, 30, (-6, 31, 72, 107, 146), (0.66, 0.66, 0.55, 0.46, 0.45), (0.58, 0.62, 0.52, 0.46, 0.46)
    ),
}


def skull(build: Skull) -> Shape:
    bone = Clay([*_braincase(build), *_face(build), *_teeth(build)], 0.65, paired=True).surface(10_000)
    x, y, z = bone.vertices.T
    length, width, height = PchipInterpolator(_STATIONS, build[3:], axis=1)(z)
    return surface(np.column_stack([x * width, y * height - (y * height).min(), length]), bone.triangles)


def _braincase(build: Skull) -> list[Stroke]:
    top = 60 + build.crest
    return [
        add((0, 34, 30, 22, 25), (0, 37, 54, 29, 33), (0, 42, 80, 24, 26), (0, 47, 104, 20, 18), blend=1),
        add((0, 15, 16, 7, 13), (0, 15, 50, 7, 12), (0, 22, 90, 14, 10), (0, 22, 120, 20, 14), blend=8),  # Base
        add(
            (0, 65, 108, 3, 2.5),
            (0, top - 2, 75, 6, 2.2),
            (0, top - 2, 45, 7, 2.2),
            (0, top - 8, 20, 11, 2.4),
            (0, top - 7, 4, 5, 3.5),
            blend=4,
        ),  # Sagittal crest
        add((0, 52, 14, 9, 6), (0, 32, 14, 8, 14), blend=8),  # Occiput
        add((1, top - 7, 4, 3.5), (13, 52, 10, 3), (26, 36, 17, 3), (33, 20, 26, 4), blend=7),  # Nuchal crest
        add((27, 18, 20, 5), (27, 1, 15, 2.5), blend=4),  # Paroccipital process
        add((17, 21, 7, 6, 5), (13, 12, 5, 6.5), (7, 8, 11, 5), blend=2),  # Condyle
        add((21, 9, 31, 10), (17, 9, 41, 9), blend=2),  # Bulla
        add((9, 11, 74, 6, 2), (10, 8, 92, 7, 2), (13, 7, 116, 6, 3), blend=4),  # Pterygoid
        cut((0, 21, 0, 8.5, 10), (0, 25, 24, 8.5, 10), blend=2),  # Foramen magnum
        cut((36, 15, 38, 4.2), (27, 15, 37, 3.4), blend=2),  # Ear
        cut((0, 4, 76, 8, 7), (0, 8, 108, 7), blend=2),  # Choana
    ]


def _face(build: Skull) -> list[Stroke]:
    return [
        add(
            (0, 30, 134, 28, 23),
            (0, 25, 160, 24, 20),
            (0, 20, 185, 19, 17.5),
            (0, 16, 208, 16, 17.5),
            (0, 8, 224, 9, 13),
            blend=6,
        ),
        add(
            (7, 57, 108, 10), (11, 57, 126, 12), (8, 47, 148, 10), (4, 37, 176, 7), (4, 31, 204, 5), blend=6
        ),  # Forehead
        add((16, 62, 125, 6), (26, 59, 121, 4.5), (32, 53, 118, 2.2), blend=5),  # Postorbital process
        add((2, 68, 98, 1.8), (12, 67, 111, 2), (24, 62, 119, 2), blend=3),  # Temporal line
        add(
            (27, 8, 116, 7),
            (30, 9, 134, 10),
            (25, 9, 153, 9),
            (16, 7, 178, 7),
            (16, 8, 206, 9),
            (10, 5, 223, 6),
            (0, 4, 230, 5.5),
            blend=8,
        ),  # Tooth row
        add((0, 4, 124, 24, 4), (0, 4, 140, 26, 4), (0, 4, 175, 15, 4), blend=3, across=Y),  # Palate
        add((15, 22, 193, 4), (18.5, 8, 208, 7), blend=3),  # The canine's root
        add((25, 24, 54, 11, 7), (42, 20, 55, 8, 4), (52, 21, 58, 6, 4), blend=6, across=Y),  # The root of the arch
        add((34, 15, 51, 3.2), (38, 7, 52, 2.6), blend=4),  # Behind the jaw's joint
        add(
            (51, 22, 57, 5, 4),
            (61, 29, 73, 7.5, 3),
            (62, 32, 93, 7.5, 2.8),
            (54, 26, 114, 7.5, 3),
            (42, 20, 132, 9, 4.5),
            (27, 22, 150, 10, 5),
            blend=5,
        ),  # Zygomatic arch
        add((57, 30, 108, 4, 2.6), (55, 39, 110, 2), blend=4),
        cut((37, 41, 134, build.orbit), (29, 36, 121, build.orbit - 3), (26, 28, 104, 12), blend=4),
        cut((0, 78, 128, 11), (0, 64, 153, 10), blend=5),  # The furrow of the forehead
        cut((0, 23, 232, 14, 11), (0, 20, 214, 11, 10.5), (0, 19, 196, 9, 8), blend=2),  # Nose
        cut((25, 20, 168, 3.6, 2.6), (24, 20, 157, 3, 2.2), blend=1.5),  # Infraorbital foramen
        cut((4.5, -1, 207, 2.4), (4.5, -1, 217, 2.6), blend=1),  # Incisive foramen
    ]


def _teeth(build: Skull) -> list[Stroke]:
    def cusp(x: float, z: float, radius: float, height: float, flatness: float = 0.6) -> Stroke:
        return add(
            (x, 0, z, radius, flatness * radius),
            (x, -0.4 * height, z, 0.8 * radius, 0.8 * flatness * radius),
            (x, -height, z - 0.5, 1.1),
            blend=0.8,
        )

    incisors = [
        add((x, 2, z, radius), (x + 0.2, -4, z + 2.4, radius), (x + 0.3, -height, z + 2, 1.3), blend=0.4)
        for x, z, radius, height in ((2.8, 231.5, 2.4, 9), (8.3, 230, 2.6, 9.5), (13.6, 225.5, 3.1, 12))
    ]
    canine = add(
        (19, 4, 209, 6.6, 4.6),
        (20.5, -8, 212, 5.6, 3.9),
        (22, -0.7 * build.canine, 212, 3.6, 2.7),
        (22.5, -build.canine, 209.5, 1.2),
        blend=1,
    )
    premolars = [
        cusp(17.5, 196, 3.6, 6),
        cusp(18, 184, 5, 8),
        cusp(19, 178.5, 3.2, 4.5),
        cusp(22, 168, 5.5, 9),
        cusp(24.5, 162, 3.6, 5),
    ]
    carnassial = [cusp(29, 150, 7, 14), cusp(32.5, 141, 6, 10), cusp(23, 153, 3, 4.5, 1)]
    molars = [
        cusp(33, 131, 4.6, 8, 1),
        cusp(31.5, 124.5, 4, 6.5, 1),
        cusp(24, 127, 5, 4.5, 1),
        cusp(27, 116, 4.2, 4, 1.2),
    ]
    return [*incisors, canine, *premolars, *carnassial, *molars]
