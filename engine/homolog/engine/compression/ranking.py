"""Compression for every m at once, from one ordering and one Cholesky factor."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.compression.projection import factorise, field_at
from homolog.engine.compression.samplers import order_centres
from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike, as_shape
from homolog.engine.kernels.devices import choose_device, guarded
from homolog.engine.kernels.sums import as_rows, gram
from homolog.engine.measures.compressed import Compression
from homolog.engine.measures.measure import RESOLUTION, Measure, resolve_sigma, squared_norm
from homolog.engine.measures.representations import choose_metric, measure_of
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import MAX_CONTROL_POINTS, CompressionSettings
from homolog.engine.shapes.shape import Shape

_DEFAULTS = CompressionSettings()
_ERROR_SEARCH = (1_000, 2_500, 5_000, 10_000, MAX_CONTROL_POINTS)
_COLUMNS_AT_ONCE = 4_096


class Ranking:
    """Control points in order, of which the first m are the compression for m."""

    centres: Floats
    """(M, 3), in file units."""
    errors: Floats
    """(M,): the relative error at m = 1, 2, ..., never less than the sums can resolve."""

    @guarded
    def __init__(self, shape: Shape, settings: CompressionSettings, progress: Progress = silent) -> None:
        self.metric = choose_metric(settings.metric, shape)
        self.sigma = sigma = resolve_sigma(settings.sigma, shape.size)
        progress(0, "Choosing control points")
        origin = shape.bounds.mean(axis=0)
        whole = measure_of(shape, self.metric, sigma, origin, choose_device(settings.device))
        self.n = whole.n
        if min(settings.m, self.n) > MAX_CONTROL_POINTS:
            raise InputError(f"m must be at most {MAX_CONTROL_POINTS:,}: its kernel matrix has to fit in memory")
        order = order_centres(whole, sigma, settings.m, settings.sampler, settings.seed, portion(progress, 0, 0.4))
        self._points = whole.centres[:, order]
        self.centres = as_rows(self._points) + origin
        values = field_at(whole, self._points, sigma, portion(progress, 0.4, 0.7))
        self._factor, jitter = factorise(self._points, sigma)
        self._whitened: Tensor = torch.linalg.solve_triangular(self._factor, values.T, upper=False)

        # Each point removes its whitened value's square from the squared error. Counting back from the error that
        # is left at the end, which is summed as a difference, keeps small errors from cancelling.
        weights = self._weights(len(self.centres))
        residual = whole.minus(Measure(self._points, weights))
        gains = self._whitened.square().sum(1).cpu().numpy()
        left = squared_norm(residual, sigma, tolerance=0.01, scale=gains.sum(), progress=portion(progress, 0.7, 1))
        squared = np.cumsum([left + jitter * float(weights.square().sum()), *gains[::-1]])[::-1]
        if not squared[0] > 0:
            raise InputError(f"{shape.name}: its {self.metric} is zero at this sigma, so there is nothing to compress")
        self._squared_norm = float(squared[0])
        self.errors = np.maximum(np.sqrt(squared[1:] / squared[0]), RESOLUTION)
        self.errors[self.n - 1 :] = 0

        # What is kept leaves the GPU, which belongs to the next job.
        self._device, self._squared_weights = settings.device, float(whole.weights.square().sum())
        self._all_centres, self._own_weights = whole.centres.cpu(), whole.weights[:, order].cpu()
        self._points, self._factor, self._whitened = self._points.cpu(), self._factor.cpu(), self._whitened.cpu()

    def at(self, m: int) -> Compression:
        """The compression to the first m points, or to all that were ranked."""
        m = min(max(m, 1), len(self.centres))
        weights = self._own_weights if m == self.n else self._weights(m)
        error = float(self.errors[m - 1])
        return Compression(self.centres[:m], as_rows(weights), self.sigma, self.metric, self.n, error)

    def chosen_by(self, settings: CompressionSettings) -> Compression:
        """The compression to `settings.m` points, or to the fewest that meet `settings.error`."""
        return self.at(settings.m if settings.error is None else int((self.errors > settings.error).sum()) + 1)

    @guarded
    def trace_bounds(self, progress: Progress = silent) -> Floats:
        """(M,): Theorem 3's bound on each of `errors`, from squared error <= |weights|_F^2 tr(K - Q)."""
        device = choose_device(self._device)
        points, factor = self._points.to(device), self._factor.to(device)
        explained = torch.zeros_like(points[0])
        for index, centres in enumerate(self._all_centres.to(device).split(_COLUMNS_AT_ONCE, 1)):
            progress(index * _COLUMNS_AT_ONCE / self.n, "Summing the trace bound")
            columns = gram(points, centres, self.sigma)
            explained += torch.linalg.solve_triangular(factor, columns, upper=False).square().sum(1)
        traces = (self.n - explained.cumsum(0)).clamp(min=0)
        bounds: Floats = (self._squared_weights * traces / self._squared_norm).sqrt().cpu().numpy()
        return bounds

    def _weights(self, m: int) -> Tensor:
        # Zeros past m give the leading block's solution without copying the block.
        whitened = self._whitened.clone()
        whitened[m:] = 0
        weights: Tensor = torch.linalg.solve_triangular(self._factor.mT, whitened, upper=True)[:m].T
        return weights


@guarded
def rank_control_points(
    shape: ShapeLike, settings: CompressionSettings = _DEFAULTS, *, progress: Progress = silent
) -> Ranking:
    """Rank `settings.m` control points, or with `settings.error` enough of them to meet it."""
    shape = as_shape(shape)
    if settings.error is None:
        return Ranking(shape, settings, progress)
    for m in _ERROR_SEARCH:
        ranking = Ranking(shape, replace(settings, m=m), progress)
        if ranking.errors[-1] <= settings.error:
            return ranking
    raise InputError(
        f"{shape.name}: {m:,} control points, the most allowed, leave an error of {ranking.errors[-1]:.2g}; "
        "allow more error, or widen sigma"
    )


def compress(
    shape: ShapeLike, settings: CompressionSettings = _DEFAULTS, *, progress: Progress = silent
) -> Compression:
    """Compress to `settings.m` control points, or to the fewest that meet `settings.error`.

    >>> from homolog.resources import demo_paths
    >>> compress(demo_paths()[0], CompressionSettings(sigma="5%", m=300)).weights.shape
    (300, 12)
    """
    return rank_control_points(shape, settings, progress=progress).chosen_by(settings)
