import json

import numpy as np
import pytest

from homolog.engine.formats import load, load_landmarks, save
from tests.shapes import helix, pebble, placed


@pytest.fixture
def pair(tmp_path):
    save(pebble(), tmp_path / "a.ply")
    save(placed(pebble(450, 0.1), scale=3), tmp_path / "b.obj")
    return tmp_path / "a.ply", tmp_path / "b.obj"


def test_a_saved_compression_can_be_given_to_distance(homolog, pair, tmp_path):
    made = homolog("compress", pair[0], "--sigma", "10%", "-m", 60, "--bound", "-o", tmp_path / "c.npz", "--json").json
    with np.load(tmp_path / "c.npz") as stored:
        assert (stored["centres"].shape, stored["weights"].shape) == ((60, 3), (60, 12))
    measured = homolog("distance", tmp_path / "c.npz", pair[0], "--json").json
    assert (made["n"], made["m"]) == (1_194, 60)
    assert measured["distance"] / measured["norm_b"] == pytest.approx(made["relative_error"], rel=0.01)
    assert made["relative_error"] < made["trace_bound"]


def test_register_writes_what_warp_can_repeat_and_undo(homolog, pair, tmp_path):
    marks, out = tmp_path / "marks.csv", tmp_path / "out"
    marks.write_text(
        "label,x,y,z\n" + "".join(f"p{k},{x},{y},{z}\n" for k, (x, y, z) in enumerate(pebble().vertices[:4]))
    )
    report = homolog("register", *pair, "-o", out, "--preset", "fast", "--landmarks", marks, "--json").json
    assert report == json.loads((out / "report.json").read_text())
    assert report["mean_distance"] < 0.05
    assert report["settings"]["preset"] == "fast"
    moved = load(out / "moved.ply")
    np.testing.assert_array_equal(moved.triangles, pebble().triangles)
    np.testing.assert_allclose(load_landmarks(out / "landmarks.csv").points, moved.vertices[:4], atol=1e-3)

    assert homolog("warp", out / "warp.npz", marks, "-o", tmp_path / "carried.mrk.json").code == 0
    assert load_landmarks(tmp_path / "carried.mrk.json").labels == ("p0", "p1", "p2", "p3")
    assert homolog("warp", out / "warp.npz", out / "moved.ply", "--inverse", "-o", tmp_path / "back.ply").code == 0
    np.testing.assert_allclose(load(tmp_path / "back.ply").vertices, pebble().vertices, atol=1e-3)


def test_curves_are_written_as_vtp(homolog, tmp_path):
    save(helix(), tmp_path / "a.vtp")
    save(helix(pitch=0.25), tmp_path / "b.obj")
    assert (
        homolog("register", tmp_path / "a.vtp", tmp_path / "b.obj", "-o", tmp_path / "out", "--preset", "fast").code
        == 0
    )
    assert load(tmp_path / "out" / "moved.vtp").kind == "curve"


def test_outputs_never_replace_inputs(homolog, pair, tmp_path):
    source = pair[0].rename(tmp_path / "moved.ply")
    before = source.read_bytes()
    assert "--force" in homolog("register", source, pair[1], "-o", tmp_path).err
    assert "also an input" in homolog("register", source, pair[1], "-o", tmp_path, "--force").err
    assert "also an input" in homolog("compress", source, "-o", source, "--force").err
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    "options", [["--sigma", "wide"], ["-m", "0"], ["-m", "5", "--error", "0.1"], ["--sigma", "1e9"]]
)
def test_a_refusal_is_one_line(homolog, pair, tmp_path, options):
    result = homolog("compress", pair[0], "-o", tmp_path / "c.npz", *options)
    assert (result.code, result.out, len(result.err.splitlines())) == (2, "", 1)
    assert not (tmp_path / "c.npz").exists()


def test_doctor_proves_the_kernels(homolog):
    report = homolog("doctor", "--json").json
    assert report["numba"] == "works"
    assert report["triton"] == "works" or report["triton"].startswith("unavailable: ")
