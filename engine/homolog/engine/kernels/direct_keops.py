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


class Sources:
    def __init__(self, points: Tensor, jets: Tensor, sigma: float) -> None:
        self._points, self._jets, self._sigma = points.T.double().contiguous() / sigma, jets.double(), sigma

    def sum_at(self, points: Tensor, terms: int) -> Tensor:
        towards = LazyTensor(self._points[None]) - LazyTensor(points.T.double().contiguous()[:, None] / self._sigma)
        gaussian = (-(towards**2).sum(-1) / 2).exp()
        hermite = [(1, t, t**2 - 1, t * (t**2 - 3)) for t in (towards[axis] for axis in range(3))]
        poles = [
            LazyTensor((weights.T / (-self._sigma if pole else 1)).contiguous()[None])
            for pole, weights in enumerate(self._jets)
        ]
        # KeOps gives each query one thread, unless told to share out the sources too.
        scheme = "GPU_2D" if 20 * points.shape[1] < min(len(self._points), 20 * _BUSY_THREADS) else "GPU_1D"
        jet = []
        for derivative in DERIVATIVES[:terms]:
            parts = [
                reduce(mul, (hermite[axis][order] for axis, order in enumerate(derivative + shift) if order), weights)
                for shift, weights in zip(DERIVATIVES, poles, strict=False)
            ]
            jet.append((gaussian * reduce(add, parts)).sum(1, backend=scheme) / self._sigma ** derivative.sum())
        return torch.stack(jet).mT.to(points.dtype)
