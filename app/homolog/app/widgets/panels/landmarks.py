"""The current shape's landmarks: placed by clicking, or opened from a file."""

import numpy as np
from PySide6.QtCore import QEvent, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from homolog.app.state import marking
from homolog.app.state.document import Document
from homolog.app.state.numbers import coordinate, count, short
from homolog.app.widgets.actions import Action, needs_listed, needs_shape
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Slider, form, label, lay_out_table, row, say, tooltip
from homolog.app.widgets.panels.panel import Panel
from homolog.app.widgets.theme import theme_for
from homolog.engine.formats import LANDMARK_SUFFIXES
from homolog.engine.shapes.pairing import Pairing

MENU = "Tools/Landmarks"
PLACING = "Click a surface to add a landmark, drag one to move it, and press Escape when done."
RESTING = "Landmarks on the source are carried to the target. If both have them, they guide the registration."
COLUMNS = {
    "Label": "Click a landmark to select it, double-click to look at it, and press F2 to rename it",
    "Note": "How far it lies from its partner after the fit; or that it has no partner, or no position",
    **dict.fromkeys("XYZ", "In the shape's coordinates, at the timeline's moment"),
}
LABEL_CHARACTERS = 12


def _needs_landmarks(document: Document) -> str | None:
    return needs_shape(document) or (None if marking.labels_of(document.current) else "This shape has no landmarks.")


def _needs_selected(document: Document) -> str | None:
    return _needs_landmarks(document) or ("Select a landmark first." if document.landmark is None else None)


def _notes(document: Document) -> list[tuple[str, bool]]:
    """For each of the current shape's landmarks, and whether it calls for attention."""
    item = document.current
    if not (item and item.landmarks):
        return []
    pairing, gaps = marking.pairing_of(document, item), marking.residuals(document, item)
    notes = []
    for index, status in enumerate(item.landmarks.statuses):
        alone = isinstance(pairing, str) or (isinstance(pairing, Pairing) and pairing.partners[index] < 0)
        words = [status] * (status != "found") + ["unpaired"] * bool(alone)
        gap = [f"{short(gaps[index], 2)} off"] if gaps is not None and np.isfinite(gaps[index]) else []
        notes.append((", ".join(words + gap), bool(words) and words != ["corrected"]))
    return notes


