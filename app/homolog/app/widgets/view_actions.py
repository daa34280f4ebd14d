"""The View menu's camera."""

from dataclasses import replace
from functools import partial

from homolog.app.state.camera import STANDARD_VIEWS
from homolog.app.state.document import Document
from homolog.app.widgets.actions import Action, needs_listed, needs_pair, needs_scene
from homolog.app.widgets.context import Context

ZOOM_PER_KEY = 1.25


def _needs_two(document: Document) -> str | None:
    if document.exhibit:
        return needs_listed(document)
    return None if document.counterpart else needs_pair(document)


def declare_view_actions(context: Context) -> None:
    store, actions = context.store, context.actions

    def face(name: str) -> None:
        store.update(camera=store.document.camera.facing(name))

    def zoom(factor: float) -> None:
        store.update(camera=store.document.camera.zoomed(factor))

    def flip_side_by_side() -> None:
        document = replace(store.document, ruler=None)
        store.set(document.with_view(side_by_side=not document.view.side_by_side).fitted())

    add = partial(Action, menu="View", blocked=needs_scene)
    actions.add(
        add(
            "view.fit",
            "Fit",
            "Bring every visible shape into view",
            lambda: store.set(store.document.fitted()),
            shortcut="F",
            icon="fit-to-screen-outline",
        ),
        add("view.closer", "Zoom in", "Move closer", partial(zoom, ZOOM_PER_KEY), shortcut="+ | ="),
        add("view.further", "Zoom out", "Move away", partial(zoom, 1 / ZOOM_PER_KEY), shortcut="-"),
    )
    for number, (name, (back, _)) in enumerate(STANDARD_VIEWS.items(), 1):
        side = "".join(f"{'+' if step > 0 else '-'}{axis}" for axis, step in zip("XYZ", back, strict=True) if step)
        tip = f"Look from the {side} side of the file's coordinates"
        text = f"{name.title()} ({side})"
        actions.add(
            add(f"view.{name}", text, tip, partial(face, name), menu="View/Standard views", shortcut=str(number))
        )
    tip = "Draw without perspective, so that the scale bar holds at every depth"
    actions.add_switch(
        "orthographic", "Orthographic", tip, "View", shortcut="O", icon="perspective-less", starts_group=True
    )
    tip = "Show the target in a view of its own, which turns with the source's"
    actions.add_switch(
        "side_by_side",
        "Side by side",
        tip,
        "View",
        shortcut="B",
        icon="view-split-vertical",
        blocked=_needs_two,
        run=flip_side_by_side,
    )
    actions.add_switch("marker", "Orientation marker", "Show which way the file's X, Y and Z point", "View")
    actions.add_switch("scale_bar", "Scale bar", "Show a round length, true at the centre of rotation", "View")
