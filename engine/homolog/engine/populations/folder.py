"""A study's output folder, filled one specimen at a time so that a killed run loses only what was under way."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from filelock import FileLock, Timeout

from homolog.engine.errors import InputError
from homolog.engine.populations.inputs import Input, check_outside, fingerprint
from homolog.engine.populations.study import LANDMARK_FILES, MANIFEST, StudyKind, open_json, write_json
from homolog.engine.populations.workers import Crew, Failure, Task
from homolog.engine.progress import Progress
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, atomic_write

RECORD = "record.json"

Facts: TypeAlias = dict[str, Any]
Maker: TypeAlias = Callable[[Shape, Path, Progress], Facts]
"""Writes one specimen's files into an empty folder, on whichever machine it runs, and gives what JSON can hold."""
Packed: TypeAlias = tuple[dict[str, bytes], Facts]


def check_folder(folder: Path, kind: StudyKind, inputs: Iterable[PathLike], force: bool) -> None:
    """Refuse a folder that holds an input, or without `force` anything but an earlier run of the same kind."""
    check_outside(folder, inputs)
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder}: is a file, and the output is a folder")
    if force or all(path.name.startswith(".") for path in folder.iterdir()):
        return
    found = "other files"
    if (folder / MANIFEST).is_file():
        with open_json(folder / MANIFEST, "study") as stored:
            if stored["kind"] == kind:
                return
            found = f"the results of 'homolog {stored['kind']}'"
    raise InputError(f"{folder}: already holds {found}; choose another output, or pass --force to write there")


@contextmanager
def claimed(folder: Path, kind: StudyKind) -> Iterator[set[str]]:
    """Keep other runs out, and mark the folder as this kind of study's own, unfinished.

    Yields the landmark files of earlier runs, which unlike a user's of the same name may be removed.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another run is writing there") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror or error}") from error
    with lock:
        earlier = set()
        with suppress(InputError), open_json(folder / MANIFEST, "study") as stored:
            earlier = {*stored["landmark_files"]} & {*LANDMARK_FILES}
        write_json(folder / MANIFEST, {"kind": kind, "landmark_files": sorted(earlier)})
        yield earlier


@dataclass
class Filled:
    """What became of each specimen, by name."""

    facts: dict[str, Facts] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    reused: int = 0


def fill(
    root: Path,
    inputs: Sequence[Input],
    recipe: str,
    maker_for: Callable[[Input], Maker],
    crew: Crew,
    progress: Progress,
    message: str,
) -> Filled:
    """Make `root/<name>/` for each input, unless it is there already from the same shape and `recipe`."""
    filled = Filled()

    def tick(fraction: float, note: str) -> None:
        done = len(filled.facts) + len(filled.errors)
        progress((done + fraction) / len(inputs), note or f"{message}: {done} of {len(inputs)} done")

    def reading(fraction: float, note: str) -> None:
        tick(0, "")

    def tasks() -> Iterator[tuple[Input, Task[Packed]]]:
        for each in inputs:
            try:
                shape = None if each.digest else each.load(reading)
                facts = _recall(root / each.name, fingerprint(recipe, each.digest))
                if facts is None:
                    shape = shape or each.load(reading)
            except InputError as error:
                filled.errors[each.name] = str(error)
                continue
            if facts is None:
                assert shape is not None
                yield each, partial(_make, maker_for(each), shape)
            else:
                filled.facts[each.name] = facts
                filled.reused += 1

    for each, result in crew.run(tasks(), tick):
        if isinstance(result, Failure):
            filled.errors[each.name] = f"{each.path}: {result.cause}"
        else:
            _store(root / each.name, fingerprint(recipe, each.digest), *result)
            filled.facts[each.name] = result[1]
        tick(0, "")
    return filled


def _make(maker: Maker, shape: Shape, progress: Progress) -> Packed:
    with tempfile.TemporaryDirectory(prefix="homolog-") as scratch:
        facts = maker(shape, Path(scratch), progress)
        return {path.name: path.read_bytes() for path in sorted(Path(scratch).iterdir())}, facts


def _recall(folder: Path, wanted: str) -> Facts | None:
    with suppress(InputError), open_json(folder / RECORD, "record") as record:
        sizes = record["files"].items()
        if record["fingerprint"] == wanted and all((folder / name).stat().st_size == size for name, size in sizes):
            return dict(record["facts"])
    return None


def _store(folder: Path, made_from: str, files: dict[str, bytes], facts: Facts) -> None:
    """The record goes first and comes back last, so it never vouches for a mixture of two runs."""
    earlier = set()
    with suppress(InputError), open_json(folder / RECORD, "record") as record:
        earlier = {path.name for path in folder.iterdir() if path.name in record["files"]}
    for name in (RECORD, *(earlier - files.keys())):
        with suppress(FileNotFoundError, NotADirectoryError):
            (folder / name).unlink()
    for name, content in files.items():
        with atomic_write(folder / Path(name).name) as draft:
            draft.write_bytes(content)
    sizes = {name: len(content) for name, content in files.items()}
    write_json(folder / RECORD, {"fingerprint": made_from, "files": sizes, "facts": facts})
