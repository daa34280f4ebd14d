import shutil

import numpy as np
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from homolog.app.scene.compose import compose
from homolog.app.widgets.dialogs import Button
from homolog.engine.formats import load, load_specimens, save, save_landmarks
from homolog.engine.shapes.vertex_arrays import with_arrays
from tests.app.window.driver import LEFT, PLAIN, changed_share, pause
from tests.engine.populations.family import QUICK, STORED, marks_of, write_family
from tests.shapes import pebble


def test_a_batch_fills_a_sortable_table_whose_rows_show_their_specimens(user, answers, tmp_path):
    write_family(tmp_path / "shapes", [0.05, -0.05])
    (tmp_path / "shapes" / "z-broken.ply").touch()
    save(pebble(300), tmp_path / "pebble.ply")
    save_landmarks(marks_of(pebble(300)), tmp_path / "pebble.csv")
    user.drop(tmp_path / "pebble.ply", tmp_path / "pebble.csv")
    user.store.update(registration=QUICK)
    panel = user.panel("Population")
    assert user.window.commands.reason("population.run") == "Choose a folder of specimens first."
    answers.path = tmp_path / "shapes"
    panel.setup.method.setCurrentText("Batch")
    user.do("population.folder", "population.run")
    table = panel.fits.table
    assert table.isVisible()
    table.sortByColumn(2, Qt.SortOrder.DescendingOrder)
    assert [table.topLevelItem(row).text(0) for row in range(3)] == ["z-broken", "s1", "s0"]
    user.click_row(table, 0)
    assert "z-broken.ply" in panel.fits.details.text()
    user.click_row(table, 1)
    user.settle()
    assert (user.document.exhibit.beside.name, user.document.result.fit.target.name) == ("s1", "s1")
    assert user.window.banner.title.text() == "The template fitted to s1"
    assert user.window.shapes.currentItem().text(1) == user.document.current.name == "pebble \N{RIGHTWARDS ARROW} s1"
    answers.path = tmp_path / "all.tps"
    user.do("export.landmarks.tps", "exhibit.keep")
    assert [specimen.name for specimen in load_specimens(answers.path)] == ["s0", "s1"]
    assert user.names == ["pebble", "s1", "pebble \N{RIGHTWARDS ARROW} s1"]
    before = (tmp_path / "shapes-batch" / "summary.csv").stat().st_mtime_ns
    panel.setup.mirror.click()
    answers.button = Button.No
    user.do("population.run")
    assert "another mirror. Replace its results?" in answers.questions[0]
    assert (tmp_path / "shapes-batch" / "summary.csv").stat().st_mtime_ns == before
    assert not user.told("error")


def test_an_atlas_has_a_clickable_coloured_scatter_and_sliders_that_shoot(user, answers, tmp_path, monkeypatch):
    answers.path = shutil.copytree(STORED, tmp_path / "study")
    monkeypatch.chdir(answers.path)  # The stored study names its inputs relative to itself.
    panel = user.panel("Population")
    user.do("population.open")
    atlas, scores = panel.studying.opened.atlas, panel.scores
    panel.tabs["Scores"].click()
    answers.path = tmp_path / "traits.csv"
    answers.path.write_text("id;site\ns2;<b>north\ns0;south\ns1;south\n")
    user.do("population.traits")
    colours = [spot.brush().color().name() for spot in scores.dots.points()]
    assert colours[0] == colours[1] != colours[2]
    assert "&lt;b&gt;north" in scores.key.text()
    assert [name.toPlainText().split(",")[0] for name in scores.names] == list(atlas.names)
    pause(0.1)
    place = scores.plot.mapFromScene(scores.plot.getViewBox().mapViewToScene(QPointF(*atlas.scores[1])))
    QTest.mouseClick(scores.plot.viewport(), LEFT, PLAIN, place)
    user.settle()
    assert not user.told("error")
    assert user.document.exhibit.beside.name == panel.fits.table.currentItem().text(0) == "s1"

    panel.tabs["Modes"].click()
    user.settle()
    assert panel.modes.bars.opts["height"].tolist() == (100 * atlas.shares).tolist()
    before = user.view()
    for slider, value in zip(panel.modes.sliders, (2.5, -1), strict=False):
        slider.box.setValue(value)
    user.settle()
    assert np.allclose(user.document.exhibit.item.shape.vertices, atlas.shape_at([2.5, -1]).vertices)
    assert changed_share(before, user.view()) > 0.005
    pane = compose(user.document).left
    assert (pane.legends[0].note, pane.layers["ghost"].depth) == ("From the mean", "back")
    answers.path = tmp_path / "posed.ply"
    user.do("export.mode_shape")
    assert np.allclose(load(answers.path).vertices, user.document.exhibit.item.shape.vertices, atol=1e-4)
    monkeypatch.setattr("homolog.app.scene.pictures.FRAMES", 3)
    answers.path = tmp_path / "mode.gif"
    user.do("export.mode_animation")
    with Image.open(answers.path) as animation:
        assert animation.n_frames > 2
    user.do("exhibit.close")
    assert user.document.exhibit is None
    assert not user.told("error")


def test_a_study_runs_on_a_cluster_scores_momenta_and_carries_an_array(user, scheduler, tmp_path):
    write_family(tmp_path / "shapes", [0.05, -0.05])
    save(with_arrays(pebble(300), {"height": pebble(300).vertices[:, 2]}), tmp_path / "pebble.ply")
    user.drop(tmp_path / "pebble.ply")
    user.store.update(registration=QUICK)
    panel = user.panel("Population")
    panel.setup.folder.setText(str(tmp_path / "shapes"))
    panel.setup.method.setCurrentText("Batch")
    panel.setup.extras.scores.setCurrentText("Momenta")
    panel.setup.extras.carry.setText("height")
    panel.setup.extras.cluster.setText(scheduler.address)
    user.do("population.run")
    assert not user.told("error")
    assert (scheduler.tasks_done(), panel.studying.atlas.scored_by) == (2 + 2, "momenta")  # Fits, then arrays.
    carried = load(tmp_path / "shapes-batch" / "s1" / "on_target.ply").original.point_data["height"]
    assert np.abs(carried - pebble(300).vertices[:, 2]).mean() < 0.03


def test_stopping_a_run_on_workers_leaves_the_window_ready(user, tmp_path, monkeypatch):
    monkeypatch.setattr("homolog.engine.populations.running.workers.count_workers", lambda *_: 2)
    write_family(tmp_path / "shapes", [0.1, 0.05, -0.05, -0.1])
    setup = user.panel("Population").setup
    setup.folder.setText(str(tmp_path / "shapes"))
    user.do("population.run", wait=False)
    user.until(lambda: "Reading the shapes" in setup.status.text())
    user.do("population.stop")
    assert setup.start.isVisible()
    assert setup.start.isEnabled()
    assert not user.told("error")


def test_adding_to_an_atlas_offers_only_the_choices_that_it_heeds(user):
    setup = user.panel("Population").setup
    setup.more.click()
    extras = setup.extras
    ignored = extras.by_hand, extras.subjects, extras.scores, extras.carry, extras.carry_back, extras.snap
    setup.method.setCurrentText("Add to the open atlas")
    assert not any(control.isVisible() for control in ignored)
    assert all(control.isVisible() for control in (extras.labels, extras.threshold, extras.cluster))
    setup.method.setCurrentText("Batch")
    assert all(control.isVisible() for control in ignored)
