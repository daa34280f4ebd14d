"""What a registration gives, and its files."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch

from homolog.engine import __version__
from homolog.engine.arrays import Floats, Mask
from homolog.engine.formats import mesh_name, save, save_landmarks
from homolog.engine.registration.report import FitReport
from homolog.engine.registration.warp import Warp
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, atomic_files

REPORT, REPORT_VERSION = "report.json", 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Registration:
    source: Shape
    target: Shape
    settings: RegistrationSettings
    warp: Warp
    moved: Shape
    """The source, with its own vertices and faces, in the target's frame."""
    distances: Floats
    """From each vertex of `moved` to the target."""
    landmarks: Landmarks | None
    """The source's, carried to the target."""
    losses: list[float]
    report: FitReport
    extras: Mapping[str, Shape] = field(default_factory=dict)
    """Further shapes for `save` to write, by the stems of their files."""

    @cached_property
    def seen(self) -> Mask:
        """Whether each vertex of `moved` has a counterpart. The others are a reconstruction."""
        return self.warp.seen(self.source.vertices)

    def summary(self) -> dict[str, Any]:
        """What report.json holds."""
        versions = {"homolog": __version__, **{module.__name__: module.__version__ for module in (torch, np, numba)}}
        names = {"source": self.source.name, "target": self.target.name, "files": self._files()}
        details = {"settings": asdict(self.settings), "versions": versions, "format_version": REPORT_VERSION}
        return {**asdict(self.report), **names, **details}

    def save(self, folder: PathLike) -> None:
        """Write moved.ply (moved.vtp for a curve), warp.npz, report.json and any landmarks.csv: all, or none.

        Of the folder's other files, only those go that an earlier report there lists as its own.
        """
        with atomic_files(folder, obsolete=written_before(folder)) as draft:
            for name, shape in self._meshes().items():
                save(shape, draft / name)
            self.warp.save(draft / "warp.npz")
            if self.landmarks is not None:
                save_landmarks(self.landmarks, draft / "landmarks.csv")
            (draft / REPORT).write_text(json.dumps(self.summary(), indent=2, allow_nan=False) + "\n", encoding="utf-8")

    def _meshes(self) -> dict[str, Shape]:
        return {mesh_name(stem, shape): shape for stem, shape in {"moved": self.moved, **self.extras}.items()}

    def _files(self) -> list[str]:
        return [*self._meshes(), "warp.npz", *["landmarks.csv"] * (self.landmarks is not None)]


def written_before(folder: PathLike) -> list[str]:
    """The files of the registration that the folder holds, but for those that have been edited since."""
    report = Path(folder, REPORT)
    with suppress(OSError, ValueError, LookupError, TypeError):
        listed, finished = json.loads(report.read_bytes())["files"], report.stat().st_mtime_ns
        inside = (path for path in Path(folder).rglob("*") if path.relative_to(folder).as_posix() in listed)
        return [path.relative_to(folder).as_posix() for path in inside if path.lstat().st_mtime_ns <= finished]
    return []
