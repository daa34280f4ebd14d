"""Atomic writes, and versioned archives of arrays."""

import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from homolog.engine.errors import HomologError, InputError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which replaces `path` only once it is wholly written."""
    path = Path(path)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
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
def open_archive(path: PathLike, kind: str, version: int) -> Iterator[Mapping[str, Any]]:
    """Yield the arrays of `save_archive`. A missing or malformed one, met in the block, is reported as damage."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if str(archive.get("format")) != kind:
                raise InputError(f"{path}: not a Homolog {kind} file")
            check_version(path, kind, int(archive["format_version"]), version)
            yield archive
    except HomologError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, MemoryError, TypeError, ValueError) as error:
        raise InputError(f"{path}: damaged, or not a Homolog {kind} file ({error})") from error
