"""Loading and saving landmarks, whatever their format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.formats import long_table, point_table, slicer, tps, wide_table
from homolog.engine.formats.catalogue import (
    LANDMARK_SUFFIXES,
    LANDMARKS,
    POINT_TABLE,
    format_of,
    named_format,
    naming,
    reading,
    stem_of,
    suffix_of,
)
from homolog.engine.formats.point_table import LABEL, SPECIMEN, PointTable
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.mesh import Mesh
from homolog.engine.shapes.placing import place_on
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, atomic_write

SLICER_SUFFIXES = (".fcsv", ".mrk.json", ".json")


def is_landmark_file(path: PathLike) -> bool:
    """Whether a file is in a format for landmarks, or is a table that names each of its points."""
    named = named_format(path)
    try:
        with reading(path):
            return named is LANDMARKS or (format_of(Path(path)) is POINT_TABLE and point_table.has_labels(Path(path)))
    except InputError:
        return False


def load_specimens(path: PathLike) -> list[Landmarks]:
    """The landmarks of each specimen in a file. A TPS file, or a table with a `specimen` column, can hold many."""
    path = Path(path)
    with reading(path):
        chosen, name = format_of(path), stem_of(path)
        if chosen is POINT_TABLE:
            specimens = long_table.specimens_of(point_table.read_points(path, silent), name)
        elif chosen is not LANDMARKS:
            raise InputError(f"is not a landmark file: those end in {' '.join(LANDMARK_SUFFIXES)}")
        elif suffix_of(path) == ".tps":
            specimens = tps.read(path, name)
        else:
            specimens = [(slicer.read_fcsv if suffix_of(path) == ".fcsv" else slicer.read_json)(path, name)]
        if not any(specimen.labels for specimen in specimens):
            raise InputError("holds no landmark that has a position")
        return specimens


def load_landmarks(path: PathLike, on: Shape | None = None, *, specimen: str | None = None) -> Landmarks:
    """One specimen's landmarks, converted to the convention of the shape that they are `on` and checked against it.

    Of a file with many specimens, this takes the one named `specimen`, or else the one named like the shape.
    """
    specimens = load_specimens(path)
    with naming(path):
        if len(specimens) > 1 or specimen is not None:
            wanted = on.name if on is not None and specimen is None else specimen
            matches = [each for each in specimens if wanted in (each.name, stem_of(each.name))]
            if len(matches) != 1:
                names = ", ".join(each.name for each in specimens[:5]) + ", ..." * (len(specimens) > 5)
                advice = "choose one" if wanted is None else f"exactly one must be named {wanted!r}"
                raise InputError(f"holds {len(specimens)} specimens ({names}); {advice}")
            specimens = matches
        if not specimens[0].labels:
            raise InputError(f"specimen {specimens[0].name!r} has no landmark with a position")
        return specimens[0] if on is None else place_on(specimens[0], on)


def landmarks_on(shape: Shape, landmarks: Landmarks | PathLike | None) -> Landmarks | None:
    """Landmarks, given as themselves or as a file, in the shape's convention."""
    if landmarks is None or isinstance(landmarks, Landmarks):
        return landmarks and landmarks.converted(shape.original.convention)
    return load_landmarks(landmarks, on=shape)


def save_landmarks(landmarks: Landmarks, path: PathLike, on: Shape | None = None) -> None:
    """Write .csv (`label,x,y,z`), Slicer's .mrk.json or .fcsv, .tps or .pts, atomically.

    Give the shape that they are `on` where it may be FreeSurfer's: Slicer's files are then in its scan's coordinates.
    """
    if on is not None and suffix_of(path) in SLICER_SUFFIXES:
        landmarks = landmarks.converted(on.original.convention)
        landmarks = replace(landmarks, points=landmarks.points + on.original.scanner_offset)
    with naming(path), atomic_write(path) as draft:
        _write([landmarks], draft, with_names=False)


def save_specimens(specimens: Sequence[Landmarks], path: PathLike, *, wide: bool = False) -> None:
    """Write many specimens, each under its name, to one .tps or one .csv, atomically.

    The table has a row for each landmark (`specimen,label,x,y,z`), or if `wide` a row for each specimen.
    """
    with naming(path), atomic_write(path) as draft:
        _write(specimens, draft, with_names=True, wide=wide)


def read(path: Path, progress: Progress) -> Mesh:
    """A landmark file as a cloud whose arrays say which point is which."""
    return _as_mesh(load_specimens(path))


def write(mesh: Mesh, path: Path) -> None:
    table = PointTable(mesh.vertices, dict(mesh.point_data), mesh.convention)
    _write(long_table.specimens_of(table, "specimen"), path, with_names=False)


def _as_mesh(specimens: Sequence[Landmarks]) -> Mesh:
    labels, points = zip(*(specimen.rows() for specimen in specimens), strict=True)
    arrays: dict[str, NDArray[Any]] = {LABEL: np.array([label for each in labels for label in each], str)}
    if len(specimens) > 1:
        arrays[SPECIMEN] = np.repeat(_distinct_names(specimens), list(map(len, points)))
    return Mesh(np.concatenate(points), point_data=arrays, convention=specimens[0].convention or "LPS")


def _distinct_names(specimens: Sequence[Landmarks]) -> list[str]:
    """Where a column of names is all that keeps specimens apart, no two may share one."""
    names = [specimen.name for specimen in specimens]
    return names if len(set(names)) == len(names) else [f"{name} ({k + 1})" for k, name in enumerate(names)]


def _write(specimens: Sequence[Landmarks], path: Path, *, with_names: bool, wide: bool = False) -> None:
    suffix = suffix_of(path)
    if suffix == ".tps":
        tps.write(specimens, path)
    elif suffix in (".csv", ".tsv"):
        names, separator = _distinct_names(specimens), "," if suffix == ".csv" else "\t"
        if wide:
            wide_table.write(specimens, names, path, separator)
        else:
            long_table.write(specimens, names if with_names else None, path, separator)
    elif len(specimens) != 1:
        raise InputError("several specimens can be saved only as .tps or .csv")
    elif suffix == ".fcsv":
        slicer.write_fcsv(specimens[0], path)
    elif suffix in (".mrk.json", ".json"):
        slicer.write_json(specimens[0], path)
    elif suffix in POINT_TABLE.suffixes:
        point_table.write(_as_mesh(specimens), path)
    else:
        raise InputError(f"landmarks cannot be saved under this suffix; use one of {' '.join(LANDMARK_SUFFIXES)}")
