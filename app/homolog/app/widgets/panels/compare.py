"""Compares the source with the target, with no warp."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QCheckBox

from homolog.app.state.command_lines import compare_line
from homolog.app.state.document import Document
from homolog.app.state.numbers import length, placement
from homolog.app.widgets.actions import Action, needs_comparison, needs_pair
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, column, explained, form, label, row, say
from homolog.app.widgets.panels.panel import Panel
from homolog.app.widgets.panels.roles import RoleChoice

MENU = "Tools/Comparison"
ALIGNMENTS = {"none": "None: as they lie", "rigid": "Move and turn", "similarity": "Move, turn and scale"}
FIGURES = {
    "mean_distance": ("Mean", "The mean distance, from each shape to the other"),
    "rms": ("RMS", "The root mean square of those distances"),
    "median": ("Median", "Half of the vertices lie nearer than this"),
    "p95": ("95 % within", "95 % of the vertices lie nearer than this"),
    "p99": ("99 % within", "99 % of the vertices lie nearer than this"),
    "hausdorff": ("Largest", "The largest distance (Hausdorff)"),
    "mean_signed_distance": ("Mean signed", "Positive where the source lies outside the target, on average"),
}
EXPLANATION = "Colours the source by how far it lies outside or inside the target. Nothing is deformed."
NUDGING = "Drag the shape to slide it, with Shift to turn it, or with Ctrl to roll it. The arrow keys take small steps."


class ComparePanel(Panel):
    title, icon, tip = "Compare", "compare", "The distance between two shapes, with no warp"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._declare_actions()
        actions, store = context.actions, self.store
        self.source = RoleChoice(store, "source", "The shape that is moved and coloured")
        self.target = RoleChoice(store, "target", "The shape that it is measured against")
        self.align = Choice(ALIGNMENTS, "How the source is moved onto the target first")
        self.mirror = explained(QCheckBox("Mirror if that fits better"), "For a left and a right")
        self.mirror.setEnabled(False)
        self.status, self.heading, self.placed = label(role="muted"), label(role="heading"), label(role="muted")
        self.figures = {name: label(tip=tip) for name, (_, tip) in FIGURES.items()}
        self.matrix = label(tip="The matrix that takes the source's coordinates to the target's")
        self.matrix.setStyleSheet("font-family: monospace; font-size: 10px")
        self.matrix.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        copies = (actions.tool_button(name) for name in ("copy.matrix", "copy.compare"))
        self._outcome = column(
            self.heading,
            self.placed,
            form({FIGURES[name][0]: figure for name, figure in self.figures.items()}),
            self.matrix,
            row(actions.button("tool.nudge", "Nudge"), actions.button("export.comparison", "Mesh…"), *copies),
        )
        self.add(form({"Source": self.source, "Target": self.target, "Align": self.align}), self.mirror)
        self.add(actions.button("compare.start", primary=True), self._outcome, self.status)
        self.column.addStretch()
        self.align.chosen.connect(lambda align: self.mirror.setEnabled(align != "none"))
        store.watch(lambda d: (d.comparison, d.tool, d.nudge is None, needs_pair(d)), self._fill)

    def left(self) -> None:
        self.store.update(tool=None)

    def _declare_actions(self) -> None:
        actions = self.context.actions
        tip = "Measure the distance from the source to the target, without deforming it"
        actions.add(Action("compare.start", "Compare", tip, self._start, MENU, "Ctrl+Shift+R", "compare", needs_pair))
        tip = "Move the compared shape by hand; its distances are measured again when you let go"
        actions.add_tool("nudge", "Nudge by hand", tip, MENU, self._ready, icon="cursor-move", blocked=needs_comparison)
        tip = "Copy the matrix that moved the source, with all its digits"
        actions.add(
            Action("copy.matrix", "Copy the matrix", tip, self._copy_matrix, MENU, None, "matrix", needs_comparison),
            Action(
                "copy.compare",
                "Comparison",
                "Copy the homolog command that repeats this comparison",
                self._copy_command,
                "Edit/Copy as command",
                icon="console-line",
                blocked=self._needs_repeatable,
            ),
        )

    @staticmethod
    def _needs_repeatable(document: Document) -> str | None:
        compared = document.comparison and document.comparison.compared
        by_hand = compared and compared.report["alignment"] == "manual"
        return "No command repeats a nudge by hand." if by_hand else needs_comparison(document)

    def _ready(self, _: Document) -> Document:
        self.context.show_panel(self.title)
        return replace(self.store.document, ruler=None).with_view(side_by_side=False)

    def _start(self) -> None:
        self.context.show_panel(self.title)
        mirror = "auto" if self.mirror.isEnabled() and self.mirror.isChecked() else "never"
        self.context.workspace.comparing.start(align=self.align.value, mirror=mirror)

    def _fill(self, document: Document) -> None:
        item = document.comparison
        self._outcome.setHidden(item is None)
        say(self.status, NUDGING * (document.tool == "nudge") if item else needs_pair(document) or EXPLANATION)
        if not (item and item.compared):
            return
        report, source = item.compared.report, item.compared.source.name
        self.heading.setText(item.name)
        how = placement(report["scale"], report["mirrored"])
        was = {"none": "lies as in its file", "manual": f"was {how}, last by hand"}.get(
            report["alignment"], f"was {how}"
        )
        self.placed.setText(f"{source} {was}.")
        for name, figure in self.figures.items():
            known = document.nudge is None and (report["signed"] or name != "mean_signed_distance")
            figure.setText(length(report[name], item.unit) if known else "\N{EN DASH}")
        self.matrix.setText("\n".join(" ".join(f"{x:z9.4g}" for x in line) for line in report["transform"]))

    def _copy_matrix(self) -> None:
        item = self.store.document.comparison
        if item and item.compared:
            lines = ("\t".join(map(repr, line)) for line in item.compared.report["transform"])
            QApplication.clipboard().setText("\n".join(lines))
            self.store.notify("Copied the matrix.")

    def _copy_command(self) -> None:
        item = self.store.document.comparison
        if item and item.compared:
            self.context.copy_command(*compare_line(item.compared))
