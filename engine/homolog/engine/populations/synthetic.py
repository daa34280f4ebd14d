"""A made-up population with two known modes, to learn on and to check an atlas against."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.engine.arrays import Floats
from homolog.engine.formats import load, save, save_landmarks, save_specimens, write_csv
from homolog.engine.populations.settings import EXAMPLE_COUNT
from homolog.engine.progress import Progress, silent
from homolog.engine.settings import DEFAULT_SEED, check_range
from homolog.engine.shapes.axes import principal_axes
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike
from homolog.resources import SAMPLES

_TRIANGLES = (3_000, 4_000)
_HABITATS = {"lake": 0.8, "river": -0.8}
"""The mean depth in each."""


def make_population(
    folder: PathLike, count: int = EXAMPLE_COUNT, seed: int = DEFAULT_SEED, progress: Progress = silent
) -> None:
    """Write fish that differ in the bend and the depth of the body, each with its own pose, size and mesh.

    `shapes/` holds them, `specimens.csv` their true values and `true_landmarks.csv` their landmarks.
    `template.ply` and `template.csv` are the fish that they were made from.
    """
    check_range("the count", count, 2)
    folder, random, fish = Path(folder), np.random.default_rng(seed), _fish()
    tips = [pick(fish.vertices[:, axis]) for axis in range(3) for pick in (np.argmax, np.argmin)]
    labels = tuple(f"{axis}{side}" for axis in "xyz" for side in "+-")
    save(fish, folder / "template.ply")
    save_landmarks(Landmarks(labels, fish.vertices[tips]), folder / "template.csv")
    rows, marks = [], []
    for index in range(count):
        progress(index / count, "Making the fish")
        name, habitat = f"fish-{index + 1:03}", list(_HABITATS)[index % 2]
        bend, depth, scale = random.normal(), random.normal(_HABITATS[habitat], 0.6), random.lognormal(0, 0.1)
        points = scale * Rotation.random(rng=random).apply(_deformed(fish.vertices, bend, depth)) + random.normal(
            size=3
        )
        mesh = decimate(fish.moved_to(points), int(random.integers(*_TRIANGLES)))
        save(Shape.from_arrays(mesh.vertices, mesh.triangles), folder / "shapes" / f"{name}.ply")
        rows.append([name, habitat, round(bend, 6), round(depth, 6), round(scale, 6)])
        marks.append(Landmarks(labels, points[tips], name=name))
    write_csv(folder / "specimens.csv", ["name", "habitat", "bend", "depth", "scale"], rows)
    save_specimens(marks, folder / "true_landmarks.csv")


def _fish() -> Shape:
    """Along x, with y up and a standard deviation of 1 along its length."""
    sample = load(SAMPLES / "blub.ply")
    axes = principal_axes(sample)
    side = np.cross(axes.axes[0], [0, 1, 0])
    turn = np.array([axes.axes[0], np.cross(side, axes.axes[0]), side])
    turn /= np.linalg.norm(turn, axis=1, keepdims=True) * axes.variances[0] ** 0.5
    return Shape.from_arrays((sample.vertices - axes.centroid) @ turn.T, sample.triangles, name="template")


def _deformed(points: Floats, bend: float, depth: float) -> Floats:
    x, y, z = points.T
    return np.column_stack([x, y * (1 + 0.12 * depth * np.exp(-(x**2) / 2)), z + 0.06 * bend * x**2])
