"""Fits a growth through shapes that were seen at different times, and carries it onto another subject."""

import math
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QTreeWidgetItem

from homolog.app.jobs.growing import CHANNEL
from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.state.numbers import count, short
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, column, explained, form, label, row, say, table, tooltip, typed_number
from homolog.app.widgets.dialogs import TABLE_KINDS
from homolog.app.widgets.panels.panel import Panel
from homolog.engine.populations.traits import Trait, read_traits

MENU = "Tools/Growth"
COLUMNS = {
    "Shape": "Those without a time are left out",
    "Time": "Click a shape and type when it was seen, such as its age",
    "Gap": "Its mean distance from the fitted growth at that time",
}
EXPLANATION = "Open the shapes of a series and give each its time. The timeline then plays their growth."


def _series(document: Document) -> list[Item]:
    return [item for item in document.items if not (item.origin or item.morph)]


class GrowthPanel(Panel):
    title, icon, tip = "Growth", "chart-timeline-variant", "How a series of shapes changes with time"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._growing, self._pool = context.workspace.growing, context.workspace.pool
        self._times: dict[str, float] = {}
        self._traits: tuple[list[str], list[Trait]] = [], []
        self.table = table(COLUMNS, "Series")
        self.table.setEditTriggers(self.table.EditTrigger.NoEditTriggers)
        self.table.setMinimumHeight(110)
        self.onto = Choice({}, "The shape that is to change in the same way")
        self._declare_actions()
        actions = context.actions
        self.unit = explained(QLineEdit(placeholderText="time"), "What the times are, such as age in years")
        self.times_from = Choice({}, "The column of your table that holds the times")
        self.times_from.setPlaceholderText("Typed")
        self.keep_size = explained(QCheckBox("Size is part of the growth"), "Clear this if the files differ in scale")
        self.keep_size.setChecked(True)
        self.summary, self.warnings = label(), label(role="warning")
        self.seen_at = explained(QLineEdit(placeholderText="The first time"), "When that shape was seen")
        self._outcome = column(
            self.summary,
            self.warnings,
            row(actions.button("growth.save", "Save…"), actions.button("export.animation")),
            form({"Carry onto": self.onto, "Seen at": self.seen_at}),
            actions.button("growth.transport", "Carry the growth"),
        )
        self._hint = label(EXPLANATION, "muted")
        self.add(self._hint)
        self.column.addWidget(self.table, 1)
        times = row(self.times_from, actions.button("growth.times", "Table…"), stretch=self.times_from)
        self.add(form({"Times": times, "Called": self.unit}), self.keep_size)
        self.add(row(actions.button("growth.fit", "Fit", primary=True), actions.button("growth.open", "Open…")))
        self.add(self._outcome)
        self.table.itemClicked.connect(lambda line: self.table.editItem(line, 1))
        self.table.itemActivated.connect(lambda line: self.table.editItem(line, 1))
        self.table.itemChanged.connect(self._typed)
        self.times_from.chosen.connect(self._take_column)
        self.store.watch(lambda d: ([(i.key, i.name) for i in _series(d)], self._growing.shown), self._fill)

    def _declare_actions(self) -> None:
        add = partial(Action, menu=MENU)
        self.context.actions.add(
            add(
                "growth.times",
                "Take the times from a table…",
                "Open a table with a row for each shape: its name, and a column such as age",
                self._ask_for_table,
                blocked=lambda document: None if _series(document) else "Open the shapes first.",
            ),
            add(
                "growth.fit",
                "Fit the growth",
                "Fit one smooth change through the series",
                self._fit,
                blocked=self._unready,
            ),
            add("growth.open", "Open a growth…", "Open a growth.npz that was saved before", self._open),
            add(
                "growth.save",
                "Save the growth…",
                "Write the growth, its first and last shapes and its report into a folder",
                self._save,
                blocked=lambda _: None if (shown := self._growing.shown) and shown.outcome else "Fit a growth first.",
            ),
            add(
                "growth.transport",
                "Carry the growth onto another shape",
                "Show how another subject would change if it grew in the same way (parallel transport)",
                self._transport,
                blocked=lambda d: (
                    None if self._growing.shown and _series(d) else "Fit a growth, and open another shape."
                ),
            ),
        )

    def _timed(self, document: Document) -> dict[Item, float]:
        return {item: self._times[item.key] for item in _series(document) if item.key in self._times}

    def _unready(self, document: Document) -> str | None:
        if self._pool.find(CHANNEL):
            return "A growth is being fitted."
        return None if len(set(self._timed(document).values())) > 1 else "Give at least two shapes different times."

    def _fill(self, document: Document) -> None:
        shown, series = self._growing.shown, _series(document)
        outcome = shown.outcome if shown else None
        gaps = {visit.name: short(visit.mean_distance) for visit in getattr(outcome, "visits", ())}
        with QSignalBlocker(self.table):
            if self.table.topLevelItemCount() > len(series):
                self.table.clear()
            for index, item in enumerate(series):
                line = self.table.topLevelItem(index) or QTreeWidgetItem(self.table)
                line.setFlags(line.flags() | Qt.ItemFlag.ItemIsEditable)
                time = f"{self._times[item.key]:.10g}" if item.key in self._times else ""
                for place, words in enumerate([item.name, time, gaps.get(item.name, "")]):
                    line.setText(place, words)
        self.table.setColumnHidden(2, not gaps)
        self.onto.offer({item.key: item.name for item in reversed(series)})
        self._outcome.setHidden(shown is None)
        self._hint.setHidden(shown is not None)
        explained_share = getattr(outcome, "explained", None)
        share = [] if explained_share is None else [f"It accounts for {explained_share:.0%} of how the shapes differ."]
        say(self.summary, " ".join([*share, *(outcome.notes if outcome else ())]))
        first, *others = shown.warnings if shown and shown.warnings else [""]
        say(self.warnings, first + f" Point here for {count(len(others), 'more warning')}." * bool(others))
        self.warnings.setToolTip("".join(map(tooltip, others)))
        self.context.actions.refresh()

    def _typed(self, line: QTreeWidgetItem) -> None:
        document, text = self.store.document, line.text(1).strip()
        key = _series(document)[self.table.indexOfTopLevelItem(line)].key
        if not text:
            self._times.pop(key, None)
        elif math.isnan(time := typed_number(text)):
            self.store.notify(f"Time: {text!r} is not a number.", "error")
        else:
            self._times[key] = time
        self._fill(document)

    def _ask_for_table(self) -> None:
        series = _series(self.store.document)

        def done(traits: list[Trait]) -> None:
            self._traits = [item.key for item in series], [each for each in traits if each.values() is not None]
            self.times_from.offer(dict(enumerate(each.name for each in self._traits[1])))
            if self._traits[1]:
                self.times_from.display(0)
                self._take_column(0)
            else:
                self.store.notify("That table has no column that holds only numbers.", "error")

        if path := self.context.dialogs.open_file("Open a table of times", TABLE_KINDS):
            names = [item.name for item in series]
            self._pool.submit("growth times", f"Reading {path.name}", lambda _: read_traits(path, names), done)

    def _take_column(self, index: int) -> None:
        keys, trait = self._traits[0], self._traits[1][index]
        values = trait.values()
        assert values is not None
        self._times = {key: time for key, time in zip(keys, values.tolist(), strict=True) if not math.isnan(time)}
        self.unit.setText(trait.name)
        self._fill(self.store.document)

    def _fit(self) -> None:
        unit = self.unit.text().strip() or self.unit.placeholderText()
        self._growing.regress(self._timed(self.store.document), unit, self.keep_size.isChecked())

    def _transport(self) -> None:
        item, text = self.store.document.find(self.onto.value), self.seen_at.text().strip()
        if text and math.isnan(typed_number(text)):
            self.store.notify(f"Seen at: {text!r} is not a number.", "error")
        elif item:
            self._growing.transport(item, typed_number(text) if text else None)

    def _open(self) -> None:
        if path := self.context.dialogs.open_file("Open a growth", {"Growth": [".npz"]}):
            self._growing.open(path)

    def _save(self) -> None:
        outcome = self._growing.shown and self._growing.shown.outcome
        if outcome and (folder := self.context.dialogs.results_folder("Save the growth in a folder")):
            self.context.workspace.exporting.write(folder, lambda _: outcome.save(folder))
