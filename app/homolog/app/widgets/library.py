"""Lists the user's library, and removes shapes from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QListView, QVBoxLayout

from homolog.app.jobs.pool import Job
from homolog.app.state.numbers import count
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import label, tooltip

if TYPE_CHECKING:
    from homolog.engine.signatures.library import Entry

CHANNEL = "list the library"


class LibraryDialog(QDialog):
    def __init__(self, context: Context) -> None:
        super().__init__(context.dialogs.window)
        self.setWindowTitle("Your library")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(640, 420)
        self._workspace = context.workspace
        self._entries: Sequence[Entry] = ()
        self._model = QStringListModel(self)
        self.summary = label("Reading the library…", "muted")
        self.list = QListView(uniformItemSizes=True)
        self.list.setModel(self._model)
        self.list.setAccessibleName("Library")
        self.list.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.list.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.remove = buttons.addButton("Remove from the library", QDialogButtonBox.ButtonRole.ActionRole)
        self.remove.setToolTip(tooltip("Forget the selected shapes; their files are not touched"))
        layout = QVBoxLayout(self)
        for part in (self.summary, self.list, buttons):
            layout.addWidget(part)
        buttons.rejected.connect(self.reject)
        self.remove.clicked.connect(
            lambda: self._update([self._entries[i.row()].path for i in self.list.selectedIndexes()])
        )
        self.list.selectionModel().selectionChanged.connect(self._enable)
        self.finished.connect(self._finish)
        self._update([])

    def _enable(self) -> None:
        self.remove.setEnabled(bool(self.list.selectedIndexes()))

    def _update(self, removed: list[Path]) -> None:
        def work(_: Job) -> "Sequence[Entry]":
            library = self._workspace.searching.library()
            if removed:
                library.remove(removed)
            return library.entries()

        self.remove.setEnabled(False)
        self._workspace.pool.submit(f"{CHANNEL} {id(self)}", "Reading the library", work, self._fill, interrupt=False)

    def _fill(self, entries: "Sequence[Entry]") -> None:
        self._entries = entries
        self._model.setStringList(
            [f"{entry.path}{'  (its file has gone)' if entry.missing else ''}" for entry in entries]
        )
        self.summary.setText(
            f"{count(len(entries), 'shape')}. Add more from the Library button in the Neighbours panel."
        )

    def _finish(self) -> None:
        self._workspace.pool.cancel(f"{CHANNEL} {id(self)}")
        self._workspace.searching.search_again()
