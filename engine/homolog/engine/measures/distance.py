"""The kernel distance between two shapes, as they lie."""

import math
import os
from dataclasses import dataclass

import numpy as np
import torch

from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike, as_shape, load
from homolog.engine.kernels.devices import choose_device, guarded
from homolog.engine.kernels.direct_cpu import REACH
from homolog.engine.kernels.sums import as_columns, box_around
from homolog.engine.measures.compressed import FORMAT, Compression
from homolog.engine.measures.measure import Measure, resolve_sigma, squared_norm
from homolog.engine.measures.representations import choose_metric, measure_of
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import DEFAULT_SIGMA, Device, Length, Metric, MetricChoice, resolve_length
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import holds_archive

_TOLERANCE = 5e-4


@dataclass(frozen=True)
class Distance:
    """None of these is squared."""

    distance: float
    norm_a: float
    norm_b: float
    sigma: float
    metric: Metric


@guarded
def distance(
    a: ShapeLike | Compression,
    b: ShapeLike | Compression,
    *,
    sigma: Length | None = None,
    metric: MetricChoice = "auto",
    device: Device = "auto",
    progress: Progress = silent,
) -> Distance:
    """Compare shapes or compressions without aligning them.

    A percentage is of the larger shape. A compression brings its own sigma and metric.

    >>> corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]
    >>> round(distance((corners, [[0, 1, 2]]), (corners, [[0, 1, 3], [0, 3, 2]]), sigma=0.5).distance, 4)
    3.5809
    """
    sides = [_open(side, progress) for side in (a, b)]
    shapes = [side for side in sides if isinstance(side, Shape)]
    places = [side.bounds if isinstance(side, Shape) else side.centres for side in sides]
    size = max(float(np.ptp(points, axis=0).max()) for points in places)
    for side in sides:
        if isinstance(side, Compression):
            if sigma is not None and not math.isclose(resolve_length(sigma, size), side.sigma, rel_tol=1e-6):
                raise InputError(f"a compression holds only at its own sigma, {side.sigma:.9g}, not at {sigma}")
            if metric not in ("auto", side.metric):
                raise InputError(f"a compression holds only in its own metric, {side.metric}, not in {metric}")
            sigma, metric, size = side.sigma, side.metric, max(size, side.sigma)
    width = resolve_sigma(DEFAULT_SIGMA if sigma is None else sigma, size)
    chosen, where, origin = choose_metric(metric, *shapes), choose_device(device), places[0].mean(axis=0)
    first, second = (
        measure_of(side, chosen, width, origin, where)
        if isinstance(side, Shape)
        else Measure(*(as_columns(rows, where, torch.float64) for rows in (side.centres - origin, side.weights)))
        for side in sides
    )
    squared_a = squared_norm(first, width, tolerance=_TOLERANCE, progress=portion(progress, 0, 0.25))
    squared_b = squared_norm(second, width, tolerance=_TOLERANCE, progress=portion(progress, 0.25, 0.5))
    box_a, box_b = box_around(first.centres), box_around(second.centres)
    squared = squared_a + squared_b
    if all(map(torch.equal, first, second)):
        squared = 0.0
    elif np.maximum(box_a[0] - box_b[1], box_b[0] - box_a[1]).max() < REACH * width:
        rest = portion(progress, 0.5, 1)
        squared = squared_norm(first.minus(second), width, tolerance=_TOLERANCE, scale=squared, progress=rest)
    return Distance(squared**0.5, squared_a**0.5, squared_b**0.5, width, chosen)


def _open(side: ShapeLike | Compression, progress: Progress) -> Shape | Compression:
    if isinstance(side, str | os.PathLike):
        return Compression.load(side) if holds_archive(side, FORMAT) else load(side, progress=progress)
    return side if isinstance(side, Compression) else as_shape(side)
