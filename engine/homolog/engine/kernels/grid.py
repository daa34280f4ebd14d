"""A Gaussian sum in time linear in the points: spread with B-splines, blur, gather."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.kernels.devices import grid_back_end
from homolog.engine.kernels.jets import GROUP, Field, Source
from homolog.engine.progress import Progress


class GridSum:
    """Sums among points inside `box`; a point outside it neither gives nor gets anything.

    The nodes lie on one lattice through the origin, so a larger box gives the same sums.
    """

    def __init__(self, sigma: float, box: Floats, cells_per_sigma: float) -> None:
        self.cells_per_sigma = cells_per_sigma
        self.spacing = sigma / cells_per_sigma
        first, last = np.floor(box[0] / self.spacing) - 2, np.floor(box[1] / self.spacing) + 3
        x, y, z = (int(count) for count in last - first + 1)
        self.corner = tuple(float(place) for place in first * self.spacing)
        self.shape = (x, y, z + -z % 4)

    @property
    def nodes(self) -> int:
        return math.prod(self.shape)

    def field(self, sources: Sequence[Source], weight: float = 1.0) -> Field:
        return self._gatherer(self._blur(self._spread(sources), weight))

    def distance_to(self, target: Source) -> Callable[[Source], tuple[Tensor, Field]]:
        # The difference is taken on the grid, before any product, so that nothing cancels in float32.
        negated = self._spread([target]).neg_()

        def compare(source: Source) -> tuple[Tensor, Field]:
            difference = self._spread([source], negated.clone())
            blurred = self._blur(difference.clone())
            return difference.mul_(blurred).sum(), self._gatherer(blurred)

        return compare

    def squared_norm(self, points: Tensor, weights: Tensor, progress: Progress) -> float:
        total = 0.0
        for first in range(0, len(weights), GROUP):  # A group at a time bounds the memory.
            progress(first / len(weights), "Summing")
            grid = self._spread([(points, weights[None, first : first + GROUP])])
            total += float(self._blur(grid.clone()).flatten() @ grid.flatten())
        return total

    def _spread(self, sources: Sequence[Source], grid: Tensor | None = None) -> Tensor:
        for points, jets in sources:
            if grid is None:
                grid = jets.new_zeros(math.ceil(jets.shape[1] / GROUP), *self.shape, GROUP)
            grid_back_end(grid.device).spread(grid, self.corner, self.spacing, points.contiguous(), jets.contiguous())
        assert grid is not None
        return grid

    def _blur(self, grid: Tensor, weight: float = 1.0) -> Tensor:
        taps = _taps(self.cells_per_sigma, weight, grid.dtype, grid.device)
        blurred: Tensor = grid_back_end(grid.device).blur(grid, taps)
        return blurred

    def _gatherer(self, grid: Tensor) -> Field:
        def add_to(points: Tensor, jets: Tensor) -> None:
            grid_back_end(grid.device).gather(grid, self.corner, self.spacing, points.contiguous(), jets)

        return add_to


@cache
def _taps(cells_per_sigma: float, weight: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    """The Gaussian with the blur of spreading and of gathering divided out, cut well below the grid's own error."""
    cycles = np.fft.rfftfreq(256)
    gaussian = cells_per_sigma * math.sqrt(2 * math.pi) * np.exp(-2 * (math.pi * cells_per_sigma * cycles) ** 2)
    taps = np.fft.irfft(gaussian / np.sinc(cycles) ** 8)[:128]
    half = taps[: np.flatnonzero(np.abs(taps) > taps[0] * max(2e-3 / cells_per_sigma**10, 1e-13))[-1] + 1]
    return torch.tensor(np.concatenate([half[:0:-1], half]) * weight ** (1 / 3), dtype=dtype, device=device)
