"""Parts that several species share."""

import numpy as np
from numpy.typing import ArrayLike

from recipes.clay import Stroke, Y, add, cut


def eye(centre: ArrayLike, gaze: ArrayLike, radius: float) -> list[Stroke]:
    """An eyeball in its socket."""
    socket = np.add(centre, np.multiply(gaze, 0.8 * radius))
    return [
        cut((*socket, radius, 0.75 * radius), blend=radius / 2, across=Y),
        add((*centre, radius), blend=radius / 10),
    ]


def ear(base: ArrayLike, tip: ArrayLike, facing: ArrayLike, width: float) -> list[Stroke]:
    """A pointed, cupped ear."""
    places = np.add(base, np.outer([0, 0.35, 0.7, 1], np.subtract(tip, base)))
    radii = width * np.array([[0.85, 0.7], [0.95, 0.6], [0.58, 0.38], [0.16, 0.14]])
    hollow = places[:3] + np.multiply(facing, 0.65 * radii[:3, 1:]) + 0.12 * np.subtract(tip, base) * [[1], [0], [0]]
    return [
        add(*np.hstack([places, radii]), blend=0.35 * width, across=facing),
        cut(*np.hstack([hollow, radii[:3] * [[0.55, 0.7], [0.75, 0.9], [0.7, 0.9]]]), blend=0.1 * width, across=facing),
    ]


def paw(sole: ArrayLike, width: float) -> list[Stroke]:
    """A pad and four toes. `width` is half of the whole."""

    def scaled(*stations: tuple[float, ...]) -> np.ndarray:
        return np.array(stations) * width + [*sole, 0]

    strokes = [add(*scaled((0, 0.62, 0, 0.66)), blend=0.35 * width)]
    for side, length in ((-0.72, 0.62), (-0.26, 1.05), (0.26, 1.05), (0.72, 0.62)):
        toe = scaled((0.5 * side, 0.8, 0.1, 0.3), (0.9 * side, 0.58, 0.7 * length, 0.32), (side, 0.3, length, 0.31))
        strokes.append(add(*toe, blend=0.08 * width))
    return strokes


def hoof(x: float, z: float) -> list[Stroke]:
    """A horse's fetlock, pastern and hoof, under the cannon at (x, z)."""
    return [
        add((x, 16, z, 4.8, 4.3), blend=2),
        add((x, 15, z + 0.6, 3.7, 3.5), (x, 9, z + 3.8, 3.9, 3.8), blend=1.5),
        add((x, 7, z + 4.8, 5.1, 2.4), (x, 4, z + 5.7, 5.7, 2), (x, 1.4, z + 6.6, 6.5, 1.4), blend=0.8, across=Y),
    ]


def rod(joints: ArrayLike, radii: list[float], flatness: float, blend: float) -> Stroke:
    """A tail along its joints. `flatness` is its width over its depth."""
    return add(*np.column_stack([joints, radii, np.multiply(radii, flatness)]), blend=blend)
