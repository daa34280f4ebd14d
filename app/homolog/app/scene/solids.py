"""Arrows and balls, sized in the shapes' own units."""

import numpy as np

from homolog.app.state.geometry import Geometry
from homolog.engine.arrays import Floats, Indices


def arrows(tails: Floats, vectors: Floats, radii: Floats, sides: int = 6) -> Geometry:
    """One solid arrow for each row, each with the same number of points."""
    lengths = np.maximum(np.linalg.norm(vectors, axis=1), 1e-300)
    along = vectors / lengths[:, None]
    across = np.cross(along, np.eye(3)[np.abs(along).argmin(axis=1)])
    across /= np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-300)
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None]
    rings = np.cos(angles) * across[:, None] + np.sin(angles) * np.cross(along, across)[:, None]
    neck = np.maximum(lengths - 8 * radii, lengths / 2)
    heights = np.column_stack([0 * neck, neck, neck, lengths])[:, :, None, None]
    widths = np.outer(radii, [1, 1, 2.8, 0])[:, :, None, None]
    points = tails[:, None, None] + heights * along[:, None, None] + widths * rings[:, None]
    triangles = _tube(4, sides) + 4 * sides * np.arange(len(tails))[:, None, None]
    return Geometry(points.reshape(-1, 3), triangles.reshape(-1, 3))


def ball(centre: Floats, radius: float, sides: int = 32) -> Geometry:
    latitude, longitude = np.meshgrid(
        np.linspace(np.pi, 0, sides // 2), np.linspace(0, 2 * np.pi, sides, endpoint=False), indexing="ij"
    )
    ring = np.sin(latitude)
    normals = np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.cos(latitude)], axis=-1).reshape(-1, 3)
    return Geometry(centre + radius * normals, _tube(sides // 2, sides), normals=normals)


def _tube(rings: int, sides: int) -> Indices:
    """The triangles that join each ring of points to the next."""
    here = np.arange((rings - 1) * sides).reshape(-1, sides)
    ahead = np.roll(here, -1, axis=1)
    halves = [here, ahead, ahead + sides], [here, ahead + sides, here + sides]
    return np.concatenate([np.stack(corners, axis=-1).reshape(-1, 3) for corners in halves])
