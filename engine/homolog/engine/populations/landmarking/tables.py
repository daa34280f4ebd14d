"""A study's landmarks as files, for each specimen and for all together."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from homolog.engine.formats import save_landmarks, save_specimens, write_csv
from homolog.engine.populations import layout
from homolog.engine.populations.fingerprints import file_digest
from homolog.engine.populations.landmarking.corrections import Corrections, corrected, save_corrections
from homolog.engine.populations.landmarking.placement import Placement
from homolog.engine.populations.specimen import Specimen
from homolog.engine.shapes.landmarks import Landmarks

VARIANCE_NOTE = (
    "Carried landmarks vary less than those that people place: they keep about 60% of the experts' shape variance. "
    "Do not compare their variance with that of hand-placed landmarks, nor use one kind for one group "
    "and the other kind for another."
)


def write_landmarks(
    draft: Path,
    placement: Placement,
    corrections: Corrections,
    specimens: Sequence[Specimen],
    only: Collection[str] | None = None,
) -> list[Specimen]:
    """All tables, and the own files of all specimens or `only` some. Gives the specimens, with their new figures."""
    sets = {name: corrected(placement, corrections, name) for name in placement.placed}
    save_corrections(corrections, draft)
    for name in sets if only is None else sets.keys() & only:
        marks = sets[name]
        save_landmarks(marks, draft / name / layout.LONG_TABLE)
        in_scan = replace(marks, points=marks.points + placement.placed[name].scanner_offset)
        save_landmarks(in_scan, draft / name / layout.SLICER)
    together = [*sets.values()]
    save_landmarks(placement.template, draft / layout.TEMPLATE_LANDMARKS)
    for file in (layout.LONG_TABLE, layout.WIDE_TABLE, layout.TPS):
        save_specimens(together, draft / file, wide=file == layout.WIDE_TABLE)
    if mirrored := {specimen.name for specimen in specimens if specimen.mirrored}:
        # Procrustes analysis does not reflect, so it needs all specimens on one side.
        turned = [
            replace(each, points=each.points * [-1, 1, 1]) if each.name in mirrored else each for each in together
        ]
        save_specimens(turned, draft / layout.SAME_SIDE)
    _write_gaps(draft, placement)
    _write_sliders(draft, placement.template)
    if errors := leave_one_out_rows(placement):
        write_csv(draft / layout.CALIBRATION, ["label", "specimens", "mean_error", "rmse"], errors)
    (draft / layout.LANDMARK_NOTE).write_text(VARIANCE_NOTE + "\n", encoding="utf-8")
    digests = {path.relative_to(draft).as_posix(): file_digest(path) for path in draft.rglob("landmarks*.*")}
    replace(placement, digests={**placement.digests, **digests}).save(draft / layout.PLACEMENT)
    return [_measured(each, placement, sets[each.name]) if each.name in sets else each for each in specimens]


def leave_one_out_rows(placement: Placement) -> list[tuple[str, int, float, float]]:
    """For each landmark that several shapes have by hand: its label, how many, and their mean and RMS error."""
    columns = (errors[np.isfinite(errors)] for errors in placement.errors.T)
    return [
        (key, len(errors), float(errors.mean()), float(np.sqrt((errors**2).mean())))
        for key, errors in zip(placement.keys, columns, strict=False)
        if len(errors)
    ]


def _measured(specimen: Specimen, placement: Placement, marks: Landmarks) -> Specimen:
    points, whole = marks.points, len(marks.points) == len(placement.template.points)
    size = float(np.sqrt(points.var(axis=0).sum() * len(points))) if whole else None
    farthest = float(np.nan_to_num(placement.placed[specimen.name].distances).max())
    return replace(specimen, centroid_size=size, landmark_distance=farthest if len(points) else None)


def _write_gaps(draft: Path, placement: Placement) -> None:
    rows = (
        [name, label, *(None if np.isnan(value) else float(value) for value in values)]
        for name, placed in placement.placed.items()
        for label, *values in zip(placement.template.rows()[0], placed.distances, placed.disagreements, strict=True)
    )
    write_csv(draft / layout.GAPS, ["specimen", "label", "distance", "disagreement"], rows)


def _write_sliders(draft: Path, template: Landmarks) -> None:
    """The `curves` matrix of geomorph's gpagen, which counts rows from 1."""
    triples: list[tuple[int, int, int]] = []
    for rows, closed in template.curves():
        numbers = [row + 1 for row in ([rows[-1], *rows, rows[0]] if closed else rows)]
        triples += zip(numbers, numbers[1:], numbers[2:], strict=False)
    if triples:
        write_csv(draft / layout.SLIDERS, ["before", "slide", "after"], triples)
