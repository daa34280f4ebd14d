"""The orthogonal projection of a measure onto chosen centres: steps 3 and 4 of the paper's Algorithm 1."""

import torch
from torch import Tensor

from homolog.engine.kernels.direct import DirectSum
from homolog.engine.kernels.sums import Summation, gaussian_sum, gram
from homolog.engine.measures.measure import Measure
from homolog.engine.progress import Progress

_JITTERS = (1e-10, 1e-8, 1e-6, 1e-4)
_MATCHING_JITTER = 1e-3


def field_at(measure: Measure, points: Tensor, sigma: float, progress: Progress) -> Tensor:
    """(channels, points), summed directly: the solve would magnify a grid's error."""
    used = measure.weights.any(1)
    values = points.new_zeros(len(used), points.shape[1])
    values[used] = DirectSum(sigma).values(measure.centres, measure.weights[used], points, progress)
    return values


def factorise(points: Tensor, sigma: float) -> tuple[Tensor, float]:
    """The Cholesky factor of the points' kernel matrix, and the least jitter that allowed it."""
    matrix = gram(points, points, sigma)
    for jitter in _JITTERS:
        factor, failed = torch.linalg.cholesky_ex(matrix.fill_diagonal_(1 + jitter).mT)
        if not failed:
            return factor, jitter
    raise ArithmeticError("the kernel matrix of the control points is not positive definite")


def project(measure: Measure, chosen: Tensor, sigma: float, summation: Summation) -> Measure:
    """The projection as compressed matching needs it: in float32, and differentiable through the solve."""
    kept = measure.centres.index_select(1, chosen)
    values = gaussian_sum(summation, kept, *measure)
    matrix = gram(kept, kept, sigma) + _MATCHING_JITTER * torch.eye(len(chosen), device=kept.device)
    return Measure(kept, torch.linalg.solve(matrix, values.T).T)
