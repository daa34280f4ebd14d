"""The 3D view. It takes the mouse and the keys itself, so VTK never acts behind the state's back."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image
from PySide6.QtCore import QEvent, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QNativeGestureEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget
from pyvistaqt import QtInteractor

from homolog.app.jobs.workspace import Workspace
from homolog.app.scene.figures import Figure, make_figure
from homolog.app.scene.scene import PLOTTER_OPTIONS, Scene, Shot
from homolog.app.state import marking
from homolog.app.state.camera import Camera, vector
from homolog.app.state.document import Document
from homolog.app.widgets.gestures import Gesture, begin, can_move_landmark, put_landmark, step_landmark
from homolog.app.widgets.pointer import Pointer

REST_MILLISECONDS = 250
QUICK_FRAME_SECONDS = 0.02
"""Where full detail renders this fast, as on any graphics card, it is kept while the camera moves."""
HOVER_MILLISECONDS = 25
TURN_PER_KEY = np.pi / 24
ZOOM_PER_NOTCH = 1.15
PIXELS_PER_KEY = 3
NUDGE_PER_KEY = 0.004
"""In halves of the view's height."""

Key, Modifier, Mouse = Qt.Key, Qt.KeyboardModifier, Qt.MouseButton
ARROWS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, 1), Key.Key_Down: (0, -1)}

MOUSE_HELP = {
    "Drag, or arrow keys": "Turn the shapes",
    "Right-drag, Shift+drag, Shift+arrows": "Slide the view",
    "Ctrl+drag": "Roll the view",
    "Wheel or pinch": "Zoom",
    "Click": "Select a shape or a landmark; with a tool in hand, use it",
    "Point": "Show the value there, and side by side the corresponding point",
    "Drag a landmark, or Ctrl+arrows": "Move it over the surface, while placing or reviewing landmarks",
    "Delete": "Remove the selected landmark, or else the selected shapes",
    "Double-click": "Turn around that point from now on; in a review, put the landmark there",
}


class Viewport(QtInteractor):  # type: ignore[misc]
    painted = Signal(float)
    """With the seconds that the frame took."""

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent, multi_samples=0, **PLOTTER_OPTIONS)
        self.setAcceptDrops(False)  # Or pyvistaqt would load a dropped file itself.
        self.setAccessibleName("3D view")
        self.setMinimumSize(240, 200)
        self.scene = Scene(self)
        self._workspace, self._store = workspace, (store := workspace.store)
        self.pointer = Pointer(store, self.scene, self)
        self.setMouseTracking(True)
        self._gesture: Gesture | None = None
        self._last = QPointF()
        self._dragging = False
        self._hover = QTimer(self, singleShot=True, interval=HOVER_MILLISECONDS)
        self._hover.timeout.connect(lambda: self.pointer.hover(self._last))
        self._detail_seconds = 1.0
        self._rest = QTimer(self, singleShot=True, interval=REST_MILLISECONDS)
        self._rest.timeout.connect(self.update)
        self._seen = store.document
        store.changed.connect(self._follow)

    @property
    def moving(self) -> bool:
        return self._rest.isActive() or self._dragging

    def figure_of(self, size: tuple[int, int]) -> Figure:
        """The view at another size, with its text and lines in proportion."""
        return Figure(size=size, pixel_ratio=size[1] / self.height())

    def frame(self, document: Document, size: tuple[int, int]) -> Image.Image:
        """Of an animation."""
        return make_figure(document, replace(self.figure_of(size), moving=True), self.take)

    def take(self, shots: Sequence[Shot]) -> list[Image.Image]:
        self.makeCurrent()
        self.update()
        return self.scene.take(shots)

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

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.pointer.glass.resize(event.size())

    def _follow(self) -> None:
        before, document = self._seen, self._store.document
        self._seen = document
        old, new = ((each.compression, each.view.time, each.view.section) for each in (before, document))
        turned = before.camera != document.camera
        if old != new or turned:
            self._rest.start()
        if document.tool != before.tool:
            self.setCursor(Qt.CursorShape.CrossCursor if document.tool else Qt.CursorShape.ArrowCursor)
        # A new m changes nothing until its points arrive, and a frame now would only delay them.
        if replace(before, compression=replace(before.compression, m=document.compression.m)) != document or turned:
            self.pointer.glass.display()
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._hover.stop()
        self._last = event.position()
        self._gesture = self._gesture if self._dragging else begin(self._workspace, self.pointer, event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position, gesture = event.position(), self._gesture
        if gesture is None or event.buttons() == Mouse.NoButton:
            self._last = position
            if not (self._hover.isActive() or self._store.document.playing):
                self._hover.start()
            return
        self._dragging |= (position - gesture.start).manhattanLength() >= QApplication.startDragDistance() / 2
        if self._dragging:
            step, self._last = (position - self._last) / self.height(), position
            gesture.drag(position, step.x(), -step.y())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gesture, dragged = self._gesture, self._dragging
        self._gesture, self._dragging = None, False
        if gesture and dragged:
            gesture.drop()
            self.update()
        elif gesture and event.button() == Mouse.LeftButton:
            gesture.click()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        document = self._store.document
        if document.tool:
            self.mousePressEvent(event)
        elif can_move_landmark(document):
            put_landmark(self.pointer, event.position())
        elif found := self.pointer.shape(event.position()):
            camera, seen_by = document.camera, self.pointer.view(event.position()).lens.camera
            shift = (found.pick.hit.point - seen_by.centre) * camera.span / seen_by.span
            self._look(replace(camera, centre=vector(camera.centre + shift)))

    def leaveEvent(self, event: QEvent) -> None:
        self._hover.stop()
        self.pointer.glass.display()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._look(self._store.document.camera.zoomed(ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        document, camera = self._store.document, self._store.document.camera
        if event.key() in ARROWS:
            step, sliding = np.array(ARROWS[Key(event.key())]), event.modifiers() & Modifier.ShiftModifier
            if event.modifiers() & Modifier.ControlModifier and can_move_landmark(document):
                step_landmark(self.pointer, *PIXELS_PER_KEY * step)
            elif document.tool == "nudge" and not sliding:
                self._workspace.comparing.nudge(np.zeros(3), NUDGE_PER_KEY * camera.span * step @ camera.basis[:2])
                self._workspace.comparing.settle()
            else:
                self._look((camera.panned if sliding else camera.orbited)(*TURN_PER_KEY * step))
        elif not self._deletes_landmark(event):
            event.ignore()
        elif document.current and document.landmark is not None and not document.exhibit:
            self._store.edit("Remove a landmark", marking.removed(document, document.current, [document.landmark]))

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
        """A key that is held down must not go on from the landmark to its shape."""
        document = self._store.document
        on_landmarks = document.tool == "place" or document.landmark is not None or event.isAutoRepeat()
        return on_landmarks and event.key() in (Key.Key_Delete, Key.Key_Backspace)

    def _look(self, camera: Camera) -> None:
        self._store.update(camera=camera)
