"""Atomic writes, and versioned archives of arrays."""

import os
import shutil
import sys
import tokenize
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from homolog.engine.errors import HomologError, InputError

PathLike: TypeAlias = str | os.PathLike[str]

DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    LookupError,
    MemoryError,
    NotImplementedError,
    OverflowError,
    TypeError,
    ValueError,
)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which replaces `path` only once it is wholly written."""
    target = Path(os.path.realpath(path))  # A link stays a link, to the new content.
    draft = target.parent / f".{uuid.uuid4().hex}{''.join(Path(path).suffixes[-2:])[-20:]}"
    try:
        _check_replaceable(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            _finish(draft, target)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def atomic_files(folder: PathLike, obsolete: Iterable[str] = ()) -> Iterator[Path]:
    """Yield an empty draft folder, whose files then replace their namesakes in `folder`: all of them, or none.

    The `obsolete` files go in the same step, and all others stay. A link is replaced, never written through.
    """
    folder = Path(folder)
    work = folder / f".{uuid.uuid4().hex}"
    draft, subject = work / "new", folder
    try:
        draft.mkdir(parents=True)
        try:
            yield draft
            written = sorted(path.relative_to(draft) for path in draft.rglob("*") if path.is_file())
            for name in written:
                subject = folder / name
                if not subject.is_symlink():
                    _check_replaceable(subject)
                _finish(draft / name, subject)
            subject, names = folder, dict.fromkeys([*written, *map(Path, obsolete)])
            earlier = [name for name in names if (folder / name).is_symlink() or (folder / name).is_file()]
            # All the old files leave before a new one comes, so that not even a power cut mixes the two.
            _move_all([(folder / n, work / "old" / n) for n in earlier] + [(draft / n, folder / n) for n in written])
        finally:
            shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise _unwritable(subject, error) from error
    except HomologError as error:
        error.args = (str(error).replace(str(draft), str(folder)),)
        raise


def _check_replaceable(target: Path) -> None:
    if target.exists() and not target.is_file():
        raise OSError("it is a folder" if target.is_dir() else "it is not an ordinary file")


def _finish(draft: Path, target: Path) -> None:
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    with suppress(OSError):  # There may be no old file, or no permissions on this file system.
        shutil.copymode(target, draft)


def _move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Rename each file, and if one cannot be, put the others back."""
    with ExitStack() as undo:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.replace(destination)
            undo.callback(destination.replace, source)
        undo.pop_all()


def _unwritable(path: PathLike, error: OSError) -> HomologError:
    return HomologError(f"{path}: cannot be written: {error.strerror or error}")


def check_version(path: PathLike, kind: str, found: int, supported: int) -> None:
    """Refuse what a later release stored."""
    if found > supported:
        raise InputError(
            f"{path}: {kind} format version {found} is newer than this Homolog reads ({supported}); upgrade Homolog"
        )


def save_archive(path: PathLike, kind: str, version: int, arrays: Mapping[str, Any]) -> None:
    """Write `arrays` as an .npz that says what it is."""
    with atomic_write(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, format=kind, format_version=version, **arrays)


@contextmanager
def reporting_damage(path: PathLike, what: str) -> Iterator[None]:
    """Report a missing file, or a malformed entry met in the block, as the file's fault."""
    try:
        yield
    except HomologError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except DAMAGE as error:
        raise InputError(f"{path}: damaged, or not a {what} ({error})") from error


@contextmanager
def open_npz(path: PathLike, what: str) -> Iterator[Mapping[str, Any]]:
    """Yield the arrays of an .npz. A missing, malformed or pickled one, met in the block, is reported as damage."""
    with (
        reporting_damage(path, what),
        Path(path).open("rb") as file,
        np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
    ):
        yield archive


@contextmanager
def open_archive(path: PathLike, kind: str, version: int) -> Iterator[Mapping[str, Any]]:
    """Yield the arrays of `save_archive`, as `open_npz` does."""
    with open_npz(path, f"Homolog {kind} file") as archive:
        if str(archive.get("format")) != kind:
            raise InputError(f"{path}: not a Homolog {kind} file")
        check_version(path, kind, int(archive["format_version"]), version)
        yield archive


def holds_archive(path: PathLike, kind: str) -> bool:
    """Whether the file says that it is that kind of archive, of any version."""
    try:
        with open_archive(path, kind, sys.maxsize):
            return True
    except InputError:
        return False
