"""What people have decided about single landmarks. It is kept apart from all that a run computes, and never dropped."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np

from homolog.engine.populations.landmarking.placement import Placement
from homolog.engine.populations.layout import CORRECTIONS, open_json, write_json
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.mesh import Convention

_VERSION = 1


@dataclass(frozen=True)
class Correction:
    point: tuple[float, ...] | None
    """In the specimen's own frame. None marks the landmark missing."""
    geometry: str
    """The digest of the shape that it was made on."""
    accepted: bool = False
    """Whether it was only confirmed where Homolog had put it, and so says nothing new."""

    def is_stale(self, geometry: str) -> bool:
        return self.geometry not in ("", geometry)


Corrections: TypeAlias = Mapping[str, Mapping[str, Correction]]
"""By specimen and by label."""


def load_corrections(folder: Path) -> dict[str, dict[str, Correction]]:
    if not (folder / CORRECTIONS).exists():
        return {}
    with open_json(folder / CORRECTIONS, "list of corrections", _VERSION) as stored:
        return {name: {key: _read(each) for key, each in own.items()} for name, own in stored["specimens"].items()}


def save_corrections(corrections: Corrections, folder: Path) -> None:
    stored = {name: {key: asdict(each) for key, each in own.items()} for name, own in corrections.items() if own}
    write_json(folder / CORRECTIONS, {"specimens": stored}, _VERSION)


def corrected(placement: Placement, corrections: Corrections, name: str) -> Landmarks:
    """A specimen's landmarks as they are exported. A correction on a shape that has since changed is doubtful."""
    placed, own = placement.placed[name], corrections.get(name, {})
    points, statuses, uncertainties = placed.points.copy(), [*placed.statuses], placed.uncertainties.copy()
    for row, key in enumerate(placement.keys):
        if correction := own.get(key):
            points[row], uncertainties[row] = correction.point or np.nan, np.nan
            statuses[row] = "doubtful" if correction.is_stale(placed.geometry) else "corrected"
    marks = placement.template.with_rows(points, statuses=cast(Any, statuses), uncertainties=uncertainties)
    return replace(marks, name=name, convention=cast(Convention, placed.convention))


def _read(stored: Mapping[str, Any]) -> Correction:
    point = stored["point"] and tuple(np.array(stored["point"], float).reshape(3).tolist())
    return Correction(point, str(stored["geometry"]), bool(stored["accepted"]))
