from pathlib import Path

import numpy as np
import pytest
import trimesh

from homolog.engine.formats import load, save
from homolog.engine.shapes.shape import Shape
from homolog.resources import SAMPLES


@pytest.fixture(scope="session")
def stored():
    """Files as the first release wrote them. Never write these again: add new ones beside them."""
    return Path(__file__).parent / "stored"


@pytest.fixture(scope="session")
def sample():
    return lambda name: load(SAMPLES / f"{name}.ply")


@pytest.fixture(scope="session")
def egg():
    """A lopsided egg, whose identity is its girth and whose pose is its bend."""
    ball = trimesh.creation.icosphere(2)

    def make(girth=0.5, bend=0.0):
        x, y, z = ball.vertices.T
        return Shape.from_arrays(
            np.column_stack([x, girth * y * (1 + 0.3 * x) + bend * x**2, 0.7 * girth * z]), ball.faces
        )

    return make


@pytest.fixture(scope="session")
def eggs(egg, tmp_path_factory):
    """A data set of four identities in three poses."""
    folder = tmp_path_factory.mktemp("eggs")
    for girth in (15, 30, 50, 80):
        for bend in range(3):
            save(egg(girth / 100, bend / 10), folder / f"egg{girth}" / f"egg{girth}-bend{bend}.ply")
    return folder
