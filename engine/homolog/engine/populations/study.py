"""A finished batch or atlas: its folder, and a row for each specimen."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from homolog.engine.errors import InputError
from homolog.engine.formats import load, load_landmarks, write_csv
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import Device, RegistrationSettings
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, atomic_write, check_version, reporting_damage

if TYPE_CHECKING:
    from homolog.engine.populations.modes import Atlas
    from homolog.engine.registration import Registration

StudyKind: TypeAlias = Literal["batch", "atlas"]

FORMAT_VERSION = 1
MANIFEST = "homolog-study.json"
LANDMARK_FILES = (
    "landmarks.csv",
    "landmarks.tps",
    "landmarks_same_side.tps",
    "landmark_distances.csv",
    "template_landmarks.csv",
)
FILES = (
    *LANDMARK_FILES,
    *(MANIFEST, "summary.csv", "template.ply", "template.vtp"),
    *("atlas.npz", "scores.csv", "scores.png", "variances.csv", "distances.csv", "modes"),
)
"""What a study may write beside its specimens' folders."""


@dataclass(frozen=True, kw_only=True)
class Specimen:
    """One row of summary.csv. Lengths are in the specimen's units; one that failed has only its `error`."""

    name: str
    mean_distance: float | None = None
    hausdorff: float | None = None
    relative_distance: float | None = None
    """The mean distance over the longest side of the specimen's bounding box."""
    min_jacobian: float | None = None
    size: float | None = None
    """The root mean square distance of the surface from its centroid."""
    scale: float | None = None
    """From the template to the specimen."""
    deformation: float | None = None
    """The root mean square movement of the aligned template, over `size`."""
    mirrored: bool | None = None
    mirror_fits_better: bool | None = None
    good_fit: bool | None = None
    landmark_distance: float | None = None
    """The farthest that a carried landmark arrived from the surface."""
    seconds: float | None = None
    flags: tuple[str, ...] = ()
    """Keys of `outliers.FLAGS`."""
    error: str | None = None
    file: str = ""


@dataclass(frozen=True, kw_only=True)
class Study:
    folder: Path
    kind: StudyKind
    template: str
    """The name of the template's file in `folder`."""
    specimens: tuple[Specimen, ...]
    landmark_files: tuple[str, ...] = ()
    reused: int = 0
    """How many specimens an earlier run had already fitted."""

    @property
    def fitted(self) -> list[Specimen]:
        return [specimen for specimen in self.specimens if specimen.error is None]

    def save(self) -> None:
        header = [field.name for field in fields(Specimen)]
        rows = [asdict(specimen) for specimen in self.specimens]
        cells = ((row | {"flags": "; ".join(row["flags"])}).values() for row in rows)
        write_csv(self.folder / "summary.csv", header, cells)
        stored = {"kind": self.kind, "template": self.template, "landmark_files": self.landmark_files}
        write_json(self.folder / MANIFEST, stored | {"specimens": rows})

    @classmethod
    def load(cls, folder: PathLike) -> "Study":
        folder = Path(folder)
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{folder}: holds no results of a batch or an atlas")
        with open_json(folder / MANIFEST, "study") as stored:
            if "specimens" not in stored:
                raise InputError(f"{folder}: this {stored['kind']} is unfinished; run it again to go on")
            specimens = tuple(Specimen(**row | {"flags": tuple(row["flags"])}) for row in stored["specimens"])
            return cls(
                folder=folder,
                kind=stored["kind"],
                template=stored["template"],
                specimens=specimens,
                landmark_files=tuple(stored["landmark_files"]),
            )

    def load_template(self, progress: Progress = silent) -> Shape:
        return load(self.folder / self.template, progress=progress)

    def load_atlas(self, device: Device = "auto") -> "Atlas":
        from homolog.engine.populations.modes import Atlas

        return Atlas.load(self.folder / "atlas.npz", device)

    def load_registration(
        self, specimen: Specimen, template: Shape | None = None, progress: Progress = silent
    ) -> "Registration":
        """One specimen's result, read back with its own file. Passing the `template` spares reading that again."""
        from homolog.engine.registration import FitReport, Registration, Warp
        from homolog.engine.registration.result import REPORT_VERSION
        from homolog.engine.shapes.proximity import distances_to

        folder = self.folder / specimen.name
        with open_json(folder / "report.json", "report", REPORT_VERSION) as stored:
            report = FitReport(**{field.name: stored[field.name] for field in fields(FitReport)})
            widths = stored["settings"]["widths"]
            settings = RegistrationSettings(
                **stored["settings"] | {"widths": widths and tuple(widths), "device": "auto"}
            )
        template, warp = template or self.load_template(portion(progress, 0, 0.2)), Warp.load(folder / "warp.npz")
        target = load(specimen.file, progress=portion(progress, 0.2, 0.4))
        moved = warp.carry(template, progress=portion(progress, 0.4, 1))
        return Registration(
            source=template,
            target=target,
            settings=settings,
            warp=warp,
            moved=moved,
            distances=distances_to(moved.vertices, target),
            landmarks=None if specimen.landmark_distance is None else load_landmarks(folder / "landmarks.csv"),
            losses=[],
            report=report,
        )


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with atomic_write(path) as draft:
        text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1, allow_nan=False)
        draft.write_text(text + "\n", encoding="utf-8")


@contextmanager
def open_json(path: Path, kind: str, version: int = FORMAT_VERSION) -> Iterator[dict[str, Any]]:
    """Yield what `write_json` stored. A missing or malformed entry, met in the block, is reported as damage."""
    with reporting_damage(path, f"Homolog {kind}"):
        stored = json.loads(path.read_bytes())
        check_version(path, kind, stored["format_version"], version)
        yield stored
