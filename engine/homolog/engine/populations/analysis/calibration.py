"""Where on the template each landmark of each specimen lies, judged from shapes that were landmarked by hand.

Each of those has voted, by having its own landmark carried back to the template. A specimen takes a mixture of the
votes by ordinary kriging, which favours the voters that it resembles around that landmark.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from homolog.engine.arrays import Floats, Mask
from homolog.engine.shapes.shape import Shape

# Lengths are shares of the template's root mean square radius.
_LIKENESS_RADIUS, _FLATNESS_RADIUS = 0.2, 0.06
_STRAY, _STRAY_PER_DIFFERENCE = 0.2, 3
"""A vote is a slip if it lies this far from every other, and further by this many times their difference in shape."""
_NUGGET = 0.15
"""How much two votes differ by chance, as a share of how much they differ in all."""
_NEARNESS_POWER, _ERROR_PER_SPREAD = 4, 1.1
_ERROR_PER_DIFFERENCE, _USUAL_RELIEF, _LEAST_RELIEF, _RELIEF_POWER = 0.35, 0.05, 0.01, 0.4
"""Without votes to go by, the error grows with the difference in shape, and where a point can slide unnoticed."""
_VOTES_FOR_HALF = 2
"""So many votes beside the first weigh as much in an uncertainty as that guess."""


class Calibrated(NamedTuple):
    """In the template's frame."""

    points: Floats
    """(specimens, landmarks, 3), and NaN for a landmark that has no vote."""
    uncertainties: Floats
    """(specimens, landmarks): the expected error."""
    disagreements: Floats
    """(specimens, landmarks): the votes' mean distance from the point."""
    errors: Floats
    """(voters, landmarks): how far each vote lies from what the others predict, or NaN."""


def calibrate(
    template: Shape, places: Floats, weights: Floats, votes: Floats, voters: Floats, specimens: Floats
) -> Calibrated:
    """`votes` are (voters, landmarks, 3), with NaN for none, and the most trusted voter first.

    `voters` and `specimens` hold superimposed copies of the template's `places`, which have these `weights`.
    """
    size = float(np.sqrt(weights @ ((places - weights @ places) ** 2).sum(axis=1)))
    each = len(specimens), votes.shape[1]
    found = Calibrated(*(np.full(shape, np.nan) for shape in ((*each, 3), each, each, votes.shape[:2])))
    relief = _Relief(template, _FLATNESS_RADIUS * size)
    for column in np.flatnonzero(np.isfinite(votes).all(axis=2).any(axis=0)):
        rows = np.flatnonzero(np.isfinite(votes[:, column]).all(axis=1))
        own = votes[rows, column]
        local = _surroundings(places, weights, own[0], _LIKENESS_RADIUS * size)
        known = _local_shapes(voters, local)[rows]
        between = cdist(known, known)
        kept = _agreeing(own, between, size)
        towards = cdist(_local_shapes(specimens, local), known[kept])
        points = found.points[:, column] = _kriged(between[np.ix_(kept, kept)], towards, own[kept])
        if len(rows) > 1:
            found.errors[rows, column] = _left_out_errors(between, own, kept)
        nearness = (towards / size + 1e-3) ** -_NEARNESS_POWER
        nearness /= nearness.sum(axis=1, keepdims=True)
        gaps = cdist(points, own[kept])
        found.disagreements[:, column] = gaps.mean(axis=1)
        guess = _ERROR_PER_DIFFERENCE * (nearness * towards).sum(axis=1) * relief(own[0]) ** -_RELIEF_POWER
        share = (kept.sum() - 1) / (kept.sum() - 1 + _VOTES_FOR_HALF)
        found.uncertainties[:, column] = share * _ERROR_PER_SPREAD * (nearness * gaps).sum(axis=1) + (1 - share) * guess
    return found


