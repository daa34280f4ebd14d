"""Lower first molars of primates. The front of the jaw is +Z, and the cheek +X."""

from typing import NamedTuple

import numpy as np

from homolog.engine.shapes.shape import Shape
from recipes.clay import Clay, Stroke, Y, add
from recipes.rigs import surface

# Each cusp's tip (x, z) and its size: protoconid, metaconid, entoconid, hypoconulid and hypoconid.
_FIVE_CUSPS = (2.5, 2.9, 1), (-2.9, 2.7, 1.06), (-3, -2.4, 0.96), (0.7, -3.9, 0.8), (3, -1.2, 0.96)
_FOUR_CUSPS = (2.3, 2.5, 1), (-2.5, 2.7, 1.06), (-2.5, -2.5, 1), (2.4, -2.6, 1)


class Molar(NamedTuple):
    cusps: tuple[tuple[float, float, float], ...]
    relief: float
    """How far the cusps rise."""
    bluntness: float
    splay: float
    """Of the roots."""
    scale: tuple[float, float, float]


MOLARS = {
    "molar-human": Molar(_FIVE_CUSPS, 1.5, 1.0, 0.2, (1, 1, 1)),
    "molar-gorilla": Molar(_FIVE_CUSPS, 3, 0.5, 1.3, (1.26, 1.2, 1.42)),
    "molar-macaque": Molar(_FOUR_CUSPS, 3.2, 0.45, 1.6, (0.56, 0.6, 0.7)),
}


def molar(build: Molar) -> Shape:
    tooth = Clay([*_roots(build.splay), *_crown(build)], 0.11).surface(3_000)
    return surface((tooth.vertices - [0, tooth.bounds[0, 1], 0]) * build.scale, tooth.triangles)


def _roots(splay: float) -> list[Stroke]:
    """One in front and one behind, each of two canals fused side by side. The neck is at y = 0."""
    strokes = []
    for end in (1, -1):
        for side in (1, -1):
            path = (
                (2 * side, 0.5, 2.1 * end, 2.3),
                (1.9 * side, -3, 2.4 * end, 2),
                (1.6 * side, -7, (2.8 + 0.6 * splay) * end - 0.3, 1.55),
                (1.1 * side, -10.5, (2.6 + splay) * end - 1, 1.15),
                (0.7 * side, -12.6 - 0.4 * end, (2 + splay) * end - 1.8, 0.6),
            )
            strokes.append(add(*path, blend=1))
    return [*strokes, add((0, -0.6, 0, 4, 2.4), blend=1, across=Y)]


def _crown(build: Molar) -> list[Stroke]:
    tips = np.array([(x, 4.2 + build.relief * size, z) for x, z, size in build.cusps])
    strokes = [add((0, 2.2, 1.2, 4, 2), (0, 2.2, -1.2, 4, 2), blend=0.3, across=Y)]
    for x, z, size in build.cusps:
        strokes.append(add((0.88 * x, 2.4, 0.88 * z, 2.7 * size), blend=0.7))
    for tip, following, (*_, size) in zip(tips, np.roll(tips, -1, axis=0), build.cusps, strict=True):
        x, y, z = tip
        strokes.append(add((0.9 * x, 3.1, 0.9 * z, 2.35 * size), (x, y, z, build.bluntness), blend=0.25))
        notch = (tip + following) / 2 * [1.2, 0, 1.24] + [0, 4.1 + 0.15 * build.relief, 0]
        # The rim runs from tip to tip, and a ridge from each tip down into the basin.
        for end in (tip, following):
            strokes.append(add((*end - [0, 0.15, 0], 0.9 * build.bluntness), (*notch, 0.8), blend=0.35))
        inner = (0.3 * x, 3.9, 0.35 * z) if len(tips) == 5 else (0, 3.8 + 0.5 * build.relief, z)
        strokes.append(add((x, y - 0.15, z, 0.9 * build.bluntness), (*inner, 0.8), blend=0.35))
    return strokes
