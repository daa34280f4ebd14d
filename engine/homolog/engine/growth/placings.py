"""How the size and the place of the whole change over a series, as (4, 4) matrices from the template."""

from collections.abc import Sequence

import numpy as np

from homolog.engine.alignment import Similarity
from homolog.engine.arrays import Floats
from homolog.engine.growth.clock import fit_lines

_ONE_FRAME_TURN, _ONE_FRAME_SHIFT = np.radians(15), 0.1
"""Visits lie in one frame if none is turned by more, nor strays from their common path by more of their length."""


def fit_placings(
    alignments: Sequence[Similarity], phases: Floats, centre: Floats, length: float
) -> tuple[Floats, Floats]:
    """The matrix at phase 0, and what one unit of phase adds. Visits that lie in one frame keep it."""
    matrices = np.array([each.matrix for each in alignments])
    scales = np.array([each.scale for each in alignments])
    first, change = fit_lines(phases, matrices)
    cosines = (np.trace(matrices[:, :3, :3], axis1=1, axis2=2) / scales - 1) / 2
    strays = (matrices - first - phases[:, None, None] * change) @ np.append(centre, 1)
    if cosines.min() > np.cos(_ONE_FRAME_TURN) and np.abs(strays).max() < _ONE_FRAME_SHIFT * length * scales.mean():
        return first, change
    return fit_lines(phases, np.array([scaling(centre, scale) for scale in scales]))


def scaling(centre: Floats, factor: float) -> Floats:
    return Similarity.between(centre, factor * np.eye(3), centre).matrix


def place(matrix: Floats, points: Floats) -> Floats:
    """A line between two turns is not quite a similarity, but is applied in the same way."""
    return Similarity(matrix).apply(points)


def scale_of(matrix: Floats) -> float:
    """By how much it enlarges lengths. That is negative for one that has shrunk through nothing."""
    return float(np.cbrt(np.linalg.det(matrix[:3, :3])))
