from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from homolog.app.scene.overlays import LANDMARK_COLOUR
from homolog.engine.formats import load_landmarks
from homolog.engine.shapes.landmarks import Landmarks
from tests.app.window.driver import share_of


def column(table, index):
    return [table.topLevelItem(row).text(index) for row in range(table.topLevelItemCount())]


def test_after_a_fit_landmarks_go_on_the_source_and_a_renamed_pair_stays_a_pair(registered):
    user = registered
    user.press("L")
    user.press("1")
    panel = user.window.tools.panels["Landmarks"]
    user.click(0.3, 0.55)
    user.click(0.75, 0.4)
    egg, pear, result = user.document.items
    assert [len(item.landmarks.labels) for item in (egg, pear, result)] == [4, 1, 3]
    user.select(0)
    assert column(panel.table, 1) == ["", "unpaired", "unpaired", "unpaired"]

    user.click_row(panel.table, 0)
    user.press("F2", panel.table)
    QTest.keyClicks(panel.table.findChild(QLineEdit), "apex")
    QTest.keyClick(panel.table.findChild(QLineEdit), Qt.Key.Key_Return)
    user.until(lambda: user.document.source.landmarks.labels[0] == "apex")
    user.click(0.75, 0.6)
    assert user.document.target.landmarks.labels == ("apex", "side")


def test_carried_landmarks_follow_the_timeline_and_are_deleted_one_by_one(registered, answers, tmp_path):
    user, result = registered, registered.document.result
    panel, marks = user.panel("Landmarks"), result.landmarks
    shifted = replace(marks, points=marks.points + np.array([0.25, 0, 0]))
    user.store.edit("Change", user.document.with_items([user.document.target_key], landmarks=shifted))
    assert column(panel.table, 1) == ["0.25 off"] * 3

    user.window.timeline.time.box.setValue(0.3)
    then = result.fit.warp.apply(result.fit.source.landmarks.points, 0.3)
    np.testing.assert_allclose(np.array(column(panel.table, 3), float), then[:, 1], atol=3e-3)
    answers.path = tmp_path / "then.csv"
    user.do("export.landmarks")
    np.testing.assert_allclose(load_landmarks(answers.path).points, then, atol=1e-3)

    user.click(*user.where(then[2]))
    assert user.document.landmark == 2
    user.press("Del")
    assert (len(user.names), user.document.result.landmarks.labels) == (3, ("top", "side"))
    assert share_of(user.view(), LANDMARK_COLOUR, 0.1) > 0


def test_far_landmarks_are_hidden_until_looked_at_and_labels_never_pile_up(user, files):
    user.drop(files.egg)
    user.press("1")
    egg, panel = user.document.current, user.panel("Landmarks")
    order = np.argsort(egg.shape.vertices[:, 2])

    def put(rows):
        marks = Landmarks(tuple(f"a long anatomical name {row}" for row in rows), egg.shape.vertices[rows])
        user.store.edit("Change", user.document.with_items([egg.key], landmarks=marks))
        return share_of(user.view(), LANDMARK_COLOUR, 0.1)

    assert put(order[:1]) == 0
    user.click_row(panel.table, 0)
    user.do("landmarks.look")
    near = share_of(user.view(), LANDMARK_COLOUR, 0.1)
    assert user.document.camera.back[2] < -0.5
    panel.ball.box.setValue(24)
    assert share_of(user.view(), LANDMARK_COLOUR, 0.1) > 3 * near > 0

    user.do("view.front", "view.fit")
    put(order[-60:])
    sprites = user.window.viewport.scene.views[0]._sprites
    boxes = np.array([[*actor.GetPosition(), *size] for key, (actor, size) in sprites.items() if key[0] == "label"])
    apart = (boxes[:, None, :2] >= boxes[:, :2] + boxes[:, 2:] - 2).any(axis=2)
    assert 3 < len(boxes) < 60
    assert (apart | apart.T | np.eye(len(boxes), dtype=bool)).all()
