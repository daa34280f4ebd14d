"""3MF through trimesh: every object of the build, where the file places it."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

from homolog.engine.errors import InputError
from homolog.engine.formats.catalogue import MAX_FILE_BYTES
from homolog.engine.formats.gltf import mesh_of_scene
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import UNIT, Mesh

UNITS = {"micron": "\N{MICRO SIGN}m", "millimeter": "mm", "centimeter": "cm", "meter": "m", "inch": "in"}


def read(path: Path, progress: Progress) -> Mesh:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise InputError(f"unpacks to more than the limit of {MAX_FILE_BYTES >> 30} GiB")
    scene = trimesh.load_scene(str(path), "3mf", process=False)
    unit = UNITS.get(str(scene.units).removesuffix("s"), "")
    return replace(mesh_of_scene(scene, progress), field_data={UNIT: np.array([unit])})
