"""Which of the files under a folder are shapes, which are landmarks, and which cannot be read."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from homolog.engine.errors import InputError
from homolog.engine.formats import point_table
from homolog.engine.formats.catalogue import (
    LANDMARKS,
    POINT_TABLE,
    is_gzipped,
    is_volume,
    named_format,
    natural_order,
    reading,
    stem_of,
    suffix_of,
    unpacked,
)
from homolog.engine.formats.landmarks import is_landmark_file
from homolog.engine.formats.text import read_head
from homolog.engine.formats.unread import unread_format
from homolog.engine.storage import PathLike

FEW_POINTS = 200
"""Beside larger shapes, a bare table of fewer points than this is taken for landmarks."""
MOST_BESIDE_A_MESH = 5_000
"""So is one of fewer than this whose name is a mesh's, or begins with it."""


@dataclass
class Found:
    shapes: list[Path] = field(default_factory=list)
    landmark_files: list[Path] = field(default_factory=list)
    unread: dict[Path, str] = field(default_factory=dict)
    """Shapes that are left out, each with the cause, such as a format that Homolog does not read."""

    @property
    def notes(self) -> list[str]:
        """What was passed over, in sentences for the user."""
        by_cause: dict[str, list[Path]] = {}
        for path, cause in self.unread.items():
            by_cause.setdefault(cause, []).append(path)
        notes = [
            f"Not read: {_names(paths)}. {'Each' if paths[1:] else 'It'} {cause}." for cause, paths in by_cause.items()
        ]
        return notes + [f"Passed over as landmarks: {_names(self.landmark_files)}."] * bool(self.landmark_files)


def survey(paths: Iterable[PathLike]) -> Found:
    """Sort the files under the given folders, each once and in a stable order. A file given by name is a shape."""
    kinds: dict[Path, tuple[Path, str]] = {}
    unread: dict[Path, str] = {}
    for path in map(Path, paths):
        if not path.is_dir():
            if kinds.get(path.resolve(), (path, ""))[1] != "shape":
                kinds.pop(path.resolve(), None)
                kinds[path.resolve()] = path, "shape"
            continue
        files = {file: _kind(file) for file in _files_under(path)}
        files |= dict.fromkeys(_bare_landmarks([file for file, kind in files.items() if kind == "shape"]), "landmarks")
        meshes = {(file.parent, stem_of(file)) for file in files if files[file] == "shape" and not is_volume(file)}
        for file, kind in files.items():
            if is_volume(file) and (file.parent, stem_of(file)) in meshes:
                unread[file] = "is a volume beside a mesh of the same name, which is taken in its place"
            elif kind:
                kinds.setdefault(file.resolve(), (file, kind))
            elif cause := _why_unread(file):
                unread[file] = cause
    shapes, marks = ([file for file, kind in kinds.values() if kind == wanted] for wanted in ("shape", "landmarks"))
    return Found(shapes, marks, {file: cause for file, cause in unread.items() if file.resolve() not in kinds})


def find_shape_files(paths: Iterable[PathLike]) -> list[Path]:
    """The given files, and the shape files under the given folders."""
    return survey(paths).shapes


def _files_under(folder: Path) -> Iterator[Path]:
    """Every file that is not hidden, in a stable order, through links but never twice through one folder."""
    visited = set()
    for root, folders, files in os.walk(folder, followlinks=True):
        if (real := Path(root).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted((name for name in folders if not name.startswith((".", "__MACOSX"))), key=natural_order)
        yield from (Path(root, name) for name in sorted(files, key=natural_order) if not name.startswith((".", "~$")))


def _kind(path: Path) -> str:
    named = named_format(path)
    if named is None or not path.is_file() or suffix_of(path) == ".json":
        return ""
    if is_landmark_file(path):
        return "landmarks"
    if named is LANDMARKS:
        return ""
    if not named.shares_suffix or (is_gzipped(path) and named is not POINT_TABLE):
        return "shape"
    try:
        with reading(path), unpacked(path) as plain:
            return "shape" if named.reader().holds_shape(plain) else ""
    except InputError:
        return ""


def _bare_landmarks(shapes: list[Path]) -> list[Path]:
    """The tables of x, y and z alone that are too short to be specimens like the others."""
    tables = [file for file in shapes if named_format(file) is POINT_TABLE and not is_gzipped(file)]
    meshes = {stem_of(file) for file in set(shapes) - set(tables)}

    def belongs_to_a_mesh(name: str) -> bool:
        return any(name[:end] in meshes for end in range(1, len(name) + 1) if not name[end : end + 1].isalnum())

    short = [
        file
        for file in tables
        if point_table.is_shorter_than(file, MOST_BESIDE_A_MESH if belongs_to_a_mesh(stem_of(file)) else FEW_POINTS)
    ]
    return short if meshes or any(not point_table.is_shorter_than(file, 5 * FEW_POINTS) for file in tables) else []


def _why_unread(path: Path) -> str | None:
    try:
        unread = unread_format(path, read_head(path) if path.is_file() else b"")
    except OSError:
        unread = unread_format(path)
    return unread.refusal if unread and unread.specimen else None


def _names(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths[:20]) + (f" and {len(paths) - 20:,} more" if paths[20:] else "")
