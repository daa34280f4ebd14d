"""GIFTI surfaces, through nibabel."""

import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.gifti.gifti import GiftiCoordSystem, GiftiDataArray, GiftiImage, GiftiLabel
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.formats.cells import NO_CELLS, as_indices, build_mesh, single_precision
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import GIFTI_SPACE_FIELDS, Cells, Mesh

MEASUREMENT_SUFFIXES = {".func", ".shape", ".label", ".time"}
DESCRIPTION = "gifti_description"
"""JSON of what stays true of a moved surface: its anatomical structure, its arrays' intents and its labels' names."""
CODES, MATRIX, VOLUME, OFFSET = (GIFTI_SPACE_FIELDS + name for name in ("codes", "matrix", "volume", "cras"))
SCAN_KEYS = "VolGeom", "SurfaceCenter"
"""These begin the metadata by which FreeSurfer places a surface in its scan."""
SCANNER_SPACE = 1


def holds_shape(path: Path) -> bool:
    return MEASUREMENT_SUFFIXES.isdisjoint(path.suffixes)


def read(path: Path, progress: Progress) -> Mesh:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        image = GiftiImage.from_stream(file)
    points, triangles = (image.get_arrays_from_intent(intent) for intent in ("pointset", "triangle"))
    if not points:
        raise InputError("holds measurements on a surface, but not the surface; open its .surf.gii")
    vertices = points[0].data
    arrays = {
        array.meta.get("Name") or f"array{number}": array
        for number, array in enumerate(image.darrays)
        if array not in points + triangles and len(array.data) == len(vertices)
    }
    description = {
        "file": {key: value for key, value in image.meta.items() if key != "SPACE"},
        "points": {key: value for key, value in points[0].meta.items() if not key.startswith(SCAN_KEYS)},
        "triangles": dict(triangles[0].meta) if triangles else {},
        "intents": {name: int(array.intent) for name, array in arrays.items()},
        "labels": [[label.key, getattr(label, "label", ""), *label.rgba] for label in image.labeltable.labels],
    }
    return build_mesh(
        vertices,
        Cells.of_rows(as_indices(triangles[0].data)) if triangles else NO_CELLS,
        point_data={name: np.asarray(array.data) for name, array in arrays.items()},
        field_data={DESCRIPTION: np.array([json.dumps(description)]), **_space(points[0])},
        convention="LPS" if image.meta.get("SPACE") == "LPS" else "RAS",
    )


def _space(points: Any) -> dict[str, NDArray[Any]]:
    system, volume = points.coordsys, {key: value for key, value in points.meta.items() if key.startswith(SCAN_KEYS)}
    fields = {
        CODES: np.array([system.dataspace, system.xformspace]),
        MATRIX: np.array(system.xform, np.float64).ravel(),
    }
    if volume:
        fields[VOLUME] = np.array([json.dumps(volume)])
    if volume and system.dataspace != SCANNER_SPACE:
        fields[OFFSET] = np.array([float(volume.get(f"VolGeomC_{axis}", 0)) for axis in "RAS"])
    return fields


def write(mesh: Mesh, path: Path) -> None:
    fields = mesh.field_data
    description, volume = (json.loads(next(iter(fields.get(name, ())), "{}")) for name in (DESCRIPTION, VOLUME))
    system = None
    if CODES in fields and MATRIX in fields:
        system = GiftiCoordSystem(int(fields[CODES][0]), int(fields[CODES][1]), fields[MATRIX].reshape(4, 4))
    points = single_precision(mesh.vertices)
    arrays = [
        GiftiDataArray(points, "pointset", coordsys=system, meta=description.get("points", {}) | volume),
        GiftiDataArray(mesh.triangles.astype(np.int32), "triangle", meta=description.get("triangles")),
    ]
    arrays += [
        GiftiDataArray(
            values.astype(np.float32 if values.dtype.kind == "f" else np.int32),
            description.get("intents", {}).get(name, "none"),
            meta={"Name": name},
        )
        for name, values in mesh.point_data.items()
        if values.dtype.kind in "biuf" and values.ndim == 1
    ]
    image = GiftiImage(darrays=arrays)
    image.meta.update(description.get("file", {}), SPACE=mesh.convention)
    for key, name, *colour in description.get("labels", ()):
        label: Any = GiftiLabel(key, *colour)
        label.label = name
        image.labeltable.labels.append(label)
    content = image.to_bytes()
    path.write_bytes(gzip.compress(content) if path.suffix.lower() == ".gz" else content)
