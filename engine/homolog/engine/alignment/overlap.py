"""Whether one of two shapes that lie on each other is broken, or carries something foreign."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.alignment.skin import Skin
from homolog.engine.arrays import Indices, Mask

_POINTS = 2_500
_FAR, _LEAST_FAR = 5.0, 0.015
"""In median gaps, and in sizes: a point beyond both has no counterpart."""
_LEAST_BROKEN, _LEAST_FOREIGN = 0.02, 0.04
"""The share of a shape that must lie past a break, or else simply lack a counterpart, for the overlap to be partial."""
_CLOSE = 0.035
"""In sizes. Shapes whose limit is wider are too unlike for anything to stand out as foreign."""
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


class Overlap:
    """Of two skins in one frame. Within a `margin` of its own border a skin is let off, as no two crops are alike."""

    def __init__(self, ours: Skin, theirs: Skin) -> None:
        self._sides, size = (ours, theirs), min(ours.size, theirs.size)
        self._rows = [side.few(_POINTS) for side in self._sides]
        ways = [*zip(self._sides, self._sides[::-1], self._rows, strict=True)]
        self._found = [b.nearest(a.points[i], a.parts[i]) for a, b, i in ways]
        gaps = [b.gaps(a.points[i], j) for (a, b, i), j in zip(ways, self._found, strict=True)]
        limit = max(_FAR * min(float(np.median(each)) for each in gaps), _LEAST_FAR * size)
        self._lost, self._close = [each > limit for each in gaps], limit < _CLOSE * size

    def lacks(self, margin: float = 0) -> list[Lack]:
        return [self._lack(own, margin) for own in range(2)]

    def is_partial(self, margin: float = 0) -> bool:
        """Whether a part of either is missing or foreign, and not merely of another shape."""
        (first, second), ratio = self.lacks(margin), self._sides[0].size / self._sides[1].size
        for own, other, areas in ((first, second, ratio**2), (second, first, ratio**-2)):
            if own.past_break > max(_LEAST_BROKEN, _MOSTLY * own.share):
                return True
            if self._close and own.share > max(_LEAST_FOREIGN, _OUTWEIGHS * other.share / areas):
                return True
        return False

    @property
    def stands_out(self) -> bool:
        """Whether they lie close but for a sizeable part, towards which a fit of the wholes will have been dragged."""
        return self._close and max(float(lost.mean()) for lost in self._lost) > _LEAST_FOREIGN

    def _lack(self, own: int, margin: float) -> Lack:
        lost, skin, other = self._lost[own], self._sides[own], self._sides[1 - own]
        if margin and skin.border.any():
            lost = lost & (KDTree(skin.points[skin.border]).query(skin.points[self._rows[own]])[0] > margin * skin.size)
        broken = other.rim | _cap(other, self._rows[1 - own][self._lost[1 - own]])
        return Lack(float(lost.mean()), float(np.mean(lost & broken[self._found[own]])))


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
