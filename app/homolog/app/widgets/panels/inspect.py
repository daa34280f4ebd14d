"""Tools for looking closer: colours, a cut through the shapes, and a ruler."""

from dataclasses import replace

import numpy as np

from homolog.app.state.camera import Vector, vector
from homolog.app.state.document import Document
from homolog.app.state.numbers import length
from homolog.app.state.viewing import Section
from homolog.app.widgets.actions import Action, needs_scene
from homolog.app.widgets.colours import ColourBy, ColourScale, subject
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, Slider, form, label, row, say
from homolog.app.widgets.panels.panel import Panel

MENU = "Tools/Inspect"
PLANES = {None: "Facing you", 0: "Across X", 1: "Across Y", 2: "Across Z"}
MEASURING = "Click two points on a shape, or on a cut."


def _extent(document: Document, normal: Vector) -> tuple[float, float]:
    """How far what is on show reaches along a direction."""
    heights = Section((0, 0, 0), normal).heights(document.outline(left_only=True))
    return (float(heights.min()), float(heights.max())) if len(heights) else (0.0, 1.0)


def _needs_cut(document: Document) -> str | None:
    return None if document.view.section else "Cut the shapes first."


class InspectPanel(Panel):
    title, icon, tip = "Inspect", "magnify-scan", "Colours, a cut through the shapes, and a ruler"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._declare_actions()
        actions = context.actions
        self.owner = label(role="heading")
        self.colour_by, self.scale = ColourBy(self.store, subject), ColourScale(context)
        self.plane = Choice(PLANES, "Which way the cut lies")
        self.cut_depth = Slider(
            0, 100, "How much is cut away, as a share of the shapes' depth", decimals=1, suffix=" %"
        )
        turn = actions.tool_button("section.turn")
        self._cut = form({"Plane": row(self.plane, turn, stretch=self.plane), "Depth": self.cut_depth})
        self.measured = label(role="muted")
        self.add(self.owner, form({"Colour by": self.colour_by}), self.scale, actions.check_box("view.back_faces"))
        self.add(actions.check_box("section.cut"), self._cut, actions.button("tool.ruler"), self.measured)
        self.column.addStretch()
        self.plane.chosen.connect(self._face)
        self.cut_depth.moved.connect(self._slide)
        self.store.watch(subject, self._name)
        self.store.watch(lambda document: (document.view.section, document.shown), self._follow_cut)
        self.store.watch(lambda document: (document.tool, document.ruler), self._follow_ruler)

    def left(self) -> None:
        self.store.update(tool=None)

    def _declare_actions(self) -> None:
        actions = self.context.actions
        tip = "Colour the inner side of every face purple, which shows holes and faces that are turned over"
        actions.add_switch("back_faces", "Tint back faces", tip, MENU)
        actions.add(
            Action(
                "section.cut",
                "Cut through the shapes",
                "Cut the shapes with a plane, fill the section, and outline both the result and its target",
                self._flip_cut,
                MENU,
                "K",
                blocked=needs_scene,
                checked=lambda document: document.view.section is not None,
            ),
            Action(
                "section.turn",
                "Keep the other side",
                "Show the side that is cut away now",
                self._turn,
                MENU,
                icon="flip-horizontal",
                blocked=_needs_cut,
            ),
        )
        tip = "Measure the straight distance between two points"
        actions.add_tool("ruler", "Ruler", tip, MENU, self._ready, shortcut="M", icon="ruler", blocked=needs_scene)

    def _ready(self, _: Document) -> Document:
        self.context.show_panel(self.title)
        return replace(self.store.document, ruler=None)

    def _flip_cut(self) -> None:
        if self.store.document.view.section:
            self.store.update_view(section=None)
        else:
            self.context.show_panel(self.title)
            self._face(self.plane.value)

    def _face(self, axis: int | None) -> None:
        """The nearer half is cut away."""
        back = self.store.document.camera.basis[2]
        self._put(vector(back if axis is None else np.copysign(np.eye(3)[axis], back)), 50)

    def _slide(self, percent: float) -> None:
        if section := self.store.document.view.section:
            self._put(section.normal, percent)

    def _put(self, normal: Vector, percent: float) -> None:
        low, high = _extent(self.store.document, normal)
        point = np.multiply(normal, high - percent / 100 * (high - low))
        self.store.update_view(section=Section(vector(point), normal))

    def _turn(self) -> None:
        if section := self.store.document.view.section:
            self.store.update_view(section=replace(section, normal=vector(np.negative(section.normal))))

    def _name(self, document: Document) -> None:
        item = subject(document)
        say(self.owner, item.name if item else "")

    def _follow_cut(self, document: Document) -> None:
        section = document.view.section
        self._cut.setHidden(section is None)
        if section:
            low, high = _extent(document, section.normal)
            self.cut_depth.display(round(100 * (high - np.dot(section.point, section.normal)) / (high - low or 1), 1))

    def _follow_ruler(self, document: Document) -> None:
        ruler = document.ruler
        if ruler and len(ruler.ends) == 2:
            item = document.split.right if document.split and ruler.on_right else subject(document)
            say(self.measured, f"Distance: {length(ruler.length, (item and item.unit) or 'file units', 5)}")
        else:
            say(self.measured, MEASURING if document.tool == "ruler" else "")
