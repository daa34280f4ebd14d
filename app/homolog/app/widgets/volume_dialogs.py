"""Asks which part of a volume is the shape."""

import math
from concurrent.futures import Future
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QDoubleSpinBox, QTreeWidgetItem, QVBoxLayout, QWidget

from homolog.app.state.numbers import count, short
from homolog.app.state.volumes import Question, Unpacking
from homolog.app.widgets.controls import Choice, explained, form, label, table
from homolog.app.widgets.theme import swatch
from homolog.engine.formats import ChoiceNeeded, SegmentChoice, ThresholdNeeded

Buttons = QDialogButtonBox.StandardButton
ARRANGEMENTS = {"apart": "Separate shapes", "joined": "One shape", "parts": "One subject, with its parts kept apart"}
COLUMNS = {"Segment": "Its name in the file", "Label": "Its number in the file", "Volume": "In the file's units"}


class VolumeDialog(QDialog):
    def __init__(self, path: Path, answer: "Future[Unpacking | None]", window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle(f"Open {path.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(420)
        self.buttons = QDialogButtonBox(Buttons.Open | Buttons.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.finished.connect(lambda accepted: answer.set_result(self.unpacking() if accepted else None))

    def lay_out(self, *parts: QWidget) -> None:
        layout = QVBoxLayout(self)
        for part in (*parts, self.buttons):
            layout.addWidget(part)

    def unpacking(self) -> Unpacking:
        raise NotImplementedError


class SegmentsDialog(VolumeDialog):
    def __init__(self, path: Path, question: ChoiceNeeded, answer: "Future[Unpacking | None]", window: QWidget) -> None:
        super().__init__(path, answer, window)
        self._segments = question.segments
        self.table = table(COLUMNS, "Segments")
        self.table.setSelectionMode(self.table.SelectionMode.MultiSelection)
        for segment in self._segments:
            line = QTreeWidgetItem(self.table, [segment.name, str(segment.label), short(segment.volume)])
            if segment.colour:
                line.setIcon(0, swatch(f"#{bytes(segment.colour[:3]).hex()}"))
        self.arrangement = Choice(ARRANGEMENTS, "In a registration, each part is compared only with its namesake")
        words = f"This file holds {count(len(self._segments), 'segment')}. Click those to open; Ctrl+A takes all."
        self.lay_out(label(words), self.table, form({"Open as": self.arrangement}))
        self.table.itemSelectionChanged.connect(self._enable)
        self._enable()

    def unpacking(self) -> Unpacking:
        chosen = [self._segments[row] for row in sorted(i.row() for i in self.table.selectionModel().selectedRows())]
        # By name where that is enough, since the next file may number its segments otherwise.
        named = len({each.name for each in self._segments}) == len(self._segments)
        labels = SegmentChoice.of(each.name if named else each.label for each in chosen)
        return Unpacking(labels, self.arrangement.value if len(chosen) > 1 else "apart")

    def _enable(self) -> None:
        chosen = len(self.table.selectedItems())
        self.buttons.button(Buttons.Open).setEnabled(chosen > 0)
        self.arrangement.setEnabled(chosen > 1)


class ThresholdDialog(VolumeDialog):
    def __init__(
        self, path: Path, question: ThresholdNeeded, answer: "Future[Unpacking | None]", window: QWidget
    ) -> None:
        super().__init__(path, answer, window)
        low, high = question.lowest, question.highest
        self.threshold = explained(QDoubleSpinBox(), "The shape is all that is at least this bright")
        self.threshold.setDecimals(max(0, 3 - math.floor(math.log10(high - low or 1))))
        self.threshold.setRange(2 * low - high, 2 * high - low)
        self.threshold.setValue(question.suggested)
        words = f"This is a grey-level scan, with values from about {short(low)} to {short(high)}."
        self.lay_out(label(f"{words} How bright is the shape, at least?"), form({"Threshold": self.threshold}))

    def unpacking(self) -> Unpacking:
        return Unpacking(SegmentChoice(threshold=self.threshold.value()))


def ask_about_volume(window: QWidget, path: Path, question: Question, answer: "Future[Unpacking | None]") -> None:
    if isinstance(question, ChoiceNeeded):
        SegmentsDialog(path, question, answer, window).open()
    else:
        ThresholdDialog(path, question, answer, window).open()
