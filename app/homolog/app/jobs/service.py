"""The base of each kind of work that the window asks for."""

from PySide6.QtCore import QObject

from homolog.app.jobs.pool import Pool
from homolog.app.state.document import Document
from homolog.app.state.store import Store


class Service(QObject):
    def __init__(self, store: Store, pool: Pool) -> None:
        super().__init__(store)
        self.store = store
        self.pool = pool

    @property
    def document(self) -> Document:
        return self.store.document
