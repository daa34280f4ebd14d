"""Laser scans in LAS and LAZ, through laspy."""

from pathlib import Path

import laspy
import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import COLOURS, Mesh, check_size


def read(path: Path, progress: Progress) -> Mesh:
    with laspy.open(path) as file:
        declared = file.header.point_count
        check_size(vertices=declared)
        scan = file.read()
    if len(scan.points) < declared:
        raise InputError(f"is truncated: it declares {declared:,} points and holds {len(scan.points):,}")
    arrays = {name: np.array(scan[name]) for name in ("intensity", "classification") if np.any(scan[name])}
    if "red" in scan.point_format.dimension_names:
        colours = np.column_stack([scan.red, scan.green, scan.blue])
        if colours.any():  # They should fill 16 bits, but many writers use 8.
            arrays[COLOURS[3]] = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    return Mesh(np.array(scan.xyz, np.float64, order="C"), point_data=arrays)
