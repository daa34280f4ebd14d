"""The grid's three primitives in numba. A grid is (groups, x, y, z, 4), with z a multiple of 4."""

from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from homolog.engine.compiled import bare_kernel, inlined, kernel, run_in_ranges
from homolog.engine.kernels.jets import GROUP
from homolog.engine.kernels.lanes import fold, lane, load, outer, store, with_lane, zeros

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
    flat = grid.numpy().reshape(-1)
    for length, inner in ((z, GROUP), (y, z * GROUP), (x, y * z * GROUP)):
        line = length * min(inner, 16)
        run_in_ranges(partial(_blur, flat, taps.numpy(), length, inner), len(flat) // line, _VALUE_GRAIN // line)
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
