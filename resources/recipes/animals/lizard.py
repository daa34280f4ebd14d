"""A monitor lizard, 110 cm long, with sprawling legs."""

import numpy as np

from recipes.animals.features import eye, rod
from recipes.animals.skeleton import Anatomy, Part
from recipes.clay import Stroke, Y, add, cut


def lizard() -> Anatomy:
    trunk = Part(
        [(0, 9.5, -14), (0, 9.8, -5), (0, 10, 5), (0, 10.6, 14), (0, 12.6, 20.5), (0, 15, 26.5), (0, 14.8, 38)],
        [
            add(
                (0, 9.4, -15, 3.5, 3.9),
                (0, 9.2, -8, 4.3, 5.6),
                (0, 9.2, 0, 4.8, 6.6),
                (0, 9.6, 7, 4.6, 5.8),
                (0, 10.4, 14, 3.9, 4.2),
                blend=0.5,
            ),
            add((0, 10.6, 15, 3.6), (0, 12.3, 20.5, 3.2, 3), (0, 14.4, 26, 3, 2.9), blend=1),  # Neck
            add((0, 11.4, 24.5, 2, 1.5), (0, 12.8, 29, 1.4), blend=1.5),  # Throat
            add((0, 12.5, -16, 0.6), (0, 13.5, -3, 0.6), (0, 13.8, 11, 0.6), blend=0.8),  # Spine
        ],
    )
    joints = [(0, 9.3, -18), (0, 8.4, -27), (0, 6.8, -36), (0, 5, -45), (0, 3.5, -54), (0, 2.4, -63), (0, 1.8, -72)]
    tail = Part(joints, [rod(joints, [3.2, 2.7, 2.15, 1.65, 1.2, 0.8, 0.4], 0.85, blend=0.6)])
    fore = Part(
        [(1.5, 11.5, 13), (4, 9, 13.5), (10.4, 7.8, 11), (11.4, 2, 14), (12, 0.9, 15.8), (13.2, 0.5, 20)],
        [
            add((3, 9.6, 13.4, 2.4), (7, 8.7, 12.3, 2), (10.3, 7.8, 11.1, 1.55), blend=1),
            add((10.5, 7.6, 11.1, 1.5), (11, 5.6, 12.3, 1.6), (11.4, 2, 14, 1.05), blend=0.5),
            *_foot((11.7, 15), 20, [2.9, 4, 4.8, 4.8, 3.3]),
        ],
    )
    hind = Part(
        [(3, 8.8, -14.5), (11.4, 8, -11), (13, 2, -17), (14.6, 0.9, -15.6), (19.5, 0.5, -12.5)],
        [
            add((2.6, 9, -14.8, 2.9), (7, 8.7, -13.2, 2.6), (11.3, 8, -11.1, 1.7), blend=1),
            add((11.5, 7.9, -11.1, 1.6), (12.3, 5.5, -13.9, 1.8), (13, 2, -17, 1.15), blend=0.5),
            *_foot((13.8, -16.3), 68, [3.2, 4.6, 5.8, 6.6, 4.2]),
        ],
    )
    head = [
        add(
            (0, 15.6, 28, 2.3, 2.8),
            (0, 15.8, 31.5, 1.9, 2.3),
            (0, 15.3, 35, 1.25, 1.55),
            (0, 15, 37.4, 0.9, 1.1),
            blend=0.8,
        ),
        add((1.4, 14, 27.6, 1.7), (1, 13.9, 32, 1.15), (0.35, 14, 37, 0.7), blend=0.4),  # Lower jaw
        cut((3.1, 14.7, 29, 0.25), (2.4, 14.4, 32, 0.3), (1.55, 14.4, 35.5, 0.3), (0, 14.4, 38.3, 0.3), blend=0.2),
        add((1.5, 17.1, 30.4, 0.7), (1.35, 17, 32, 0.65), (0.8, 16.1, 35, 0.4), blend=0.5),  # Brow
        *eye((1.8, 16.2, 31.4), (0.95, 0.15, 0.25), 0.7),
        cut((1.15, 15.6, 36.5, 0.33), blend=0.2),  # Nostril
        cut((3.1, 15.4, 26.8, 0.6), blend=0.3),  # Ear
    ]
    return Anatomy(trunk, tail, fore, hind, head)


def _foot(palm: tuple[float, float], heading: float, lengths: list[float]) -> list[Stroke]:
    """Five clawed toes that fan out about a heading, in degrees outwards from straight ahead."""
    x, z = palm
    strokes = [add((x, 0.95, z, 1.55, 0.85), blend=0.8, across=Y)]
    for angle, length in zip(np.radians(np.add(heading, [-58, -28, 0, 27, 64])), lengths, strict=True):
        profile = (0.8, 0.9, 0.55), (0.62 * length, 0.85, 0.46), (0.85 * length, 0.7, 0.4), (length + 0.6, 0.3, 0.24)
        strokes.append(
            add(*((x + out * np.sin(angle), y, z + out * np.cos(angle), r) for out, y, r in profile), blend=0.2)
        )
    return strokes
