"""Writing binary PLY, with every numeric array."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Indices
from homolog.engine.formats.cells import encode_cells, lossless_floats
from homolog.engine.formats.ply import CHANNELS, NORMAL_COLUMNS, TYPE_NAMES
from homolog.engine.shapes.mesh import NORMALS, TEXTURE, Arrays, Mesh, colours_of

Columns = dict[str, NDArray[Any]]
"""One property each; a two-dimensional one is written as a list."""


def write(mesh: Mesh, path: Path) -> None:
    vertex = _columns(mesh.point_data, dict(zip("xyz", lossless_floats(mesh.vertices).T, strict=True)))
    faces, face = mesh.faces, _columns(mesh.face_data, {})
    count_type = "u1" if faces.sizes.max(initial=0) < 256 else "i4"
    header = ["ply", "format binary_little_endian 1.0", f"comment SPACE={mesh.convention}"]
    header += [f"element vertex {len(mesh.vertices)}", *_declarations(vertex)]
    header += [f"element face {len(faces.sizes)}", f"property list {TYPE_NAMES[count_type]} int vertex_indices"]
    header += _declarations(face)
    edge = dict(zip(("vertex1", "vertex2"), mesh.segments.astype("<i4").T, strict=True))
    if len(mesh.segments):
        repeats = np.maximum(mesh.lines.sizes - 1, 0)
        edge = _columns({name: array.repeat(repeats, axis=0) for name, array in mesh.line_data.items()}, edge)
        header += [f"element edge {len(mesh.segments)}", *_declarations(edge)]

    def encode(rows: Indices, corners: Indices) -> list[bytes]:
        return [_records([corners.astype("<i4"), *(column[rows] for column in face.values())], count_type)]

    with path.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode())
        file.write(_records(list(vertex.values())))
        file.writelines(encode_cells(faces, encode, text=False))
        file.write(_records(list(edge.values())))


def _columns(arrays: Arrays, columns: Columns) -> Columns:
    colours = colours_of(arrays)
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            continue
        table = _storable(array).reshape(len(array), -1)
        word = re.sub(r"\s", "_", name) or "array"
        if name == TEXTURE and table.shape[1] < 256:
            columns[name] = table.astype("<f4")  # MeshLab knows no other type for it.
            continue
        names = [f"{word}_{k}" for k in range(table.shape[1])] if table.shape[1] > 1 else [word]
        if array is colours or (name == NORMALS and len(names) == 3):
            names = list(CHANNELS if array is colours else NORMAL_COLUMNS)
        for label, column in zip(names, table.T, strict=False):
            while label in columns:
                label += "_"
            columns[label] = column
    return columns


def _storable(array: NDArray[Any]) -> NDArray[Any]:
    """PLY has no booleans, half floats or 64-bit integers."""
    code = array.dtype.str[1:]
    if code not in TYPE_NAMES:
        code = "u1" if code == "b1" else "i4" if code[0] in "iu" and (array.astype("i4") == array).all() else "f8"
    return array.astype("<" + code, copy=False)


def _declarations(columns: Columns) -> list[str]:
    return [
        f"property {'list uchar ' * (column.ndim - 1)}{TYPE_NAMES[column.dtype.str[1:]]} {name}"
        for name, column in columns.items()
    ]


def _records(columns: list[NDArray[Any]], first_count_type: str = "u1") -> bytes:
    fields: list[NDArray[Any]] = []
    for column in columns:
        if column.ndim == 2:
            fields.append(np.full(len(column), column.shape[1], "u1" if fields else "<" + first_count_type))
        fields.append(column)
    records = np.empty(len(columns[0]), [(str(k), each.dtype, each.shape[1:]) for k, each in enumerate(fields)])
    for k, each in enumerate(fields):
        records[str(k)] = each
    return records.tobytes()
