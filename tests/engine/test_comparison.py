import numpy as np
import pytest

from homolog.engine import compare
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Subject
from tests.shapes import helix, pebble, placed, sphere

PROBES = np.array([[0, 0, 0.1], [0, 0.8, 0], [1.5, 0, 0]])


def test_the_sign_does_not_depend_on_the_winding():
    ball = sphere()
    mixed = np.where(np.arange(len(ball.triangles))[:, None] % 2, ball.triangles, ball.triangles[:, ::-1])
    for triangles in (ball.triangles, ball.triangles[:, ::-1], mixed):
        found = compare(PROBES, Shape.from_arrays(ball.vertices, triangles))
        np.testing.assert_allclose(found.distances, [-0.9, -0.2, 0.5], atol=0.02)


def test_a_cavity_is_outside_and_a_curve_has_no_inside():
    ball, wire = sphere(), helix().moved_to(helix().vertices + np.array([9, 0, 0]))
    cavity = Shape.from_arrays(ball.vertices / 2, ball.triangles[:, ::-1])
    whole = Subject.of_shapes({"ball": ball, "cavity": cavity, "wire": wire}).whole
    found = compare(np.vstack([PROBES, [10, 0, -1]]), whole)
    np.testing.assert_allclose(found.distances, [0.4, -0.2, 0.5, 1], atol=0.02)
    assert not compare(ball, wire).report.signed


def test_only_a_similarity_takes_out_size():
    shape, larger = pebble(), placed(pebble(), scale=1.5)
    rigid, similar = (compare(shape, larger, align).report for align in ("rigid", "similarity"))
    assert (rigid.scale, similar.scale) == pytest.approx((1, 1.5), abs=0.01)
    assert similar.rms < 0.02 < 0.1 < rigid.rms
