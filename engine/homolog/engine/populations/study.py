"""A finished batch, atlas or projection: its folder, and a row for each specimen."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from homolog.engine.errors import InputError
from homolog.engine.formats import load, write_csv
from homolog.engine.populations import layout
from homolog.engine.populations.cohort import Member, find_again, relative_to
from homolog.engine.populations.fingerprints import Stamp, as_fitted
from homolog.engine.populations.layout import open_json, write_json
from homolog.engine.populations.settings import StudyOptions
from homolog.engine.populations.specimen import Specimen
from homolog.engine.progress import Progress, silent
from homolog.engine.settings import Device, RegistrationSettings
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Subject
from homolog.engine.storage import PathLike

if TYPE_CHECKING:
    from homolog.engine.populations.modes import Atlas
    from homolog.engine.populations.templates import Template
    from homolog.engine.registration import Registration

StudyKind: TypeAlias = Literal["batch", "atlas", "project"]

_COLUMNS = [each.name for each in fields(Specimen) if each.repr]


@dataclass(frozen=True, kw_only=True)
class Study:
    folder: Path
    kind: StudyKind
    template: str = ""
    """The name of the template's mesh in `folder`."""
    specimens: tuple[Specimen, ...] = ()
    """There are none until a first run has finished."""
    settings: RegistrationSettings = field(default_factory=RegistrationSettings)
    options: StudyOptions = field(default_factory=StudyOptions)
    given_template: str = ""
    """The digest of the template that the user chose, if any."""
    suggested: tuple[str, ...] = ()
    """The specimens that are best worth landmarking by hand, best first."""
    colouring: Mapping[str, Any] | None = None
    """The `name` of the trait that colours the plot of scores, and its `cells` by specimen."""
    files: tuple[str, ...] = ()
    """What the study has written, but for the fits. Nothing else is ever removed."""
    reused: int = 0
    """How many specimens an earlier run had already fitted."""

    @property
    def fitted(self) -> list[Specimen]:
        return [specimen for specimen in self.specimens if specimen.error is None]

    @property
    def landmark_files(self) -> tuple[str, ...]:
        return tuple(name for name in layout.LANDMARK_FILES if name in self.files)

    @classmethod
    def load(cls, folder: PathLike) -> "Study":
        """A specimen whose file has changed since loses its verdict, and is flagged."""
        study = cls.read(Path(folder))
        if not study.specimens:
            raise InputError(f"{folder}: this {study.kind} is unfinished; run it again to go on")
        return replace(study, specimens=tuple(map(_unless_changed, study.specimens)))

    @classmethod
    def read(cls, folder: Path) -> "Study":
        """As it was stored, finished or not."""
        if not (folder / layout.MANIFEST).is_file():
            raise InputError(f"{folder}: holds no results of a batch or an atlas")
        with open_json(folder / layout.MANIFEST, "study") as stored:
            stored = _from_version_1(folder, stored) if stored["format_version"] == 1 else stored
            return cls(
                folder=folder,
                kind=stored["kind"],
                template=stored["template"],
                specimens=tuple(_specimen(row, folder, stored["made_in"]) for row in stored["specimens"]),
                settings=RegistrationSettings.from_stored(stored["settings"]),
                options=StudyOptions.of(**stored["options"]),
                given_template=stored["given_template"],
                suggested=tuple(stored["suggested"]),
                colouring=stored["colouring"],
                files=tuple(name for name in stored["files"] if not {"..", Path(name).anchor} & {*Path(name).parts}),
            )

    def write(self, draft: Path) -> None:
        """The manifest and, once there are specimens, summary.csv."""
        rows = [asdict(each) | {"file": relative_to(self.folder, each.file)} for each in self.specimens]
        if rows:
            cells = (["; ".join(row[name]) if name == "flags" else row[name] for name in _COLUMNS] for row in rows)
            write_csv(draft / layout.SUMMARY, _COLUMNS, cells)
        own = {name: value for name, value in asdict(self).items() if name not in ("folder", "reused")}
        write_json(draft / layout.MANIFEST, own | {"specimens": rows, "made_in": str(self.folder.resolve())})

    def named(self, name: str) -> Specimen:
        for specimen in self.fitted:
            if specimen.name == name:
                return specimen
        raise InputError(f"{self.folder}: has no fitted specimen named {name!r}")

    def load_template(self, progress: Progress = silent) -> Shape:
        return replace(self.load_template_parts(progress).whole, name="template")

    def load_template_parts(self, progress: Progress = silent) -> Subject:
        from homolog.engine.populations.templates import load_stored_subject

        if layout.TEMPLATE in self.files:
            return load_stored_subject(self.folder / layout.TEMPLATE)
        return Subject.of(load(self.folder / self.template, progress=progress))

    @property
    def has_modes(self) -> bool:
        """Whether `load_atlas` gives anything: for any study of two or more, but a projection or an old batch."""
        return layout.ATLAS in self.files

    def load_atlas(self, device: Device = "auto") -> "Atlas":
        from homolog.engine.populations.modes import Atlas

        return Atlas.load(self.folder / layout.ATLAS, device)

    def load_specimen(self, specimen: Specimen, progress: Progress = silent) -> Subject:
        """From its own file, which must still hold what was fitted."""
        member = Member(specimen.name, Path(specimen.file), self.options, self.settings.mask)
        subject = member.load(progress)
        if specimen.digest not in ("", member.digest):
            raise specimen.changed()
        return subject

    def load_registration(
        self, specimen: Specimen, template: Shape | None = None, progress: Progress = silent
    ) -> "Registration":
        """One specimen's result, read back with its own file. Passing the `template` spares reading that again."""
        from homolog.engine.populations.recall import recall_registration

        return recall_registration(self, specimen, template or self.load_template(), progress)


