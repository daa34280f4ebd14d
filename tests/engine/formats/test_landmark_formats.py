"""Other programs' landmark files, and the ways in which they could be misread."""

import json
from dataclasses import replace

import numpy as np
import pytest

from homolog.engine.errors import InputError
from homolog.engine.formats import load, load_landmarks, load_specimens, save, save_landmarks, save_specimens
from homolog.engine.shapes.landmarks import Landmarks
from tests.shapes import pebble

A = np.array([[1.5, 20, 300], [2.5, 22, 310], [4, 21.25, 305], [3, 27, 301], [5.5, 24, 308]])
BOTH = {"a": A, "b": A + 0.5}
COLUMNS = [f"{axis}{k}" for k in range(1, 6) for axis in "xyz"]


def lines(points, form="{} {} {}\n"):
    return "".join(form.format(*point, k=k + 1) for k, point in enumerate(points.tolist()))


def each(form, point_form="{} {} {}\n"):
    return "".join(form.format(name=name, points=lines(points, point_form)) for name, points in BOTH.items())


def long(header, form):
    return header + "".join(lines(points, form.replace("NAME", name)) for name, points in BOTH.items())


MANY = {
    "morphologika.txt": "[individuals]\n2\n[landmarks]\n5\n[dimensions]\n3\n[names]\na\nb\n[rawpoints]\n"
    + each("'{name}\n{points}")
    + "[wireframe]\n1 2\n",
    "geomorph.nts": '"a comment\n1 2L 15 0 dim=3\na b\n' + each("{points}"),
    "editor.dta": "1 2L 15 1 9999 Dim=3\n\na\nb\n\n" + each("{points}\n"),
    "named.tps": each("lm=5\t{name}\n{points}"),
    "geomorph.csv": '"",' + ",".join(f'"{k}.{axis}"' for k in range(1, 6) for axis in "XYZ") + "\n"
    + each('"{name}"{points}\n', ",{},{},{}"),
    "axes.csv": "ID,sex," + ",".join(COLUMNS) + "\n" + each("{name},f{points}\n", ",{},{},{}"),
    "morphoj.txt": "Id\tCentroid Size" + "".join(f"\tRawCoord{k}" for k in range(1, 16)) + "\n"
    + each("{name}\t7.5{points}\n", "\t{}\t{}\t{}"),
    "no header.txt": each("{name}{points}\n", " {} {} {}"),
    "sample.csv": long("Sample,LM,x,y,z\n", "NAME,{k},{},{},{}\n"),
    "status.csv": long("specimen,x,y,z,status\n", "NAME,{},{},{},found\n"),
    "id.csv": long("ID,x,y,z\n", "NAME,{},{},{}\n"),
}  # fmt: skip
ONE = {
    "a.pp": "<!DOCTYPE PickedPoints>\n<PickedPoints>\n"
    + lines(A, '<point x="{}" y="{}" z="{}" active="1" name="{k}"/>\n')
    + "</PickedPoints>",
    "a.landmarkAscii": "# AmiraMesh 3D ASCII 2.0\ndefine Markers 5\nMarkers { float[3] Coordinates } @1\n\n@1\n"
    + lines(A),
    "a_local.particles": lines(A),
    "pandas.csv": "0,1,2\n" + lines(A, "{},{},{}\n"),
    "r.txt": '"x" "y" "z"\n' + lines(A, '"{k}" {} {} {}\n'),
}  # fmt: skip
GAP = np.where(np.arange(5)[:, None] == 1, 9999, A)
WITH_A_GAP = {
    "a.pts": "Version 1.0\n5\n" + lines(GAP, "S00{k} {} {} {}\n"),
    "a.tps": "LM3=5\n" + lines(GAP) + "SCALE=1\n",
    "a.dta": "1 1L 15 1 9999 Dim=3\na\n" + lines(GAP),
    "slicer.csv": "label,l,p,s,defined\n" + lines(A, "F-{k},{},{},{},1\n").replace("2.5,22.0,310.0,1", "0,0,0,0"),
    "a.pp": ONE["a.pp"].replace('active="1" name="2"', 'active="0" name="2"'),
}


@pytest.mark.parametrize("name", MANY)
def test_specimens_are_kept_apart(name, write, homolog):
    path = write(name, MANY[name])
    assert {one.name: one.points.tolist() for one in load_specimens(path)} == {k: v.tolist() for k, v in BOTH.items()}
    assert len(set(load_specimens(path)[0].labels)) == 5
    info = homolog("info", path, "--json").json
    assert [info[key] for key in ("kind", "specimens", "landmarks", "missing")] == ["points", 2, 5, 0]
    with pytest.raises(InputError, match=r"holds 2 specimens \(a, b\)"):
        load_landmarks(path)


@pytest.mark.parametrize("name", ONE)
def test_one_specimen_has_its_own_points_and_no_other(name, write):
    assert np.array_equal(load_landmarks(write(name, ONE[name])).points, A)


@pytest.mark.parametrize("name", WITH_A_GAP)
def test_a_mark_for_a_missing_landmark_is_no_position(name, write, homolog):
    path = write(name, WITH_A_GAP[name])
    assert np.array_equal(load_landmarks(path).rows()[1], np.where(GAP == 9999, np.nan, A), equal_nan=True)
    info = homolog("info", path, "--json").json
    assert (info["vertices"], info["landmarks"], info["missing"]) == (4, 5, 1)


