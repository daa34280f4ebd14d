"""Choosing among close placings: which side, and which way round."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.engine.alignment.fragments import settle_in
from homolog.engine.alignment.icp import differ
from homolog.engine.alignment.similarity import Similarity
from homolog.engine.alignment.skin import Skin
from homolog.engine.arrays import Floats
from homolog.engine.settings import Mirror

_SYMMETRIC, _LOPSIDED = 0.0045, 0.011
"""In sizes, the mean gap between a shape and its own mirror image: below which it has no side; past which it has."""
_MIRROR_MARGINS = 1.2, 1.0
"""How much better the mirror image must fit, at each of those."""
_AS_GOOD, _AS_GIVEN_MARGIN = 1.04, 1.08
_NOISE = 0.005
"""A cost that the choice of points alone may give."""
_AS_GIVEN = np.radians(30)


class Choice(NamedTuple):
    row: int
    lead: float
    """How many times worse the next different placing fits."""
    other_side: bool
    """Whether it is the forbidden mirror image that fits."""

    @property
    def ambiguous(self) -> bool:
        return self.lead < _AS_GOOD


def choose(matrices: Floats, costs: Floats, ours: Skin, theirs: Skin, mirror: Mirror) -> Choice:
    """Among maps from our skin to theirs, of both hands."""
    mirrored, costs = np.linalg.det(matrices) < 0, np.hypot(costs, _NOISE)
    proper, improper = (np.flatnonzero(hand)[np.argsort(costs[hand])] for hand in (~mirrored, mirrored))
    gain = costs[proper[0]] / costs[improper[0]] if len(proper) and len(improper) else np.inf
    contested = len(proper) > 0 and len(improper) > 0 and gain > 1 / _AS_GOOD
    margin = _margin(matrices[[proper[0], improper[0]]], ours, theirs) if contested else np.inf
    other_side = not len(proper) or gain > margin
    rows = improper if mirror == "always" or (mirror == "auto" and other_side) else proper
    other_side = bool(other_side and mirror == "never")
    # Where both shapes have a side, the other hand is a rival too.
    lead = float(max(gain, 1 / gain)) if mirror == "auto" and margin == _MIRROR_MARGINS[1] else np.inf
    # Where the shapes cannot say, as with a sphere, the way that their files lie does.
    for row in rows[costs[rows] <= _AS_GIVEN_MARGIN * costs[rows[0]]].tolist():
        if not mirrored[row] and Rotation.from_matrix(_turn(matrices[row])).magnitude() < _AS_GIVEN:
            return Choice(row, lead, other_side)
    rivals = rows[differ(matrices[rows[0]], matrices[rows], ours.points[ours.few(32)])]
    return Choice(int(rows[0]), min(lead, float(costs[rivals].min(initial=np.inf) / costs[rows[0]])), other_side)


def _margin(both: Floats, ours: Skin, theirs: Skin) -> float:
    """Between the best proper map and the best mirrored one lies each shape's best symmetry."""
    undo = np.linalg.inv(both[0])
    reflections = ((ours, undo @ both[1]), (theirs, both[1] @ undo))
    asymmetry = min(settle_in(skin, skin, each[None], False).costs[0] for skin, each in reflections)
    return float(np.interp(asymmetry, (_SYMMETRIC, _LOPSIDED), _MIRROR_MARGINS, left=np.inf))


def _turn(matrix: Floats) -> Floats:
    return matrix[:3, :3] / Similarity(matrix).scale
