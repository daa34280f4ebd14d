"""Small shaded pictures of shapes, drawn with no display and no OpenGL."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import kernel
from homolog.engine.shapes.sampling import scatter
from homolog.engine.shapes.shape import Shape

THUMBNAIL_SIZE = 128

_SUPERSAMPLING = 3
_COLOUR = np.array([214.0, 203.0, 186.0])
_YAW, _PITCH = np.radians(28), np.radians(12)
_VIEW = np.array([[1, 0, 0], [0, np.cos(_PITCH), -np.sin(_PITCH)], [0, np.sin(_PITCH), np.cos(_PITCH)]]) @ np.array(
    [[np.cos(_YAW), 0, -np.sin(_YAW)], [0, 1, 0], [np.sin(_YAW), 0, np.cos(_YAW)]]
)


def thumbnail(shape: Shape, size: int = THUMBNAIL_SIZE) -> bytes:
    """A square PNG on a transparent ground, seen from the front right with +Y up."""
    side = size * _SUPERSAMPLING
    depth, light = np.full((side, side), -np.inf), np.zeros((side, side))
    points = scatter(shape, 30_000, np.random.default_rng(0)) if shape.kind == "curve" else shape.vertices
    seen = np.einsum("ij,kj->ki", _VIEW, points - points[0])
    low, high = (np.array([extreme(column) for column in seen.T]) for extreme in (np.min, np.max))
    seen = (seen - (low + high) / 2) * (0.92 * side / (max((high - low)[:2]) or 1)) + side / 2
    if shape.kind == "surface":
        _draw_triangles(seen, shape.triangles, depth, light)
    else:
        _draw_dots(seen, side * np.clip(0.5 / len(seen) ** 0.5, 0.006, 0.025), depth, light)
    covered, light = (_shrink(layer, size) for layer in (np.isfinite(depth), light))
    colours = (light / np.maximum(covered, 1e-9))[..., None] * _COLOUR
    pixels = np.dstack([colours, 255 * covered]).round().astype(np.uint8)[::-1]
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def _shrink(layer: NDArray[np.bool_] | Floats, size: int) -> Floats:
    small: Floats = layer.reshape(size, _SUPERSAMPLING, size, _SUPERSAMPLING).mean(axis=(1, 3))
    return small


@kernel
def _draw_triangles(seen: Floats, triangles: Indices, depth: Floats, light: Floats) -> None:
    for a, b, c in triangles:
        x, y, z = seen[a, 0], seen[a, 1], seen[a, 2]
        ux, uy, uz = seen[b, 0] - x, seen[b, 1] - y, seen[b, 2] - z
        vx, vy, vz = seen[c, 0] - x, seen[c, 1] - y, seen[c, 2] - z
        nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        if nz == 0:
            continue
        # The normal is turned to the viewer, so that the winding does not matter.
        unit = np.sign(nz) / np.sqrt(nx * nx + ny * ny + nz * nz)
        shade = 0.2 + 0.25 * nz * unit + 0.6 * max(0.0, (-0.45 * nx + 0.55 * ny + 0.7 * nz) * unit)
        for row in range(int(np.ceil(y + min(0, uy, vy))), int(y + max(0, uy, vy)) + 1):
            for column in range(int(np.ceil(x + min(0, ux, vx))), int(x + max(0, ux, vx)) + 1):
                s = ((column - x) * vy - (row - y) * vx) / nz
                t = ((row - y) * ux - (column - x) * uy) / nz
                if min(s, t, 1 - s - t) >= -1e-9 and z + s * uz + t * vz > depth[row, column]:
                    depth[row, column], light[row, column] = z + s * uz + t * vz, shade


@kernel
def _draw_dots(seen: Floats, radius: float, depth: Floats, light: Floats) -> None:
    far, span = seen[:, 2].min(), np.ptp(seen[:, 2]) + 1e-9
    for x, y, z in seen:
        for row in range(int(y - radius), int(y + radius) + 1):
            for column in range(int(x - radius), int(x + radius) + 1):
                if (column - x) ** 2 + (row - y) ** 2 <= radius**2 and z > depth[row, column]:
                    depth[row, column], light[row, column] = z, 0.4 + 0.6 * (z - far) / span
