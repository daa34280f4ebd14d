"""Works the window as a user would. Shared by the tests, the benchmark and the guide's pictures."""

import os
import subprocess
import time

import numpy as np
from PIL import ImageColor, ImageQt
from PySide6.QtCore import QEvent, QEventLoop, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

LEFT = Qt.MouseButton.LeftButton
NONE = Qt.MouseButton.NoButton
PLAIN = Qt.KeyboardModifier.NoModifier


def start_display(size="1600x1000"):
    """Point this process at a display of its own, which ends when the process does."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{size}x24", "-nolisten", "tcp", "-terminate"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    os.environ.update(DISPLAY=f":{int(server.stdout.readline())}", QT_QPA_PLATFORM="xcb")
    os.environ.pop("WAYLAND_DISPLAY", None)
    return server


def pause(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def share_of(image, colour, tolerance=0.06):
    """The share of pixels with this colour's hue and saturation, however they are shaded."""
    pixels, wanted = np.asarray(image.convert("RGB"), float) + 1, np.add(ImageColor.getrgb(colour), 1.0)
    gaps = np.abs(pixels / pixels.max(axis=2, keepdims=True) - wanted / wanted.max())
    return float((gaps.max(axis=2) < tolerance).mean())


def changed_share(a, b, tolerance=24):
    return float((np.abs(np.asarray(a, int) - np.asarray(b, int)).max(axis=2) > tolerance).mean())


class User:
    def __init__(self, window):
        self.window, self.store, self.workspace = window, window.store, window.workspace
        self.notices = []
        self.store.noticed.connect(self.notices.append)

    @property
    def document(self):
        return self.store.document

    @property
    def names(self):
        return [item.name for item in self.document.items]

    def told(self, level):
        return [notice.text for notice in self.notices if notice.level == level]

    def until(self, condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"timed out; errors: {self.told('error')}"
            pause(0.01)

    def settle(self):
        """Until no job is left and the view is still."""
        self.until(lambda: self.workspace.pool.idle and not self.window.viewport.moving)
        QApplication.processEvents()

    def drop(self, *paths, wait=True):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        viewport, offered = self.window.viewport, Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
        place = QPointF(viewport.mapTo(self.window, viewport.rect().center()))
        # Sent to the native window, so that Qt itself chooses the widget that takes it.
        handle = self.window.windowHandle()
        QApplication.sendEvent(handle, QDragEnterEvent(place, offered, data, LEFT, PLAIN))
        event = QDropEvent(place, offered, data, LEFT, PLAIN)
        QApplication.sendEvent(handle, event)
        if wait:
            self.settle()
        return event

    def do(self, *names, wait=True):
        for name in names:
            assert self.window.commands[name].isEnabled(), self.window.commands.reason(name)
            self.window.commands[name].trigger()
            if wait:
                self.settle()

    def panel(self, title):
        self.do(f"panel.{title.lower()}")
        return self.window.tools.panels[title]

    def select(self, *rows):
        shapes = self.window.shapes
        for index, row in enumerate(rows):
            place = shapes.visualRect(shapes.model().index(row, 1)).center()
            QTest.mouseClick(shapes.viewport(), LEFT, Qt.KeyboardModifier.ControlModifier if index else PLAIN, place)

    def press(self, keys, widget=None):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)
        widget = widget or self.window.viewport
        widget.setFocus()
        QTest.keySequence(widget, keys)

    def place(self, x, y):
        """A point of the viewport, by shares of its width and height."""
        return QPoint(round(x * self.window.viewport.width()), round(y * self.window.viewport.height()))

    def click(self, x, y):
        QTest.mouseClick(self.window.viewport, LEFT, PLAIN, self.place(x, y))

    def where(self, point, side=0):
        """The shares of the viewport's width and height at which one of its two views shows a point."""
        viewport = self.window.viewport
        position = viewport.pointer.position(viewport.pointer.view_of(side), np.asarray(point, float))
        return position.x() / viewport.width(), position.y() / viewport.height()

    def hover(self, x, y):
        """Gives the sheet that follows the pointer."""
        viewport, place = self.window.viewport, QPointF(self.place(x, y))
        move = QMouseEvent(QEvent.Type.MouseMove, place, viewport.mapToGlobal(place), NONE, NONE, PLAIN)
        QApplication.sendEvent(viewport, move)
        self.until(lambda: not viewport._hover.isActive())
        return viewport.pointer.glass

    def click_row(self, table, row):
        QTest.mouseClick(table.viewport(), LEFT, PLAIN, table.visualRect(table.model().index(row, 0)).center())

    def drag(self, start, end, button=LEFT, keys=PLAIN, via=()):
        QTest.mousePress(self.window.viewport, button, keys, self.place(*start))
        for point in [*via, end] if via else np.linspace(start, end, 4)[1:]:
            QTest.mouseMove(self.window.viewport, self.place(*point))
        QTest.mouseRelease(self.window.viewport, button, PLAIN, self.place(*end))

    def view(self):
        """What the viewport shows."""
        return ImageQt.fromqimage(self.window.viewport.grabFramebuffer()).convert("RGB")

    def screen(self):
        self.window.viewport.repaint()
        return ImageQt.fromqpixmap(self.window.grab()).convert("RGB")

    def actors(self):
        return sum(view.renderer.GetViewProps().GetNumberOfItems() for view in self.window.viewport.scene.views)
