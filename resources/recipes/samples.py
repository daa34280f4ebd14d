"""Step 2: write the sample library. The weights are trained in part on its sculptures."""

from pathlib import Path

import numpy as np
import typer

from homolog.engine.formats import save
from homolog.engine.shapes.shape import Shape
from homolog.resources import SAMPLES
from recipes.bodies import IDENTITIES, Bodies
from recipes.creatures import load_creatures

SCULPTURES = {
    "blub": "blub",
    "cat_low": "cat",
    "demosthenes_low": "demosthenes",
    "goathead": "goat-head",
    "koala": "koala",
    "penguin": "penguin",
    "scorpion_low_reposed": "scorpion",
    "skull_low": "skull",
    "spot": "spot",
    "threedscans_athena": "athena",
    "threedscans_gutenberg": "gutenberg",
    "threedscans_hermes": "hermes",
    "threedscans_plato": "plato",
}
_BODY_POSES = ("arms-out", "arms-overhead", "running", "seated")
_BODIES = 5
_CREATURE_CLIPS = {
    "fox": ("Run", "Sit", "Walk"),
    "horse": ("Rear", "Run", "Trot"),
    "kaiju": ("Attack", "Roar", "Walk"),
    "spider": ("Attack", "Jump", "Walk"),
}


def main(sculptures: Path, rigs: Path) -> None:
    import pyvista

    for source, name in SCULPTURES.items():
        mesh = pyvista.read(sculptures / f"{source}.ply")
        mesh = mesh.rotate_y(180) if name == "spot" else mesh
        _write(Shape.from_arrays(mesh.points, mesh.regular_faces), name, 12_000)
    bodies = Bodies(rigs)
    for number, identity in enumerate(_far_apart(bodies), 1):
        for pose in _BODY_POSES:
            _write(bodies.posed(identity, pose), f"body-{number:02}-{pose}", 9_000)
    creatures = load_creatures(rigs)
    for name, clips in _CREATURE_CLIPS.items():
        for clip in clips:
            _write(creatures[name].rig.posed(creatures[name].clips[clip][3]), f"{name}-{clip.lower()}", 5_000)


def _far_apart(bodies: Bodies) -> list[int]:
    """Identities that look plainly different."""
    rests = np.array([bodies.rig(identity).vertices.ravel() for identity in IDENTITIES["samples"]])
    rests /= np.linalg.norm(rests, axis=1, keepdims=True)
    distances, chosen = np.linalg.norm(rests[:, None] - rests, axis=2), [0]
    while len(chosen) < _BODIES:
        chosen.append(int(distances[chosen].min(axis=0).argmax()))
    return [IDENTITIES["samples"][row] for row in chosen]


def _write(shape: Shape, name: str, triangles: int) -> None:
    import pyvista

    mesh = pyvista.PolyData.from_regular_faces(shape.vertices, shape.triangles)
    if mesh.n_cells > 1.1 * triangles:
        mesh = mesh.decimate(1 - triangles / mesh.n_cells, volume_preservation=True)
    clean = Shape.from_arrays(mesh.points.astype(np.float32), mesh.regular_faces)
    save(Shape.from_arrays(clean.vertices, clean.triangles), SAMPLES / f"{name}.ply")


if __name__ == "__main__":
    typer.run(main)
