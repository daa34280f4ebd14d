import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QColorDialog, QMenu, QScrollArea

from homolog.app.widgets.help import KeysDialog
from homolog.app.widgets.palette import Palette
from tests.app.window.driver import LEFT, share_of


def test_the_palette_runs_a_command_and_the_help_lists_the_keys(user, files):
    user.drop(files.egg)
    user.press("Ctrl+K")
    palette = user.window.findChild(Palette)
    QTest.keyClicks(palette.query, "animation")
    assert "Register two shapes" in palette.explanation.text()
    palette.query.clear()
    QTest.keyClicks(palette.query, "ortho")
    QTest.keyClick(palette.query, Qt.Key.Key_Return)
    assert user.document.view.orthographic

    user.press("F1")
    table = user.window.findChild(KeysDialog).table
    for keys in ("Ctrl+R", "Double-click"):
        assert table.findItems(keys, Qt.MatchFlag.MatchRecursive | Qt.MatchFlag.MatchExactly)


def test_theme_and_layout_are_remembered(user, new_user, files):
    user.drop(files.egg)
    assert np.mean(user.screen()) > 180
    user.do("theme.dark", "dock.log", "panel.landmarks")
    assert np.mean(user.screen()) < 90
    user.window.close()
    later = new_user()
    assert later.document.dark
    assert later.window.log.isVisible()
    assert later.window.tools.title == "Landmarks"
    later.do("dock.reset")
    assert not later.window.log.isVisible()


def test_no_panel_is_clipped_on_a_small_screen(registered):
    window = registered.window
    window.tools.panels["Register"].more.click()
    for title in window.tools.panels:
        registered.panel(title)
        assert window.size().toTuple() == (1280, 720)
        for area in window.findChildren(QScrollArea):
            if area.isVisible():
                assert area.widget().width() <= area.viewport().width(), title


def test_recent_files_the_context_menu_and_the_colour_button(user, files, monkeypatch):
    window = user.window
    user.drop(files.egg)
    user.do("file.new")
    window.recent.aboutToShow.emit()
    window.recent.actions()[0].trigger()
    user.settle()
    assert user.names == ["egg"]

    monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor("#c03090"))
    window.properties.colour.click()
    assert share_of(user.view(), "#c03090", 0.1) > 0.05

    window.shapes.customContextMenuRequested.emit(QPoint(60, 10))
    menu = window.shapes.findChild(QMenu)
    assert menu.isVisible()
    QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(window.commands["shape.remove"]).center())
    assert user.names == []
