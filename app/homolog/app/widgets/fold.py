"""A button that shows or hides the settings that most users never need."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton, QWidget

from homolog.app.state.store import Store
from homolog.app.widgets.controls import tooltip
from homolog.app.widgets.theme import icon


class Fold(QToolButton):
    def __init__(self, store: Store, content: QWidget, text: str, tip: str) -> None:
        super().__init__()
        self.setCheckable(True)
        self.setToolTip(tooltip(tip))
        self._store, self._content = store, content
        self.setText(text)
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggled.connect(self._unfold)
        store.watch(lambda document: document.dark, lambda _: self._unfold())

    def _unfold(self) -> None:
        self._content.setVisible(self.isChecked())
        self.setIcon(icon("chevron-down" if self.isChecked() else "chevron-right", self._store.document.dark))
