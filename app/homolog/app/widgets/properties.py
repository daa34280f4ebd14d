"""The current shape's counts, size and repairs, and how the selected shapes look."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QFrame, QScrollArea, QToolButton, QVBoxLayout, QWidget

from homolog.app.state.document import Document
from homolog.app.state.items import MILLIMETRES, Item
from homolog.app.state.numbers import count, length, short
from homolog.app.state.quantities import Colouring
from homolog.app.state.store import Store
from homolog.app.widgets.controls import Choice, Slider, form, label, row, say, tooltip
from homolog.app.widgets.theme import swatch

MODES = {"surface": "Surface", "edges": "With edges", "wireframe": "Wireframe", "points": "Points"}


def _counts(item: Item) -> str:
    shape = item.shape
    if shape.kind == "points":
        return count(len(shape.vertices), "point")
    cells = (
        count(len(shape.triangles), "triangle") if shape.kind == "surface" else count(len(shape.segments), "segment")
    )
    return f"{cells}\n{len(shape.vertices):,} vertices"


class Properties(QScrollArea):
    def __init__(self, store: Store) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._store = store
        self.mode = Choice(MODES, "How the selected shapes are drawn")
        self.colour = QToolButton()
        self.colour.setToolTip(tooltip("Choose the colour of the selected shapes"))
        self.colour.setAccessibleName("Colour")
        self.opacity = Slider(5, 100, "How solid the selected shapes look, in percent", suffix=" %")
        tip = "The unit of the file's coordinates, for legends and scale bars. Choosing one does not rescale the shape."
        self.unit = Choice({"": "Not known", **{unit: unit for unit in MILLIMETRES}}, tip)
        self.counts = label(tip="Counted after repair; an export keeps the file's own vertices and faces")
        self.sides = label(tip="The sides of the bounding box along X, Y and Z")
        self.area = label(tip="The surface's area")
        self.repairs = label(tip="What was mended on opening; the file itself is unchanged")
        self._empty = label("Select a shape to see its counts, size and style.", "muted")
        look = row(self.mode, self.colour, stretch=self.mode)
        rows = {
            "Style": look,
            "Opacity": self.opacity,
            "Unit": self.unit,
            "Counts": self.counts,
            "Size": self.sides,
            "Area": self.area,
        }
        self._form = form(rows)
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setContentsMargins(10, 2, 10, 8)
        for part in (self._empty, self._form, self.repairs):
            layout.addWidget(part)
        layout.addStretch()
        self.setWidget(content)
        self.mode.chosen.connect(lambda mode: self._style(mode=mode))
        self.opacity.moved.connect(lambda percent: self._style(opacity=percent / 100))
        self.unit.chosen.connect(self._set_unit)
        self.colour.clicked.connect(self._choose_colour)
        store.watch(lambda document: document.current, self._fill)

    def _fill(self, document: Document) -> None:
        item = document.current
        self._empty.setHidden(item is not None)
        self._form.setHidden(item is None)
        if item is None:
            say(self.repairs, "")
            return
        say(self.repairs, item.note or "\n".join(item.shape.repairs or ["No repairs were needed."]) * bool(item.path))
        self.unit.display(item.unit)
        self.mode.display("points" if item.shape.kind == "points" else item.mode)
        self.mode.setEnabled(item.shape.kind != "points")
        self.mode.setItemText(0, "Lines" if item.shape.kind == "curve" else MODES["surface"])
        self.colour.setIcon(swatch(item.colour))
        self.opacity.display(round(100 * item.opacity))
        self.counts.setText(_counts(item))
        sides = " \N{MULTIPLICATION SIGN} ".join(map(short, np.ptp(item.shape.bounds, axis=0)))
        self.sides.setText(f"{sides} {item.unit}")
        area = length(item.drawable.area, item.unit and f"{item.unit}\N{SUPERSCRIPT TWO}", 4)
        self.area.setText(area if item.shape.kind == "surface" else "Not a surface")

    def _style(self, **changes: object) -> None:
        document = self._store.document
        keys = [item.key for item in document.chosen]
        self._store.edit("Change style", document.with_items(keys, **changes), (keys, *changes))

    def _set_unit(self, unit: str) -> None:
        before = self._store.document
        document = before.with_unit([item.key for item in before.chosen], unit)
        self._store.edit("Set the unit", document.fitted() if document.split else document)

    def _choose_colour(self) -> None:
        item = self._store.document.current
        colour = QColorDialog.getColor(QColor(item.colour), self, "Colour") if item else QColor()
        if colour.isValid():
            self._style(colour=colour.name(), colouring=Colouring())
