"""STL, read into double precision, with a truncated file told from a whole one."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.formats import text
from homolog.engine.formats.cells import fits_single_precision
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import MAX_TRIANGLES, Mesh, check_size
from homolog.engine.shapes.repair import distinct_vertices

FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
HEADER_BYTES = 84
VERTEX = re.compile(rb"vertex[ \t]+([-+.\dni][^\n]*)")
SOLID = re.compile(rb"solid[^\n]*")


def read(path: Path, progress: Progress) -> Mesh:
    head = text.read_head(path)
    is_text = b"\0" not in head and re.match(rb"(\xef\xbb\xbf)?\s*solid", head, re.IGNORECASE)
    corners = (_read_text(path, progress) if is_text else _read_binary(path, head)).reshape(-1, 3)
    if not len(corners):
        raise InputError("holds no triangles")
    # STL numbers no vertices, so the file's own are taken to be its distinct corners, as they first appear.
    distinct, numbers = distinct_vertices(corners)
    welded = f"Welded {len(corners):,} separate corners, as STL stores them, into {distinct.sum():,} vertices."
    return Mesh(
        corners[distinct].astype(np.float64),
        numbers.reshape(-1, 3),
        convention=text.tagged_convention(head),
        notes=() if distinct.all() else (welded,),
    )


def _read_binary(path: Path, head: bytes) -> NDArray[Any]:
    declared = int.from_bytes(head[80:HEADER_BYTES], "little")
    held, spare = divmod(path.stat().st_size - HEADER_BYTES, FACET.itemsize)
    if held < declared:
        raise InputError(f"is truncated, or not STL: it declares {declared:,} triangles and holds {max(held, 0):,}")
    count = declared if spare else held  # Streaming writers leave the count at zero, or too low.
    check_size(triangles=count)
    return np.fromfile(path, FACET, count, offset=HEADER_BYTES)["corners"]


def _read_text(path: Path, progress: Progress) -> NDArray[Any]:
    check_size(triangles=text.count_in(path, b"endloop", MAX_TRIANGLES))
    data = text.read_ascii(path).lower()
    parts = [
        text.parse_rows(b"\n".join(VERTEX.findall(SOLID.sub(b"", chunk)))) for chunk in text.chunks(data, progress)
    ]
    corners = text.joined_rows(parts).columns(3, "vertex")
    if not re.search(rb"end ?solid", data[data.rfind(b"endloop") + 1 :]):
        raise InputError("is truncated: it does not end with 'endsolid'")
    if len(corners) != 3 * data.count(b"endloop"):
        raise InputError("is damaged: its facets do not have three vertices each")
    return corners


def write(mesh: Mesh, path: Path) -> None:
    corners = mesh.vertices[mesh.triangles]
    with np.errstate(all="ignore"):
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals = np.nan_to_num(normals / np.linalg.norm(normals, axis=1, keepdims=True))
    tag = f"SPACE={mesh.convention}".encode()
    with path.open("wb") as file:
        if not fits_single_precision(mesh.vertices):
            facet = "facet normal %r %r %r\nouter loop\n" + "vertex %r %r %r\n" * 3 + "endloop\nendfacet\n"
            file.write(b"solid %s\n" % tag)
            file.writelines(text.format_rows(facet, normals, corners.reshape(-1, 9)))
            file.write(b"endsolid %s\n" % tag)
        else:
            facets = np.zeros(len(corners), FACET)
            facets["normal"], facets["corners"] = normals, corners
            file.write(tag.ljust(80) + len(facets).to_bytes(4, "little"))
            file.write(facets.data)
