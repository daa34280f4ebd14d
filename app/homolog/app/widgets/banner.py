"""The line above the view that says what is on show in place of the list's shapes."""

from PySide6.QtWidgets import QFrame, QHBoxLayout

from homolog.app.state.document import Document
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import label


def _needs_exhibit(document: Document) -> str | None:
    return None if document.exhibit else "Only the list's own shapes are on show."


class Banner(QFrame):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.setObjectName("banner")
        store, actions = context.store, context.actions
        actions.add(
            Action(
                "exhibit.keep",
                "Add to the list",
                "Keep what is on show in the list of shapes, to work on it",
                lambda: store.edit("Add to the list", store.document.keeping_exhibit()),
                "Shape",
                blocked=_needs_exhibit,
                starts_group=True,
            ),
            Action(
                "exhibit.close",
                "Back to the list",
                "Show the list's own shapes again",
                lambda: store.set(store.document.listing()),
                "Shape",
                icon="close",
                blocked=_needs_exhibit,
            ),
        )
        self.title = label(role="heading")
        self.title.setWordWrap(False)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 3, 4, 3)
        layout.addWidget(self.title, 1)
        layout.addWidget(actions.button("exhibit.keep"))
        layout.addWidget(actions.tool_button("exhibit.close"))
        store.watch(lambda document: document.exhibit and document.exhibit.title, self._fill)

    def _fill(self, document: Document) -> None:
        self.title.setText(document.exhibit.title if document.exhibit else "")
        self.setHidden(document.exhibit is None)
