"""Holds the document, announces its changes, and remembers what can be undone."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from PySide6.QtCore import QObject, Signal

from homolog.app.state.document import Document
from homolog.app.state.items import Item

UNDO_STEPS = 30

Level: TypeAlias = Literal["log", "info", "warning", "error"]


@dataclass(frozen=True)
class Notice:
    """Something to tell the user. Those of level "log" go to the log alone."""

    text: str
    level: Level = "info"
    offers: tuple[tuple[str, Callable[[], object]], ...] = ()
    """Buttons, with what each does."""


class Step(NamedTuple):
    label: str
    items: tuple[Item, ...]
    selected: tuple[str, ...]
    source_key: str | None
    target_key: str | None


class Store(QObject):
    changed = Signal()
    noticed = Signal(Notice)

    def __init__(self) -> None:
        super().__init__()
        self.document = Document()
        self.undo_steps: deque[Step] = deque(maxlen=UNDO_STEPS)
        self.redo_steps: list[Step] = []
        self._gesture: object = None

    def set(self, document: Document) -> None:
        """Change anything but the items, which go through `edit` so that undoing never loses one."""
        before, self.document = self.document, document
        if document != before or document.camera != before.camera:
            self.changed.emit()

    def update(self, **changes: Any) -> None:
        self.set(replace(self.document, **changes))

    def update_view(self, **changes: Any) -> None:
        self.set(self.document.with_view(**changes))

    def edit(self, label: str, document: Document, gesture: object = None) -> None:
        """Make a change that can be undone. Successive edits with an equal `gesture` are undone as one."""
        if document.exhibit and document.items == self.document.items:  # An exhibit's style is not worth a step.
            self.set(document)
            return
        if gesture is None or gesture != self._gesture:
            self.undo_steps.append(self._step(label))
        self._gesture = gesture
        self.redo_steps.clear()
        self.set(document)

    def reset(self, document: Document) -> None:
        self.undo_steps.clear()
        self.redo_steps.clear()
        self._gesture = None
        self.set(self.adapted(document))

    def adapted(self, stored: Document) -> Document:
        """A stored document, with what belongs to this window and this machine."""
        now = self.document
        return replace(stored, dark=now.dark, aspect=now.aspect).on_device(now.registration.device)

    def undo(self) -> None:
        self.redo_steps.append(self._step(self.undo_steps[-1].label))
        self._restore(self.undo_steps.pop())

    def redo(self) -> None:
        self.undo_steps.append(self._step(self.redo_steps[-1].label))
        self._restore(self.redo_steps.pop())

    def notify(self, text: str, level: Level = "info") -> None:
        self.noticed.emit(Notice(text, level))

    def watch(self, part: Callable[[Document], object], react: Callable[[Document], object]) -> None:
        """Call `react` now, and whenever `part` of the document changes."""
        seen = part(self.document)

        def compare() -> None:
            nonlocal seen
            before, seen = seen, part(self.document)
            if seen != before:
                react(self.document)

        self.changed.connect(compare)
        react(self.document)

    def _step(self, label: str) -> Step:
        document = self.document
        return Step(label, document.items, document.selected, document.source_key, document.target_key)

    def _restore(self, step: Step) -> None:
        self._gesture = None
        before = self.document
        document = replace(before.listing(), items=step.items, selected=step.selected, landmark=None, nudge=None)
        document = replace(document, source_key=step.source_key, target_key=step.target_key)
        # The camera stays put, unless other shapes come into view.
        same = {item.drawable for item in document.shown} == {item.drawable for item in before.shown}
        self.set(document if same else document.presented())
