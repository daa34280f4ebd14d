"""A Gaussian sum in time linear in the points: spread with B-splines, blur, gather."""

import math
from collections.abc import Sequence
from functools import cache, partial, reduce

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.compiled import run_together
from homolog.engine.kernels.back_ends import grid_back_end
from homolog.engine.kernels.jets import GROUP, Compared, Comparison, Field, Source, evaluate, pull_back
from homolog.engine.progress import Progress

_CACHE_LINE = 64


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
        self._reused: Tensor | None = None

    @property
    def nodes(self) -> int:
        return math.prod(self.shape)

    def field(self, sources: Sequence[Source]) -> Field:
        return self._gatherer(self._blur(self._spread(sources)))

    def passing_field(self, sources: Sequence[Source], weight: float) -> Field:
        """The field times `weight`, valid until the next call. Fresh memory for a large grid would cost more."""
        self._reused = self._spread(sources, None if self._reused is None else self._reused.zero_())
        return self._gatherer(self._blur(self._reused, weight))

    def distance_to(self, centres: Tensor, weights: Tensor) -> Comparison:
        # On a CPU, a group at a time stays in the cache and gives each core its own work.
        size = len(weights) if weights.is_cuda else GROUP
        grids = [self._spread([(centres, -group[None])]) for group in weights.split(size)]
        # A surface touches few nodes, and only the runs that hold them are kept.
        touched = [_runs(grid).any(1).nonzero()[:, 0] for grid in grids]
        fixed = [(grid, rows, _runs(grid).index_select(0, rows)) for grid, rows in zip(grids, touched, strict=True)]

        def compare_group(points: Tensor, group: Tensor, grid: Tensor, rows: Tensor, negated: Tensor) -> Compared:
            # The difference is taken on the grid, before any product, so that nothing cancels in float32.
            _runs(grid.zero_()).index_copy_(0, rows, negated)
            blurred = self._blur(self._spread([(points, group[None])], grid))
            for_points, values = pull_back(self._gatherer(blurred), points, group)
            paired = (values * group).sum() + _runs(blurred).index_select(0, rows).mul_(negated).sum()
            return paired, for_points, values

        def compare(points: Tensor, moving: Tensor) -> Compared:
            groups = zip(moving.split(size), fixed, strict=True)
            tasks = [partial(compare_group, points, group, *own) for group, own in groups]
            squares, for_points, values = zip(*run_together(tasks), strict=True)
            return reduce(torch.add, squares), reduce(torch.add, for_points), torch.cat(values)

        return compare

    def squared_norm(self, points: Tensor, weights: Tensor, progress: Progress) -> float:
        total, grid = 0.0, None
        for number, group in enumerate(
            weights.split(GROUP) if len(weights) else ()
        ):  # A group at a time, on one grid, bounds the memory.
            progress(number * GROUP / len(weights), "Summing")
            grid = self._blur(self._spread([(points, group[None])], None if grid is None else grid.zero_()))
            total += float((evaluate(self._gatherer(grid), points, len(group))[0] * group).sum())
        return total

    def _spread(self, sources: Sequence[Source], grid: Tensor | None = None) -> Tensor:
        for points, jets in sources:
            if grid is None:
                grid = _empty_grid(jets, math.ceil(jets.shape[1] / GROUP), *self.shape, GROUP)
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


def _empty_grid(like: Tensor, *shape: int) -> Tensor:
    if like.is_cuda:
        return like.new_zeros(shape)
    # Unlike torch, numpy asks the system for large pages, on which a grid is a fifth faster.
    size = math.prod(shape) * like.element_size()
    memory = torch.from_numpy(np.empty(size + _CACHE_LINE, np.uint8))
    return memory[-memory.data_ptr() % _CACHE_LINE :][:size].view(like.dtype).view(shape).zero_()


def _runs(grid: Tensor) -> Tensor:
    """A view with four neighbouring nodes in each row."""
    return grid.view(-1, 4 * GROUP)


@cache
def _taps(cells_per_sigma: float, weight: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    """The Gaussian with the blur of spreading and of gathering divided out, cut well below the grid's own error."""
    cycles = np.fft.rfftfreq(256)
    gaussian = cells_per_sigma * math.sqrt(2 * math.pi) * np.exp(-2 * (math.pi * cells_per_sigma * cycles) ** 2)
    taps = np.fft.irfft(gaussian / np.sinc(cycles) ** 8)[:128]
    # Float64 grids measure small differences, whose squares need a far lower cut.
    cut = max(2e-3 / cells_per_sigma**10, 1e-13) if dtype == torch.float64 else 5e-3 / cells_per_sigma**6
    half = taps[: np.flatnonzero(np.abs(taps) > cut * taps[0])[-1] + 1]
    return torch.tensor(np.concatenate([half[:0:-1], half]) * weight ** (1 / 3), dtype=dtype, device=device)
