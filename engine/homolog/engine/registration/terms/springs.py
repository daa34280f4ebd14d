"""A pull on what a kernel is too wide to see."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.shapes.proximity import Proximity
from homolog.engine.shapes.shape import Shape

_SPRINGS, _AT_ONCE = 512, 256
_GLANCE = 30
"""One point in this many is measured first, which usually shows if any is out of reach."""
_STIFFNESS = 16.0
"""In vertices: a spring pulls as hard as the misfit holds that many."""
_SLACK, _STRAY = 4.0, 8.0
"""In mean gaps."""
_REACH = 2.0
"""In sigmas. A wider gap means parts with no counterpart, to which springs would only drag the surface."""


class Springs:
    """Draws the source into the target's narrow pits and spikes, which hold too little area to move the misfit."""

    def __init__(self, device: torch.device) -> None:
        # Filled in place, since a recorded graph keeps reading the same memory.
        self._vertices = torch.zeros(_SPRINGS, dtype=torch.int64, device=device)
        self._springs = torch.zeros(5, _SPRINGS, device=device)
        self._used = 0

    def attach(self, source: Shape, moved: Floats, targets: Floats, sigma: float) -> None:
        """Tie each of the target's points that is left far behind the rest to the moved source's nearest vertex."""
        proximity = Proximity(Shape.from_clean(moved, source.triangles, source.segments))
        for step in (_GLANCE, 1):
            if (gaps := proximity.distances(targets[::step])).max() > _REACH * sigma:
                return
        strays = np.flatnonzero(gaps > _STRAY * gaps.mean())
        goals = targets[strays[np.argsort(-gaps[strays])]]
        vertices, first = np.unique(KDTree(moved, balanced_tree=False).query(goals)[1], return_index=True)
        kept = np.argsort(first)[: min(_AT_ONCE, _SPRINGS - self._used)]
        springs = np.zeros((len(kept), 5))
        springs[:, :3], springs[:, 3:] = (
            goals[first[kept]],
            (_SLACK * gaps.mean(), _STIFFNESS / len(moved)),
        )
        slots = slice(self._used, self._used + len(kept))  # Earlier springs stay, or their vertices would slip back.
        self._vertices[slots], self._springs[:, slots] = torch.from_numpy(vertices[kept]), torch.from_numpy(springs.T)
        self._used = slots.stop

    def __call__(self, vertices: Tensor) -> Tensor:
        goals, slack, weights = self._springs[:3], self._springs[3], self._springs[4]
        lengths = ((vertices.index_select(1, self._vertices) - goals).square().sum(0) + 1e-12).sqrt()
        return (weights * (lengths - slack).relu().square()).sum()
