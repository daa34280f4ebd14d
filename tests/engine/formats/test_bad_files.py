import json
import os
import random
import struct

import numpy as np
import pytest

from homolog.engine.errors import Cancelled, InputError
from homolog.engine.formats import SHAPE_SUFFIXES, load, save
from homolog.engine.shapes.mesh import check_indices

PLY = (
    "ply\nformat {} 1.0\nelement vertex {}\nproperty float x\nproperty float y\nproperty float z\n"
    "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
)
CORNERS = "0 0 0\n1 0 0\n0 1 0\n"
VTK = "# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\nPOINTS {} float\n" + CORNERS + "POLYGONS {}\n"
BAD = {
    "billions.ply": (PLY.format("binary_little_endian", 4_000_000_000), "above the limit"),
    "millions.ply": (PLY.format("binary_little_endian", 40_000_000) + "abcd" * 9, "truncated"),
    "billions.off": ("OFF\n3 9000000000 0\n" + CORNERS, "above the limit"),
    "billions.stl": (bytes(80) + struct.pack("<I", 4_000_000_000) + bytes(50), "declares 4,000,000,000 triangles"),
    "billions.vtk": (VTK.format(4_000_000_000, "1 4\n3 0 1 2"), "above the limit"),
    "billions.pial": (b"\xff\xff\xfex\n\n" + struct.pack(">ii", 2_000_000_000, 1), "above the limit"),
    "billions.pts": ("4000000000\n" + CORNERS, "declares 4,000,000,000 points"),
    "billions.tps": ("LM3=4000000000\n" + CORNERS, "declares 4,000,000,000 points"),
    "billions.gltf": (json.dumps({"accessors": [{"count": 9_000_000_000}]}), "above the limit"),
    "index.ply": (PLY.format("ascii", 3) + CORNERS + "3 0 1 3\n", "out of range"),
    "index.off": ("OFF\n3 1 0\n" + CORNERS + "3 0 1 -1\n", "out of range"),
    "index.obj": ("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 0 1 2\n", "out of range"),
    "index.vtk": (VTK.format(3, "1 4\n3 0 1 77"), "out of range"),
    "short.ply": (PLY.format("ascii", 3) + CORNERS + "3 0 1", "truncated"),
    "miscounted.ply": (PLY.format("ascii", 2) + CORNERS + "3 0 1 2\n", "header declares 3"),
    "short.obj": ("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nf 1 2", "truncated"),
    "short.stl": ("solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\n", "truncated"),
    "short.vtk": (VTK.format(3, "2 8\n3 0 1 2\n3 0"), "truncated"),
    "short.xyz": (CORNERS + "1 2", "line 4 lacks a coordinate"),
    "word.obj": ("v 0 0 0\nv 1 zero 0\n", "'zero' where a number should be"),
    "orphan.swc": ("1 1 0 0 0 1 -1\n2 1 1 0 0 1 8\n", "parent 8"),
    "flat.obj": ("v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "zero area"),
    "ply.stl": (PLY.format("ascii", 3) + CORNERS + "3 0 1 2\n", "its content is PLY"),
    "ply.xyz": (PLY.format("ascii", 3) + CORNERS + "3 0 1 2\n", "its content is PLY"),
    "picture.obj": (b"\x89PNG\r\n", "an image"),
    "pointer.ply": ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    "letter.obj": ("Dear reader,\n", "no vertices"),
    "letter.docx": ("Dear reader,\n", "not in a format"),
    "settings.json": ('{"a": 1}', "not a Slicer markups file"),
    "draco.gltf": (json.dumps({"extensionsRequired": ["KHR_draco_mesh_compression"]}), "without compression"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_in_one_line_with_its_name_and_the_cause(name, write):
    content, cause = BAD[name]
    path = write(name, content)
    with pytest.raises(InputError, match=cause) as refusal:
        load(path)
    assert str(refusal.value).startswith(f"{path}: ")
    assert "\n" not in str(refusal.value)


def test_what_is_empty_absent_or_a_folder_is_refused(write, tmp_path):
    for suffix in SHAPE_SUFFIXES:
        with pytest.raises(InputError, match="is empty"):
            load(write(f"a{suffix}", ""))
    with pytest.raises(InputError, match=r"absent\.ply"):
        load(tmp_path / "absent.ply")
    with pytest.raises(InputError, match="is a folder"):
        load(tmp_path)


@pytest.mark.parametrize("suffix", [".ply", ".stl", ".off", ".vtk", ".vtp", ".glb", ".gii", ".pial", ".npz"])
def test_a_truncated_file_is_never_read_as_less_of_a_shape(suffix, pyramid, write, tmp_path):
    save(pyramid, tmp_path / f"whole{suffix}")
    whole = (tmp_path / f"whole{suffix}").read_bytes()
    for size in np.linspace(1, len(whole) - 1, 4 if "vt" in suffix else 60).astype(int):
        try:
            area = load(write(f"cut{suffix}", whole[:size])).area
        except InputError:
            continue
        assert area == pytest.approx(pyramid.area), size


def test_a_pickle_is_not_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", vertices=np.array([{}], object))
    with pytest.raises(InputError, match="allow_pickle=False"):
        load(tmp_path / "a.npz")


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".vtp", ".xyz"])
def test_reading_can_be_cancelled(suffix, pyramid, write, tmp_path):
    def cancel(fraction, message):
        raise Cancelled

    path = write("a.xyz", CORNERS) if suffix == ".xyz" else tmp_path / f"a{suffix}"
    if suffix != ".xyz":
        save(pyramid, path)
    with pytest.raises(Cancelled):
        load(path, progress=cancel)


MUTATIONS = int(os.environ.get("HOMOLOG_MUTATIONS", "150"))
SEEDS = {
    "a.ply": PLY.format("ascii", 3) + CORNERS + "3 0 1 2\n",
    "a.stl": "solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendsolid\n",
    "a.swc": "1 1 0 0 0 1 -1\n2 3 1 0 0 1 1\n3 3 1 2 0 1 2\n",
    "a.csv": "Title\nspecimen;label;x;y;z\na;p;1,5;2;3\na;q;4;5,25;6\nb;p;7;8;9\n",
    "a.pts": "3\n0 0 0 -5 1 2 3\n1 0 0 -5 1 2 3\n0 1 0 -5 1 2 3\n",
    "a.tps": "LM=2\n1 2\n3 4\nCURVES=1\nPOINTS=1\n5 6\nIMAGE=a.jpg\nSCALE=0.5\nLM=1\n1 1\nSCALE=2\n",
    "a.fcsv": "# CoordinateSystem = LPS\n# columns = id,x,y,z,label\n1,1,2,3,a\n2,4,5,6,b\n",
}
INSERTIONS = [b"-1", b"0", b"9" * 12, b"9" * 30, b"nan", b"1e999", b"\n", b" ", b",", b"#", b'"', b"\xff", b"\0"]


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        pieces = [b"", chance.randbytes(1), chance.choice(INSERTIONS), data[chance.randrange(len(data) + 1) :][:20]]
        data[at : at + chance.choice([0, 1, 1, 4, 20])] = chance.choice(pieces)
    return bytes(data)


@pytest.mark.parametrize("name", [*SEEDS, "saved.ply", "saved.obj", "saved.off", "saved.stl"])
def test_a_mutated_file_gives_a_sound_shape_or_a_refusal_that_was_foreseen(name, pyramid, write, tmp_path):
    if name not in SEEDS:
        save(pyramid, tmp_path / name)
    original = SEEDS[name].encode() if name in SEEDS else (tmp_path / name).read_bytes()
    chance, unforeseen = random.Random(name), {}
    for _ in range(MUTATIONS):
        content = mutated(original, chance)
        try:
            shape = load(write(name, content))
        except InputError as error:
            if "or not what its name says" in str(error):
                unforeseen[str(error)] = content
        else:
            assert np.isfinite([shape.size, shape.area]).all(), content
            check_indices(shape.triangles, len(shape.vertices), "face")
    assert not unforeseen