class LandmarkTable(QTreeWidget):
    """Keeps Delete, F2 and Ctrl+A for its own rows; elsewhere they act on the shapes."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_F2):
            if event.type() == QEvent.Type.KeyPress and event.key() == Qt.Key.Key_Delete:
                self.actions()[0].trigger()
            elif event.type() == QEvent.Type.KeyPress and (line := self.currentItem()):
                self.editItem(line, 0)
            event.accept()
            return True
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(event.matches(QKeySequence.StandardKey.SelectAll))
            return True
        return super().event(event)


class LandmarksPanel(Panel):
    title, icon, tip = "Landmarks", "map-marker-outline", "Labelled points that guide a registration, or ride on it"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.table = LandmarkTable()
        lay_out_table(self.table, COLUMNS, "Landmarks")
        self._declare_actions()
        actions = context.actions
        self.table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.table.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Interactive)
        self.table.addActions([actions["landmarks.remove"], actions["landmarks.look"]])
        self.ball = Slider(4, 40, "How large the landmarks are drawn, in pixels")
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.hint, self.owner, self.pairing = label(role="muted"), label(role="heading"), label(role="muted")
        self.add(
            row(actions.button("tool.place", "Place"), actions.button("view.side_by_side")),
            self.hint,
            self.owner,
            self.hidden_note(),
        )
        self.column.addWidget(self.table, 1)
        self.add(
            self.pairing,
            row(actions.check_box("view.landmarks", "Show"), actions.check_box("view.labels", "With labels")),
            form({"Size": self.ball}),
            row(
                actions.button("landmarks.open", "Open…"),
                actions.button("export.landmarks", "Export…"),
                actions.tool_button("landmarks.look"),
                actions.tool_button("landmarks.remove"),
            ),
        )
        self.table.itemDoubleClicked.connect(actions["landmarks.look"].trigger)
        self.table.itemChanged.connect(self._relabel)
        self.table.itemSelectionChanged.connect(self._choose)
        self.ball.moved.connect(lambda size: self.store.update_view(landmark_size=size))
        watch = self.store.watch
        watch(lambda d: (d.current, d.source, d.target, d.outcome, d.dark, d.playing or d.view.time), self._fill)
        watch(lambda document: document.landmark, self._highlight)
        watch(lambda d: d.view.landmark_size, lambda document: self.ball.display(document.view.landmark_size))
        watch(lambda d: d.tool, lambda document: self.hint.setText(PLACING if document.tool == "place" else RESTING))

    def left(self) -> None:
        self.store.update(tool=None)

    def _declare_actions(self) -> None:
        actions = self.context.actions
        tip = "Add landmarks by clicking on a surface, and move them by dragging"
        more = {"shortcut": "L", "icon": "map-marker-plus-outline", "blocked": needs_listed}
        actions.add_tool("place", "Place landmarks", tip, MENU, self._ready, **more)
        actions.add(
            Action(
                "landmarks.look",
                "Look at the selected landmark",
                "Turn the view to the selected landmark, and move close to it",
                lambda: self.store.set(marking.looking_at(self.store.document, self.store.document.landmark or 0)),
                MENU,
                "J",
                "crosshairs-gps",
                _needs_selected,
            ),
            Action(
                "landmarks.open",
                "Open landmarks…",
                "Put the landmarks of a file on the current shape, in place of any that it has",
                self._open,
                MENU,
                icon="folder-open-outline",
                blocked=needs_listed,
            ),
            Action(
                "landmarks.remove",
                "Remove the selected landmarks",
                "Remove the landmarks that are selected in the table",
                self._remove,
                MENU,
                icon="trash-can-outline",
                blocked=lambda d: needs_listed(d) or _needs_selected(d),
            ),
            Action(
                "export.landmarks",
                "Landmarks…",
                "Save the current shape's landmarks as CSV or for 3D Slicer; a result has the carried ones",
                self._export,
                "Export",
                icon="tray-arrow-down",
                blocked=_needs_landmarks,
            ),
        )
        actions.add_switch("landmarks", "Show landmarks", "Draw the landmarks of the visible shapes", MENU)
        actions.add_switch("labels", "Show landmark labels", "Write each landmark's label next to it", MENU)

    def _ready(self, _: Document) -> Document:
        self.context.show_panel(self.title)
        return marking.ready_to_edit(self.store.document).with_view(landmarks=True)

    def _fill(self, document: Document) -> None:
        item, theme = document.current, theme_for(document.dark)
        marks = item and marking.shown_landmarks(document, item)
        labels, points = marks.rows() if marks else ([], np.empty((0, 3)))
        moment = f" at t = {document.view.time:.2f}" * (item is document.result and document.view.time < 1)
        self.owner.setText(f"{count(len(labels), 'landmark')} on {item.name}{moment}" if item else "")
        pairing = item and marking.pairing_of(document, item)
        say(self.pairing, pairing.sentence if isinstance(pairing, Pairing) else pairing or "")
        self.table.setDisabled(document.playing)
        notes, size, editable = _notes(document), item.shape.size if item else 1, Qt.ItemFlag.ItemIsEditable
        with QSignalBlocker(self.table):
            if self.table.topLevelItemCount() > len(labels):
                self.table.clear()
            for index, (text, point, (note, urgent)) in enumerate(zip(labels, points, notes, strict=True)):
                line = self.table.topLevelItem(index) or QTreeWidgetItem(self.table)
                line.setFlags(line.flags() & ~editable if document.exhibit else line.flags() | editable)
                figures = ["" if np.isnan(value) else coordinate(value, size) for value in point]
                for column, words in enumerate([text, note, *figures]):
                    line.setText(column, words)
                line.setToolTip(0, tooltip(text))
                line.setForeground(1, QColor(theme.warning if urgent else theme.muted))
        self.table.setColumnHidden(1, not any(note for note, _ in notes))
        longest = min(max(map(len, ["Label", *labels])), LABEL_CHARACTERS)
        self.table.setColumnWidth(0, self.fontMetrics().horizontalAdvance("0" * longest) + 10)
        self._highlight(document)

    def _highlight(self, document: Document) -> None:
        line = None if document.landmark is None else self.table.topLevelItem(document.landmark)
        with QSignalBlocker(self.table):
            if line is None:
                self.table.clearSelection()
            elif not line.isSelected():
                self.table.setCurrentItem(line)

    def _rows(self) -> list[int]:
        return [index.row() for index in self.table.selectionModel().selectedRows()]

    def _choose(self) -> None:
        self.store.update(landmark=self._rows()[-1] if self._rows() else None)

    def _relabel(self, line: QTreeWidgetItem) -> None:
        document, item = self.store.document, self.context.current
        text, index = line.text(0).strip(), self.table.indexOfTopLevelItem(line)
        if text and text not in marking.labels_of(item):
            self.store.edit("Relabel a landmark", marking.renamed(document, item, index, text))
            return
        if text and text != marking.labels_of(item)[index]:
            self.store.notify(f"Another landmark is already labelled {text}.", "warning")
        self._fill(document)

    def _remove(self) -> None:
        self.store.edit("Remove landmarks", marking.removed(self.store.document, self.context.current, self._rows()))

    def _open(self) -> None:
        item = self.context.current
        if path := self.context.dialogs.open_file("Open landmarks", {"Landmarks": LANDMARK_SUFFIXES}):
            self.context.workspace.loading.open_landmarks(path, item)

    def _export(self) -> None:
        item, kinds = self.context.current, {"Table": [".csv"], "3D Slicer markups": [".mrk.json"]}
        if path := self.context.dialogs.save_file("Export landmarks", item.name, kinds):
            self.context.workspace.exporting.landmarks(path, item)
