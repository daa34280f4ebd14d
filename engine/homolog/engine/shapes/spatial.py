"""Ordering and thinning points by where they lie."""

import numpy as np

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import kernel

_BITS = 20


def spatial_order(points: Floats) -> Indices:
    """Indices along a Morton curve, so that any run of them is compact in space."""
    return np.argsort(_morton_codes(np.ascontiguousarray(points, np.float64)))


def thin(points: Floats, spacing: float) -> Indices:
    """Indices of points about `spacing` apart: in each cube of that side, the one nearest its middle."""
    scaled = (points - points.min(axis=0)) / spacing
    cubes = np.minimum(scaled, 2**_BITS - 1).astype(np.int64)
    offsets = scaled - cubes - 0.5
    central_first = np.argsort(np.einsum("ij,ij->i", offsets, offsets))
    keys = cubes[:, 0] << 2 * _BITS | cubes[:, 1] << _BITS | cubes[:, 2]
    return central_first[np.unique(keys[central_first], return_index=True)[1]]


def thin_to(points: Floats, most: int, spacing: float) -> Indices:
    """As `thin`, with the spacing widened until at most `most` points are left."""
    while len(kept := thin(points, spacing)) > most:
        spacing *= 1.02 * (len(kept) / most) ** 0.5
    return kept


@kernel
def _morton_codes(points: Floats) -> Indices:
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for i in range(len(points)):
        for axis in range(3):
            low[axis], high[axis] = min(low[axis], points[i, axis]), max(high[axis], points[i, axis])
    scale = (2**_BITS - 1) / max(high[0] - low[0], high[1] - low[1], high[2] - low[2], 1e-300)
    codes = np.zeros(len(points), np.int64)
    for i in range(len(points)):
        for axis in range(3):
            bits = int((points[i, axis] - low[axis]) * scale)
            bits = (bits | bits << 32) & 0x1F00000000FFFF
            bits = (bits | bits << 16) & 0x1F0000FF0000FF
            bits = (bits | bits << 8) & 0x100F00F00F00F00F
            bits = (bits | bits << 4) & 0x10C30C30C30C30C3
            codes[i] |= ((bits | bits << 2) & 0x1249249249249249) << axis
    return codes
