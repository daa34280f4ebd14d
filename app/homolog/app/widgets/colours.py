"""Chooses what colours a shape, with which map and over what range, beside a histogram of the values."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QLineEdit, QVBoxLayout, QWidget

from homolog.app.scene.colouring import legend_of
from homolog.app.scene.legends import COLOUR_MAPS, Legend
from homolog.app.scene.plots import Bars
from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.state.numbers import short
from homolog.app.state.quantities import MOST_SAMPLES, PLAIN
from homolog.app.state.readings import Reading, choices, read, recoloured
from homolog.app.state.store import Store
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, explained, form, label, row, tooltip, typed_number

BINS = 40


def subject(document: Document) -> Item | None:
    """The shape whose colours are set: the current one, or the outcome on show if that hides or colours it."""
    outcome, item = document.outcome, document.current
    own = item and item in document.shown and (item is not document.counterpart or len(choices(item)) > 1)
    return item if own or outcome is None else outcome


def _needs_values(document: Document) -> str | None:
    item = subject(document)
    quantity = item and item.all_quantities.get(item.colouring.by)
    return None if quantity and not quantity.classes else "Colour a shape by a measurement first."


class ColourBy(Choice):
    def __init__(self, store: Store, owner: Callable[[Document], Item | None]) -> None:
        super().__init__({}, "What the colours show; the legend in the view gives the units")
        self._store, self._owner = store, owner
        self.chosen.connect(self._recolour)
        store.watch(owner, self._fill)

    def _fill(self, document: Document) -> None:
        item = self._owner(document)
        offered = choices(item) if item else {}
        self.offer(offered)
        self.display(item.colouring.by if item and item.colouring.by in offered else PLAIN)

    def _recolour(self, by: str) -> None:
        if item := self._owner(self._store.document):
            self._store.edit("Change colours", recoloured(self._store.document, item, by=by), ("colours", item.key))


class Histogram(QWidget):
    def __init__(self) -> None:
        super().__init__(toolTip=tooltip("How many vertices have each value. The end bars hold all that lie beyond."))
        self.setFixedHeight(72)
        self.bars = Bars([], [], [])

    def fill(self, values: Any, legend: Legend) -> None:
        spread = np.geomspace if (logarithmic := legend.ratios and legend.low > 0) else np.linspace
        edges = spread(legend.low, legend.high, BINS + 1)
        heights = np.bincount(np.clip(legend.shares(values) * BINS, 0, BINS - 1).astype(int), minlength=BINS)
        colours = legend.colours((edges[1:] + edges[:-1]) / 2) / 255
        self.bars = Bars(edges, 100 * heights / max(len(values), 1), colours, logarithmic)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        heights, width = np.asarray(self.bars.heights), (self.width() - 1) / BINS
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            painter.setPen(self.palette().mid().color())
            for index, (height, colour) in enumerate(zip(heights, np.asarray(self.bars.colours), strict=True)):
                top = (self.height() - 5) * height / (heights.max() or 1)
                painter.setBrush(QColor.fromRgbF(*colour))
                painter.drawRect(QRectF(index * width, self.height() - 1 - top, width, top))


class ColourScale(QWidget):
    """Shown while a measurement colours the shape."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._store = context, context.store
        tip = "Save the histogram of the values that colour the shape, as SVG or PDF"
        context.actions.add(
            Action(
                "export.histogram", "Histogram…", tip, self._export, "Export", None, "tray-arrow-down", _needs_values
            )
        )
        self.map = Choice({name: name.capitalize() for name in COLOUR_MAPS}, "The colours, from low values to high")
        tip = "The value at the {} end of the colours. Leave it empty to follow the shape's values."
        self.ends = {end: explained(QLineEdit(), tip.format(end)) for end in ("low", "high")}
        self.centred = explained(QCheckBox(), "Put no change in the middle of the colours, with equal reach either way")
        self.histogram, self.figures = Histogram(), label(role="muted")
        self.figures.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(form({"Map": self.map, "Range": row(*self.ends.values()), "": self.centred}))
        layout.addWidget(self.histogram)
        layout.addWidget(row(self.figures, context.actions.tool_button("export.histogram"), stretch=self.figures))
        self.map.chosen.connect(lambda name: self._set(colour_map=name))
        self.centred.clicked.connect(lambda on: self._set(centred=on, low=None, high=None))
        for end, field in self.ends.items():
            field.editingFinished.connect(partial(self._read, end))
        self._store.watch(lambda d: (subject(d), d.outcome, d.dark, d.playing or (d.view.time, d.still)), self._fill)

    @staticmethod
    def _reading(document: Document) -> tuple[Item, Reading] | None:
        item = subject(document)
        reading = None if item is None or _needs_values(document) else read(document, item)
        return (item, reading) if item and reading else None

    def _fill(self, document: Document) -> None:
        found = self._reading(document)
        if self.parent() or not found:
            self.setVisible(found is not None)
        if found is None:
            return
        item, reading = found
        legend, colouring = legend_of(document, item, reading), item.colouring
        self.map.display(legend.colour_map)
        self.centred.setText("Centre on one" if legend.ratios else "Centre on zero")
        self.centred.setChecked(reading.quantity.is_centred(colouring))
        for end, field in self.ends.items():
            field.setPlaceholderText(f"{getattr(reading, end):.3g}")
            field.setText("" if getattr(colouring, end) is None else f"{getattr(colouring, end):.12g}")
        values = reading.detail[np.isfinite(reading.detail)]
        some = values[:: 1 + len(values) // MOST_SAMPLES]
        self.histogram.fill(some, legend)
        figures = [short(float(figure(values))) for figure in (np.min, np.max, np.mean)] if len(values) else []
        self.figures.setText("From {} to {}, mean {}".format(*figures) if figures else "No values")

    def _read(self, end: str) -> None:
        document, text = self._store.document, self.ends[end].text().strip()
        if not (found := self._reading(document)):
            return
        item, reading = found
        value = typed_number(text) if text else None
        low, high = (value, item.colouring.high) if end == "low" else (reading.low, value)
        if value is not None and math.isnan(value):
            self._store.notify(f"Range: {text!r} is not a number.", "error")
        elif low is not None and high is not None and low >= high:
            self._store.notify("Range: the low end must lie below the high end.", "error")
        elif value != getattr(item.colouring, end):
            self._set(**{end: value})
        self._fill(self._store.document)

    def _set(self, **changes: Any) -> None:
        if item := subject(self._store.document):
            self._store.edit("Change colours", recoloured(self._store.document, item, **changes), ("colours", item.key))

    def _export(self) -> None:
        if found := self._reading(self._store.document):
            title = legend_of(self._store.document, *found).title
            self._context.save_plot(f"{found[0].name} histogram", title, "Vertices (%)", self.histogram.bars)
