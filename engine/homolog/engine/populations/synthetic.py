"""Made-up perch whose differences are known, to learn on and to check a study against."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.engine.arrays import Floats
from homolog.engine.formats import load, load_landmarks, save, save_landmarks, save_specimens, write_csv
from homolog.engine.populations.settings import EXAMPLE_COUNT
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import DEFAULT_SEED, check_range
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike
from homolog.resources import PERCH_LANDMARKS, SAMPLES

_LAKE_HUMP = 7.0
_HABITATS = {"lake": (0.08, _LAKE_HUMP), "river": (-0.08, 0.0)}
"""The mean logarithm of the scale in each, and the mean hump."""
_DEPTH_WITH_SIZE = 5.0


class Build(NamedTuple):
    """How a fish differs from the template."""

    bend: float = 0
    depth: float = 0
    scale: float = 1
    hump: float = 0
    """Its height behind the head, in millimetres before scaling."""

    def apply(self, points: Floats) -> Floats:
        """The template is 200 mm long, with its snout towards +z and its back towards +y."""
        x, y, z = points.T
        bend = 1.2 * self.bend * (z / 100) ** 2
        depth = y * np.expm1(0.07 * self.depth * _bump(z, 15, 55))
        hump = self.hump * _bump(z, 67, 12) * _bump(y, 22, 13)
        shorter_head = 15 * np.log(self.scale) * _bump(z, 50, 40)
        return np.asarray(self.scale * np.column_stack([x + bend, y + depth + hump, z + shorter_head]))


_FOLLOWED = {"a": (Build(), (1, 2, 3, 4, 5)), "b": (Build(bend=1, depth=-1), (1, 5))}
"""The fish that are scanned as they grow: each one's own build, and its ages in years."""


def make_population(
    folder: PathLike, count: int = EXAMPLE_COUNT, seed: int = DEFAULT_SEED, progress: Progress = silent
) -> None:
    """Write perch from a lake and from a river, each with its own build, pose and vertices.

    Lake fish are larger, and any larger fish is deeper, with a shorter head. Beyond that, lake fish have only a hump
    behind the head, where no landmark lies. Sex has no effect.

    `shapes/` holds the fish, `specimens.csv` their traits and true builds, and `true_landmarks.csv` their landmarks.
    `template.ply` and `template.csv` are the fish that they were made from, and `true_difference.ply` maps the hump.
    `growth/` and `growth.csv` follow two lake fish through the years.
    """
    check_range("the count", count, 2)
    folder, random = Path(folder), np.random.default_rng(seed)
    perch, landmarks = load(SAMPLES / "perch.ply"), load_landmarks(PERCH_LANDMARKS)
    save(perch, folder / "template.ply")
    save_landmarks(landmarks, folder / "template.csv")
    hump = np.linalg.norm(Build(hump=_LAKE_HUMP).apply(perch.vertices) - perch.vertices, axis=1)
    save(
        replace(perch, original=replace(perch.original, point_data={"difference": hump})),
        folder / "true_difference.ply",
    )
    _write_catch(folder, perch, landmarks, count, random, portion(progress, 0, 0.8))
    _write_growth(folder, perch, random)


def _write_catch(
    folder: Path, perch: Shape, landmarks: Landmarks, count: int, random: np.random.Generator, progress: Progress
) -> None:
    chances = random.normal(0, (1, 0.25, 0.1, 0.7), (count, len(Build._fields)))
    # In so small a catch, chance would otherwise give the habitats differences that were never planted.
    for catch in (chances[::2], chances[1::2]):
        catch -= catch.mean(axis=0)
    rows, marks = [], []
    for index, (bend, depth, growth, hump) in enumerate(chances):
        progress(index / count, "Making the fish")
        name, habitat, sex = f"fish-{index + 1:03}", list(_HABITATS)[index % 2], ("female", "male")[index // 2 % 2]
        growth, hump = np.add(_HABITATS[habitat], (growth, hump))
        build = Build(bend, depth + _DEPTH_WITH_SIZE * growth, np.exp(growth), hump)
        turn, shift = Rotation.random(rng=random), random.normal(0, 50, 3)
        vertices, points = (turn.apply(build.apply(each)) + shift for each in (perch.vertices, landmarks.points))
        save(_scanned(perch.moved_to(vertices), random), folder / "shapes" / f"{name}.ply")
        rows.append([name, habitat, *np.round(build, 6).tolist(), sex])
        marks.append(replace(landmarks, points=points, name=name))
    write_csv(folder / "specimens.csv", ["name", "habitat", *Build._fields, "sex"], rows)
    save_specimens(marks, folder / "true_landmarks.csv")


def _write_growth(folder: Path, perch: Shape, random: np.random.Generator) -> None:
    rows = []
    for fish, (own, ages) in _FOLLOWED.items():
        for age in ages:
            name, scale = f"{fish}-year-{age}", -1.3 * np.expm1(-0.35 * (age + 1))  # Von Bertalanffy's curve
            build = Build(own.bend, own.depth + _DEPTH_WITH_SIZE * np.log(scale), scale, _LAKE_HUMP * age / 5)
            save(_scanned(perch.moved_to(build.apply(perch.vertices)), random), folder / "growth" / f"{name}.ply")
            rows.append([name, fish, age])
    write_csv(folder / "growth.csv", ["name", "fish", "age"], rows)


def _scanned(fish: Shape, random: np.random.Generator) -> Shape:
    """With vertices of its own: each slides a little along one of its edges, and they come in a new order."""
    count, corners = len(fish.vertices), random.permuted(fish.triangles, axis=1)
    neighbours = np.arange(count)
    neighbours[corners[:, 0]] = corners[:, 1]
    slid = fish.vertices + random.uniform(0, 0.15, (count, 1)) * (fish.vertices[neighbours] - fish.vertices)
    order = random.permutation(count)
    return Shape.from_arrays(slid[order], np.argsort(order)[fish.triangles])


def _bump(along: Floats, middle: float, width: float) -> Floats:
    return np.exp(-(((along - middle) / width) ** 2))
