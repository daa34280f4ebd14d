"""Ridge leverage scores: how much of the kernel's span each point alone accounts for."""

import math

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from homolog.engine.arrays import Indices
from homolog.engine.kernels.sums import as_rows, gram
from homolog.engine.progress import Progress
from homolog.engine.shapes.spatial import spatial_order

_BLOCK = 1_000
_RIDGE = 0.1
_BLOCKS = 3
_COLUMNS_AT_ONCE = 250
_ROWS_AT_ONCE = 4_096


def draw(scores: Tensor, random: np.random.Generator) -> Indices:
    """All indices, in the order of successive draws in proportion to the scores."""
    return np.argsort(random.exponential(size=len(scores)) / np.maximum(scores.double().cpu().numpy(), 1e-300))


def draw_evenly(points: Tensor, scores: Tensor, random: np.random.Generator) -> Indices:
    """As `draw`, but stratified along a space-filling curve, so that no prefix has clumps or gaps by chance."""
    order = spatial_order(as_rows(points))
    ends = np.cumsum(scores.double().cpu().numpy()[order])
    steps = np.zeros(1)
    while len(steps) < len(order):  # Each pass halves the gaps between the steps so far.
        steps = np.concatenate([steps, steps + 0.5 / len(steps)])
    hits = order[np.searchsorted(ends, (steps + random.random()) % 1 * ends[-1])]
    sequence = np.concatenate([hits, draw(scores, random)])
    return sequence[np.sort(np.unique(sequence, return_index=True)[1])]


def block_scores(points: Tensor, sigma: float, random: np.random.Generator) -> Tensor:
    """Divide and conquer: exact scores within random blocks.

    Scores vary smoothly in space, so a few blocks are solved, and every other point takes its nearest member's score.
    """
    size = min(_BLOCK, points.shape[1])
    members = points[:, random.permutation(points.shape[1])[: size * min(_BLOCKS, points.shape[1] // size)]]
    identity = torch.eye(size, device=points.device)
    scores = []
    for block in members.split(size, 1):
        factor = torch.linalg.cholesky(gram(block.double(), block.double(), sigma).float() + _RIDGE * identity)
        for first in range(0, size, _COLUMNS_AT_ONCE):  # The inverse is triangular too, so its zeros are passed over.
            columns = identity[first:, first : first + _COLUMNS_AT_ONCE]
            inverse = torch.linalg.solve_triangular(factor[first:, first:], columns, upper=False)
            scores.append(1 - _RIDGE * inverse.square().sum(0))
    return torch.cat(scores)[KDTree(as_rows(members)).query(as_rows(points))[1]].clamp(min=1e-6)


def recursive_scores(points: Tensor, sigma: float, m: int, random: np.random.Generator, progress: Progress) -> Tensor:
    """Musco and Musco's recursion: a weighted sample of half the points scores twice as many."""
    count = points.shape[1]
    shuffled = torch.tensor(random.permutation(count), device=points.device)
    levels = max(1, math.ceil(math.log2(count / m)))
    sample = points[:, shuffled[: math.ceil(count / 2**levels)]]
    chances = torch.ones_like(sample[0])
    oversampling = math.log(m + 2)
    rank = math.ceil(m / (4 * oversampling))
    scores = points.new_empty(count)
    for level in range(levels - 1, -1, -1):
        members = shuffled[: math.ceil(count / 2**level)]
        matrix = gram(sample, sample, sigma)
        spectrum = torch.linalg.eigvalsh(matrix / (chances[:, None] * chances).sqrt())
        ridge = max(float(spectrum[:-rank].sum()) / rank, 1e-6)
        factor = torch.linalg.cholesky(matrix + torch.diag(ridge * chances))
        for rows in members.split(_ROWS_AT_ONCE):
            progress(0.5**level / 2, "Choosing control points")
            explained = torch.linalg.solve_triangular(factor, gram(sample, points[:, rows], sigma), upper=False)
            scores[rows] = ((1 - explained.square().sum(0)) / ridge).clamp(1e-12, 1)
        odds = (scores[members] * m / scores[members].sum()).clamp(max=1)
        kept = torch.tensor(random.random(len(members)), device=points.device) < odds
        kept[odds.argmax()] = True
        sample, chances = points[:, members[kept]], odds[kept]
    return scores
