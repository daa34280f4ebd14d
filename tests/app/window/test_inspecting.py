import numpy as np
import pytest
import trimesh
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from homolog.app.scene.compose import compose
from homolog.app.scene.drawing import BACK_FACE_COLOUR
from homolog.engine.formats import load, save
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.vertex_arrays import with_arrays
from tests.app.window.driver import share_of
from tests.shapes import sphere


def enter(field, text):
    field.clear()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def test_the_checkerboard_and_the_pointer_show_corresponding_points(registered):
    user, fit = registered, registered.document.result.fit
    user.do("result.check", "view.front")
    user.until(lambda: user.document.still)
    picture = compose(user.document)
    assert all(
        layer.detail.checks is not None for pane in (picture.left, picture.right) for layer in pane.layers.values()
    )
    vertex = fit.end.start[:, 2].argmax()
    places = user.where(fit.end.start[vertex]), user.where(fit.moved.shape.vertices[vertex], side=1)
    for here, there in (places, places[::-1]):
        assert (user.hover(*here).rings[1] - user.place(*there).toPointF()).manhattanLength() < 4


def test_an_array_is_drawn_with_a_chosen_map_and_range_and_read_under_the_pointer(user, tmp_path, answers):
    ball = sphere(800)
    save(with_arrays(ball, {"height": ball.vertices[:, 1] + 0.5}), tmp_path / "ball.ply")
    user.drop(tmp_path / "ball.ply")
    user.do("view.front")
    panel = user.panel("Inspect")
    assert not panel.scale.isVisible()
    panel.colour_by.setCurrentText("height")
    panel.scale.map.setCurrentText("Blue-red")
    panel.scale.centred.click()
    enter(panel.scale.ends["high"], "0,25")
    enter(panel.scale.ends["low"], "7")
    (legend,) = compose(user.document).left.legends
    assert (legend.colour_map, legend.low, legend.high, len(user.told("error"))) == ("blue-red", -0.25, 0.25, 1)
    assert panel.scale.histogram.bars.heights[-1] == pytest.approx(62.5 + 0.6, abs=1)
    title, value = user.hover(*user.where([0, 0.6, 0.8])).text.split(": ")
    assert (title, float(value)) == ("height", pytest.approx(1.1, abs=0.02))
    answers.path = tmp_path / "histogram.svg"
    user.do("export.histogram")
    assert ">height<" in answers.path.read_text()


def test_a_cut_is_filled_and_measured_and_back_faces_are_tinted(user, tmp_path):
    ball = sphere(800)
    shell = Shape.from_arrays(np.vstack([ball.vertices, ball.vertices / 2]), [*ball.triangles, *ball.triangles + 800])
    save(shell, tmp_path / "shell.ply")
    user.drop(tmp_path / "shell.ply")
    user.do("view.front", "view.orthographic", "view.back_faces")
    whole = share_of(user.view(), user.document.current.colour)
    assert share_of(user.view(), BACK_FACE_COLOUR, 0.1) == 0
    user.press("K")
    user.settle()
    assert share_of(user.view(), compose(user.document).left.cuts.popitem()[1].fill) == pytest.approx(0.75 * whole, 0.1)
    assert share_of(user.view(), BACK_FACE_COLOUR, 0.1) == pytest.approx(0.25 * whole, 0.15)

    user.press("M")
    for x in (-0.75, 0.75):
        user.click(*user.where([x, 0, 0]))
    assert user.document.ruler.length == pytest.approx(1.5, abs=0.02)
    panel = user.window.tools.panels["Inspect"]
    assert panel.measured.text().startswith("Distance: 1.")
    panel.cut_depth.box.setValue(10)
    user.settle()
    assert share_of(user.view(), BACK_FACE_COLOUR, 0.1) == 0


def test_a_files_texture_is_shown(user, tmp_path):
    picture = Image.new("RGB", (64, 64), "#20c040")
    picture.paste("#c02080", (0, 0, 32, 64))
    corners = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.0]])
    skin = trimesh.visual.TextureVisuals(uv=corners[:, :2], image=picture)
    trimesh.Trimesh(corners, [[0, 1, 2], [0, 2, 3]], visual=skin).export(tmp_path / "tile.obj")
    user.drop(tmp_path / "tile.obj")
    assert min(share_of(user.view(), colour, 0.15) for colour in ("#20c040", "#c02080")) > 0.1


def test_shapes_are_compared_nudged_and_exported(user, tmp_path, answers):
    ball = sphere(800)
    for name, radius in (("large", 1.1), ("small", 1)):
        save(ball.moved_to(radius * ball.vertices), tmp_path / f"{name}.ply")
    user.drop(tmp_path / "large.ply", tmp_path / "small.ply")
    user.do("view.front", "compare.start")
    panel = user.window.tools.panels["Compare"]
    assert float(panel.figures["mean_signed_distance"].text()) == pytest.approx(0.1, abs=0.002)

    user.do("tool.nudge")
    user.drag((0.5, 0.5), (0.6, 0.5))
    user.settle()
    user.do("copy.matrix")
    matrix = np.array([line.split() for line in QApplication.clipboard().text().splitlines()], float)
    shift = 0.2 * user.document.camera.span * user.document.aspect
    np.testing.assert_allclose(matrix[:3, 3], [shift, 0, 0], atol=0.01)
    answers.path = tmp_path / "compared.vtp"
    user.do("export.comparison")
    saved = load(answers.path)
    expected = np.linalg.norm(saved.vertices, axis=1) - 1
    np.testing.assert_allclose(saved.original.point_data["signed_distance"], expected, atol=0.01)
    user.do("edit.undo")
    assert user.document.comparison.compared.report["alignment"] == "none"
