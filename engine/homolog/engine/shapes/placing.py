"""Bringing landmarks into their shape's frame, and refusing those that do not lie on it."""

from dataclasses import replace

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.shapes.landmarks import FLIP, Landmarks
from homolog.engine.shapes.shape import Shape

TYPICAL_GAP = 0.05
"""Most landmarks must lie within this share of the bounding box's diagonal from their shape."""
OUTSIDE_GAP = 0.1
"""None may lie outside the bounding box by more than this share. Inside, a joint's centre is far from any surface."""
STAND_IN_CELLS = 2_000


def stand_in(shape: Shape, coarse: Shape | None = None) -> Shape:
    """A small copy that serves in place of `shape` for `place_on`, and as the frame of `Shape.moved_to`.

    A `coarse` copy that is at hand saves time.
    """
    from homolog.engine.shapes.decimation import decimate

    small = decimate(coarse or shape, STAND_IN_CELLS)
    return Shape.from_clean(small.vertices, small.triangles, small.segments, name=shape.name).moved_to(
        small.vertices, shape
    )


def place_on(landmarks: Landmarks, shape: Shape) -> Landmarks:
    """The landmarks in their shape's frame. Refuses those that lie far off it."""
    from homolog.engine.shapes.proximity import Proximity  # It brings numba, which reading a file does not need.

    converted = landmarks.converted(shape.original.convention)
    if not len(converted.points):
        return converted
    proximity, diagonal = Proximity(shape), float(np.linalg.norm(np.ptp(shape.bounds, axis=0)))

    def typical_gap(points: Floats) -> float:
        return float(np.median(proximity.distances(points)))

    def outside(points: Floats) -> Floats:
        gaps: Floats = np.linalg.norm(points - points.clip(*shape.bounds), axis=1)
        return gaps

    offset = shape.original.scanner_offset
    points, flipped = converted.points, converted.points * FLIP - offset
    if offset.any():
        # Slicer's files are usually in the scanner's coordinates, and plain tables in the surface's own.
        usual, other = (points - offset, points) if landmarks.convention else (points, points - offset)
        points = other if 2 * typical_gap(other) < typical_gap(usual) else usual
    gap, flipped_gap = typical_gap(points), typical_gap(flipped)
    near, stray = gap <= TYPICAL_GAP * diagonal, outside(points).max() > OUTSIDE_GAP * diagonal
    flipped_within = outside(flipped).max() <= OUTSIDE_GAP * diagonal
    # A shape around the origin stays near its flipped landmarks, so a far better fit counts as well.
    flip_fits = flipped_gap <= TYPICAL_GAP * diagonal and flipped_within and flipped_gap < gap
    if near and not stray and not (flip_fits and gap > max(10 * flipped_gap, 0.005 * diagonal)):
        return replace(converted, points=points)
    if stray and near and not flip_fits:
        worst = outside(points).argmax()
        raise InputError(
            f"landmark {converted.labels[worst]!r} lies far off {shape.name}: {outside(points)[worst]:.3g} away"
        )
    other_convention = "LPS" if (landmarks.convention or converted.convention) == "RAS" else "RAS"
    remedy = f"tag them as {other_convention}, or negate their x and y"
    advice = "flipping between LPS and RAS would not fit either: check the specimen and the units"
    if flip_fits:
        advice = f"flipping between LPS and RAS would fit: {remedy}"
    elif flipped_within and stray:
        advice = f"flipping between LPS and RAS would put them inside the shape, though off its surface: {remedy}"
    raise InputError(f"the landmarks lie far off {shape.name} (typically {gap:.3g}; it spans {diagonal:.3g}); {advice}")
