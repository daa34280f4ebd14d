"""What a press of the mouse in the 3D view begins, by the tool in hand and by what lies under it."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent

from homolog.app.jobs.workspace import Workspace
from homolog.app.state import marking, regions
from homolog.app.state.camera import vector
from homolog.app.state.document import Document
from homolog.app.state.viewing import Ruler
from homolog.app.widgets.pointer import Found, Pointer

TURN_PER_VIEW = 3.5
NUDGE_TURN_PER_VIEW = 1.5

Modifier = Qt.KeyboardModifier


class Gesture:
    """With no tool in hand: a drag moves the camera, and a click selects a landmark or a shape."""

    def __init__(self, workspace: Workspace, pointer: Pointer, press: QMouseEvent) -> None:
        self.workspace, self.store, self.pointer = workspace, workspace.store, pointer
        self.start = press.position()
        self.sliding = press.button() != Qt.MouseButton.LeftButton or bool(press.modifiers() & Modifier.ShiftModifier)
        self.rolling = bool(press.modifiers() & Modifier.ControlModifier)

    def drag(self, position: QPointF, right: float, up: float) -> None:
        """The step since the last call is in heights of the view."""
        camera = self.store.document.camera
        if self.sliding:
            camera = camera.panned(2 * right, 2 * up)
        elif self.rolling:
            camera = camera.rolled(TURN_PER_VIEW * right)
        else:
            camera = camera.orbited(TURN_PER_VIEW * right, TURN_PER_VIEW * up)
        self.store.update(camera=camera)

    def click(self) -> None:
        document = self.store.document
        if (mark := self.pointer.landmark(self.start)) and document.find_shown(mark[0]):
            self.store.set(replace(document.selecting([mark[0]]), landmark=mark[1]))
        elif (found := self.pointer.shape(self.start)) and found.item in document.shown:
            # Choosing the target of an outcome must not take the outcome off show.
            chosen = document.selecting([found.item.key])
            self.store.set(replace(chosen if chosen.outcome is document.outcome else document, landmark=None))
        else:
            self.store.update(landmark=None)

    def drop(self) -> None:
        """The end of a drag."""


class Place(Gesture):
    def click(self) -> None:
        document, found = self.store.document, self.pointer.shape(self.start)
        if found and document.find(found.item.key) and not found.item.origin:
            self.store.edit("Add a landmark", marking.added(document, found.item, found.pick.hit.point))


class Hold(Gesture):
    """Moves a landmark over its shape's surface."""

    def __init__(self, workspace: Workspace, pointer: Pointer, press: QMouseEvent, key: str, row: int) -> None:
        super().__init__(workspace, pointer, press)
        self._moved = False
        self.store.set(replace(self.store.document.selecting([key]), landmark=row))

    def drag(self, position: QPointF, right: float, up: float) -> None:
        self._moved |= _put(self.pointer, position, self)

    def click(self) -> None:
        """Pressing has selected it."""

    def drop(self) -> None:
        if self._moved:
            _report(self.store.document)


class Measure(Gesture):
    def click(self) -> None:
        view, ruler = self.pointer.view(self.start), self.store.document.ruler
        if pick := view.pick(*self.pointer.pixel(self.start), fills=True):
            begun = ruler.ends if ruler and len(ruler.ends) == 1 and ruler.on_right == bool(view.left) else ()
            self.store.update(ruler=Ruler(bool(view.left), (*begun, vector(pick.hit.point))))


class Brush(Gesture):
    def __init__(self, workspace: Workspace, pointer: Pointer, press: QMouseEvent, found: Found) -> None:
        super().__init__(workspace, pointer, press)
        self._key, self._last = found.item.key, found.pick.hit.point
        self.drag(self.start)

    def drag(self, position: QPointF, right: float = 0, up: float = 0) -> None:
        if found := self.pointer.shape(position, only=self._key):
            document, item, point = self.store.document, found.item, found.pick.hit.point
            radius, pixel = document.brush * item.shape.size, self.pointer.view(position).lens.units_per_pixel
            # Where the pointer falls off an edge onto a part behind it, what lies between was not touched.
            joined = np.linalg.norm(point - self._last) < 4 * max(radius, 20 * pixel)
            touched, self._last = regions.brushed(item, self._last if joined else point, point, radius), point
            self.store.edit("Paint a region", regions.painted(document, item, touched), self)
        self.pointer.hover(position)

    def click(self) -> None:
        """Pressing has painted."""


