"""GIFTI surfaces, through nibabel."""

import gzip
from pathlib import Path

import numpy as np
from nibabel.gifti.gifti import GiftiDataArray, GiftiImage

from homolog.engine.errors import InputError
from homolog.engine.formats.cells import NO_CELLS, as_indices, build_mesh, single_precision
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import Cells, Mesh

MEASUREMENT_SUFFIXES = {".func", ".shape", ".label", ".time"}


def holds_shape(path: Path) -> bool:
    return MEASUREMENT_SUFFIXES.isdisjoint(path.suffixes)


def read(path: Path, progress: Progress) -> Mesh:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        image = GiftiImage.from_stream(file)
    points, triangles = (image.get_arrays_from_intent(intent) for intent in ("pointset", "triangle"))
    if not points:
        raise InputError("holds measurements on a surface, but not the surface; open its .surf.gii")
    vertices = points[0].data
    point_data = {
        array.meta.get("Name") or f"array{number}": np.asarray(array.data)
        for number, array in enumerate(image.darrays)
        if array not in points + triangles and len(array.data) == len(vertices)
    }
    faces = Cells.of_rows(as_indices(triangles[0].data)) if triangles else NO_CELLS
    convention = "LPS" if image.meta.get("SPACE") == "LPS" else "RAS"
    return build_mesh(vertices, faces, point_data=point_data, convention=convention)


def write(mesh: Mesh, path: Path) -> None:
    arrays = [
        GiftiDataArray(single_precision(mesh.vertices), "pointset"),
        GiftiDataArray(mesh.triangles.astype(np.int32), "triangle"),
    ]
    arrays += [
        GiftiDataArray(values.astype(np.float32 if values.dtype.kind == "f" else np.int32), meta={"Name": name})
        for name, values in mesh.point_data.items()
        if values.dtype.kind in "biuf" and values.ndim == 1
    ]
    image = GiftiImage(darrays=arrays)
    image.meta["SPACE"] = mesh.convention
    content = image.to_bytes()
    path.write_bytes(gzip.compress(content) if path.suffix.lower() == ".gz" else content)
