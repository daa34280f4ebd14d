import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from homolog.engine.formats import load, save
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.shape import Shape
from tests.app.window.driver import LEFT, PLAIN, changed_share, share_of


def test_the_mouse_and_keys_move_the_camera(user, files):
    user.drop(files.egg)
    user.press("1")
    user.do("view.orthographic", "view.fit")
    front, fitted = user.view(), user.document.camera
    assert fitted.back == (0, 0, 1)

    user.drag((0.5, 0.5), (0.7, 0.5))
    assert user.document.camera.back[0] < -0.5
    assert changed_share(front, user.view()) > 0.02
    user.press("1")
    user.drag((0.5, 0.5), (0.7, 0.5), Qt.MouseButton.RightButton)
    assert user.document.camera.centre[0] < fitted.centre[0]
    user.press("F")
    user.settle()
    assert changed_share(front, user.view()) == 0

    for key in "wq":  # VTK's own wireframe and quit.
        user.press(key)
    assert changed_share(front, user.view()) == 0

    QTest.mouseDClick(user.window.viewport, LEFT, PLAIN, user.place(0.55, 0.35))
    centre = np.array([user.document.camera.centre])
    assert centre[0, 1] > 0.2
    assert distances_to(centre, user.document.current.shape)[0] < 1e-5


def test_side_by_side_views_turn_together_whatever_the_units(user, files, tmp_path):
    egg = load(files.egg)
    save(Shape.from_arrays(egg.vertices * 1000 + 1e5, egg.triangles), tmp_path / "large.ply")
    user.drop(files.egg, tmp_path / "large.ply")
    assert user.document.view.side_by_side
    user.drag((0.7, 0.5), (0.8, 0.6))
    view, (source, target) = user.view(), user.document.items
    left, right = (view.crop((k * view.width // 2, 0, (k + 1) * view.width // 2, view.height)) for k in (0, 1))
    assert share_of(left, target.colour) == share_of(right, source.colour) == 0
    assert share_of(left, source.colour) > 0.1
    assert abs(share_of(left, source.colour) / share_of(right, target.colour) - 1) < 0.05
    user.click(0.75, 0.5)
    assert user.document.current.key == target.key
