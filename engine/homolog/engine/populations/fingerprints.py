"""Knowing when a shape, a file or the work done on them has changed."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from homolog.engine import __version__
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.subject import Subject


def digest_of(*values: object) -> str:
    """Changes with any of these arrays and plain values."""
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            digest.update(f"{value.shape}{value.dtype}".encode() + value.tobytes())
        else:
            digest.update(ascii(value).encode())
    return digest.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def recipe_of(*values: object) -> str:
    """For work that is done again by another release."""
    return digest_of(__version__, *values)


def geometry_digest(subject: Subject) -> str:
    cells = ((part.name, part.shape.vertices, part.shape.triangles, part.shape.segments) for part in subject.parts)
    return digest_of(subject.whole.original.convention, *(value for each in cells for value in each))


def subject_digest(subject: Subject, mask: str | None) -> str:
    """Of all that a fit sees: the geometry, and what is masked by hand or by the vertex array `mask`."""
    masks = ((part.weight, part.mask, part.shape.original.point_data.get(mask or "")) for part in subject.parts)
    return digest_of(geometry_digest(subject), *(value for each in masks for value in each))


def as_fitted(settings: RegistrationSettings) -> RegistrationSettings:
    """Without the choices that leave a fit as it is."""
    return replace(settings, device="auto", estimate_missing=False)


class Stamp(NamedTuple):
    """A file, or a folder of parts, as it was."""

    modified: int
    content: str

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        return cls(_modified(path), digest_of(*map(file_digest, _files(path))))

    def holds_for(self, path: Path) -> bool:
        """A copy has a new date, so only then is it read."""
        return _modified(path) == self.modified or Stamp.of(path).content == self.content


def _files(path: Path) -> list[Path]:
    return sorted(file for file in path.glob("[!.]*") if file.is_file()) if path.is_dir() else [path]


def _modified(path: Path) -> int:
    return max(file.stat().st_mtime_ns for file in (path, *_files(path)))
