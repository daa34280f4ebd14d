"""Coordinates in which the momenta's smooth and rough parts are about equally stiff."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from homolog.engine.kernels.apart import symmetric_sum
from homolog.engine.kernels.sums import gram

_POINTS_PER_VECTOR, _FEWEST_VECTORS = 15, 300
_BLOCK_VALUES = 750_000
"""So many stay in the cache between their two products."""
_EVENED = 0.25
"""The share of the eigenvalues that are brought down to one level."""


class Preconditioner:
    """Multiplies by K^(-1/2), up to a factor, on the kernel's top eigenvectors as a Nystrom sketch finds them."""

    def __init__(self, points: Tensor, widths: Sequence[float], weights: Sequence[float], rank: int, seed: int) -> None:
        count = points.shape[1]
        rank = min(rank, max(count // _POINTS_PER_VECTOR, _FEWEST_VECTORS))
        chosen = torch.tensor(np.random.default_rng(seed).permutation(count)[:rank], device=points.device)
        columns = points.new_zeros(len(chosen), count)
        for width, weight in zip(widths, weights, strict=True):
            columns.add_(gram(points[:, chosen], points, width), alpha=weight)
        jitter = 1e-3 * sum(weights) * torch.eye(len(chosen), device=points.device)
        sketch = torch.linalg.solve_triangular(torch.linalg.cholesky(columns[:, chosen] + jitter), columns, upper=False)
        spectrum, mixtures = (part.to(points.device) for part in torch.linalg.eigh((sketch @ sketch.T).cpu()))
        spectrum = spectrum.clamp(min=1e-6 * spectrum[-1])
        vectors = (mixtures * spectrum.rsqrt()).T @ sketch
        floor = spectrum[int(_EVENED * len(spectrum))].clamp(min=0.1 * weights[0])
        shrinkage = (floor / (spectrum + floor)).sqrt() - 1
        blocks = 1 if points.is_cuda else 1 + vectors.numel() // _BLOCK_VALUES
        self._blocks = [
            partial(_along, *block) for block in zip(vectors.chunk(blocks), shrinkage.chunk(blocks), strict=True)
        ]

    def __call__(self, coordinates: Tensor) -> Tensor:
        return coordinates + symmetric_sum(self._blocks, coordinates)


def _along(vectors: Tensor, factors: Tensor, coordinates: Tensor) -> Tensor:
    return (coordinates @ vectors.T * factors) @ vectors
