"""Drawing each point to its nearest partner, which unlike a wide kernel is not misled by a surplus of surface."""

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.kernels.sums import as_columns
from homolog.engine.registration.sharing import Partners
from homolog.engine.registration.terms.term import Loss, Term

_SLIDING = 0.05
"""How much a gap along the surface counts beside one across it."""


class Nearest(Term):
    """The mean squared gap between the partners that each shape's vertices have found in the other."""

    def __init__(self, source: Floats, target: Floats, partners: list[Partners], weight: float) -> None:
        ours, theirs = partners
        weights = np.concatenate([ours.presence, theirs.presence])
        kept = weights > 0
        self._rows = np.concatenate([np.arange(len(source)), theirs.rows])[kept]
        ends = np.concatenate([ours.rows, np.arange(len(target))])[kept]
        self.passengers, self.goals, self._normals = source, target[ends], theirs.normals[ends]
        self._weights = weight * weights[kept] / (weights.sum() + 1e-300)

    def loss(self, box: Floats, device: torch.device) -> Loss:
        rows, goals, normals = (
            torch.tensor(self._rows, device=device),
            *(as_columns(each, device) for each in (self.goals, self._normals)),
        )
        weights = as_columns(self._weights[:, None], device)[0]
        sliding = _SLIDING if self._normals.any() else 1.0

        def loss(moved: Tensor) -> Tensor:
            gaps = moved.index_select(1, rows) - goals
            return (weights * ((gaps * normals).sum(0).square() + sliding * gaps.square().sum(0))).sum()

        return loss
