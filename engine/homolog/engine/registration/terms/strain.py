"""A penalty on stretching the source."""

import torch
from torch import Tensor

from homolog.engine.kernels.sums import as_columns
from homolog.engine.shapes.shape import Shape


class Strain:
    """The mean squared logarithm of the change in the edges' lengths."""

    def __init__(self, shape: Shape, device: torch.device) -> None:
        self._tails, self._heads = torch.tensor(shape.edges.ends, device=device).T.contiguous()
        self._at_rest = self._log_lengths(as_columns(shape.vertices, device))
        self._shares = (2 * self._at_rest).softmax(0)

    def __call__(self, vertices: Tensor) -> Tensor:
        return (self._shares * (self._log_lengths(vertices) - self._at_rest).square()).sum()

    def _log_lengths(self, vertices: Tensor) -> Tensor:
        edges = vertices.index_select(1, self._heads) - vertices.index_select(1, self._tails)
        return (edges.square().sum(0) + 1e-8).log() / 2
