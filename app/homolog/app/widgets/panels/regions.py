"""Paints a region of a shape, for a registration to ignore or to cut off a copy."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox

from homolog.app.state import marking, regions
from homolog.app.state.document import Document
from homolog.app.state.fits import Fit
from homolog.app.widgets.actions import Action, needs_listed
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, Slider, explained, form, label, row, say, show_rows
from homolog.app.widgets.panels.panel import Panel
from homolog.engine.arrays import Mask

MENU = "Tools/Regions"
HINTS = {
    "brush": "Drag over a shape to paint it. Drag beside it to turn the view.",
    "lasso": "Draw a loop around a part. It takes the far side too. The arrow keys turn the view.",
}
RESTING = "A registration ignores what you paint, such as putty, a label or a broken edge."


def _needs_region(document: Document) -> str | None:
    painted = document.current and document.current.ignored is not None
    return needs_listed(document) or (None if painted else "Paint a region first.")


def _fit_of(document: Document) -> Fit | None:
    """The latest registration in which the current shape was the source or the target."""
    key = document.current and document.current.key
    fits = (item.fit for item in reversed(document.items) if item.fit)
    return next((fit for fit in fits if key in (fit.source.key, fit.target.key)), None)


def _needs_cargo(document: Document) -> str | None:
    item = document.current
    if item is None or document.exhibit or not _fit_of(document):
        return needs_listed(document) or "Select the source or the target of a registration first."
    empty = item.ignored is None and not item.all_quantities and item.drawable.colours is None
    return "Paint a region first; this shape has no arrays." if empty else None


class RegionsPanel(Panel):
    title, icon, tip = "Regions", "brush", "Paint what a registration should ignore, or crop it off"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._declare_actions()
        actions = context.actions
        self.hint, self.owner = label(role="muted"), label(role="heading")
        self.brush = Slider(0.5, 25, "The brush's radius, as a share of the shape's size", decimals=1, suffix=" %")
        self.erase = explained(QCheckBox("Erase"), "Take paint away instead")
        self.array = Choice({}, "Paint wherever one of the shape's arrays is not zero")
        self.array.setPlaceholderText("Choose an array")
        self._form = form({"Brush": self.brush, "From": self.array})
        self.add(row(actions.button("tool.brush", "Brush"), actions.button("tool.lasso", "Lasso"), self.erase))
        self.add(self.hint, self._form, self.owner, self.hidden_note())
        self.add(row(actions.button("region.invert", "Invert"), actions.button("region.clear", "Clear")))
        self.add(actions.button("region.crop"), actions.button("region.carry"))
        self.column.addStretch()
        self.brush.moved.connect(lambda percent: self.store.update(brush=percent / 100))
        self.erase.clicked.connect(lambda erasing: self.store.update(erasing=erasing))
        self.array.chosen.connect(self._paint_array)
        self.store.watch(lambda d: (d.current, d.tool, d.brush, d.erasing), self._fill)

    def left(self) -> None:
        self.store.update(tool=None)

    def _declare_actions(self) -> None:
        actions = self.context.actions
        add_tool = partial(actions.add_tool, menu=MENU, ready=self._ready, blocked=needs_listed)
        add_tool("brush", "Paint with a brush", "Paint a region by dragging over the surface", icon="brush")
        add_tool("lasso", "Paint with a lasso", "Paint all that lies within a loop", icon="lasso")
        add = partial(Action, menu=MENU, blocked=_needs_region)
        invert, clear = (
            partial(self._change, lambda region: ~region),
            partial(self._change, lambda region: region & False),
        )
        actions.add(
            add("region.invert", "Invert the region", "Paint what is not painted, and clear what is", invert),
            add("region.clear", "Clear the region", "Take all paint off the current shape", clear),
            add(
                "region.crop",
                "Crop a copy",
                "Make a copy of the current shape without the painted region",
                lambda: self.context.workspace.moving.crop(self.context.current),
                icon="content-cut",
            ),
            add(
                "region.carry",
                "Carry to the other shape",
                "Put the painted region and the arrays of this shape on a copy of the one that it was registered with",
                self._carry,
                icon="transfer",
                blocked=_needs_cargo,
            ),
        )

    def _ready(self, _: Document) -> Document:
        self.context.show_panel(self.title)
        return marking.ready_to_edit(self.store.document)

    def _change(self, change: Callable[[Mask], Mask]) -> None:
        item = self.context.current
        self.store.edit(
            "Paint a region", regions.with_region(self.store.document, item, change(regions.region_of(item)))
        )

    def _carry(self) -> None:
        if fit := _fit_of(self.store.document):
            self.context.workspace.moving.carry_arrays(fit, self.context.current)

    def _paint_array(self, name: str) -> None:
        self._change(lambda _: abs(self.context.current.all_quantities[name].values) > 0)
        self.array.display(None)

    def _fill(self, document: Document) -> None:
        item = None if document.exhibit else document.current
        self.hint.setText(HINTS.get(document.tool or "", RESTING))
        self.brush.display(100 * document.brush)
        self.erase.setChecked(document.erasing)
        self.array.offer({name: each.title for name, each in item.all_quantities.items()} if item else {})
        self.array.display(None)
        show_rows(self._form, {self.brush: document.tool == "brush", self.array: self.array.count()})
        if item is None or item.ignored is None:
            say(self.owner, f"Nothing is painted on {item.name}" if item else "")
        else:
            say(self.owner, f"{item.ignored.sum():,} of {len(item.ignored):,} vertices are painted on {item.name}")
