import shutil

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QAbstractSlider, QComboBox, QLabel, QLineEdit, QScrollBar

from homolog.engine.formats import load, save
from homolog.engine.shapes.shape import Shape
from tests.app.window.driver import LEFT, PLAIN, changed_share, share_of


def test_an_empty_window_invites_and_explains_itself(user):
    window = user.window
    assert "Homolog" in window.windowTitle()
    assert window.childAt(window.viewport.mapTo(window, user.place(0.01, 0.01))) is window.welcome
    assert not window.commands["register.start"].isEnabled()
    assert "Open two shapes" in window.commands["register.start"].toolTip()
    for kind in (QAbstractButton, QComboBox, QAbstractSlider, QLineEdit):
        for control in window.findChildren(kind):
            if not isinstance(control, QScrollBar) and not control.objectName().startswith("qt_"):
                holder = control.parent()
                assert control.toolTip() or holder.toolTip() or holder.parent().toolTip(), control
    shortcuts = [keys.toString() for action in window.actions() for keys in action.shortcuts()]
    assert len(shortcuts) == len(set(shortcuts))

    QTest.mouseClick(window.welcome.findChild(QAbstractButton, "file.samples"), LEFT)
    user.settle()
    assert not window.welcome.isVisible()
    assert window.commands["register.start"].isEnabled()
    for item in (user.document.source, user.document.target):
        assert share_of(user.view(), item.colour) > 0.01


def test_dropped_files_appear_and_a_bad_one_fails_alone(user, files, tmp_path):
    (tmp_path / "broken.ply").write_bytes(files.egg.read_bytes()[:900])
    event = user.drop(files.egg, tmp_path / "broken.ply", files.spiral, files.cloud)
    assert event.dropAction() == Qt.DropAction.CopyAction
    assert user.names == ["egg", "spiral", "cloud"]
    assert [user.window.shapes.topLevelItem(row).text(1) for row in range(3)] == user.names
    (problem,) = user.told("error")
    assert "broken.ply" in problem
    assert user.window.toasts.shown[0].isVisible()
    assert problem in user.window.log.toPlainText()
    for item in user.document.items:
        assert share_of(user.view(), item.colour, 0.1) > 0.001, item.name
    assert files.egg in user.window.preferences.recent


def test_a_folder_brings_its_shapes_and_their_landmarks(user, files, tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    for index in range(5):
        shutil.copy(files.egg, folder / f"specimen {index}.ply")
    x, y, z = load(files.egg).vertices[0]
    (folder / "specimen 3.csv").write_text(f"label,x,y,z\ntip,{x},{y},{z}\n")
    user.drop(folder)
    assert [item.visible for item in user.document.items] == [True, False, False, False, False]
    assert [bool(item.landmarks) for item in user.document.items] == [False, False, False, True, False]
    user.do("edit.undo", "edit.undo")
    assert user.names == []


def test_landmarks_go_to_the_shape_of_their_own_folder(user, files, tmp_path):
    x, y, z = load(files.egg).vertices[0]
    for name in ("first", "second"):
        (folder := tmp_path / "study" / name).mkdir(parents=True)
        shutil.copy(files.egg, folder / "skull.ply")
        (folder / "skull.csv").write_text(f"label,x,y,z\n{name},{x},{y},{z}\n")
    user.drop(tmp_path / "study")
    assert [item.landmarks and item.landmarks.labels for item in user.document.items] == [("first",), ("second",)]


def test_the_list_hides_renames_removes_and_undoes(user, files):
    user.drop(files.egg, files.pear)
    shapes, pear = user.window.shapes, user.document.items[1]
    QTest.mouseClick(shapes.viewport(), LEFT, PLAIN, shapes.visualRect(shapes.model().index(1, 0)).center())
    assert share_of(user.view(), pear.colour) == 0

    user.press("F2", shapes)
    editor = shapes.findChild(QLineEdit)
    QTest.keyClicks(editor, "<b>first</b> $x|y$")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    user.until(lambda: user.names[0] == "<b>first</b> $x|y$")
    assert "&lt;b&gt;first" in shapes.topLevelItem(0).toolTip(1)
    mentions = [label for label in user.window.findChildren(QLabel) if "<b>first" in label.text()]
    assert mentions
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in mentions)

    user.select(0, 1)
    user.press("Del", shapes)
    user.view()
    assert (user.names, user.actors()) == ([], 0)
    user.press("Ctrl+Z", shapes)
    assert user.document.target.shape is pear.shape
    user.do("edit.redo")
    assert user.names == []


def test_style_reaches_the_pixels(user, files):
    user.drop(files.egg)
    colour, properties = user.document.current.colour, user.window.properties
    solid = share_of(user.view(), colour)
    assert "1,280 triangles" in properties.counts.text()
    properties.mode.setCurrentText("Points")
    assert 0 < share_of(user.view(), colour, 0.12) < solid / 2
    properties.mode.setCurrentText("Surface")
    properties.opacity.box.setValue(20)
    assert share_of(user.view(), colour) < solid / 10


@pytest.mark.parametrize(("scale", "offset"), [(1, 5.6e6), (1e-6, 0), (1e5, 0)])
def test_far_tiny_and_huge_shapes_look_the_same(user, files, tmp_path, scale, offset):
    egg = load(files.egg)
    save(Shape.from_arrays(egg.vertices * scale + offset, egg.triangles), tmp_path / "moved.ply")
    user.store.update_view(scale_bar=False, axes=True)
    user.drop(files.egg)
    near = user.view()
    user.do("file.new")
    user.store.update_view(scale_bar=False, axes=True)
    user.drop(tmp_path / "moved.ply")
    assert changed_share(near, user.view()) < 0.001


def test_mirroring_and_aligning_make_copies_that_can_be_undone(user, files, tmp_path):
    egg = load(files.egg)
    turned = 3 * egg.vertices[:, [1, 2, 0]] + 10
    save(Shape.from_arrays(turned, egg.triangles), tmp_path / "turned.ply")
    user.drop(files.egg, tmp_path / "turned.ply")
    user.do("shape.mirror")
    assert user.document.source.name == "egg mirrored"
    assert np.ptp(user.document.source.shape.vertices[:, 0] + egg.vertices[:, 0]) < 1e-12
    user.do("edit.undo", "shape.align")
    assert user.names == ["egg", "turned", "egg aligned"]
    np.testing.assert_allclose(user.document.source.shape.vertices, turned, atol=0.1)
    user.do("edit.undo")
    assert user.document.source.visible
    np.testing.assert_array_equal(user.document.source.shape.vertices, egg.vertices)


def test_a_single_point_gets_plain_answers(user, tmp_path):
    (tmp_path / "dot.xyz").write_text("1 2 3\n")
    user.drop(tmp_path / "dot.xyz")
    user.do("view.axes", "view.axes", "panel.neighbours", "panel.compress")
    assert user.told("error") == ["dot: a single point cannot be compressed"]
    assert share_of(user.view(), user.document.current.colour, 0.12) > 0
