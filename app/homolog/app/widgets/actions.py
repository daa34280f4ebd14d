"""Actions as data. Declared once, each feeds its menu, its shortcut, its buttons, the palette and the help."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QAbstractButton, QCheckBox, QMenu, QPushButton, QToolButton, QWidget

from homolog.app.state.document import Document
from homolog.app.state.store import Store
from homolog.app.state.viewing import Tool
from homolog.app.widgets.controls import tooltip
from homolog.app.widgets.theme import icon

Reason = Callable[[Document], str | None]
"""Says why an action cannot apply, or gives None when it can."""


@dataclass(frozen=True)
class Action:
    name: str
    text: str
    tip: str
    run: Callable[[], object]
    menu: str = ""
    """Such as "View" or "View/Theme"."""
    shortcut: str | QKeySequence.StandardKey | None = None
    icon: str = ""
    blocked: Reason | None = None
    checked: Callable[[Document], bool] | None = None
    starts_group: bool = False


def needs_shape(document: Document) -> str | None:
    return None if document.current else "Select a shape first." if document.items else "Open a shape first."


def needs_listed(document: Document) -> str | None:
    return "Add what is on show to the list first, or close it." if document.exhibit else needs_shape(document)


def needs_scene(document: Document) -> str | None:
    return None if document.items or document.exhibit else "Open a shape first."


def needs_pair(document: Document) -> str | None:
    if document.source and document.target:
        return None
    return "Choose a source and a target first." if len(document.items) > 1 else "Open two shapes first."


def needs_result(document: Document) -> str | None:
    if document.result:
        return None
    return "Wait for the registration to end." if document.live else "Register two shapes first, or show a result."


def needs_comparison(document: Document) -> str | None:
    return None if document.comparison else "Compare two shapes first."


def needs_course(document: Document) -> str | None:
    return None if document.course else needs_result(document)


class Actions(QObject):
    def __init__(self, store: Store, window: QWidget) -> None:
        super().__init__(window)
        self.declared: dict[str, Action] = {}
        self._store, self._window = store, window
        self._actions: dict[str, QAction] = {}
        self._states: dict[str, object] = {}
        store.watch(lambda document: document, lambda _: self.refresh())

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def add(self, *declared: Action) -> None:
        for each in declared:
            action = QAction(each.text, self, checkable=each.checked is not None)
            if isinstance(each.shortcut, str):
                action.setShortcuts([QKeySequence(keys) for keys in each.shortcut.split(" | ")])
            elif each.shortcut:
                action.setShortcuts(each.shortcut)
            action.triggered.connect(partial(self._run, each))
            self.declared[each.name], self._actions[each.name] = each, action
            self._window.addAction(action)
            self._refresh(each)

    def add_switch(self, field: str, text: str, tip: str, menu: str, **more: Any) -> None:
        """An action, named `view.<field>`, that flips one of the view's switches."""

        def checked(document: Document) -> bool:
            return bool(getattr(document.view, field))

        def flip() -> None:
            self._store.update_view(**{field: not checked(self._store.document)})

        options: dict[str, Any] = {"run": flip, "checked": checked, **more}
        self.add(Action(f"view.{field}", text, tip, menu=menu, **options))

    def add_tool(
        self, tool: Tool, text: str, tip: str, menu: str, ready: Callable[[Document], Document], **more: Any
    ) -> None:
        """An action, named `tool.<tool>`, that takes a tool in hand or puts it down. `ready` prepares the view."""

        def in_hand(document: Document) -> bool:
            return document.tool == tool

        def flip() -> None:
            if in_hand(self._store.document):
                self._store.update(tool=None)
            else:
                document = ready(self._store.document)
                change = self._store.set if document.items == self._store.document.items else self._show
                change(replace(document, tool=tool))

        self.add(Action(f"tool.{tool}", text, tip, flip, menu, checked=in_hand, **more))

    def _show(self, document: Document) -> None:
        self._store.edit("Show or hide", document, "visibility")

    def refresh(self) -> None:
        """Follows the store; call it when an action depends on something else that has changed."""
        for each in self.declared.values():
            self._refresh(each)

    def reason(self, name: str) -> str | None:
        blocked = self.declared[name].blocked
        return blocked(self._store.document) if blocked else None

    def keys(self, name: str) -> str:
        return self[name].shortcut().toString(QKeySequence.SequenceFormat.NativeText)

    def fill(self, menu: QMenu, path: str) -> QMenu:
        """Add the actions whose menu is `path`, and a submenu for each path below it."""
        menu.setToolTipsVisible(True)
        seen = set()
        for each in self.declared.values():
            if not f"{each.menu}/".startswith(f"{path}/") or (each.menu != path and each.menu in seen):
                continue
            seen.add(each.menu)
            if each.starts_group:
                menu.addSeparator()
            if each.menu == path:
                menu.addAction(self[each.name])
            else:
                menu.addMenu(self.fill(QMenu(each.menu.removeprefix(f"{path}/"), menu), each.menu))
        return menu

    def button(self, name: str, text: str | None = None, primary: bool = False) -> QPushButton:
        button = QPushButton(text or self[name].text())
        button.setProperty("role", "primary" if primary else "")
        button.setCheckable(self[name].isCheckable())
        self._bind(button, name, with_icon=not primary)
        return button

    def check_box(self, name: str, text: str | None = None) -> QCheckBox:
        box = QCheckBox(text or self[name].text())
        self._bind(box, name, with_icon=False)
        return box

    def tool_button(self, name: str) -> QToolButton:
        button = QToolButton()
        button.setDefaultAction(self[name])
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        return button

    def _bind(self, button: QAbstractButton, name: str, with_icon: bool) -> None:
        action = self[name]

        def follow() -> None:
            button.setEnabled(action.isEnabled())
            button.setChecked(action.isChecked())
            button.setToolTip(action.toolTip())
            if with_icon:
                button.setIcon(action.icon())

        button.setObjectName(name)
        button.clicked.connect(action.trigger)
        button.clicked.connect(follow)
        action.changed.connect(follow)
        follow()

    def _run(self, each: Action, *_: object) -> None:
        each.run()
        self._states.pop(each.name)
        self._refresh(each)

    def _refresh(self, each: Action) -> None:
        document, action = self._store.document, self._actions[each.name]
        reason, checked = self.reason(each.name), bool(each.checked and each.checked(document))
        if self._states.get(each.name) == (reason, checked, document.dark):
            return
        self._states[each.name] = reason, checked, document.dark
        keys = self.keys(each.name)
        action.setEnabled(reason is None)
        action.setChecked(checked)
        action.setToolTip(tooltip(f"{each.tip} ({keys})" if keys else each.tip, reason or ""))
        action.setStatusTip(reason or each.tip)
        if each.icon:
            action.setIcon(icon(each.icon, document.dark))
