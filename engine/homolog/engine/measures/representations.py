"""Normal cycles, currents and varifolds, each as a differentiable function of a mesh's vertices."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats, Indices
from homolog.engine.errors import InputError
from homolog.engine.kernels.sums import as_columns
from homolog.engine.measures.measure import Measure, join
from homolog.engine.settings import Metric, MetricChoice, check_choice
from homolog.engine.shapes.clouds import estimate_surface
from homolog.engine.shapes.shape import Shape

Representation: TypeAlias = Callable[[Tensor], list[Measure]]
"""From (3, n) vertices to the orthogonal parts of their measure."""
_SLIVER = 0.01
"""Area over summed squared sides, which is 0.14 in an equilateral triangle."""


class NormalCycle:
    """Two parts, for an edge with vector f and direction u that lies in n_e triangles.

    At its midpoint, 2 f (u x sum_T beta_T)^T, where beta_T points from the edge into triangle T; and at each of its
    ends, 2 sigma pi (1 - n_e / 2) u, with u pointing away from that end. `boundary_weight` scales both where n_e = 1.
    """

    def __init__(self, shape: Shape, sigma: float, device: torch.device, boundary_weight: float = 1.0) -> None:
        edges = shape.edges
        factors = np.where(edges.triangle_counts == 1, boundary_weight, 1.0)
        ends, self._sides = _indices(edges.ends, device), _indices(edges.of_triangles, device)
        self._triangles = _indices(shape.triangles, device)
        # u x beta_T is the triangle's normal, signed by the way that it runs along the edge: winding cancels.
        forward = self._triangles < self._triangles.roll(-1, 0)
        self._signs = torch.where(forward, 2.0, -2.0) * torch.tensor(factors, device=device)[self._sides]
        self._least_areas: Tensor | None = None
        self._ends = ends if len(shape.triangles) else ends[:, :0]

        special = np.flatnonzero((edges.triangle_counts != 2) & (factors > 0))
        corners, slots = np.unique(edges.ends[special], return_inverse=True)
        self._corners, self._slots = _indices(corners, device), _indices(slots.reshape(-1, 2), device)
        shares = 2 * sigma * math.pi * (1 - edges.triangle_counts[special] / 2) * factors[special]
        self._shares = torch.tensor(shares, device=device)

    def fade_slivers(self, vertices: Tensor) -> None:
        """For a fit. A sliver adds next to nothing, but the least bend spins its normal, which stalls an optimiser."""
        a, b, c = _pick(vertices, self._triangles)
        self._least_areas = _SLIVER * ((b - a).square() + (c - b).square() + (a - c).square()).sum(0)

    def __call__(self, vertices: Tensor) -> list[Measure]:
        return [self._edge_part(vertices), self._vertex_part(vertices)]

    def _edge_part(self, vertices: Tensor) -> Measure:
        normals = _unit(_area_vectors(*_pick(vertices, self._triangles)), self._least_areas)
        tails, heads = _pick(vertices, self._ends)
        signed = normals[:, None] * self._signs.to(vertices.dtype)
        bends = torch.zeros_like(tails).index_add(1, self._sides.flatten(), signed.flatten(1))
        return Measure((tails + heads) / 2, ((heads - tails)[:, None] * bends).flatten(0, 1))

    def _vertex_part(self, vertices: Tensor) -> Measure:
        corners = vertices.index_select(1, self._corners)
        tails, heads = _pick(corners, self._slots)
        pulls = _unit(heads - tails) * self._shares.to(vertices.dtype)
        return Measure(
            corners, torch.zeros_like(corners).index_add(1, self._slots.flatten(), torch.cat([pulls, -pulls], 1))
        )


class Current:
    """Area times normal at each triangle, or a curve's segment vectors. It depends on the winding."""

    def __init__(self, shape: Shape, device: torch.device) -> None:
        self._cells = _indices(shape.simplices()[0], device)

    def __call__(self, vertices: Tensor) -> list[Measure]:
        corners = _pick(vertices, self._cells)
        vectors = _area_vectors(*corners) if len(corners) == 3 else corners[1] - corners[0]
        return [Measure(sum(corners[1:], corners[0]) / len(corners), vectors)]


