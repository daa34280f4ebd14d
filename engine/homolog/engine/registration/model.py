"""The family of deformations that a fit chooses from: points that carry momenta, and a kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from homolog.engine.alignment import Similarity
from homolog.engine.arrays import Floats
from homolog.engine.compression.samplers import order_centres
from homolog.engine.kernels.sums import as_columns, as_rows, box_around, choose_summation, gaussian_sum
from homolog.engine.measures.measure import Measure
from homolog.engine.progress import Progress, silent
from homolog.engine.registration.plan import Plan
from homolog.engine.registration.shooting import Scheme
from homolog.engine.shapes.sampling import sample
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.spatial import spatial_order, thin_to
from homolog.engine.shapes.subject import join

_CANDIDATES = 6
"""Samples of the surface for each deformation point that is allowed."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DeformationModel:
    """Momenta p at the points q start a geodesic with the velocity v(x) = sum_j K(x, q_j) p_j."""

    points: Floats
    """(m, 3) deformation points."""
    widths: tuple[float, ...]
    """K is the sum of Gaussians of these sigmas, narrowest first, times `weights`."""
    weights: tuple[float, ...]
    steps: int
    scheme: Scheme = "midpoint"

    def __repr__(self) -> str:
        return f"<DeformationModel: {len(self.points):,} points, {self.steps} {self.scheme} steps>"

    @classmethod
    def on(cls, shapes: Sequence[Shape], plan: Plan, seed: int) -> "DeformationModel":
        """With points about the narrowest width apart on shapes in the plan's unit frame."""
        shape = join(list(shapes), "")
        if plan.points == "leverage":
            vertices = as_columns(shape.vertices, torch.device("cpu"))
            chosen = order_centres(Measure(vertices, vertices), plan.widths[0], plan.most_points, "rls", seed)
            points = shape.vertices[chosen.tolist()]
        else:
            count = _CANDIDATES * plan.most_points
            samples = shape.vertices if shape.kind == "points" else sample(shapes, count, seed).points
            points = samples[thin_to(samples, plan.most_points, plan.widths[0])]
            points = points[spatial_order(points)]
        weights = tuple(map(float, plan.weights))
        return cls(points=points, widths=plan.widths, weights=weights, steps=plan.stages[-1].steps, scheme=plan.scheme)

    def placed(self, similarity: Similarity) -> "DeformationModel":
        """The same deformations in another frame, where momenta turn and scale as vectors do."""
        widths = tuple(float(width * similarity.scale) for width in self.widths)
        return replace(self, points=similarity.apply(self.points), widths=widths)

    def velocities(self, momenta: Floats, device: torch.device, progress: Progress = silent) -> Floats:
        """K p at the points, for (count, m, 3) momenta."""
        points = as_columns(self.points - self.points.mean(axis=0), device, torch.float64)
        box, pairs = box_around(points), len(self.points) ** 2
        summations = [choose_summation(width, box, pairs, channels=3, device=device) for width in self.widths]
        velocities = np.zeros_like(momenta)
        for row, own in enumerate(momenta):
            progress(row / len(momenta), "Comparing the deformations")
            columns = as_columns(own, device, torch.float64)
            for weight, summation in zip(self.weights, summations, strict=True):
                velocities[row] += weight * as_rows(gaussian_sum(summation, points, points, columns))
        return velocities

    def products(self, momenta: Floats, device: torch.device, progress: Progress = silent) -> Floats:
        """(count, count): the inner products p_i . K p_j of (count, m, 3) momenta."""
        return np.tensordot(momenta, self.velocities(momenta, device, progress), ((1, 2), (1, 2)))
