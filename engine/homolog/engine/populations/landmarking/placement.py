"""Where Homolog put a study's landmarks, before any correction. Comparing the tables with this finds a user's edits."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.formats import load_landmarks, load_specimens, read_table
from homolog.engine.populations import layout
from homolog.engine.populations.analysis.points import TemplatePoints
from homolog.engine.populations.study import Study
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import open_archive, open_npz, reporting_damage, save_archive

_FORMAT, _VERSION = "study landmarks", 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Placed:
    """One specimen's, with a row for each of the template's landmarks."""

    points: Floats
    statuses: Sequence[str]
    uncertainties: Floats
    distances: Floats
    """From the surface, before any snapping."""
    disagreements: Floats
    """How far the calibrating specimens' estimates lie from the landmark."""
    given: Floats
    """As placed by hand beforehand, and otherwise NaN."""
    convention: str
    scanner_offset: Floats
    geometry: str
    """The digest of the shape that they lie on."""


@dataclass(frozen=True, eq=False)
class Voter:
    """A shape that was landmarked by hand, in the template's frame."""

    name: str
    landmarks: Floats
    """Carried back to the template, and NaN where it has none."""
    points: Floats
    """Its corresponding points, which say how like another specimen it is."""

    @classmethod
    def template(cls, landmarks: Landmarks, shape: Shape, points: TemplatePoints) -> "Voter":
        return cls("template", landmarks.rows()[1], shape.vertices[points.indices])


@dataclass(frozen=True, eq=False)
class Placement:
    template: Landmarks
    placed: Mapping[str, Placed]
    outsiders: Sequence[Voter] = ()
    """Those voters that are not among the specimens, such as the template."""
    errors: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """(voters, landmarks): each one's error when it is left out of the calibration, in the template's units."""
    digests: Mapping[str, str] = field(default_factory=dict)
    """Of each file as it was written. Only those that differ have to be read."""

    @cached_property
    def keys(self) -> list[str]:
        """The labels, numbered where several landmarks share one."""
        seen, keys = Counter[str](), []
        for label in self.template.rows()[0]:
            seen[label] += 1
            keys.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
        return keys

    def save(self, path: Path) -> None:
        arrays = {"template": json.dumps(self.template.to_record()), "names": [*self.placed], "errors": self.errors}
        arrays |= _stacked("placed", Placed, [*self.placed.values()]) | _stacked("voter", Voter, self.outsiders)
        save_archive(path, _FORMAT, _VERSION, arrays | {"digests": json.dumps(self.digests)})

    @classmethod
    def load(cls, study: Study) -> "Placement | None":
        if layout.PLACEMENT not in study.files:
            return _from_version_1(study) if layout.TPS in study.files else None
        with open_archive(study.folder / layout.PLACEMENT, _FORMAT, _VERSION) as arrays:
            placed = dict(zip(map(str, arrays["names"]), _unstacked("placed", Placed, arrays), strict=True))
            template = Landmarks.from_record(json.loads(str(arrays["template"])))
            digests = json.loads(str(arrays.get("digests", "{}")))
            return cls(template, placed, _unstacked("voter", Voter, arrays), arrays["errors"], digests)


def _stacked(prefix: str, kind: Any, items: Sequence[object]) -> dict[str, Any]:
    return {f"{prefix}_{name}": np.array([getattr(each, name) for each in items]) for name in kind.__dataclass_fields__}


def _unstacked(prefix: str, kind: Any, arrays: Mapping[str, Any]) -> list[Any]:
    columns = {name: arrays[f"{prefix}_{name}"] for name in kind.__dataclass_fields__}
    rows = zip(*(each.tolist() if each.dtype.kind == "U" else each for each in columns.values()), strict=True)
    return [kind(**dict(zip(columns, row, strict=True))) for row in rows]


def _from_version_1(study: Study) -> Placement:
    """It kept no record, so the TPS file, which people seldom edit, stands for what was written."""
    template, placed = load_landmarks(study.folder / layout.TEMPLATE_LANDMARKS), {}
    unknown, gaps = np.full(template.row_count, np.nan), dict[str, list[list[str]]]()
    for name, _, *figures in read_table(study.folder / layout.GAPS).rows:
        gaps.setdefault(name, []).append(figures)
    for marks in load_specimens(study.folder / layout.TPS):
        with open_npz(study.folder / marks.name / "warp.npz", "warp") as warp:
            convention = str(warp["conventions"][1])
        distances, disagreements = unknown.copy(), unknown.copy()
        with reporting_damage(study.folder / layout.GAPS, "table of distances"):
            distances[marks.placed_rows], disagreements[marks.placed_rows] = np.array(gaps[marks.name], float).T
        placed[marks.name] = Placed(
            points=marks.rows()[1],
            statuses=marks.statuses,
            uncertainties=unknown,
            distances=distances,
            disagreements=disagreements,
            given=np.full((template.row_count, 3), np.nan),
            convention=convention,
            scanner_offset=np.zeros(3),
            geometry="",
        )
    return Placement(template, placed)
