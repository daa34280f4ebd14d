import re
from fnmatch import fnmatch

import numpy as np

from homolog.engine.formats import load
from homolog.resources import SAMPLES, sample_paths


def test_every_sample_is_clean_faces_outwards_and_is_accounted_for():
    credits = (SAMPLES.parent / "CREDITS.md").read_text("utf-8")
    patterns = re.findall(r"`([\w*-]+)`", " ".join(re.findall(r"^\| (`.*?) \|", credits, re.MULTILINE)))
    for shape in map(load, sample_paths()):
        assert not shape.repairs, shape.name
        assert np.linalg.det(shape.vertices[shape.triangles] - shape.vertices.mean(axis=0)).sum() > 0, shape.name
        assert any(fnmatch(shape.name, pattern) for pattern in patterns), shape.name


def test_the_poses_of_an_animal_share_their_vertices():
    for species in ("cat", "dog", "horse", "lizard", "theropod"):
        first, *others = map(load, SAMPLES.glob(f"{species}-*.ply"))
        assert others
        assert all(np.array_equal(first.triangles, other.triangles) for other in others)