def what_would_change(
    folder: PathLike, kind: StudyKind, settings: RegistrationSettings, template: "Template | None"
) -> str | None:
    """Why a run would replace all the fits of a finished study in the folder, in a few words; or None."""
    with suppress(InputError):
        earlier = Study.read(Path(folder))
        before, now = (asdict(as_fitted(each)) for each in (earlier.settings, settings))
        changed = [name.replace("_", " ") for name in now if now[name] != before[name]]
        changed += ["template"] * (earlier.given_template != (template.digest if template else ""))
        if earlier.specimens and earlier.kind == kind and changed:
            return f"it was made with another {', '.join(changed)}"
    return None


def _specimen(row: dict[str, Any], folder: Path, made_in: str | None) -> Specimen:
    stamp, file = Stamp(*row["stamp"]) if row.get("stamp") else None, str(find_again(folder, row["file"], made_in))
    return replace(Specimen(**row), flags=tuple(row["flags"]), stamp=stamp, file=file)


def _unless_changed(specimen: Specimen) -> Specimen:
    with suppress(OSError):  # Results are often read without their data.
        if specimen.stamp and not specimen.error and not specimen.stamp.holds_for(Path(specimen.file)):
            return replace(specimen, good_fit=None, flags=("file changed",))
    return specimen


def _from_version_1(folder: Path, stored: dict[str, Any]) -> dict[str, Any]:
    """It kept its settings only in each specimen's report, and listed only its tables of landmarks."""
    specimens, settings = stored.get("specimens", []), {}
    for report in (folder / row["name"] / "report.json" for row in specimens if not row["error"]):
        with suppress(InputError), open_json(report, "report", 1) as content:
            settings = content["settings"]
            break
    files = [*stored.get("landmark_files", ()), *[layout.ATLAS] * (stored["kind"] == "atlas")]
    if layout.LONG_TABLE in files:
        files += [f"{row['name']}/{name}" for row in specimens for name in (layout.LONG_TABLE, layout.GAPS)]
    options = asdict(StudyOptions(scores="momenta", rounds=3))
    absent = {"template": "", "made_in": None, "given_template": "", "suggested": (), "colouring": None}
    return absent | stored | {"specimens": specimens, "settings": settings, "options": options, "files": files}
