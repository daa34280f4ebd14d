"""How well the displayed registration fits, what may be wrong with it, and how it is drawn."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtWidgets import QFrame, QPushButton, QVBoxLayout, QWidget

from homolog.app.state import marking
from homolog.app.state.command_lines import register_line
from homolog.app.state.document import Document
from homolog.app.state.fits import Fit
from homolog.app.state.numbers import length, placement, short
from homolog.app.state.quantities import CHECKERBOARD
from homolog.app.state.readings import recoloured
from homolog.app.widgets.actions import Action, needs_result
from homolog.app.widgets.colours import ColourBy
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import column, explained, form, label, row, say, show_rows
from homolog.app.widgets.panels.advanced import describe_settings

MENU = "Tools/Result"
SWITCHES = {
    "arrows": ("Momentum arrows", "Draw the largest initial momenta: the pushes that make the deformation"),
    "grid": ("Deformed grid", "Draw a grid through the source, facing you, carried along by the warp"),
    "faint_target": ("Faint target", "Draw the target so that it hides nothing: pale, or only where it is not covered"),
}
BRIEF = {"arrows": "Momenta", "grid": "Grid"}


def _fit(document: Document) -> Fit | None:
    return document.result.fit if document.result else None


def _can_redo(document: Document) -> bool:
    fit = _fit(document)
    return bool(fit and not document.exhibit and document.find(fit.source.key) and document.find(fit.target.key))


class Outcome(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, actions, store = context, context.actions, context.store
        self._declare_actions()
        self.verdict, self.notes = label(role="heading"), label(role="muted")
        self.findings: list[QFrame] = []
        self.mean = label(tip="The mean distance between the result and the target, where they have counterparts")
        self.largest = label(tip="The largest distance between the two (Hausdorff), where they have counterparts")
        self.parts = label(tip="The mean distance of each part from its own partner")
        self.colouring = ColourBy(store, lambda document: document.result)
        rows = {"Mean gap": self.mean, "Largest gap": self.largest, "Parts": self.parts}
        self._figures = form({**rows, "Colour by": self.colouring})
        self._head = column(self.verdict, self.notes)
        switches = row(*(actions.check_box(f"view.{field}", BRIEF.get(field)) for field in SWITCHES))
        exports = actions.button("export.result", "Mesh…"), actions.button("export.animation")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in (self._head, self._figures, actions.button("result.check"), switches):
            layout.addWidget(part)
        layout.addWidget(row(*exports, actions.tool_button("copy.register")))
        store.watch(lambda d: (_fit(d), d.result and (d.result.name, d.result.unit), _can_redo(d)), self._fill)

    def _declare_actions(self) -> None:
        actions = self._context.actions
        for field, (text, tip) in SWITCHES.items():
            actions.add_switch(field, text, tip, MENU, blocked=needs_result)
        actions.add(
            Action(
                "result.check",
                "Check the match",
                "Show a checkerboard on the source, beside the same one carried to the target. "
                "Point at either shape to see the corresponding point on the other.",
                self._check,
                MENU,
                icon="checkerboard",
                blocked=needs_result,
            ),
            Action(
                "copy.register",
                "Registration",
                "Copy the homolog command that repeats this registration",
                self._copy,
                "Edit/Copy as command",
                icon="console-line",
                blocked=needs_result,
            ),
        )

    def _fill(self, document: Document) -> None:
        item, fit = document.result, _fit(document)
        if self.parent() or not fit:
            self.setVisible(fit is not None)
        while self.findings:
            self.findings[-1].hide()
            self.findings.pop().deleteLater()
        if item is None or fit is None:
            return
        report, size = fit.report, fit.target.drawable.shape.size
        verdict = "Stopped after" if report["stopped"] else "Registered in" if report["good_fit"] else "A poor fit, in"
        self.verdict.setText(f"{verdict} {short(report['seconds'], 2)} s")
        how = "" if report["alignment"] == "none" else f" was {placement(report['scale'], report['mirrored'])}, then"
        say(
            self.notes, " ".join([f"{fit.source.name}{how or ' was'} warped onto {fit.target.name}.", *report["notes"]])
        )
        for figure, value in ((self.mean, report["mean_distance"]), (self.largest, report["hausdorff"])):
            figure.setText(f"{length(value, item.unit)}  ({short(100 * value / size, 2)} % of size)")
        parts = (f"{name}: {length(part['mean_distance'], item.unit)}" for name, part in report["parts"].items())
        self.parts.setText("\n".join(parts))
        show_rows(self._figures, {self.parts: report["parts"]})
        for finding in report["findings"] or [{"message": message} for message in report["warnings"]]:
            self._add_finding(finding, _can_redo(document))

    def _add_finding(self, finding: Mapping[str, Any], can_redo: bool) -> None:
        offers: list[tuple[str, str, Callable[[], None]]] = []
        if can_redo and (remedy := finding.get("remedy")):
            run = partial(self._context.workspace.registering.remedy, remedy)
            offers.append(
                (f"Try {describe_settings(remedy)}", "Register the same two shapes again, with this setting", run)
            )
        if blamed := finding.get("landmarks"):
            offers.append(("Show the landmark", f"Look at {blamed[0]} on both shapes", partial(self._show, blamed[0])))
        frame = QFrame()
        frame.setObjectName("finding")
        layout = QVBoxLayout(frame)
        layout.setContentsMargins(10, 0, 0, 0)
        layout.addWidget(label(finding["message"], "warning"))
        for text, tip, run_offer in offers:
            button = explained(QPushButton(text), tip)
            button.setMinimumWidth(1)
            button.clicked.connect(lambda *_, run_offer=run_offer: run_offer())
            layout.addWidget(button)
        self.findings.append(frame)
        head = self._head.layout()
        assert head is not None
        head.addWidget(frame)

    def _show(self, name: str) -> None:
        self._context.show_panel("Landmarks")
        document = self._context.document
        assert document.result is not None
        document = marking.ready_to_edit(document.selecting([document.result.key]))
        if name in (labels := marking.labels_of(document.current)):
            self._context.store.edit("Show or hide", marking.looking_at(document, labels.index(name)), "visibility")

    def _check(self) -> None:
        document = self._context.document
        assert document.result is not None
        self._context.workspace.playback.seek(0.0)
        checked = recoloured(self._context.document, document.result, by=CHECKERBOARD)
        self._context.store.edit("Change colours", checked.with_view(side_by_side=True).fitted())

    def _copy(self) -> None:
        if fit := _fit(self._context.document):
            self._context.copy_command(*register_line(fit))
