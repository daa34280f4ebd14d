import json
from dataclasses import replace

import numpy as np
import pytest

from homolog.engine.errors import InputError
from homolog.engine.formats import load, load_landmarks, load_specimens, save, save_landmarks, save_specimens
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape

CORNERS = np.array([[10.0, 20, 30], [12, 20, 30], [10, 22, 30], [10, 20, 32]])
BONE = Shape.from_arrays(CORNERS, [[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]], name="bone")
FLIPPED = CORNERS * [-1, -1, 1]


def fcsv(points, system):
    rows = "".join(f"{k},{x},{y},{z},0,0,0,1,1,1,1,p{k},,\r,2,0\n" for k, (x, y, z) in enumerate(points))
    return f"# CoordinateSystem = {system}\n# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,node\n{rows}"


def markups(points, system):
    control_points = [{"label": f"p{k}", "position": point} for k, point in enumerate(points.tolist())]
    return json.dumps({"markups": [{"coordinateSystem": system, "controlPoints": control_points}]})


def table(points, header):
    return header + "".join(f"\np{k},{x},{y},{z}" for k, (x, y, z) in enumerate(points))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.fcsv", fcsv(FLIPPED, "RAS")),
        ("a.fcsv", fcsv(FLIPPED, "0")),
        ("a.FCSV", fcsv(CORNERS, "LPS")),
        ("slicer 3.fcsv", table(FLIPPED, "# columns = label,x,y,z")),
        ("a.mrk.json", markups(FLIPPED, "RAS")),
        ("a.mrk.json", markups(CORNERS, "LPS")),
        ("a.csv", table(FLIPPED, "label,r,a,s")),
        ("a.csv", table(CORNERS, "label,x,y,z")),
        ("a.pts", table(CORNERS, "Version 1.0\n4").replace(",", "  ")),
    ],
)
def test_landmarks_are_converted_to_their_meshs_convention(name, content, write):
    landmarks = load_landmarks(write(name, content), on=BONE)
    assert (landmarks.labels, landmarks.convention) == (("p0", "p1", "p2", "p3"), "LPS")
    assert np.array_equal(landmarks.points, CORNERS)


def test_a_mesh_in_ras_takes_landmarks_into_ras(write):
    in_ras = BONE.moved_to(CORNERS, "RAS")
    for path in (write("a.mrk.json", markups(FLIPPED, "LPS")), write("a.csv", table(CORNERS, "label,x,y,z"))):
        assert np.array_equal(load_landmarks(path, on=in_ras).points, CORNERS)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (FLIPPED, "flipping between LPS and RAS would fit: tag them as RAS"),
        (CORNERS * 1000, "check the specimen and the units"),
        (np.vstack([CORNERS, [0, 0, 0]]), "landmark 'p4' lies far off bone"),
    ],
)
def test_landmarks_far_off_their_mesh_are_refused(points, cause, write):
    with pytest.raises(InputError, match=rf"a\.mrk\.json: .*{cause}"):
        load_landmarks(write("a.mrk.json", markups(points, "LPS")), on=BONE)


def test_a_wrong_convention_is_noticed_on_a_shape_around_the_origin(write):
    import pyvista

    ball = pyvista.Sphere(radius=1, center=(0.05, 0, 0))
    shape = Shape.from_arrays(ball.points, ball.regular_faces)
    with pytest.raises(InputError, match="would fit"):
        load_landmarks(write("a.mrk.json", markups(shape.vertices[::40], "RAS")), on=shape)


def test_tps_is_scaled_and_its_specimens_are_kept_apart(write):
    first = "LM=2\r\n2 4\r\n-1 -1\r\nCURVES=1\r\nPOINTS=1\r\n6,5 8\r\nIMAGE=C:\\a\\wing.jpg\r\nID=0\r\nSCALE=0,5\r\n"
    path = write("a.tps", first + "\nlm3=2\n5 10 15\n6 10 15\nID=bone\nSCALE=2\n")
    wing, bone = load_specimens(path)
    assert (wing.name, wing.labels, wing.points.tolist()) == ("wing", ("1", "3"), [[1, 2, 0], [3.25, 4, 0]])
    assert np.array_equal(bone.points, CORNERS[:2])
    assert load_landmarks(path, on=BONE).name == "bone"
    assert load_landmarks(path, specimen="wing").name == "wing"
    with pytest.raises(InputError, match=r"holds 2 specimens \(wing, bone\)"):
        load_landmarks(path)
    with pytest.raises(InputError, match="line 10 has no SCALE="):
        load_specimens(write("b.tps", first + "LM=1\n1 1\n"))


@pytest.mark.parametrize("suffix", [".csv", ".mrk.json", ".fcsv", ".tps", ".pts"])
def test_saved_landmarks_keep_their_rows_even_where_one_is_missing(suffix, tmp_path):
    points = np.insert(CORNERS / 3, [0, 2], np.nan, axis=0)
    labels = ["=first", "é,b", "#3", "gap", "e", "f"]
    save_landmarks(Landmarks.from_rows(labels, points, "RAS"), tmp_path / f"a{suffix}")
    again = load_landmarks(tmp_path / f"a{suffix}")
    assert np.array_equal(again.rows()[1], points, equal_nan=True)
    assert again.rows()[0] == (list("123456") if suffix == ".tps" else labels)
    assert again.convention == ("RAS" if suffix in (".mrk.json", ".fcsv") else None)


@pytest.mark.parametrize("suffix", [".csv", ".tps"])
def test_many_specimens_share_a_file(suffix, tmp_path):
    one = Landmarks(tuple("abcd"), CORNERS, name="one")
    save_specimens([one, replace(one, points=CORNERS * 2, name="two é")], tmp_path / f"a{suffix}")
    cloud = load(tmp_path / f"a{suffix}")
    save(cloud.moved_to(cloud.original.vertices + 1), tmp_path / f"b{suffix}")
    moved = {each.name: each.points.tolist() for each in load_specimens(tmp_path / f"b{suffix}")}
    assert moved == {"one": (CORNERS + 1).tolist(), "two é": (CORNERS * 2 + 1).tolist()}


def test_published_landmarks_lie_on_their_skull(shared_data):
    skull = load(shared_data / "skulls/WSB.ply")
    assert "Removed 2 vertices with NaN or infinite coordinates." in skull.repairs
    assert len(load_landmarks(shared_data / "skulls/WSB.mrk.json", on=skull).labels) == 51
    trilobites = load_specimens(shared_data / "formats/landmarks/ktch_trilobite_first5.tps")
    assert len(trilobites) == 5
    assert trilobites[0].points[0] == pytest.approx(np.array([3.671741, -0.849694, 0]) * 0.0014)
