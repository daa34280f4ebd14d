"""The less common formats for shapes, and what an export must keep of them."""

import base64
import gzip
import json

import numpy as np
import pytest

from homolog.engine.errors import InputError
from homolog.engine.formats import load, save
from tests.shapes import enclosed, pebble

STONE = pebble(60)
TETRAHEDRON = "0 0 0\n1 0 0\n0 1 0\n0 0 1\n"
MIRROR = np.diag([-2.0, 2, 2, 1])


def test_a_gzipped_file_is_the_file(write, tmp_path):
    save(STONE, tmp_path / "a.obj")
    packed = gzip.compress((tmp_path / "a.obj").read_bytes())
    shape = load(write("b.obj.gz", packed))
    assert (shape.name, shape.area) == ("b", STONE.area)
    with pytest.raises(InputError, match=r"c\.obj\.gz: is damaged"):
        load(write("c.obj.gz", packed[:-50]))


def test_3mf_keeps_its_unit(tmp_path):
    import trimesh

    trimesh.Trimesh(STONE.vertices, STONE.triangles).export(tmp_path / "a.3mf")
    shape = load(tmp_path / "a.3mf")
    assert (enclosed(shape), shape.original.unit) == (pytest.approx(enclosed(STONE)), "mm")


def test_vrml_is_placed_by_its_transform(write):
    faces = f"IndexedFaceSet {{ coord Coordinate {{ point [{TETRAHEDRON}] }} coordIndex [0 2 1 -1 0 1 3 -1] }}"
    scene = f"#VRML V2.0 utf8\nTransform {{ translation 5 0 0 children [ Shape {{ geometry {faces} }} ] }}\n"
    shape = load(write("a.wrl", scene))
    assert (shape.area, shape.bounds.tolist()) == (1, [[5, 0, 0], [6, 1, 1]])


@pytest.mark.parametrize("binary", [False, True])
def test_an_amira_surface_is_not_taken_for_freesurfers(binary, write):
    corners, faces = np.loadtxt(TETRAHEDRON.splitlines()), np.array([[1, 3, 2], [1, 2, 4], [2, 3, 4], [1, 4, 3]])
    blocks = (corners.astype(">f4").tobytes(), faces.astype(">i4").tobytes())
    if not binary:
        blocks = (TETRAHEDRON.encode(), b"".join(b"%d %d %d\n" % tuple(face) for face in faces))
    content = b"# HyperSurface 0.1 %s\n\nVertices 4\n%s\nPatches 1\n{\nInnerRegion Bone\nOuterRegion Exterior\n"
    content = content % (b"BINARY" if binary else b"ASCII", blocks[0]) + b"Triangles 4\n%s\n}\n" % blocks[1]
    assert enclosed(load(write("a.surf", content))) == pytest.approx(1 / 6)


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_a_laser_scan_keeps_its_survey_coordinates(name, tmp_path):
    import laspy

    scan, origin = laspy.create(point_format=2), np.array([665_000.0, 5_648_000, 200])
    scan.header.offsets, scan.header.scales = origin, [1e-4] * 3
    scan.x, scan.y, scan.z = (STONE.vertices + origin).T
    scan.write(tmp_path / name)
    assert np.abs(load(tmp_path / name).vertices - origin - STONE.vertices).max() < 1e-4


def test_pcd_gives_its_points_and_colours(write):
    header = "VERSION .7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\nWIDTH 4\nHEIGHT 1\n"
    header += "VIEWPOINT 0 0 0 1 0 0 0\nPOINTS 4\nDATA ascii\n"
    cloud = load(write("a.pcd", header + TETRAHEDRON.replace("\n", f" {0xFF8000}\n")))
    assert (cloud.vertices[3].tolist(), cloud.original.point_data["RGB"][0].tolist()) == ([0, 0, 1], [255, 128, 0])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.fbx", b"x", "is an FBX scene.*export it as PLY"),
        ("IM0001", bytes(128) + b"DICM", "is a DICOM image.*save that as NRRD"),
        ("a.am", b"# AmiraMesh BINARY 2.1\ndefine Lattice 2 2 2", "is an Amira volume.*NIfTI"),
    ],
)
def test_a_known_format_is_refused_by_its_name_with_the_way_to_convert_it(name, content, cause, write):
    with pytest.raises(InputError, match=cause):
        load(write(name, content))


@pytest.mark.parametrize("suffix", [".ply", ".stl", ".obj"])
def test_a_mirrored_export_faces_outwards(suffix, pyramid, tmp_path):
    save(pyramid.transformed(MIRROR), tmp_path / f"a{suffix}")
    assert enclosed(load(tmp_path / f"a{suffix}")) == pytest.approx(8 * enclosed(pyramid))


def test_a_trees_radii_grow_with_it(write, tmp_path):
    save(load(write("a.swc", "1 1 0 0 0 0.5 -1\n2 3 1 0 0 0.25 1\n")).transformed(MIRROR), tmp_path / "b.swc")
    assert np.loadtxt(tmp_path / "b.swc")[:, 5] == pytest.approx([1, 0.5])


def test_gifti_keeps_its_structure_and_its_coordinate_system(tmp_path):
    import nibabel
    from nibabel.gifti import GiftiCoordSystem, GiftiDataArray, GiftiImage

    system, meta = GiftiCoordSystem(3, 4, MIRROR), {"AnatomicalStructurePrimary": "CortexLeft"}
    points = GiftiDataArray(STONE.vertices.astype(np.float32), "pointset", coordsys=system, meta=meta)
    faces = GiftiDataArray(STONE.triangles.astype(np.int32), "triangle")
    GiftiImage(darrays=[points, faces]).to_filename(tmp_path / "a.surf.gii")
    shape = load(tmp_path / "a.surf.gii")
    save(shape.moved_to(shape.vertices + 1, shape), tmp_path / "b.surf.gii")
    again = nibabel.load(tmp_path / "b.surf.gii").darrays[0]
    assert (dict(again.meta), again.coordsys.dataspace, again.coordsys.xformspace) == (meta, 3, 4)
    assert np.array_equal(again.coordsys.xform, MIRROR)


def test_a_skinned_gltf_mesh_is_placed_by_its_joints_and_not_by_its_node(write):
    blocks = [np.eye(3, dtype="<f4"), np.zeros((3, 4), "u1"), np.eye(4, dtype="<f4")[[0, 0, 0]]]
    data = b"".join(block.tobytes() for block in blocks)
    scene = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0, 1]}],
        "nodes": [{"mesh": 0, "skin": 0, "scale": [100, 100, 100]}, {"translation": [0, 0, 7]}],
        "skins": [{"joints": [1]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2}}]}],
        "accessors": [
            {"bufferView": 0, "byteOffset": offset, "componentType": component, "count": 3, "type": kind}
            for offset, component, kind in ((0, 5126, "VEC3"), (36, 5121, "VEC4"), (48, 5126, "VEC4"))
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "buffers": [{"byteLength": len(data), "uri": "data:;base64," + base64.b64encode(data).decode()}],
    }
    assert load(write("a.gltf", json.dumps(scene))).bounds.tolist() == [[0, 0, 7], [1, 1, 8]]
