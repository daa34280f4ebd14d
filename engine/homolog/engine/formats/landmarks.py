"""Loading and saving landmarks, whatever their format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.formats import (
    amira,
    long_table,
    morphologika,
    nts,
    picked_points,
    point_table,
    slicer,
    tps,
    wide_table,
)
from homolog.engine.formats.catalogue import (
    LANDMARK_SIGNATURES,
    LANDMARK_SUFFIXES,
    LANDMARKS,
    POINT_TABLE,
    format_of,
    named_format,
    naming,
    reading,
    stem_of,
    suffix_of,
    unpacked,
)
from homolog.engine.formats.point_table import SPECIMEN, PointTable
from homolog.engine.formats.text import read_head
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.mesh import LABEL, Mesh
from homolog.engine.shapes.pairing import loose_spelling
from homolog.engine.shapes.placing import place_on
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, atomic_write

SLICER_SUFFIXES = (".fcsv", ".mrk.json", ".json")
NAMED_AS_LANDMARKS = re.compile(r"landmark|fiducial|(?<![a-z])lmk?s?(?![a-z])", re.IGNORECASE)
_READERS: dict[str, Callable[[Path, str], list[Landmarks]]] = {
    ".fcsv": slicer.read_fcsv,
    **dict.fromkeys((".mrk.json", ".json"), slicer.read_json),
    ".tps": tps.read,
    **dict.fromkeys((".nts", ".dta"), nts.read),
    ".pp": picked_points.read,
    **dict.fromkeys((".landmarkascii", ".landmarkbin", ".am"), amira.read_landmarks),
    "morphologika": morphologika.read,
}
_WRITERS_OF_MANY: dict[str, Callable[[Sequence[Landmarks], Path], None]] = {
    ".tps": tps.write,
    **dict.fromkeys((".nts", ".dta"), nts.write),
}
_WRITERS_OF_ONE: dict[str, Callable[[Landmarks, Path], None]] = {
    ".fcsv": slicer.write_fcsv,
    **dict.fromkeys((".mrk.json", ".json"), slicer.write_json),
    ".pp": picked_points.write,
    **dict.fromkeys((".landmarkascii", ".landmarkbin", ".am"), amira.write_landmarks),
}


def is_landmark_file(path: PathLike) -> bool:
    """Whether a file is in a format for landmarks, or is a table of them, going by its labels, layout or name."""
    named = named_format(path)
    if named is not POINT_TABLE and suffix_of(path) != ".am":
        return named is LANDMARKS
    try:
        with reading(path), unpacked(Path(path)) as plain:
            if format_of(plain) is not POINT_TABLE:
                return format_of(plain) is LANDMARKS
            if wide_table.holds_specimens(plain) or point_table.has_labels(plain):
                return True
            if not point_table.is_shorter_than(plain):
                return False
            may_name_specimens = any(key.startswith(long_table.LIKELY_SPECIMENS) for key in point_table.titles(plain))
            return bool(NAMED_AS_LANDMARKS.search(stem_of(path))) or (
                may_name_specimens and bool(load_specimens(plain)[1:])
            )
    except InputError:
        return False


def load_specimens(path: PathLike) -> list[Landmarks]:
    """The landmarks of each specimen in a file. Most formats can hold many."""
    name = stem_of(path)
    with reading(path), unpacked(Path(path)) as plain:
        if format_of(plain) not in (POINT_TABLE, LANDMARKS):
            raise InputError(f"is not a landmark file: those end in {' '.join(LANDMARK_SUFFIXES)}")
        specimens = _reader(plain)(plain, name)
        if not any(specimen.row_count for specimen in specimens):
            raise InputError("holds no landmark")
    defaults = [name] if len(specimens) == 1 else [f"{name} {k + 1}" for k in range(len(specimens))]
    return [replace(each, name=each.name or default) for each, default in zip(specimens, defaults, strict=True)]


def load_landmarks(path: PathLike, on: Shape | None = None, *, specimen: str | None = None) -> Landmarks:
    """One specimen's landmarks, converted to the convention of the shape that they are `on` and checked against it.

    Of a file with many specimens, this takes the one named `specimen`, or else the one named like the shape.
    """
    specimens = load_specimens(path)
    with naming(path):
        if len(specimens) > 1 or specimen is not None:
            specimens = [_named(specimens, on.name if on is not None and specimen is None else specimen)]
        if not specimens[0].labels:
            raise InputError(f"specimen {specimens[0].name!r} has no landmark with a position")
        return specimens[0] if on is None else place_on(specimens[0], on)


def landmarks_on(shape: Shape, landmarks: Landmarks | PathLike | None) -> Landmarks | None:
    """Landmarks, given as themselves or as a file, in the shape's convention."""
    if landmarks is None or isinstance(landmarks, Landmarks):
        return landmarks and landmarks.converted(shape.original.convention)
    return load_landmarks(landmarks, on=shape)