class Varifold(Current):
    """Area times n n^T, whose product is the squared cosine: as xx, yy, zz, then sqrt(2) times xy, yz, zx."""

    def __call__(self, vertices: Tensor) -> list[Measure]:
        [(centres, vectors)] = super().__call__(vertices)
        directions = _unit(vectors)
        return [Measure(centres, torch.cat([vectors * directions, vectors * directions.roll(-1, 0) * 2**0.5]))]


def choose_metric(choice: MetricChoice, *shapes: Shape) -> Metric:
    """Resolve "auto", and refuse a metric that these shapes do not share."""
    check_choice("metric", choice, MetricChoice)
    clouds = [shape.name for shape in shapes if shape.kind == "points"]
    metric: Metric = choice if choice != "auto" else "varifold" if clouds else "normal-cycle"
    if clouds and metric != "varifold":
        raise InputError(f"{clouds[0]}: a point cloud has no {metric.replace('-', ' ')}; use the varifold metric")
    if metric != "normal-cycle" and len({shape.kind == "curve" for shape in shapes}) > 1:
        names = " and ".join(shape.name for shape in shapes)
        raise InputError(f"{names}: the {metric} of a curve cannot be compared with that of a surface or a cloud")
    return metric


def represent(
    shape: Shape, metric: Metric, sigma: float, device: torch.device, boundary_weight: float = 1.0
) -> Representation:
    """For a surface or a curve; see `as_patches` for a cloud."""
    if metric == "normal-cycle":
        return NormalCycle(shape, sigma, device, boundary_weight)
    return (Varifold if metric == "varifold" else Current)(shape, device)


def measure_of(shape: Shape, metric: Metric, sigma: float, origin: Floats, device: torch.device) -> Measure:
    """The shape's whole measure in float64, with `origin` moved to zero."""
    shape = as_patches(shape)
    return join(represent(shape, metric, sigma, device)(as_columns(shape.vertices - origin, device, torch.float64)))


def as_patches(shape: Shape) -> Shape:
    """A cloud as a loose triangle at each point, with its estimated normal and area, to deform as a surface."""
    if shape.kind != "points":
        return shape
    normals, areas = estimate_surface(shape.vertices)
    if not areas.sum() > 1e-12 * shape.size**2:
        raise InputError(f"{shape.name}: its points do not span a surface")
    first = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    first *= (np.sqrt(areas * 4 / 27**0.5) / np.linalg.norm(first, axis=1))[:, None]
    second = np.cross(normals, first) * 3**0.5
    corners = shape.vertices[:, None] + np.stack([first, (second - first) / 2, -(second + first) / 2], axis=1)
    triangles = np.arange(3 * len(corners)).reshape(-1, 3)
    return Shape.from_clean(corners.reshape(-1, 3), triangles, shape.segments, name=shape.name)


def _indices(rows: Indices, device: torch.device) -> Tensor:
    return torch.tensor(rows, device=device).t().contiguous()


def _pick(vertices: Tensor, cells: Tensor) -> tuple[Tensor, ...]:
    return tuple(vertices.index_select(1, corner) for corner in cells)


def _area_vectors(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return torch.linalg.cross(b - a, c - a, dim=0) / 2  # type: ignore[no-any-return]


def _unit(vectors: Tensor, least: Tensor | None = None) -> Tensor:
    squares = vectors.square().sum(0)
    if least is not None:
        squares = squares.clamp(min=least.square())
    # The floor's power -3/2, which the gradient takes, must stay finite.
    return vectors * (squares + float(torch.finfo(vectors.dtype).tiny ** 0.6)).rsqrt()
