"""SWC trees: a line for each node, with its number, type, position, radius and parent."""

from pathlib import Path

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats import text
from homolog.engine.formats.cells import as_indices
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import RADIUS, Mesh


def read(path: Path, progress: Progress) -> Mesh:
    data = text.read_ascii(path)
    table = text.read_rows(data, progress).columns(7, "node")
    numbers, parents = as_indices(table[:, 0]), as_indices(table[:, 6])
    known, rows = np.unique(numbers, return_index=True)
    if len(known) < len(numbers):
        raise InputError(f"has two nodes numbered {np.delete(numbers, rows)[0]}")
    children = np.flatnonzero((parents > 0) | ((parents == 0) & (0 in known)))
    if len(orphans := children[~np.isin(parents[children], known)]):
        raise InputError(f"node {numbers[orphans[0]]} has parent {parents[orphans[0]]}, which is not in the file")
    return Mesh(
        np.ascontiguousarray(table[:, 2:5]),
        segments=np.column_stack([rows[np.searchsorted(known, parents[children])], children]),
        point_data={"node": numbers, "type": as_indices(table[:, 1]), RADIUS: table[:, 5].copy()},
        convention=text.tagged_convention(data[:1024]),
    )


def write(mesh: Mesh, path: Path) -> None:
    count = len(mesh.vertices)
    defaults = {"node": np.arange(1, count + 1), "type": np.zeros(count), RADIUS: np.ones(count)}
    numbers, types, radii = (mesh.point_data.get(name, default) for name, default in defaults.items())
    parents = np.full(count, -1)
    parents[mesh.segments[:, 1]] = numbers[mesh.segments[:, 0]]
    if np.count_nonzero(parents != -1) != len(mesh.segments) or len(mesh.segments) >= count:
        raise InputError("SWC holds only trees whose segments lead away from a root; use .vtp")
    with path.open("wb") as file:
        file.write(f"# SPACE={mesh.convention}\n".encode())
        file.writelines(text.format_rows("%d %d %r %r %r %r %d\n", numbers, types, mesh.vertices, radii, parents))
