"""The commands in processes of their own, since what they import and the display they find are the point."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from homolog.app.scene.picture import AXIS_COLOURS
from homolog.app.state.quantities import SHAPE_COLOURS
from homolog.engine.formats import load, save
from homolog.engine.shapes.shape import Shape
from tests.app.window.driver import share_of
from tests.shapes import sphere

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")


def run(script, *arguments, display=False):
    hidden = () if display else ("DISPLAY", "WAYLAND_DISPLAY")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


WITHOUT_QT = "import sys; sys.modules['PySide6'] = None; from homolog.app.cli.main import main; main()"


def test_render_needs_neither_display_nor_qt(files, tmp_path):
    output = tmp_path / "pair.png"
    options = "--size", "400x300", "--side-by-side", "--axes", "--transparent", "--json"
    assert json.loads(run(WITHOUT_QT, "render", files.egg, files.pear, "-o", output, *options))["width"] == 400
    picture = Image.open(output)
    assert (picture.size, picture.getpixel((0, 0))[3]) == ((400, 300), 0)
    assert all(share_of(picture, colour, 0.1) > 0 for colour in (*SHAPE_COLOURS[:2], AXIS_COLOURS[0]))


def test_a_comparison_is_signed_and_render_draws_its_array(homolog, tmp_path):
    ball = sphere(600)
    save(ball.moved_to(ball.vertices * [1.2, 0.8, 1]), tmp_path / "a.ply")
    save(Shape.from_arrays(ball.vertices, ball.triangles[:, ::-1]), tmp_path / "inside out.ply")
    report = homolog("compare", tmp_path / "a.ply", tmp_path / "inside out.ply", "-o", tmp_path / "out", "--json").json
    compared = load(tmp_path / "out" / "compared.ply")
    expected = np.linalg.norm(compared.vertices, axis=1) - 1
    np.testing.assert_allclose(compared.original.point_data["signed_distance"], expected, atol=0.01)
    assert report["mean_distance"] < report["rms"] < report["p95"] < report["hausdorff"] == pytest.approx(0.2, abs=0.01)
    assert report["transform"] == np.eye(4).tolist()

    options = (
        "--array",
        "signed_distance",
        "--map",
        "bwr",
        "--range",
        "-0.01",
        "0.01",
        "--size",
        "80x60mm",
        "--dpi",
        "127",
    )
    run(WITHOUT_QT, "render", tmp_path / "out" / "compared.ply", "-o", tmp_path / "map.png", *options)
    picture = Image.open(tmp_path / "map.png")
    assert picture.size == (400, 300)
    assert min(share_of(picture, colour, 0.15) for colour in ("red", "blue")) > 0.03


def test_the_demo_writes_its_four_pictures(tmp_path):
    result = json.loads(run(WITHOUT_QT, "demo", "--out", tmp_path / "demo", "--json"))
    names = ["axes.png", "control_points.png", "neighbours.png", "registration.gif"]
    assert sorted(path.name for path in (tmp_path / "demo").iterdir()) == names
    assert Image.open(tmp_path / "demo" / "registration.gif").n_frames > 10
    assert share_of(Image.open(tmp_path / "demo" / "neighbours.png"), SHAPE_COLOURS[1]) > 0.005
    assert 0 < result["relative_error"] < 1


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        ("a.png", ["--size", "big"], "--size"),
        ("a.doc", [], "must end in"),
        ("a.png", ["--array", "age"], "no shape has an array named 'age'"),
        ("a.png", ["--range", "2", "1"], "--range"),
        ("a.gif", [], "needs a session"),
    ],
)
def test_render_refuses_plainly(homolog, files, tmp_path, output, options, cause):
    result = homolog("render", files.egg, "-o", tmp_path / output, *options)
    assert result.code == 2
    assert cause in result.err
    assert not (tmp_path / output).exists()


@linux_only
def test_the_window_says_when_there_is_no_display(homolog, monkeypatch, files):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    result = homolog(files.egg)
    assert result.code == 2
    assert "no display" in result.err


FIRST_WINDOW = """
import sys
from homolog.app.cli.main import main
assert not {"PySide6", "vtkmodules", "torch"} & set(sys.modules)
from homolog.app.jobs.workspace import Workspace
from PySide6.QtCore import QTimer

def instead_of_warming_up(workspace):
    window = workspace.parent()
    print(window.isVisible(), "torch" in sys.modules, window.windowTitle())
    workspace.store.changed.connect(lambda: workspace.store.document.items and QTimer.singleShot(0, window.close))

Workspace.warm_up = instead_of_warming_up
main()
"""


def test_the_window_is_up_before_torch_and_exits_cleanly(qapp, files):
    assert run(FIRST_WINDOW, files.egg, display=True).split() == ["True", "False", "Homolog[*]"]
