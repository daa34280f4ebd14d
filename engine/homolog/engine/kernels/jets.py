"""The layout in which sums take their weights and give their results.

Every tensor has its points last, as in (3, n) and (channels, n), which is what lets torch vectorise on a CPU.
A *jet* of order 0, 1 or 2 is a tensor (1, 4 or 10, channels, n): the value, then the derivatives in x, y and z,
then those in xx, xy, xz, yy, yz and zz. As weights, a jet of order 1 is a set of point sources and dipoles: spreading
it is the adjoint of gathering one.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from torch import Tensor

Source: TypeAlias = tuple[Tensor, Tensor]
"""Points (3, n), and their weights as a jet."""
Field: TypeAlias = Callable[[Tensor, Tensor], None]
"""Called with points and a contiguous jet, adds its value and derivatives there to the jet."""
Compared: TypeAlias = tuple[Tensor, Tensor, Tensor]
"""The squared distance of centres and weights from a fixed measure, and half its gradient in each."""
Comparison: TypeAlias = Callable[[Tensor, Tensor], Compared]

TERMS = (1, 4, 10)
DERIVATIVES = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [2, 0, 0], [1, 1, 0], [1, 0, 1], [0, 2, 0], [0, 1, 1], [0, 0, 2]]
)
"""For each term, how often it is differentiated along each axis."""

GROUP = 4
"""Grids hold channels in groups of four, innermost, so that a point's four nodes along z fill one vector register."""


def evaluate(field: Field, points: Tensor, channels: int, order: int = 0) -> Tensor:
    """The field's jet at the points."""
    jets = points.new_zeros(TERMS[order], channels, points.shape[1])
    field(points, jets)
    return jets


def pull_back(field: Field, points: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The gradients of sum_i weights_i . field(points_i), in the points and in the weights."""
    jets = evaluate(field, points, len(weights), 1)
    return jets[1:].mul_(weights).sum(1), jets[0]
