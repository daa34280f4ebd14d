"""OFF with its colours, normals and texture coordinates, most of which the libraries refuse."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Indices
from homolog.engine.errors import InputError
from homolog.engine.formats import text
from homolog.engine.formats.cells import as_indices, build_mesh, encode_cells, spans
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import COLOURS, NORMALS, Cells, Mesh, check_size, colours_of

GAP = rb"(?:\s|#[^\n]*+)*+"
HEADER = re.compile(
    GAP + rb"(?:(?P<flags>(?:ST)?[CN]{0,2}4?)(?:OFF|nOFF" + GAP + rb"3\b))?" + GAP
    + rb"(?P<vertices>\d++)" + GAP + rb"(?P<faces>\d++)(?:[ \t]+\d+)?[ \t]*(?=[#\n]|$)"
)  # fmt: skip


def read(path: Path, progress: Progress) -> Mesh:
    header = HEADER.match(text.plain_lines(text.read_head(path, 1 << 20).removeprefix(BOM_UTF8)))
    if not header:
        raise InputError("is not a text OFF file: it does not begin with 'OFF' and the numbers of vertices and faces")
    flags, vertex_count, face_count = header["flags"] or b"", int(header["vertices"]), int(header["faces"])
    check_size(vertices=vertex_count, triangles=face_count)
    data = text.read_ascii(path)
    rows = text.read_rows(data[header.end() :], progress)
    vertex_rows, face_rows = rows.part(0, vertex_count, "vertices"), rows.part(vertex_count, face_count, "faces")

    used = 3 + (b"4" in flags)
    table = vertex_rows.columns(max(used, int(min(vertex_rows.sizes, default=0))), "vertex")
    vertices = table[:, :3] / table[:, 3:4] if b"4" in flags else table[:, :3]
    extra, point_data = table[:, used:], dict[str, NDArray[Any]]()
    if b"N" in flags and extra.shape[1] >= 3:
        point_data[NORMALS], extra = extra[:, :3], extra[:, 3:]
    if b"ST" in flags and extra.shape[1] >= 2:
        point_data["TCoords"], extra = extra[:, -2:], extra[:, :-2]
    if b"C" in flags and extra.shape[1] in COLOURS:
        point_data[COLOURS[extra.shape[1]]] = text.eight_bit(extra)

    sizes = as_indices(face_rows.columns(1, "face")[:, 0])
    spare = face_rows.sizes - 1 - sizes
    if (short := (sizes < 0) | (spare < 0)).any():
        raise InputError(f"is truncated or damaged: face {short.argmax() + 1:,} lacks some of its vertices")
    corners = as_indices(face_rows.values[spans(face_rows.starts + 1, sizes)])
    face_data = {}
    if face_count and (channels := int(spare.min())) in COLOURS:
        colours = face_rows.values[(face_rows.starts + 1 + sizes)[:, None] + np.arange(channels)]
        face_data[COLOURS[channels]] = text.eight_bit(colours)
    convention = text.tagged_convention(header[0] + data[-32:])
    return build_mesh(
        vertices,
        Cells(sizes, corners),
        progress=progress,
        point_data=point_data,
        face_data=face_data,
        convention=convention,
    )


def write(mesh: Mesh, path: Path) -> None:
    vertex_colours, face_colours = colours_of(mesh.point_data), colours_of(mesh.face_data)
    if vertex_colours is None:
        vertex_colours = np.empty((len(mesh.vertices), 0), np.uint8)
    if face_colours is None:
        face_colours = np.empty((len(mesh.faces.sizes), 0), np.uint8)

    def encode(rows: Indices, corners: Indices) -> Iterator[bytes]:
        template = f"{corners.shape[1]}" + " %d" * (corners.shape[1] + face_colours.shape[1]) + "\n"
        return text.format_rows(template, corners, face_colours[rows])

    with path.open("wb") as file:
        keyword = "COFF" if vertex_colours.size else "OFF"
        file.write(f"{keyword}\n{len(mesh.vertices)} {len(face_colours)} 0\n".encode())
        file.writelines(
            text.format_rows("%r %r %r" + " %d" * vertex_colours.shape[1] + "\n", mesh.vertices, vertex_colours)
        )
        file.writelines(encode_cells(mesh.faces, encode, text=True))
        if mesh.convention != "LPS":  # Last, where readers that know no comments never look.
            file.write(f"# SPACE={mesh.convention}\n".encode())