class Lasso(Gesture):
    """Takes all of the current shape that lies within a loop, on its far side too."""

    def __init__(self, workspace: Workspace, pointer: Pointer, press: QMouseEvent) -> None:
        super().__init__(workspace, pointer, press)
        self._loop = [self.start]

    def drag(self, position: QPointF, right: float, up: float) -> None:
        self._loop.append(position)
        self.pointer.glass.display(loop=self._loop)

    def drop(self) -> None:
        from matplotlib.path import Path

        self.pointer.glass.display()
        document, view = self.store.document, self.pointer.view(self.start)
        here = [item for item in document.shown if item.key in view.pane.layers and not item.origin]
        if item := document.current if document.current in here else next(iter(here), None):
            loop = np.array([self.pointer.pixel(position) for position in self._loop]) - (view.left, 0)
            inside = Path(loop).contains_points(view.lens.project(item.shape.vertices))
            self.store.edit("Paint a region", regions.painted(document, item, inside))


class Push(Gesture):
    """Nudges the displayed comparison: a drag slides it, with Shift turns it, and with Ctrl rolls it."""

    def drag(self, position: QPointF, right: float, up: float) -> None:
        camera, turn = self.store.document.camera, NUDGE_TURN_PER_VIEW
        angles = (-turn * up, turn * right, 0) if self.sliding else (0, 0, -turn * right * self.rolling)
        shift = np.zeros(3) if self.sliding or self.rolling else 2 * camera.span * np.array([right, up, 0])
        self.workspace.comparing.nudge(np.array(angles) @ camera.basis, shift @ camera.basis)

    def click(self) -> None:
        """A click moves nothing."""

    def drop(self) -> None:
        self.workspace.comparing.settle()


def begin(workspace: Workspace, pointer: Pointer, press: QMouseEvent) -> Gesture:
    """Off the shapes, a drag turns the view whatever the tool, but for the lasso."""
    document, position, basics = workspace.store.document, press.position(), (workspace, pointer, press)
    tool, exhibit = document.tool, document.exhibit
    if press.button() != Qt.MouseButton.LeftButton:
        return Gesture(*basics)
    if tool == "nudge" and document.comparison and pointer.shape(position, only=document.comparison.key):
        return Push(*basics)
    if press.modifiers() & (Modifier.ShiftModifier | Modifier.ControlModifier):
        return Gesture(*basics)
    if tool == "ruler":
        return Measure(*basics)
    if exhibit:
        if exhibit.on_mark and (mark := pointer.landmark(position)) and mark[0] == exhibit.item.key:
            return Hold(*basics, *mark)
        return Gesture(*basics)
    if tool == "place":
        mark = pointer.landmark(position)
        return Hold(*basics, *mark) if mark and document.find(mark[0]) else Place(*basics)
    if tool == "brush" and (found := pointer.shape(position)) and not found.item.origin:
        return Brush(*basics, found)
    return Lasso(*basics) if tool == "lasso" else Gesture(*basics)


def can_move_landmark(document: Document) -> bool:
    """Whether one is selected, while placing or reviewing."""
    exhibit = document.exhibit
    movable = exhibit.on_mark and not exhibit.beside_is_current if exhibit else document.tool == "place"
    return bool(movable and document.landmark is not None)


def put_landmark(pointer: Pointer, position: QPointF) -> None:
    """Move the selected landmark to a place of the view."""
    if _put(pointer, position, None):
        _report(pointer.store.document)


def step_landmark(pointer: Pointer, right: float, up: float) -> None:
    """Move the selected landmark over the surface, by pixels of the screen."""
    document = pointer.store.document
    point = marking.entries_of(document.current)[document.landmark or 0].point
    if np.isfinite(point).all():
        view = pointer.view_of(bool(document.split and document.split.right is document.current))
        put_landmark(pointer, pointer.position(view, point) + QPointF(right, -up))


def _put(pointer: Pointer, position: QPointF, gesture: object) -> bool:
    document = pointer.store.document
    found = pointer.shape(position, only=document.current.key) if document.current else None
    if found is None or document.landmark is None:
        return False
    moved = marking.moved(document, found.item, document.landmark, found.pick.hit.point)
    pointer.store.edit("Move a landmark", moved, gesture)
    return True


def _report(document: Document) -> None:
    exhibit = document.exhibit
    if exhibit and exhibit.on_mark and document.landmark is not None:
        exhibit.on_mark(marking.entries_of(exhibit.item)[document.landmark].point)
