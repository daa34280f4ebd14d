"""What is registered to a study's specimens, with its landmarks."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from homolog.engine.alignment import SubjectLike
from homolog.engine.errors import InputError
from homolog.engine.formats import as_shape, landmarks_on, shape_from_arrays, shape_to_arrays
from homolog.engine.populations.cohort import read_subject
from homolog.engine.populations.fingerprints import digest_of, geometry_digest
from homolog.engine.populations.settings import StudyOptions
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.placing import place_on
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Part, Subject
from homolog.engine.storage import PathLike, open_archive, save_archive

_FORMAT, _VERSION = "template", 1
_PLAIN = StudyOptions()


@dataclass(frozen=True, eq=False)
class Template:
    """Make one with `Template.of`."""

    subject: Subject
    landmarks: Landmarks | None = None
    files: tuple[PathLike, ...] = ()
    """Those that it came from, which no output may replace."""

    @classmethod
    def of(
        cls,
        shape: "SubjectLike | Template",
        landmarks: Landmarks | PathLike | None = None,
        progress: Progress = silent,
        options: StudyOptions = _PLAIN,
    ) -> "Template":
        files: tuple[PathLike, ...] = tuple(each for each in (shape, landmarks) if isinstance(each, str | os.PathLike))
        if isinstance(shape, Template):
            if landmarks is None:
                return shape
            files = (*shape.files, *files)
            shape = shape.subject
        if isinstance(shape, str | os.PathLike):
            shape = read_subject(shape, options, progress)
        # A copy has no cached edges, which would travel to every worker.
        subject = with_shapes(shape if isinstance(shape, Subject) else Subject.of(as_shape(shape)), replace)
        if not subject.whole.size > 0:
            raise InputError(f"{subject.name}: a single point cannot be a template")
        marks = place_on(landmarks, subject.whole) if isinstance(landmarks, Landmarks) else landmarks
        return cls(subject, landmarks_on(subject.whole, marks), files)

    @property
    def shape(self) -> Shape:
        return self.subject.whole

    @cached_property
    def geometry(self) -> str:
        return geometry_digest(self.subject)

    @cached_property
    def digest(self) -> str:
        """Of all that reaches a fit's files, colours included, and so not of the landmarks."""
        arrays = _to_arrays(self.subject)
        return digest_of(*(arrays[key] for key in arrays if not key.endswith(("/name", "/repairs", "/notes"))))


def with_shapes(subject: Subject, change: Callable[[Shape], Shape]) -> Subject:
    return replace(subject, parts=tuple(replace(part, shape=change(part.shape)) for part in subject.parts))


def store_subject(subject: Subject, path: PathLike, **more: Any) -> None:
    """Exactly, as a mesh file would not. `more` arrays are stored beside it."""
    save_archive(path, _FORMAT, _VERSION, _to_arrays(subject) | more)


def load_stored_subject(path: PathLike) -> Subject:
    with open_archive(path, _FORMAT, _VERSION) as arrays:
        parts = []
        for number, (name, weight) in enumerate(zip(arrays["part_names"], arrays["part_weights"], strict=True)):
            own = {key.partition("/")[2]: arrays[key] for key in arrays if key.startswith(f"{number}/")}
            parts.append(Part(str(name), shape_from_arrays(own), float(weight), own.get("mask")))
        return Subject(tuple(parts), str(arrays["subject/name"]))


def _to_arrays(subject: Subject) -> dict[str, Any]:
    arrays: dict[str, Any] = {
        "subject/name": subject.name,
        "part_names": [part.name for part in subject.parts],
        "part_weights": [float(part.weight) for part in subject.parts],
    }
    for number, part in enumerate(subject.parts):
        own = shape_to_arrays(part.shape) | ({} if part.mask is None else {"mask": np.asarray(part.mask, bool)})
        arrays |= {f"{number}/{key}": array for key, array in own.items()}
    return arrays
