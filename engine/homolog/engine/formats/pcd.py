"""The Point Cloud Library's files, through pypcd4."""

import re
from pathlib import Path

import numpy as np
from pypcd4 import PointCloud

from homolog.engine.errors import InputError
from homolog.engine.formats.text import read_head
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import COLOURS, NORMALS, Mesh, check_size


def read(path: Path, progress: Progress) -> Mesh:
    declared = re.search(rb"(?m)^POINTS\s+(\d+)", read_head(path, 1 << 14))
    if declared is None:
        raise InputError("is not a PCD file: its header has no POINTS")
    check_size(vertices=int(declared[1]))
    records = np.atleast_1d(PointCloud.from_path(path).pc_data)
    if len(records) < int(declared[1]):
        raise InputError(f"is truncated: it declares {int(declared[1]):,} points and holds {len(records):,}")
    columns = {name: records[name].copy() for name in records.dtype.names or () if not name.startswith(("_", "#"))}
    vertices = np.column_stack([columns.pop(axis) for axis in "xyz"]).astype(np.float64)
    if "normal_z" in columns:
        columns[NORMALS] = np.column_stack([columns.pop(f"normal_{axis}") for axis in "xyz"])
    for name in {"rgb", "rgba"} & columns.keys():  # Four bytes, blue first, whatever type they are declared as.
        columns[COLOURS[3]] = columns.pop(name).view(np.uint8).reshape(len(records), -1)[:, 2::-1].copy()
    return Mesh(vertices, point_data=columns)
