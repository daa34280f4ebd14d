"""Reading what a command fits."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from homolog.engine.errors import InputError
from homolog.engine.progress import Progress

if TYPE_CHECKING:
    from homolog.engine.shapes.subject import Subject


def read_subjects(
    paths: Sequence[Path], parts: bool, labels: list[str] | None, threshold: float | None, progress: Progress
) -> list["Subject"]:
    from homolog.engine import formats
    from homolog.engine.shapes.subject import Subject

    choice = formats.SegmentChoice.of(labels, threshold)
    if parts:
        return [formats.load_subject(path, choice, progress=progress) for path in paths]
    if folder := next(filter(Path.is_dir, paths), None):
        raise InputError(f"{folder}: is a folder; to take its files as the parts of one subject, pass --parts")
    return [Subject.of(formats.load(path, choice, progress=progress)) for path in paths]
