"""The grid's three primitives in numba. A grid is (groups, x, y, z, 4), with z a multiple of 4."""

from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from homolog.engine.compiled import bare_kernel, inlined, kernel, run_in_ranges
from homolog.engine.kernels.jets import GROUP
from homolog.engine.lanes import any_lane, fold, lane, load, outer, store, with_lane, zeros

Array: TypeAlias = NDArray[Any]
_POINT_GRAIN = 40_000
_VALUE_GRAIN = 1_500_000
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_SPLINES = np.array([np.linalg.matrix_power(np.diag([1, 2, 3], 1), order) @ _CUBIC for order in range(3)])
"""[derivative, power of t, node]: the weights of the four nodes around a point that is t past the second."""


def spread(grid: Tensor, corner: tuple[float, ...], spacing: float, points: Tensor, jets: Tensor) -> None:
    """Add jets to the grid. Points whose stencil leaves the grid add nothing."""
    nodes = grid.numpy()
    _spread(nodes, _frame(corner, spacing, nodes.dtype), points.numpy(), jets.numpy())


def gather(grid: Tensor, corner: tuple[float, ...], spacing: float, points: Tensor, jets: Tensor) -> None:
    """Add the grid's spline and its derivatives to `jets`, for the points whose stencil is on the grid."""
    nodes = grid.numpy()
    work = partial(_gather, nodes, _frame(corner, spacing, nodes.dtype), points.numpy(), jets.numpy())
    run_in_ranges(work, points.shape[1], _POINT_GRAIN)


