"""Any surface or cloud as a few thousand small patches, the same whatever its meshing, noise or density."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import kernel
from homolog.engine.errors import InputError
from homolog.engine.shapes.clouds import estimate_surface
from homolog.engine.shapes.sampling import deal, scatter, thin_cloud
from homolog.engine.shapes.shape import Shape

MIN_CLOUD_POINTS = 100

_DENSE_POINTS = 20_000
_CLOUD_POINTS = 30_000
_CELL = 0.018
_REACH = 0.036
_MIN_DENSITY = 0.5


class Surfels(NamedTuple):
    """Patches of a shape that has been centred and divided by its size."""

    points: Floats
    areas: Floats
    normals: Floats
    """(n, 6): xx, yy, zz, xy, xz and yz of the unoriented normal's outer product, which blurs on thin parts."""

    @classmethod
    def facing(cls, points: Floats, areas: Floats, normals: Floats) -> "Surfels":
        """From (n, 3) unit normals."""
        return cls(points, areas, np.ascontiguousarray(normals[:, [0, 1, 2, 0, 0, 1]] * normals[:, [0, 1, 2, 1, 2, 2]]))


class Resampler:
    """Draws surfels from one shape.

    Area is counted as seen from a little way off, so that roughness, and sheets that lie close together, add none.
    `size` is the square root of that area, in the file's units.
    """

    def __init__(self, shape: Shape, random: np.random.Generator) -> None:
        if shape.kind == "curve":
            raise InputError(f"{shape.name}: a curve has no signature; only surfaces and point clouds do")
        self._shape, self._random = shape, random
        self._discs = _discs(shape, random) if shape.kind == "points" else None
        self._area = shape.area if self._discs is None else float(self._discs[2].sum())
        if not 0 < self._area < np.inf:
            raise InputError(f"{shape.name}: has no area, and so no signature")
        self.size = self._area**0.5
        points = self._scatter()
        for _ in range(6):
            surfels = self._gather(points)
            change = float(surfels.areas.sum()) ** 0.5
            self.size *= change
            if abs(change - 1) < 0.025:
                break
        self._unused = [surfels]

    def draw(self) -> Surfels:
        """Fresh surfels, whose areas sum to one."""
        points, areas, normals = self._unused.pop() if self._unused else self._gather(self._scatter())
        return Surfels(points / areas.sum() ** 0.5, areas / areas.sum(), normals)

    def _scatter(self) -> Floats:
        if self._discs is None:
            points = scatter(self._shape, _DENSE_POINTS, self._random)
        else:
            chosen = deal(self._discs[2], _DENSE_POINTS, self._random)[0]
            centres, normals, areas = (values[chosen] for values in self._discs)
            steps = self._random.standard_normal(centres.shape) * 0.3 * np.sqrt(areas)[:, None]
            points = centres + steps - normals * np.einsum("ij,ij->i", steps, normals)[:, None]
        centred: Floats = points - np.einsum("ij->j", points) / len(points)
        return centred

    def _gather(self, points: Floats) -> Surfels:
        areas = np.full(len(points), self._area / self.size**2 / len(points))
        bare = Surfels(points / self.size, areas, np.empty((len(points), 0)))
        points, areas, _ = merge(bare, _CELL, self._random)
        pairs = KDTree(points, balanced_tree=False).query_pairs(_REACH, output_type="ndarray")
        return Surfels(points, *_even_out(points, areas, pairs))


def merge(surfels: Surfels, cell: float, random: np.random.Generator) -> Surfels:
    """One surfel for each cell of a grid that is turned at random."""
    return Surfels(*_merge(*surfels, Rotation.random(rng=random).as_matrix() / cell))


def _discs(cloud: Shape, random: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    if len(cloud.vertices) < MIN_CLOUD_POINTS:
        raise InputError(
            f"{cloud.name}: {len(cloud.vertices)} points are too few for a signature, which needs {MIN_CLOUD_POINTS}"
        )
    few = thin_cloud(cloud.vertices, 3_000, random)
    near, far = KDTree(few).query(few[::8], [5, 17])[0].T
    # Four times the neighbours lie twice as far away on a surface, and four times as far on a curve.
    if np.median(far - 3.3 * near) > 0:
        raise InputError(f"{cloud.name}: the points lie along a curve, and a curve has no signature")
    points = thin_cloud(cloud.vertices, _CLOUD_POINTS, random)
    return points, *estimate_surface(points)


@kernel
def _merge(points: Floats, areas: Floats, normals: Floats, to_grid: Floats) -> tuple[Floats, Floats, Floats]:
    slots = 4 * len(points) + 1
    keys, rows = np.zeros(slots, np.int64), np.full(slots, -1)
    sums = np.zeros((len(points), 4 + normals.shape[1]))
    count = 0
    for i in range(len(points)):
        key = 0
        for x, y, z in to_grid:
            key = key << 20 | int(np.floor(x * points[i, 0] + y * points[i, 1] + z * points[i, 2] + 0.5)) & 0xFFFFF
        slot = (key * 0x2545F4914F6CDD1D >> 24) % slots
        while rows[slot] >= 0 and keys[slot] != key:
            slot = (slot + 1) % slots
        if rows[slot] < 0:
            keys[slot], rows[slot] = key, count
            count += 1
        row = rows[slot]
        sums[row, 3] += areas[i]
        for k in range(3):
            sums[row, k] += areas[i] * points[i, k]
        for k in range(normals.shape[1]):
            sums[row, 4 + k] += areas[i] * normals[i, k]
    totals = sums[:count, 3:4]
    return sums[:count, :3] / totals, sums[:count, 3].copy(), sums[:count, 4:] / totals


@kernel
def _even_out(points: Floats, areas: Floats, pairs: Indices) -> tuple[Floats, Floats]:
    """Each area divided by the density about it, and each normal from the spread of the neighbours."""
    sums = np.zeros((len(points), 10))
    sums[:, 0] = areas
    for pair in range(2 * len(pairs)):
        i, j = np.uint64(pairs[pair >> 1, pair & 1]), np.uint64(pairs[pair >> 1, 1 - (pair & 1)])
        x, y, z = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1], points[j, 2] - points[i, 2]
        weight = areas[j] * (1 - (x * x + y * y + z * z) / _REACH**2) ** 2
        for k, term in enumerate((1.0, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z)):
            sums[i, k] += weight * term
    normals = np.empty((len(points), 6))
    floor = 1e-4 * _REACH**2
    for row in range(len(points)):
        mass, x, y, z, xx, yy, zz, xy, xz, yz = sums[row]
        xx, yy, zz = (
            (xx - x * x / mass) / mass + floor,
            (yy - y * y / mass) / mass + floor,
            (zz - z * z / mass) / mass + floor,
        )
        xy, xz, yz = (xy - x * y / mass) / mass, (xz - x * z / mass) / mass, (yz - y * z / mass) / mass
        # The covariance's adjugate is largest along the direction of least spread, and varies smoothly.
        a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
        adjugate = a, b, c, xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
        for k in range(6):
            normals[row, k] = adjugate[k] / (a + b + c)
    return areas / np.maximum(sums[:, 0] / (np.pi * _REACH**2 / 3), _MIN_DENSITY), normals
