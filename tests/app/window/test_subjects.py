"""Regions, volumes, parts and growth."""

import nibabel
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from homolog.app.scene.colouring import IGNORED_COLOUR
from homolog.app.state.regions import subject_of
from homolog.app.state.session import load_session
from homolog.app.widgets.volume_dialogs import SegmentsDialog, ThresholdDialog
from homolog.engine.formats import load, save
from homolog.engine.settings import RegistrationSettings
from tests.app.window.driver import changed_share, share_of
from tests.shapes import pebble


def test_a_region_is_painted_saved_cropped_and_carried_both_ways(registered, tmp_path):
    user = registered
    user.do("tool.lasso", "view.front", "view.orthographic")
    egg = user.document.current
    left, y = user.where([egg.shape.bounds[0, 0], 0.3 * egg.shape.bounds[1, 1], 0])
    user.drag((left - 0.02, y), (left - 0.02, 0.01), via=[(0.49, y), (0.49, 0.01)])
    top = egg.shape.vertices[:, 1] > 0.3 * egg.shape.bounds[1, 1]
    assert (user.document.source.ignored != top).mean() < 0.01
    assert share_of(user.view(), IGNORED_COLOUR, 0.1) > 0.01
    user.workspace.sessions.save(tmp_path / "painted.homolog")
    user.do("region.carry")
    kept = load_session(tmp_path / "painted.homolog").source
    assert subject_of(kept.as_party()).parts[0].ignored.tolist() == user.document.source.ignored.tolist()
    labelled = user.document.current
    heights = labelled.shape.vertices[:, 1]
    region = labelled.all_quantities[labelled.colouring.by].values > 0
    assert (labelled.name, heights[region].min() > 0, heights[~region].max() < 0.6 * heights.max()) == (
        "pear labelled",
        1,
        1,
    )

    user.do("edit.undo", "region.crop")
    assert user.document.source.name == "egg cropped"
    assert user.document.source.shape.bounds[1, 1] < 0.32 * egg.shape.bounds[1, 1]
    assert user.document.source.landmarks.missing == ((0, "top"),)

    user.do("edit.undo", "tool.brush")
    user.drag((0.75, 0.6), (0.75, 0.7))
    assert 0 < user.document.target.ignored.mean() < 0.1
    user.select(1)
    user.do("region.carry")
    back = user.document.current
    assert back.name == "egg labelled"
    assert (back.shape.vertices[back.all_quantities[back.colouring.by].values > 0, 1] < 0.1).all()


def test_a_dropped_volume_asks_for_its_segments_or_its_threshold(user, tmp_path):
    grid = np.moveaxis(np.mgrid[:32, :20, :20], 0, -1)
    gaps = [np.linalg.norm(grid - [x, 10, 10], axis=-1) for x in (6, 16, 26)]
    labels = sum((gap < 4) * number for number, gap in enumerate(gaps, 1)).astype(np.uint8)
    for name, voxels in (("labels.nii.gz", labels), ("scan.nii", (100 - 10 * gaps[1]).astype(np.float32))):
        nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4)), tmp_path / name)

    def asked(name, kind):
        user.drop(tmp_path / name, wait=False)
        user.until(lambda: any(dialog.isVisible() for dialog in user.window.findChildren(kind)))
        return next(dialog for dialog in user.window.findChildren(kind) if dialog.isVisible())

    for arrangement in (0, 2):
        dialog = asked("labels.nii.gz", SegmentsDialog)
        for row in (0, 2):
            user.click_row(dialog.table, row)
        dialog.arrangement.setCurrentIndex(arrangement)
        dialog.accept()
        user.settle()
    assert user.names == ["labels 1", "labels 3", "labels"]
    user.workspace.sessions.save(tmp_path / "parts.homolog")
    user.settle()
    subject = subject_of(load_session(tmp_path / "parts.homolog").items[2].as_party())
    assert [part.name for part in subject.parts] == ["1", "3"]
    np.testing.assert_array_equal(subject.whole.vertices, user.document.current.shape.vertices)

    asked("scan.nii", ThresholdDialog).reject()
    user.settle()
    dialog = asked("scan.nii", ThresholdDialog)
    dialog.threshold.setValue(40)
    dialog.accept()
    user.settle()
    assert user.document.current.shape.size == pytest.approx(12, abs=1)
    assert (len(user.names), user.told("error")) == (4, [])


def test_combining_loses_no_shape_to_another_of_the_same_name(user, files):
    user.drop(files.egg, files.pear)
    egg, pear = user.document.items
    user.store.edit("Rename", user.document.with_items([pear.key], name="egg"))
    user.select(0, 1)
    user.do("shape.combine")
    assert user.names == ["egg", "egg"]
    assert "a different name for each" in user.told("error")[0]

    user.do("edit.undo")
    user.select(0, 1)
    user.do("shape.combine")
    assert [part.name for part in subject_of(user.document.current.as_party()).parts] == [egg.name, pear.name]


def test_an_abandoned_growth_stays_out_of_the_next_session(user, files, answers):
    user.drop(files.egg, files.pear)
    user.store.update(registration=RegistrationSettings(preset="fast", align="none", iterations=1))
    user.workspace.growing.regress(dict(zip(user.document.items, (1.0, 2.0), strict=True)), "years", True)
    user.do("file.new")
    assert answers.questions == ["Fitting the growth has not finished. Abandon it?"]
    assert (user.names, user.told("error")) == ([], [])


def test_a_growth_plays_in_the_users_units_and_is_carried_to_another_shape(user, tmp_path, answers):
    for age in (2, 4, 6):
        save(pebble(150, bend=0.04 * age), tmp_path / f"at{age}.ply")
    user.drop(*sorted(tmp_path.glob("at*.ply")))
    user.store.update(registration=RegistrationSettings(preset="fast", align="none", iterations=8))
    panel = user.panel("Growth")
    answers.path = tmp_path / "ages.csv"
    answers.path.write_text("name,months\nat2,2\nat4,4\nat6,9\n")
    user.do("growth.times")
    user.click_row(panel.table, 2)
    QTest.keyClicks(panel.table.findChild(QLineEdit), "6")
    QTest.keyClick(panel.table.findChild(QLineEdit), Qt.Key.Key_Return)
    user.until(lambda: panel._times[user.document.items[2].key] == 6)
    user.do("growth.fit")
    box, end = user.window.timeline.time.box, user.view()
    assert (box.prefix(), box.minimum(), box.value()) == ("months = ", 2, 6)
    box.setValue(3)
    assert changed_share(end, user.view()) > 0.01
    answers.path = tmp_path / "three.ply"
    user.do("export.result")
    exact = user.workspace.growing.shown.growth.at(3)
    np.testing.assert_allclose(load(answers.path).vertices, exact.vertices, atol=1e-3)

    panel.onto.setCurrentText("at2")
    user.do("growth.transport")
    assert user.document.running.name == "at2 growing"
    user.workspace.sessions.save(tmp_path / "growth.homolog")
    user.settle()
    assert load_session(tmp_path / "growth.homolog").running.morph.dial == ("months", 2, 6)
