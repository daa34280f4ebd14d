import numpy as np
import pytest

from homolog.engine.formats.cells import build_mesh
from homolog.engine.shapes.mesh import Cells
from homolog.engine.shapes.shape import Shape


@pytest.fixture
def write(tmp_path):
    """Put text or bytes in a file of the given name."""

    def make(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return make


@pytest.fixture(scope="session")
def pyramid():
    """A square base and four triangles, with an unused vertex, a duplicate one, colours and other arrays."""
    vertices = np.array([[9, 9, 9], [0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0.5, 0.5, 1.1], [0, 0, 0]])
    faces = Cells(np.array([3, 3, 4, 3, 3]), np.array([1, 2, 5, 2, 3, 5, 1, 4, 3, 2, 3, 4, 5, 4, 6, 5]))
    point_data = {
        "RGB": (np.arange(21).reshape(7, 3) * 12).astype(np.uint8),
        "thickness": np.linspace(0, 1, 7),
        "flow": np.arange(21.0).reshape(7, 3),
        "Normals": np.tile([0.0, 0, 1], (7, 1)),
    }
    face_data = {"region": np.arange(5, dtype=np.int32)}
    return Shape.from_mesh(build_mesh(vertices, faces, point_data=point_data, face_data=face_data, convention="RAS"))
