"""The current shape's principal axes."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from homolog.app.scene.picture import AXIS_COLOURS
from homolog.app.state.document import Document
from homolog.app.state.geometry import AXIS_DEVIATIONS
from homolog.app.state.numbers import coordinate, short
from homolog.app.widgets.actions import needs_shape
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import form, label, say, tooltip
from homolog.app.widgets.panels.panel import Panel
from homolog.app.widgets.theme import swatch

EXPLANATION = (
    "The directions in which the shape spreads most, through its centroid: red, then green, then blue. "
    f"Each arrow reaches {AXIS_DEVIATIONS} standard deviations either way."
)


class AxesPanel(Panel):
    title, icon, tip = "Axes", "axis-arrow", "The principal axes of the current shape"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        tip = "Draw the principal axes of the current shape"
        context.actions.add_switch("axes", "Show principal axes", tip, "Tools", shortcut="A", blocked=needs_shape)
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(["Axis", "Deviation", "X", "Y", "Z"])
        self.table.setToolTip(tooltip("Each axis's standard deviation, in the file's units, and its unit direction"))
        self.table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table.setFixedHeight(4 * (self.fontMetrics().height() + 11))
        self.centroid = label(tip="The centre of the shape's area, in the file's coordinates")
        self.centroid.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.caution = label(role="warning")
        self._figures = self.table, form({"Centroid": self.centroid})
        self.add(
            context.actions.check_box("view.axes"),
            label(EXPLANATION, "muted"),
            *self._figures,
            self.caution,
            self.hidden_note(),
        )
        self.column.addStretch()
        self.store.watch(lambda document: document.current and document.current.drawable, self._fill)

    def _fill(self, document: Document) -> None:
        item = document.current
        for part in self._figures:
            part.setHidden(item is None)
        self.table.clear()
        if item is None:
            say(self.caution, "")
            return
        axes = item.drawable.axes
        for index, (deviation, direction) in enumerate(zip(np.sqrt(axes.variances), axes.axes, strict=True)):
            line = QTreeWidgetItem(self.table, [str(index + 1), short(deviation), *(f"{x:+z.2f}" for x in direction)])
            line.setIcon(0, swatch(AXIS_COLOURS[index]))
        self.centroid.setText(",  ".join(coordinate(value, item.shape.size) for value in axes.centroid))
        close = axes.ambiguous
        names = f"{', '.join(map(str, close[:-1]))} and {close[-1]}" if close else ""
        say(self.caution, names and f"Axes {names} have nearly the same variance, so their directions mean little.")
