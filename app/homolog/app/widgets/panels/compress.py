"""Control points on the current shape, and what they lose."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
from PySide6.QtCore import Qt, QTimer

from homolog.app.scene.plots import LINE_COLOURS, Line
from homolog.app.state.command_lines import compress_line
from homolog.app.state.document import Document
from homolog.app.state.numbers import length, short
from homolog.app.state.results import MAX_SLIDER_POINTS
from homolog.app.widgets.actions import Action, needs_shape
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, Slider, form, label, row, say
from homolog.app.widgets.dialogs import PLOT_KINDS
from homolog.app.widgets.panels.panel import Panel
from homolog.app.widgets.plot import Plot
from homolog.engine.arrays import Floats
from homolog.engine.settings import Sampler, resolve_length

SAMPLERS = {
    "rls": "Leverage (rls)",
    "rls-recursive": "Recursive leverage",
    "uniform": "Uniform",
    "greedy": "Greedy",
}
COLOURS = dict(zip(SAMPLERS, LINE_COLOURS, strict=True))
BALL_MILLISECONDS = 900
EXPLANATION = "A few weighted points that stand in for the whole shape when it is compared at the width sigma."


def _needs_points(document: Document) -> str | None:
    return needs_shape(document) or (None if document.control_points else "Show the control points first.")


class CompressPanel(Panel):
    title, icon, tip = "Compress", "dots-hexagon", "Control points that stand in for the current shape"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._rankings = context.workspace.compressing
        self._declare_actions()
        actions = context.actions
        tip = "The width at which detail is compared, as a percentage of the shape's longest side"
        self.sigma = Slider(0.5, 40, tip, decimals=1, suffix=" %", logarithmic=True)
        self.m = Slider(1, MAX_SLIDER_POINTS, "The number of control points")
        tip = "How the points are chosen: at random by ridge leverage score, evenly, or each to lower the error most"
        self.sampler = Choice(SAMPLERS, tip)
        self.error = label(role="heading", tip="The distance from the shape to its compression, over the shape's norm")
        self.details = label(role="muted")
        tip = "The relative error for each number of control points; the dot is the present one"
        self.plot = Plot(self.store, "Control points, m", "Relative error", tip, 180)
        self.key = label("  ".join(f'<font color="{c}">\N{BLACK CIRCLE}</font>&nbsp;{s}' for s, c in COLOURS.items()))
        self.key.setTextFormat(Qt.TextFormat.RichText)
        self.add(
            actions.check_box("view.control_points"),
            label(EXPLANATION, "muted"),
            form({"Sigma": self.sigma, "m": self.m, "Sampler": self.sampler}),
            self.hidden_note(),
            self.error,
            self.details,
            self.plot,
            self.key,
            actions.check_box("view.compare_samplers"),
            row(
                actions.button("export.control_points", "Points…"),
                actions.button("export.errors", "Curve…"),
                actions.tool_button("copy.compress"),
            ),
        )
        self.column.addStretch()
        self._ball = QTimer(self, singleShot=True, interval=BALL_MILLISECONDS)
        self._ball.timeout.connect(self._drop_ball)
        self.sigma.moved.connect(self._set_sigma)
        self.m.moved.connect(lambda m: self._set(m=int(m)))
        self.sampler.chosen.connect(lambda sampler: self._set(sampler=sampler))
        self._rankings.ranked.connect(self._plot)
        self.store.watch(lambda document: (document.view.compare_samplers, document.compression.sampler), self._plot)
        self.store.watch(lambda d: (d.compression, d.control_points, d.view.control_points, d.current), self._fill)

    def entered(self) -> None:
        if self.store.document.current and not self.store.document.live:
            self.store.update_view(control_points=True)

    def left(self) -> None:
        self.store.update_view(control_points=False)

    def _declare_actions(self) -> None:
        actions = self.context.actions
        tip = "Draw the control points of the current shape, coloured by weight"
        actions.add_switch("control_points", "Show control points", tip, "Tools", shortcut="C", blocked=needs_shape)
        tip = "Plot the error curve of every sampler"
        actions.add_switch("compare_samplers", "Compare the samplers", tip, "Tools", blocked=_needs_points)
        actions.add(
            Action(
                "export.control_points",
                "Control points…",
                "Save the control points and their weights, as a compression or as a table",
                self._export_points,
                "Export",
                icon="tray-arrow-down",
                blocked=_needs_points,
            ),
            Action(
                "export.errors",
                "Error curve…",
                "Save the relative errors as a table, or their plot as SVG or PDF",
                self._export_errors,
                "Export",
                icon="tray-arrow-down",
                blocked=_needs_points,
            ),
            Action(
                "copy.compress",
                "Compression",
                "Copy the homolog command that repeats this compression",
                lambda: self.context.copy_command(
                    *compress_line(self.context.current, self.store.document.compression)
                ),
                "Edit/Copy as command",
                icon="console-line",
                blocked=needs_shape,
            ),
        )

    def _set(self, **changes: Any) -> None:
        document = self.store.document
        changed = replace(document, compression=replace(document.compression, **changes))
        self.store.set(changed.with_view(control_points=True) if document.current else changed)

    def _set_sigma(self, percent: float) -> None:
        self._ball.start()
        self.store.update(sigma_ball=True)
        self._set(sigma=f"{percent:g}%")

    def _drop_ball(self) -> None:
        if self.sigma.slider.isSliderDown():
            self._ball.start()
        else:
            self.store.update(sigma_ball=False)

    def _fill(self, document: Document) -> None:
        settings, points, item = document.compression, document.control_points, document.current
        size = (item.shape.size if item else 0.0) or 1.0
        sigma = resolve_length(settings.sigma, size)
        self.sigma.display(round(100 * sigma / size, 1))
        self.m.display(settings.m)
        self.sampler.display(settings.sampler)
        self.plot.setHidden(not (item and document.view.control_points))
        if points is None:
            say(self.error, "Choosing points…" if item and document.view.control_points else "")
            say(self.details, "")
            self.plot.mark(None)
            return
        compression, unit = points.compression, (item and item.unit) or "in the file's units"
        stale = replace(points.settings, m=settings.m) != settings
        say(self.error, "Choosing points…" if stale else f"Relative error {short(100 * compression.relative_error)} %")
        say(self.details, f"{compression.m:,} of {compression.n:,} points\nSigma is {length(sigma, unit)}")
        self.plot.mark(None if stale else (compression.m, compression.relative_error))

    def _curves(self) -> dict[Sampler, Floats]:
        document, rankings = self.store.document, self._rankings.rankings
        wanted = get_args(Sampler) if document.view.compare_samplers else [document.compression.sampler]
        return {sampler: rankings[sampler].errors for sampler in wanted if sampler in rankings}

    def _plot(self, *_: object) -> None:
        self.key.setHidden(not self.store.document.view.compare_samplers)
        self.plot.draw(
            [Line(np.arange(1, len(y) + 1), y, COLOURS[name], SAMPLERS[name]) for name, y in self._curves().items()]
        )

    def _export_points(self) -> None:
        points, stem = self.store.document.control_points, f"{self.context.current.name} control points"
        kinds = {"Compression": [".npz"], "Table": [".csv"]}
        if points and (path := self.context.dialogs.save_file("Export control points", stem, kinds)):
            self.context.workspace.exporting.control_points(path, points)

    def _export_errors(self) -> None:
        curves, stem = self._curves(), f"{self.context.current.name} errors"
        path = self.context.dialogs.save_file("Export the error curve", stem, {"Table": [".csv"], **PLOT_KINDS})
        if path and path.suffix.lower() == ".csv":
            rows = [(name, m, error) for name, errors in curves.items() for m, error in enumerate(errors.tolist(), 1)]
            self.context.workspace.exporting.table(path, ["sampler", "m", "relative_error"], rows)
        elif path:
            self.context.workspace.exporting.plot(path, *self.plot.titles, self.plot.lines)
