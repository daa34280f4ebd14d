import numpy as np
import pytest
import pyvista

from homolog.engine.shapes.axes import principal_axes
from homolog.engine.shapes.decimation import decimate, decimate_with_indices
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subdivision import subdivide
from tests.shapes import helix, opened, pebble, sphere


def euler_characteristic(shape):
    return len(shape.vertices) - len(shape.edges.ends) + len(shape.triangles)


def test_axes_are_by_area_whatever_the_meshing():
    rectangle = Shape.from_arrays([[0, 0, 0], [1, 0, 0], [1, 6, 0], [0, 6, 0]], [[0, 1, 2], [0, 2, 3]])
    for shape in (rectangle, subdivide(rectangle, 0.7, 31)):
        axes = principal_axes(shape)
        np.testing.assert_allclose(axes.centroid, [0.5, 3, 0], atol=1e-12)
        np.testing.assert_allclose(axes.variances, [3, 1 / 12, 0], atol=1e-12)
        np.testing.assert_allclose(axes.axes, [[0, 1, 0], [1, 0, 0], [0, 0, -1]], atol=1e-12)
        assert not axes.close_pairs


def test_a_sphere_has_no_axes_to_speak_of():
    assert principal_axes(sphere()).close_pairs == [(0, 1), (1, 2)]


def test_surface_distances_agree_with_vtk():
    shape, points = opened(pebble()), np.random.default_rng(0).normal(size=(500, 3))
    mesh = pyvista.PolyData.from_regular_faces(shape.vertices, shape.triangles)
    nearest = mesh.find_closest_cell(points, return_closest_point=True)[1]
    np.testing.assert_allclose(distances_to(points, shape), np.linalg.norm(points - nearest, axis=1), atol=1e-9)


def test_distances_to_segments_and_points():
    ends, points = [[0, 0, 0], [8, 0, 0]], np.array([[4.0, 3, 0], [np.nan, 0, 0]])
    np.testing.assert_allclose(distances_to(points, Shape.from_arrays(ends, segments=[[0, 1]])), [3, np.nan])
    np.testing.assert_allclose(distances_to(points, Shape.from_arrays(ends)), [5, np.nan])


@pytest.mark.parametrize("shape", [pebble(4_000), opened(pebble(4_000)), helix(8_000)], ids=["closed", "open", "curve"])
def test_decimation_keeps_the_topology_and_stays_close(shape):
    proxy, kept = decimate_with_indices(shape, 1_000)
    assert 600 <= len(proxy.simplices()[0]) <= 1_100
    assert euler_characteristic(proxy) == euler_characteristic(shape)
    np.testing.assert_array_equal(proxy.vertices, shape.vertices[kept])
    assert distances_to(shape.vertices, proxy).mean() < 0.003 * shape.size


def test_a_cloud_is_thinned_to_about_the_count():
    assert 300 <= len(decimate(Shape.from_arrays(pebble(4_000).vertices), 500).vertices) <= 500


@pytest.mark.parametrize("shape", [opened(pebble(100)), helix(20)], ids=["surface", "curve"])
def test_subdivision_changes_only_the_cells(shape):
    finer = subdivide(shape, 0.15, 100_000)
    assert np.linalg.norm(np.diff(finer.vertices[finer.edges.ends], axis=1), axis=2).max() <= 0.15
    assert finer.simplices()[1].sum() == pytest.approx(shape.simplices()[1].sum())
    assert euler_characteristic(finer) == euler_characteristic(shape)
