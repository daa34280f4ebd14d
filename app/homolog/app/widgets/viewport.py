"""The 3D view. It takes the mouse and the keys itself, so VTK never acts behind the state's back."""

import sys
import time
from dataclasses import replace

import numpy as np
from PIL import Image
from PySide6.QtCore import QEvent, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QNativeGestureEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget
from pyvistaqt import QtInteractor

from homolog.app.scene.scene import PLOTTER_OPTIONS, Scene
from homolog.app.scene.view import Pick
from homolog.app.state import marking
from homolog.app.state.camera import Camera, vector
from homolog.app.state.document import Document
from homolog.app.state.store import Store

REST_MILLISECONDS = 250
QUICK_FRAME_SECONDS = 0.02
"""Where full detail renders this fast, as on any graphics card, it is kept while the camera moves."""
TURN_PER_VIEW = 3.5
TURN_PER_KEY = np.pi / 24
ZOOM_PER_NOTCH = 1.15
GRAB_PIXELS = 10

Key, Modifier, Mouse = Qt.Key, Qt.KeyboardModifier, Qt.MouseButton
ARROWS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, 1), Key.Key_Down: (0, -1)}

MOUSE_HELP = {
    "Drag, or arrow keys": "Turn the shapes",
    "Right-drag, Shift+drag, Shift+arrows": "Slide the view",
    "Ctrl+drag": "Roll the view",
    "Wheel or pinch": "Zoom",
    "Click": "Select a shape; while placing landmarks, add one",
    "Drag a landmark": "Move it over the surface, while placing landmarks",
    "Double-click": "Turn around that point from now on",
}