@pytest.mark.parametrize(
    ("name", "cause"), [("morphologika.txt", "need 30 numbers"), ("geomorph.nts", "truncated"), ("axes.csv", "line 3")]
)
def test_a_file_that_lacks_a_number_is_refused(name, cause, write):
    with pytest.raises(InputError, match=cause):
        load_specimens(write(name, MANY[name].replace(" 308.5", "").replace(",308.5", "")))


def test_slicers_units_curves_and_descriptions_survive(write, tmp_path):
    points = [{"label": f"c{k}", "description": "Semi", "position": point} for k, point in enumerate(A.tolist())]
    markup = {"type": "ClosedCurve", "coordinateUnits": "um", "controlPoints": points}
    curve = load_landmarks(write("a.mrk.json", json.dumps({"markups": [markup]})))
    assert curve.points == pytest.approx(A / 1000)
    save_landmarks(curve.with_points(A), tmp_path / "b.mrk.json")
    [saved] = json.loads((tmp_path / "b.mrk.json").read_text())["markups"]
    assert (saved["type"], saved["controlPoints"][4]["description"]) == ("ClosedCurve", "Semi")


def test_tps_curves_stay_curves(write, tmp_path):
    content = f"LM3=2\n{lines(A[:2])}CURVES=1\nPOINTS=3\n{lines(A[2:])}ID=a\n"
    save_landmarks(load_landmarks(write("a.tps", content)), tmp_path / "b.tps")
    assert (tmp_path / "b.tps").read_text() == content


def test_a_missing_landmark_is_written_as_each_program_expects(tmp_path):
    carried = Landmarks(("a", "b"), A[:2]).with_rows(A[:2], statuses=["doubtful", "missing"], uncertainties=[0.5, 9])
    for name in ("a.csv", "a.tps", "a.mrk.json"):
        save_landmarks(carried, tmp_path / name)
    rows = ["label,x,y,z,status,uncertainty", "a,1.5,20.0,300.0,doubtful,0.5", "b,,,,missing,"]
    assert (tmp_path / "a.csv").read_text().splitlines() == rows
    assert "\nNA NA NA\n" in (tmp_path / "a.tps").read_text()
    unplaced = json.loads((tmp_path / "a.mrk.json").read_text())["markups"][0]["controlPoints"][1]
    assert (unplaced["positionStatus"], "position" in unplaced) == ("missing", False)
    assert load_landmarks(tmp_path / "a.csv").statuses == ("doubtful", "missing")


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("names", [("#1", "total"), ("001", "1"), ("# 2", "NA"), ("=a,b", "//é"), ("x", "mm")])
def test_whatever_homolog_writes_it_reads_back_whole(names, wide, tmp_path):
    labels = ["mm", "#2", "007", "x", "total"]
    one = Landmarks.from_rows(labels, np.where(GAP == 9999, np.nan, A))
    save_specimens([replace(one, name=name) for name in names], tmp_path / "a.csv", wide=wide)
    again = load_specimens(tmp_path / "a.csv")
    assert [(each.name, each.rows()[0]) for each in again] == [(name, labels) for name in names]
    assert all(np.array_equal(each.rows()[1], one.rows()[1], equal_nan=True) for each in again)


def test_slicers_landmarks_on_a_freesurfer_surface_allow_for_its_place_in_the_scan(tmp_path):
    from nibabel.freesurfer import read_geometry, write_geometry

    stone, offset = pebble(100), np.array([0.5, -0.7, 0.4])
    volume = {"head": [2, 0, 20], "valid": "1", "filename": "a.mgz", "volume": [256] * 3, "voxelsize": [1] * 3}
    volume |= dict(zip(("xras", "yras", "zras"), np.eye(3), strict=True)) | {"cras": offset}
    write_geometry(tmp_path / "lh.pial", stone.vertices, stone.triangles, volume_info=volume)
    pial, marks = load(tmp_path / "lh.pial"), stone.vertices[::20]
    save_landmarks(Landmarks(tuple("abcde"), marks + offset, "RAS"), tmp_path / "a.fcsv")
    on_pial = load_landmarks(tmp_path / "a.fcsv", on=pial)
    assert on_pial.points == pytest.approx(marks)
    save_landmarks(on_pial, tmp_path / "b.mrk.json", on=pial)
    assert load_landmarks(tmp_path / "b.mrk.json").points == pytest.approx(marks + offset)
    save(stone.moved_to(stone.vertices, pial), tmp_path / "onto.pial")
    assert read_geometry(tmp_path / "onto.pial", read_metadata=True)[2]["cras"] == pytest.approx(offset)
    save(pial.moved_to(pial.vertices, stone), tmp_path / "away.pial")
    assert b"cras" not in (tmp_path / "away.pial").read_bytes()


@pytest.mark.parametrize("labels", [("3", "1", "2", "7"), ("2", "4", "5", "9"), ("1.1", "1.2", "2.1", "2.2")])
def test_labels_that_look_like_numbers_are_no_coordinates_in_a_pts(labels, tmp_path):
    marks = Landmarks(labels, np.array([[10.5, 2, 3], [4, 50, 6], [7, 8, 90], [1, 0, 2]]))
    save_landmarks(marks, tmp_path / "a.pts")
    again = load_landmarks(tmp_path / "a.pts")
    assert (again.labels, again.points.tolist()) == (labels, marks.points.tolist())
