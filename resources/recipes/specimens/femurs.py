"""Human thigh bones."""

from typing import NamedTuple

import numpy as np

from homolog.engine.shapes.shape import Shape
from recipes.clay import Clay, Stroke, Z, add, cut
from recipes.rigs import surface


class Femur(NamedTuple):
    length: float
    """From the knee to the base of the neck."""
    shaft: float
    """Its radius."""
    bow: float
    neck_angle: float
    """Against the shaft, in degrees."""
    anteversion: float
    """How far the neck is turned forwards, in degrees."""
    head: float
    left: bool = True


FEMURS = {
    "femur-01-left": Femur(400, 14, 11, 124, 12, 24),
    "femur-01-right": Femur(398, 14.3, 10, 126, 15, 24, left=False),
    "femur-02-left": Femur(362, 11.5, 16, 135, 25, 21),
}


def femur(build: Femur) -> Shape:
    bone = Clay([*_shaft(build), *_hip(build), *_knee()], 0.9).surface(4_000)
    return bone if build.left else surface(bone.vertices * [-1, 1, 1], bone.triangles[:, ::-1])


def _shaft(build: Femur) -> list[Stroke]:
    length, radius, bow = build[:3]
    return [
        add(
            (0, 38, 2, 19, 30),
            (1, 75, 0.45 * bow, radius + 2.5, radius + 8),
            (2, 0.35 * length, 0.9 * bow, radius + 0.5, radius + 1.5),
            (3, 0.55 * length, bow, radius, radius - 0.5),
            (3, 0.8 * length, 0.5 * bow, radius, radius + 1.5),
            (2, length - 22, 0, radius + 4, radius + 7),
            blend=1,
        ),
        # The linea aspera, which forks above the knee.
        *(
            add(
                (side * 24, 48, -11, 4),
                (2 + side * 7, 0.28 * length, 0.7 * bow - radius + 1, 2.5),
                (3 + side, 0.5 * length, bow - radius, 3),
                (4 + side * 3, 0.72 * length, 0.7 * bow - radius + 0.5, 2.8),
                (4 + side * 8, length - 45, 1 - radius, 3),
                blend=4,
            )
            for side in (1, -1)
        ),
    ]


def _hip(build: Femur) -> list[Stroke]:
    top, (slope, turn) = build.length, np.radians([180 - build.neck_angle, build.anteversion])
    base = np.array([0, top - 12, 0])
    axis = np.array([-np.sin(slope) * np.cos(turn), np.cos(slope), np.sin(slope) * np.sin(turn)])
    head = base + 56 * axis
    return [
        add((*base, 22, 17), (*base + 30 * axis, 16, 13), (*head, 18, 16), blend=9, across=Z),
        add((*head, build.head), blend=3),
        cut((*head + (build.head + 3.5) * np.array([-0.96, 0.2, -0.2]), 5.5), blend=2),  # Fovea
        add((13, top - 18, -1, 17, 13), (17, top, -3, 18, 13), (9, top + 19, -10, 9, 8), blend=6),  # Greater trochanter
        add(
            (7, top + 20, -15, 6), (6, top, -19, 6.5), (-4, top - 22, -18, 5), (-12, top - 38, -15, 6), blend=5
        ),  # Crest
        add((-8, top - 44, -8, 12, 10), (-20, top - 38, -19, 7, 6.5), blend=7),  # Lesser trochanter
        add((11, top + 8, 11, 5), (-2, top - 14, 16, 3), (-13, top - 38, 9, 2.5), blend=4),  # Intertrochanteric line
        cut((-5, top + 16, -13, 6.5), blend=4),  # Trochanteric fossa
    ]


def _knee() -> list[Stroke]:
    return [
        add((0, 30, 4, 21, 33), blend=10),
        add((17, 29, 16, 17, 12), (22, 22, 0, 21, 14), (25, 24, -19, 18, 13), blend=6),  # Lateral condyle
        add((-13, 24, 13, 15, 11), (-23, 17, -2, 20, 13), (-27, 21, -21, 19, 13), blend=6),  # Medial condyle
        add((34, 30, -7, 7), blend=7),
        add((-37, 29, -8, 8), (-33, 46, -12, 4.5), blend=8),  # Epicondyle and adductor tubercle
        cut((-1, 4, -5, 9, 7), (-1, 14, -22, 15, 9.5), (-1, 32, -32, 13, 10), blend=4),  # Notch
        cut((1, 44, 38, 12), (0, 22, 39, 13), (-1, 1, 23, 12), (-1, -4, 2, 10), blend=6),  # Groove for the kneecap
    ]
