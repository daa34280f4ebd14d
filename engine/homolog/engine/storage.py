"""Atomic writes, and versioned archives of arrays."""

import os
import shutil
import sys
import tokenize
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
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
        if target.exists() and not target.is_file():
            raise OSError("it is a folder" if target.is_dir() else "it is not an ordinary file")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            with suppress(OSError):  # There may be no old file, or no permissions on this file system.
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise HomologError(f"{path}: cannot be written: {error.strerror or error}") from error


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
