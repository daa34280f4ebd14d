"""A few small related shapes, and settings that fit them in a moment."""

import csv
from pathlib import Path

import numpy as np

from homolog.engine.formats import save
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from tests.shapes import pebble, placed

QUICK = RegistrationSettings(preset="fast", widths=("12%", "30%"), sigma="8%", iterations=10, device="cpu")
STORED = Path(__file__).with_name("version-1")
MARKED = [10, 90, 170, 250]


def marks_of(shape):
    return Landmarks(("a", "b", "c", "d"), shape.vertices[MARKED])


def relative(number, bend, mirrored=False):
    shape = pebble(300, bend)
    return placed(shape.moved_to(shape.vertices * [-1 if mirrored else 1, 1, 1]), seed=number, scale=1 + number / 20)


def write_family(folder, bends):
    shapes = {f"s{number}": relative(number, bend) for number, bend in enumerate(bends)}
    for name, shape in shapes.items():
        save(shape, folder / f"{name}.ply")
    return shapes


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def gap(landmarks, shape):
    """The mean error of carried landmarks, as a share of the shape's length."""
    return np.linalg.norm(landmarks.points - shape.vertices[MARKED], axis=1).mean() / shape.size
