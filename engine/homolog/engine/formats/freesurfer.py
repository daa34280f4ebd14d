"""FreeSurfer surfaces, through nibabel, in their stored coordinates."""

from pathlib import Path

import numpy as np
from nibabel.freesurfer.io import read_geometry, write_geometry

from homolog.engine.errors import InputError
from homolog.engine.formats.cells import as_indices, build_mesh, single_precision
from homolog.engine.formats.text import read_head
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import FREESURFER_FIELDS, Cells, Mesh, check_size

TRIANGLE_MAGIC = b"\xff\xff\xfe"
QUAD_MAGICS = (b"\xff\xff\xff", b"\xff\xff\xfd")


def holds_shape(path: Path) -> bool:
    """Backups of any kind end in .orig. Under other suffixes, what is no surface is damaged, as loading will say."""
    return path.suffix.lower() != ".orig" or read_head(path, 3) in (TRIANGLE_MAGIC, *QUAD_MAGICS)


def read(path: Path, progress: Progress) -> Mesh:
    with path.open("rb") as file:
        magic, stamp = file.read(3), file.readline(1024) + file.readline(1024)
        if magic == TRIANGLE_MAGIC:
            vertex_count, face_count = (int.from_bytes(file.read(4)) for _ in range(2))
            check_size(vertices=vertex_count, triangles=face_count)
            if file.tell() + 12 * (vertex_count + face_count) > path.stat().st_size:
                raise InputError(f"is truncated: it declares {face_count:,} triangles and is too short for them")
        elif magic not in QUAD_MAGICS:
            raise InputError("is not a FreeSurfer surface: it does not begin as one")
    has_volume = b"valid = 1" in path.read_bytes()[-(1 << 16) :]  # Asked for one in vain, nibabel warns.
    vertices, faces, *volumes = read_geometry(path, read_metadata=has_volume)
    return build_mesh(
        vertices,
        Cells.of_rows(as_indices(faces)),
        field_data={FREESURFER_FIELDS + name: np.atleast_1d(value) for each in volumes for name, value in each.items()},
        convention="LPS" if b"SPACE=LPS" in stamp else "RAS",
    )


def write(mesh: Mesh, path: Path) -> None:
    volume = {
        name.removeprefix(FREESURFER_FIELDS): value[0] if value.dtype.kind == "U" else value
        for name, value in mesh.field_data.items()
        if name.startswith(FREESURFER_FIELDS)
    }
    stamp = f"created by Homolog SPACE={mesh.convention}"
    write_geometry(path, single_precision(mesh.vertices), mesh.triangles, stamp, volume or None)
