"""The one form that every representation takes, and its norm."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from homolog.engine.errors import InputError
from homolog.engine.kernels.direct import DirectSum
from homolog.engine.kernels.jets import GROUP
from homolog.engine.kernels.sums import box_around, choose_summation
from homolog.engine.progress import Progress, silent
from homolog.engine.settings import Length, resolve_length

_SIGMA_RANGE = (1e-5, 100)
_MOST_CELLS = 12.0
_ALIASING = 0.25
"""A grid's relative noise, times the fourth power of its cells for each sigma."""
RESOLUTION = 1e-5
"""The smallest difference, relative to its sides, that the sums resolve."""


class Measure(NamedTuple):
    centres: Tensor
    """(3, n)."""
    weights: Tensor
    """(channels, n)."""

    @property
    def n(self) -> int:
        return self.centres.shape[1]

    def minus(self, other: "Measure") -> "Measure":
        return Measure(torch.cat([self.centres, other.centres], 1), torch.cat([self.weights, -other.weights], 1))


def join(parts: Sequence[Measure]) -> Measure:
    """One measure from orthogonal parts, each in channels of its own."""
    return Measure(torch.cat([part.centres for part in parts], 1), torch.block_diag(*(part.weights for part in parts)))


def resolve_sigma(sigma: Length, size: float) -> float:
    """Sigma in file units. Far outside the shape's own scale, rounding would swamp the sums."""
    if not size > 0:
        raise InputError("a single point has no shape to measure")
    value = resolve_length(sigma, size)
    low, high = (bound * size for bound in _SIGMA_RANGE)
    if not low <= value <= high:
        side = "small" if value < low else "large"
        raise InputError(f"sigma {value:g} is far too {side} for a shape {size:g} long: use {low:.3g} to {high:.3g}")
    return value


def squared_norm(
    measure: Measure, sigma: float, *, tolerance: float, scale: float = 0.0, progress: Progress = silent
) -> float:
    """The squared norm of a float64 measure, by the cheapest sum that gets the norm to within `tolerance` of itself.

    For a difference, `scale` is the squared norm of its sides: a grid's aliasing adds a share of that, so the
    smaller the difference turns out, the finer the grid must be.
    """
    box, weights = box_around(measure.centres), measure.weights[measure.weights.any(1)]
    # A wide sigma sees only what is left after the weights nearly cancel, and its grid can afford to be finer.
    cells = np.clip(30 * sigma / max(np.ptp(box, axis=0).max(), sigma), max(2, 0.6 * tolerance**-0.25), _MOST_CELLS)
    while True:
        # Two float64 copies of one group take the memory of four groups.
        summation = choose_summation(
            sigma, box, 4 * measure.n**2, channels=4 * GROUP, device=weights.device, cells=cells
        )
        squared = max(summation.squared_norm(measure.centres, weights, progress), 0.0)
        if isinstance(summation, DirectSum) or cells >= _MOST_CELLS or not scale:
            return squared
        needed = _cells_for(squared / scale, tolerance)
        if cells >= needed:
            return squared
        # What was found may be partly noise, or nothing else.
        surely_enough = 1.02 * _cells_for(squared / scale - (_ALIASING / cells**4) ** 2, tolerance)
        cells = min(surely_enough, 1.5 * needed, _MOST_CELLS)


def _cells_for(share: float, tolerance: float) -> float:
    return float((_ALIASING**2 / (2 * tolerance * max(share, RESOLUTION**2))) ** (1 / 8))
