"""A Gaussian sum pair by pair, in float64: for small problems, for very fine sigmas, and as the reference."""

from collections.abc import Sequence

import torch
from torch import Tensor

from homolog.engine.kernels.back_ends import direct_back_end
from homolog.engine.kernels.jets import Compared, Comparison, Field, Source, pull_back
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.spatial import spatial_order

_PAIRS_AT_ONCE = 500_000_000


class DirectSum:
    def __init__(self, sigma: float) -> None:
        self.sigma = sigma

    def field(self, sources: Sequence[Source]) -> Field:
        prepared = [
            direct_back_end(points.device).Sources(points, jets, self.sigma)
            for points, jets in sources
            if points.numel()
        ]

        def add_to(points: Tensor, jets: Tensor) -> None:
            for source in prepared if points.numel() else ():
                jets.add_(source.sum_at(points, len(jets)))

        return add_to

    def passing_field(self, sources: Sequence[Source], weight: float) -> Field:
        return self.field([(points, weight * jets) for points, jets in sources])

    def values(self, centres: Tensor, weights: Tensor, points: Tensor, progress: Progress) -> Tensor:
        """(channels, points), in parts short enough to cancel."""
        field, values = self.field([(centres, weights[None])]), points.new_zeros(1, len(weights), points.shape[1])
        if points.is_cuda:
            field(points, values)
            return values[0]
        order = torch.from_numpy(spatial_order(points.T.numpy()))
        parts = order.split(max(256, _PAIRS_AT_ONCE // centres.shape[1]))
        for done, part in enumerate(parts):
            progress(done / len(parts), "Summing")
            jets = values[..., part].contiguous()
            field(points[:, part], jets)
            values[..., part] = jets
        return values[0]

    def squared_norm(self, points: Tensor, weights: Tensor, progress: Progress) -> float:
        return float((self.values(points, weights, points, progress) * weights).sum())

    def distance_to(self, centres: Tensor, weights: Tensor) -> Comparison:
        of_fixed = self.field([(centres, -weights[None])])
        fixed_norm = self.squared_norm(centres.double(), weights.double(), silent) if centres.numel() else 0.0

        def compare(points: Tensor, moving: Tensor) -> Compared:
            exact = points.double(), moving.double()
            own, fixed = pull_back(self.field([(points, moving[None])]), *exact), pull_back(of_fixed, *exact)
            squared = ((own[1] + 2 * fixed[1]) * moving).sum() + fixed_norm
            return squared.to(points.dtype), (own[0] + fixed[0]).to(points.dtype), (own[1] + fixed[1]).to(points.dtype)

        return compare
