"""What a registration gives, and its files."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch

from homolog.engine import __version__
from homolog.engine.arrays import Floats
from homolog.engine.formats import mesh_name, save, save_landmarks
from homolog.engine.registration.warp import Warp
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, atomic_write

REPORT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class FitReport:
    """Distances are from the vertices of each shape to the other shape, both ways, in the target's units."""

    mean_distance: float
    hausdorff: float
    min_jacobian: float
    """The least local change of volume, on and around the source. Below zero, the warp folds."""
    scale: float
    mirrored: bool
    transform: list[list[float]]
    seconds: float
    device: str
    iterations: int
    stopped: bool
    good_fit: bool
    mirror_fits_better: bool
    warnings: list[str]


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

    def summary(self) -> dict[str, Any]:
        """What report.json holds."""
        versions = {"homolog": __version__, **{module.__name__: module.__version__ for module in (torch, np, numba)}}
        names = {"source": self.source.name, "target": self.target.name}
        details = {"settings": asdict(self.settings), "versions": versions, "format_version": REPORT_VERSION}
        return {**asdict(self.report), **names, **details}

    def save(self, folder: PathLike) -> None:
        """Write moved.ply (moved.vtp for a curve), warp.npz, landmarks.csv if there are any, and last report.json."""
        folder = Path(folder)
        save(self.moved, folder / mesh_name("moved", self.moved))
        self.warp.save(folder / "warp.npz")
        if self.landmarks is not None:
            save_landmarks(self.landmarks, folder / "landmarks.csv")
        with atomic_write(folder / "report.json") as draft:
            draft.write_text(json.dumps(self.summary(), indent=2, allow_nan=False) + "\n", encoding="utf-8")