def blur(grid: Tensor, taps: Tensor) -> Tensor:
    """Convolve with a symmetric filter along each axis. The input is used up."""
    _, x, y, z, _ = grid.shape
    flat, row = grid.numpy().reshape(-1), z * GROUP
    for rows, between, along in ((y, 1, True), (x, y, False)):
        work = partial(_blur, flat, taps.numpy(), row, rows, between, along)
        run_in_ranges(work, len(flat) // (rows * row), 1 + _VALUE_GRAIN // (rows * row))
    return grid


@lru_cache(maxsize=64)
def _frame(corner: tuple[float, ...], spacing: float, dtype: np.dtype[Any]) -> Array:
    """The spline's 48 coefficients in the points' units, then the grid's corner and its cells for each unit."""
    splines = _SPLINES / np.array([1, spacing, spacing**2])[:, None, None]
    return np.array([*splines.flat, *corner, 1 / spacing], dtype)


@inlined
def _locate(grid: Array, frame: Array, points: Array, i: int) -> tuple[int, Any, Any, Any]:
    """The flat index of a point's first node, or -1 off the grid; and how far it is past the second on each axis."""
    x, y, z = (
        (points[0, i] - frame[48]) * frame[51],
        (points[1, i] - frame[49]) * frame[51],
        (points[2, i] - frame[50]) * frame[51],
    )
    _, nx, ny, nz, _ = grid.shape
    on = (x >= 1) & (x < nx - 2) & (y >= 1) & (y < ny - 2) & (z >= 1) & (z < nz - 2)
    start = (((int(x) - 1) * ny + int(y) - 1) * nz + int(z) - 1) * GROUP if on else -1
    return start, x - np.floor(x), y - np.floor(y), z - np.floor(z)


@inlined
def _spline(frame: Array, t: Any, derivative: int) -> Any:
    at = 16 * derivative
    return ((load(frame, at + 12, 4) * t + load(frame, at + 8, 4)) * t + load(frame, at + 4, 4)) * t + load(
        frame, at, 4
    )


@inlined
def _mix(weights: Any, rows: tuple[Any, Any, Any, Any]) -> Any:
    return (
        rows[0] * lane(weights, 0)
        + rows[1] * lane(weights, 1)
        + rows[2] * lane(weights, 2)
        + rows[3] * lane(weights, 3)
    )


@inlined
def _rows(grid: Array, at: int, stride: int) -> tuple[Any, Any, Any, Any]:
    return (
        load(grid, at, 16),
        load(grid, at + stride, 16),
        load(grid, at + 2 * stride, 16),
        load(grid, at + 3 * stride, 16),
    )


@inlined
def _read(jets: Array, term: int, group: int, i: int) -> Any:
    values = zeros(jets, 4)
    for k in range(GROUP):
        if GROUP * group + k < jets.shape[1]:
            values = with_lane(values, k, jets[term, GROUP * group + k, i])
    return values


@inlined
def _add(jets: Array, term: int, group: int, i: int, values: Any) -> None:
    for k in range(GROUP):
        if GROUP * group + k < jets.shape[1]:
            jets[term, GROUP * group + k, i] += lane(values, k)


@bare_kernel
def _spread(grid: Array, frame: Array, points: Array, jets: Array) -> None:
    row = grid.shape[3] * GROUP
    slab = grid.shape[2] * row
    for group in range(len(grid)):
        for i in range(points.shape[1]):
            start, x, y, z = _locate(grid, frame, points, i)
            if start < 0:
                continue
            start += group * grid.shape[1] * slab
            wx, wy, wz = _spline(frame, x, 0), _spline(frame, y, 0), _spline(frame, z, 0)
            plain = outer(wz, _read(jets, 0, group, i))
            if len(jets) == 1:
                for a in range(4):
                    for b in range(4):
                        node = start + a * slab + b * row
                        store(grid, node, load(grid, node, 16) + plain * lane(wx, a) * lane(wy, b))
                continue
            dx, dy, dz = _spline(frame, x, 1), _spline(frame, y, 1), _spline(frame, z, 1)
            plain = plain + outer(dz, _read(jets, 3, group, i))
            along_x, along_y = outer(wz, _read(jets, 1, group, i)), outer(wz, _read(jets, 2, group, i))
            for a in range(4):
                column, slope = plain * lane(wx, a) + along_x * lane(dx, a), along_y * lane(wx, a)
                for b in range(4):
                    node = start + a * slab + b * row
                    store(grid, node, load(grid, node, 16) + column * lane(wy, b) + slope * lane(dy, b))


@bare_kernel
def _gather(grid: Array, frame: Array, points: Array, jets: Array, first: int, last: int) -> None:
    row = grid.shape[3] * GROUP
    slab = grid.shape[2] * row
    for group in range(len(grid)):
        for i in range(max(first, 0), last):
            start, x, y, z = _locate(grid, frame, points, i)
            if start < 0:
                continue
            start += group * grid.shape[1] * slab
            a, b = _rows(grid, start, row), _rows(grid, start + slab, row)
            c, d = _rows(grid, start + 2 * slab, row), _rows(grid, start + 3 * slab, row)
            wx, wy, wz = _spline(frame, x, 0), _spline(frame, y, 0), _spline(frame, z, 0)
            level = _mix(wy, a), _mix(wy, b), _mix(wy, c), _mix(wy, d)
            column = _mix(wx, level)
            _add(jets, 0, group, i, fold(wz, column))
            if len(jets) == 1:
                continue
            dx, dy, dz = _spline(frame, x, 1), _spline(frame, y, 1), _spline(frame, z, 1)
            sloped = _mix(dy, a), _mix(dy, b), _mix(dy, c), _mix(dy, d)
            along_x, along_y = _mix(dx, level), _mix(wx, sloped)
            _add(jets, 1, group, i, fold(wz, along_x))
            _add(jets, 2, group, i, fold(wz, along_y))
            _add(jets, 3, group, i, fold(dz, column))
            if len(jets) == 4:
                continue
            ddx, ddy, ddz = _spline(frame, x, 2), _spline(frame, y, 2), _spline(frame, z, 2)
            _add(jets, 4, group, i, fold(wz, _mix(ddx, level)))
            _add(jets, 5, group, i, fold(wz, _mix(dx, sloped)))
            _add(jets, 6, group, i, fold(dz, along_x))
            _add(jets, 7, group, i, fold(wz, _mix(wx, (_mix(ddy, a), _mix(ddy, b), _mix(ddy, c), _mix(ddy, d)))))
            _add(jets, 8, group, i, fold(dz, along_y))
            _add(jets, 9, group, i, fold(ddz, column))


@inlined
def _filter(result: Array, start: int, values: Array, first: int, step: int, taps: Array, count: int) -> None:
    """`count` results, a multiple of 16, each from values that lie `step` apart."""
    for k in range(0, count, 64):
        # Four sums at once hide the latency of each.
        a = b = c = d = zeros(values, 16)
        for tap in range(len(taps)):
            at = first + k + tap * step
            a, b = a + load(values, at, 16) * taps[tap], b + load(values, at + 16, 16) * taps[tap]
            c, d = c + load(values, at + 32, 16) * taps[tap], d + load(values, at + 48, 16) * taps[tap]
        store(result, start + k, a)
        if k + 16 < count:
            store(result, start + k + 16, b)
        if k + 32 < count:
            store(result, start + k + 32, c)
        if k + 48 < count:
            store(result, start + k + 48, d)


@inlined
def _copy(result: Array, start: int, values: Array, first: int, count: int) -> None:
    for k in range(0, count, 16):
        store(result, start + k, load(values, first + k, 16))


@kernel
def _blur(flat: Array, taps: Array, row: int, rows: int, between: int, along: bool, first: int, last: int) -> None:
    """Filter planes in place across their rows, and perhaps `along` them. `flat` is (any, rows, between, row)."""
    half = len(taps) // 2
    margin = (half * GROUP + 15) // 16 * 16
    # A copy of the plane with empty rows around it, then of one row with margins; both begin a cache line.
    spare = np.zeros((rows + 2 * half + 1) * row + 2 * margin + 96, flat.dtype)
    plane = int(-np.int64(spare.ctypes.data) // spare.itemsize % 16)
    line = plane + (rows + 2 * half) * row + margin
    lows, highs = np.full(rows + 2 * half, row), np.zeros(rows + 2 * half, np.int64)
    for index in range(first, last):
        start = (index // between * rows * between + index % between) * row
        for r in range(rows + half):
            if r < rows:
                at, copy = start + r * between * row, plane + (r + half) * row
                # A surface leaves the ends of most rows empty.
                low, high = 0, row
                while low < row and not any_lane(load(flat, at + low, 16)):
                    low += 16
                while high > low and not any_lane(load(flat, at + high - 16, 16)):
                    high -= 16
                if low < high and along:
                    low, high = max(low - margin, 0), min(high + margin, row)
                    _copy(spare, line, flat, at, row)
                for k in range(lows[r + half], highs[r + half], 16):
                    store(spare, copy + k, zeros(flat, 16))
                if along:
                    _filter(spare, copy + low, spare, line + low - half * GROUP, GROUP, taps, high - low)
                else:
                    _copy(spare, copy + low, flat, at + low, high - low)
                lows[r + half], highs[r + half] = low, high if low < high else 0
            if r >= half:
                low, high = row, 0
                for near in range(r - half, r + half + 1):
                    low, high = min(low, lows[near]), max(high, highs[near])
                at = start + (r - half) * between * row
                _filter(flat, at + low, spare, plane + (r - half) * row + low, row, taps, high - low)
