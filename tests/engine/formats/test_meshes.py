import base64
import csv
import json
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from homolog.engine.formats import as_shape, load
from homolog.engine.formats.cells import build_mesh
from homolog.engine.shapes.mesh import Cells
from homolog.engine.shapes.shape import Shape

SQUARE = [[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0]]
CORNERS = "0 0 0\n2 0 0\n2 1 0\n0 1 0\n"
OBJ_CORNERS = "v 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\n"
FACETS = "".join(
    "facet normal 0 0 1\nouter loop\n" + "".join(f"vertex {x} {y} {z}\n" for x, y, z in corners) + "endloop\nendfacet\n"
    for corners in np.array(SQUARE)[[[0, 1, 2], [0, 2, 3]]]
)


def ply_header(encoding, faces, vertices=4):
    coordinates = "".join(f"property float {axis}\n" for axis in "xyz")
    return f"ply\nformat {encoding} 1.0\nelement vertex {vertices}\n{coordinates}{faces}end_header\n"


def binary_ply(order, faces, records):
    encoding = "binary_little_endian" if order == "<" else "binary_big_endian"
    body = b"".join(struct.pack(order + layout, *values) for layout, *values in records)
    return ply_header(encoding, faces).encode() + np.array(SQUARE, order + "f4").tobytes() + body


def binary_stl(header, count):
    facets = [struct.pack("<12fH", 0, 0, 1, *np.array(SQUARE)[face].ravel(), 0) for face in ([0, 1, 2], [0, 2, 3])]
    return header.ljust(80) + struct.pack("<I", count) + b"".join(facets)


LIST = "property list uchar int vertex_indices\n"
STRIPS = "element tristrips 1\nproperty list int int vertex_indices\n"
TEXTURED = f"element face 2\nproperty list uchar float texcoord\n{LIST}property uchar flag\n"
RECTANGLES = {
    "quad.ply": ply_header("ascii", f"element face 1\n{LIST}") + CORNERS + "4 0 1 2 3\n",
    "windows.PLY": (ply_header("ascii", f"element face 1\n{LIST}") + CORNERS + "4 0 1 2 3").replace("\n", "\r\n"),
    "strips.ply": ply_header("ascii", STRIPS) + CORNERS + "5 3 0 2 1 -1\n",
    "binary strips.ply": binary_ply("<", STRIPS, [("8i", 7, 0, 1, 2, -1, 0, 2, 3)]),
    "big endian.ply": binary_ply(">", f"element face 2\n{LIST}", [("B3i", 3, 0, 1, 2), ("B3i", 3, 0, 2, 3)]),
    "textured.ply": ply_header("ascii", TEXTURED) + CORNERS + "6 0 0 1 0 1 1 3 0 1 2 7\n0 3 0 2 3 7\n",
    "ragged.ply": binary_ply(">", TEXTURED, [("B2fB3iB", 2, 0, 1, 3, 0, 1, 2, 7), ("BB3iB", 0, 3, 0, 2, 3, 7)]),
    "slashes.obj": OBJ_CORNERS + "vt 0 0\nvn 0 0 1\nusemtl a\nf 1// 2/1/1 3//1 4/1 # quad\n",
    "relative.obj": "v 0 0 0\nv 2 0 0\nv 2 1 0\nf -3 -2 -1\no two\n  v\t0 1 0\nf 1 -2 \\\n -1",
    "череп 頭 é.OBJ": "\ufeff" + OBJ_CORNERS.replace("\n", "\r") + "f 1 2 3 4\r",
    "text.stl": f"solid vertex 1\n{FACETS}endsolid vertex 1\n",
    "capitals.STL": f"solid\n{FACETS}endsolid\n".upper(),
    "solid.stl": binary_stl(b"solid but binary", 2) + b"\0\0",
    "streamed.stl": binary_stl(b"", 0),
    "comments.off": "# made by hand\nOFF\n\n# counts\n4 1 0\n" + CORNERS + "4 0 1 2 3 255 0 0 # red\n",
    "glued.off": "OFF4 1 0\n" + CORNERS + "4 0 1 2 3\n",
    "normals.off": "NOFF 4 1 4\n" + CORNERS.replace("\n", " 0 0 1\n") + "4 0 1 2 3\n",
    "colours.off": "COFF\n4 1\n" + CORNERS.replace("\n", " 1 0.5 0 1\n") + "4 0 1 2 3\n",
    "homogeneous.off": "4OFF\n4 1 0\n0 0 0 2\n4 0 0 2\n4 2 0 2\n0 2 0 2\n4 0 1 2 3\n",
    "strips é.VTK": "# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\nPOINTS 4 float\n"
    + CORNERS
    + "TRIANGLE_STRIPS 1 5\n4 3 0 2 1\n",
}


@pytest.mark.parametrize("name", RECTANGLES)
def test_every_spelling_of_a_rectangle_is_the_rectangle(name, write):
    shape = load(write(name, RECTANGLES[name]))
    assert shape.name == name[:-4]
    assert shape.vertices.tolist() == SQUARE
    a, b, c = shape.vertices[shape.triangles.T]
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 2]] * 2


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(1, 9), min_size=4, max_size=30), st.integers(0, 100))
def test_a_concave_polygon_keeps_its_area_and_its_winding(radii, seed):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    flat = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), 0 * angles])
    area = np.cross(flat, np.roll(flat, -1, axis=0))[:, 2].sum() / 2
    turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    mesh = build_mesh(flat @ turn + 100, Cells.of_rows(np.arange(len(radii))[None]))
    assert len(mesh.triangles) == len(radii) - 2
    assert Shape.from_mesh(mesh).area == pytest.approx(area)
    a, b, c = flat[mesh.triangles.T]
    assert np.cross(b - a, c - a)[:, 2].min() > -1e-9


