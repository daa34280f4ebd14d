"""Finding what a user has changed in a study's landmark files, in a spreadsheet, in Slicer or by a script."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from homolog.engine.arrays import Floats, Mask
from homolog.engine.errors import InputError
from homolog.engine.formats import load_specimens
from homolog.engine.formats.catalogue import naming
from homolog.engine.populations.fingerprints import file_digest
from homolog.engine.populations.landmarking.corrections import Correction, corrected, load_corrections
from homolog.engine.populations.landmarking.placement import Placement
from homolog.engine.populations.layout import LONG_TABLE, SAME_SIDE, SLICER, TPS, WIDE_TABLE
from homolog.engine.populations.study import Study
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.pairing import pair

_UNMOVED = 1e-6
"""Of the landmarks' extent."""
_SHOWN_DECIMALS = range(1, 10)


def current_corrections(study: Study, placement: Placement | None = None) -> dict[str, dict[str, Correction]]:
    """Those that are stored, and the edits made since. Where two files disagree, the one saved last wins."""
    corrections, placement = load_corrections(study.folder), placement or Placement.load(study)
    if placement is None:
        return corrections
    stored = {name: dict(own) for name, own in corrections.items()}
    mirrored = {specimen.name for specimen in study.specimens if specimen.mirrored}
    paths = dict.fromkeys((LONG_TABLE, WIDE_TABLE, TPS, SAME_SIDE))
    owners = paths | {f"{name}/{file}": name for name in placement.placed for file in (LONG_TABLE, SLICER)}
    present = [file for file in owners.keys() & study.files if (study.folder / file).is_file()]
    touched = [file for file in present if file_digest(study.folder / file) != placement.digests.get(file)]
    for file in sorted(touched, key=lambda file: ((study.folder / file).stat().st_mtime_ns, file)):
        for name, edited in _read(study.folder / file, owners[file], placement):
            placed, before = placement.placed[name], corrected(placement, stored, name)
            if file == SAME_SIDE and name in mirrored:
                edited = replace(edited, points=edited.points * [-1, 1, 1])
            with naming(study.folder / file):
                for row, point, accepted in _changes(before, edited):
                    corrections.setdefault(name, {})[placement.keys[row]] = Correction(point, placed.geometry, accepted)
    return corrections


def _read(path: Path, owner: str | None, placement: Placement) -> Iterator[tuple[str, Landmarks]]:
    try:
        specimens = load_specimens(path)
    except InputError as error:
        raise InputError(f"{error}; it may hold your corrections, so mend it, or delete it to go on") from error
    # A spreadsheet turns the name 007 into 7.
    names = {name.lstrip("0"): name for name in placement.placed if name.isdecimal()} | {n: n for n in placement.placed}
    for marks in specimens:
        if name := owner or names.get(marks.name):
            placed = placement.placed[name]
            if path.name == SLICER:
                marks = marks.converted("RAS" if placed.convention == "RAS" else "LPS")
                marks = replace(marks, points=marks.points - placed.scanner_offset)
            yield name, marks


def _changes(written: Landmarks, edited: Landmarks) -> Iterator[tuple[int, tuple[float, ...] | None, bool]]:
    """The row, the new place or None, and whether only its status was changed. A deleted row is a missing landmark."""
    (labels, before), (own_labels, own_points) = written.rows(), edited.rows()
    same_rows = labels == own_labels or (len(labels) == len(own_labels) and not edited.labelled)
    partners = np.arange(len(labels)) if same_rows else pair(written, edited).partners
    after = np.where(partners[:, None] < 0, np.nan, own_points[partners])
    tolerance = _UNMOVED * float(np.ptp(written.points, axis=0).max() if len(written.points) else 0) + 1e-12
    unmoved, old, new = _unmoved(before, after, tolerance), written.statuses, np.take(edited.statuses, partners)
    for row, point in enumerate(after):
        if not unmoved[row] or (new[row] == "corrected" and old[row] in ("found", "doubtful", "estimated")):
            yield row, None if np.isnan(point).any() else tuple(point.tolist()), bool(unmoved[row])


def _unmoved(before: Floats, after: Floats, tolerance: float) -> Mask:
    """For each row. A spreadsheet saves only the decimals that it shows."""
    same = ((np.isnan(before) & np.isnan(after)) | (np.abs(after - before) <= tolerance)).all(axis=1)
    for decimals in _SHOWN_DECIMALS:
        same |= np.isclose(after, before.round(decimals), rtol=1e-12, atol=0).all(axis=1)
    return np.asarray(same)
