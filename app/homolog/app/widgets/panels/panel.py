"""The base of every panel."""

from typing import ClassVar

from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget

from homolog.app.state.document import Document
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import label, say


class Panel(QWidget):
    """One tool. To add one, subclass this and list it in `tools.PANELS`.

    In `__init__`, declare its actions with `context.actions.add`, follow the state with `store.watch`, and lay it
    out with `add`. Run its work with `context.workspace.pool.submit`. To show a shape that it computes, make an
    `Item` in the job, then either add it to the list (`store.edit(label, document.adding(item))`) or show it alone
    for a while (`store.set(document.exhibiting(Exhibit(...)))`).
    """

    title: ClassVar[str]
    icon: ClassVar[str]
    tip: ClassVar[str]

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.store = context, context.store
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(10, 2, 10, 8)
        self.column.setSpacing(8)

    def add(self, *widgets: QWidget) -> None:
        for widget in widgets:
            self.column.addWidget(widget)

    def hidden_note(self) -> QLabel:
        """Explains, for as long as that is so, why nothing of the current shape can be seen."""
        note = label(role="warning")

        def hidden(document: Document) -> bool:
            return bool(document.current and document.current not in document.shown)

        text = "This shape is hidden. Double-click it in the list to show it alone."
        self.store.watch(hidden, lambda document: say(note, text if hidden(document) else ""))
        return note

    def entered(self) -> None:
        """The user turned to this panel."""

    def left(self) -> None:
        """The user turned to another panel."""
