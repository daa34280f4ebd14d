"""Work that is stored one specimen at a time, so that a killed run loses only what was under way."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from homolog.engine.errors import InputError
from homolog.engine.populations.fingerprints import recipe_of
from homolog.engine.populations.layout import open_json, write_json
from homolog.engine.populations.running.tasks import Failure, Runner, Task
from homolog.engine.progress import Progress
from homolog.engine.shapes.subject import Subject
from homolog.engine.storage import atomic_files

RECORD = "record.json"

Figures: TypeAlias = dict[str, Any]
Work: TypeAlias = Callable[[Subject, Path, Progress], Figures]
"""Writes one specimen's files into an empty folder, on whichever machine it runs, and gives what JSON can hold."""
_Packed: TypeAlias = tuple[dict[str, bytes], Figures]


class Source(Protocol):
    name: str
    path: Path
    digest: str

    def load(self, progress: Progress) -> Subject: ...


@dataclass
class Outcomes:
    """What became of each specimen, by name."""

    figures: dict[str, Figures] = field(default_factory=dict)
    folders: dict[str, Path] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    reused: int = 0

    def require(self, fewest: int) -> None:
        if len(self.figures) < fewest:
            count = "no specimen" if not self.figures else "only one specimen"
            raise InputError(f"{count} could be fitted: {next(iter(self.errors.values()))}")


def work_through(
    sources: Sequence[Source],
    recipe: str,
    work_for: Callable[[str], Work],
    places_for: Callable[[str], Sequence[Path]],
    runner: Runner,
    progress: Progress,
    message: str,
) -> Outcomes:
    """Do each one's work in the last of its places, unless one of them holds it from the same shape and `recipe`."""
    outcomes = Outcomes()

    def tick(fraction: float, note: str = "") -> None:
        done = len(outcomes.figures) + len(outcomes.errors)
        progress((done + fraction) / len(sources), note or f"{message}: {done} of {len(sources)} done")

    def recalled(source: Source) -> bool:
        for folder in places_for(source.name):
            if (figures := _recall(folder, recipe_of(recipe, source.digest))) is not None:
                outcomes.figures[source.name], outcomes.folders[source.name] = figures, folder
                outcomes.reused += 1
                return True
        return False

    def tasks() -> Iterator[tuple[Source, Task[_Packed]]]:
        for source in sources:
            if source.digest and recalled(source):
                continue
            try:
                subject = source.load(lambda *_: tick(0))
            except InputError as error:
                outcomes.errors[source.name] = str(error)
                continue
            if not recalled(source):
                yield source, partial(_packed, work_for(source.name), subject)

    for source, result in runner.run(tasks(), tick):
        if isinstance(result, Failure):
            outcomes.errors[source.name] = f"{source.path}: {result.cause}"
        else:
            folder = places_for(source.name)[-1]
            _store(folder, recipe_of(recipe, source.digest), *result)
            outcomes.figures[source.name], outcomes.folders[source.name] = result[1], folder
        tick(0)
    return outcomes


def stored_files(folder: Path) -> list[str]:
    """Those that the folder's record lists as its own."""
    with suppress(InputError), open_json(folder / RECORD, "record") as record:
        return [name for path in folder.rglob("*") if (name := path.relative_to(folder).as_posix()) in record["files"]]
    return []


def _packed(work: Work, subject: Subject, progress: Progress) -> _Packed:
    with tempfile.TemporaryDirectory(prefix="homolog-") as scratch:
        figures = work(subject, Path(scratch), progress)
        files = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
        return {path.relative_to(scratch).as_posix(): path.read_bytes() for path in files}, figures


def _recall(folder: Path, wanted: str) -> Figures | None:
    with suppress(InputError), open_json(folder / RECORD, "record") as record:
        sizes = record["files"].items()
        if record["fingerprint"] == wanted and all((folder / name).stat().st_size == size for name, size in sizes):
            return dict(record["figures"])
    return None


def _store(folder: Path, made_from: str, files: dict[str, bytes], figures: Figures) -> None:
    with atomic_files(folder, obsolete=stored_files(folder)) as draft:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        sizes = {name: len(content) for name, content in files.items()}
        write_json(draft / RECORD, {"fingerprint": made_from, "files": sizes, "figures": figures})
