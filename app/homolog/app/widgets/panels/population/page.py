"""The base of the Population panel's tabs."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from homolog.app.state.document import Document
from homolog.app.widgets.context import Context

MENU = "Tools/Population"


class Page(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.store, self.studying = context, context.store, context.workspace.studying
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(8)

    def add(self, *widgets: QWidget, stretch: QWidget | None = None) -> None:
        for widget in widgets:
            self.column.addWidget(widget, int(widget is stretch))
        if stretch is None:
            self.column.addStretch()

    def needs(self, document: Document) -> str | None:
        """Why its tab cannot be turned to."""
        return None

    def entered(self) -> None:
        """The user turned to this tab."""

    def left(self) -> None:
        """The user turned to another tab."""

    def needs_study(self, _: Document) -> str | None:
        return None if self.studying.opened else "Run a batch or an atlas first, or open its results."

    def needs_atlas(self, _: Document) -> str | None:
        return None if self.studying.atlas else "Build or open an atlas first."
