"""A study's files: finding them, naming them, and knowing when one has changed."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from homolog.engine import __version__
from homolog.engine.errors import InputError
from homolog.engine.formats import find_shape_files, load, stem_of
from homolog.engine.populations.study import FILES, MANIFEST
from homolog.engine.progress import Progress
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike


@dataclass(eq=False)
class Input:
    name: str
    """Of its folder in the study, and of its row in each table."""
    path: Path
    digest: str | None = None
    """Of the shape as it was last read."""

    def load(self, progress: Progress) -> Shape:
        shape = load(self.path, progress=progress)
        self.digest = fingerprint(shape.vertices, shape.triangles, shape.segments, shape.original.convention)
        return shape


def find_inputs(paths: PathLike | Iterable[PathLike]) -> list[Input]:
    """The given files and the shapes under the given folders, without the results of any study among them."""
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    files = find_shape_files(
        file for path in given for file in find_shape_files([path]) if file == path or not _is_result(file, path)
    )
    if not any(file.exists() for file in files):
        cause = "no such file or folder" if files else "holds no shape that Homolog reads"
        raise InputError(f"{(files or given)[0]}: {cause}" if given else "no files were given")
    return [Input(name, file) for name, file in zip(distinct_names(files), files, strict=True)]


def check_outside(folder: Path, inputs: Iterable[PathLike]) -> None:
    """Refuse an output folder that holds an input, or a link to one."""
    for path in map(Path, inputs):
        if any(place.is_relative_to(folder.resolve()) for place in (path.resolve(), path.parent.resolve())):
            raise InputError(f"{folder}: holds the input {path}, which is never replaced; choose another output")


def distinct_names(files: Sequence[Path]) -> list[str]:
    """The stems. Those that would share a folder on some file system get their parent's name, suffix or a number.

    >>> distinct_names([Path("left/a.ply"), Path("right/A.ply"), Path("b.ply"), Path("b.stl"), Path("c.ply")])
    ['left-a', 'right-A', 'b-ply', 'b-stl', 'c']
    """
    stems = [re.sub(r"^\.|[. ]$|^$", "_", stem_of(file)) for file in files]
    spellings = [
        [stem, f"{file.parent.name}-{stem}".lstrip("-."), file.name.replace(".", "-")]
        for stem, file in zip(stems, files, strict=True)
    ]
    names, taken = [""] * len(files), {_folded(name) for name in FILES}
    for choice in range(3):
        waiting = {row: options[choice] for row, options in enumerate(spellings) if not names[row]}
        counts = Counter(map(_folded, waiting.values()))
        for row, name in waiting.items():
            if name and counts[_folded(name)] == 1 and _folded(name) not in taken:
                names[row] = name
                taken.add(_folded(name))
    for row in (row for row, name in enumerate(names) if not name):
        numbered = (f"{stems[row]}-{number}" for number in range(1, len(files) + 2))
        names[row] = next(name for name in numbered if _folded(name) not in taken)
        taken.add(_folded(names[row]))
    return names


def fingerprint(*parts: object) -> str:
    """Changes with any of these arrays, settings and plain values, and with the release."""
    digest = hashlib.sha256(__version__.encode())
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.shape}{part.dtype}".encode() + part.tobytes())
        else:
            # A run may be resumed on another device.
            digest.update(
                ascii(asdict(part) | {"device": ""} if isinstance(part, RegistrationSettings) else part).encode()
            )
    return digest.hexdigest()


def _is_result(file: Path, root: Path) -> bool:
    return any((folder / MANIFEST).is_file() for folder in file.parents if folder.is_relative_to(root))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
