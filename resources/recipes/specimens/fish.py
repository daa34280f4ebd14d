"""A perch, 20 cm long, and its landmarks. The snout is at z = 100, and the tail at z = -100."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline

from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from recipes.animals.features import eye
from recipes.clay import Clay, Stroke, add, cut

_NEAR = {
    "snout": (0, 0, 102),
    "eye_left": (11, 6, 82),
    "eye_right": (-11, 6, 82),
    "throat": (0, -17, 66),
    "first_dorsal_front": (0, 29, 47),
    "second_dorsal_back": (0, 13, -47),
    "tail_upper_tip": (0, 27, -102),
    "tail_fork": (0, 0, -91),
    "tail_lower_tip": (0, -27, -102),
    "anal_front": (0, -21, -17),
    "pectoral_tip_left": (25, -8, 20),
    "pectoral_tip_right": (-25, -8, 20),
    "pelvic_tip_left": (13, -41, 15),
    "pelvic_tip_right": (-13, -41, 15),
}
"""Each landmark is the vertex nearest to its place here."""


def perch() -> Shape:
    body = [
        add(
            (0, -0.5, 95, 4.5, 4),
            (0, 0, 82, 12, 8),
            (0, 1, 62, 21, 12),
            (0, 2, 32, 27, 14),
            (0, 1, 0, 24.5, 12.5),
            (0, 0.5, -30, 16.5, 8.5),
            (0, 0, -55, 8.6, 4.6),
            (0, 0, -70, 8.6, 2.8),
            blend=1,
        ),
        add((5, -2, 76, 10, 4), (8.6, -1, 63, 14, 4.6), (11.6, 2, 52, 4, 2.2), blend=0.8),  # Gill cover
        add((6.2, -3.6, 85, 1.3), (4.4, -0.8, 93, 1.5), (0, 0.8, 99, 1.6), blend=0.8),  # Upper lip
        add((5, -6.4, 84, 1.6), (3.6, -4.6, 92, 1.6), (0, -3, 99, 1.6), blend=0.8),  # Lower lip
        cut((7.2, -5, 85, 0.6), (5.2, -2.8, 93, 0.8), (0, -1.1, 100, 1), blend=0.6),
        *eye((5, 5.4, 81.5), (0.97, 0.15, 0.15), 4.2),
    ]
    fins = [
        *_fin([(0, 25, 46), (0, 26, 24), (0, 22, -4)], [(0, 42, 39), (0, 48, 14), (0, 28, -10)], 10),
        *_fin([(0, 21, -12), (0, 16, -27), (0, 10, -43)], [(0, 38, -22), (0, 32, -39), (0, 19, -53)], 8),
        *_fin([(0, -18, -18), (0, -15, -28), (0, -11, -38)], [(0, -38, -31), (0, -32, -42), (0, -19, -48)], 6),
        *_fin(
            [(0, 6, -67), (0, 0, -69), (0, -6, -67)],
            [(0, 25, -99), (0, 13, -96), (0, 0, -89), (0, -13, -96), (0, -25, -99)],
            11,
        ),
        *_fin([(11.5, -6, 47), (11, -9, 47), (10.5, -12, 47)], [(23, 0, 25), (24, -9, 21), (19, -18, 30)], 5),
        *_fin([(5, -20, 41), (5, -21, 37), (5, -21, 33)], [(12, -39, 25), (12, -38, 17), (8.5, -30, 16)], 4),
    ]
    return Clay([*body, *fins], 0.4, paired=True).surface(9_000)


def perch_landmarks(fish: Shape) -> Landmarks:
    gaps = np.linalg.norm(fish.vertices[:, None] - list(_NEAR.values()), axis=2)
    return Landmarks(tuple(_NEAR), fish.vertices[gaps.argmin(axis=0)])


def _fin(base: ArrayLike, edge: ArrayLike, rays: int) -> list[Stroke]:
    """Rays that run from one curve to the other, and the web between them."""
    curves = [make_interp_spline(np.linspace(0, 1, len(points)), points, k=2) for points in (base, edge)]
    across = np.cross(curves[1](0) - curves[0](0.5), curves[1](1) - curves[0](0.5))
    web = [
        add((*curves[0](at), 2.4, 1.1), (*curves[1](at), 1.8, 0.8), blend=0.05, across=across)
        for at in np.linspace(0, 1, 6 * rays)
    ]
    return web + [add((*curves[0](at), 1.6), (*curves[1](at), 1.15), blend=0.5) for at in np.linspace(0, 1, rays)]
