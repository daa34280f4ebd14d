import csv
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from homolog.app.scene.overlays import BALL_COLOUR, LANDMARK_COLOUR
from homolog.app.scene.picture import AXIS_COLOURS
from homolog.app.widgets.library import LibraryDialog
from homolog.engine.formats import load_landmarks
from homolog.engine.shapes.proximity import distances_to
from homolog.resources import demo_paths
from tests.app.window.driver import LEFT, PLAIN, changed_share, share_of


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_axes_are_drawn_and_close_variances_are_flagged(user, files, tmp_path):
    user.drop(files.egg)
    user.do("view.marker")
    panel = user.panel("Axes")
    assert share_of(user.view(), AXIS_COLOURS[0]) == 0
    user.press("A")
    assert all(share_of(user.view(), colour, 0.1) > 1e-4 for colour in AXIS_COLOURS)
    assert not panel.caution.isVisible()
    (tmp_path / "square.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n")
    user.drop(tmp_path / "square.obj")
    assert "Axes 1 and 2" in panel.caution.text()


def test_sliders_update_the_points_and_the_last_of_a_burst_wins(user, files, answers, tmp_path, homolog):
    user.drop(files.egg)
    panel = user.panel("Compress")
    camera, many, first = user.document.camera, user.view(), user.document.control_points.compression
    panel.m.box.setValue(50)
    user.settle()
    few = user.document.control_points.compression
    assert (few.m, few.relative_error > first.relative_error) == (50, True)
    assert changed_share(many, user.view()) > 0.01

    for step in range(200):
        (panel.m if step % 2 else panel.sigma).slider.setValue(700 - step if step % 4 < 2 else 300 + step)
        if step % 20 == 0:
            QApplication.processEvents()
    assert share_of(user.view(), BALL_COLOUR, 0.25) > 0
    user.settle()
    shown, shape = user.document.control_points.compression, user.document.current.shape
    assert shown.m == panel.m.box.value()
    assert np.isclose(shown.sigma, panel.sigma.box.value() / 100 * shape.size)
    assert panel.plot.marked == (shown.m, shown.relative_error)
    assert user.document.camera == camera

    user.do("view.compare_samplers")
    answers.path = tmp_path / "errors.csv"
    user.do("export.errors")
    assert len({row["sampler"] for row in rows_of(answers.path)}) == len(panel.plot.lines) == 4
    answers.path = tmp_path / "points.csv"
    user.do("export.control_points")
    np.testing.assert_allclose([[float(row[k]) for k in "xyz"] for row in rows_of(answers.path)], shown.centres)

    user.do("copy.compress")
    words = shlex.split(QApplication.clipboard().text())
    words[words.index("-o") + 1] = tmp_path / "again.npz"
    assert np.isclose(homolog(*words[1:], "--json").json["relative_error"], shown.relative_error, rtol=0.02)


def test_neighbours_are_ranked_previewed_and_exported(user, files, answers, tmp_path):
    user.drop(demo_paths()[0], files.spiral)
    panel = user.panel("Neighbours")
    found = user.workspace.searching.found.neighbours
    assert panel.gallery.count() == len(found) > 5
    assert not panel.gallery.item(0).icon().isNull()

    tile = panel.gallery.visualItemRect(panel.gallery.item(1)).center()
    QTest.mouseClick(panel.gallery.viewport(), LEFT, PLAIN, tile)
    user.settle()
    assert user.document.exhibit.beside.name == found[1].name
    assert share_of(user.view(), user.document.exhibit.beside.colour) > 0.01
    answers.path = tmp_path / "neighbours.csv"
    user.do("export.neighbours")
    assert [row["name"] for row in rows_of(answers.path)] == [neighbour.name for neighbour in found]

    user.do("search.register", wait=False)
    user.until(lambda: user.document.live)
    assert user.document.live.target.name == found[1].name
    user.do("jobs.cancel")

    user.select(1)
    user.panel("Neighbours")
    assert panel.gallery.count() == 0
    assert "curve" in panel.caution.text()
    assert not user.told("error")


