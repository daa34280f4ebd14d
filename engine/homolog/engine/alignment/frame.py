"""The yardstick of a fit: a shape's girth, which is the same in any pose and any units."""

import numpy as np

from homolog.engine.alignment.similarity import Similarity
from homolog.engine.arrays import Floats
from homolog.engine.shapes.axes import principal_axes
from homolog.engine.shapes.shape import Shape

_THINNEST = 0.2
"""Of the longest side: what a flat shape counts as its thickness."""
_MOST_DEVIATIONS = 8


def unit_frame(shape: Shape) -> Similarity:
    """To coordinates along the shape's principal axes in which its girth, the cube root of its box's volume, is 1."""
    axes = principal_axes(shape)
    turned = Similarity.between(axes.centroid, axes.axes, np.zeros(3)).apply(shape.vertices)
    sides: Floats = np.array([np.ptp(column) for column in turned.T])
    # Specks far from the shape would stretch its box, but hardly its variances.
    sides = np.minimum(sides, _MOST_DEVIATIONS * np.sqrt(axes.variances))
    girth = np.prod(np.maximum(sides, _THINNEST * sides.max())) ** (1 / 3)
    return Similarity.between(axes.centroid, axes.axes / girth, np.zeros(3))
