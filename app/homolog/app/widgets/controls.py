"""Small parts that every panel uses. All show a user's text as text, never as markup."""

import html
import math
from collections.abc import Mapping
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QSlider,
    QTreeWidget,
    QVBoxLayout,
    QWidget,
)

Widget = TypeVar("Widget", bound=QWidget)


def tooltip(text: str, note: str = "") -> str:
    """Escaped, and marked up so that Qt wraps it."""
    return f"<p>{html.escape(text)}</p>" + (f"<p><i>{html.escape(note)}</i></p>" if note else "")


def explained(widget: Widget, tip: str) -> Widget:
    widget.setToolTip(tooltip(tip))
    return widget


def label(text: str = "", role: str = "", tip: str = "") -> QLabel:
    """`role` is "muted", "warning", "heading" or "title"."""
    made = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setMinimumWidth(1)
    if tip:
        made.setToolTip(tooltip(tip))
    return made


def typed_number(text: str) -> float:
    """NaN for anything else.

    >>> typed_number(" 1,5"), typed_number("inf")
    (1.5, nan)
    """
    try:
        number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def say(target: QLabel, text: str) -> None:
    """Set a label that takes no room while it has nothing to say."""
    target.setText(text)
    if target.parent() or not text:  # Shown before it has a parent, it would open as a window.
        target.setHidden(not text)


def row(*widgets: QWidget, stretch: QWidget | None = None) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretch))
    return holder


def form(rows: Mapping[str, QWidget]) -> QWidget:
    holder = QWidget()
    layout = QFormLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, widget in rows.items():
        caption = QLabel(name)
        caption.setToolTip(widget.toolTip())
        caption.setProperty("role", "muted")
        caption.setMinimumHeight(
            0 if isinstance(widget, QLabel) else min(widget.sizeHint().height(), widget.maximumHeight())
        )
        widget.setAccessibleName(name)
        layout.addRow(caption, widget)
    return holder


def show_rows(holder: QWidget, shown: Mapping[QWidget, object]) -> None:
    """Show or hide rows of a `form`, by their fields."""
    layout = holder.layout()
    assert isinstance(layout, QFormLayout)
    for field, wanted in shown.items():
        layout.setRowVisible(field, bool(wanted))


def column(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def table(columns: Mapping[str, str], name: str) -> QTreeWidget:
    """Rows under headings, each with its tooltip. The first column takes the room that the others leave."""
    made = QTreeWidget()
    lay_out_table(made, columns, name)
    return made


def lay_out_table(made: QTreeWidget, columns: Mapping[str, str], name: str) -> None:
    made.setRootIsDecorated(False)
    made.setUniformRowHeights(True)
    made.setAccessibleName(name)
    made.setHeaderLabels(list(columns))
    made.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    made.header().setStretchLastSection(False)
    made.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    made.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    for index, tip in enumerate(columns.values()):
        made.headerItem().setToolTip(index, tooltip(tip))


class _WheelNeedsFocus(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QWheelEvent) and isinstance(watched, QWidget) and not watched.hasFocus():
            event.ignore()
            return True
        return False


def guard_wheel(widget: QWidget) -> None:
    """Scrolling a panel must not change the settings that pass under the pointer."""
    widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    widget.installEventFilter(_WheelNeedsFocus(widget))


class Choice(QComboBox):
    """A combo box of values. `chosen` tells of the user's choices only."""

    chosen = Signal(object)

    def __init__(self, options: Mapping[Any, str], tip: str) -> None:
        super().__init__()
        self.setToolTip(tooltip(tip))
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        guard_wheel(self)
        self._options: list[tuple[Any, str]] = []
        self._values: list[Any] = []
        self.offer(options)
        self.currentIndexChanged.connect(lambda index: self.chosen.emit(self._values[index]))

    def offer(self, options: Mapping[Any, str]) -> None:
        if list(options.items()) == self._options:  # Filling it again would close its open list.
            return
        self._options, self._values = list(options.items()), list(options)
        with QSignalBlocker(self):
            self.clear()
            self.addItems(list(options.values()))

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def display(self, value: object) -> None:
        with QSignalBlocker(self):
            self.setCurrentIndex(self._values.index(value) if value in self._values else -1)


class Slider(QWidget):
    """A slider with a number box. `moved` tells of the user's changes only."""

    moved = Signal(float)
    STEPS = 1000

    def __init__(
        self, low: float, high: float, tip: str, *, decimals: int = 0, suffix: str = "", logarithmic: bool = False
    ) -> None:
        super().__init__(toolTip=tooltip(tip))
        self._low, self._high, self._logarithmic = low, high, logarithmic
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(self.STEPS)
        self.slider.setSingleStep(self.STEPS // 100)
        self.slider.setPageStep(self.STEPS // 10)
        self.box = QDoubleSpinBox(decimals=decimals, suffix=suffix)
        self.box.setKeyboardTracking(False)
        self.box.setRange(low, high)
        self.box.setSingleStep(10**-decimals)
        self.box.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.box.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.box.setFixedWidth(self.fontMetrics().horizontalAdvance("00.00 %") + 12)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in (self.slider, self.box):
            guard_wheel(part)
            layout.addWidget(part)
        self._place(self.box.value())
        self.slider.valueChanged.connect(self._slid)
        self.box.valueChanged.connect(self._typed)

    def set_range(self, low: float, high: float, decimals: int) -> None:
        self._low, self._high = low, high
        with QSignalBlocker(self.box):
            self.box.setDecimals(decimals)
            self.box.setRange(low, high)
            self.box.setSingleStep(10**-decimals)
        self._place(self.box.value())

    def display(self, value: float) -> None:
        if value != self.box.value():
            with QSignalBlocker(self.box):
                self.box.setValue(value)
            self._place(value)

    def _place(self, value: float) -> None:
        low, high = self._low, self._high
        share = math.log(value / low, high / low) if self._logarithmic else (value - low) / (high - low)
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(share * self.STEPS))

    def _slid(self, position: int) -> None:
        low, high, share = self._low, self._high, position / self.STEPS
        with QSignalBlocker(self.box):
            self.box.setValue(low * (high / low) ** share if self._logarithmic else low + share * (high - low))
        self.moved.emit(self.box.value())

    def _typed(self, value: float) -> None:
        self._place(value)
        self.moved.emit(value)
