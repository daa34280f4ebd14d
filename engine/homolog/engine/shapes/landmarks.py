"""Labelled points on a shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.shapes.mesh import Convention
from homolog.engine.shapes.repair import placed
from homolog.engine.shapes.shape import Shape

FLIP = np.array([-1.0, -1.0, 1.0])
"""Between LPS and RAS, either way."""
TYPICAL_GAP = 0.05
"""Most landmarks must lie within this share of the bounding box's diagonal from their shape."""
OUTSIDE_GAP = 0.1
"""None may lie outside the bounding box by more than this share. Inside, a joint's centre is far from any surface."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """One specimen's landmarks.

    >>> Landmarks(("nose",), np.array([[1.0, 2.0, 3.0]]), "RAS").converted("LPS").points.tolist()
    [[-1.0, -2.0, 3.0]]
    """

    labels: tuple[str, ...]
    points: Floats
    """(landmarks, 3), all finite."""
    convention: Convention | None = None
    """None where the file does not say: the points are then taken to be in their mesh's convention."""
    name: str = "landmarks"
    missing: tuple[tuple[int, str], ...] = ()
    """The row and the label of each landmark that the file lists without a position. Exports keep those rows."""
    labelled: bool = True
    """False where the labels are merely the rows' numbers."""

    @classmethod
    def from_rows(
        cls, labels: Sequence[str] | None, points: Floats, convention: Convention | None = None, name: str = "landmarks"
    ) -> "Landmarks":
        """From a file's rows, where NaN marks a missing landmark and a blank label stands for the row's number."""
        names = [str(label) or str(k + 1) for k, label in enumerate([""] * len(points) if labels is None else labels)]
        present = placed(points)
        kept = tuple(label for label, has_place in zip(names, present, strict=True) if has_place)
        missing = tuple((int(row), names[row]) for row in np.flatnonzero(~present))
        return cls(kept, points[present], convention, name, missing, labels is not None and any(labels))

    def rows(self) -> tuple[list[str], Floats]:
        """The labels and points in the file's order, with NaN for those that are missing."""
        labels = list(self.labels)
        for row, label in self.missing:
            labels.insert(row, label)
        places = [row - earlier for earlier, (row, _) in enumerate(self.missing)]
        return labels, np.insert(np.asarray(self.points, np.float64), np.array(places, np.int64), np.nan, axis=0)

    def converted(self, convention: Convention) -> "Landmarks":
        flipped = self.convention not in (None, convention)
        return replace(self, points=self.points * FLIP + 0.0 if flipped else self.points, convention=convention)


def place_on(landmarks: Landmarks, shape: Shape) -> Landmarks:
    """The landmarks in their shape's convention. Refuses those that lie far off it."""
    from homolog.engine.shapes.proximity import distances_to  # It brings numba, which reading a file does not need.

    converted = landmarks.converted(shape.original.convention)
    points, diagonal = converted.points, float(np.linalg.norm(np.ptp(shape.bounds, axis=0)))
    both = np.concatenate([points, points * FLIP])
    gap, flipped_gap = np.median(distances_to(both, shape).reshape(2, -1), axis=1)
    outside = np.linalg.norm(both - both.clip(*shape.bounds), axis=1).reshape(2, -1)
    stray, flipped_stray = outside.max(axis=1) > OUTSIDE_GAP * diagonal
    # A shape around the origin stays near its flipped landmarks, so a far better fit counts as well.
    flip_fits = flipped_gap <= TYPICAL_GAP * diagonal and not flipped_stray and flipped_gap < gap
    if (
        gap <= TYPICAL_GAP * diagonal
        and not stray
        and not (flip_fits and gap > max(10 * flipped_gap, 0.005 * diagonal))
    ):
        return converted
    if stray and gap <= TYPICAL_GAP * diagonal and not flip_fits:
        worst = outside[0].argmax()
        raise InputError(
            f"landmark {converted.labels[worst]!r} lies far off {shape.name}: {outside[0, worst]:.3g} away"
        )
    advice = "flipping between LPS and RAS would not fit either: check the specimen and the units"
    if flip_fits:
        other = "LPS" if (landmarks.convention or converted.convention) == "RAS" else "RAS"
        advice = f"flipping between LPS and RAS would fit: tag them as {other}, or negate their x and y"
    raise InputError(f"the landmarks lie far off {shape.name} (typically {gap:.3g}; it spans {diagonal:.3g}); {advice}")


def pair_landmarks(a: Landmarks, b: Landmarks) -> tuple[Floats, Floats]:
    """The points of two specimens that correspond: by label where labels match, and otherwise by order.

    >>> a = Landmarks(("tip", "base"), np.array([[0.0, 0, 1], [0, 0, 0]]))
    >>> b = Landmarks(("base", "tip"), np.array([[5.0, 5, 5], [5, 5, 7]]))
    >>> pair_landmarks(a, b)[1].tolist()
    [[5.0, 5.0, 7.0], [5.0, 5.0, 5.0]]
    """
    (labels_a, points_a), (labels_b, points_b) = a.rows(), b.rows()
    keys_a, keys_b = ([label.strip().casefold() for label in labels] for labels in (labels_a, labels_b))
    if len(set(keys_a)) < len(keys_a) or len(set(keys_b)) < len(keys_b):
        keys_a, keys_b = labels_a, labels_b  # Case may be all that tells two landmarks apart.
    rows_a, rows_b = ({key: row for row, key in enumerate(keys)} for keys in (keys_a, keys_b))
    shared = [key for key in rows_a if key in rows_b]
    distinct = a.labelled and b.labelled and len(rows_a) == len(keys_a) and len(rows_b) == len(keys_b)
    same_count, contained = len(keys_a) == len(keys_b), len(shared) == min(len(keys_a), len(keys_b))
    in_place = all(rows_a[key] == rows_b[key] for key in shared)
    renumbered = all(key.isdecimal() for key in keys_a + keys_b)  # From 0 in one file and from 1 in the other.
    if distinct and (contained or (len(shared) >= 3 and not (same_count and (in_place or renumbered)))):
        points_a, points_b = points_a[[rows_a[key] for key in shared]], points_b[[rows_b[key] for key in shared]]
    elif not same_count:
        raise InputError(
            f"the {len(keys_a)} landmarks of {a.name} and the {len(keys_b)} of {b.name} cannot be paired: "
            "give them the same labels, or the same number in the same order"
        )
    both = placed(points_a) & placed(points_b)
    if not both.any():
        raise InputError(f"no landmark has a position in both {a.name} and {b.name}")
    return points_a[both], points_b[both]
