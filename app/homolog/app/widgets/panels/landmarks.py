"""The current shape's landmarks: placed by clicking, or opened from a file."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from homolog.app.state import marking
from homolog.app.state.document import Document
from homolog.app.state.numbers import coordinate, count
from homolog.app.widgets.actions import Action, needs_shape
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import label, row, say, tooltip
from homolog.app.widgets.panels.panel import Panel
from homolog.engine.errors import InputError
from homolog.engine.formats import LANDMARK_SUFFIXES
from homolog.engine.shapes.landmarks import pair_landmarks

MENU = "Tools/Landmarks"
PLACING = "Click a surface to add a landmark, drag one to move it, and press Escape when done."
RESTING = "Landmarks on the source are carried to the target. If both have them, they guide the registration."


def _needs_landmarks(document: Document) -> str | None:
    return needs_shape(document) or (None if marking.labels_of(document.current) else "This shape has no landmarks.")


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
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self._declare_actions()
        actions = context.actions
        self.table.setHeaderLabels(["Label", "X", "Y", "Z"])
        self.table.setToolTip(tooltip("In the shape's file units. Double-click a row to change its label."))
        self.table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.table.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.addAction(actions["landmarks.remove"])
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.hint, self.owner, self.pairing = label(role="muted"), label(role="heading"), label(role="muted")
        self.add(
            row(actions.button("landmarks.place", "Place"), actions.button("view.side_by_side")),
            self.hint,
            self.owner,
            self.hidden_note(),
        )
        self.column.addWidget(self.table, 1)
        self.add(
            self.pairing,
            row(actions.check_box("view.landmarks", "Show"), actions.check_box("view.labels", "With labels")),
            row(
                actions.button("landmarks.open", "Open…"),
                actions.button("export.landmarks", "Export…"),
                actions.tool_button("landmarks.remove"),
            ),
        )
        self.table.itemDoubleClicked.connect(lambda line: self.table.editItem(line, 0))
        self.table.itemChanged.connect(self._relabel)
        self.table.itemSelectionChanged.connect(self._choose)
        self.store.watch(lambda document: document.current, self._fill)
        self.store.watch(lambda document: document.landmark, self._highlight)
        self.store.watch(lambda document: (document.source, document.target), self._count_pairs)
        self.store.watch(
            lambda d: d.placing, lambda document: self.hint.setText(PLACING if document.placing else RESTING)
        )

    def left(self) -> None:
        self.store.update(placing=False, landmark=None)

    def _declare_actions(self) -> None:
        actions = self.context.actions
        actions.add(
            Action(
                "landmarks.place",
                "Place landmarks",
                "Add landmarks by clicking on a surface, and move them by dragging",
                self._flip_placing,
                MENU,
                "L",
                "map-marker-plus-outline",
                needs_shape,
                lambda document: document.placing,
            ),
            Action(
                "landmarks.open",
                "Open landmarks…",
                "Put the landmarks of a file on the current shape, in place of any that it has",
                self._open,
                MENU,
                icon="folder-open-outline",
                blocked=needs_shape,
            ),
            Action(
                "landmarks.remove",
                "Remove the selected landmarks",
                "Remove the landmarks that are selected in the table",
                self._remove,
                MENU,
                icon="trash-can-outline",
                blocked=lambda d: _needs_landmarks(d) or ("Select a landmark first." if d.landmark is None else None),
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

    def _flip_placing(self) -> None:
        self.context.show_panel(self.title)
        document = self.store.document
        self.store.set(replace(document, placing=not document.placing).with_view(landmarks=True))

    def _fill(self, document: Document) -> None:
        item = document.current
        labels = marking.labels_of(item)
        self.owner.setText(f"{count(len(labels), 'landmark')} on {item.name}" if item else "")
        with QSignalBlocker(self.table):
            if self.table.topLevelItemCount() > len(labels):
                self.table.clear()
            for index, text in enumerate(labels):
                assert item is not None
                line = self.table.topLevelItem(index) or QTreeWidgetItem(self.table)
                line.setFlags(line.flags() | Qt.ItemFlag.ItemIsEditable)
                figures = [coordinate(value, item.shape.size) for value in marking.points_of(item)[index]]
                for column, words in enumerate([text, *figures]):
                    line.setText(column, words)
        self._highlight(document)

    def _highlight(self, document: Document) -> None:
        line = None if document.landmark is None else self.table.topLevelItem(document.landmark)
        with QSignalBlocker(self.table):
            if line is None:
                self.table.clearSelection()
            elif not line.isSelected():
                self.table.setCurrentItem(line)

    def _count_pairs(self, document: Document) -> None:
        ours, theirs = (item and item.landmarks for item in (document.source, document.target))
        try:
            paired = (
                f"{count(len(pair_landmarks(ours, theirs)[0]), 'pair')} will guide the fit." if ours and theirs else ""
            )
        except InputError as error:
            paired = f"{str(error)[0].upper()}{str(error)[1:]}."
        say(self.pairing, paired)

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
