"""Wavefront OBJ. The libraries renumber textured vertices, drop lines, or cut concave polygons wrongly."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from homolog.engine.arrays import Indices
from homolog.engine.errors import InputError
from homolog.engine.formats import text
from homolog.engine.formats.cells import as_indices, build_mesh, encode_cells
from homolog.engine.formats.text import Rows
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import (
    COLOURS,
    MAX_TRIANGLES,
    MAX_VERTICES,
    TEXTURE,
    Arrays,
    Cells,
    Mesh,
    check_size,
    colours_of,
)

STATEMENT = re.compile(rb"\n[ \t]*([vfl])(?![^ \t\n])([^\n#]*)")
TEXTURE_AND_NORMAL = re.compile(rb"/\S*")
TEXTURE_VERTEX = re.compile(rb"\nvt[ \t]([^\n#]*)")
FACE = re.compile(rb"\n[ \t]*f[ \t]([^\n#]*)")
TEXTURE_INDEX = re.compile(rb"\s[^\s/]+/(\d+)")
CONTINUATION = re.compile(rb"\\[ \t]*\n(?![vfl#])")


def read(path: Path, progress: Progress) -> Mesh:
    check_size(
        vertices=text.count_in(path, b"\nv ", MAX_VERTICES), triangles=text.count_in(path, b"\nf ", MAX_TRIANGLES)
    )
    data = text.read_ascii(path)
    parts: dict[str, list[Rows]] = {keyword: [] for keyword in "vfl"}
    vertex_count = 0
    for chunk in text.chunks(CONTINUATION.sub(b" ", data), progress):
        statements = STATEMENT.findall(b"\n" + chunk)
        keywords = np.frombuffer(b"".join([keyword for keyword, _ in statements]), np.uint8)
        bodies = [body for _, body in statements]
        vertices_before = vertex_count + np.cumsum(keywords == ord("v"))
        for keyword, rows_so_far in parts.items():
            chosen = keywords == ord(keyword)
            rows = text.parse_rows(TEXTURE_AND_NORMAL.sub(b"", b"\n".join(compress(bodies, chosen.tolist()))))
            if len(rows.sizes) != chosen.sum():
                raise InputError(f"is truncated or damaged: it has a {keyword!r} line with no numbers")
            if keyword != "v":  # An index counts from 1, or, if negative, back from the latest vertex.
                origins = np.where(rows.values < 0, np.repeat(vertices_before[chosen], rows.sizes), -1)
                rows = Rows(rows.values + origins, rows.sizes)
            rows_so_far.append(rows)
        vertex_count += len(parts["v"][-1].sizes)

    vertices, faces, lines = (text.joined_rows(rows) for rows in parts.values())
    if not vertex_count:
        raise InputError("holds no vertices: it has no 'v x y z' lines, and may not be an OBJ file")
    if len(faces.sizes) and faces.sizes[-1] < 3 and not data.endswith(b"\n"):
        raise InputError("is truncated: it ends in the middle of a face")
    face_data = _texture_coordinates(data, faces.sizes, progress)
    coloured = (vertices.sizes >= 6).all()
    return build_mesh(
        vertices.columns(3, "vertex"),
        *(Cells(rows.sizes, as_indices(rows.values)) for rows in (faces, lines)),
        point_data={COLOURS[3]: text.eight_bit(vertices.columns(6, "vertex")[:, 3:])} if coloured else {},
        progress=progress,
        face_data=face_data,
        convention=text.tagged_convention(data[:1024]),
    )


def _texture_coordinates(data: bytes, sizes: Indices, progress: Progress) -> Arrays:
    """Each face's u and v at each corner, as PLY stores them, where all faces have them and are of one size."""
    if b"\nvt" not in data or not len(sizes) or np.ptp(sizes):
        return {}
    places, indices = list[Rows](), list[Rows]()
    for chunk in text.chunks(data, progress):
        places.append(text.parse_rows(b"\n".join(TEXTURE_VERTEX.findall(b"\n" + chunk))))
        faces = b" ".join(FACE.findall(b"\n" + chunk))
        indices.append(text.parse_rows(b" ".join(TEXTURE_INDEX.findall(b" " + faces))))
    uv, corners = text.joined_rows(places), text.joined_rows(indices).values
    if len(corners) != sizes.sum() or (uv.sizes < 2).any() or not 1 <= corners.min() <= corners.max() <= len(uv.sizes):
        return {}
    return {TEXTURE: uv.columns(2, "texture vertex")[as_indices(corners) - 1].reshape(len(sizes), -1)}


def write(mesh: Mesh, path: Path) -> None:
    colours = colours_of(mesh.point_data)
    with path.open("wb") as file:
        file.write(f"# SPACE={mesh.convention}\n".encode())
        if colours is None:
            file.writelines(text.format_rows("v %r %r %r\n", mesh.vertices))
        else:
            file.writelines(text.format_rows("v %r %r %r %.6f %.6f %.6f\n", mesh.vertices, colours[:, :3] / 255))
        plain = {"f": mesh.faces, "l": mesh.lines}
        texture = mesh.face_data.get(TEXTURE)
        if texture is not None and texture.size == 2 * len(mesh.faces.corners) and not np.ptp(mesh.faces.sizes):
            file.writelines(text.format_rows("vt %r %r\n", texture.reshape(-1, 2)))
            corners = plain.pop("f").corners
            pairs = np.column_stack([corners, np.arange(len(corners))]).reshape(len(texture), -1)
            file.writelines(text.format_rows("f" + " %d/%d" * (pairs.shape[1] // 2) + "\n", pairs + 1))
        for keyword, cells in plain.items():
            file.writelines(encode_cells(cells, partial(_statements, keyword), text=True))


def _statements(keyword: str, _: Indices, corners: Indices) -> Iterator[bytes]:
    return text.format_rows(keyword + " %d" * corners.shape[1] + "\n", corners + 1)
