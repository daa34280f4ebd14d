"""Which parts of two shapes that lie on each other have a counterpart."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.alignment.skin import Skin
from homolog.engine.arrays import Floats, Indices, Mask
from homolog.engine.compiled import run_together

_POINTS = 2_500
_FAR, _LEAST_FAR = 5.0, 0.015
"""In median gaps, and in sizes: a point beyond both has no counterpart."""
_LEAST_BROKEN, _LEAST_FOREIGN = 0.02, 0.04
"""The share of a shape that must lie past a break, or else simply lack a counterpart, for the overlap to be partial."""
_CLOSE = 0.035
"""In sizes. Shapes whose limit is wider are too unlike for anything to stand out as foreign."""
_FADE, _BACK_TO_BACK = (0.35, 0.85), -0.2
"""In spacings past a rim; and the cosine between the two faces of a wall."""
_MOSTLY = 0.5
_OUTWEIGHS = 4.0
"""A longer snout lacks a counterpart too, but so does the tip of the shorter one, which is not this much smaller."""
_FLAT = 0.985
"""The cosine within which the normals of a cap agree."""


class Lack(NamedTuple):
    """What one shape has that the other has not, each as a share of its area."""

    share: float
    past_break: float
    """What lies past a rim or a flat cap of the other shape."""


class Partners(NamedTuple):
    """For each point of one set."""

    rows: Indices
    """Its nearest partner in the other."""
    presence: Floats
    """From 0, where that is no counterpart, to 1."""
    normals: Floats


def lacks(ours: Skin, theirs: Skin, margin: float = 0) -> tuple[list[Lack], float]:
    """Of each of two skins in one frame, and the gap in sizes beyond which a point lacked a counterpart.

    What lies within `margin` sizes of its own border is let off, since no two crops are quite alike.
    """
    sides, size = (ours, theirs), min(ours.size, theirs.size)
    rows = [side.few(_POINTS) for side in sides]
    found = [b.nearest(a.points[i], a.parts[i]) for a, b, i in zip(sides, sides[::-1], rows, strict=True)]
    gaps = [b.gaps(a.points[i], j) for a, b, i, j in zip(sides, sides[::-1], rows, found, strict=True)]
    limit = max(_FAR * min(float(np.median(each)) for each in gaps), _LEAST_FAR * size)

    def lack(own: int) -> Lack:
        lost, skin, other = gaps[own] > limit, sides[own], sides[1 - own]
        if margin and skin.border.any():
            lost &= KDTree(skin.points[skin.border]).query(skin.points[rows[own]])[0] > margin * skin.size
        broken = other.rim | _cap(other, rows[1 - own][gaps[1 - own] > limit])
        return Lack(float(lost.mean()), float(np.mean(lost & broken[found[own]])))

    return [lack(0), lack(1)], limit / size


def is_partial(ours: Skin, theirs: Skin, margin: float = 0) -> bool:
    """Whether a part of either is missing or foreign, and not merely of another shape."""
    (first, second), limit = lacks(ours, theirs, margin)
    for own, other, areas in ((first, second, ours.size / theirs.size), (second, first, theirs.size / ours.size)):
        if own.past_break > max(_LEAST_BROKEN, _MOSTLY * own.share):
            return True
        if limit < _CLOSE and own.share > max(_LEAST_FOREIGN, _OUTWEIGHS * other.share / areas**2):
            return True
    return False


def stands_out(ours: Skin, theirs: Skin) -> bool:
    """Whether they lie close but for a sizeable part, which a fit of the wholes will have been dragged towards."""
    both, limit = lacks(ours, theirs)
    return limit < _CLOSE and max(both).share > _LEAST_FOREIGN


def find_partners(sides: list[tuple[Floats, Floats]], spacing: float, reach: float) -> list[Partners]:
    """For two sets of points with normals, about `spacing` apart.

    However wide the gap between two surfaces, no point is much nearer to a point's partner than it is itself. That
    fails past a rim, and on the inner face of a wall whose outer face alone was scanned.
    """
    keys = [np.hstack([points, spacing * normals]) for points, normals in sides]

    def partners(own: int) -> Indices:
        tree = KDTree(keys[1 - own], balanced_tree=False)
        found: Indices = tree.query(keys[own], eps=0.2, distance_upper_bound=reach)[1]
        return found

    found = run_together([lambda: partners(0), lambda: partners(1)])
    reached = [found[own] < len(keys[1 - own]) for own in range(2)]
    found = [np.where(reached[own], found[own], 0) for own in range(2)]
    squares = [((sides[own][0] - sides[1 - own][0][found[own]]) ** 2).sum(axis=1) for own in range(2)]
    both = []
    for own in range(2):
        excess = np.sqrt(np.maximum(squares[own] - squares[1 - own][found[own]], 0)) / spacing
        facing = np.einsum("ij,ij->i", sides[own][1], sides[1 - own][1][found[own]]) > _BACK_TO_BACK
        both.append(Partners(found[own], np.interp(excess, _FADE, [1, 0]) * facing * reached[own], sides[own][1]))
    return both


def _cap(skin: Skin, lost: Indices) -> Mask:
    """The points on the plane, if any, that holds most of those `lost`."""
    if len(lost) < 5:
        return np.zeros(len(skin.points), bool)
    normals = skin.normals[lost[:: 1 + len(lost) // 200]]
    agreeing = np.abs(normals @ skin.normals[lost].T) > _FLAT
    normal, members = normals[agreeing.sum(axis=1).argmax()], lost[agreeing[agreeing.sum(axis=1).argmax()]]
    heights = np.abs(skin.points @ normal - np.median(skin.points[members] @ normal)) if len(members) else np.inf
    # The walls just under a cap are as good as the cap.
    on_plane: Mask = np.broadcast_to(heights < skin.spacing, len(skin.points))
    return on_plane & bool(on_plane[members].sum() > _MOSTLY * len(lost))
