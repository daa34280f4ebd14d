"""Whether a shape has anything that could swing."""

from typing import NamedTuple

import numpy as np

from homolog.engine.alignment.pose.net import Net
from homolog.engine.shapes.shape import Shape

_NODES, _TIPS = 300, 8
_RADII = 0.25, 0.4
"""In sizes."""
_BRANCH, _STOUTEST_BRANCH = 0.2, 0.55
"""In sizes, how far a third limb leads off the way between the first two; and how stout it may be."""


class Limbs(NamedTuple):
    stoutness: float
    """The least area about an extremity, as a share of a flat disc's: 0.15 at a hand, and 0.45 at a femur's head."""
    branched: bool
    """Whether there are more than a rod's two."""

    @classmethod
    def of(cls, shape: Shape) -> "Limbs":
        net = Net.over(shape, _NODES)
        paths = net.paths_from(min(_TIPS, len(net.points)))
        stoutness = np.min([(paths < radius) @ net.areas / (np.pi * radius**2) for radius in _RADII], axis=0)
        detours = (paths[:, 0] + paths[:, 1] - paths[0, 1]) / 2
        return cls(float(stoutness.min()), bool(((detours > _BRANCH) & (stoutness < _STOUTEST_BRANCH)).any()))
