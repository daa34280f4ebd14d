"""Meshes and shapes as named arrays that need no pickle: for sessions, for .npz files, and between processes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.formats.cells import as_indices, build_mesh
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import Cells, Mesh, check_indices
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import check_version, open_npz

VERSION = 1
ARRAY_GROUPS = ("point_data", "face_data", "line_data", "field_data")


def mesh_to_arrays(mesh: Mesh) -> dict[str, NDArray[Any]]:
    arrays: dict[str, Any] = {
        "mesh_version": VERSION,
        "convention": mesh.convention,
        "notes": np.array(mesh.notes, str),
    }
    arrays |= {"vertices": mesh.vertices, "faces": mesh.triangles, "segments": mesh.segments}
    for name, cells in (("polygon", mesh.polygons), ("polyline", mesh.polylines)):
        if cells:
            arrays |= {f"{name}_sizes": cells.sizes, f"{name}_corners": cells.corners}
    for group in ARRAY_GROUPS:  # Numbered, because an array's own name may be no name for a member of a zip file.
        members = getattr(mesh, group)
        arrays[f"{group}_names"] = np.array(list(members), str)
        arrays |= {f"{group}_{number}": array for number, array in enumerate(members.values())}
    return {name: np.asarray(array) for name, array in arrays.items()}


def mesh_from_arrays(arrays: Mapping[str, Any]) -> Mesh:
    check_version("a stored shape", "mesh", int(arrays["mesh_version"]), VERSION)
    polygons, polylines = (
        Cells(arrays[f"{name}_sizes"], arrays[f"{name}_corners"]) if f"{name}_sizes" in arrays else None
        for name in ("polygon", "polyline")
    )
    groups: dict[str, Any] = {
        group: {str(name): arrays[f"{group}_{number}"] for number, name in enumerate(arrays[f"{group}_names"])}
        for group in ARRAY_GROUPS
    }
    return Mesh(
        np.asarray(arrays["vertices"], np.float64),
        as_indices(arrays["faces"]),
        as_indices(arrays["segments"]),
        convention="RAS" if str(arrays["convention"]) == "RAS" else "LPS",
        polygons=polygons,
        polylines=polylines,
        notes=tuple(map(str, arrays["notes"])),
        **groups,
    )


def shape_to_arrays(shape: Shape) -> dict[str, NDArray[Any]]:
    """All that `shape_from_arrays` needs to give the same shape back, its numbering included.

    >>> shape = Shape.from_arrays([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 1, 0]], [[0, 1, 3]], name="corner")
    >>> shape_from_arrays(shape_to_arrays(shape))
    <Shape 'corner': surface, 3 vertices, 1 triangles>
    """
    arrays = mesh_to_arrays(shape.original) | {"name": np.array(shape.name), "repairs": np.array(shape.repairs, str)}
    if shape.triangles is shape.original.triangles and shape.segments is shape.original.segments:
        return arrays | {"origins": shape.origins}
    return arrays | {"origins": shape.origins, "clean_faces": shape.triangles, "clean_segments": shape.segments}


def shape_from_arrays(arrays: Mapping[str, Any]) -> Shape:
    mesh, origins = mesh_from_arrays(arrays), as_indices(arrays["origins"])
    triangles, segments = arrays.get("clean_faces", mesh.triangles), arrays.get("clean_segments", mesh.segments)
    check_indices(origins, len(mesh.vertices), "shape")
    check_indices(triangles, len(origins), "face")
    check_indices(segments, len(origins), "line")
    repairs = tuple(map(str, arrays["repairs"]))
    return Shape(mesh.vertices[origins], triangles, segments, origins, repairs, mesh, str(arrays["name"]))


def holds_shape(path: Path) -> bool:
    with open_npz(path, "NumPy archive") as arrays:
        return "vertices" in arrays and "format" not in arrays


def read(path: Path, progress: Progress) -> Mesh:
    with open_npz(path, "NumPy archive") as arrays:
        if "mesh_version" in arrays:
            check_version(path, "mesh", int(arrays["mesh_version"]), VERSION)
            return mesh_from_arrays(arrays)
        if "vertices" not in arrays:
            raise InputError(f"holds no array named 'vertices', only: {', '.join(arrays)[:100]}")
        faces = arrays.get("faces", arrays.get("triangles", np.empty(0)))
        if faces.size and (faces.ndim != 2 or faces.shape[1] < 3):
            raise InputError(f"its faces must be an (n, 3) array, not {faces.shape}")
        faces, segments = faces if faces.size else faces.reshape(0, 3), arrays.get("segments", np.empty((0, 2)))
        return build_mesh(arrays["vertices"], *(Cells.of_rows(as_indices(cells)) for cells in (faces, segments)))


def write(mesh: Mesh, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **mesh_to_arrays(mesh))
