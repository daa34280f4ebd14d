"""Modelling in digital clay: smooth strokes are added to a block of signed distances, or cut from it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import PchipInterpolator, make_interp_spline
from scipy.ndimage import gaussian_filter, map_coordinates

from homolog.engine.arrays import Floats
from homolog.engine.shapes.shape import Shape
from recipes.meshing import level_set

Station: TypeAlias = Sequence[float]
"""x, y, z and a radius; and then, for a flattened stroke, its radius across."""

X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
_BALLS_PER_RADIUS = 7


class Stroke(NamedTuple):
    balls: Floats
    """Stations so close together that their envelope is smooth."""
    across: Floats
    blend: float
    """The width of the fillet where it meets what was there before."""
    cuts: bool


def add(*stations: Station, blend: float, across: ArrayLike = X) -> Stroke:
    """A smooth rod through the stations, or a ball at a single one."""
    rows = np.array([[*station, station[3]][:5] for station in stations], float)
    if len(rows) > 1:
        steps = np.linalg.norm(np.diff(rows[:, :3], axis=0), axis=1)
        knots = np.append(0, np.cumsum(steps))
        radii = rows[:, 3:].min(axis=1)
        counts = np.append(0, np.cumsum(_BALLS_PER_RADIUS * steps / np.minimum(radii[1:], radii[:-1])))
        places = np.interp(np.linspace(0, counts[-1], int(counts[-1]) + 2), counts, knots)
        path = make_interp_spline(knots, rows[:, :3], bc_type="natural")(places)
        rows = np.hstack([path, PchipInterpolator(knots, rows[:, 3:])(places)])
    return Stroke(rows, np.divide(across, np.linalg.norm(across)), blend, cuts=False)


def cut(*stations: Station, blend: float, across: ArrayLike = X) -> Stroke:
    """A groove, or a pit at a single station."""
    return add(*stations, blend=blend, across=across)._replace(cuts=True)


def smooth_min(a: Any, b: Any, blend: float) -> Any:
    """The union of two solids given by their distances, with a fillet."""
    return np.minimum(a, b) - np.maximum(blend - np.abs(a - b), 0) ** 2 / (4 * blend)


def smooth_max(a: Any, b: Any, blend: float) -> Any:
    """Their intersection, with a rounded edge."""
    return -smooth_min(-a, -b, blend)


class Clay:
    """The strokes, applied in order. Of a `paired` shape only the left half, with positive x, is modelled."""

    def __init__(self, strokes: Sequence[Stroke], step: float, paired: bool = False) -> None:
        boxes = np.array([_box(stroke, stroke.blend + 4 * step) for stroke in strokes if not stroke.cuts])
        self._low, self._step, self._paired = boxes[:, 0].min(axis=0), step, paired
        if paired:
            self._low[0] = step / 2
        counts = np.ceil((boxes[:, 1].max(axis=0) - self._low) / step).astype(int)
        self._distances = np.full(counts, np.inf, np.float32)
        self._owners = np.zeros(counts, np.int16)
        # A stroke's distances are needed as far out as any later fillet looks.
        reaches = np.maximum.accumulate([stroke.blend for stroke in strokes][::-1])[::-1] + 4 * step
        self._distances[:] = 2 * reaches[0]
        for number, (stroke, reach) in enumerate(zip(strokes, reaches, strict=True)):
            self._apply(number, stroke, reach)

    def surface(self, triangles: int) -> Shape:
        distances, low = self._distances, self._low.copy()
        if self._paired:
            low[0] -= len(distances) * self._step
            distances = np.concatenate([distances[::-1], distances])
        return level_set(gaussian_filter(distances, 0.7), low, self._step, triangles)

    def owners(self, points: Floats) -> NDArray[np.int16]:
        """Which of the strokes made the surface at each point."""
        folded = np.column_stack([np.abs(points[:, 0]), points[:, 1:]]) if self._paired else points
        return map_coordinates(self._owners, ((folded - self._low) / self._step).T, order=0, mode="nearest")

    def _apply(self, number: int, stroke: Stroke, reach: float) -> None:
        first, last = np.clip((_box(stroke, reach) - self._low) // self._step, 0, self._distances.shape).astype(int)
        block = tuple(map(slice, first, last))
        before = self._distances[block]
        own = np.full(before.shape, 2 * reach, np.float32)
        balls = stroke.balls - [*(self._low + first * self._step), 0, 0]
        _stamp(own, self._step, balls, stroke.across, reach)
        if stroke.cuts:
            after = smooth_max(before, -own, stroke.blend)
        else:
            after = smooth_min(before, own, stroke.blend)
            self._owners[block][own < np.minimum(before, reach)] = number
        self._distances[block] = np.where(own < reach, after, before)


def _box(stroke: Stroke, margin: float) -> Floats:
    centres, radii = stroke.balls[:, :3], stroke.balls[:, 3:].max(axis=1, keepdims=True) + margin
    return np.array([(centres - radii).min(axis=0), (centres + radii).max(axis=0)])


@numba.njit(cache=True, fastmath=True)
def _stamp(block: NDArray[np.float32], step: float, balls: Floats, across: Floats, reach: float) -> None:
    """Lower the block to the distance from each spheroid, to first order."""
    for x, y, z, radius, width in balls:
        span = max(radius, width) + reach
        for i in range(max(0, int((x - span) / step)), min(block.shape[0], int((x + span) / step) + 1)):
            for j in range(max(0, int((y - span) / step)), min(block.shape[1], int((y + span) / step) + 1)):
                for k in range(max(0, int((z - span) / step)), min(block.shape[2], int((z + span) / step) + 1)):
                    dx, dy, dz = i * step - x, j * step - y, k * step - z
                    axial = (dx * across[0] + dy * across[1] + dz * across[2]) ** 2
                    radial = max(dx * dx + dy * dy + dz * dz - axial, 1e-12)
                    level = np.sqrt(radial / radius**2 + axial / width**2)
                    slope = np.sqrt(radial / radius**4 + axial / width**4)
                    block[i, j, k] = min(block[i, j, k], level * (level - 1) / slope)
