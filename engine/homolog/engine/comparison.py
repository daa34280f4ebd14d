"""Two shapes compared as they lie, or after an alignment, with no warp."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from homolog.engine import alignment
from homolog.engine.arrays import Floats
from homolog.engine.formats import ShapeLike, as_shape, mesh_name, save
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import DEFAULT_SEED, Device, Mirror, RegistrationSettings, check_choice
from homolog.engine.shapes.inside import signed_distances
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.vertex_arrays import with_arrays
from homolog.engine.storage import PathLike, atomic_files

CompareAlign: TypeAlias = Literal["none", "rigid", "similarity"]

REPORT_VERSION = 1
ARRAY = "signed_distance"


@dataclass(frozen=True, kw_only=True)
class ComparisonReport:
    """Distances are from the vertices of each shape to the other shape, both ways, in the second's units."""

    mean_distance: float
    rms: float
    median: float
    p95: float
    p99: float
    hausdorff: float
    mean_signed_distance: float
    """Of the first shape's vertices alone."""
    signed: bool
    """False where the second shape is a curve or a cloud, which has no inside."""
    alignment: CompareAlign | Literal["manual"]
    """Manual where the transform was given."""
    scale: float
    mirrored: bool
    transform: list[list[float]]


@dataclass(frozen=True, eq=False)
class Comparison:
    aligned: Shape
    """The first shape, with its own vertices and faces, in the second's frame."""
    distances: Floats
    """From each vertex of `aligned` to the second shape; positive outside it."""
    report: ComparisonReport

    def summary(self) -> dict[str, Any]:
        """What report.json holds."""
        return {**asdict(self.report), "format_version": REPORT_VERSION}

    def save(self, folder: PathLike) -> None:
        """Write compared.ply (compared.vtp for a curve) and report.json."""
        with atomic_files(folder) as draft:
            save(with_arrays(self.aligned, {ARRAY: self.distances}), draft / mesh_name("compared", self.aligned))
            (draft / "report.json").write_text(json.dumps(self.summary(), indent=2) + "\n", encoding="utf-8")


def compare(
    first: ShapeLike,
    second: ShapeLike,
    align: CompareAlign = "none",
    *,
    mirror: Mirror = "never",
    transform: Floats | None = None,
    landmarks: tuple[Landmarks | None, Landmarks | None] = (None, None),
    seed: int = DEFAULT_SEED,
    device: Device = "auto",
    progress: Progress = silent,
) -> Comparison:
    """Measure the gaps between two shapes, after moving the first by `align`, or else by a (4, 4) `transform`.

    Landmarks on both guide the alignment.

    >>> corner = np.eye(4, 3, -1), [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]
    >>> compare([[-2, 0, 0], [0.1, 0.2, 0.2]], corner).distances.round(6).tolist()
    [2.0, -0.1]
    """
    check_choice("align", align, CompareAlign)
    first, second = as_shape(first), as_shape(second)
    matrix = np.eye(4) if transform is None else np.asarray(transform, np.float64)
    if align != "none":
        settings = RegistrationSettings(align=align, mirror=mirror, seed=seed, device=device)
        marks = {"source_landmarks": landmarks[0], "target_landmarks": landmarks[1]}
        matrix = alignment.align(first, second, settings, **marks, progress=portion(progress, 0, 0.5)).matrix
    similarity, aligned = alignment.Similarity(matrix), first.transformed(matrix, second)
    progress(0.5, "Measuring distances")
    signed = second.kind == "surface"
    there = (signed_distances if signed else distances_to)(aligned.vertices, second)
    progress(0.8, "Measuring distances")
    both = np.concatenate([np.abs(there), distances_to(second.vertices, aligned)])
    median, p95, p99 = np.percentile(both, [50, 95, 99]).tolist()
    report = ComparisonReport(
        mean_distance=float(both.mean()),
        rms=float(np.sqrt(np.mean(both**2))),
        median=median,
        p95=p95,
        p99=p99,
        hausdorff=float(both.max()),
        mean_signed_distance=float(there.mean()),
        signed=signed,
        alignment="manual" if align == "none" and transform is not None else align,
        scale=similarity.scale,
        mirrored=similarity.mirrored,
        transform=matrix.tolist(),
    )
    return Comparison(aligned, there, report)
