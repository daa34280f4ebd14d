"""Direct Gaussian sums in numba: float64, in tiles, passing over the tiles that are out of reach."""

import math

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import inlined, kernel, run_in_ranges
from homolog.engine.kernels.jets import DERIVATIVES
from homolog.engine.shapes.spatial import spatial_order

REACH = 7.0
"""In sigmas. The kernel is 2e-11 there."""
_TILE = 64
_BATCH = 16
_SERIES = tuple((-1 / 128) ** power / math.factorial(power) for power in range(13))


class Sources:
    """Sources sorted into tiles, once for any number of queries."""

    def __init__(self, points: Tensor, jets: Tensor, sigma: float) -> None:
        self._sigma = sigma
        scaled = points.T.cpu().double().contiguous().numpy() / sigma
        self._tiles = _pack(scaled, jets.cpu().double().contiguous().numpy(), spatial_order(scaled))

    def sum_at(self, points: Tensor, terms: int) -> Tensor:
        scaled = points.T.cpu().double().contiguous().numpy() / self._sigma
        order = spatial_order(scaled)
        jets = np.zeros((len(order), terms, self._tiles[1].shape[2]))
        run_in_ranges(
            lambda start, stop: _sum(*self._tiles, scaled, order[start:stop], self._sigma, jets),
            len(order),
            max(_BATCH, 20_000 // max(len(self._tiles[0]), 1)),
        )
        return torch.from_numpy(jets).permute(1, 2, 0).to(points)


@kernel
def _pack(points: Floats, jets: Floats, order: Indices) -> tuple[Floats, Floats, Floats]:
    """Coordinates and weights with each tile's sources innermost, and each tile's box."""
    tiles = (len(points) + _TILE - 1) // _TILE
    places, weights = np.empty((tiles, 3, _TILE)), np.zeros((tiles, jets.shape[0], jets.shape[1], _TILE))
    boxes = np.full((tiles, 6), np.inf)  # The low corner, then the high corner negated.
    for slot in range(tiles * _TILE):
        tile, j, source = slot // _TILE, slot % _TILE, order[min(slot, len(points) - 1)]
        for axis in range(3):
            places[tile, axis, j] = points[source, axis]
            boxes[tile, axis] = min(boxes[tile, axis], points[source, axis])
            boxes[tile, 3 + axis] = min(boxes[tile, 3 + axis], -points[source, axis])
        for term in range(jets.shape[0] if slot < len(points) else 0):
            for channel in range(jets.shape[1]):
                weights[tile, term, channel, j] = jets[term, channel, source]
    return places, weights, boxes


@inlined
def _gaussian(squared: float) -> float:
    """exp(-squared / 2) to 1e-13, as a 64th power of a short series: unlike libm's, it vectorises."""
    bounded, root = min(squared, 100.0), 0.0
    for power in range(len(_SERIES) - 1, -1, -1):
        root = root * bounded + _SERIES[power]
    for _ in range(6):
        root *= root
    return root


@kernel
def _sum(
    places: Floats, weights: Floats, boxes: Floats, points: Floats, order: Indices, sigma: float, jets: Floats
) -> None:
    width, plain = places.shape[2], jets.shape[1] == 1 and weights.shape[1] == 1
    gaussians, factors, hermite = np.empty(width), np.empty(width), np.ones((3, 4, width))
    box = np.empty(6)
    for first in range(0, len(order), _BATCH):
        batch = order[first : first + _BATCH]
        box[:] = np.inf
        for i in batch:
            for axis in range(3):
                box[axis], box[3 + axis] = min(box[axis], points[i, axis]), min(box[3 + axis], -points[i, axis])
        for tile in range(len(places)):
            gap = 0.0
            for axis in range(3):
                gap += max(boxes[tile, axis] + box[3 + axis], boxes[tile, 3 + axis] + box[axis], 0.0) ** 2
            if gap > REACH**2:
                continue
            for i in batch:
                gap = 0.0
                for axis in range(3):
                    gap += max(boxes[tile, axis] - points[i, axis], boxes[tile, 3 + axis] + points[i, axis], 0.0) ** 2
                if gap > REACH**2:
                    continue
                x, y, z = points[i, 0], points[i, 1], points[i, 2]
                for j in range(width):
                    squared = (places[tile, 0, j] - x) ** 2 + (places[tile, 1, j] - y) ** 2
                    gaussians[j] = _gaussian(squared + (places[tile, 2, j] - z) ** 2)
                if plain:
                    _accumulate(gaussians, weights, tile, 0, jets, i, 0)
                    continue
                for axis in range(3):
                    for j in range(width):
                        towards = places[tile, axis, j] - points[i, axis]
                        hermite[axis, 1, j] = towards / sigma
                        hermite[axis, 2, j] = (towards**2 - 1) / sigma**2
                        hermite[axis, 3, j] = towards * (towards**2 - 3) / sigma**3
                for term in range(jets.shape[1]):
                    for pole in range(weights.shape[1]):
                        a = DERIVATIVES[term, 0] + DERIVATIVES[pole, 0]
                        b = DERIVATIVES[term, 1] + DERIVATIVES[pole, 1]
                        c = DERIVATIVES[term, 2] + DERIVATIVES[pole, 2]
                        sign = -1.0 if pole else 1.0
                        for j in range(width):
                            factors[j] = sign * gaussians[j] * hermite[0, a, j] * hermite[1, b, j] * hermite[2, c, j]
                        _accumulate(factors, weights, tile, pole, jets, i, term)


@inlined
def _accumulate(factors: Floats, weights: Floats, tile: int, pole: int, jets: Floats, i: int, term: int) -> None:
    for channel in range(weights.shape[2]):
        total = 0.0
        for j in range(_TILE):
            total += factors[j] * weights[tile, pole, channel, j]
        jets[i, term, channel] += total
