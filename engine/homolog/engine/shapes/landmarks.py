"""Labelled points on a shape."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.arrays import Floats, Indices
from homolog.engine.shapes.mesh import Convention
from homolog.engine.shapes.repair import placed

Status: TypeAlias = Literal["found", "doubtful", "missing", "estimated", "corrected"]
STATUSES: tuple[Status, ...] = get_args(Status)

FLIP = np.array([-1.0, -1.0, 1.0])
"""Between LPS and RAS, either way."""
CURVE_KINDS = ("Curve", "ClosedCurve", "TpsCurve", "TpsOutline")


@dataclass(frozen=True)
class Group:
    """Consecutive landmarks that belong together, such as a curve or a patch."""

    kind: str
    """The type of a Slicer markup, such as "Fiducial" or "ClosedCurve"; or "TpsCurve" or "TpsOutline"."""
    name: str = ""
    number: int = 0
    """Tells neighbouring groups apart."""
    style: str = ""
    """A Slicer markup's other properties, as JSON."""

    @property
    def closed(self) -> bool:
        return self.kind in ("ClosedCurve", "TpsOutline")


@dataclass(frozen=True)
class Detail:
    """What is known of a landmark besides its label and its position."""

    status: Status | None = None
    """None for a landmark that Homolog did not carry."""
    uncertainty: float | None = None
    """How far from its true place it is expected to lie."""
    description: str = ""
    group: Group | None = None


class Entry(NamedTuple):
    """One row of a landmark file."""

    label: str
    point: Floats
    """NaN if the landmark is missing."""
    detail: Detail = Detail()


