"""Loading and saving shapes, whatever their format."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.errors import InputError
from homolog.engine.formats import catalogue, wide_table
from homolog.engine.formats.catalogue import (
    FORMATS,
    format_of,
    is_gzipped,
    is_volume,
    named_format,
    naming,
    reading,
    stem_of,
    unpacked,
)
from homolog.engine.formats.choice import NO_CHOICE, SegmentChoice
from homolog.engine.formats.segmentations import load_volume
from homolog.engine.formats.text import read_head
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.shapes.mesh import UNIT, Mesh
from homolog.engine.shapes.shape import Kind, Shape
from homolog.engine.storage import PathLike, atomic_write

if TYPE_CHECKING:
    import pyvista

ShapeLike: TypeAlias = Union[Shape, PathLike, ArrayLike, tuple[ArrayLike, ArrayLike], "pyvista.DataSet"]


def load(path: PathLike, choice: SegmentChoice = NO_CHOICE, *, progress: Progress = silent) -> Shape:
    """Read and repair a mesh, a curve, a cloud, a landmark file, or the surface of a volume's chosen segments.

    A bad file raises `InputError`.
    """
    if is_volume(path):
        return load_volume(path, choice, progress)
    path = Path(path)
    message = f"Reading {path.name}"
    reported = portion(progress, 0, 0.8)
    with reading(path), np.errstate(all="ignore"):
        with unpacked(path) as plain:
            mesh = _read(plain, lambda fraction, _: reported(fraction, message))
        progress(0.8, message)
        return Shape.from_mesh(mesh, stem_of(path))


def _read(path: Path, progress: Progress) -> Mesh:
    chosen = format_of(path)
    if chosen is catalogue.POINT_TABLE and wide_table.holds_specimens(path):
        chosen = catalogue.LANDMARKS
    mesh: Mesh = chosen.reader().read(path, progress)
    unit = "mm" if b"3D Slicer output" in read_head(path) else chosen.unit
    return replace(mesh, field_data={UNIT: np.array([unit]), **mesh.field_data}) if unit else mesh


def prepare_to_load(paths: Iterable[PathLike]) -> None:
    """Start, in the background, what reading these files will need. Worth calling before a slow import."""
    if any(named and named.module == catalogue.VTK.module for named in map(named_format, paths)):
        catalogue.VTK.reader().warm_up()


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
    if chosen is None or shape.kind not in chosen.holds or is_gzipped(path):
        choices = " ".join(each.suffixes[0] for each in FORMATS if shape.kind in each.holds)
        what = "points" if shape.kind == "points" else f"a {shape.kind}"
        raise InputError(f"{path}: {what} cannot be saved under this suffix; use one of {choices} .vtp")
    with naming(path), atomic_write(path) as draft:
        chosen.writer().write(shape.original, draft)
