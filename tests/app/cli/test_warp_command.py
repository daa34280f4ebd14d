import json
from pathlib import Path

import numpy as np
import pytest

from homolog.engine import Landmarks, RegistrationSettings, load, load_landmarks, register, save, save_landmarks
from homolog.engine.formats import load_specimens
from tests.shapes import pebble, placed, sphere

SOURCE = placed(pebble(150), shift=(9, 9, 0))
TARGET = placed(SOURCE, seed=1, scale=2)
ROWS = [0, 30, 60, 90, 120, 149]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("fit") / "warp.npz"
    register(SOURCE, TARGET, RegistrationSettings(iterations=0, overlap="whole")).warp.save(path)
    return path


@pytest.fixture
def warp(homolog, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: homolog("warp", saved, *words)


@pytest.mark.parametrize("output", ["out.csv", "out.ply"])
def test_landmarks_must_lie_on_the_shape_that_they_start_from(warp, output):
    for name, points in (
        ("source", SOURCE.vertices),
        ("target", TARGET.vertices),
        ("flipped", SOURCE.vertices * [-1, -1, 1]),
    ):
        save_landmarks(Landmarks(tuple("abcdef"), points[ROWS]), f"{name}.csv")
    assert "flipped.csv: the landmarks lie far off" in warp("flipped.csv", "-o", output).err
    assert "source.csv: the landmarks lie far off" in warp("source.csv", "--inverse", "-o", output).err
    assert not Path(output).exists()
    assert warp("target.csv", "--inverse", "-o", output).code == 0
    np.testing.assert_allclose(load(output).vertices, SOURCE.vertices[ROWS], atol=0.03)


def test_a_slicer_curve_stays_one(warp):
    points = [{"label": f"c{k}", "position": [*SOURCE.vertices[k]], "description": "Semi"} for k in ROWS]
    curve = {"type": "ClosedCurve", "coordinateSystem": "LPS", "controlPoints": points}
    Path("in.mrk.json").write_text(json.dumps({"markups": [curve]}))
    assert warp("in.mrk.json", "-o", "out.mrk.json").code == 0
    [markup] = json.loads(Path("out.mrk.json").read_text())["markups"]
    assert (markup["type"], {point["description"] for point in markup["controlPoints"]}) == ("ClosedCurve", {"Semi"})
    np.testing.assert_allclose(load_landmarks("out.mrk.json").points, TARGET.vertices[ROWS], atol=0.05)


def test_tps_keeps_its_specimens_and_their_curves(warp):
    def specimen(name, shift=0):
        rows = ["{} {} {}\n".format(*point) for point in SOURCE.vertices[ROWS] + shift]
        return f"LM3=2\n{''.join(rows[:2])}CURVES=1\nPOINTS=4\n{''.join(rows[2:])}ID={name}\n"

    Path("in.tps").write_text(specimen("one") + specimen("two"))
    assert warp("in.tps", "-o", "out.tps").code == 0
    assert [(each.name, each.curves()) for each in load_specimens("out.tps")] == [
        (name, [(range(2, 6), False)]) for name in ("one", "two")
    ]
    Path("in.tps").write_text(specimen("one") + specimen("two", 50))
    assert "in.tps: specimen 'two': " in warp("in.tps", "-o", "other.tps").err


def test_folders_are_subjects_only_with_parts(homolog, tmp_path):
    for subject, height in (("a", 1.8), ("b", 2.0)):
        save(pebble(100), tmp_path / subject / "bone.ply")
        save(placed(sphere(60), scale=0.5, shift=(0, 0, height)), tmp_path / subject / "cap.ply")
    command = "register", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "out", "--preset", "fast", "--align", "none"
    assert "pass --parts" in homolog(*command).err
    assert homolog(*command, "--parts", "--json").json["hausdorff"] < 0.08
    assert np.bincount(load(tmp_path / "out" / "moved.ply").original.point_data["part"]).tolist() == [100, 60]