@dataclass(frozen=True, eq=False)
class Landmarks:
    """One specimen's landmarks. `labels` and `points` are of those with a position; a file's rows hold the rest too.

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
    details: tuple[Detail, ...] = ()
    """One for each row, or none at all. To add or remove rows, use `with_entries`."""

    @classmethod
    def from_rows(
        cls,
        labels: Sequence[str] | None,
        points: Floats,
        convention: Convention | None = None,
        name: str = "landmarks",
        details: Sequence[Detail] = (),
    ) -> "Landmarks":
        """From a file's rows, where NaN marks a missing landmark and a blank label stands for the row's number."""
        names = [str(label) or str(k + 1) for k, label in enumerate([""] * len(points) if labels is None else labels)]
        present = placed(points)
        if any(detail.status for detail in details):
            present &= np.array([detail.status != "missing" for detail in details])
            details = [
                detail if has_place else replace(detail, status="missing", uncertainty=None)
                for detail, has_place in zip(details, present, strict=True)
            ]
        kept = tuple(label for label, has_place in zip(names, present, strict=True) if has_place)
        missing = tuple((int(row), names[row]) for row in np.flatnonzero(~present))
        known = tuple(details) if set(details) - {Detail()} else ()
        return cls(kept, points[present], convention, name, missing, labels is not None and any(labels), known)

    def rows(self) -> tuple[list[str], Floats]:
        """The labels and points in the file's order, with NaN for those that are missing."""
        labels = list(self.labels)
        for row, label in self.missing:
            labels.insert(row, label)
        places = [row - earlier for earlier, (row, _) in enumerate(self.missing)]
        return labels, np.insert(np.asarray(self.points, np.float64), np.array(places, np.int64), np.nan, axis=0)

    def entries(self) -> list[Entry]:
        """Every row, with all that is known of it."""
        return list(map(Entry, *self.rows(), self._row_details))

    @property
    def row_count(self) -> int:
        return len(self.labels) + len(self.missing)

    @property
    def placed_rows(self) -> Indices:
        """The row of each of `points`."""
        return np.delete(np.arange(self.row_count), [row for row, _ in self.missing])

    @property
    def carried(self) -> bool:
        """Whether Homolog placed them, so that they have statuses."""
        return any(detail.status for detail in self.details)

    @property
    def statuses(self) -> tuple[Status, ...]:
        """One for each row. A landmark that was placed by hand counts as found."""
        absent = dict(self.missing)
        return tuple("missing" if k in absent else each.status or "found" for k, each in enumerate(self._row_details))

    @property
    def uncertainties(self) -> Floats:
        """One for each row, and NaN where it is not known."""
        return np.array([detail.uncertainty for detail in self._row_details], np.float64)

    def groups(self) -> list[tuple[Group | None, range]]:
        """The rows of each curve, patch or list of points, in order. None stands for plain landmarks."""
        runs, start = [], 0
        for group, members in groupby(detail.group for detail in self._row_details):
            runs.append((group, range(start, start := start + len(list(members)))))
        return runs

    def curves(self) -> list[tuple[range, bool]]:
        """The rows along each curve, and whether it is closed."""
        return [(rows, group.closed) for group, rows in self.groups() if group and group.kind in CURVE_KINDS]

    def with_rows(
        self, points: ArrayLike, *, statuses: Sequence[Status] | None = None, uncertainties: ArrayLike | None = None
    ) -> "Landmarks":
        """The same landmarks at new places, given for every row. NaN, or the status "missing", makes one missing.

        >>> marks = Landmarks(("nose", "tail"), np.zeros((2, 3)))
        >>> moved = marks.with_rows(np.ones((2, 3)), statuses=["found", "missing"], uncertainties=[0.1, 4.0])
        >>> moved.labels, moved.missing, moved.uncertainties.tolist()
        (('nose',), ((1, 'tail'),), [0.1, nan])
        """
        # One that gains a position is missing no more.
        kept = [None if detail.status == "missing" else detail.status for detail in self._row_details]
        chosen: Sequence[Status | None] = kept if statuses is None else statuses
        spreads = self.uncertainties if uncertainties is None else np.asarray(uncertainties, np.float64)
        details = [
            replace(detail, status=status, uncertainty=spread if math.isfinite(spread) else None)
            for detail, status, spread in zip(self._row_details, chosen, spreads.tolist(), strict=True)
        ]
        labels = self.rows()[0]
        moved = self.from_rows(labels, np.asarray(points, np.float64), self.convention, self.name, details)
        return replace(moved, labelled=self.labelled)

    def with_points(
        self, points: ArrayLike, *, statuses: Sequence[Status] | None = None, uncertainties: ArrayLike | None = None
    ) -> "Landmarks":
        """As `with_rows`, given one value for each of `self.points`. Those that were missing stay so."""
        rows, all_points, spreads = self.placed_rows, self.rows()[1], self.uncertainties
        all_points[rows] = points
        if uncertainties is not None:
            spreads[rows] = uncertainties
        all_statuses = None
        if statuses is not None:
            by_row = dict(zip(rows.tolist(), statuses, strict=True))
            all_statuses = [by_row.get(row, "missing") for row in range(self.row_count)]
        return self.with_rows(all_points, statuses=all_statuses, uncertainties=spreads)

    def with_entries(self, entries: Iterable[Entry]) -> "Landmarks":
        """Other rows for the same specimen: how landmarks are added, renamed or removed."""
        entries = list(entries)
        labels = [entry.label for entry in entries]
        points = np.array([entry.point for entry in entries], np.float64).reshape(-1, 3)
        edited = self.from_rows(labels, points, self.convention, self.name, [entry.detail for entry in entries])
        return replace(edited, labelled=self.labelled or labels != self.rows()[0])

    def converted(self, convention: Convention) -> "Landmarks":
        flipped = self.convention not in (None, convention)
        return replace(self, points=self.points * FLIP + 0.0 if flipped else self.points, convention=convention)

    def to_record(self) -> dict[str, Any]:
        """Plain values for JSON, from which `from_record` gives the same landmarks back."""
        return {**asdict(self), "points": self.points.tolist()}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Landmarks":
        labels = tuple(map(str, record["labels"]))
        return cls(
            labels,
            np.array(record["points"], np.float64).reshape(len(labels), 3),
            record["convention"],
            str(record["name"]),
            tuple((int(row), str(label)) for row, label in record["missing"]),
            bool(record["labelled"]),
            tuple(
                Detail(**detail | {"group": detail["group"] and Group(**detail["group"])})
                for detail in record.get("details", ())
            ),
        )

    @property
    def _row_details(self) -> tuple[Detail, ...]:
        return self.details if len(self.details) == self.row_count else (Detail(),) * self.row_count
