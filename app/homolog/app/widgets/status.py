"""The status bar: the device, what is running, its progress, and Cancel."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMenu, QProgressBar, QStatusBar, QToolButton

from homolog.app.jobs.pool import Job
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import label, say, tooltip

POLL_MILLISECONDS = 200
BRIEF_SECONDS = 0.15
"""A job that ends sooner is never announced, so the bar does not flicker."""


class StatusBar(QStatusBar):
    def __init__(self, context: Context) -> None:
        super().__init__(sizeGripEnabled=False)
        self._pool = context.workspace.pool
        context.actions.add(
            Action(
                "jobs.cancel",
                "Cancel",
                "Abandon the work that the status bar shows; nothing is changed",
                lambda: self._pool.cancel(self._announced()[-1].channel),
                "Tools",
                "Ctrl+.",
                "close-circle-outline",
                lambda _: None if self._announced() else "Nothing is running.",
                starts_group=True,
            )
        )
        self.activity = label()
        self.device = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.device.setText("Loading the engine…")
        self.device.setToolTip(tooltip("Where the computing is done; click to choose"))
        self.device.setMenu(context.actions.fill(QMenu(self.device), "Tools/Device"))
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setFixedWidth(140)
        self.bar.setToolTip(tooltip("How far the work has come"))
        self.cancel = context.actions.button("jobs.cancel")
        self.cancel.setStyleSheet("padding: 1px 8px")
        self.activity.setWordWrap(False)
        for part in (self.activity, self.bar, self.cancel, self.device):
            self.addPermanentWidget(part)
        self._timer = QTimer(self, interval=POLL_MILLISECONDS)
        self._timer.timeout.connect(self._refresh)
        self._pool.changed.connect(self._refresh)
        self._pool.changed.connect(context.actions.refresh)
        context.workspace.computing.described.connect(self.device.setText)
        self._refresh()

    def _announced(self) -> list[Job]:
        return [job for job in self._pool.jobs if not job.quiet]

    def _refresh(self) -> None:
        jobs = self._announced()
        if not jobs:
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start()
        shown = any(time.monotonic() - job.started > BRIEF_SECONDS for job in jobs)
        others = f" (and {len(jobs) - 1} more)" if len(jobs) > 1 else ""
        say(self.activity, jobs[-1].status() + others if shown else "")
        self.bar.setVisible(shown)
        self.cancel.setVisible(shown)
        self.bar.setValue(round(1000 * jobs[-1].fraction) if shown else 0)
