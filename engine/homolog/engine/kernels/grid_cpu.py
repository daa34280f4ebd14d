"""The grid's three primitives in numba. A grid is (groups, x, y, z, 4), with z a multiple of 4."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from homolog.engine.compiled import inlined, kernel, run_in_ranges, run_together
from homolog.engine.kernels.jets import DERIVATIVES, GROUP, SPLINES
from homolog.engine.kernels.lanes import fold, lane, load, outer, store, with_lane, zeros

Array: TypeAlias = NDArray[Any]
_POINT_GRAIN = 40_000
_LINE_GRAIN = 300_000


def spread(grid: Tensor, corner: tuple[float, ...], spacing: float, points: Tensor, jets: Tensor) -> None:
    """Add jets to the grid. Points whose stencil leaves the grid add nothing."""
    arguments = grid.numpy(), _frame(corner, spacing, grid), _splines(spacing, grid), points.numpy(), jets.numpy()
    if points.shape[1] > _POINT_GRAIN:
        run_together([lambda group=group: _spread(*arguments, group, group + 1) for group in range(len(grid))])  # type: ignore[misc]
    else:
        _spread(*arguments, 0, len(grid))


def gather(grid: Tensor, corner: tuple[float, ...], spacing: float, points: Tensor, jets: Tensor) -> None:
    """Add the grid's spline and its derivatives to `jets`, for the points whose stencil is on the grid."""
    arguments = grid.numpy(), _frame(corner, spacing, grid), _splines(spacing, grid), points.numpy(), jets.numpy()
    run_in_ranges(lambda start, stop: _gather(*arguments, start, stop), points.shape[1], _POINT_GRAIN // len(grid))


def blur(grid: Tensor, taps: Tensor) -> Tensor:
    """Convolve with a symmetric filter along each axis. The input is used up."""
    _, x, y, z, _ = grid.shape
    flat, weights = grid.numpy().reshape(-1), taps.numpy()
    for length, inner in ((z, GROUP), (y, z * GROUP), (x, y * z * GROUP)):
        width = min(inner, 16)
        lines = len(flat) // (length * width)
        run_in_ranges(
            lambda start, stop, length=length, inner=inner: _blur(flat, weights, length, inner, start, stop),  # type: ignore[misc]
            lines,
            _LINE_GRAIN // (length * width),
        )
    return grid


def _frame(corner: tuple[float, ...], spacing: float, like: Tensor) -> Array:
    return np.array([*corner, 1 / spacing], like.numpy().dtype)


def _splines(spacing: float, like: Tensor) -> Array:
    splines: Array = (SPLINES / np.array([1, spacing, spacing**2])[:, None, None]).astype(like.numpy().dtype)
    return splines


@inlined
def _stencil(grid: Array, frame: Array, splines: Array, points: Array, i: int, orders: int, basis: Array) -> int:
    """Fill `basis[axis, derivative, node]`, and give the flat index of the first node, or -1 off the grid."""
    start = 0
    for axis in range(3):
        place = (points[axis, i] - frame[axis]) * frame[3]
        if not 1 <= place < grid.shape[1 + axis] - 2:
            return -1
        cell = np.floor(place)
        start, t = start * grid.shape[1 + axis] + int(cell) - 1, place - cell
        for order in range(orders):
            weights = load(splines, 16 * order + 12, 4) * t + load(splines, 16 * order + 8, 4)
            weights = (weights * t + load(splines, 16 * order + 4, 4)) * t + load(splines, 16 * order, 4)
            store(basis, 12 * axis + 4 * order, weights)
    return start * GROUP


@kernel
def _spread(grid: Array, frame: Array, splines: Array, points: Array, jets: Array, first: int, last: int) -> None:
    row = grid.shape[3] * GROUP
    slab = grid.shape[2] * row
    basis = np.empty((3, 3, 4), grid.dtype)
    dipoles = jets.shape[0] > 1
    for i in range(points.shape[1]):
        start = _stencil(grid, frame, splines, points, i, 1 + dipoles, basis)
        for group in range(first, last if start >= 0 else 0):
            at = start + group * grid.shape[1] * slab
            plain = outer(load(basis, 24, 4), _channels(jets, i, 0, group))
            if not dipoles:
                for a in range(4):
                    column = plain * basis[0, 0, a]
                    for b in range(4):
                        node = at + a * slab + b * row
                        store(grid, node, load(grid, node, 16) + column * basis[1, 0, b])
                continue
            plain = plain + outer(load(basis, 28, 4), _channels(jets, i, 3, group))
            along_x = outer(load(basis, 24, 4), _channels(jets, i, 1, group))
            along_y = outer(load(basis, 24, 4), _channels(jets, i, 2, group))
            for a in range(4):
                column, slope = plain * basis[0, 0, a] + along_x * basis[0, 1, a], along_y * basis[0, 0, a]
                for b in range(4):
                    node = at + a * slab + b * row
                    store(grid, node, load(grid, node, 16) + column * basis[1, 0, b] + slope * basis[1, 1, b])


@inlined
def _channels(jets: Array, i: int, term: int, group: int) -> Any:
    values = zeros(jets, 4)
    for k in range(GROUP):
        if GROUP * group + k < jets.shape[1]:
            values = with_lane(values, k, jets[term, GROUP * group + k, i])
    return values


@kernel
def _gather(grid: Array, frame: Array, splines: Array, points: Array, jets: Array, first: int, last: int) -> None:
    row = grid.shape[3] * GROUP
    slab = grid.shape[2] * row
    basis = np.empty((3, 3, 4), grid.dtype)
    terms, channels = jets.shape[0], jets.shape[1]
    orders = 1 + (terms > 1) + (terms > 4)
    sheets = np.empty((3, 4, 16), grid.dtype)  # The stencil summed over x, for each derivative in x.
    for i in range(first, last):
        start = _stencil(grid, frame, splines, points, i, orders, basis)
        for group in range(len(grid) if start >= 0 else 0):
            at = start + group * grid.shape[1] * slab
            for order in range(orders):
                for b in range(4):
                    total = zeros(grid, 16)
                    for a in range(4):
                        total = total + load(grid, at + a * slab + b * row, 16) * basis[0, order, a]
                    store(sheets, 64 * order + 16 * b, total)
            for term in range(terms):
                total = zeros(grid, 16)
                for b in range(4):
                    total = (
                        total + load(sheets, 64 * DERIVATIVES[term, 0] + 16 * b, 16) * basis[1, DERIVATIVES[term, 1], b]
                    )
                values = fold(load(basis, 24 + 4 * DERIVATIVES[term, 2], 4), total)
                for k in range(GROUP):
                    if GROUP * group + k < channels:
                        jets[term, GROUP * group + k, i] += lane(values, k)


@kernel
def _blur(flat: Array, taps: Array, length: int, inner: int, first: int, last: int) -> None:
    """Filter lines in place along the middle axis of (outer, length, inner), through a zero-padded copy of each."""
    width = min(inner, 16)
    across, vectors = inner // width, length * width // 16
    stride, margin = max(inner, 16), len(taps) // 2 * width
    line = np.zeros(16 * vectors + 2 * margin + 64, flat.dtype)
    for index in range(first, last):
        start = index // across * length * inner + index % across * width
        for k in range(vectors):
            store(line, margin + 16 * k, load(flat, start + k * stride, 16))
        for k in range(0, vectors, 4):
            # Four sums at once hide the latency of each.
            a = b = c = d = zeros(flat, 16)
            for tap in range(len(taps)):
                at = 16 * k + tap * width
                a, b = a + load(line, at, 16) * taps[tap], b + load(line, at + 16, 16) * taps[tap]
                c, d = c + load(line, at + 32, 16) * taps[tap], d + load(line, at + 48, 16) * taps[tap]
            store(flat, start + k * stride, a)
            if k + 1 < vectors:
                store(flat, start + (k + 1) * stride, b)
            if k + 2 < vectors:
                store(flat, start + (k + 2) * stride, c)
            if k + 3 < vectors:
                store(flat, start + (k + 3) * stride, d)
