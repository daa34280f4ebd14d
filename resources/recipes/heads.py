"""Busts of Anny's people, in millimetres."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from homolog.engine.shapes.shape import Shape
from recipes.bodies import Y_UP
from recipes.meshing import reduced
from recipes.rigs import surface

_TRIANGLES = 8_000
_MIDDLE, _RADII = (0, 0.55, 0.15), (0.55, 0.68, 0.95)
"""Of the ellipsoid that the bust is cut with, in heights of the crown above the collarbones."""


class Person(NamedTuple):
    """Anny's phenotypes, each from 0 to 1."""

    gender: float
    age: float
    muscle: float = 0.5
    weight: float = 0.5


HEADS = {"head-man": Person(0, 0.8, 0.9, 0.6), "head-woman": Person(1, 0.67), "head-child": Person(0.5, 0.25)}


def head(person: Person) -> Shape:
    """Open below the collarbones, as a scan would be."""
    import pyvista
    import torch

    model = _anny()
    with torch.no_grad():
        body = model(phenotype_kwargs=person._asdict())
    vertices, joints = (1000 * body[key][0].numpy() @ Y_UP for key in ("rest_vertices", "rest_bone_heads"))
    collar = joints[model.bone_labels.index("clavicle.L")] * [0, 1, 1]
    height = vertices[:, 1].max() - collar[1]
    skin = pyvista.PolyData.from_regular_faces(vertices - collar, model.faces.numpy()).subdivide(1, "loop")
    skin["reach"] = np.linalg.norm((skin.points / height - _MIDDLE) / _RADII, axis=1)
    bust = skin.clip_scalar(scalars="reach", value=1).triangulate()
    return reduced(surface(bust.points, bust.regular_faces), _TRIANGLES)


@cache
def _anny() -> Any:
    import anny

    return anny.Anny(skinning_method="lbs")
