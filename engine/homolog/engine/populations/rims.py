"""Keeping what happens at an open surface's rim out of the statistics, since a rim is often only a crop."""

import numpy as np

from homolog.engine.arrays import Floats, Mask
from homolog.engine.registration.plan import unit_frame
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.shape import Shape

_MARGIN = 0.15
"""As a share of the girth."""
_MOST_LEFT_OUT = 0.4
"""A narrow or ragged surface is nearly all margin."""


def away_from_rims(points: Floats, shape: Shape, settings: RegistrationSettings) -> Mask:
    """Which of the points on the shape count. With a boundary weight of 1 the rim is anatomy, and all do."""
    rim = shape.edges.ends[shape.edges.triangle_counts == 1]
    if not len(rim) or settings.boundary_weight == 1:
        return np.ones(len(points), bool)
    distances = distances_to(points, Shape.from_clean(shape.vertices, shape.triangles[:0], rim))
    return np.asarray(distances >= min(_MARGIN / unit_frame(shape).scale, np.quantile(distances, _MOST_LEFT_OUT)))
