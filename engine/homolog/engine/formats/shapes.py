"""Loading, saving and finding shapes, whatever their format."""

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.errors import InputError
from homolog.engine.formats import catalogue
from homolog.engine.formats.catalogue import FORMATS, format_of, named_format, naming, reading, stem_of
from homolog.engine.formats.choice import NO_CHOICE, SegmentChoice
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.shapes.shape import Kind, Shape
from homolog.engine.storage import PathLike, atomic_write

if TYPE_CHECKING:
    import pyvista

ShapeLike: TypeAlias = Union[Shape, PathLike, ArrayLike, tuple[ArrayLike, ArrayLike], "pyvista.DataSet"]


def load(path: PathLike, choice: SegmentChoice = NO_CHOICE, *, progress: Progress = silent) -> Shape:
    """Read and repair a mesh, a curve, a cloud or a landmark file. A bad file raises `InputError`."""
    path = Path(path)
    message = f"Reading {path.name}"
    reported = portion(progress, 0, 0.8)
    with reading(path), np.errstate(all="ignore"):
        mesh = _module(format_of(path).module).read(path, lambda fraction, _: reported(fraction, message))
        progress(0.8, message)
        return Shape.from_mesh(mesh, stem_of(path))


def prepare_to_load(paths: Iterable[PathLike]) -> None:
    """Start, in the background, what reading these files will need. Worth calling before a slow import."""
    if any(named_format(path) is catalogue.VTK for path in paths):
        _module(catalogue.VTK.module).warm_up()


def as_shape(shape: ShapeLike, choice: SegmentChoice = NO_CHOICE) -> Shape:
    """A `Shape` from itself, a path, an (n, 3) array, a pair of vertices and triangles, or a pyvista mesh.

    >>> as_shape(([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]])).area
    0.5
    """
    given: Any = shape
    if isinstance(given, Shape):
        return given
    if isinstance(given, str | os.PathLike):
        return load(given, choice)
    if hasattr(given, "GetNumberOfPoints"):
        from homolog.engine.formats.vtk_data import mesh_from_dataset

        return Shape.from_mesh(mesh_from_dataset(given))
    try:
        if isinstance(given, tuple | list) and len(given) == 2 and np.ndim(given[0]) == 2:
            return Shape.from_arrays(given[0], () if given[1] is None else given[1])
        return Shape.from_arrays(given)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"this {type(given).__name__} is no shape: give a path, points, (vertices, triangles) or a pyvista mesh"
        ) from error


def writable_suffixes(kind: Kind) -> tuple[str, ...]:
    """The suffixes under which `save` writes a surface, a curve or a cloud."""
    return tuple(suffix for each in FORMATS if kind in each.holds for suffix in each.suffixes)


def mesh_name(stem: str, shape: Shape) -> str:
    """The name under which Homolog writes a shape when the user has chosen no format."""
    return stem + (".vtp" if shape.kind == "curve" else ".ply")


def save(shape: Shape, path: PathLike) -> None:
    """Write the file's own vertices, faces, colours and arrays, atomically, in the format that `path` names."""
    chosen = named_format(path)
    if chosen is None or shape.kind not in chosen.holds:
        choices = " ".join(each.suffixes[0] for each in FORMATS if shape.kind in each.holds)
        what = "points" if shape.kind == "points" else f"a {shape.kind}"
        raise InputError(f"{path}: {what} cannot be saved under this suffix; use one of {choices} .vtp")
    with naming(path), atomic_write(path) as draft:
        _module(chosen.writer or chosen.module).write(shape.original, draft)


def find_shape_files(paths: Iterable[PathLike]) -> list[Path]:
    """The given files, and the shape files under the given folders, each once and in a stable order.

    Hidden files, landmark files and tables that hold no points are passed over, unless they are named themselves.
    """
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        for file in filter(_holds_shape, catalogue.files_under(path)) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _holds_shape(path: Path) -> bool:
    named = named_format(path)
    if named is None or named is catalogue.LANDMARKS:
        return False
    recognises = getattr(_module(named.module), "holds_shape", None)  # Some suffixes are also used for other things.
    try:
        return path.is_file() and (recognises is None or bool(recognises(path)))
    except (OSError, InputError):
        return False


def _module(name: str) -> Any:
    return import_module(f"homolog.engine.formats.{name}")
