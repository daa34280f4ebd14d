"""Direct Gaussian sums on a GPU through KeOps, in float64, with the meaning of `direct_cpu`."""

import os
from functools import reduce
from operator import add, mul

import torch
from torch import Tensor

from homolog.engine.kernels.jets import DERIVATIVES

os.environ.setdefault("PYKEOPS_VERBOSE", "0")  # It would write to standard output, which --json owns.
os.environ.setdefault("KEOPS_VERBOSE", "0")

from pykeops.torch import LazyTensor

_BUSY_THREADS = 100_000
_MOST_SCRATCH_BYTES = 256 << 20
_LEAST_BLOCK, _MOST_BLOCKS = 64, 65_535


class Sources:
    def __init__(self, points: Tensor, jets: Tensor, sigma: float) -> None:
        self._points, self._jets, self._sigma = points.T.double().contiguous() / sigma, jets.double(), sigma

    def sum_at(self, points: Tensor, terms: int) -> Tensor:
        queries, count = points.T.double().contiguous() / self._sigma, len(self._points)
        # KeOps gives each query one thread, unless told to share out the sources too.
        if len(queries) >= min(count / 20, _BUSY_THREADS):
            return self._sum(queries, slice(None), terms, "GPU_1D").to(points.dtype)
        # It then keeps a copy of the result for each block of sources, in memory that torch knows nothing of.
        blocks = _MOST_SCRATCH_BYTES // (8 * len(queries) * self._jets.shape[1])
        step = _LEAST_BLOCK * min(max(blocks, 1), _MOST_BLOCKS)
        sums = (self._sum(queries, slice(first, first + step), terms, "GPU_2D") for first in range(0, count, step))
        return reduce(torch.add, sums).to(points.dtype)

    def _sum(self, queries: Tensor, sources: slice, terms: int, scheme: str) -> Tensor:
        towards = LazyTensor(self._points[None, sources]) - LazyTensor(queries[:, None])
        gaussian = (-(towards**2).sum(-1) / 2).exp()
        hermite = [(1, t, t**2 - 1, t * (t**2 - 3)) for t in (towards[axis] for axis in range(3))]
        poles = [
            LazyTensor((weights.T / (-self._sigma if pole else 1)).contiguous()[None])
            for pole, weights in enumerate(self._jets[..., sources])
        ]
        jet = []
        for derivative in DERIVATIVES[:terms]:
            parts = [
                reduce(mul, (hermite[axis][order] for axis, order in enumerate(derivative + shift) if order), weights)
                for shift, weights in zip(DERIVATIVES, poles, strict=False)
            ]
            jet.append((gaussian * reduce(add, parts)).sum(1, backend=scheme) / self._sigma ** derivative.sum())
        return torch.stack(jet).mT
