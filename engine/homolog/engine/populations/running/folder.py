"""Whose folder an output is, and keeping two runs from writing there at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from homolog.engine.errors import InputError
from homolog.engine.populations.layout import MANIFEST, open_json
from homolog.engine.storage import PathLike


def check_folder(folder: Path, kind: str, inputs: Iterable[PathLike], force: bool) -> None:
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


def check_outside(folder: Path, inputs: Iterable[PathLike]) -> None:
    """Refuse an output folder that holds an input, a link to one, or a link to a folder that holds one."""
    linked = [path for path in folder.iterdir() if path.is_symlink() and path.is_dir()] if folder.is_dir() else []
    written = [each.resolve() for each in (folder, *linked)]
    for path in map(Path, inputs):
        if any(place.is_relative_to(each) for place in (path.resolve(), path.parent.resolve()) for each in written):
            raise InputError(f"{folder}: holds the input {path}, which is never replaced; choose another output")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another run is writing there") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror or error}") from error
    with lock:
        yield
