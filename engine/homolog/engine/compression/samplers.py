"""Each sampler gives an ordering of a measure's centres, whose first m serve for any m."""

import numpy as np
import torch
from torch import Tensor

from homolog.engine.compression.greedy import greedy_order
from homolog.engine.compression.leverage import block_scores, draw, draw_evenly, recursive_scores
from homolog.engine.compression.projection import field_at
from homolog.engine.measures.measure import Measure
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import Sampler

_POOL = 20_000
_MOST_GREEDY = 5_000
"""The factor of this many takes 800 MB. Later places are filled by leverage."""


def order_centres(
    measure: Measure, sigma: float, m: int, sampler: Sampler, seed: int, progress: Progress = silent
) -> Tensor:
    """The indices of m distinct centres, or of all where there are fewer."""
    random = np.random.default_rng(seed)
    candidates = random.choice(measure.n, min(measure.n, max(_POOL, 2 * m)), replace=False)
    pool = torch.tensor(candidates, device=measure.centres.device)
    points, m = measure.centres[:, pool], min(m, measure.n)
    if sampler == "uniform":
        return pool[:m]
    if sampler == "rls-recursive":
        return pool[draw(recursive_scores(points, sigma, m, random, progress), random)[:m]]
    order = draw_evenly(points, block_scores(points, sigma, random), random)
    if sampler == "greedy":
        values = field_at(measure, points, sigma, portion(progress, 0, 0.5))
        best = greedy_order(points, values, sigma, min(m, _MOST_GREEDY), random, portion(progress, 0.5, 1))
        order = np.concatenate([best, order[~np.isin(order, best)]])
    return pool[order[:m]]
