"""The queue of a study's landmarks, from the most doubtful to the least."""

from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem

from homolog.app.jobs.reviewing import READ, WRITE
from homolog.app.state.document import Document
from homolog.app.state.numbers import count, short
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, form, label, row, say, table
from homolog.app.widgets.panels.population.page import Page
from homolog.app.widgets.theme import theme_for

if TYPE_CHECKING:
    from homolog.engine.populations.landmarking.review import Doubt

MENU = "Tools/Review"
MOST_ROWS = 400
COLUMNS = {
    "Specimen": "Click a row to see its landmark beside the template's",
    "Landmark": "Its label",
    "\N{PLUS-MINUS SIGN}": "How far from its true place it is expected to lie",
    "Status": "What Homolog thought of it, or what you decided",
}
HINT = "If the landmark is wrong, drag it, or double-click its true place. Every decision is saved at once."


class ReviewPage(Page):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._reviewing = context.workspace.reviewing
        self._rows: list[Doubt] = []
        self.table = table(COLUMNS, "Landmarks to review")
        self.table.header().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self._declare_actions()
        actions = context.actions
        self.which = Choice({}, "A star marks the few specimens that are best worth checking in full")
        self.summary, self.calibration = label(role="muted"), label(role="muted")
        decisions = row(
            actions.button("review.accept", "Accept (Y)", primary=True),
            actions.button("review.missing", "Missing (N)"),
            actions.tool_button("review.undo"),
        )
        parts = form({"Of": self.which}), self.summary, self.table, label(HINT, "muted"), decisions
        self.add(*parts, self.calibration, actions.button("review.recalibrate"), stretch=self.table)
        self.which.chosen.connect(self._fill)
        self.table.itemSelectionChanged.connect(self._go)
        self._reviewing.listed.connect(self._offer)
        self._reviewing.decided.connect(self._mark)
        self.store.watch(lambda _: self._reviewing.shown, self._follow)

    def needs(self, document: Document) -> str | None:
        opened = self.studying.opened
        return self.needs_study(document) or (
            None if opened and opened.study.landmark_files else "This study has no landmarks."
        )

    def entered(self) -> None:
        if self._reviewing.review is None and not self.needs(self.store.document):
            self._reviewing.read()

    def left(self) -> None:
        self._reviewing.close()

    def _declare_actions(self) -> None:
        add = partial(Action, menu=MENU, blocked=self._needs_landmark)
        step = partial(
            add, blocked=lambda _: None if self._rows and self.table.isVisible() else "Open the review first."
        )
        accept, missing = partial(self._decide, "accept"), partial(self._decide, "missing")
        undo = partial(self._reviewing.decide, "undo")
        self.context.actions.add(
            add("review.accept", "Accept", "Keep the landmark where it is, and go on", accept, shortcut="Y"),
            add("review.missing", "Mark as missing", "Say that its anatomy is gone, and go on", missing, shortcut="N"),
            add("review.undo", "Take back", "Put the landmark where Homolog had it", undo, shortcut="U", icon="undo"),
            step("review.next", "Next", "Go on without deciding", partial(self._step, 1), shortcut="PgDown"),
            step("review.previous", "Previous", "Go back one landmark", partial(self._step, -1), shortcut="PgUp"),
            add(
                "review.recalibrate",
                "Learn from my corrections",
                "Place every specimen's landmarks again, calibrated by those that you moved. Nothing is refitted.",
                partial(self._reviewing.read, recalibrate=True),
                blocked=self._needs_rest,
            ),
        )

    def _needs_landmark(self, _: Document) -> str | None:
        return None if self._reviewing.shown else "Click a landmark in the review first."

    def _needs_rest(self, document: Document) -> str | None:
        busy = any(map(self.context.workspace.pool.find, (READ, WRITE)))
        return self.needs(document) or ("The landmarks are being read or saved." if busy else None)

    def _offer(self) -> None:
        review = self._reviewing.review
        study = review.study if review else None
        starred = {name: f"\N{BLACK STAR} {name}" for name in (study.suggested if study else ())}
        others = {each.name: each.name for each in (study.fitted if study else ()) if each.name not in starred}
        self.which.offer({None: "All specimens", **starred, **others})
        errors = [mean for _, _, mean, _ in review.errors()] if review else []
        known = (
            f"A calibrating specimen that is left out is missed by {short(float(np.nanmean(errors)))} on average."
            if errors
            else ""
        )
        best = f"Best worth checking in full: {', '.join(starred)}." if starred else ""
        say(self.calibration, f"{known} {best}".strip())
        self._fill()

    def _fill(self) -> None:
        name = self.which.value
        self._rows = [doubt for doubt in self._reviewing.queue if name in (None, doubt.specimen)][:MOST_ROWS]
        with QSignalBlocker(self.table):
            self.table.clear()
            for doubt in self._rows:
                spread = "" if doubt.uncertainty is None else short(doubt.uncertainty, 2)
                QTreeWidgetItem(self.table, [doubt.specimen, doubt.label, spread])
        self._mark()
        self.context.actions.refresh()

    def _mark(self) -> None:
        verdicts, theme = self._reviewing.verdicts, theme_for(self.store.document.dark)
        for index, doubt in enumerate(self._rows):
            line, verdict = self.table.topLevelItem(index), verdicts.get((doubt.specimen, doubt.row))
            if line and line.text(3) != (verdict or doubt.status):
                line.setText(3, verdict or doubt.status)
                line.setForeground(3, QColor(theme.muted if verdict or doubt.status == "found" else theme.warning))
        left = [doubt for doubt in self._reviewing.queue if not verdicts.get((doubt.specimen, doubt.row))]
        urgent = sum(doubt.status != "found" for doubt in left)
        cut = f" The first {MOST_ROWS} are listed." * (len(self._rows) == MOST_ROWS)
        self.summary.setText(f"{count(len(left), 'landmark')} not checked, {urgent or 'none'} in doubt.{cut}")

    def _go(self) -> None:
        if rows := self.table.selectionModel().selectedRows():
            self._reviewing.go(self._rows[rows[0].row()])

    def _follow(self, _: Document) -> None:
        """Another landmark may have been clicked in the view."""
        places, shown = [(doubt.specimen, doubt.row) for doubt in self._rows], self._reviewing.shown
        with QSignalBlocker(self.table):
            if shown in places and (line := self.table.topLevelItem(places.index(shown))):
                self.table.setCurrentItem(line)
            else:
                self.table.clearSelection()

    def _step(self, by: int) -> None:
        if line := self.table.topLevelItem(self.table.currentIndex().row() + by):
            self.table.setCurrentItem(line)

    def _decide(self, decision: Literal["accept", "missing"]) -> None:
        self._reviewing.decide(decision)
        self._step(1)
