"""Inner products across a population: of momenta for the principal components, and of compressions for distances."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.linalg import solve_triangular

from homolog.engine.arrays import Floats, Mask
from homolog.engine.kernels.devices import choose_device, guarded, many_small_steps
from homolog.engine.kernels.sums import as_columns, box_around, choose_summation, gaussian_sum, gram
from homolog.engine.measures.compressed import Compression
from homolog.engine.progress import Progress, silent
from homolog.engine.registration import DeformationModel
from homolog.engine.settings import Device
from homolog.engine.shapes.spatial import thin

_MOST_POINTS = 2_500
_RIDGE = 1e-4
"""Keeps the projection from magnifying the error of sums on a grid."""


@guarded
@many_small_steps()
def momentum_products(
    model: DeformationModel, momenta: Floats, counted: Mask, device: Device, progress: Progress = silent
) -> Floats:
    """(subjects, subjects): p_i . K p_j, for (subjects, points, 3) momenta at the model's points.

    Where only some points are `counted`, each p is first projected onto them in the same metric. That leaves the least
    momenta that move those points as p does, whatever p does elsewhere.
    """
    where = choose_device(device)
    velocities = model.velocities(momenta, where, progress)
    if counted.all():
        return np.tensordot(momenta, velocities, ((1, 2), (1, 2)))
    kept, spacing = np.flatnonzero(counted), model.widths[0]
    while len(kept) > _MOST_POINTS:
        spacing *= 1.1
        kept = np.flatnonzero(counted)[thin(model.points[counted], spacing)]
    kernel = _RIDGE * np.eye(len(kept))
    points = as_columns(model.points[kept] - model.points.mean(axis=0), where, torch.float64)
    for weight, width in zip(model.weights, model.widths, strict=True):
        kernel += weight * gram(points, points, width).cpu().numpy()
    sides = velocities[:, kept].transpose(1, 0, 2).reshape(len(kept), -1)
    whitened = solve_triangular(np.linalg.cholesky(kernel), sides, lower=True).reshape(len(kept), -1, 3)
    return np.tensordot(whitened, whitened, ((0, 2), (0, 2)))


@guarded
@many_small_steps()
def pairwise_distances(compressions: Sequence[Compression], device: Device, progress: Progress = silent) -> Floats:
    """(n, n) kernel distances of compressions with one sigma. Each one's field is made once and read by all."""
    where, first = choose_device(device), compressions[0]
    centres = as_columns(
        np.concatenate([each.centres for each in compressions]) - first.centres[0], where, torch.float64
    )
    weights = as_columns(np.concatenate([each.weights for each in compressions]), where, torch.float64)
    weights, starts = weights[weights.any(1)], np.cumsum([0, *(each.m for each in compressions)])
    pairs = first.m * int(starts[-1])
    summation = choose_summation(first.sigma, box_around(centres), pairs, channels=len(weights), device=where)
    products = np.zeros((len(compressions), len(compressions)))
    for row in range(len(compressions)):
        progress(row / len(compressions), "Measuring the distances")
        own, later = slice(starts[row], starts[row + 1]), slice(starts[row], None)
        parts = (part.contiguous() for part in (centres[:, later], centres[:, own], weights[:, own]))
        terms = (gaussian_sum(summation, *parts) * weights[:, later]).sum(0).cpu().numpy()
        products[row, row:] = products[row:, row] = np.add.reduceat(terms, starts[row:-1] - starts[row])
    norms = products.diagonal()
    return np.asarray(np.sqrt(np.maximum(norms[:, None] + norms - 2 * products, 0)))
