"""Where on the template each landmark of each specimen lies, judged from shapes that were landmarked by hand.

Each of those has voted, by having its own landmark carried back to the template. A specimen takes a mixture of the
votes by ordinary kriging, which favours the voters that it resembles around that landmark.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from homolog.engine.arrays import Floats, Mask
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.uncertainty import ErrorGuesser, local_shapes

# Lengths are shares of the template's root mean square radius.
_STRAY, _STRAY_PER_DIFFERENCE = 0.2, 3
"""A vote is a slip if it lies this far from every other, and further by this many times their difference in shape."""
_NUGGET = 0.15
"""How much two votes differ by chance, as a share of how much they differ in all."""
_NEARNESS_POWER, _ERROR_PER_SPREAD = 4, 1.1
_VOTES_FOR_HALF = 2
"""So many votes beside the first weigh as much in an uncertainty as the guess without votes."""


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
    guesser = ErrorGuesser(template, places, weights)
    size = guesser.size
    each = len(specimens), votes.shape[1]
    found = Calibrated(*(np.full(shape, np.nan) for shape in ((*each, 3), each, each, votes.shape[:2])))
    for column in np.flatnonzero(np.isfinite(votes).all(axis=2).any(axis=0)):
        rows = np.flatnonzero(np.isfinite(votes[:, column]).all(axis=1))
        own = votes[rows, column]
        local = guesser.surroundings(own[0])
        known = local_shapes(voters, local)[rows]
        between = cdist(known, known)
        kept = _agreeing(own, between, size)
        towards = cdist(local_shapes(specimens, local), known[kept])
        points = found.points[:, column] = _kriged(between[np.ix_(kept, kept)], towards, own[kept])
        if len(rows) > 1:
            found.errors[rows, column] = _left_out_errors(between, own, kept)
        nearness = (towards / size + 1e-3) ** -_NEARNESS_POWER
        nearness /= nearness.sum(axis=1, keepdims=True)
        gaps = cdist(points, own[kept])
        found.disagreements[:, column] = gaps.mean(axis=1)
        guess = guesser.per_difference(own[0]) * (nearness * towards).sum(axis=1)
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
