"""A folder or a segmentation as one subject of named parts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from homolog.engine.errors import InputError
from homolog.engine.formats.catalogue import is_volume, stem_of
from homolog.engine.formats.choice import NO_CHOICE, SegmentChoice, ThresholdNeeded
from homolog.engine.formats.folders import Found, survey
from homolog.engine.formats.segmentations import read_segmentation
from homolog.engine.formats.shapes import load
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.shapes.landmarks import FLIP
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Subject
from homolog.engine.storage import PathLike


def subject_name(path: PathLike) -> str:
    path = Path(path)
    return (path.resolve() if path.name in ("", "..") else path).name if path.is_dir() else stem_of(path)


def load_subject(path: PathLike, choice: SegmentChoice = NO_CHOICE, *, progress: Progress = silent) -> Subject:
    """Each file of a folder, or each segment of a segmentation, is a part. Any other file is a subject of one part.

    The labels of `choice` say which parts to take. A subject may lack some of them.
    """
    path = Path(path)
    if not path.is_dir() and (not is_volume(path) or choice.threshold is not None):
        return Subject.of(load(path, choice, progress=progress))
    parts = _folder_parts(path, choice, progress) if path.is_dir() else _volume_parts(path, None, choice, progress)
    if not parts:
        raise InputError(f"{path}: holds no {f'part called {choice.spelled}' if choice.labels else 'shape'}")
    names = [shape.name.casefold() for shape in parts]
    if twice := [shape.name for shape in parts if names.count(shape.name.casefold()) > 1]:
        raise InputError(f"{path}: holds more than one part called {twice[0]!r}; keep one, or rename the others")
    if len({shape.original.convention for shape in parts}) > 1:
        parts = [each if each.original.convention == "LPS" else _in_lps(each) for each in parts]
    return Subject.of_shapes({shape.name: shape for shape in parts}, subject_name(path))


def find_subjects(paths: Iterable[PathLike]) -> Found:
    """Each path is a subject, but for a folder of subjects: one whose shapes all lie deeper, or are segmentations."""
    given, found = list(map(Path, paths)), Found()
    for path in given:
        inside = survey([path])
        own = [file for file in inside.shapes if file.parent == path]
        deeper = [path / file.relative_to(path).parts[0] for file in inside.shapes if file.parent != path != file]
        holds_subjects = len(given) == 1 and path.is_dir() and (len(set(deeper)) > 1 or all(map(is_volume, own)))
        found.shapes += dict.fromkeys([*filter(is_volume, own), *deeper]) if holds_subjects else [path]
        found.landmark_files += inside.landmark_files
        found.unread |= inside.unread
        if holds_subjects:
            found.unread |= {file: "lies outside every subject's folder" for file in own if not is_volume(file)}
    found.shapes = list({path.resolve(): path for path in found.shapes}.values())
    return found


def part_names(folder: Path, files: Sequence[Path]) -> list[str]:
    """The files' names, less the subject's name or number where all of them repeat it.

    >>> part_names(Path("scans/sub-07"), [Path("s07_hip.ply"), Path("s07_L5.ply")])
    ['hip', 'L5']
    """
    stems, subject = [stem_of(file) for file in files], subject_name(folder)
    numbers = [rf"0*{int(number)}" for number in re.findall(r"\d{1,9}", subject)]
    for tag in (re.escape(subject), *(rf"^[a-z]*[-_ ]?{number}(?=[-_ .])" for number in numbers), *numbers):
        pattern = re.compile(rf"(?<!\d){tag}(?!\d)", re.IGNORECASE)
        names = [pattern.sub("", stem, count=1).strip("-_. ") for stem in stems]
        if all(map(pattern.search, stems)) and all(names) and len(set(names)) == len(set(stems)):
            return names
    return stems


def _folder_parts(folder: Path, choice: SegmentChoice, progress: Progress) -> list[Shape]:
    found = survey([folder])
    if found.unread and not found.shapes:
        raise InputError(f"{folder}: {found.notes[0]}")
    parts, files = [], found.shapes
    for k, (file, name) in enumerate(zip(files, part_names(folder, files), strict=True)):
        share = portion(progress, k / len(files), (k + 1) / len(files))
        if is_volume(file):
            try:
                parts += _volume_parts(file, name, choice, share)
            except ThresholdNeeded:  # The scan that the segmentations beside it were made from.
                if len(files) == 1:
                    raise
        elif choice.allows(name):
            parts.append(replace(load(file, progress=share), name=name))
    return parts


def _volume_parts(path: Path, name: str | None, choice: SegmentChoice, progress: Progress) -> list[Shape]:
    """In a folder, a plain mask is a part called by the `name` of its file, and an empty one is an absent part."""
    segmentation = read_segmentation(path, choice, portion(progress, 0, 0.3))
    names = {segment: segment.name for segment in segmentation.segments}
    if name and len(names) == 1 and (choice.threshold is not None or not segmentation.volume.declared):
        names = dict.fromkeys(names, name)
    chosen = [segment for segment in names if choice.allows(names[segment], segment.label)]
    parts = []
    for k, segment in enumerate(chosen):
        progress(0.3 + 0.7 * k / len(chosen), f"Reading {path.name}")
        parts.append(replace(segmentation.shape([segment]), name=names[segment]))
    return parts


def _in_lps(shape: Shape) -> Shape:
    """Parts must share one frame. A half turn about z takes RAS to LPS, and mirrors nothing."""
    return shape.moved_to((shape.original.vertices + shape.original.scanner_offset) * FLIP, "LPS")
