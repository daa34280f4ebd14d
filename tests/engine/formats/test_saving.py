from pathlib import Path

import numpy as np
import pytest

from homolog.engine.errors import InputError
from homolog.engine.formats import as_shape, load, save, shape_from_arrays, shape_to_arrays, writable_suffixes
from homolog.engine.shapes.mesh import Mesh
from homolog.engine.shapes.shape import Shape

SURVEY_ORIGIN = np.array([665_187.522077, 5_648_349.895035, 241.767693])


def assert_same_faces(mesh, original):
    assert np.array_equal(mesh.vertices, original.vertices, equal_nan=True)
    assert np.array_equal(mesh.faces.sizes, original.faces.sizes)
    assert np.array_equal(mesh.faces.corners, original.faces.corners)


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".off", ".vtk", ".vtp", ".vtu", ".npz"])
def test_an_export_keeps_vertex_order_polygons_colours_and_every_digit(suffix, pyramid, tmp_path):
    far = pyramid.moved_to(pyramid.original.vertices + SURVEY_ORIGIN)
    save(far, tmp_path / f"пирамида 1{suffix}")
    mesh = load(tmp_path / f"пирамида 1{suffix}").original
    assert_same_faces(mesh, far.original)
    assert np.array_equal(mesh.point_data["RGB"], pyramid.original.point_data["RGB"])
    assert "Normals" not in mesh.point_data
    if suffix not in (".obj", ".off"):
        assert np.array_equal(mesh.point_data["thickness"], pyramid.original.point_data["thickness"])
        assert np.array_equal(mesh.point_data["flow"], pyramid.original.point_data["flow"])
        assert mesh.face_data["region"].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("convention", ["LPS", "RAS"])
@pytest.mark.parametrize("suffix", writable_suffixes("surface"))
def test_every_surface_format_keeps_the_geometry_and_the_convention(suffix, convention, pyramid, tmp_path):
    save(pyramid.moved_to(pyramid.original.vertices, convention), tmp_path / f"a{suffix}")
    shape = load(tmp_path / f"a{suffix}")
    assert shape.area == pytest.approx(pyramid.area)
    assert (shape.boundary_edges, shape.original.convention) == (0, convention)


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".stl", ".vtk", ".vtp", ".vtu"])
def test_another_program_reads_the_export(suffix, pyramid, tmp_path):
    import pyvista

    save(pyramid, tmp_path / f"a{suffix}")
    assert pyvista.read(tmp_path / f"a{suffix}").area == pytest.approx(pyramid.area)


@pytest.mark.parametrize("suffix", writable_suffixes("curve"))
def test_curves_survive(suffix, tmp_path):
    curve = Shape.from_arrays(np.eye(4, 3) + SURVEY_ORIGIN, segments=[[0, 1], [1, 2], [1, 3]])
    save(curve, tmp_path / f"a{suffix}")
    again = load(tmp_path / f"a{suffix}")
    assert np.array_equal(again.vertices, curve.vertices)
    assert np.array_equal(again.segments, curve.segments)


@pytest.mark.parametrize("suffix", writable_suffixes("points"))
def test_clouds_survive(suffix, tmp_path):
    cloud = as_shape(np.random.default_rng(0).random((20, 3)) + SURVEY_ORIGIN)
    save(cloud, tmp_path / f"a{suffix}")
    again = load(tmp_path / f"a{suffix}")
    assert again.kind == "points"
    assert np.array_equal(again.vertices, cloud.vertices)


def test_single_precision_never_distorts_a_far_shape(pyramid, tmp_path):
    far = pyramid.moved_to(pyramid.original.vertices + SURVEY_ORIGIN)
    save(far, tmp_path / "a.stl")
    assert np.array_equal(load(tmp_path / "a.stl").bounds, far.bounds)
    with pytest.raises(InputError, match=r"a\.gii: .*single precision"):
        save(far, tmp_path / "a.gii")
    assert [path.name for path in tmp_path.iterdir()] == ["a.stl"]


def test_a_nan_vertex_stays_as_it_was(tmp_path):
    shape = Shape.from_arrays([[np.nan, 1, 2], [0, 0, 0], [1, 0, 0], [0, 1, 0]], [[1, 2, 3], [0, 1, 2]])
    moved = shape.moved_to(np.nan_to_num(shape.original.vertices) + 5)
    save(moved, tmp_path / "a.ply")
    mesh = load(tmp_path / "a.ply").original
    assert np.array_equal(mesh.vertices[:2], [[np.nan, 1, 2], [5, 5, 5]], equal_nan=True)
    assert mesh.triangles.tolist() == [[1, 2, 3], [0, 1, 2]]


@pytest.mark.parametrize("suffix", [".obj", ".ply"])
def test_texture_coordinates_survive(suffix, write, tmp_path):
    corners = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0.5 0.25\n"
    save(load(write("in.obj", corners + "f 1/1 2/2 3/3\nf 1/4/1 3/3/1 4/1/1\n")), tmp_path / f"out{suffix}")
    texture = load(tmp_path / f"out{suffix}").original.face_data["texcoord"]
    assert texture.tolist() == [[0, 0, 1, 0, 1, 1], [0.5, 0.25, 1, 1, 0, 0]]


def test_a_freesurfer_surface_keeps_its_place_in_the_scan(tmp_path):
    from nibabel.freesurfer import read_geometry, write_geometry

    volume = {"head": [2, 0, 20], "valid": "1", "filename": "a.mgz", "volume": [256] * 3, "voxelsize": [1] * 3}
    volume |= dict(zip(("xras", "yras", "zras"), np.eye(3), strict=True)) | {"cras": [5.5, 6, 7]}
    write_geometry(tmp_path / "lh.white", np.eye(3), np.array([[0, 1, 2]]), volume_info=volume)
    save(load(tmp_path / "lh.white"), tmp_path / "moved.white")
    assert read_geometry(tmp_path / "moved.white", read_metadata=True)[2]["cras"].tolist() == [5.5, 6, 7]


def test_a_format_that_cannot_hold_the_shape_is_refused(pyramid, tmp_path):
    with pytest.raises(InputError, match=r"a surface cannot be saved .* \.ply"):
        save(pyramid, tmp_path / "a.csv")


def test_arrays_give_the_same_shape_back(pyramid, tmp_path):
    np.savez(tmp_path / "a.npz", allow_pickle=False, **shape_to_arrays(pyramid))
    again = shape_from_arrays(dict(np.load(tmp_path / "a.npz")))
    assert_same_faces(again.original, pyramid.original)
    assert (again.name, again.repairs) == (pyramid.name, pyramid.repairs)
    assert np.array_equal(again.vertices[again.triangles], pyramid.vertices[pyramid.triangles])


def test_the_first_stored_version_opens_and_a_later_one_is_refused(pyramid, tmp_path):
    stored = Path(__file__).with_name("mesh_version_1.npz")
    assert_same_faces(load(stored).original, pyramid.original)
    np.savez(tmp_path / "later.npz", **{**np.load(stored), "mesh_version": 99})
    with pytest.raises(InputError, match=r"later\.npz: mesh format version 99 is newer"):
        load(tmp_path / "later.npz")


def test_a_cloud_with_an_array_named_like_an_axis_opens_again_from_a_table(tmp_path):
    points = np.random.default_rng(0).random((20, 3))
    save(Shape.from_mesh(Mesh(points, point_data={"Coord. Z": -points[:, 2]})), tmp_path / "a.csv")
    again = load(tmp_path / "a.csv")
    assert np.array_equal(again.vertices, points)
    assert np.array_equal(*again.original.point_data.values(), -points[:, 2])
