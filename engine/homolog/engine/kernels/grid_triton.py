"""The grid's three primitives in Triton, with the layout and the meaning of `grid_cpu`."""

from functools import cache

import torch
import triton
import triton.language as tl
from torch import Tensor

from homolog.engine.kernels.jets import GROUP

_POINTS = 16
_VALUES = 512
_SIZES = ["count", "channels", "nx", "ny", "nz"]


def spread(grid: Tensor, corner: tuple[float, ...], spacing: float, points: Tensor, jets: Tensor) -> None:
    _transfer(grid, corner, spacing, points, jets, spreading=True)


def gather(grid: Tensor, corner: tuple[float, ...], spacing: float, points: Tensor, jets: Tensor) -> None:
    _transfer(grid, corner, spacing, points, jets, spreading=False)


def blur(grid: Tensor, taps: Tensor) -> Tensor:
    _, x, y, z, _ = grid.shape
    spare = torch.empty_like(grid)
    for length, inner in ((z, GROUP), (y, z * GROUP), (x, y * z * GROUP)):
        blocks = (triton.cdiv(grid.numel(), _VALUES),)
        _blur[blocks](grid, spare, taps, len(taps), grid.numel(), length, inner, BLOCK=_VALUES)
        grid, spare = spare, grid
    return grid


def _transfer(
    grid: Tensor, corner: tuple[float, ...], spacing: float, points: Tensor, jets: Tensor, spreading: bool
) -> None:
    terms, channels, count = jets.shape
    if count:
        frame = _frame(corner, spacing, grid.dtype, grid.device)
        _stencils[triton.cdiv(count, _POINTS), len(grid)](
            grid, points, jets, frame, count, channels, *grid.shape[1:4], terms, spreading, _POINTS
        )


@cache  # A recorded graph goes on reading these few numbers, so they are never freed.
def _frame(corner: tuple[float, ...], spacing: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    """As a tensor, since Triton would round plain arguments to float32."""
    return torch.tensor([*corner, 1 / spacing], dtype=dtype, device=device)


@triton.jit  # type: ignore[untyped-decorator]
def _spline(t: tl.tensor, node: tl.tensor, scale: tl.tensor) -> tuple[tl.tensor, ...]:
    """A node's cubic B-spline weight and its two derivatives, for a point that is `t` past node 1."""
    gap = t + 1 - node
    far, near = 2 - tl.abs(gap), tl.maximum(1 - tl.abs(gap), 0)
    slope = tl.where(gap < 0, scale, -scale) * (far * far / 2 - 2 * near * near)
    return (far * far * far - 4 * near * near * near) / 6, slope, (far - 4 * near) * scale * scale


@triton.jit(do_not_specialize=_SIZES)  # type: ignore[untyped-decorator]
def _stencils(
    grid: tl.tensor,
    points: tl.tensor,
    jets: tl.tensor,
    frame: tl.tensor,
    count: int,
    channels: int,
    nx: int,
    ny: int,
    nz: int,
    TERMS: tl.constexpr,
    SPREADING: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Tiles are (points, nodes along z, channels), which is contiguous on the grid for each point."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None, None]
    node, lane = tl.arange(0, 4)[None, :, None], tl.arange(0, 4)[None, None, :]
    scale = tl.load(frame + 3)
    x = (tl.load(points + i, i < count, other=0) - tl.load(frame)) * scale
    y = (tl.load(points + count + i, i < count, other=0) - tl.load(frame + 1)) * scale
    z = (tl.load(points + 2 * count + i, i < count, other=0) - tl.load(frame + 2)) * scale
    on = (i < count) & (x >= 1) & (x < nx - 2) & (y >= 1) & (y < ny - 2) & (z >= 1) & (z < nz - 2)
    x, y, z = tl.where(on, x, 1), tl.where(on, y, 1), tl.where(on, z, 1)
    first = ((tl.program_id(1) * nx + x.to(tl.int32) - 1) * ny + y.to(tl.int32) - 1) * nz + z.to(tl.int32) - 1
    nodes = grid + (first + node) * 4 + lane
    channel = 4 * tl.program_id(1) + lane
    terms, used = jets + channel * count + i, on & (channel < channels)
    stride = channels * count
    x, y = x - tl.floor(x), y - tl.floor(y)
    wz, dz, ddz = _spline(z - tl.floor(z), node, scale)

    zero = tl.zeros((BLOCK, 4, 4), x.dtype)
    v, vx, vy, vxx, vxy, vyy = zero, zero, zero, zero, zero, zero
    if SPREADING:
        v = wz * tl.load(terms, used, other=0)
        if TERMS > 1:
            vx, vy = wz * tl.load(terms + stride, used, other=0), wz * tl.load(terms + 2 * stride, used, other=0)
            v += dz * tl.load(terms + 3 * stride, used, other=0)
    for a in tl.static_range(4):
        wx, dx, ddx = _spline(x, a, scale)
        for b in tl.static_range(4):
            wy, dy, ddy = _spline(y, b, scale)
            row = nodes + (a * ny + b) * nz * 4
            if SPREADING:
                tl.atomic_add(row, wx * wy * v + dx * wy * vx + wx * dy * vy, on, sem="relaxed")
            else:
                values = tl.load(row, on, other=0)
                v, vx, vy = v + wx * wy * values, vx + dx * wy * values, vy + wx * dy * values
                vxx, vxy, vyy = vxx + ddx * wy * values, vxy + dx * dy * values, vyy + wx * ddy * values
    if not SPREADING:
        jet = (v * wz, vx * wz, vy * wz, v * dz, vxx * wz, vxy * wz, vx * dz, vyy * wz, vy * dz, v * ddz)
        for term in tl.static_range(TERMS):
            place = terms + term * stride
            tl.store(place, tl.load(place, used) + tl.sum(jet[term], 1, keep_dims=True), used)


@triton.jit(do_not_specialize=["tap_count", "size", "length", "inner"])  # type: ignore[untyped-decorator]
def _blur(
    source: tl.tensor,
    result: tl.tensor,
    taps: tl.tensor,
    tap_count: int,
    size: int,
    length: int,
    inner: int,
    BLOCK: tl.constexpr,
) -> None:
    cell = tl.program_id(0) * (BLOCK // 4) + tl.arange(0, BLOCK // 4)[:, None]
    lane, step = tl.arange(0, 4)[None, :], inner // 4
    inside, place = cell < size // 4, cell // step % length
    total = tl.zeros((BLOCK // 4, 4), source.dtype.element_ty)
    tap = 0
    while tap < tap_count:
        shift = tap - tap_count // 2
        there = inside & (place + shift >= 0) & (place + shift < length)
        total += tl.load(taps + tap) * tl.load(source + (cell + shift * step) * 4 + lane, there, other=0)
        tap += 1
    tl.store(result + cell * 4 + lane, total, inside)