def worth_landmarking(scores: Floats, eligible: Mask, done: Mask, count: int) -> list[int]:
    """The specimens that, one after another, leave all the eligible ones nearest to a landmarked shape.

    >>> scores = np.array([[0.0], [1], [2], [10], [11], [12]])
    >>> worth_landmarking(scores, np.ones(6, bool), scores[:, 0] == 0, 1)
    [4]
    """
    distances = cdist(scores[eligible], scores)
    nearest, free = distances[:, done].min(axis=1, initial=distances.max(initial=0)), eligible & ~done
    chosen: list[int] = []
    while len(chosen) < count and free.any():
        chosen.append(int(np.where(free, np.minimum(distances, nearest[:, None]).sum(axis=0), np.inf).argmin()))
        nearest, free[chosen[-1]] = np.minimum(nearest, distances[:, chosen[-1]]), False
    return chosen


def _agreeing(votes: Floats, between: Floats, size: float) -> Mask:
    """Where no two agree, the first is believed."""
    kept = (cdist(votes, votes) <= _STRAY * size + _STRAY_PER_DIFFERENCE * between).sum(axis=1) > 1
    return np.asarray(kept if kept.any() else np.arange(len(votes)) == 0)


def _surroundings(places: Floats, weights: Floats, centre: Floats, radius: float) -> Floats:
    squares = np.where(weights > 0, ((places - centre) ** 2).sum(axis=1), np.inf)
    nearness = np.exp((squares.min() - squares) / (2 * radius**2))
    local = np.where(nearness > 0.01, weights * nearness, 0)
    return np.asarray(local / local.sum())


def _local_shapes(shapes: Floats, local: Floats) -> Floats:
    """Rows whose distances are the shapes' root mean square gaps there, apart from a shift."""
    near, shares = shapes[:, local > 0], local[local > 0]
    return np.asarray((near - (shares @ near)[:, None]) * np.sqrt(shares)[:, None]).reshape(len(shapes), -1)


def _kriging_inverse(between: Floats) -> tuple[Floats, float]:
    """For a variogram that grows in step with the distance; and the distance that it takes as one."""
    count = len(between)
    usual = float(between.sum() / max(count * (count - 1), 1)) or 1.0
    system = np.pad(_NUGGET * np.eye(count) - between / usual, (0, 1), constant_values=1)
    system[-1, -1] = 0
    return np.asarray(np.linalg.inv(system), float), usual


def _kriged(between: Floats, towards: Floats, votes: Floats) -> Floats:
    inverse, usual = _kriging_inverse(between)
    return np.asarray(np.pad(-towards / usual, ((0, 0), (0, 1)), constant_values=1) @ inverse[:, :-1] @ votes)


def _left_out_errors(between: Floats, votes: Floats, kept: Mask) -> Floats:
    """By Dubrule's (1983) shortcut. A stray vote was left out in any case."""
    among = between[np.ix_(kept, kept)]
    misses = votes - _kriged(among, between[:, kept], votes[kept])
    inverse = _kriging_inverse(among)[0][:-1, :-1]
    misses[kept] = inverse @ votes[kept] / inverse.diagonal()[:, None] if kept.sum() > 1 else np.nan
    return np.asarray(np.linalg.norm(misses, axis=1))


class _Relief:
    """How firmly the surface around a point holds it: nearly 0 on a plane or a ridge, and up to a third at a tip."""

    def __init__(self, shape: Shape, radius: float) -> None:
        corners = shape.vertices[shape.triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        self._areas = shape.triangle_areas + 1e-300
        self._normals, self._centres = normals / (2 * self._areas[:, None]), corners.mean(axis=1)
        self._tree = KDTree(self._centres, balanced_tree=False)
        self._radius = max(radius, (shape.area / max(len(corners), 1)) ** 0.5)

    def __call__(self, point: Floats) -> float:
        near = self._tree.query_ball_point(point, 3 * self._radius)
        if not near:
            return _USUAL_RELIEF
        shares = self._areas[near] * np.exp(-((self._centres[near] - point) ** 2).sum(axis=1) / (2 * self._radius**2))
        moments = (self._normals[near].T * shares) @ self._normals[near] / shares.sum()
        return float(np.linalg.eigvalsh(moments)[0] + _LEAST_RELIEF)
