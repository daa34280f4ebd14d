"""A file's texture, laid over the repaired shape."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats, Indices
from homolog.engine.shapes.shape import Shape

MAX_SIDE = 4096
SAME_PLACE = 1e-5
"""As a share of the shape's size."""
SIGNS = {".obj": b"mtllib", ".ply": b"texturefile", ".glb": b"colortexture", ".gltf": b"colortexture"}
"""What a file with a texture says near its beginning, or for glTF anywhere in its description."""
HEAD_BYTES = {".obj": 1 << 16, ".ply": 1 << 16, ".glb": 1 << 22, ".gltf": -1}

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Skin:
    """A texture has seams, so it has vertices of its own."""

    origins: Indices
    """For each of them, the shape's vertex at the same place."""
    triangles: Indices
    uv: Floats
    image: NDArray[np.uint8]
    """(rows, columns, 3), from the bottom up."""

    def vertex_colours(self, count: int) -> NDArray[np.uint8]:
        """For a draft, which has no seams."""
        columns, rows = (self.uv % 1 * (np.array(self.image.shape[1::-1]) - 1)).round().astype(int).T
        colours = np.full((count, 3), 200, np.uint8)
        colours[self.origins] = self.image[rows, columns]
        return colours


def load_skin(path: Path, shape: Shape) -> Skin | None:
    """None if the file has no texture, or its picture is not at hand. The shape is useful all the same."""
    suffix = path.suffix.lower()
    if suffix not in SIGNS or shape.kind != "surface":
        return None
    with path.open("rb") as file:
        if SIGNS[suffix] not in file.read(HEAD_BYTES[suffix]).lower():
            return None
    try:
        return _read(path, shape)
    except Exception as error:  # The library's readers raise errors of every kind.
        log.warning("The texture of %s was not read: %s", path, error)
        return None


def _read(path: Path, shape: Shape) -> Skin | None:
    import trimesh
    from scipy.spatial import KDTree

    mesh: Any = trimesh.load_scene(path, process=False).to_mesh()
    material = getattr(mesh.visual, "material", None)
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image is None or mesh.visual.uv is None or max(image.size) <= 2:  # Such a speck stands for a lost picture.
        return None
    gaps, origins = KDTree(shape.vertices).query(np.nan_to_num(mesh.vertices))
    triangles = mesh.faces[(gaps <= SAME_PLACE * shape.size)[mesh.faces].all(axis=1)]
    if len(triangles) < len(shape.triangles) / 2:
        return None
    image = image.convert("RGB")
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    return Skin(origins, np.array(triangles, np.int64), np.array(mesh.visual.uv), np.array(image)[::-1].copy())
