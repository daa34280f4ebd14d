"""Step 2: write the sample library, and its index."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from homolog.engine.formats import save, save_landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.library.samples import write_sample_index
from homolog.resources import PERCH_LANDMARKS, SAMPLES
from recipes.animals import typical_animal
from recipes.bodies import IDENTITIES, Bodies
from recipes.heads import HEADS, head
from recipes.rigs import surface
from recipes.specimens.femurs import FEMURS, femur
from recipes.specimens.fish import perch, perch_landmarks
from recipes.specimens.molars import MOLARS, molar
from recipes.specimens.shells import SHELLS, shell
from recipes.specimens.skulls import SKULLS, skull

_BODY_POSES = ("arms-out", "arms-overhead", "running", "seated")
_BODIES, _BODY_TRIANGLES = 5, 9_000
_STANCES = {
    "cat": ("walking", "turning", "stretching"),
    "dog": ("standing", "trotting", "sniffing"),
    "horse": ("trotting", "leaping", "rearing"),
    "lizard": ("walking", "alert"),
    "theropod": ("running", "roaring"),
}
_ANIMAL_TRIANGLES, _STRIDE_PHASE = 7_000, 0.1
_SIDE_ON = (*_STANCES, "molar", "shell-ammonite")
"""These are turned to face +X, since the window's first view would foreshorten them."""


def main(rigs: Path, only: Annotated[list[str] | None, typer.Option(help="How a name starts.")] = None) -> None:
    for name, make in _recipes(Bodies(rigs)):
        if name.startswith(tuple(only or [""])):
            made = make()
            vertices = made.vertices[:, ::-1] * [1, 1, -1] if name.startswith(_SIDE_ON) else made.vertices
            clean = Shape.from_arrays(vertices.astype(np.float32), made.triangles)
            save(Shape.from_arrays(clean.vertices, clean.triangles), SAMPLES / f"{name}.ply")
            if make is perch:
                save_landmarks(perch_landmarks(clean), PERCH_LANDMARKS)
    write_sample_index()


def _recipes(bodies: Bodies) -> Iterator[tuple[str, Callable[[], Shape]]]:
    for number, identity in enumerate(_far_apart(bodies), 1):
        for pose in _BODY_POSES:
            yield f"body-{number:02}-{pose}", partial(_body, bodies, identity, pose)
    for species, stances in _STANCES.items():
        for stance in stances:
            yield f"{species}-{stance}", partial(_animal, species, stance)
    for builds, make in ((HEADS, head), (FEMURS, femur), (MOLARS, molar), (SHELLS, shell), (SKULLS, skull)):
        for name, build in builds.items():
            yield name, partial(make, build)
    yield "perch", perch


def _far_apart(bodies: Bodies) -> list[int]:
    """Identities that look plainly different."""
    rests = np.array([bodies.rig(identity).vertices.ravel() for identity in IDENTITIES["samples"]])
    rests /= np.linalg.norm(rests, axis=1, keepdims=True)
    distances, chosen = np.linalg.norm(rests[:, None] - rests, axis=2), [0]
    while len(chosen) < _BODIES:
        chosen.append(int(distances[chosen].min(axis=0).argmax()))
    return [IDENTITIES["samples"][row] for row in chosen]


def _body(bodies: Bodies, identity: int, pose: str) -> Shape:
    import pyvista

    body = bodies.posed(identity, pose)
    mesh = pyvista.PolyData.from_regular_faces(body.vertices, body.triangles)
    mesh = mesh.decimate(1 - _BODY_TRIANGLES / mesh.n_cells, volume_preservation=True)
    return surface(mesh.points, mesh.regular_faces)


def _animal(species: str, stance: str) -> Shape:
    """All the stances of a species share their vertices, so the true correspondence between them is known."""
    return typical_animal(species, _ANIMAL_TRIANGLES).posed(stance, _STRIDE_PHASE)


if __name__ == "__main__":
    typer.run(main)
