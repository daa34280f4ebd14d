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

TERMS = (1, 4, 10)
DERIVATIVES = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [2, 0, 0], [1, 1, 0], [1, 0, 1], [0, 2, 0], [0, 1, 1], [0, 0, 2]]
)
"""For each term, how often it is differentiated along each axis."""

_CUBIC_BSPLINE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
SPLINES = np.array([np.linalg.matrix_power(np.diag([1, 2, 3], 1), order) @ _CUBIC_BSPLINE for order in range(3)])
"""[derivative, power of t, node]: the weights of the four nodes around a point that is t past the second."""

GROUP = 4
"""Grids hold channels in groups of four, innermost, so that a point's four nodes along z fill one vector register."""