def save_landmarks(landmarks: Landmarks, path: PathLike, on: Shape | None = None) -> None:
    """Write one specimen's landmarks, atomically, in the format that `path` names.

    Give the shape that they are `on` where it may be FreeSurfer's: Slicer's files are then in its scan's coordinates.
    """
    if on is not None and suffix_of(path) in SLICER_SUFFIXES:
        landmarks = landmarks.converted(on.original.convention)
        landmarks = replace(landmarks, points=landmarks.points + on.original.scanner_offset)
    with naming(path), atomic_write(path) as draft:
        _write([landmarks], draft, with_names=False)


def save_specimens(specimens: Sequence[Landmarks], path: PathLike, *, wide: bool = False) -> None:
    """Write many specimens, each under its name, to one .tps, .nts or .csv, atomically.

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


def _reader(path: Path) -> Callable[[Path, str], list[Landmarks]]:
    """Several programs give their own formats the suffix of a plain table."""
    if suffix_of(path) in _READERS:
        return _READERS[suffix_of(path)]
    for key, signature in LANDMARK_SIGNATURES.items():
        if re.match(signature, read_head(path)):
            return _READERS[key]
    if wide_table.holds_specimens(path):
        return wide_table.read
    return lambda path, name: long_table.specimens_of(point_table.read_points(path, silent), name)


def _named(specimens: Sequence[Landmarks], wanted: str | None) -> Landmarks:
    if wanted is not None:
        for spell in (str, loose_spelling):
            matches = [each for each in specimens if spell(wanted) in map(spell, (each.name, stem_of(each.name)))]
            if len(matches) == 1:
                return matches[0]
    names = ", ".join(each.name for each in specimens[:5]) + ", ..." * (len(specimens) > 5)
    advice = "choose one" if wanted is None else f"exactly one must be named {wanted!r}"
    raise InputError(f"holds {len(specimens)} specimens ({names}); {advice}")


def _as_mesh(specimens: Sequence[Landmarks]) -> Mesh:
    labels, points = zip(*(specimen.rows() for specimen in specimens), strict=True)
    arrays: dict[str, NDArray[Any]] = {LABEL: np.array([label for each in labels for label in each], str)}
    if len(specimens) > 1:
        arrays[SPECIMEN] = np.repeat(_distinct_names(specimens), list(map(len, points)))
    for title, column in long_table.detail_columns(specimens).items():
        arrays[title] = np.array(column, np.float64 if title == "uncertainty" else str)
    return Mesh(np.concatenate(points), point_data=arrays, convention=specimens[0].convention or "LPS")


def _distinct_names(specimens: Sequence[Landmarks]) -> list[str]:
    """Where a column of names is all that keeps specimens apart, no two may share one."""
    names = [specimen.name for specimen in specimens]
    return names if len(set(names)) == len(names) else [f"{name} ({k + 1})" for k, name in enumerate(names)]


def _write(specimens: Sequence[Landmarks], path: Path, *, with_names: bool, wide: bool = False) -> None:
    suffix = suffix_of(path)
    if suffix in _WRITERS_OF_MANY:
        _WRITERS_OF_MANY[suffix](specimens, path)
    elif suffix in (".csv", ".tsv") or (suffix == ".txt" and with_names):
        names, separator = _distinct_names(specimens), "," if suffix == ".csv" else "\t"
        if wide:
            wide_table.write(specimens, names, path, separator)
        else:
            long_table.write(specimens, names if with_names else None, path, separator)
    elif len(specimens) != 1:
        raise InputError("several specimens can be saved only as .tps, .nts or .csv")
    elif suffix in _WRITERS_OF_ONE:
        _WRITERS_OF_ONE[suffix](specimens[0], path)
    elif suffix in (*POINT_TABLE.suffixes, ".particles"):
        point_table.write(_as_mesh([replace(specimens[0], details=())]), path)
    else:
        raise InputError(f"landmarks cannot be saved under this suffix; use one of {' '.join(LANDMARK_SUFFIXES)}")