def test_a_corner_in_line_with_its_neighbours_leaves_no_slit(write):
    shape = load(write("house.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\nf 1 2 3 4 5\n"))
    assert (len(shape.triangles), shape.boundary_edges, shape.repairs) == (3, 5, ())


def test_polylines_and_trees_are_curves(write):
    line = load(write("line.obj", OBJ_CORNERS + "l 1 2 3 4\n"))
    assert line.segments.tolist() == [[0, 1], [1, 2], [2, 3]]
    tree = load(write("tree.swc", "# neuron\n7 3 2 0 0 1 5\n5 1 0 0 0 2 -1\n9 3 0 3 0 1 5\n"))
    assert (tree.kind, tree.segments.tolist()) == ("curve", [[1, 0], [1, 2]])


FAR = "665187.522077 5648349.895035 241.767693\n"
FAR_POINT = {
    "a.ply": ply_header("ascii", "", 1) + FAR,
    "a.vtk": f"# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\nPOINTS 1 float\n{FAR}",
    "a.vtp": '<VTKFile type="PolyData"><PolyData><Piece NumberOfPoints="1"><Points><DataArray type="Float32" '
    f'NumberOfComponents="3" format="ascii">{FAR}</DataArray></Points></Piece></PolyData></VTKFile>',
    "a.xyz": FAR,
}


@pytest.mark.parametrize("name", FAR_POINT)
def test_text_keeps_its_digits_whatever_precision_it_declares(name, write):
    assert load(write(name, FAR_POINT[name])).vertices.tolist() == [list(map(float, FAR.split()))]


def test_a_volume_gives_its_boundary_on_its_own_points(tmp_path):
    import pyvista

    block = pyvista.ImageData(dimensions=(3, 3, 3)).cast_to_unstructured_grid()
    block.save(tmp_path / "block.vtu")
    for shape in (load(tmp_path / "block.vtu"), as_shape(block)):
        assert (shape.area, shape.boundary_edges, len(shape.vertices)) == (24, 0, 26)
        assert np.array_equal(shape.original.vertices, block.points)
        assert "volume" in shape.repairs[0]


def test_quantised_gltf_has_its_true_size(write):
    corners = np.array([[0, 0, 0, 0], [32_767, 0, 0, 0], [0, -32_767, 0, 0]], "<i2").tobytes()
    scene = {
        "asset": {"version": "2.0"},
        "extensionsRequired": ["KHR_mesh_quantization"],
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "scale": [2, 2, 2]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5122, "normalized": True, "count": 3, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 24, "byteStride": 8}],
        "buffers": [{"byteLength": 24, "uri": "data:;base64," + base64.b64encode(corners).decode()}],
    }
    assert load(write("small.gltf", json.dumps(scene))).bounds.tolist() == [[0, -2, 0], [2, 0, 0]]


def test_gltf_nodes_place_their_meshes(write):
    write("corners é.bin", np.array(SQUARE[:3], "<f4").tobytes())
    scene = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0, 2]}],
        "nodes": [{"translation": [0, 0, 5.6e6], "children": [1]}, {"mesh": 0, "scale": [3, 3, 3]}, {"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"uri": "corners%20%C3%A9.bin", "byteLength": 36}],
    }
    shape = load(write("scene.gltf", json.dumps(scene)))
    assert shape.bounds.tolist() == [[0, 0, 0], [6, 3, 5.6e6]]
    assert shape.area == 10


def test_conventions_are_read_and_nothing_is_flipped(write, tmp_path):
    import nibabel

    vertices, faces = np.array(SQUARE, np.float32), np.array([[0, 1, 2]], np.int32)
    nibabel.freesurfer.write_geometry(tmp_path / "lh.pial.T1", vertices, faces)
    arrays = [nibabel.gifti.GiftiDataArray(*each) for each in ((vertices, "pointset"), (faces, "triangle"))]
    write("left.surf.GII", nibabel.GiftiImage(darrays=arrays).to_bytes())
    write("tagged.ply", RECTANGLES["quad.ply"].replace("element vertex", "comment SPACE=RAS\nelement vertex"))
    write("tagged.stl", binary_stl(b"3D Slicer output. SPACE=RAS", 2))
    write("tagged.obj", "# 3D Slicer output. SPACE=RAS\n" + RECTANGLES["slashes.obj"])
    for path in tmp_path.iterdir():
        mesh = load(path).original
        assert (mesh.convention, mesh.vertices.tolist()) == ("RAS", SQUARE), path
    assert load(write("plain.ply", RECTANGLES["quad.ply"])).original.convention == "LPS"


def test_public_files_have_their_triangles_and_bounds(shared_data):
    with (shared_data / "formats" / "expected.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            shape = load(shared_data / "formats" / row["file"])
            bounds = np.array([[float(row[axis + end]) for axis in "xyz"] for end in ("min", "max")])
            assert len(shape.original.triangles) == int(row["triangles"]), row["file"]
            assert np.allclose(shape.bounds, bounds, rtol=1e-9, atol=1e-5 * shape.size), row["file"]
            if row["points_if_no_triangles"]:
                assert len(shape.original.vertices) == int(row["points_if_no_triangles"]), row["file"]
    assert load(shared_data / "formats/obj/assimp_concave_polygon.obj").area == pytest.approx(0.2455, abs=1e-4)
