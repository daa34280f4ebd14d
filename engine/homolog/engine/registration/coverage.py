"""Which part of a source has a counterpart in its target."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.arrays import Floats, Mask

SEEN = "seen"
"""The vertex array of a result that is 1 where there was a counterpart, and 0 where the surface is inferred."""
_DEEP = 0.007
"""Of the source's diagonal: how far into what is lost a point must lie to be surely gone."""


@dataclass(frozen=True, eq=False, repr=False)
class Coverage:
    points: Floats
    """All over the source, in its own frame."""
    shared: Mask

    def seen(self, points: Floats) -> Mask:
        seen: Mask = self.shared[self._all.query(_finite(points))[1]]
        return seen

    def gone(self, points: Floats) -> Mask:
        """Stricter than not being `seen`, which a point at the very edge of a break may be by chance."""
        to_all = self._all.query(_finite(points))[0]
        to_shared = KDTree(self.points[self.shared], balanced_tree=False).query(_finite(points))[0]
        diagonal = 12**0.5 * self.points.var(axis=0).sum() ** 0.5
        gone: Mask = to_shared > to_all + _DEEP * diagonal
        return gone

    def to_arrays(self) -> dict[str, Any]:
        return {"points": self.points, "shared": self.shared}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Coverage":
        points, shared = np.asarray(arrays["points"], np.float64), np.asarray(arrays["shared"], bool)
        if points.shape != (*shared.shape, 3) or not (points.size and np.isfinite(points).all()):
            raise ValueError("its arrays do not say what was seen")
        return cls(points, shared)

    @cached_property
    def _all(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False)


def _finite(points: Floats) -> Floats:
    return np.nan_to_num(points).clip(-1e30, 1e30)
