import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from homolog.engine.errors import InputError
from homolog.engine.formats import as_shape
from homolog.engine.shapes.clouds import estimate_surface
from homolog.engine.shapes.mesh import Mesh
from homolog.engine.shapes.repair import first_equal_vertices
from homolog.engine.shapes.shape import Shape
from tests.shapes import opened, pebble, sphere


def test_each_repair_is_made_and_told():
    vertices = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [-0.0, 0, 0], [np.nan, 0, 0], [2, 0, 0], [0, 0, 1]]
    shape = Shape.from_arrays(vertices, [[0, 1, 2], [2, 1, 3], [0, 1, 4], [0, 1, 5], [3, 6, 1]], [[0, 1]])
    assert shape.repairs == (
        "Left out 1 line segment beside the surface.",
        "Removed 1 vertex with NaN or infinite coordinates.",
        "Removed 1 triangle on those vertices.",
        "Welded 1 duplicate vertex.",
        "Removed 1 zero-area triangle.",
        "Removed 1 duplicate triangle.",
        "Removed 1 unused vertex.",
    )
    assert (shape.origins.tolist(), shape.triangles.tolist()) == ([0, 1, 2, 6], [[0, 1, 2], [0, 3, 1]])
    assert len(shape.original.vertices) == 7


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_pieces_fins_slivers_and_mixed_winding_are_left_alone_in_any_unit(scale):
    vertices = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, -1e-7, 0], [5, 5, 5], [6, 5, 5], [5, 6, 5]])
    triangles = [[0, 1, 2], [0, 1, 3], [1, 0, 4], [5, 6, 7]]
    shape = Shape.from_arrays(vertices * scale, triangles)
    assert (shape.triangles.tolist(), shape.repairs) == (triangles, ())


def test_a_curve_loses_only_its_empty_and_repeated_segments():
    shape = Shape.from_arrays([[0, 0, 0], [1, 0, 0], [1, 0, 0], [1, 1, 0]], segments=[[0, 1], [1, 2], [2, 3], [3, 1]])
    assert shape.segments.tolist() == [[0, 1], [1, 2]]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    arrays(float, (8, 3), elements=st.sampled_from([0.0, -0.0, 1.0, 2.0, 3.0, np.nan]), fill=st.nothing()),
    arrays(int, (12, 3), elements=st.integers(0, 7), fill=st.nothing()),
)
def test_repair_keeps_each_real_triangle_once_and_needs_no_second_pass(vertices, triangles):
    def distinct(corners):
        return {frozenset(map(tuple, each)) for each in corners.tolist()}

    vertices, triangles = np.vstack([vertices, np.eye(3)]), np.vstack([triangles, [8, 9, 10]])
    a, b, c = vertices[triangles.T]
    expected = distinct(vertices[triangles[np.linalg.norm(np.cross(b - a, c - a), axis=1) > 0]])
    shape = Shape.from_arrays(vertices, triangles)
    assert distinct(shape.vertices[shape.triangles]) == expected
    assert len(shape.triangles) == len(expected)
    assert np.array_equal(shape.vertices, vertices[shape.origins])
    assert Shape.from_arrays(shape.vertices, shape.triangles).repairs == ()


def test_welding_agrees_with_sorting_on_a_lattice():
    vertices = np.random.default_rng(0).integers(-20, 20, (100_000, 3)).astype(float)
    _, first, inverse = np.unique(vertices, axis=0, return_index=True, return_inverse=True)
    assert np.array_equal(first_equal_vertices(vertices), first[inverse.ravel()])


def test_vertices_that_share_a_hash_are_told_apart(monkeypatch):
    monkeypatch.setattr("homolog.engine.shapes.repair.MIXER", 0)
    vertices = np.array([[1.0, 2, 3], [4, 5, 6], [7, 8, 9], [4, 5, 6], [1, 2, 3]])
    assert first_equal_vertices(vertices).tolist() == [0, 1, 2, 1, 0]


@pytest.mark.parametrize(
    ("given_shape", "cause"),
    [
        (np.empty((0, 3)), "no vertices"),
        (np.zeros((5, 2)), r"an \(n, 3\) array"),
        (np.full((2, 3), np.inf), "every point has NaN or infinite"),
        ((np.eye(3), [[0, 1, 3]]), "out of range"),
        ((np.eye(4, 3), [[0, 1, 2, 3]] * 3), r"an \(n, 3\) array of indices"),
        ((np.eye(3), [[0, 1, 1.5]]), "array of indices"),
        ({"a": 1}, "is no shape"),
    ],
)
def test_arrays_that_are_no_shape_are_refused(given_shape, cause):
    with pytest.raises(InputError, match=cause):
        as_shape(given_shape)


def beside(shape, other, scale, shift):
    triangles = np.vstack([shape.triangles, other.triangles + len(shape.vertices)])
    return Shape.from_arrays(np.vstack([shape.vertices, other.vertices * scale + shift]), triangles)


def test_a_far_speck_is_set_aside_but_exported_and_a_near_or_large_piece_stays():
    stone = pebble()
    specked = beside(stone, sphere(30), 0.05, [-9, 2, 0])
    assert (specked.size, specked.area) == (stone.size, stone.area)
    assert (specked.repairs, len(specked.original.vertices)) == (
        ("Set aside 56 stray triangles far from the rest.",),
        430,
    )
    for scale, shift in ((0.05, [0, 0, 1.3]), (0.3, [-9, 2, 0])):
        assert beside(stone, sphere(30), scale, shift).repairs == ()


def test_stray_points_are_set_aside_but_never_landmarks():
    strays = [[9, 0, 0], [9, 1, 0], [0, -400, 3]]
    points = np.vstack([pebble(1000).vertices, strays])
    assert Shape.from_arrays(points).repairs == ("Set aside 3 stray points far from the rest.",)
    assert Shape.from_arrays(points[-200:-2]).repairs == ()
    assert Shape.from_mesh(Mesh(points, point_data={"label": np.arange(1003).astype(str)})).repairs == ()


def test_strays_too_near_to_be_set_aside_stand_for_no_surface():
    ball = sphere(3000).vertices
    areas = estimate_surface(np.vstack([ball, [[0, 0, 0], [0.2, 0, 0], [0, 0.2, 0], [0.9, 0.9, 0.9]]]))[1]
    assert areas[3000:].sum() < 0.01 * areas.sum()


@pytest.mark.parametrize("shape", [pebble(), opened(pebble())])
def test_corners_that_differ_by_rounding_are_welded(shape):
    corners = shape.vertices[shape.triangles].reshape(-1, 3)
    corners += np.random.default_rng(0).normal(0, 1e-5, corners.shape)
    welded = Shape.from_arrays(corners, np.arange(len(corners)).reshape(-1, 3))
    assert (len(welded.vertices), welded.boundary_edges) == (len(shape.vertices), shape.boundary_edges)
    assert "differed only by rounding" in welded.repairs[0]


def test_a_short_edge_on_a_true_rim_is_no_crack():
    assert Shape.from_arrays([[0, 0, 0], [1, 0, 0], [1, 1e-6, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]]).repairs == ()
