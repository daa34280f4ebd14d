"""A small line plot in the window's theme. pyqtgraph is imported only when one first shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from homolog.app.scene.plots import Line
from homolog.app.state.store import Store
from homolog.app.widgets.controls import tooltip
from homolog.app.widgets.theme import theme_for

TICK_PIXELS = 34


def styled_plot(x_title: str, y_title: str, dark: bool, plot: Any = None) -> Any:
    """A pyqtgraph PlotWidget that ignores the mouse, or an existing one given the theme."""
    import pyqtgraph

    theme = theme_for(dark)
    if plot is None:
        plot = pyqtgraph.PlotWidget(enableMenu=False)
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        menu = plot.getPlotItem().ctrlMenu  # Never shown, but it has no parent and would outlive the plot.
        menu.setParent(plot, menu.windowFlags())
        plot.setAntialiasing(True)
        plot.getPlotItem().setContentsMargins(2, 8, 10, 2)
    plot.setBackground(theme.base)
    font = plot.font()
    font.setPixelSize(10)
    for side, title in (("bottom", x_title), ("left", y_title)):
        axis = plot.getAxis(side)
        axis.setPen(theme.line)
        axis.setTextPen(theme.muted)
        axis.setStyle(tickFont=font, maxTickLevel=1, maxTextLevel=1)
        axis.enableAutoSIPrefix(False)
        axis.setLabel(title, color=theme.muted, **{"font-size": "10px"})
        axis.autoSIPrefixScale = 1.0  # pyqtgraph still works one out, and would show 0.05 as 50.
    return plot


class Plot(QWidget):
    """Lines against a logarithmic y axis, with one point marked."""

    def __init__(self, store: Store, x_title: str, y_title: str, tip: str, height: int) -> None:
        super().__init__(toolTip=tooltip(tip))
        self.setFixedHeight(height)
        self.lines: Sequence[Line] = ()
        self.marked: tuple[float, float] | None = None
        self._store, self.titles = store, (x_title, y_title)
        self._plot: Any = None
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        store.watch(lambda document: document.dark, lambda _: self._restyle())

    def draw(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        if self._plot is None:
            return
        while len(self._curves) < len(lines):
            self._curves.append(self._plot.plot())
        for curve in self._curves[len(lines) :]:
            curve.setData([], [])
        for curve, line in zip(self._curves, lines, strict=False):
            curve.setData(line.x, _logarithm(line.y), pen={"color": line.colour, "width": 1.5}, antialias=True)
        self._label_decades()

    def mark(self, point: tuple[float, float] | None) -> None:
        self.marked = point
        if self._plot is not None:
            self._dot.setData(*([[point[0]], _logarithm([point[1]])] if point else [[], []]))

    def showEvent(self, event: QShowEvent) -> None:
        if self._plot is None:
            self._plot = styled_plot(*self.titles, self._store.document.dark)
            self._curves: list[Any] = []
            self._dot = self._plot.plot(pen=None, symbol="o", symbolSize=8, symbolBrush="#e6307a", symbolPen=None)
            self._dot.setZValue(1)
            self._layout.addWidget(self._plot)
            self._restyle()

    def _restyle(self) -> None:
        if self._plot is not None:
            styled_plot(*self.titles, self._store.document.dark, self._plot)
            self.draw(self.lines)
            self.mark(self.marked)

    def _label_decades(self) -> None:
        """pyqtgraph's own logarithmic axis crowds its labels at this size."""
        heights = np.concatenate([_logarithm(line.y) for line in self.lines] or [[]])
        low, high = (heights.min(), heights.max()) if len(heights) else (0, 0)
        per_decade = self.height() / TICK_PIXELS / max(high - low, 1e-3)
        steps = range(1, 10) if per_decade > 15 else (1, 2, 5) if per_decade > 3 else (1,)
        decades = range(int(np.floor(low)), int(high) + 2, 1 + int(1 / per_decade))
        ticks = [(np.log10(step) + decade, f"{step * 10.0**decade:g}") for decade in decades for step in steps]
        self._plot.getAxis("left").setTicks([ticks])
        self._plot.getAxis("bottom").setStyle(showValues=bool(len(heights)))


def _logarithm(values: ArrayLike) -> Any:
    return np.log10(np.maximum(values, 1e-12))
