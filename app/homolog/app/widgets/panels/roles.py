"""Chooses the source and the target."""

from functools import partial
from typing import Literal

from homolog.app.state.document import Document
from homolog.app.state.store import Store
from homolog.app.widgets.controls import Choice


def assign(store: Store, role: Literal["source", "target"], key: str | None) -> None:
    """And show the pair alone."""
    document = store.document.with_role(role, key)
    store.edit(f"Choose the {role}", document.showing_only([document.source_key, document.target_key]).presented())


class RoleChoice(Choice):
    def __init__(self, store: Store, role: Literal["source", "target"], tip: str) -> None:
        super().__init__({}, tip)
        self._role = role
        self.chosen.connect(partial(assign, store, role))
        store.watch(lambda d: ([(i.key, i.name) for i in d.items], d.source_key, d.target_key, not d.live), self._fill)

    def _fill(self, document: Document) -> None:
        self.offer({item.key: item.name for item in document.items})
        self.display(document.source_key if self._role == "source" else document.target_key)
        self.setEnabled(document.live is None)
