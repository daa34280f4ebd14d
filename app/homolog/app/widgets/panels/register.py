"""Registers the source to the target, and shows how it went."""

import itertools
from dataclasses import replace

from homolog.app.jobs.registering import CHANNEL
from homolog.app.scene.plots import Line
from homolog.app.state.document import Document
from homolog.app.state.fits import Loss
from homolog.app.state.numbers import count
from homolog.app.widgets.actions import Action, needs_pair, needs_result
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, form, label, row, say
from homolog.app.widgets.fold import Fold
from homolog.app.widgets.panels.advanced import Advanced, changed_settings
from homolog.app.widgets.panels.outcome import Outcome
from homolog.app.widgets.panels.panel import Panel
from homolog.app.widgets.panels.roles import RoleChoice, assign
from homolog.app.widgets.plot import Plot
from homolog.engine.settings import Preset

MENU = "Tools/Registration"
PRESETS = {"fast": "Fast", "default": "Default", "fine": "Fine", "paper": "Paper"}
EXPLANATION = "The source is aligned to the target, then smoothly deformed onto it. The result is a new shape."


def _needs_idle_pair(document: Document) -> str | None:
    return "A registration is running." if document.live else needs_pair(document)


def _needs_listed_result(document: Document) -> str | None:
    return needs_result(document) or ("This result is not in the list." if document.exhibit else None)


def _needs_running(document: Document) -> str | None:
    if document.live is None:
        return "No registration is running."
    return "Stopping already." if document.live.stopping else None


def _losses(document: Document) -> tuple[Loss, ...]:
    if document.live:
        return document.live.losses
    return document.result.fit.losses if document.result and document.result.fit else ()


class RegisterPanel(Panel):
    title, icon, tip = "Register", "transfer", "Deform the source smoothly onto the target"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._registering = context.workspace.registering
        self._declare_actions()
        actions = context.actions
        self.source = RoleChoice(self.store, "source", "The shape that moves")
        self.target = RoleChoice(self.store, "target", "The shape that stays, and that the source is deformed onto")
        tip = "Fast is a quick look; Fine fits small detail and takes longer; the paper's does not align, and is slow"
        self.preset = Choice(PRESETS, tip)
        self.preset.setMinimumContentsLength(3)
        self.advanced = Advanced(context)
        self.more = Fold(self.store, self.advanced, "Advanced", "Alignment, mirror, metric, widths, weights and m")
        self.start = actions.button("register.start", primary=True)
        self.stop = actions.button("register.stop", primary=True)
        self.resume = actions.button("register.resume", "Continue")
        self.status = label(role="muted")
        tip = "The quantity that the fit lowers. Each stage compares finer detail, so its curve starts afresh."
        self.plot = Plot(self.store, "Iteration", "Loss", tip, 130)
        self.outcome = Outcome(context)
        pair = form(
            {"Source": self.source, "Target": self.target, "Preset": row(self.preset, self.more, stretch=self.preset)}
        )
        swap = actions.tool_button("register.swap")
        roles = row(pair, swap, stretch=pair)
        self.add(roles, self.advanced, row(self.start, self.stop, self.resume), self.status, self.outcome, self.plot)
        self.column.addStretch()
        self.preset.chosen.connect(self._set_preset)
        store = self.store
        store.watch(changed_settings, self._count_settings)
        store.watch(lambda d: d.registration.preset, lambda document: self.preset.display(document.registration.preset))
        store.watch(lambda d: (d.live, d.result and d.result.fit, d.source, d.target), self._follow)

    def _declare_actions(self) -> None:
        self.context.actions.add(
            Action(
                "register.start",
                "Register",
                "Align the source to the target, then deform it smoothly onto it",
                self._start,
                MENU,
                "Ctrl+R",
                "transfer",
                _needs_idle_pair,
            ),
            Action(
                "register.stop",
                "Stop",
                "End the fit now, and keep it as it is",
                self._registering.stop,
                MENU,
                blocked=_needs_running,
            ),
            Action(
                "register.resume",
                "Continue the registration",
                "Fit the displayed result further, from where it ended",
                self._registering.resume,
                MENU,
                icon="fast-forward-outline",
                blocked=_needs_listed_result,
            ),
            Action(
                "export.losses",
                "Loss curve…",
                "Save the plot of the registration's loss as SVG or PDF",
                lambda: self.context.save_plot("loss", *self.plot.titles, self.plot.lines),
                "Export",
                icon="tray-arrow-down",
                blocked=lambda document: None if _losses(document) else "Register two shapes first.",
            ),
            Action(
                "register.swap",
                "Swap source and target",
                "Swap the source and the target",
                self._swap,
                MENU,
                "X",
                "swap-vertical",
                _needs_idle_pair,
            ),
        )

    def _start(self) -> None:
        self.context.show_panel(self.title)
        self._registering.start()

    def _swap(self) -> None:
        assign(self.store, "source", self.store.document.target_key)

    def _count_settings(self, document: Document) -> None:
        changed = changed_settings(document)
        self.more.setText(f"{changed} changed" if changed else "Advanced")

    def _set_preset(self, preset: Preset) -> None:
        self.store.update(registration=replace(self.store.document.registration, preset=preset))

    def _follow(self, document: Document) -> None:
        live, losses = document.live, _losses(document)
        self.start.setHidden(live is not None)
        self.stop.setHidden(live is None)
        self.resume.setHidden(document.result is None or document.exhibit is not None)
        self.plot.setHidden(not (live or losses))
        stages = ([*stage] for _, stage in itertools.groupby(losses, key=lambda loss: loss[0]))
        self.plot.draw([Line([loss[1] for loss in stage], [loss[2] for loss in stage]) for stage in stages])
        say(self.status, self._status(document))

    def _status(self, document: Document) -> str:
        live, job = document.live, self.context.workspace.pool.find(CHANNEL)
        if live is None:
            if document.result:
                return ""
            marks = document.source and document.target and document.source.landmarks and document.target.landmarks
            guided = " Their landmarks will guide the fit." if marks else ""
            return needs_pair(document) or EXPLANATION + guided
        if live.stopping:
            return "Stopping, and keeping the fit so far…"
        if not live.losses:
            return "Aligning…"
        done = count(live.losses[-1][1], "iteration")
        return job.status(done) if job else done
