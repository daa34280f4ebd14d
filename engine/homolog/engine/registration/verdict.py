"""Whether a registration deserves to be called a fit."""

import numpy as np

from homolog.engine.alignment import Finding
from homolog.engine.arrays import Floats
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.shape import Shape

_FAR = 0.03
"""As a share of the target's girth."""
_MOST_UNMATCHED = 0.03


def find_faults(
    moved: Shape, target: Shape, gaps: tuple[Floats, Floats], least_jacobian: float, girth: float
) -> list[Finding]:
    """A sentence for each reason not to trust the fit. `gaps` are from `moved` to the target, and back."""
    faults = []
    for side, other, distances in ((moved, target, gaps[0]), (target, moved, gaps[1])):
        limit = _FAR * girth + _spacing(other)
        cells, sizes = side.simplices()
        far = distances > limit
        unmatched = np.average(far[cells].mean(axis=1), weights=sizes + 1e-300) if far.any() else 0
        if unmatched > _MOST_UNMATCHED:
            faults.append(
                Finding(
                    "unmatched",
                    f"Poor fit: {unmatched:.0%} of the {'moved source' if side is moved else 'target'} is more than "
                    f"{limit:.3g} from the other shape. They may overlap only in part, or differ in topology or pose; "
                    "paired landmarks can help.",
                )
            )
    if least_jacobian <= 0:
        faults.append(
            Finding("folded", f"The warp folds space: its Jacobian determinant falls to {least_jacobian:.3g}.")
        )
    return faults


def _spacing(shape: Shape) -> float:
    """How far from a cloud a point on its surface can be."""
    if shape.kind != "points" or len(shape.vertices) < 2:
        return 0.0
    half = Shape.from_clean(shape.vertices[1::2], shape.triangles, shape.segments)
    return float(np.quantile(distances_to(shape.vertices[::2][:: 1 + len(shape.vertices) // 10_000], half), 0.9))
