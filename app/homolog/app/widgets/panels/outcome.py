"""How well the displayed registration fits, and how it is drawn."""

from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from homolog.app.state.command_lines import register_line
from homolog.app.state.document import Document
from homolog.app.state.fits import Fit
from homolog.app.state.numbers import short
from homolog.app.widgets.actions import Action, needs_result
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, form, label, row, say

MENU = "Tools/Result"
COLOURINGS = {
    "distance": "Distance to the target",
    "displacement": "Displacement",
    "area": "Change of area",
    "plain": "Nothing",
}
SWITCHES = {
    "arrows": ("Momentum arrows", "Draw the largest initial momenta: the pushes that make the deformation"),
    "grid": ("Deformed grid", "Draw a grid through the source, facing you, carried along by the warp"),
    "faint_target": ("Faint target", "Draw the target pale and behind the moving source, so that it hides nothing"),
    "local_range": ("Rescale colours", "Spread the colours over this moment's values instead of the whole path's"),
    "include_scale": (
        "Include the alignment's scale",
        "Count the alignment's scaling in the change of area, so that overall shrinkage shows",
    ),
}
BRIEF = {"arrows": "Momenta", "grid": "Grid"}


def _fit(document: Document) -> Fit | None:
    return document.result.fit if document.result else None


class Outcome(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, actions, store = context, context.actions, context.store
        for field, (text, tip) in SWITCHES.items():
            actions.add_switch(field, text, tip, MENU, blocked=needs_result)
        tip = "Copy the homolog command that repeats this registration"
        actions.add(
            Action(
                "copy.register",
                "Registration",
                tip,
                self._copy,
                "Edit/Copy as command",
                None,
                "console-line",
                needs_result,
            )
        )
        self.verdict, self.warnings = label(role="heading"), label(role="warning")
        self.mean = label(tip="The mean distance between the result and the target, in the target's file units")
        self.largest = label(tip="The largest distance between the two (Hausdorff), in the target's file units")
        self.colouring = Choice(COLOURINGS, "What the result's colours show; the legend in the view gives the units")
        self.boxes = {field: actions.check_box(f"view.{field}", BRIEF.get(field)) for field in SWITCHES}
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        figures = form({"Mean gap": self.mean, "Largest gap": self.largest, "Colour by": self.colouring})
        for part in (self.verdict, self.warnings, figures, self.boxes["include_scale"]):
            layout.addWidget(part)
        switches = QGridLayout()
        for index, field in enumerate(("arrows", "grid", "faint_target", "local_range")):
            switches.addWidget(self.boxes[field], *divmod(index, 2))
        layout.addLayout(switches)
        mesh, animation = (
            actions.button(f"export.{name}", f"{text}…")
            for name, text in (("result", "Mesh"), ("animation", "Animation"))
        )
        layout.addWidget(row(mesh, animation, actions.tool_button("copy.register")))
        self.colouring.chosen.connect(lambda colouring: store.update_view(colouring=colouring))
        store.watch(lambda document: (_fit(document), document.view.colouring), self._fill)

    def _fill(self, document: Document) -> None:
        fit = _fit(document)
        if self.parent() or not fit:
            self.setVisible(fit is not None)
        if fit is None:
            return
        report, size = fit.report, fit.target.drawable.shape.size
        verdict = "Stopped" if report["stopped"] else "Registered" if report["good_fit"] else "A poor fit"
        self.verdict.setText(
            f"{verdict} {'in' if verdict == 'Registered' else 'after'} {short(report['seconds'], 2)} s"
        )
        say(self.warnings, "\n".join(report["warnings"]))
        for figure, value in ((self.mean, report["mean_distance"]), (self.largest, report["hausdorff"])):
            figure.setText(f"{short(value)}  ({short(100 * value / size, 2)} % of size)")
        has_area = fit.source.drawable.shape.kind == "surface"
        offered = {name: text for name, text in COLOURINGS.items() if has_area or name != "area"}
        if len(offered) != self.colouring.count():
            self.colouring.offer(offered)
        self.colouring.display(document.view.colouring if document.view.colouring in offered else "plain")
        self.boxes["include_scale"].setVisible(has_area and document.view.colouring == "area")

    def _copy(self) -> None:
        if fit := _fit(self._context.document):
            self._context.copy_command(*register_line(fit))
