"""Going through a finished study's landmarks by hand."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.errors import InputError
from homolog.engine.populations import layout
from homolog.engine.populations.landmarking.corrections import Correction, Corrections, corrected, load_corrections
from homolog.engine.populations.landmarking.edits import current_corrections
from homolog.engine.populations.landmarking.placement import Placement
from homolog.engine.populations.landmarking.tables import leave_one_out_rows, write_landmarks
from homolog.engine.populations.publishing import publishing
from homolog.engine.populations.running.folder import locked
from homolog.engine.populations.study import Study
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.landmarks import Landmarks, Status

Decision: TypeAlias = ArrayLike | Literal["accept", "missing", "undo"]

_URGENCY: dict[Status, int] = {"doubtful": 0, "estimated": 1, "missing": 1, "found": 2}


class Doubt(NamedTuple):
    """One landmark of one specimen that nobody has looked at yet."""

    specimen: str
    label: str
    row: int
    status: Status
    uncertainty: float | None


@dataclass(frozen=True, eq=False)
class Review:
    """A study's landmarks as they stand, with any edits made in its files. Each change gives a new one."""

    study: Study
    placement: Placement
    corrections: Corrections

    @classmethod
    def of(cls, study: Study) -> "Review":
        if (placement := Placement.load(study)) is None:
            raise InputError(f"{study.folder}: this study has no landmarks")
        return cls(study, placement, current_corrections(study, placement))

    @property
    def template(self) -> Landmarks:
        return self.placement.template

    def landmarks(self, specimen: str) -> Landmarks:
        return corrected(self.placement, self.corrections, self.study.named(specimen).name)

    def errors(self) -> list[tuple[str, int, float, float]]:
        """For each calibrated landmark: its label, its voters' count, and their mean and RMS leave-one-out error."""
        return leave_one_out_rows(self.placement)

    def queue(self) -> list[Doubt]:
        """From the most doubtful to the least: by status, and then by uncertainty for the specimen's size."""
        ranked = []
        for specimen in self.study.fitted:
            decided, marks = self.corrections.get(specimen.name, {}), self.landmarks(specimen.name)
            expected = ~np.isnan(self.template.rows()[1][:, 0])
            for row, (label, entry) in enumerate(zip(self.placement.keys, marks.entries(), strict=True)):
                status, uncertainty = entry.detail.status or "found", entry.detail.uncertainty
                if status != "corrected" and not (status == "missing" and (label in decided or not expected[row])):
                    rank = _URGENCY[status], -(uncertainty or 0) / (specimen.size or 1)
                    ranked.append((rank, Doubt(specimen.name, label, row, status, uncertainty)))
        return [doubt for _, doubt in sorted(ranked, key=lambda each: each[0])]

    def decide(self, specimen: str, label: str, decision: Decision) -> "Review":
        """Move a landmark to a point in the specimen's frame, accept it, mark it missing, or undo any of these.

        The study's files are updated at once. The other specimens gain from it with `recalibrate` or the next run.
        """
        with self._latest() as now:
            own = dict(now.corrections.get(specimen, {}))
            if correction := now._correction(specimen, label, decision):
                own[label] = correction
            else:
                own.pop(label, None)
            corrections, stored = {**now.corrections, specimen: own}, load_corrections(self.study.folder)
            changed = {name for name in corrections if corrections[name] != stored.get(name, {})} | {specimen}
            return replace(now, corrections=corrections)._written(
                changed if layout.PLACEMENT in now.study.files else None
            )

    def recalibrate(self, progress: Progress = silent) -> "Review":
        """Place all landmarks anew, with every correction so far as a vote. Nothing is refitted."""
        from homolog.engine.populations.correspondence import Correspondence
        from homolog.engine.populations.landmarking.carrying import Marking, place_landmarks
        from homolog.engine.populations.running.tasks import InProcessRunner

        with self._latest() as now:
            study, before, template = now.study, now.placement, now.study.load_template()
            correspondence = Correspondence.load(study)
            marking = Marking.of(before, correspondence, template)
            fits = study.folder.joinpath, InProcessRunner()
            placement = place_landmarks(study, marking, now.corrections, template, correspondence, *fits, progress)
            return replace(now, placement=placement, corrections=current_corrections(study, before))._written(None)

    @contextmanager
    def _latest(self) -> Iterator["Review"]:
        with locked(self.study.folder):
            yield Review.of(Study.read(Path(self.study.folder)))

    def _correction(self, specimen: str, label: str, decision: Decision) -> Correction | None:
        if label not in self.placement.keys:
            raise InputError(f"{self.study.folder}: has no landmark {label!r}")
        geometry = self.placement.placed[self.study.named(specimen).name].geometry
        if isinstance(decision, str) and decision in ("accept", "missing", "undo"):
            point = self.landmarks(specimen).rows()[1][self.placement.keys.index(label)]
            if decision == "accept" and np.isfinite(point).all():
                earlier = self.corrections.get(specimen, {}).get(label)
                return Correction(tuple(point.tolist()), geometry, accepted=earlier is None or earlier.accepted)
            return None if decision == "undo" else Correction(None, geometry)
        if isinstance(decision, str) or np.shape(decision) != (3,) or not np.isfinite(decision).all():
            raise InputError(f"give a point of three numbers, or accept, missing or undo; not {decision!r}")
        return Correction(tuple(np.asarray(decision, float).tolist()), geometry)

    def _written(self, only: set[str] | None) -> "Review":
        with publishing(self.study, self.study, keeping=True) as publication:
            specimens = write_landmarks(publication.draft, self.placement, self.corrections, self.study.specimens, only)
            publication.study = replace(self.study, specimens=tuple(specimens))
            publication.placement, publication.corrections = self.placement, self.corrections
        return replace(self, study=Study.load(self.study.folder))
