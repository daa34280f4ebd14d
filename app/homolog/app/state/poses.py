"""The source at one moment of its path, and how it has been deformed by then."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from homolog.app.state.geometry import Geometry, sum_at_corners
from homolog.app.state.quantities import Quantity
from homolog.engine.arrays import Floats, Indices
from homolog.engine.shapes.shape import Shape


@dataclass(frozen=True, eq=False)
class Pose:
    geometry: Geometry
    start: Floats
    """Where the same points lie after the similarity alone."""
    distances: Floats
    """To the target."""
    scale: float
    """The similarity's."""

    def values(self, name: str) -> Floats:
        """Those of the fit's quantity of this name."""
        if name == "distance":
            return self.distances
        if name == "displacement":
            return self._displacements
        area, strain = self._stretching
        return {"area_ratio": area, "scaled_area_ratio": area * self.scale**2, "strain": strain}[name]

    def measured(self) -> "Pose":
        """With all values at hand. Takes a while for a large shape, so call it in a job."""
        self.values("displacement")
        self.values("strain")
        return self

    @cached_property
    def _displacements(self) -> Floats:
        return np.asarray(np.linalg.norm(self.geometry.points - self.start, axis=1))

    @cached_property
    def _stretching(self) -> tuple[Floats, Floats]:
        """Around each vertex: the ratio of areas, and in percent the largest change of length in any direction."""
        geometry = self.geometry
        cells = geometry.triangles if len(geometry.triangles) else geometry.segments
        (a, b, c), (p, q, r) = _metric(self.start, cells), _metric(geometry.points, cells)
        before, now = np.maximum(a * c - b * b, 0), np.maximum(p * r - q * q, 0)
        # The squared stretches are the eigenvalues of one metric against the other.
        mean, product = (p * c + r * a - 2 * q * b) / (2 * before + 1e-300), now / (before + 1e-300)
        mean, product = np.clip(mean, 1e-12, 1e12), np.clip(product, 1e-24, 1e24)
        longest = mean + np.sqrt(np.maximum(mean**2 - product, 0))
        strain = 100 * (np.sqrt(np.maximum(longest, longest / product)) - 1)
        sizes = np.sqrt(before)
        sums = sum_at_corners(np.column_stack([sizes, np.sqrt(now), sizes * strain]), cells, len(self.start))
        area, strain = np.divide(sums[:, 1:].T, sums[:, 0], out=np.full((2, len(sums)), np.nan), where=sums[:, 0] > 0)
        return area, strain


def deformation_quantities(end: Pose, shape: Shape, since: str, area_note: str = "") -> list[Quantity]:
    found = [Quantity("displacement", "Displacement", end.values("displacement"), since, is_length=True)]
    if shape.kind != "points":
        found.append(Quantity("strain", "Strain (%)", end.values("strain"), "The largest stretch or squeeze"))
    if shape.kind == "surface":
        found.append(
            Quantity("area_ratio", "Change of area", end.values("area_ratio"), area_note or since, kind="ratio")
        )
    return found


def _metric(points: Floats, cells: Indices) -> tuple[Floats, Floats, Floats]:
    """The three dot products of each triangle's first two sides. A segment stands for a square on it."""
    first, *others = (points.take(corner, axis=0) for corner in cells.T)
    u, v = others[0] - first, others[-1] - first
    uu, uv, vv = (np.einsum("ij,ij->i", *pair) for pair in ((u, u), (u, v), (v, v)))
    return uu, uv * (len(others) - 1), vv
