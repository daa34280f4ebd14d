"""A Gaussian sum pair by pair, in float64: for small problems, for very fine sigmas, and as the reference."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from homolog.engine.kernels.devices import direct_back_end
from homolog.engine.kernels.jets import Field, Source
from homolog.engine.progress import Progress
from homolog.engine.shapes.spatial import spatial_order

_PAIRS_AT_ONCE = 500_000_000


class DirectSum:
    def __init__(self, sigma: float) -> None:
        self.sigma = sigma

    def field(self, sources: Sequence[Source], weight: float = 1.0) -> Field:
        prepared = [
            direct_back_end(points.device).Sources(points, jets, self.sigma)
            for points, jets in sources
            if points.numel()
        ]

        def add_to(points: Tensor, jets: Tensor) -> None:
            for source in prepared if points.numel() else ():
                jets.add_(source.sum_at(points, len(jets)), alpha=weight)

        return add_to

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

    def distance_to(self, target: Source) -> Callable[[Source], tuple[Tensor, Field]]:
        of_target = self.field([(target[0], -target[1])])
        target_norm = -_pairing(of_target, target)

        def compare(source: Source) -> tuple[Tensor, Field]:
            of_source = self.field([source])

            def of_difference(points: Tensor, jets: Tensor) -> None:
                of_source(points, jets)
                of_target(points, jets)

            squared = _pairing(of_source, source) + 2 * _pairing(of_target, source) + target_norm
            return squared.to(source[1].dtype), of_difference

        return compare


def _pairing(field: Field, source: Source) -> Tensor:
    values = torch.zeros_like(source[1], dtype=torch.float64, memory_format=torch.contiguous_format)
    field(source[0].double(), values)
    return (values * source[1]).sum()
