"""Finds what the 3D view shows at a place of the widget, and the reverse."""

from typing import NamedTuple

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QWidget

from homolog.app.scene import probing
from homolog.app.scene.scene import Scene
from homolog.app.scene.view import Pick, View
from homolog.app.state.items import Item
from homolog.app.state.store import Store
from homolog.app.widgets.glass import Glass
from homolog.engine.arrays import Floats

GRAB_PIXELS = 4
"""How far outside its ball a landmark can still be taken."""


class Found(NamedTuple):
    item: Item
    pick: Pick


class Pointer:
    def __init__(self, store: Store, scene: Scene, viewport: QWidget) -> None:
        self.store, self._scene, self._viewport = store, scene, viewport
        self.glass = Glass(viewport)

    def pixel(self, position: QPointF) -> tuple[float, float]:
        """As VTK counts: device pixels from the lower left corner."""
        return position.x() * self._ratio, (self._viewport.height() - position.y()) * self._ratio

    def position(self, view: View, point: Floats) -> QPointF:
        x, y = view.lens.project(point[None])[0]
        return QPointF((x + view.left) / self._ratio, self._viewport.height() - y / self._ratio)

    def view(self, position: QPointF) -> View:
        self._draw()
        return self._scene.view_at(self.pixel(position)[0])

    def view_of(self, right: bool) -> View:
        self._draw()
        return self._scene.views[right]

    def shape(self, position: QPointF, only: str | None = None) -> Found | None:
        document, pick = self.store.document, self.view(position).pick(*self.pixel(position), only)
        shapes = (*document.shown, document.counterpart)
        return next((Found(item, pick) for item in shapes if item and pick and item.key == pick.item), None)

    def landmark(self, position: QPointF) -> tuple[str, int] | None:
        """The shape's key and the row."""
        reach = (self.store.document.view.landmark_size / 2 + GRAB_PIXELS) * self._ratio
        return self.view(position).landmark_at(*self.pixel(position), reach)

    def hover(self, position: QPointF) -> None:
        """Show the brush; or the value at this place, and the corresponding point in the other view."""
        document = self.store.document
        telling = document.result or any(item.colouring.by in item.all_quantities for item in document.shown)
        found = self.shape(position) if telling or document.tool == "brush" else None
        if found is None:
            self.glass.display()
            return
        view = self._scene.view_at(self.pixel(position)[0])
        if document.tool == "brush":
            radius = document.brush * found.item.shape.size / view.lens.units_per_pixel / self._ratio
            self.glass.display([position], radius=radius)
            return
        text, twin = probing.value_at(document, *found), probing.twin_of(document, *found)
        twins = [] if twin is None else [self.position(self._scene.views[view.left == 0], twin)]
        self.glass.display([position, *twins] if text or twins else [], text)

    def _draw(self) -> None:
        """The document may have changed since the last frame."""
        self._scene.draw(self.store.document, self._ratio, self._scene.drafting)

    @property
    def _ratio(self) -> float:
        return self._viewport.devicePixelRatioF()
