"""A study's specimens: finding their files, naming them, reading them, and finding them again after a move."""

import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import TypeAlias

from homolog.engine.errors import NOTICES, InputError
from homolog.engine.formats import (
    Found,
    SegmentChoice,
    find_subjects,
    load,
    load_subject,
    parts_warning,
    subject_name,
    survey,
)
from homolog.engine.populations.fingerprints import Stamp, geometry_digest, subject_digest
from homolog.engine.populations.layout import MANIFEST, RESERVED, STATISTICS
from homolog.engine.populations.settings import StudyOptions
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.subject import Subject
from homolog.engine.storage import PathLike, reporting_damage

Paths: TypeAlias = PathLike | Iterable[PathLike]


@dataclass(eq=False)
class Member:
    name: str
    """Of its folder in the study, and of its row in each table."""
    path: Path
    options: StudyOptions
    mask: str | None = None
    digest: str = ""
    """Of what a fit sees of it, once it has been read."""
    geometry: str = ""
    stamp: Stamp | None = None

    def load(self, progress: Progress = silent) -> Subject:
        subject = read_subject(self.path, self.options, progress)
        with reporting_damage(self.path, "shape"):
            self.stamp = self.stamp or Stamp.of(self.path)
        self.digest, self.geometry = subject_digest(subject, self.mask), geometry_digest(subject)
        return subject


def read_subject(path: PathLike, options: StudyOptions, progress: Progress = silent) -> Subject:
    choice = SegmentChoice.of(options.labels, options.threshold)
    if options.parts:
        return load_subject(path, choice, progress=progress)
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder; to take its files as the parts of one subject, pass --parts")
    return Subject.of(load(path, choice, progress=progress))


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def find_members(paths: Paths, options: StudyOptions, mask: str | None = None) -> list[Member]:
    """The given files and the shapes under the given folders, without the results of any study among them."""
    given = as_paths(paths)
    found = (find_subjects if options.parts else survey)(given)
    files = [file for file in found.shapes if file in given or not is_result(file, given)]
    unread = {file: cause for file, cause in found.unread.items() if not is_result(file, given)}
    notes = Found(unread=unread).notes
    if not any(file.exists() for file in files):
        cause = "no such file or folder" if files else " ".join(["holds no shape that Homolog reads.", *notes])
        raise InputError(f"{(files or given)[0]}: {cause.rstrip('.')}" if given else "no files were given")
    if options.parts is None and (warning := parts_warning(files)):
        raise InputError(f"{given[0]}: {warning} (--no-parts takes each file as a specimen all the same)")
    for note in notes:
        logging.getLogger(NOTICES).warning(note)
    return [Member(name, file, options, mask) for name, file in zip(distinct_names(files), files, strict=True)]


def is_result(path: Path, roots: Sequence[Path]) -> bool:
    """Whether it belongs to a study, or to a test of one, that lies in one of the folders."""
    around = (folder for folder in (path, *path.parents) if any(map(folder.is_relative_to, roots)))
    return any((folder / name).is_file() for folder in around for name in (MANIFEST, STATISTICS))


def distinct_names(files: Sequence[Path]) -> list[str]:
    """The stems. Those that would share a folder on some file system get their parent's name, suffix or a number.

    >>> distinct_names([Path("left/a.ply"), Path("right/A.ply"), Path("b.ply"), Path("b.stl"), Path("c.ply")])
    ['left-a', 'right-A', 'b-ply', 'b-stl', 'c']
    """
    stems = [re.sub(r"^\.|[. ]$|^$", "_", subject_name(file)) for file in files]
    spellings = [
        [stem, f"{file.parent.name}-{stem}".lstrip("-."), file.name.replace(".", "-")]
        for stem, file in zip(stems, files, strict=True)
    ]
    names, taken = [""] * len(files), {_folded(name) for name in RESERVED}
    for choice in range(3):
        waiting = {row: options[choice] for row, options in enumerate(spellings) if not names[row]}
        counts = Counter(map(_folded, waiting.values()))
        for row, name in waiting.items():
            if name and counts[_folded(name)] == 1 and _folded(name) not in taken:
                names[row] = name
                taken.add(_folded(name))
    for row in (row for row, name in enumerate(names) if not name):
        numbered = (f"{stems[row]}-{number}" for number in range(1, len(files) + 2))
        names[row] = next(name for name in numbered if _folded(name) not in taken)
        taken.add(_folded(names[row]))
    return names


def relative_to(folder: Path, file: PathLike) -> str:
    """The way from a study to a file, which stays right when the two move together."""
    path = Path(file).absolute()
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    return Path(os.path.relpath(path, folder) if path.anchor == folder.anchor else path).as_posix()


def find_again(folder: Path, file: str, made_in: str | None) -> Path:
    """A specimen's file: beside the study, or else where it was when the study was `made_in` another folder."""
    places = [Path(os.path.normpath(Path(start, file))) for start in (folder.resolve(), made_in) if start]
    if made_in is None:  # Version 1 stored whole paths, whose ends may still hold around the study.
        parts = PureWindowsPath(file).parts  # This splits at either slash.
        places += [around.joinpath(*parts[cut:]) for cut in range(1, len(parts)) for around in folder.resolve().parents]
    return next((place for place in places if os.path.exists(place)), places[0])  # noqa: PTH110


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
