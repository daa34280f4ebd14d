"""From a shape to the rows that an encoder reads."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from homolog.engine.descriptors.histograms import histograms
from homolog.engine.descriptors.surfels import Resampler, Surfels
from homolog.engine.shapes.axes import principal_axes
from homolog.engine.shapes.sampling import pick_evenly
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.settings import Architecture

POINTS = 1_035
ANCHORS = 512
HALF_TURNS = ((1.0, 1.0, 1.0), (1.0, -1.0, -1.0), (-1.0, 1.0, -1.0), (-1.0, -1.0, 1.0))


class Prepared(NamedTuple):
    rows: NDArray[Any]
    size: float


def prepare(shape: Shape, architecture: Architecture, random: np.random.Generator, draws: int = 1) -> Prepared:
    """Sample `shape` for an encoder. `local` takes `draws` independent sets of anchors, to average out the sampling."""
    resampler = Resampler(shape, random)
    draws = draws if architecture.encoder == "local" else 1
    rows = [rows_of(resampler.draw(), resampler.size, architecture, random) for _ in range(draws)]
    return Prepared(np.vstack(rows), resampler.size)


def rows_of(surfels: Surfels, size: float, architecture: Architecture, random: np.random.Generator) -> NDArray[Any]:
    """A histogram for each anchor, or the coordinates of each point. Neighbouring rows lie near each other."""
    if architecture.encoder == "local":
        return histograms(surfels, ANCHORS, random)
    points = surfels.points[pick_evenly(surfels.points, surfels.areas, POINTS, random)]
    points = onto_principal_axes(points) if architecture.pca else points - points.mean(axis=0)
    return (points if architecture.scale_free else points * size).astype(np.float32)


def onto_principal_axes(points: NDArray[Any]) -> NDArray[Any]:
    """Centre and turn the points. The result is unique up to a half turn about each axis."""
    frame = principal_axes(Shape.from_clean(points, np.empty((0, 3), np.int64), np.empty((0, 2), np.int64)))
    turned: NDArray[Any] = ((points - frame.centroid) @ frame.axes.T).astype(points.dtype)
    return turned
