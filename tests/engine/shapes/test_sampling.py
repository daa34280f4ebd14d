import numpy as np
import pytest
import trimesh

from homolog.engine.shapes.clouds import estimate_surface
from homolog.engine.shapes.sampling import sample_points
from homolog.engine.shapes.shape import Shape


def lopsided_sphere():
    """Points on the unit sphere, nine times as dense in the north."""
    points = np.random.default_rng(0).normal(size=(12_000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points[(points[:, 2] > 0) | (np.arange(len(points)) % 9 == 0)]


def test_points_fall_on_triangles_in_proportion_to_their_areas():
    corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [3, 0, 1], [0, 1, 1]]
    points = sample_points(Shape.from_arrays(corners, [[0, 1, 2], [3, 4, 5]]), 1_000)
    upper = points[points[:, 2] == 1]
    assert len(upper) == pytest.approx(750, abs=8)
    assert upper.mean(axis=0) == pytest.approx([1, 1 / 3, 1], abs=0.02)
    assert (upper >= 0).all()
    assert (upper[:, 0] / 3 + upper[:, 1] <= 1).all()


def test_the_seed_alone_decides_the_points():
    ball = trimesh.creation.icosphere(2)
    shape = Shape.from_arrays(ball.vertices, ball.faces)
    assert np.array_equal(sample_points(shape, 50, 3), sample_points(shape, 50, 3))
    assert not np.array_equal(sample_points(shape, 50, 3), sample_points(shape, 50, 4))


def test_an_uneven_cloud_is_sampled_evenly():
    assert (sample_points(Shape.from_arrays(lopsided_sphere()), 500)[:, 2] > 0).mean() == pytest.approx(0.5, abs=0.03)


def test_a_clouds_area_and_normals_do_not_depend_on_its_density_or_place():
    points = lopsided_sphere()
    normals, areas = estimate_surface(points + 5.6e6)
    north = points[:, 2] > 0
    assert [areas[north].sum(), areas[~north].sum()] == pytest.approx([2 * np.pi] * 2, rel=0.1)
    assert np.abs((normals * points).sum(axis=1)).mean() > 0.999


def test_a_stray_point_adds_little_area():
    assert estimate_surface(np.vstack([lopsided_sphere(), [50, 0, 0]]))[1].sum() == pytest.approx(4 * np.pi, rel=0.05)


@pytest.mark.parametrize("points", [np.zeros((1, 3)), np.eye(3), np.ones((40, 3))])
def test_a_degenerate_cloud_gives_finite_answers(points):
    normals, areas = estimate_surface(points)
    assert np.linalg.norm(normals, axis=1) == pytest.approx(1)
    assert np.isfinite(areas).all()
    assert np.isfinite(sample_points(Shape.from_arrays(points), 5)).all()