def test_the_library_is_filled_searched_and_emptied(user, files, answers, tmp_path):
    answers.path = tmp_path / "mine"
    answers.path.mkdir()
    shutil.copy(files.pear, answers.path)
    (answers.path / "broken.stl").write_text("not a mesh")
    user.drop(files.cloud)
    user.panel("Neighbours")
    user.do("library.folder")
    best = user.workspace.searching.found.neighbours[0]
    assert (best.name, best.origin) == ("pear", "library")
    assert "broken.stl" in user.told("error")[0]

    user.do("library.manage")
    dialog = user.window.findChild(LibraryDialog)
    dialog.list.selectAll()
    dialog.remove.click()
    user.settle()
    dialog.close()
    user.settle()
    assert "library" not in {neighbour.origin for neighbour in user.workspace.searching.found.neighbours}
    assert (answers.path / "pear.ply").exists()


def test_a_damaged_library_leaves_the_other_neighbours(user, files, home):
    home.mkdir(exist_ok=True)
    (home / "library.sqlite").write_text("not a database")
    user.drop(files.egg)
    panel = user.panel("Neighbours")
    assert panel.gallery.count() == 12
    assert "library was not searched" in panel.caution.text()


def test_landmarks_are_placed_moved_labelled_and_exported(user, files, answers, tmp_path):
    user.drop(files.egg, files.pear)
    user.do("view.side_by_side", "view.front", "tool.place")
    panel = user.window.tools.panels["Landmarks"]
    user.click(0.25, 0.4)
    user.click(0.25, 0.6)
    user.click(0.02, 0.5)
    egg = user.document.source
    assert egg.landmarks.labels == ("1", "2")
    assert distances_to(egg.landmarks.points, egg.shape).max() < 1e-5
    assert share_of(user.view(), LANDMARK_COLOUR, 0.1) > 0

    camera = user.document.camera
    user.drag((0.25, 0.4), (0.3, 0.35))
    moved = user.document.source.landmarks.points
    assert (moved[0, :2] > egg.landmarks.points[0, :2]).all()
    assert distances_to(moved, egg.shape).max() < 1e-5
    assert user.document.camera == camera
    user.do("edit.undo")
    assert user.document.source.landmarks is egg.landmarks

    panel.table.setCurrentItem(panel.table.topLevelItem(0))
    user.press("F2", panel.table)
    QTest.keyClicks(panel.table.findChild(QLineEdit), "tip")
    QTest.keyClick(panel.table.findChild(QLineEdit), Qt.Key.Key_Return)
    user.until(lambda: user.document.source.landmarks.labels == ("tip", "2"))
    for name in ("marks.csv", "marks.mrk.json"):
        answers.path = tmp_path / name
        user.do("export.landmarks")
        read = load_landmarks(answers.path, on=egg.shape)
        assert read.labels == ("tip", "2")
        np.testing.assert_allclose(read.points, egg.landmarks.points)

    user.click(0.75, 0.4)
    assert user.document.target.landmarks.labels == ("tip",)
    assert "Paired 1 landmark" in panel.pairing.text()
    user.press("Del")
    assert (user.names, user.document.target.landmarks) == (["egg", "pear"], None)
    user.press("Esc")
    assert user.document.tool is None


@pytest.mark.parametrize("name", ["spiral", "cloud"])
def test_a_landmark_lands_exactly_on_a_curve_or_a_cloud(user, files, name):
    user.drop(getattr(files, name))
    user.do("tool.place")
    user.view()
    shape, view = user.document.current.shape, user.window.viewport.scene.views[0]
    x, y = (view.lens.project(shape.vertices[[100]])[0] + 2) / view.lens.size
    user.click(x, 1 - y)
    assert distances_to(user.document.current.landmarks.points, shape)[0] < 1e-5


def test_ranking_by_pose_and_the_other_encoder(user):
    user.drop(demo_paths()[0])
    user.store.update(search=replace(user.document.search, k=3))
    panel = user.panel("Neighbours")
    by_local = user.workspace.searching.found
    user.do("search.rerank")
    distances = [neighbour.distance for neighbour in user.workspace.searching.found.neighbours]
    assert distances == sorted(distances)
    assert "distance" in panel.gallery.item(0).text()
    panel.model.setCurrentText("pointnet")
    user.settle()
    assert user.workspace.searching.found.neighbours[0].similarity != by_local.neighbours[0].similarity
    assert not user.told("error")
