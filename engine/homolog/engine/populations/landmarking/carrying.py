"""Calibrating a study's landmarks and carrying them to every specimen, by the warps that are already fitted."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.errors import HomologError
from homolog.engine.populations.analysis.calibration import calibrate
from homolog.engine.populations.analysis.procrustes import fitted
from homolog.engine.populations.correspondence import Correspondence, Corresponding
from homolog.engine.populations.fingerprints import geometry_digest
from homolog.engine.populations.fitting import Design, own_device, size_of
from homolog.engine.populations.landmarking.corrections import Corrections
from homolog.engine.populations.landmarking.placement import Placed, Placement, Voter
from homolog.engine.populations.layout import CORRESPONDENCE
from homolog.engine.populations.running.tasks import Failure, Runner, Task
from homolog.engine.populations.study import Study
from homolog.engine.progress import Progress
from homolog.engine.registration import Warp
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.proximity import Proximity, distances_to
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Subject

_DOUBTFUL_RATIO, _DOUBTFUL_ERROR = 5, 0.03
"""A landmark is doubtful if it is this many times as uncertain as is usual, and by this share of the size."""
_DOUBTFUL_GAP = 0.1
"""Or if it arrives this share of the size further from the surface than it lies on the template."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Marking:
    """All that landmarks are placed from, apart from the fits and the corrections."""

    template: Landmarks
    outsiders: Sequence[Voter]
    given: Mapping[str, Floats]
    """By specimen, those that were placed by hand."""

    @classmethod
    def of(cls, placement: Placement, correspondence: Correspondence, template: Shape) -> "Marking":
        """As a finished study had it. One of version 1 stored no voters."""
        outsiders = placement.outsiders or [Voter.template(placement.template, template, correspondence.points)]
        given = {name: placed.given for name, placed in placement.placed.items()}
        return cls(template=placement.template, outsiders=outsiders, given=given)


def place_landmarks(
    study: Study,
    marking: Marking,
    corrections: Corrections,
    template: Shape,
    correspondence: Correspondence,
    folder_of: Callable[[str], Path],
    runner: Runner,
    progress: Progress,
) -> Placement:
    voters = [*marking.outsiders, *specimen_voters(study, marking, corrections, correspondence, folder_of)]
    points, sample, size = correspondence.points, correspondence.sample, size_of(template)
    votes, shapes = np.array([each.landmarks for each in voters]), np.array([each.points for each in voters])
    found = calibrate(template, template.vertices[points.indices], points.weights, votes, shapes, sample.points)
    limit = max(_DOUBTFUL_RATIO * float(np.nanmedian(found.uncertainties)), _DOUBTFUL_ERROR * size)
    depths = distances_to(found.points.reshape(-1, 3), template).reshape(found.uncertainties.shape)
    lone = np.isfinite(votes).all(axis=2).sum(axis=0) < 2
    unconfirmed = lone & np.isin(marking.template.statuses, ("doubtful", "estimated"))
    placed: dict[str, Placed] = {}

    def tick(*_: object) -> None:
        progress(len(placed) / len(study.fitted), "Carrying the landmarks")

    def tasks() -> Iterator[tuple[str, Task[Placed]]]:
        for row, specimen in enumerate(study.fitted):
            statuses = np.where(unconfirmed | (found.uncertainties[row] > limit), "doubtful", "found").tolist()
            marks = marking.template.with_rows(
                found.points[row], statuses=statuses, uncertainties=found.uncertainties[row]
            )
            given = marking.given.get(specimen.name, np.full_like(found.points[row], np.nan))
            aim = _Aim(marks, found.disagreements[row], depths[row], given, _DOUBTFUL_GAP * size)
            warp = Warp.load(folder_of(specimen.name) / "warp.npz", study.settings.device)
            options = study.options.snap, study.settings.estimate_missing
            yield specimen.name, partial(_carry, warp, study.load_specimen(specimen, tick), aim, *options)

    for name, result in runner.run(tasks(), tick):
        if isinstance(result, Failure):
            raise HomologError(f"the landmarks could not be carried to {name}: {result.cause}")
        placed[name] = result
    return Placement(
        marking.template, {each.name: placed[each.name] for each in study.fitted}, marking.outsiders, found.errors
    )


def specimen_voters(
    study: Study,
    marking: Marking,
    corrections: Corrections,
    correspondence: Correspondence,
    folder_of: Callable[[str], Path],
) -> Iterator[Voter]:
    """The well fitted specimens that have any landmark by hand."""
    keys, sample = Placement(marking.template, {}).keys, correspondence.sample
    for specimen, points, counted in zip(study.fitted, sample.points, sample.counted, strict=True):
        by_hand = marking.given.get(specimen.name, np.full((len(keys), 3), np.nan)).copy()
        own = corrections.get(specimen.name, {})
        for row, correction in ((row, own[key]) for row, key in enumerate(keys) if key in own):
            if not (correction.accepted or correction.is_stale(specimen.geometry)):
                by_hand[row] = correction.point or np.nan
        if counted and np.isfinite(by_hand).any():
            warp = Warp.load(folder_of(specimen.name) / "warp.npz", own_device(study.settings))
            yield Voter(specimen.name, _carried_back(warp, by_hand), points)


def outside_voter(name: str, by_hand: Floats, folder: Path, design: Design) -> Voter:
    """Of a shape whose fit is in the folder."""
    own, points = Corresponding.load(folder / CORRESPONDENCE), design.points
    places, warp = (
        design.template.whole.vertices[points.indices],
        Warp.load(folder / "warp.npz", own_device(design.settings)),
    )
    return Voter(
        name,
        _carried_back(warp, by_hand),
        fitted(own.points[None], places, points.weights * own.present, points.removed)[0],
    )


def _carried_back(warp: Warp, points: Floats) -> Floats:
    """Onto the template, and NaN where the fit only inferred that part."""
    back = warp.apply(points, inverse=True)
    return np.where(warp.seen(back)[:, None], back, np.nan)


@dataclass(frozen=True, eq=False)
class _Aim:
    """One specimen's calibrated landmarks, still on the template."""

    landmarks: Landmarks
    disagreements: Floats
    depths: Floats
    """How far they lie from the template's surface, as a joint's centre does."""
    given: Floats
    largest_gap: float


def _carry(warp: Warp, subject: Subject, aim: _Aim, snap: bool, estimate_missing: bool, progress: Progress) -> Placed:
    shape, scale = subject.whole, warp.alignment.scale
    carried = warp.carry(aim.landmarks, estimate_missing=estimate_missing)
    points, statuses = carried.rows()[1], np.array(carried.statuses, object)
    nearest = Proximity(shape).nearest(points)
    distances, estimated = np.linalg.norm(nearest - points, axis=1), statuses == "estimated"
    distances[estimated] = np.nan
    excess = np.nan_to_num(distances - scale * aim.depths).clip(0)
    statuses[excess > scale * aim.largest_gap] = "doubtful"
    uncertainties = np.hypot(scale * aim.landmarks.uncertainties, excess)
    if snap:
        points[~estimated] = nearest[~estimated]
    by_hand = np.isfinite(aim.given).all(axis=1)
    points[by_hand], statuses[by_hand], uncertainties[by_hand] = aim.given[by_hand], "corrected", np.nan
    return Placed(
        points=points,
        statuses=statuses.tolist(),
        uncertainties=uncertainties,
        distances=distances,
        disagreements=scale * aim.disagreements,
        given=aim.given,
        convention=shape.original.convention,
        scanner_offset=shape.original.scanner_offset,
        geometry=geometry_digest(subject),
    )