class Viewport(QtInteractor):  # type: ignore[misc]
    painted = Signal(float)
    """With the seconds that the frame took."""

    def __init__(self, store: Store, parent: QWidget) -> None:
        super().__init__(parent, multi_samples=0, **PLOTTER_OPTIONS)
        self.setAcceptDrops(False)  # Or pyvistaqt would load a dropped file itself.
        self.setAccessibleName("3D view")
        self.setMinimumSize(240, 200)
        self.scene = Scene(self)
        self._store = store
        self._pressed: QPointF | None = None
        self._last = QPointF()
        self._dragging = False
        self._held: tuple[str, int, object] | None = None
        self._detail_seconds = 1.0
        self._rest = QTimer(self, singleShot=True, interval=REST_MILLISECONDS)
        self._rest.timeout.connect(self.update)
        self._seen = store.document
        store.changed.connect(self._follow)

    @property
    def moving(self) -> bool:
        return self._rest.isActive() or (self._dragging and not self._held)

    def snapshot(self, document: Document, size: tuple[int, int], transparent: bool = False) -> Image.Image:
        """The view at another size, with its text and lines in proportion."""
        self.makeCurrent()
        image = self.scene.snapshot(document, size, size[1] / self.height(), transparent)
        self.update()
        return image

    def paintGL(self) -> None:
        document = self._store.document
        changing = document.playing or document.live is not None
        draft = changing or (self.moving and self._detail_seconds > QUICK_FRAME_SECONDS)
        start = time.perf_counter()
        try:
            self.scene.draw(document, self.devicePixelRatioF(), draft)
        except Exception as error:  # Escaping from here, it can crash PySide and take unsaved work along.
            sys.excepthook(type(error), error, error.__traceback__)
        super().paintGL()
        seconds = time.perf_counter() - start
        if not draft:
            self._detail_seconds = seconds
        self.painted.emit(seconds)

    def resizeGL(self, width: int, height: int) -> None:
        super().resizeGL(width, height)
        self._rest.start()
        self._store.update(aspect=max(width, 1) / max(height, 1))

    def _follow(self) -> None:
        before, document = self._seen, self._store.document
        self._seen = document
        sliding = (before.compression, before.view.time) != (document.compression, document.view.time)
        turned = before.camera != document.camera
        if sliding or turned:
            self._rest.start()
        if document.placing != before.placing:
            self.setCursor(Qt.CursorShape.CrossCursor if document.placing else Qt.CursorShape.ArrowCursor)
        # A new m changes nothing until its points arrive, and a frame now would only delay them.
        if replace(before, compression=replace(before.compression, m=document.compression.m)) != document or turned:
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = event.position()
        if self._store.document.placing and event.button() == Mouse.LeftButton:
            self._held = self._landmark_at(event.position())
        if self._held:
            self._store.update(selected=(self._held[0],), landmark=self._held[1])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None or event.buttons() == Mouse.NoButton:
            return
        self._dragging |= (event.position() - self._pressed).manhattanLength() >= QApplication.startDragDistance() / 2
        if not self._dragging:
            return
        step, self._last = (event.position() - self._last) / self.height(), event.position()
        camera = self._store.document.camera
        if self._held:
            self._drag_landmark(event.position(), *self._held)
        elif event.buttons() != Mouse.LeftButton or event.modifiers() & Modifier.ShiftModifier:
            self._look(camera.panned(2 * step.x(), -2 * step.y()))
        elif event.modifiers() & Modifier.ControlModifier:
            self._look(camera.rolled(TURN_PER_VIEW * step.x()))
        else:
            self._look(camera.orbited(TURN_PER_VIEW * step.x(), -TURN_PER_VIEW * step.y()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clicked = self._pressed is not None and not (self._dragging or self._held)
        self._pressed, self._dragging, self._held = None, False, None
        if not (clicked and event.button() == Mouse.LeftButton):
            self.update()
            return
        document, pick = self._store.document, self._pick(event.position())
        if pick and (item := document.find(pick.item)):
            if document.placing:
                self._store.edit("Add a landmark", marking.added(document, item, pick.point))
            elif not document.beside and item is not document.current:
                self._store.update(selected=(item.key,), landmark=None)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._store.document.placing:
            self.mousePressEvent(event)
        elif pick := self._pick(event.position()):
            camera = self._store.document.camera
            seen_by = self.scene.view_at(self._pixel(event.position())[0]).camera
            shift = (pick.point - seen_by.centre) * camera.span / seen_by.span
            self._look(replace(camera, centre=vector(camera.centre + shift)))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._look(self._store.document.camera.zoomed(ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        document = self._store.document
        if event.key() in ARROWS:
            right, up = TURN_PER_KEY * np.array(ARROWS[Key(event.key())])
            sliding = event.modifiers() & Modifier.ShiftModifier
            self._look(document.camera.panned(right, up) if sliding else document.camera.orbited(right, up))
        elif self._deletes_landmark(event):
            if document.current and document.landmark is not None:
                self._store.edit("Remove a landmark", marking.removed(document, document.current, [document.landmark]))
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        event.ignore()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self._look(self._store.document.camera.zoomed(1 + event.value()))
            return True
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(self._deletes_landmark(event))
            return True
        return bool(super().event(event))

    def _deletes_landmark(self, event: QKeyEvent) -> bool:
        return self._store.document.placing and event.key() in (Key.Key_Delete, Key.Key_Backspace)

    def _look(self, camera: Camera) -> None:
        self._store.update(camera=camera)

    def _pixel(self, position: QPointF) -> tuple[float, float]:
        """As VTK counts: device pixels from the lower left corner."""
        ratio = self.devicePixelRatioF()
        return position.x() * ratio, (self.height() - position.y()) * ratio

    def _pick(self, position: QPointF, only: str | None = None) -> Pick | None:
        self.scene.draw(self._store.document, self.devicePixelRatioF())
        x, y = self._pixel(position)
        return self.scene.view_at(x).pick(x, y, only)

    def _landmark_at(self, position: QPointF) -> tuple[str, int, object] | None:
        """The shape's key, the index and a new gesture, for a landmark under the pointer and not behind the surface."""
        pick, (x, y) = self._pick(position), self._pixel(position)
        item = self._store.document.find(pick.item) if pick else None
        if pick is None or item is None or item.landmarks is None:
            return None
        view, points = self.scene.view_at(x), item.landmarks.points
        reach = GRAB_PIXELS * self.devicePixelRatioF()
        gaps = np.linalg.norm(view.project(points) - (x - view.left, y), axis=1)
        gaps[np.linalg.norm(points - pick.point, axis=1) > 4 * reach * view.units_per_pixel] = np.inf
        return (item.key, int(gaps.argmin()), object()) if gaps.min() <= reach else None

    def _drag_landmark(self, position: QPointF, key: str, index: int, gesture: object) -> None:
        document, pick = self._store.document, self._pick(position, only=key)
        item = document.find(key)
        if pick and item and index < len(marking.labels_of(item)):
            self._store.edit("Move a landmark", marking.moved(document, item, index, pick.point), gesture)
