"""The Edit and Shape menus."""

from functools import partial
from typing import Literal

from PySide6.QtGui import QKeySequence

from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.widgets.actions import Action, needs_listed, needs_pair, needs_shape
from homolog.app.widgets.context import Context
from homolog.app.widgets.panels.roles import assign
from homolog.engine.settings import Align

Standard = QKeySequence.StandardKey


def _warp_owner(document: Document) -> Item | None:
    """The result whose warp would be applied: the displayed one, or else the latest."""
    candidates = [document.result, *reversed(document.items)]
    return next((item for item in candidates if item and item.fit), None)


def _needs_warp(document: Document) -> str | None:
    return needs_listed(document) or (None if _warp_owner(document) else "Register two shapes first.")


class ShapeActions:
    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self._moving = context.workspace.moving
        self._declare_editing()
        self._declare_shapes()
        self._store.changed.connect(self._name_steps)

    def _declare_editing(self) -> None:
        store = self._store
        self._context.actions.add(
            Action(
                "edit.undo",
                "Undo",
                "Take back the last change to the shapes",
                store.undo,
                "Edit",
                Standard.Undo,
                "undo",
                lambda _: None if store.undo_steps else "There is nothing to undo.",
            ),
            Action(
                "edit.redo",
                "Redo",
                "Make the change again that was taken back",
                store.redo,
                "Edit",
                "Ctrl+Shift+Z | Ctrl+Y",
                "redo",
                lambda _: None if store.redo_steps else "There is nothing to redo.",
            ),
            Action(
                "shape.all",
                "Select all",
                "Select every shape in the list",
                lambda: store.set(store.document.listing().selecting(item.key for item in store.document.items)),
                "Edit",
                Standard.SelectAll,
                blocked=lambda document: None if document.items else needs_shape(document),
                starts_group=True,
            ),
            Action(
                "shape.remove",
                "Remove",
                "Take the selected shapes out of the list; their files are not touched",
                lambda: store.edit("Remove", store.document.without(store.document.selected)),
                "Edit",
                Standard.Delete,
                "trash-can-outline",
                needs_listed,
            ),
        )

    def _declare_shapes(self) -> None:
        add = partial(Action, menu="Shape", blocked=needs_listed)
        self._context.actions.add(
            add("shape.visible", "Show or hide", "Show or hide the selected shapes", self._flip, shortcut="H"),
            add(
                "shape.solo",
                "Show only these",
                "Show the selected shapes and hide all others",
                self._solo,
                shortcut="Shift+H",
            ),
            add(
                "shape.source",
                "Use as source",
                "Make the current shape the one that moves",
                partial(self._assign, "source"),
                shortcut="S",
                starts_group=True,
            ),
            add(
                "shape.target",
                "Use as target",
                "Make the current shape the one that stays",
                partial(self._assign, "target"),
                shortcut="T",
            ),
            add(
                "shape.align_rigid",
                "Align source to target",
                "Make a copy of the source that is moved and turned onto the target, at its own size",
                partial(self._align, "rigid"),
                blocked=needs_pair,
                starts_group=True,
            ),
            add(
                "shape.align",
                "Align and scale source to target",
                "Make a copy of the source that is moved, turned and scaled onto the target, without deforming it",
                partial(self._align, "similarity"),
                blocked=needs_pair,
            ),
            add(
                "shape.mirror",
                "Mirror",
                "Make a copy of the current shape, mirrored along X about its centroid",
                self._mirror,
            ),
            add(
                "shape.combine",
                "Combine as parts",
                "Make one subject of the selected shapes. In a registration, its parts pair with another's by name.",
                lambda: self._moving.combine(self._store.document.chosen),
                blocked=lambda d: needs_listed(d) or (None if len(d.chosen) > 1 else "Select several shapes first."),
            ),
            add(
                "shape.warp",
                "Apply the warp",
                "Carry a copy of each selected shape to the target's space, by the displayed or latest warp",
                partial(self._warp, inverse=False),
                blocked=_needs_warp,
                starts_group=True,
            ),
            add(
                "shape.unwarp",
                "Apply the inverse warp",
                "Carry a copy of each selected shape from the target's space back to the source's",
                partial(self._warp, inverse=True),
                blocked=_needs_warp,
            ),
            add(
                "shape.warp_file",
                "Apply a saved warp…",
                "Carry a copy of each selected shape by a warp file",
                partial(self._warp_from_file, inverse=False),
            ),
            add(
                "shape.unwarp_file",
                "Apply a saved warp's inverse…",
                "Carry a copy of each selected shape back by a warp file",
                partial(self._warp_from_file, inverse=True),
            ),
        )

    def _name_steps(self) -> None:
        for verb, steps in (("Undo", self._store.undo_steps), ("Redo", self._store.redo_steps)):
            self._context.actions[f"edit.{verb.lower()}"].setText(
                f"{verb} {steps[-1].label.lower()}" if steps else verb
            )

    def _flip(self) -> None:
        document = self._store.document
        self._store.edit(
            "Show or hide",
            document.with_items(document.selected, visible=not self._context.current.visible),
            "visibility",
        )

    def _solo(self) -> None:
        document = self._store.document
        self._store.edit(
            "Show or hide",
            document.showing_only(document.selected).with_view(side_by_side=False).fitted(),
            "visibility",
        )

    def _assign(self, role: Literal["source", "target"]) -> None:
        assign(self._store, role, self._context.current.key)

    def _align(self, how: Align) -> None:
        source, target = self._store.document.source, self._store.document.target
        if source and target:
            self._moving.align(source, target, how)

    def _mirror(self) -> None:
        self._moving.mirror(self._context.current)

    def _warp(self, inverse: bool) -> None:
        owner = _warp_owner(self._store.document)
        for item in self._store.document.chosen:
            if owner and owner.fit:
                self._moving.warp(item, owner.fit.warp, inverse, owner.fit.source.unit if inverse else owner.unit)

    def _warp_from_file(self, inverse: bool) -> None:
        if path := self._context.dialogs.open_file("Apply a saved warp", {"Warp": [".npz"]}):
            for item in self._store.document.chosen:
                self._moving.warp(item, path, inverse)
