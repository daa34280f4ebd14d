"""Control points by pivoted Cholesky, each the one that removes most of the error that is left."""

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compression.leverage import draw
from homolog.engine.kernels.sums import gram
from homolog.engine.progress import Progress

_SHORTLIST = 512
_PICKS = 32
_LEAST_VARIANCE = 1e-9


def greedy_order(
    points: Tensor, values: Tensor, sigma: float, m: int, random: np.random.Generator, progress: Progress
) -> Indices:
    """Up to m indices, given the measure's field `values` at the points; fewer once they span the kernel.

    Each round picks from a shortlist, so that all the candidates are updated by one matrix product.
    """
    residuals, variances = values.clone(), torch.ones_like(points[0])
    factor = points.new_empty(m + _PICKS, points.shape[1])
    chosen: list[int] = []
    while len(chosen) < m:
        progress(len(chosen) / m, "Choosing control points")
        done = factor[: len(chosen)]
        gains = residuals.square().sum(0) / variances.clamp(min=_LEAST_VARIANCE) * (variances > _LEAST_VARIANCE)
        listed = torch.tensor(draw(gains / gains.max().clamp(min=1e-300), random)[:_SHORTLIST], device=points.device)
        known = done[:, listed]
        covariance = gram(points[:, listed], points[:, listed], sigma) - known.T @ known
        picks, pivots = _pick(covariance.cpu().numpy(), residuals[:, listed].cpu().numpy())
        if not picks:
            break
        picked, lower = listed[picks], torch.tensor(pivots, device=points.device)
        unexplained = torch.addmm(gram(points[:, picked], points, sigma), known[:, picks].T, done, alpha=-1)
        rows = torch.linalg.solve_triangular(lower, unexplained, upper=False)
        residuals -= torch.linalg.solve_triangular(lower, residuals[:, picked].T, upper=False).T @ rows
        variances -= rows.square().sum(0)
        factor[len(chosen) : len(chosen) + len(picks)] = rows
        chosen += picked.tolist()
    return np.array(chosen[:m], np.int64)


def _pick(covariance: Floats, residuals: Floats) -> tuple[list[int], Floats]:
    """The picks within a shortlist, and the Cholesky factor of their covariance."""
    variances, rows = covariance.diagonal().copy(), np.zeros((_PICKS, len(covariance)))
    picks: list[int] = []
    for step in range(_PICKS):
        gains = np.where(variances > _LEAST_VARIANCE, (residuals**2).sum(0) / variances.clip(_LEAST_VARIANCE), 0)
        best = int(gains.argmax())
        if not gains[best]:
            break
        pivot = variances[best] ** 0.5
        rows[step] = (covariance[best] - np.einsum("i,ij->j", rows[:step, best], rows[:step])) / pivot
        residuals = residuals - np.outer(residuals[:, best] / pivot, rows[step])
        variances -= rows[step] ** 2
        picks.append(best)
    return picks, np.tril(rows[: len(picks), picks].T)
